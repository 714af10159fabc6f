"""Which jobs of a run start, when, and with what."""

import pytest

from tests.actions.hosted import Durations, Invalid
from tests.actions.hosted.plays import dispatch, job, printed, results, runs, workflow

pytestmark = pytest.mark.slow
NUMBERED = "workflow_dispatch: {inputs: {n: {type: string}}}"


def giving(value, **more):
    steps = [{"id": "give", "env": {"VALUE": value}, "run": 'echo "value=$VALUE" >>"$GITHUB_OUTPUT"'}]
    return job(steps=steps, outputs={"value": "${{ steps.give.outputs.value }}"}, **more)


@pytest.mark.parametrize(
    ("first", "ran", "conclusion"),
    [
        (job(), {"plain", "always", "last", "uncancelled"}, "success"),
        (job("false"), {"always", "uncancelled", "failed"}, "failure"),
        (job(when=False), {"always", "uncancelled"}, "success"),
    ],
    ids=["success", "failure", "skipped"],
)
def test_what_follows_a_job(host, first, ran, conclusion):
    jobs = {
        "last": job(needs="always"),
        "first": first,
        "plain": job(needs="first", when="github.actor == 'MAINTAINER'"),
        "always": job(needs="first", when="${{ always() }}"),
        "uncancelled": job(needs="first", when="!cancelled()"),
        "failed": job(needs="first", when="failure() && needs.first.result == 'failure'"),
    }
    hosted = host(main=workflow(jobs=jobs))
    run = dispatch(hosted)
    assert {each.name for each in hosted.settle()} - {"first"} == ran
    assert {name for name, result in results(hosted, run).items() if result != "skipped"} - {"first"} == ran
    assert runs(hosted) == [conclusion]


@pytest.mark.parametrize("text", ["is ${{ secrets.KEY }}", "the Bearer token"])
def test_outputs_reach_the_next_job_unless_they_may_hold_a_secret(host, text):
    last = job("echo '${{ needs.a.outputs.value }}|${{ needs.b.outputs.value }}'", needs=["a", "b"])
    jobs = {"a": giving("plain"), "b": giving(text), "last": last}
    hosted = host(main=workflow(jobs=jobs), secrets={"KEY": "the-key"})
    dispatch(hosted)
    assert printed(hosted.settle())[-1] == "plain|"


def test_jobs_overlap_show_as_they_go_and_are_billed_by_the_minute(host):
    jobs = {"a": job("sleep 40"), "b": job("sleep 41"), "c": job(needs=["a", "b"])}
    hosted = host(main=workflow(jobs=jobs), durations=Durations(queued=5, set_up=20))
    run, began = dispatch(hosted), hosted.sim.now
    hosted.wait(1)
    assert (runs(hosted), results(hosted, run)) == (["queued"], {"a": "queued", "b": "queued"})
    hosted.wait(64)
    assert (runs(hosted), results(hosted, run)) == (["in_progress"], {"a": "success", "b": "in_progress"})
    hosted.settle()
    assert [(each.started - began, each.minutes) for each in hosted.jobs] == [(5, 1), (5, 2), (71, 1)]


@pytest.mark.parametrize("level", ["workflow", "job"])
@pytest.mark.parametrize(
    ("concurrency", "conclusions", "seconds"),
    [
        ("one", ["success", "cancelled", "success"], 120),
        ("each-${{ inputs.n }}", ["success"] * 3, 62),
        ({"group": "one", "queue": "max"}, ["success"] * 3, 180),
        ({"group": "one", "cancel-in-progress": True}, ["cancelled", "cancelled", "success"], 62),
    ],
)
def test_concurrency(host, level, concurrency, conclusions, seconds):
    on_job, on_workflow = ({"concurrency": concurrency} if level == each else {} for each in ("job", "workflow"))
    hosted = host(main=workflow(NUMBERED, {"only": job("sleep 60", **on_job)}, **on_workflow))
    began = hosted.sim.now
    for n in "123":
        dispatch(hosted, n=n)
        hosted.wait(1)
    hosted.settle()
    assert (runs(hosted), hosted.sim.now - began) == (conclusions, seconds)


def test_a_queue_keeps_a_hundred_and_turns_the_next_away(host):
    hosted = host(main=workflow(jobs={"only": job("sleep 60")}, concurrency={"group": "one", "queue": "max"}))
    for _ in range(102):
        dispatch(hosted)
    hosted.wait(1)
    latest = [run.attempts[-1] for run in hosted.sim.state.runs.values()]
    assert [each.conclusion or each.status for each in latest] == ["in_progress", *["pending"] * 100, "cancelled"]


