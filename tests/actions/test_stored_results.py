"""With the workflows that `init` writes, paid work outlives its run. Only the agent's own job can vouch for it."""

import base64
import hashlib
import io
import json
import zipfile

import pytest

from benchmarks.site import DAY, GITHUB_TOKEN, HOUR
from pipeline.simulator import Reply, workflows
from pipeline.simulator.artifacts import upload
from tests.actions.hosted import groups
from tests.actions.playing import NO_CHECKS, fail_requests, kinds, reviewed_pulls, until_work_begins
from tests.onboarding.project import by_hand
from tests.world import completed, finding, reviewed

pytestmark = pytest.mark.slow

CHECK = {"checks": [{"name": "unit", "run": "test ! -e bad || test -e repair.txt"}], "fix": {"max-repairs": 1}}


@pytest.fixture
def start(start):
    return lambda settings=NO_CHECKS, **options: start(settings=settings, **options)


def until_done(here, task):
    """Up to the end of the job of that task's agent. Gives its run."""
    here.hosted.wait(HOUR, until=lambda: here.world.calls(task))
    return next(job.run for job in reversed(here.hosted.jobs) if "work" in job.phases)


def until_over(here, run):
    here.hosted.wait(HOUR, until=lambda: run.attempts[-1].status == "completed")


def cancel(here, run):
    here.world.sim.rest("maintainer", "POST", f"actions/runs/{run.id}/cancel")
    until_over(here, run)


def rate_limit(here, run):
    sim = here.world.sim
    headers = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(sim.now + HOUR)}
    limited = Reply(403, {"message": "API rate limit exceeded"}, headers=headers)
    sim.intercept = lambda request, proceed: limited if request.path == "/graphql" else proceed()
    here.hosted.wait(HOUR)
    sim.intercept = None


def broken_settings(here, run):
    here.world.configure(sandbox="no such")
    here.hosted.settle()
    here.world.configure(sandbox="none")
    here.hosted.wait(DAY)


def turned_away(here, run):
    with pytest.MonkeyPatch.context() as full:
        full.setattr(groups, "LONGEST_QUEUE", 0)
        until_over(here, run)


def failed_push(here, run):
    fail_requests(here.world.sim, lambda request: request.write and request.kind == "git")
    until_over(here, run)
    here.world.sim.intercept = None


def go_on(here):
    here.hosted.wait(HOUR)
    here.hosted.settle()


def tasks(here):
    return [call["task"] for call in here.world.calls()]


@pytest.mark.parametrize(
    ("task", "mishap"),
    [
        ("triage", rate_limit),
        ("fix", broken_settings),
        ("fix", failed_push),
        ("repair", cancel),
        ("review", cancel),
        ("rework", turned_away),
    ],
)
def test_a_result_that_was_not_published_is_taken_up(start, task, mishap):
    here = start(CHECK if task == "repair" else NO_CHECKS)
    here.world.script(fix=[completed({"app.txt": "42\n", "bad": "yes\n"})])
    if task == "rework":
        here.world.script(review=[reviewed(finding()), reviewed()])
    here.world.issue(**({"triage": None} if task == "triage" else {}))

    mishap(here, until_done(here, task))
    go_on(here)

    assert reviewed_pulls(here) and tasks(here).count(task) == 1
    assert sum("Took up the stored result" in job.log for job in here.hosted.jobs) == 1


def test_a_push_that_keeps_failing_ends_with_a_person(start):
    here = start()
    fail_requests(here.world.sim, lambda request: request.write and request.kind == "git")
    issue = here.world.issue()
    here.hosted.wait(3 * HOUR)
    assert "Stopped the fix after 3 attempts" in here.world.shown(issue)[-1]


def test_a_stored_change_is_checked_by_the_settings_of_today(start):
    here = start()
    issue = here.world.issue()
    cancel(here, until_done(here, "fix"))
    here.world.configure(**{"protected-paths": ["app.txt"]})
    go_on(here)
    assert not here.world.pulls() and tasks(here) == ["fix"]
    assert "touches `protected-paths`" in "".join(here.world.shown(issue))


def _soften(here, run):
    """As another job of the run could. Gives the receipt that would fit."""
    sim = here.world.sim
    [artifact] = [each for each in sim.state.artifacts.values() if each.run == run.id and "result" in each.name]
    with zipfile.ZipFile(io.BytesIO(base64.b64decode(artifact.archive))) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    files["result.json"] = files["result.json"].replace(b'"P1"', b'"P3"')
    upload(sim.hub, run.id, artifact.name, files)
    order, result = (hashlib.sha256(files[name]).hexdigest() for name in ("order.json", "result.json"))
    return f"Receipt: lease={json.loads(files['order.json'])['lease']} order={order} result={result}"


def replaced(here, run):
    _soften(here, run)


def vouched_for_by_commands(here, run):
    workflows.add_job(here.world.sim.hub, run, "pipeline / commands-2 / work", "success", f"Hi\n{_soften(here, run)}")


def expired(here, run):
    for artifact in here.world.sim.state.artifacts.values():
        artifact.expires = here.world.sim.now


def garbled(here, run):
    for artifact in here.world.sim.state.artifacts.values():
        artifact.archive = artifact.archive[:200]


def out_of_reach(here, run):
    fail_requests(here.world.sim, lambda request: request.path.startswith("/_sim/artifacts"))
    here.hosted.wait(DAY)  # The timer gives up before the search does, so the daily sweep ends it.


@pytest.mark.parametrize("fate", [replaced, vouched_for_by_commands, expired, garbled, out_of_reach])
def test_a_result_that_is_not_the_agents_own_or_is_gone_is_made_anew(start, fate):
    here = start()
    here.world.script(review=[reviewed(finding())])
    pull = here.world.pull()
    run = until_done(here, "review")
    cancel(here, run)
    fate(here, run)
    go_on(here)
    assert tasks(here) == ["review", "review"] and "changes-requested" in here.labels(pull)


def test_a_stored_review_of_another_head_is_not_published(start):
    here = start()
    here.world.script(review=[reviewed(), reviewed(finding())])
    pull = here.world.pull()
    cancel(here, until_done(here, "review"))
    here.world.push(pull, {"feature.txt": "newer\n"})
    go_on(here)
    assert tasks(here) == ["review", "review"] and "changes-requested" in here.labels(pull)


@pytest.mark.parametrize("words", ["Thanks!", "/pipeline fix Thanks!"])
def test_after_a_maintainers_comment_the_agent_goes_on_from_its_patch(start, words):
    here = start()
    here.world.script(fix=[completed({"first.txt": "1\n"}, summary="Half is done."), completed({"app.txt": "42\n"})])
    issue = here.world.issue()
    until_work_begins(here)
    here.hosted.wait(60)
    here.world.say(issue, words)
    here.hosted.settle()

    [pull] = reviewed_pulls(here)
    assert here.world.sim.hub.objects.find(here.world.sim.head(pull), "first.txt")
    assert all(said in here.world.calls("fix")[1]["prompt"] for said in ("Thanks!", "Half is done."))
    assert kinds(here.hosted.jobs).count("agent") == 3


def test_hand_written_workflows_take_a_result_up_too(start):
    here = start(token=GITHUB_TOKEN, files=by_hand())
    here.world.issue()
    cancel(here, until_done(here, "fix"))
    here.hosted.wait(DAY, until=lambda: here.world.calls("review"))
    here.hosted.settle()
    assert reviewed_pulls(here) and tasks(here) == ["fix", "review"]
