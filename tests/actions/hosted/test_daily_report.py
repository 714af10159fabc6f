"""With the workflows that `init` writes, the daily sweep's summary has the week's report."""

import pytest

from benchmarks.site import APP, DAY, site

pytestmark = pytest.mark.slow


def test_only_the_daily_sweep_reports(tmp_path):
    with site(tmp_path, APP) as here:
        pull = here.world.pull()
        jobs = here.hosted.settle()
        here.world.say(pull, "/pipeline ship")
        jobs += here.hosted.settle()
        assert here.world.merged(pull) and not any("The last 7 days" in job.summary for job in jobs)
        here.hosted.wait(DAY)
        [daily] = [job.summary for job in here.hosted.jobs if "The last 7 days" in job.summary]
    assert "| Merged | 1," in daily and "```mermaid" in daily
