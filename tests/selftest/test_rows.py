"""On the simulator every row holds, and a row differs when GitHub is played otherwise."""

from dataclasses import fields

import pytest

from pipeline.simulator import Reply, Request
from pipeline.simulator.model import Readings
from pipeline.tools.selftest import fixtures, session
from pipeline.tools.selftest.probes import ASSUMPTIONS, branches, rules, runs
from pipeline.tools.selftest.probes.runners import SANDBOX_STEP
from tests.selftest.scratch import results, scratch

pytestmark = pytest.mark.slow

ON_A_RUNNER = {"sandbox-starts", "cache-mode-none-holds"}
WITH_INSTALL = {"workflows-start", "relay-starts-pipeline"}
# A reading's other value, the token that can see it, and the row.
FLIPS = {
    "head_lag": (3, "bot", "head-shows-at-once"),
    "comment_lag": (3, "bot", "comment-shows-at-once"),
    "mergeable_lag": (3, "bot", "conflicts-show-at-once"),
    "deletion_events": ("always", "bot", "own-deletion-is-silent"),
    "trim_bodies": (True, "bot", "bodies-are-kept"),
    "bot_merges_close_issues": (False, "bot", "merge-closes-issue"),
    "force_pushed_commits_vanish": (False, "bot", "forced-out-commits-vanish"),
    "bots_approve_runs": (False, "bot", "bot-releases-held-runs"),
    "bots_comment_when_locked": (True, "bot", "lock-stops-bots"),
    "known_workflow_files_pass": (True, "bot", "known-workflow-files-are-refused"),
    "deleting_a_base_retargets": (True, "bot", "deleting-a-base-closes-pulls"),
    "deleted_labels_are_null": (True, "bot", "deleted-label-keeps-its-event"),
    "non_null_variables_take_defaults": (False, "bot", "variables-take-defaults"),
    "blocked_hides_behind": (False, "bot", "blocked-hides-behind"),
    "run_lag": (3, "bot", "run-shows-at-once"),
    "merge_lag_seconds": (5, "bot", "merge-sees-new-status"),
    "bots_reruns_fire": (True, "bot", "bots-rerun-wakes-nobody"),
    "skipped_runs_fire": (False, "maintainer", "skipped-run-wakes"),
}
BEYOND_ONE_ACCOUNT = {
    "bots_push_to_forks": "It takes somebody's fork.",
    "bots_list_teams": "It takes a member of a team.",
    "released_runs_fire": "A bot has to open the pull request, and a person to approve its run.",
    "workflow_scan_timeouts": "It is a passing fault, which nobody can bring about.",
    "filtered_runs_lag_seconds": "It is a passing fault, which nobody can bring about.",
}


def test_with_both_tokens_every_row_holds_and_nothing_is_left(tmp_path):
    held = set()
    with scratch(tmp_path) as site:
        for token in ("maintainer", "bot"):
            before = site.contents()
            outcome = site.run(token)
            assert outcome.has_passed and not results(outcome, "differs") and site.contents() == before
            replayed = session.replay(site.recording)
            assert [row.as_json() for row in replayed.rows] == [row.as_json() for row in outcome.rows]
            held |= results(outcome, "holds").keys()
            site.install()
    assert {each.name for each in ASSUMPTIONS} - held == ON_A_RUNNER | WITH_INSTALL


def test_without_runners_the_issue_still_reaches_its_deploy(tmp_path):
    with scratch(tmp_path, runners=False) as site:
        outcome = site.run("maintainer", "runs-catch-up", "issue-to-merge", "merge-to-deploy", "deploy-to-end")
        assert outcome.has_passed and not site.contents()["runs"]
    assert list(results(outcome, "untried").items()) == [
        ("deploy-to-end", "No runner took a run within 60 seconds. Check Actions, or raise --wait.")
    ]


def test_every_reading_is_flipped_or_needs_more_than_one_account():
    assert {field.name for field in fields(Readings)} == {*FLIPS, *BEYOND_ONE_ACCOUNT}


@pytest.mark.parametrize("reading", FLIPS)
def test_a_flipped_reading_flips_its_row(tmp_path, reading):
    value, token, row = FLIPS[reading]
    about_runs = row in {each.name for each in runs.ASSUMPTIONS}
    with scratch(tmp_path, runners=about_runs) as site:
        if about_runs or row in {each.name for each in (*rules.ASSUMPTIONS, *branches.ASSUMPTIONS)}:
            site.install()
        setattr(site.sim.readings, reading, value)
        outcome = site.run(token, row)
    assert [(each.result, outcome.left) for each in outcome.rows] == [("differs", [])], outcome.rows[0].detail


