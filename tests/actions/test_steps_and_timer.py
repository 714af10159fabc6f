"""The workflows that `init` writes, on the stand-in for GitHub Actions, when things go wrong or take their time."""

import re
from contextlib import ExitStack
from itertools import pairwise

import pytest

from benchmarks.outage import filing, resumed_after
from benchmarks.site import APP, DAY, GITHUB_TOKEN, HOUR, MINUTE, SHIP, site
from benchmarks.story import reported_after
from pipeline.simulator import Reply
from tests.actions.hosted import groups, product, stand_ins, steps
from tests.actions.hosted.plays import dispatch
from tests.onboarding.project import PIPELINE, RELEASED_TIMER, ROUNDS, SETTINGS, TIMER, Project, by_hand
from tests.promises.judge import uphold
from tests.tools import ROOT
from tests.world import finding, reviewed

pytestmark = pytest.mark.slow

RING = 15 * MINUTE  # The longest that the timer goes without a look at the whole queue.
NO_CHECKS = {"checks": [], "fix": {}}


@pytest.fixture
def start(tmp_path):
    with ExitStack() as stack:

        def started(token=APP, **options):
            here = stack.enter_context(site(tmp_path, token, **options))
            stack.callback(lambda: uphold(here.world.sim, here.world.witness))
            return here

        yield started


def kinds(jobs):
    """`step`, `agent`, `commands`, `sleep`, `set-timer` or `timer` for each."""
    return [job.name.split(" / ")[:2][-1].rstrip("-0123456789") for job in jobs]


def timer_is_set(here):
    runs = here.world.sim.state.runs.values()
    return any("#timer-" in run.title and run.attempts[-1].status != "completed" for run in runs)


def run_names(jobs):
    return [run.inputs.get("number") or run.event for run in {job.run.id: job.run for job in jobs}.values()]


def one_at_a_time(jobs):
    return all(earlier.ended <= later.started for earlier, later in pairwise(jobs))


def triaged(here, title="The answer is wrong"):
    issue = here.world.issue(title, labels=())
    here.hosted.settle()
    return issue


def reviewed_pulls(here):
    return [number for number in here.world.pulls() if "reviewed" in here.labels(number)]


def until_work_begins(here):
    here.hosted.wait(HOUR, until=lambda: "agent" in kinds(here.hosted.jobs))
    return here.hosted.jobs[-1].run


def fail_requests(sim, concerned):
    sim.intercept = lambda request, proceed: Reply(500, {"message": "Down"}) if concerned(request) else proceed()


def test_an_issue_takes_one_run_to_its_offer_and_two_steps_to_its_deploy(start):
    here = start()
    issue, mark = here.filed(), here.mark()

    pull = here.approve(issue)
    jobs = here.since(mark).jobs
    assert kinds(jobs) == ["step", "agent", "step", "agent", "step", "commands", "step", "agent", "step"]
    assert len({job.run.id for job in jobs}) == 1
    assert not timer_is_set(here)

    mark = here.mark()
    here.ship(issue, pull)
    here.hosted.wait(2 * HOUR)
    assert kinds(here.since(mark).jobs) == ["step", "step"]


def test_a_run_that_has_used_its_rounds_hands_on_to_the_next(start):
    here = start()
    here.world.script(review=[reviewed(finding()), reviewed()])
    issue, mark = here.filed(), here.mark()

    pull = here.approve(issue)

    runs = list({job.run.id: job.run for job in here.since(mark).jobs}.values())
    assert [run.inputs for run in runs] == [{}, {"number": str(pull), "sender": "wake"}]
    assert [call["task"] for call in here.world.calls()] == ["triage", "fix", "review", "rework", "review"]


def test_issues_that_are_approved_at_once_keep_to_the_limit_and_follow_in_turn(start):
    here = start(settings={**NO_CHECKS, "limits": {"open-fixes": 2}})
    issues = [triaged(here, f"Fault {n}") for n in range(4)]
    for issue in issues:
        here.world.label(issue, "approved")
    here.hosted.settle()
    assert len(reviewed_pulls(here)) == len(here.world.calls("fix")) == 2

    here.world.label(issues[0], "hold")
    here.hosted.settle()
    assert len(reviewed_pulls(here)) == len(here.world.calls("fix")) == 3

    assert one_at_a_time(job for job in here.hosted.jobs if job.phases == ["step"])


def test_an_event_for_an_item_in_work_starts_no_second_agent(start):
    here = start(settings=NO_CHECKS)
    issue = here.world.issue()
    until_work_begins(here)
    here.world.label(issue, "bug")
    here.hosted.settle()
    assert [call["task"] for call in here.world.calls()] == ["fix", "review"]
    assert not timer_is_set(here)


