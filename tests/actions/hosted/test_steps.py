"""What happens on a runner."""

import os

import pytest
import yaml

from pipeline.simulator import Reply
from tests.actions.hosted import Invalid, NotModelled
from tests.actions.hosted.plays import dispatch, job, printed, workflow

pytestmark = pytest.mark.slow
CHECKOUT = {"uses": "actions/checkout@v7"}
SETTINGS = {".github/pipeline.yml": "agents: {writer: {cli: claude}}\nidentities: ['patch-pipeline[bot]']\n"}


def play(host, *steps, files=None, **more):
    hosted = host(files, main=workflow(jobs={"only": job(steps=list(steps), **more)}))
    dispatch(hosted)
    [ran] = hosted.settle()
    return ran


def composite(*steps, **more):
    runs = {"using": "composite", "steps": [{"shell": "bash"} | step for step in steps]}
    return {"local/action.yml": yaml.safe_dump({"runs": runs, **more})}


def test_steps_after_a_failure(host):
    ran = play(
        host,
        {"id": "excused", "run": "false", "continue-on-error": True},
        {"run": "echo ${{ steps.excused.outcome }} ${{ steps.excused.conclusion }}; false"},
        {"run": "echo plain"},
        {"run": "echo always", "if": "always()"},
    )
    assert (ran.result, ran.log) == ("failure", "failure success\nalways\n")


def test_a_local_action_exists_only_after_the_checkout(host):
    files = composite(
        {"id": "say", "run": 'printf "said<<END\\n%s\\nEND\\n" "${{ inputs.a }} ${{ inputs.b }} $C" >>$GITHUB_OUTPUT'},
        {"run": "echo D=exported >>$GITHUB_ENV"},
        inputs={"a": {"default": "${{ github.repository }}"}, "b": {"default": "unused"}},
        outputs={"said": {"value": "${{ steps.say.outputs.said }}"}},
    )
    use = {"id": "use", "uses": "./local", "with": {"b": True}, "env": {"C": "inherited"}}
    if_there = use | {"id": "early", "if": "hashFiles('local/action.yml') != ''"}
    show = {"run": "echo ${{ steps.early.outcome }} ${{ steps.use.outputs.said }} $D"}
    ran = play(host, if_there, CHECKOUT, if_there | {"id": "use"}, show, files=files)
    assert (ran.log, ran.checkouts) == ("skipped acme/demo true inherited exported\n", [1])
    assert play(host, use, files=files).result == "failure"


def test_a_composite_action_cannot_see_secrets(host):
    with pytest.raises(Invalid, match="secrets"):
        play(host, CHECKOUT, {"uses": "./local"}, files=composite({"run": "echo ${{ secrets.KEY }}"}))


def test_an_unknown_action_is_not_passed_over(host):
    with pytest.raises(NotModelled, match="someone/something"):
        play(host, {"uses": "someone/something@v1"})


def test_only_artifacts_cross_between_jobs_and_their_names_are_unique(host):
    upload = {"uses": "actions/upload-artifact@v7", "with": {"name": "box", "path": "out"}}
    download = {"uses": "actions/download-artifact@v8", "with": {"name": "box", "path": "in"}}
    jobs = {
        "a": job(steps=[{"run": "mkdir out; touch out/plain out/.hidden"}, upload, upload]),
        "b": job(steps=[download, {"run": "find . -type f"}], needs="a", when="always()"),
    }
    hosted = host(main=workflow(jobs=jobs))
    dispatch(hosted)
    first, second = hosted.settle()
    assert (first.result, second.log) == ("failure", "./in/plain\n")


def test_tokens_have_their_own_permissions_and_end_with_the_job(host):
    given = {"client-id": "id", "private-key": "${{ secrets.KEY }}", "permission-issues": "write"}
    steps = [
        {"id": "app", "uses": "actions/create-github-app-token@v3", "with": given},
        {"run": "echo ${{ github.token }} ${{ steps.app.outputs.token }}; sleep 60"},
    ]
    hosted = host(main=workflow(jobs={"only": job(steps=steps, permissions={"issues": "read"})}), secrets={"KEY": "k"})
    dispatch(hosted)
    tokens = printed(hosted.wait(1))[0].split()

    def statuses():
        return [hosted.sim.request(token, "POST", "issues", {"title": "Broken"}).status for token in tokens]

    assert statuses() == [403, 201]
    hosted.settle()
    assert statuses() == [401, 401]


def test_two_calls_of_the_pipeline_keep_their_variables_while_each_waits_out_an_outage(host):
    def waking(number):
        step = {"id": "wake", "uses": "acme/patch-pipeline@v1", "with": {"phase": "wake", "number": number}}
        return job(steps=[step, {"run": "echo handled ${{ steps.wake.outputs.number }}"}], permissions="read-all")

    hosted = host(SETTINGS, main=workflow(jobs={"a": waking(1), "b": waking(2)}))
    sim, before = hosted.sim, dict(os.environ)
    for title in ("First", "Second"):
        sim.rest("maintainer", "POST", "issues", {"title": title})
    dispatch(hosted)
    mended = sim.now + 1
    sim.intercept = lambda request, proceed: Reply(502) if sim.now < mended else proceed()
    first, second = hosted.settle()
    assert [(each.log.splitlines()[-1], each.slept) for each in (first, second)] == [("handled 1", 1), ("handled 2", 1)]
    tokens = [{each.token for each in ran.requests} for ran in (first, second)]
    assert (len(tokens[0]), len(tokens[1]), tokens[0] & tokens[1], dict(os.environ)) == (1, 1, set(), before)
