"""`--install` says where the workflows of `init` went wrong, and cleans up all the same."""

import os
from dataclasses import replace

import pytest

from pipeline.errors import Untried, UsageError
from pipeline.simulator import Reply, workflows
from pipeline.tools.onboarding.action_ref import parse_action
from pipeline.tools.onboarding.render import CALLER
from pipeline.tools.selftest import marks, session
from tests.actions.hosted import Invalid
from tests.selftest.scratch import ACTION, results, scratch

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


def the_workflow_is_still_known_as_deleted(site, monkeypatch):
    deleted = Reply(200, {"state": "deleted"})
    site.sim.intercept = lambda request, proceed: deleted if request.path.endswith(f"/{CALLER}") else proceed()


def a_job_never_ends(site, monkeypatch):
    site.hosted.durations = replace(site.hosted.durations, set_up=600)
    monkeypatch.setattr("pipeline.tools.selftest.watch.MAX_PART_SECONDS", 60)


@pytest.mark.parametrize(
    ("fault", "row", "result", "said"),
    [
        (the_called_workflow_is_missing, "workflows-start", "differs", "could not load .github/workflows/pipeline.yml"),
        (events_start_nothing, "workflows-start", "differs", "`issues` started no run of pipeline.yml"),
        (github_holds_the_run, "workflows-start", "differs", "until someone approves it"),
        (no_runner_is_free, "workflows-start", "untried", "No runner took a run within 60 seconds"),
        (the_organization_forbids_pull_requests, "workflows-start", "untried", "Allow GitHub Actions to create and"),
        (the_workflow_is_still_known_as_deleted, "workflows-start", "untried", "did not show the workflow pipeline"),
        (a_job_never_ends, "workflows-start", "differs", "had not ended after 2 minutes"),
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


def test_a_failed_job_is_reported_at_once_and_replayed_with_its_error(tmp_path):
    def refuse_the_jobs(request, proceed):
        is_of_a_job = "maintainer" not in request.headers.get("authorization", "")
        return Reply(401, {"message": "Bad credentials"}) if is_of_a_job and "graphql" in request.path else proceed()

    with scratch(tmp_path) as site:
        site.install()
        site.sim.intercept, start = refuse_the_jobs, site.sim.now
        said = results(site.run_workflows(), "differs")
        assert "Bad credentials" in said["workflows-start"] and site.sim.now - start < 60
    assert results(session.replay(site.recording), "differs") == said


@pytest.mark.parametrize(
    ("token", "error", "said"),
    [("bot", UsageError, "A bot is no maintainer"), ("colleague", Untried, "gh auth refresh -s workflow")],
)
def test_a_token_that_cannot_install_is_told_so_before_anything_is_written(tmp_path, token, error, said):
    with scratch(tmp_path, runners=False) as site:
        site.sim.add_person("colleague", "admin", workflows=False)
        before = site.contents()
        with pytest.raises(error, match=said):
            session.install(site.environ(token), parse_action(ACTION), site.sleep)
        assert site.contents() == before


def test_a_branch_that_a_stopped_install_left_without_its_rule_gets_it(tmp_path):
    with scratch(tmp_path, runners=False) as site:
        for branch in marks.RULED_BRANCHES:
            site.sim.commit(branch, {"a": "1"})
        site.install()
        assert site.contents()["rules"] == sorted(marks.RULED_BRANCHES)