def test_after_a_cancellation_only_always_runs(host):
    jobs = {
        "work": job("sleep 600"),
        "always": job("echo ${{ needs.work.result }}", needs="work", when="always()"),
        "uncancelled": job(needs="work", when="!cancelled()"),
    }
    hosted = host(main=workflow(jobs=jobs))
    run = dispatch(hosted)
    [work] = hosted.wait(10)
    hosted.sim.rest("maintainer", "POST", f"actions/runs/{run}/cancel")
    assert (printed(hosted.settle()), work.slept, runs(hosted)) == (["cancelled"], 10, ["cancelled"])


@pytest.mark.parametrize(("limit", "minutes"), [({"timeout_minutes": 2}, 2), ({"runs_on": "ubuntu-slim"}, 15)])
def test_a_job_runs_out_of_time(host, limit, minutes):
    hosted = host(main=workflow(jobs={"only": job("sleep 1h", **limit)}))
    dispatch(hosted)
    assert [(each.result, each.minutes) for each in hosted.settle()] == [("cancelled", minutes)]


def test_rerunning_failed_jobs_keeps_the_others_and_their_outputs(host):
    flaky = job("echo ${{ needs.a.outputs.value }}; test $GITHUB_RUN_ATTEMPT = 2", needs="a")
    hosted = host(main=workflow(jobs={"a": giving("kept"), "flaky": flaky}))
    run = dispatch(hosted)
    hosted.settle()
    hosted.sim.rest("maintainer", "POST", f"actions/runs/{run}/rerun-failed-jobs")
    assert (printed(hosted.settle()), results(hosted, run)) == (["kept"], {"a": "success", "flaky": "success"})


def callable_workflow(jobs, output):
    declared = f"""
        workflow_call:
          inputs: {{word: {{type: string, required: true}}, loud: {{type: boolean, default: true}}}}
          secrets: {{key: {{required: false}}, other: {{required: false}}}}
          outputs: {{value: {{value: "${{{{ jobs.{output}.outputs.value }}}}"}}}}
    """
    return workflow(declared, jobs)


def calling(path, word="hello", **more):
    return job(uses=path, **{"with": {"word": word}}, **more)


@pytest.mark.parametrize("prefix", ["./", "$/"])
def test_nested_workflows_get_only_what_is_passed(host, prefix):
    said = "${{ inputs.word }} ${{ inputs.loud }} ${{ secrets.key != '' }} ${{ secrets.other != '' }}"
    inner = callable_workflow({"work": giving(said + " ${{ github.workflow }} ${{ job.workflow_file_path }}")}, "work")
    call = calling(f"{prefix}.github/workflows/inner.yml", "${{ inputs.word }}!", secrets={"key": "${{ secrets.key }}"})
    jobs = {
        "outer": calling("./.github/workflows/middle.yml", secrets="inherit", permissions={"issues": "write"}),
        "last": job("echo '${{ needs.outer.outputs.value }}'", needs="outer"),
    }
    files = {"main": workflow(jobs=jobs, name="Main"), "middle": callable_workflow({"mid": call}, "mid")}
    hosted = host(**files, inner=inner, secrets={"key": "the-key", "other": "another"})
    run = dispatch(hosted)
    work, last = hosted.settle()
    assert last.log == "hello! true true false Main .github/workflows/inner.yml\n"
    assert (work.permissions, last.permissions) == ({"issues": "write"}, {"contents": "read"})
    assert list(results(hosted, run)) == ["outer / mid / work", "last"]


@pytest.mark.parametrize(
    ("only", "complaint"),
    [
        (job(when="secrets.KEY"), "Unrecognized named-value: 'secrets'"),
        (job(needs="absent"), "absent"),
        (job(uses="./.github/workflows/inner.yml"), r"inputs \['word'\]"),
        (calling("./.github/workflows/inner.yml", secrets={"third": "x"}), r"secrets \['third'\]"),
        (calling("./.github/workflows/inner.yml", when=False), "`issues: write`, which its caller does not grant"),
        (calling("acme/patch-pipeline/.github/workflows/ci.yml@v1"), "ci.yml is called, and has no `workflow_call`"),
    ],
)
def test_what_github_would_refuse_is_raised(host, only, complaint):
    inner = callable_workflow({"work": giving("x", permissions={"issues": "write"})}, "work")
    hosted = host(main=workflow(jobs={"only": only}), inner=inner)
    dispatch(hosted)
    with pytest.raises(Invalid, match=complaint):
        hosted.settle()
