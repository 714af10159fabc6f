"""The main story, through the real command, over HTTP and git. Each wake is a new process."""

import json
import re

import pytest

from tests.world import completed, finding, reviewed

pytestmark = pytest.mark.slow

CHECKED = {"fix": {"verify": ["grep -qx 42 app.txt"]}, "checks": [{"name": "unit", "run": "test ! -e broken"}]}


def wake(world, *arguments, **options):
    ended = world.cli("run", *arguments, "--no-wait", **options)
    assert "Traceback" not in ended.stderr
    found = re.fullmatch(r"RESULT: (\S+) \((.*)\)\n", ended.stdout)
    return found[1], found[2], ended.returncode


def test_an_approved_issue_reaches_a_deploy(make_world):
    world = make_world(settings=CHECKED, branch="trunk/é")
    issue = world.issue()

    assert wake(world, issue)[0] == "done"
    [pull] = world.pulls()
    opened = world.get(pull)
    assert (opened["head"]["ref"], opened["base"]["ref"]) == (f"fix/{issue}", "trunk/é")
    assert f"Fixes #{issue}" in opened["body"].splitlines()
    assert [(call["task"], call["agent"]) for call in world.calls()] == [("fix", "writer"), ("review", "critic")]
    assert f"Reviewed-SHA: {opened['head']['sha']}" in world.shown(pull)[0]
    assert "/pipeline ship" in world.card(pull)
    assert (world.labels(issue), world.labels(pull)) == ({"approved", "in-work"}, {"reviewed", "queue:auto:p2"})

    world.say(pull, "/pipeline ship deploy delete-branch")
    assert wake(world, pull)[0] == "done"
    merged, [deploy] = world.get(pull), world.dispatched()
    assert (merged["merged"], merged["head"]["sha"]) == (True, opened["head"]["sha"])
    assert deploy["inputs"]["sha"] == merged["merge_commit_sha"] == world.sim.tip()
    assert (world.sim.read_file("app.txt"), world.sim.tip(f"fix/{issue}")) == ("42\n", None)
    assert "shipping" in world.labels(pull)

    world.sim.finish_run(deploy["id"])
    assert wake(world, pull)[0] == "done"
    assert (world.get(issue)["state"], world.labels(issue), world.labels(pull)) == ("closed", set(), {"queue:auto:p2"})
    assert len([each for each in world.sim.log if each.token == "bot" and ".git/" not in each.path]) <= 70

    writes = world.writes()
    assert [wake(world)[0], world.run(issue).outcome, world.run(pull).outcome] == ["empty"] * 3
    assert (world.writes(), len(world.dispatched())) == (writes, 1)


def test_without_an_approval_nothing_is_merged(world):
    _, pull = world.offered()
    world.say(pull, "/pipeline ship", by="triager")
    world.say(pull, "/pipeline ship", by="outsider")
    assert world.run(pull).outcome == "empty"
    assert not world.merged(pull)


@pytest.mark.parametrize(
    "moves",
    [
        pytest.param({"review": [reviewed(finding())]}, id="a blocking finding"),
        pytest.param({"fix": [completed({"app.txt": "42\n", "broken": ""})]}, id="a failed check"),
    ],
)
def test_an_approval_does_not_outweigh(make_world, moves):
    world = make_world(settings=CHECKED)
    refusal = [{"answer": {"status": "rejected", "summary": "It is right as it is."}}]
    world.script(rework=refusal, repair=refusal, **moves)
    _, pull = world.offered()
    world.say(pull, f"/pipeline ship {world.sim.head(pull)}")
    assert world.run(pull).outcome == "needs-human"
    assert not world.merged(pull)


def test_bad_settings_name_the_file_the_key_and_the_cure(make_world):
    world = make_world(settings={"merge": {"metod": "squash"}})
    ended = world.cli("run", world.issue())
    assert ended.returncode == 2
    assert all(part in ended.stderr for part in (".github/pipeline.yml", "metod", "method"))
    assert world.writes() == 0


def test_a_dry_run_prints_the_next_step_as_json_and_writes_nothing(world):
    address = f"{world.sim.server}/ACME/Demo/issues/{world.issue()}#top"
    said = json.loads(world.cli("run", address, "--dry-run", "--json").stdout)
    assert (said["outcome"], said["detail"]) == ("empty", "Dry run. The next step on #1: Start the fix.")
    assert (world.writes(), world.calls()) == (0, [])


@pytest.mark.parametrize(
    ("arguments", "token", "cause"),
    [
        (["twelve"], "bot", "names no issue"),
        (["https://example.com/acme/demo/pull/1"], "bot", "names no issue"),
        (["1", "--stage", "lint"], "bot", "fix-approved"),
        (["1"], "app", 'Add "patch-pipeline[bot]"'),
        (["1"], "expired", "GITHUB_TOKEN"),
    ],
)
def test_bad_usage_exits_2_and_names_the_cause(world, arguments, token, cause):
    world.issue()
    outcome, detail, status = wake(world, *arguments, token=token)
    assert (outcome, status) == ("failed", 2)
    assert cause in detail


def test_an_agents_crash_exits_1(world):
    world.script(fix=[{"exit": 3}])
    assert wake(world, world.issue())[::2] == ("failed", 1)
