"""With the workflows that `init` writes, the card leads to the run that has the transcript."""

import re

import pytest

from benchmarks.site import APP, site
from tests.world import MOVES

pytestmark = pytest.mark.slow


def test_each_agents_run_is_in_the_log_and_among_the_artifacts_that_the_card_links(tmp_path):
    with site(tmp_path, APP) as here:
        here.world.script(review=[MOVES["review"][0] | {"say": "I have read it all."}])
        pull = here.world.pull()
        jobs = here.hosted.settle()
        [run] = re.findall(r"Transcripts: \[review\]\(\S+/actions/runs/(\d+)#artifacts\)", here.world.card(pull))
        artifacts = here.hosted._played[int(run)].artifacts.values()
    kept = {str(name): content for files in artifacts for name, content in files.items()}
    assert b"I have read it all." in kept[f"transcript-01-review-{pull}.txt"]
    assert any("  | I have read it all." in job.log for job in jobs)
