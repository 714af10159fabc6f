"""Hand-written and expanded workflows, and those of the examples, on the stand-in for GitHub Actions."""

import pytest

from benchmarks.site import GITHUB_TOKEN, HOUR
from tests.actions.playing import NO_CHECKS, reviewed_pulls, timer_is_set, triaged
from tests.onboarding.project import SETTINGS, Project, by_hand
from tests.tools import ROOT

pytestmark = pytest.mark.slow


def test_an_item_that_hand_written_workflows_began_is_finished_by_those_of_init(start):
    old = by_hand()
    here = start(GITHUB_TOKEN, settings=NO_CHECKS, files=old)
    issue = triaged(here)
    pull = here.approve(issue)
    assert {"wake", "plan", "work", "publish"} == {phase for job in here.hosted.jobs for phase in job.phases}

    here.world.sim.commit("main", dict.fromkeys(old) | here.workflows)
    here.ship(issue, pull)
    assert here.hosted.jobs[-1].phases == ["step"]


def example(name):
    """Its workflows, for the product that the stand-in knows."""
    files = (ROOT / "examples" / name).glob(".github/workflows/pipeline*.yml")
    return {f".github/workflows/{file.name}": file.read_text().replace("OWNER/", "acme/") for file in files}


def test_the_review_only_example_reviews_and_never_merges(start):
    here = start(GITHUB_TOKEN, settings=NO_CHECKS, files=example("review-only"))
    here.world.issue()
    pull = here.world.pull()
    here.hosted.settle()
    assert reviewed_pulls(here) == [pull]

    here.world.say(pull, "/pipeline ship")
    here.hosted.wait(HOUR)
    assert not here.world.merged(pull) and not timer_is_set(here)
    assert [call["task"] for call in here.world.calls()] == ["review"]


def test_the_merge_and_deploy_example_needs_no_agent(start):
    here = start(GITHUB_TOKEN, settings=NO_CHECKS, files=example("merge-and-deploy"))
    pull = here.world.pull()
    for command in ("pass", "ship deploy"):
        here.world.say(pull, f"/pipeline {command} {here.world.sim.head(pull)}")
        here.hosted.settle()
    assert [run["conclusion"] for run in here.world.dispatched()] == ["success"]
    assert "shipping" not in here.labels(pull) and not here.world.calls()


def test_expanded_workflows_with_a_personal_token_reach_an_offer(start, tmp_path):
    project = Project(tmp_path / "expanded")
    project.init("--expanded", "--auth", "pat", "--identity", "octocat")
    files = {path: text for path, text in project.files().items() if path != SETTINGS}
    settings = {**NO_CHECKS, "identities": ["octocat"]}
    here = start(
        GITHUB_TOKEN, settings=settings, files=files, prepare=lambda world: world.sim.add_person("octocat", "write")
    )
    here.hosted.secrets["PIPELINE_TOKEN"] = "octocat"

    pull = here.approve(triaged(here))

    assert here.world.get(pull)["user"]["login"] == "octocat"
    assert not [
        job for job in here.hosted.jobs if job.run.event == "issue_comment" and job.run.attempts[0].actor == "octocat"
    ]