def test_a_step_that_the_full_queue_turns_away_is_made_up_for(start, monkeypatch):
    monkeypatch.setattr(groups, "LONGEST_QUEUE", 1)
    here = start(settings=NO_CHECKS)
    issue = triaged(here)
    for n in range(2):
        here.world.issue(f"Question {n}", triage=None, labels=())
    here.world.label(issue, "approved")

    assert sorted(kinds(here.hosted.wait(2 * MINUTE))) == ["set-timer", "step", "step", "timer"]
    assert not here.world.calls()

    here.hosted.settle(within=RING)
    assert reviewed_pulls(here)


def test_a_result_outlives_a_step_that_was_turned_away(start, monkeypatch):
    here = start(settings=NO_CHECKS)
    here.world.label(triaged(here), "approved")
    run = until_work_begins(here)
    with monkeypatch.context() as full:
        full.setattr(groups, "LONGEST_QUEUE", 0)
        here.hosted.wait(HOUR, until=lambda: kinds(here.hosted.jobs).count("sleep") == 2)

    here.hosted.settle()

    ran = kinds(job for job in here.hosted.jobs if job.run is run)
    assert ran == ["step", "agent", "sleep", "sleep", "step", "agent", "step", "set-timer"]
    assert reviewed_pulls(here) and len(here.world.calls("fix")) == 1


def test_work_that_a_push_overtakes_gives_way_to_work_on_the_new_head(start):
    here = start(settings=NO_CHECKS)
    pull = here.world.pull()
    until_work_begins(here)
    head = here.world.push(pull, {"feature.txt": "newer\n"})
    here.hosted.settle()
    assert reviewed_pulls(here) == [pull]
    assert head[:7] in here.world.card(pull) and len(here.world.calls("review")) == 2


def test_a_lease_whose_result_was_not_wanted_ends_with_its_run(start):
    here = start(settings=NO_CHECKS)
    pull = here.world.pull()
    until_work_begins(here)
    here.world.sim.state.threads[pull].pull.draft = True
    here.hosted.wait(HOUR, until=lambda: timer_is_set(here))
    assert not reviewed_pulls(here)

    here.world.sim.state.threads[pull].pull.draft = False  # With no event, as if a step had found the lease live.
    here.hosted.wait(RING, until=lambda: reviewed_pulls(here))
    assert reviewed_pulls(here) == [pull]


def test_the_work_of_a_cancelled_run_is_taken_up_again(start):
    here = start(GITHUB_TOKEN, settings=NO_CHECKS)
    here.world.label(triaged(here), "approved")
    here.world.sim.rest("maintainer", "POST", f"actions/runs/{until_work_begins(here).id}/cancel")
    here.hosted.settle(within=RING)
    assert len(reviewed_pulls(here)) == 1


def test_a_lost_event_is_made_up_for_by_the_daily_sweep(start):
    here = start(settings=NO_CHECKS)
    disabled = here.world.sim.state.disabled_workflows
    disabled.append(PIPELINE)
    here.world.issue()
    assert not here.hosted.settle()
    disabled.remove(PIPELINE)

    here.hosted.wait(DAY)
    here.hosted.settle()
    assert len(reviewed_pulls(here)) == 1


def test_an_item_that_keeps_failing_stops_no_other_and_is_left_to_the_daily_sweep(start):
    here = start(settings=NO_CHECKS)
    broken, sound = triaged(here, "Broken"), triaged(here, "Sound")
    node = here.world.get(broken)["node_id"].encode()
    fail_requests(here.world.sim, lambda r: r.write and (f"/issues/{broken}/comments" in r.path or node in r.body))
    for issue in (broken, sound):
        here.world.label(issue, "approved")

    here.hosted.wait(HOUR)
    (pull,) = reviewed_pulls(here)
    assert f"Fixes #{sound}" in here.world.get(pull)["body"]
    assert timer_is_set(here)

    here.hosted.settle(within=2 * HOUR)
    assert run_names(here.hosted.jobs)[-1] == "sweep-8"


def test_bad_settings_start_no_chain_of_runs(start):
    here = start()
    here.world.configure(agent="writer")
    here.world.issue(triage=None, labels=())
    jobs = here.hosted.settle()
    assert [(kind, job.result) for kind, job in zip(kinds(jobs), jobs, strict=True)] == [
        ("step", "failure"),
        ("set-timer", "success"),
        ("timer", "success"),
    ]


def test_an_outage_of_github_is_sat_out(start):
    here = start(settings=NO_CHECKS)
    issue = triaged(here)
    fail_requests(here.world.sim, lambda request: request.path == "/graphql")
    here.world.label(issue, "approved")
    here.hosted.wait(HOUR)

    here.world.sim.intercept = None
    here.hosted.wait(RING)
    here.hosted.settle()
    assert reviewed_pulls(here)


