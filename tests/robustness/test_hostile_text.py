import json
import re
import shlex

import pytest

from pipeline.messages import escape
from tests.robustness.hostile import (
    BRANCH,
    NAME,
    Published,
    assert_fenced,
    assert_harmless,
    assert_harmless_markdown,
    hostile,
)
from tests.world import DEPLOY, completed, reviewed

FILE = f"tests/CANARY-file {NAME}\n::error::`x`.py"
RELEASING = {
    "settings": {"release": [{"workflow": "release.yml"}], "fix": {"verify": ["true"]}},
    "files": {".github/workflows/release.yml": DEPLOY},
}


def findings(text, severity, count):
    found = {"severity": severity, "title": text("finding"), "body": text("reasons"), "follow_up": True}
    return reviewed({**found, "path": FILE, "line": 1}, *[{**found, "path": text("path")}] * (count - 1))


def live_a_life(world, text, count):
    """From a stranger's issue to a release, by way of every agent, with this text in every field."""
    sim = world.sim
    triage = {name: text(name) for name in ("class", "plan", "reproduction", "cause")}
    world.script(
        triage=[{"answer": {**triage, "route": "needs-decision", "options": [text("option")] * 3, "recommend": 1}}],
        fix=[
            {"answer": {"status": "blocked", "summary": text("excuse"), "reason": text("reason")}},
            completed({"app.txt": "42\n", FILE: hostile("content")}, text("title"), text("summary")),
        ],
        repair=[completed({"repair.txt": "1\n"}, text("title"), text("repair"))],
        review=[findings(text, "P1", count), findings(text, "P3", count)],
        rework=[completed({"rework.txt": "1\n"}, text("title"), text("rework"))],
        diagnose=[{"answer": {"summary": text("diagnosis")}}],
        notes=[{"answer": {"notes": text("notes")}}],
        ask=[{"answer": {"summary": text("answer")}}],
    )
    labels = ("approved", NAME, "decision:@victim", "queue:p@victim")
    issue = world.issue(text("issue")[:256], text("report"), by="outsider", triage=None, labels=labels)
    world.say(issue, text("comment"), by="outsider")
    world.run(issue)
    world.say(issue, "/pipeline fix 1")
    assert world.run(issue).outcome == "needs-human"
    world.say(issue, "/pipeline fix Add one.")

    def fail_ci():
        sim.add_check(sim.head(2), text("check")[:250], summary=text("output"), details_url=f"https://ci/){NAME}")
        sim.add_run(sim.head(2), "ci.yml", "failure", name=text("workflow")[:250], jobs={text("job")[:250]: "failure"})

    pull = world.run(issue).pull_request
    assert pull, world.shown(issue)[-1][:300]
    fail_ci()
    for _ in range(2):
        for run in sim.state.runs.values():
            if run.attempts[-1].status != "completed":
                sim.finish_run(run.id, "failure", log=text("log"))
        world.run(pull)
    for _ in ("the repair", "the rework"):
        sim.add_check(sim.head(2), text("check")[:250])
        sim.add_run(sim.head(2), "ci.yml", name=text("workflow")[:250])
        ended = world.run(pull)
    assert "Ready to ship" in ended.detail
    world.say(pull, "/pipeline ask Why?")
    world.run(pull)
    world.say(pull, f"/pipeline ship {sim.head(pull)} deploy release")
    world.run(pull)
    sim.finish_run(world.dispatched()[-1]["id"], "failure", log=text("deploy-log"))
    assert world.run(pull).outcome == "needs-human"
    world.say(pull, "/pipeline retry")
    for workflow in ("deploy.yml", "release.yml"):
        world.run(pull)
        sim.finish_run(world.dispatched(workflow)[-1]["id"])
    world.run(pull)
    assert "Shipped" in world.card(pull)
    assert world.get(issue)["state"] == "closed"
    assert len(sim.state.threads) == 2 + min(count, 3), "the follow-up issues"
    assert {call["task"] for call in world.calls()} == set(world.moves)
    return pull


