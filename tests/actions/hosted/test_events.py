"""What starts a run."""

from itertools import pairwise
from statistics import median

import pytest

from tests.actions.hosted import NotModelled
from tests.actions.hosted.plays import dispatch, job, open_pull, printed, results, runs, workflow
from tests.actions.hosted.schedule import Schedule
from tests.actions.hosted.triggers import is_due

pytestmark = pytest.mark.slow
HOUR = 3600


def echo(on, *expressions, **more):
    said = " ".join(f"${{{{ {each} }}}}" for each in expressions)
    return workflow(on, {"only": job('echo "$SAID"', env={"SAID": said})}, **more)


def test_an_event_shows_the_labels_as_they_were_just_after_it(host):
    on = "issues: {types: [labeled, unlabeled]}"
    hosted = host(main=echo(on, "github.event.action", "join(github.event.issue.labels.*.name)"))
    hosted.sim.rest("maintainer", "POST", "issues", {"title": "Broken", "labels": ["a", "b"]})
    hosted.sim.rest("maintainer", "DELETE", "issues/1/labels/a")
    assert printed(hosted.settle()) == ["labeled a", "labeled a,b", "unlabeled b"]


@pytest.mark.parametrize(("token", "sender"), [("maintainer", "User"), ("app", "Bot"), ("bot", None)])
def test_only_the_writes_of_github_token_start_nothing(host, token, sender):
    hosted = host(main=echo("issue_comment", "github.event.sender.type", "github.event.comment.body"))
    hosted.sim.rest("maintainer", "POST", "issues", {"title": "Broken"})
    comment = hosted.sim.rest(token, "POST", "issues/1/comments", {"body": "first"})["id"]
    hosted.sim.rest(token, "PATCH", f"issues/comments/{comment}", {"body": "second"})
    hosted.sim.rest(token, "DELETE", f"issues/comments/{comment}")
    assert printed(hosted.settle()) == [f"{sender} {body}" for body in ("first", "second", "second") if sender]


def test_an_edit_shows_the_comments_old_text(host):
    hosted = host(main=echo("issue_comment: {types: [edited]}", "github.event.changes.body.from"))
    hosted.sim.rest("maintainer", "POST", "issues", {"title": "Broken"})
    comment = hosted.sim.rest("maintainer", "POST", "issues/1/comments", {"body": "first"})["id"]
    for body in ("second", "third"):
        hosted.sim.rest("maintainer", "PATCH", f"issues/comments/{comment}", {"body": body})
    assert printed(hosted.settle()) == ["first", "second"]


def test_building_a_payload_sends_no_request(host):
    hosted = host(main=workflow("pull_request"))
    open_pull(hosted.sim)
    before = len(hosted.sim.log)
    assert (len(hosted.settle()), len(hosted.sim.log)) == (1, before)


@pytest.mark.parametrize(
    ("filters", "started"),
    [
        ("{}", ["main", "fix/1", "fix/2/a"]),
        ("{branches: [main]}", ["main"]),
        ("{branches: ['fix/*']}", ["fix/1"]),
        ("{branches: ['**', '!fix/[0-9]+']}", ["main", "fix/2/a"]),
        ("{branches-ignore: ['fix/**']}", ["main"]),
        ("{tags: ['**']}", []),
    ],
)
def test_branch_filters(host, filters, started):
    hosted = host(main=echo(f"push: {filters}", "github.ref_name"))
    for branch in ("main", "fix/1", "fix/2/a"):
        hosted.sim.commit(branch, {"new.txt": branch})
    assert printed(hosted.settle()) == started


def test_a_pull_request_has_three_default_types_and_is_silent_while_it_conflicts(host):
    hosted = host(main=echo("pull_request", "github.event.action"))
    sim = hosted.sim
    pull = open_pull(sim)
    sim.rest("maintainer", "POST", f"issues/{pull}/labels", {"labels": ["a"]})
    sim.commit("feature", {"more.txt": "1"})
    assert printed(hosted.settle()) == ["opened", "synchronize"]
    assert sim.rest("maintainer", "GET", f"commits/{sim.head(pull)}/check-runs")["total_count"] == 1
    sim.commit("main", {"app.txt": "43\n"})
    sim.commit("feature", {"more.txt": "2"})
    assert hosted.settle() == []


def test_ci_on_a_pull_request_of_github_token_is_held_until_approved(host):
    hosted = host(main=workflow("pull_request"))
    open_pull(hosted.sim, by="bot")
    assert (hosted.settle(), runs(hosted)) == ([], ["action_required"])
    [run] = hosted.sim.state.runs
    hosted.sim.rest("maintainer", "POST", f"actions/runs/{run}/approve")
    assert (len(hosted.settle()), runs(hosted), results(hosted, run)) == (1, ["success"], {"only": "success"})


def test_a_fork_gets_no_secret_and_no_write_token(host):
    main = echo("pull_request", "secrets.KEY == ''", permissions={"issues": "write"})
    hosted = host(main=main, secrets={"KEY": "the-key"})
    open_pull(hosted.sim, by="outsider", repo=hosted.sim.fork())
    [ran] = hosted.settle()
    assert (ran.log, ran.permissions) == ("true\n", {"issues": "read"})