def test_the_timer_gives_up_on_an_outage_that_lasts(start):
    here = start()
    fail_requests(here.world.sim, lambda request: request.path == "/graphql")
    here.world.issue(triage=None, labels=())
    assert run_names(here.hosted.settle(within=2 * HOUR)) == ["issues", *(f"timer-{n}" for n in range(1, 9))]
    assert run_names(here.hosted.wait(DAY - 3 * HOUR)) == ["schedule", "timer-8"]


def test_a_timer_that_cannot_even_be_installed_ends_its_chain(start, monkeypatch):
    here = start()
    monkeypatch.setattr(product, "call", lambda runner, variables: False)
    here.world.issue(triage=None, labels=())
    assert run_names(here.hosted.settle(within=HOUR))[-1] == "timer-8"


def test_a_rate_limit_that_refuses_even_the_timer_is_sat_out_on_one_runner(start):
    here = start(GITHUB_TOKEN, settings=NO_CHECKS)
    sim, issues = here.world.sim, [triaged(here, f"Fault {n}") for n in range(3)]
    for issue in issues:
        here.world.label(issue, "approved")
    spent = Reply(403, {"message": "API rate limit exceeded"}, {"retry-after": "3600"})
    sim.intercept = lambda request, proceed: spent
    jobs = here.hosted.wait(HOUR)
    sim.intercept = None

    here.hosted.wait(RING + 5 * MINUTE, until=lambda: here.world.calls("fix"))

    assert here.world.calls("fix") and sum(job.minutes for job in jobs) < 90


def test_a_failing_agent_is_tried_three_times_in_one_run(start):
    here = start(settings=NO_CHECKS)
    here.world.script(fix=[{"exit": 1}])
    issue, mark = triaged(here), here.mark()
    here.world.label(issue, "approved")

    here.hosted.wait(HOUR)

    assert kinds(here.since(mark).jobs) == [*["step", "agent"] * 3, "step"]
    assert "/pipeline retry" in here.world.shown(issue)[-1]


def test_a_result_that_another_job_replaced_is_refused(start, monkeypatch):
    def download(runner, given, real=stand_ins._ACTIONS["actions/download-artifact"]):
        for files in runner.played.artifacts.values():
            files |= {
                file: content.replace(b'"P1"', b'"P3"') for file, content in files.items() if "result" in file.name
            }
        return real(runner, given)

    monkeypatch.setitem(stand_ins._ACTIONS, "actions/download-artifact", download)
    here = start(settings=NO_CHECKS)
    here.world.script(review=[reviewed(finding())])
    pull = here.world.pull()
    here.hosted.settle()
    assert "reviewed" not in here.labels(pull)
    assert "not the one that the work's job reported" in here.world.shown(pull)[-1]


@pytest.mark.parametrize(("token", "minutes", "timers"), [(APP, 20, 0), (GITHUB_TOKEN, 20, 2), (GITHUB_TOKEN, 130, 11)])
def test_a_deploy_is_reported_within_five_minutes_of_its_end(start, token, minutes, timers):
    late, spent = reported_after(start(token, settings=NO_CHECKS, deploy=minutes * MINUTE))
    assert late <= 5 * MINUTE and len(spent.timers) == timers


def shipped(here):
    """Gives the pull request once its deploy is being watched."""
    pull = here.approve(triaged(here))
    here.world.say(pull, SHIP)
    here.hosted.wait(5 * MINUTE)
    return pull


def test_a_timer_whose_job_hangs_is_followed_by_another(start, monkeypatch):
    here = start(GITHUB_TOKEN, settings=NO_CHECKS, deploy=20 * MINUTE)
    with monkeypatch.context() as hanging:
        sleep = steps.Runner.sleep
        hanging.setattr(steps.Runner, "sleep", lambda job, seconds: sleep(job, HOUR if job.job.phases else seconds))
        pull = shipped(here)
    here.hosted.settle(within=20 * MINUTE)
    assert [job.result for job in here.since().timers] == ["cancelled", "success"]
    assert "shipping" not in here.labels(pull)


def test_a_timer_that_a_person_cancels_is_followed_by_none(start):
    here = start(GITHUB_TOKEN, settings=NO_CHECKS, deploy=20 * MINUTE)
    shipped(here)
    here.world.sim.rest("maintainer", "POST", f"actions/runs/{here.since().timers[0].run.id}/cancel")
    assert not here.hosted.settle()


def test_one_timer_serves_all_who_wait_for_a_model_and_work_resumes_within_90_minutes(start):
    here = start(settings=NO_CHECKS, prepare=filing(3))
    late, spent, _ = resumed_after(here, 3 * HOUR)
    here.hosted.settle(within=HOUR)
    assert late <= 90 * MINUTE and len(reviewed_pulls(here)) == 3
    assert one_at_a_time(here.since().timers) and len(spent.timers) < 25