def test_the_pipeline_copes_with_all_of_them_at_once(tmp_path):
    with scratch(tmp_path) as site:
        site.install()
        for reading, (value, _, _) in FLIPS.items():
            setattr(site.sim.readings, reading, value)
        outcome = site.run("bot", "issue-to-merge", "merge-to-deploy", "deploy-to-end")
    assert len(results(outcome, "holds")) == 3, results(outcome, "differs", "untried")


def merges_any_head(sim, request, proceed):
    if not request.path.endswith("/merge"):
        return proceed()
    sim.intercept = None
    return sim.handle(Request("PUT", request.path, request.headers, b"{}"))


def creates_a_branch_twice(sim, request, proceed):
    reply = proceed()
    return Reply(201, {}) if request.path.endswith("/git/refs") else reply


def refuses_pulls(sim, request, proceed):
    sim.state.actions_may_open_pulls = False
    return proceed()


def refuses(ending):
    denial = Reply(403, {"message": "Resource not accessible by integration"})
    return lambda sim, request, proceed: denial if request.path.endswith(ending) else proceed()


def test_a_request_that_fails_unexpectedly_fails_the_selftest(tmp_path):
    with scratch(tmp_path, runners=False) as site:
        site.sim.intercept = lambda request, proceed: refuses("/git/refs")(site.sim, request, proceed)
        outcome = site.run("bot", "token-opens-pulls", "branch-is-created-once")
    assert list(results(outcome, "holds")) == ["token-opens-pulls"] and not outcome.has_passed


@pytest.mark.parametrize(
    ("fault", "row"),
    [
        (merges_any_head, "merge-names-its-commit"),
        (creates_a_branch_twice, "branch-is-created-once"),
        (refuses_pulls, "token-opens-pulls"),
        (refuses("/permission"), "writers-are-seen"),
    ],
)
def test_a_difference_that_matters_fails_the_selftest(tmp_path, fault, row):
    with scratch(tmp_path, runners=False) as site:
        site.sim.intercept = lambda request, proceed: fault(site.sim, request, proceed)
        outcome = site.run("maintainer" if "workflows" in row else "bot", row)
    assert list(results(outcome, "differs")) == [row] and not outcome.has_passed


@pytest.mark.parametrize(
    ("sandbox", "saved", "result"),
    [("success", ["write"], "holds"), ("failure", ["write", "none"], "differs"), ("skipped", [], "untried")],
)
def test_the_rows_that_earlier_jobs_of_the_workflow_try(tmp_path, sandbox, saved, result):
    """The simulator has neither a job's steps nor caches, so those replies are written here."""
    steps = [{"name": SANDBOX_STEP, "conclusion": sandbox}]
    jobs = [{"name": f"sandbox on {image}", "steps": steps} for image in fixtures.IMAGES]
    caches = [{"id": 1, "key": f"pipeline-selftest-7-{mode}"} for mode in saved]
    replies = {
        "runs/7/jobs": {"jobs": [*jobs, {"name": "cache-none", "conclusion": "success"}]},
        "caches": {"actions_caches": caches},
        "caches/1": {},
    }

    def answer(request, proceed):
        found = replies.get(request.path.partition("/actions/")[2])
        return proceed() if found is None else Reply(200, found)

    with scratch(tmp_path, runners=False) as site:
        site.sim.intercept = answer
        outcome = site.run("bot", *ON_A_RUNNER, GITHUB_RUN_ID="7", GITHUB_WORKFLOW=fixtures.TITLE)
    assert results(outcome, result).keys() == ON_A_RUNNER


@pytest.mark.parametrize("private", [False, True])
def test_an_attached_image_is_fetched_until_its_host_changes(tmp_path, private):
    row = "attached-image-is-fetched"
    with scratch(tmp_path) as site:
        site.sim.state.private = private
        assert list(results(site.run("maintainer", row), "holds")) == [row]
        assert "jwt=" not in site.recording.read_text()
        assert [each.result for each in session.replay(site.recording).rows] == ["holds"]
        assert list(results(site.run("bot", row), "untried")) == [row]
        site.sim.intercept = lambda request, proceed: Reply(403) if "/storage/" in request.path else proceed()
        assert list(results(site.run("maintainer", row), "differs")) == [row]