def test_reviews_statuses_and_other_apps_checks(host):
    hosted = host(main=echo("[pull_request_review, status, check_suite]", "github.event_name"))
    sim = hosted.sim
    pull = open_pull(sim)
    sim.rest("triager", "POST", f"pulls/{pull}/reviews", {"event": "COMMENT", "body": "Fine."})
    sim.rest("app", "POST", f"statuses/{sim.head(pull)}", {"state": "success"})
    slow = sim.add_check(sim.head(pull), "slow", None)
    sim.add_check(sim.head(pull), "quick")
    assert printed(hosted.settle()) == ["pull_request_review", "status"]
    sim.finish_check(slow)
    assert printed(hosted.settle()) == ["check_suite"]


def after(source, **more):
    on = f"workflow_run: {{types: [completed], workflows: ['{source}']}}"
    return echo(on, "github.event.workflow_run.name", "github.event.workflow_run.conclusion", **more)


def test_a_run_whose_jobs_were_all_skipped_still_ends_in_an_event(host):
    hosted = host(main=workflow(jobs={"no": job(when=False)}, name="Relay"), next=after("Rel*"), other=after("CI"))
    dispatch(hosted)
    assert printed(hosted.settle()) == ["Relay skipped"]


def test_a_run_is_named_by_its_run_name_but_followed_by_its_workflows_name(host):
    titled = workflow("pull_request", name="CI", **{"run-name": "Tests of #${{ github.event.pull_request.number }}"})
    hosted = host(main=titled, next=after("CI"))
    open_pull(hosted.sim)
    assert printed(hosted.settle())[-1] == "Tests of #1 success"


def test_a_chain_of_workflow_runs_ends_after_three(host):
    chain = {name: after(before, name=name) for before, name in zip("abcd", "bcde", strict=True)}
    hosted = host(main=workflow(name="a"), **chain)
    dispatch(hosted)
    assert [each.run.name for each in hosted.settle()] == ["a", "b", "c", "d"]


@pytest.mark.parametrize(("token", "ran"), [("app", ["a", "b"]), ("bot", ["a"])])
def test_github_token_can_dispatch_but_that_run_wakes_nobody(host, token, ran):
    hosted = host(main=workflow(name="a"), next=after("a", name="b"))
    dispatch(hosted, by=token)
    assert [each.run.name for each in hosted.settle()] == ran


def test_the_schedule_runs_only_while_its_workflow_is_enabled(host):
    hosted = host(main=workflow("schedule: [{cron: '7-59/20 * * * *'}]"), seed=None)
    began = hosted.sim.now
    assert [(each.started - began) // 60 for each in hosted.wait(HOUR)] == [7, 27, 47]
    hosted.sim.state.disabled_workflows.append(".github/workflows/main.yml")
    assert hosted.wait(HOUR) == []
    hosted.sim.state.disabled_workflows.clear()
    assert len(hosted.wait(HOUR)) == 3


def test_a_short_schedule_fires_hours_apart(host):
    hosted = host(main=workflow("schedule: [{cron: '*/10 * * * *'}]"))
    starts = [hosted.sim.now, *(each.started for each in hosted.wait(24 * HOUR))]
    assert len(starts) > 3 and all(2 <= (later - earlier) / HOUR <= 6.5 for earlier, later in pairwise(starts))


def test_a_daily_schedule_is_late_by_hours_and_the_seed_says_how_many():
    def lags(seed):
        schedule = Schedule(0, seed)
        return [schedule.advance([("main", "1 0 * * *")], 10**9)[0] % (24 * HOUR) / HOUR for _ in range(41)]

    found = lags(1)
    assert found == lags(1) != lags(2)
    assert 4 < median(found) < 6 and min(found) >= 2 and 10 < max(found) < 12.1


@pytest.mark.parametrize(
    ("cron", "due"),
    [("0 0 * * *", True), ("0 1 * * *", False), ("0 0 * * 5", True), ("0 0 * * 1-4,6", False), ("0 0 9 * 5", True)],
)
def test_cron_at_midnight_on_friday_the_first(cron, due):
    assert is_due(cron, 1_798_761_600) is due


def test_a_workflow_counts_once_it_is_on_the_default_branch(host):
    hosted, file = host(), {".github/workflows/new.yml": workflow("issues")}
    for branch, jobs in (("feature", 0), ("main", 1)):
        hosted.sim.commit(branch, file)
        hosted.sim.rest("maintainer", "POST", "issues", {"title": "Broken"})
        assert len(hosted.settle()) == jobs


def test_a_filter_that_is_not_modelled_is_not_ignored(host):
    hosted = host(main=workflow("push: {paths: [docs]}"))
    hosted.sim.commit("main", {"new.txt": ""})
    with pytest.raises(NotModelled, match="paths"):
        hosted.settle()