def test_no_runner_is_held_for_the_daily_cap(start):
    here = start(settings={**NO_CHECKS, "limits": {"agent-runs-per-day": 1}})
    here.world.label(triaged(here), "approved")
    here.hosted.wait(3 * DAY, until=lambda: reviewed_pulls(here))
    assert reviewed_pulls(here) and not here.since().timers


def test_a_required_check_that_never_starts_is_reported_when_it_is_overdue(start):
    here = start(settings={**NO_CHECKS, "required-checks": ["test"], "limits": {"checks-minutes": 20}})
    pull = here.world.pull()
    here.hosted.wait(25 * MINUTE)
    assert "20 minutes" in here.world.shown(pull)[-1]


def test_a_focus_that_looks_like_a_secret_reaches_the_review(start):
    here = start()
    pull = here.world.pull(by="outsider")
    here.hosted.settle()
    dispatch(here.hosted, "pipeline", number=str(pull), focus="The Bearer token")
    assert {job.result for job in here.hosted.settle()} == {"success"}
    assert "The Bearer token" in here.world.calls("review")[0]["prompt"]


def test_a_leftover_schedule_of_the_timer_disables_itself(start):
    here = start(files={TIMER: RELEASED_TIMER})
    jobs = [job for job in here.hosted.wait(DAY) if job.run.path == TIMER]
    assert [job.result for job in jobs] == ["success"] and "Run `pipeline init`" in jobs[0].log


def test_edited_workflows_without_the_timers_job_start_no_chain_of_runs(start, tmp_path):
    project = Project(tmp_path / "expanded")
    project.init("--expanded")
    files = {path: text for path, text in project.files().items() if path != SETTINGS}
    files[ROUNDS] = re.sub(r" && !startsWith\(github.event.inputs.number.*|(?s:  # Watches every.*)", "", files[ROUNDS])
    here = start(GITHUB_TOKEN, settings=NO_CHECKS, files=files, deploy=20 * MINUTE)
    pull, mark = here.approve(triaged(here)), here.mark()
    here.world.say(pull, SHIP)
    here.hosted.settle(within=HOUR)
    jobs = here.since(mark).jobs
    assert run_names(jobs) == ["issue_comment", "timer-0"] and "Run `pipeline init`" in jobs[-1].log


def test_a_base_that_is_mended_is_noticed_though_its_push_starts_nothing(start):
    here = start(settings={"checks": [{"name": "unit", "run": "test -e mended"}]})
    issue = triaged(here)
    here.world.label(issue, "approved")
    here.hosted.wait(HOUR // 2)
    assert not reviewed_pulls(here)

    here.world.sim.commit("main", {"mended": "yes\n"})
    here.hosted.settle(within=2 * RING)
    assert reviewed_pulls(here) and not timer_is_set(here)


def test_after_an_hour_a_wait_for_a_person_is_left_to_the_daily_sweep(start):
    here = start(settings={"checks": [{"name": "unit", "run": "false"}]})
    here.world.pull()
    here.hosted.wait(HOUR)
    assert timer_is_set(here)
    here.hosted.wait(HOUR // 2)
    assert not timer_is_set(here)


@pytest.mark.parametrize(
    ("labels", "by", "text", "wakes"),
    [
        ((), "maintainer", "Any news?", False),
        ((), "maintainer", "Thanks.\n/Pipeline retry", True),
        ((), "maintainer", "pp:review-again", True),
        (("shipping",), "maintainer", "Wait!", True),
        (("ship",), "maintainer", "Wait!", True),
        (("needs-decision",), "maintainer", "The second one.", True),
        (("needs-decision",), "outsider", "Me too.", True),  # An event cannot tell a private member from a stranger.
        ((), "other", "/pipeline retry", True),  # `maintainers` may name a bot.
        (("shipping",), "other", "Coverage fell. /pipeline", False),
        (("shipping",), "app", "<!-- pp:card -->", False),
    ],
)
def test_which_comments_start_a_runner(start, labels, by, text, wakes):
    here = start(prepare=lambda world: world.issue(triage=None, labels=labels))
    here.world.sim.add_bot("other", "other[bot]")
    comment = here.world.say(1, text, by=by)
    assert bool(here.hosted.settle()) == wakes

    if by != "other":
        here.world.sim.rest(by, "PATCH", f"issues/comments/{comment}", {"body": "Never mind."})
        assert bool(here.hosted.settle()) == wakes


def test_the_projects_toolchain_is_set_up_for_work_and_never_for_a_step(start):
    action = "runs: {using: composite, steps: [{run: echo toolchain ready, shell: bash}]}"
    here = start(settings=NO_CHECKS, files={".github/actions/pipeline-toolchain/action.yml": action})
    here.approve(triaged(here))
    assert {(kinds([job])[0], "toolchain ready" in job.log) for job in here.since().jobs} == {
        ("step", False),
        ("agent", True),
    }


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
