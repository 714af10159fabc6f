"""`--install` says where the workflows of `init` went wrong, and cleans up all the same."""

import os
from dataclasses import replace

import pytest

from pipeline.simulator import Reply, workflows
from pipeline.tools.onboarding.render import CALLER
from pipeline.tools.selftest import marks
from tests.actions.hosted import Invalid
from tests.selftest.scratch import results, scratch

pytestmark = pytest.mark.slow


def the_called_workflow_is_missing(site, monkeypatch):
    """GitHub ends such a run with `startup_failure` and no job, where the stand-in raises."""
    play = site.hosted._play

    def play_or_fail(played):
        try:
            play(played)
        except Invalid:
            workflows.set_status(site.sim.hub, None, played.run, "completed", "startup_failure")

    monkeypatch.setattr("tests.actions.hosted.sources.ROOT", site.hosted.folder)
    monkeypatch.setattr(site.hosted, "_play", play_or_fail)


def events_start_nothing(site, monkeypatch):
    site.sim.state.disabled_workflows.append(marks.workflow_path(CALLER))


def comments_start_nothing(site, monkeypatch):
    start = site.hosted._start
    monkeypatch.setattr(site.hosted, "_start", lambda path, event: event.name == "issue_comment" or start(path, event))


def no_runner_is_free(site, monkeypatch):
    site.hosted.durations = replace(site.hosted.durations, queued=3600)


def github_holds_the_run(site, monkeypatch):
    start = site.hosted._start
    monkeypatch.setattr(site.hosted, "_start", lambda path, event: start(path, replace(event, held=True)))


def user_namespaces_are_forbidden(site, monkeypatch):
    bwrap = site.hosted.folder / "bwrap"
    bwrap.write_text("#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2\nexit 1\n")
    bwrap.chmod(0o755)
    site.hosted.path = os.pathsep.join([str(bwrap.parent), site.hosted.path])


def the_organization_forbids_pull_requests(site, monkeypatch):
    site.sim.state.actions_may_open_pulls = False
    refusal = Reply(409, {"message": "The organization does not allow it"})
    site.sim.intercept = lambda request, proceed: refusal if request.method == "PUT" else proceed()


@pytest.mark.parametrize(
    ("fault", "row", "result", "said"),
    [
        (the_called_workflow_is_missing, "workflows-start", "differs", "could not load .github/workflows/pipeline.yml"),
        (events_start_nothing, "workflows-start", "differs", "`issues` started no run of pipeline.yml"),
        (github_holds_the_run, "workflows-start", "differs", "until someone approves it"),
        (no_runner_is_free, "workflows-start", "untried", "No runner took a run within 60 seconds"),
        (the_organization_forbids_pull_requests, "workflows-start", "untried", "allow GitHub Actions to create pull"),
        (comments_start_nothing, "issue-to-merge", "differs", "No run started within 120 seconds to take the next"),
        (user_namespaces_are_forbidden, "issue-to-merge", "differs", "sandbox cannot start"),
    ],
)
def test_a_fault_is_named_in_its_row(tmp_path, monkeypatch, fault, row, result, said):
    with scratch(tmp_path) as site:
        site.install()
        before = site.contents()
        fault(site, monkeypatch)
        outcome = site.run_workflows()
        assert said in results(outcome, result)[row] and not outcome.has_passed
        assert results(outcome, "differs").keys() <= {row}
        assert site.contents() == before


def test_ctrl_c_in_the_middle_of_a_run_leaves_nothing_at_work(tmp_path, monkeypatch):
    with scratch(tmp_path) as site:
        site.install()
        before, wait = site.contents(), site.hosted.wait

        def wait_until_an_agent_works(seconds):
            wait(seconds, until=lambda: any("agent" in job.name for job in site.hosted.jobs))
            if any("agent" in job.name for job in site.hosted.jobs):
                monkeypatch.setattr(site.hosted, "wait", wait)
                raise KeyboardInterrupt

        monkeypatch.setattr(site.hosted, "wait", wait_until_an_agent_works)
        outcome = site.run_workflows()
        assert (outcome.was_interrupted, outcome.left, site.contents()) == (True, [], before)
        site.hosted.settle()
        assert site.contents() == before


def test_a_bot_is_told_that_it_cannot_play_the_maintainer(tmp_path):
    with scratch(tmp_path, runners=False) as site:
        outcome = site.run_workflows("bot")
    assert "A bot is no maintainer" in results(outcome, "untried")["workflows-start"] and not outcome.has_passed