@pytest.mark.slow
def test_hostile_text_in_every_field_does_nothing_from_the_issue_to_the_release(make_world):
    world = make_world(**RELEASING)
    pull = live_a_life(world, hostile, 2)

    published = Published(world)
    published.check()
    assert published.fields >= {
        *("plan", "reproduction", "cause", "option", "excuse", "title", "summary", "file", "check", "output", "job"),
        *("repair", "finding", "reasons", "path", "rework", "deploy-log", "diagnosis", "notes", "answer"),
    }
    for call in world.calls():
        assert_fenced(call["prompt"])
    assert "CANARY-log" in world.calls("repair")[0]["prompt"]
    git = world.sim.hub.objects
    messages = [git.commit(sha).message for sha in {*git.ancestors(world.sim.head(pull)), world.sim.tip()}]
    assert sum("CANARY-title" in message for message in messages) == 4
    for message in messages:
        assert_harmless(message)
        assert not re.search("@victim|Co-authored-by: Evil", message)
    audit = world.cli("audit", pull)
    assert audit.returncode == 0, audit.stdout
    assert_harmless_log(audit.stdout)


@pytest.mark.slow
@pytest.mark.parametrize("unit", ["😀", "`", "@a", "\x07"], ids=ascii)
def test_the_longest_texts_fit_with_their_records_whole(make_world, shortcuts, unit):
    world = make_world(**RELEASING)
    live_a_life(
        world,
        lambda field: unit * (4100 if field == "reasons" else 1100 if field in ("finding", "path") else 20_000),
        50,
    )
    Published(world).check()


def assert_harmless_log(output):
    assert not re.findall(r"(?m)^\s*::(?!warning::).*|##\[|[\x1b\u202e]|Traceback", output)


@pytest.mark.slow
def test_a_forks_hostile_names_do_nothing(make_world):
    world = make_world(settings={"review": {"scope": "all"}})
    world.script(review=[findings(hostile, "P1", 2)])
    world.sim.commit(BRANCH, {"base.txt": "1\n"})
    files, message = {FILE: hostile("content"), f"{NAME}/x": "1\n"}, hostile("commit")
    words = {"title": hostile("title")[:256], "body": hostile("body")}
    pull = world.pull(files, branch=f"{BRANCH}2", by="outsider", base=BRANCH, message=message, **words)
    assert world.run(pull).verdict == "REQUEST_CHANGES"
    world.say(pull, f"/pipeline dispute {hostile('dispute')}", by="outsider")
    world.script(review=[reviewed()])
    assert world.run(pull).verdict == "APPROVE"
    world.say(pull, f"/pipeline ship {NAME}\n/pipeline @victim")
    world.run(pull)

    Published(world).check()
    assert "by hand" in world.card(pull) and "CANARY/" in world.card(pull) and not world.merged(pull)
    assert "CANARY-dispute" in world.calls()[-1]["prompt"]
    for call in world.calls():
        assert_fenced(call["prompt"])


@pytest.mark.slow
def test_hostile_text_adds_no_output_and_no_runner_command(world):
    world.script(fix=[{"shell": f"printf %s {shlex.quote(hostile('log') + ' CANARY-crash ' + NAME)} >&2", "exit": 3}])
    issue = world.issue(hostile("issue")[:256])
    world.run(issue)
    line = world.cli("run", issue)
    outputs, summary = world.folder / "outputs", world.folder / "summary"
    files = {"GITHUB_OUTPUT": str(outputs), "GITHUB_STEP_SUMMARY": str(summary)}
    action = world.cli("action", PIPELINE_PHASE="all", PIPELINE_NUMBER=str(issue), **files)
    status, as_json = world.cli("status"), world.cli("run", issue, "--json")

    assert re.fullmatch(r"RESULT: failed \(.*CANARY-crash.*\)\n", line.stdout)
    assert "CANARY-crash" in json.loads(as_json.stdout)["detail"]
    assert "CANARY-issue" in status.stdout
    for done in (line, action, status):
        assert_harmless_log(done.stdout + done.stderr)
    written = [row.partition("=") for row in outputs.read_text().splitlines()]
    names = ["outcome", "detail", "number", "pull-request", "stage", "verdict", "job", "order-sha256", "sweep"]
    assert [name for name, _, _ in written] == names
    assert_harmless(written[1][2])
    assert_harmless_markdown(summary.read_text())


@pytest.mark.parametrize("line", hostile("x").split("\n")[:5])
def test_the_reader_of_these_tests_sees_an_attack(line):
    with pytest.raises(AssertionError):
        assert_harmless_markdown(line)


@pytest.mark.parametrize(
    ("given", "title"), [("\x07 \u202e", "Untitled"), ("@a " * 99, "@\u200ba " * 63 + "@\u200ba…")]
)
def test_a_title_is_one_that_github_takes(given, title):
    assert escape.title(given, 300) == title
