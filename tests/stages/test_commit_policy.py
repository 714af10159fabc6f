"""Signed commits, and repositories that merge by rebase."""

import json

import pytest

from pipeline.simulator import Reply, Rules
from tests.promises.faults import Saboteur
from tests.promises.stories import PAST_A_LEASE, sweep_once
from tests.schemas import log_problems
from tests.world import completed, finding, reviewed

slow = pytest.mark.slow
SIGNED = Rules(signatures=True)
BY_REBASE = "Rebase the branch onto `main`"


def is_signed(world, sha):
    return world.sim.rest("maintainer", "GET", f"git/commits/{sha}")["verification"]["verified"]


def commits(world, number):
    return [each["sha"] for each in world.sim.rest("maintainer", "GET", f"pulls/{number}/commits")]


def signing_world(make_world, rules=SIGNED, **options):
    world = make_world(**options)
    world.sim.set_rules(rules)
    return world


def personal(make_world, rules=SIGNED, **settings):
    world = signing_world(make_world, rules, token="robot", settings={"identities": ["robot"], **settings})
    world.sim.add_person("robot", "write")
    return world


@slow
def test_a_fix_its_rework_and_a_merge_of_the_base_are_signed_merged_and_audited(make_world):
    world = signing_world(make_world, Rules(signatures=True, strict=True))
    world.script(review=[reviewed(finding()), reviewed()])
    _, number = world.offered()
    world.sim.commit("main", {"other.txt": "new\n"})
    world.say(number, "/pipeline ship")
    world.run(number)
    made = [change.data["after"] for change in world.sim.history if change.data.get("ref") == "refs/heads/fix/1"][1:]
    assert [is_signed(world, sha) for sha in made] == [True] * 3
    assert world.sim.hub.objects.commit(made[2]).message.startswith("Merge branch 'main' into fix/1\n")
    assert world.merged(number) and world.sim.read_file("app.txt") == "42\n"
    assert log_problems(line for line in world.sim.log if "/git/" in line.path) == []
    assert world.cli("audit", number).returncode == 0


@pytest.mark.parametrize(
    ("rules", "sign", "signed"),
    [
        pytest.param(None, "auto", False, id="no rule"),
        pytest.param(Rules(signatures=True, classic=True), "auto", True, id="classic protection"),
        pytest.param(None, "Always", True, id="always", marks=slow),
        pytest.param(SIGNED, "never", False, id="never", marks=slow),
    ],
)
@pytest.mark.slow
def test_when_a_commit_is_signed(make_world, rules, sign, signed):
    world = signing_world(make_world, rules, settings={"fix": {"sign": sign}})
    world.run(world.issue(), stage="fix-approved")
    assert is_signed(world, world.sim.tip("fix/1")) is signed
    assert any(line.path.endswith("/git/commits") for line in world.sim.log) is signed


@slow
def test_a_rework_on_a_fork_is_signed_here_and_pushed_there(make_world):
    world = signing_world(make_world)
    number = world.pull(by="outsider", maintainer_can_modify=True)
    world.say(number, "/pipeline follow")
    world.say(number, "/pipeline fix Name the unit.")
    world.run(number)
    assert [is_signed(world, sha) for sha in commits(world, number)] == [False, True]


@slow
@pytest.mark.parametrize("triage", [{}, {"triage": None}], ids=["triaged", "not yet triaged"])
def test_a_personal_token_stops_before_any_agent_and_says_so_once(make_world, triage):
    world = personal(make_world)
    issue = world.issue(**triage)
    world.run(issue)
    world.run(issue)
    [said] = world.shown(issue)
    assert "GitHub signs none for a personal token" in said and "--auth app" in said
    assert (world.calls(), world.sim.tip("fix/1")) == ([], None)
    world.sim.set_rules(None)
    world.run(issue, stage="fix-approved" if not triage else "triage")
    assert world.calls(), "it goes on by itself"


def test_a_personal_token_starts_no_rework(make_world):
    world = personal(make_world, None, fix={"sign": "always"})
    number = world.pull()
    world.say(number, "/pipeline fix Name the unit.")
    world.run(number)
    assert "The settings ask for signed commits" in world.shown(number)[-1]
    assert world.calls("rework") == []


def test_a_person_who_only_looks_is_not_taken_for_the_writer(make_world):
    world = signing_world(make_world)
    engine = world.engine("maintainer")
    assert "personal token" not in engine.dry_run(world.issue(), engine.worker()).detail


def answering_otherwise(world, **changed):
    """GitHub makes another commit than it was asked for."""

    def intercept(request, proceed):
        if request.token != "bot" or not request.path.endswith("/git/commits"):
            return proceed()
        return world.sim.request("app", "POST", "git/commits", request.json | changed)

    world.sim.intercept = intercept


@pytest.mark.parametrize(
    "what", [pytest.param("tree", id="tree"), "parents", "message", pytest.param("author", id="author")]
)
@pytest.mark.slow
def test_a_commit_that_is_not_the_signed_twin_is_never_pushed(make_world, what):
    world = signing_world(make_world)
    base = world.sim.tip()
    other = {
        "tree": world.sim.hub.objects.commit(base).tree,
        "parents": [],
        "message": "Something else",
        "author": {"name": "A", "email": "a@example.com"},
    }
    answering_otherwise(world, **{what: other[what]})
    issue = world.issue()
    ended = world.run(issue)
    assert (world.pulls(), world.sim.tip("fix/1")) == ([], base)
    assert "GitHub did not sign the commit" in "".join(world.shown(issue)) and "patch is kept" in ended.detail


@slow
@pytest.mark.parametrize("fault", ["crash after", "lost reply", "server error", "rate limit"])
def test_a_fault_while_signing_leaves_one_signed_commit(make_world, fault):
    world = signing_world(make_world)
    world.issue()
    saboteur = Saboteur(world, fault=fault)

    def strike_at_the_commit(request, proceed):
        if request.path.endswith("/git/commits") and saboteur.target is None:
            saboteur.target = len(saboteur.writes)
        return saboteur(request, proceed)

    world.sim.intercept = strike_at_the_commit
    sweep_once(world)
    if saboteur.dead:
        saboteur.revive()
        world.sim.advance(PAST_A_LEASE)
        sweep_once(world)
    [number] = world.pulls()
    assert [is_signed(world, sha) for sha in commits(world, number)] == [True]
    assert len(world.calls("fix")) == 1


@slow
def test_signing_that_keeps_failing_is_a_failed_attempt(make_world):
    world, tries = signing_world(make_world), []

    def intercept(request, proceed):
        if request.path.endswith("/git/trees"):
            tries.append(request)
            return Reply(502, {"message": "Server Error"})
        return proceed()

    world.sim.intercept = intercept
    issue = world.issue()
    world.run(issue)
    assert (len(tries), world.pulls()) == (3, [])
    assert "could not be signed" in world.card(issue)


@slow
@pytest.mark.parametrize("rival", ["person", "worker"])
def test_whoever_pushes_while_github_signs_keeps_the_branch(make_world, rival):
    world = signing_world(make_world)
    number, pushed = world.pull(), []
    world.say(number, "/pipeline fix Name the unit.")

    def intercept(request, proceed):
        if request.path.endswith("/git/commits"):
            world.sim.intercept = None
            if rival == "person":
                world.push(number, {"mine.txt": "mine\n"})
            else:
                world.sim.advance(PAST_A_LEASE)
                world.run(number)
            pushed.append(world.sim.head(number))
        return proceed()

    world.sim.intercept = intercept
    world.run(number)
    assert commits(world, number)[1:] == pushed


@pytest.mark.parametrize(
    ("settings", "allowed", "rules"),
    [
        pytest.param({"method": "rebase"}, ["rebase", "squash"], None, id="by the settings"),
        pytest.param({}, ["rebase"], None, id="by the repository"),
        pytest.param({}, ["merge", "rebase"], Rules(methods=["rebase", "squash"]), id="with a ruleset"),
    ],
)
def test_a_conflict_where_merges_are_rebases_is_handed_over_before_any_cost(make_world, settings, allowed, rules):
    world = signing_world(make_world, rules, settings={"merge": settings, "fix": {"rework": "all"}})
    world.sim.state.merge_methods = allowed
    number = world.pull({"app.txt": "42\n"})
    head, _ = world.sim.head(number), world.sim.commit("main", {"app.txt": "43\n"})
    world.run(number)
    assert BY_REBASE in world.shown(number)[-1] and "/pipeline fix" not in world.shown(number)[-1]
    world.say(number, "/pipeline fix")
    world.run(number)
    assert BY_REBASE in world.shown(number)[-1]
    assert (world.calls(), world.sim.head(number)) == ([], head)


@slow
def test_a_branch_that_is_behind_is_left_to_be_rebased_and_then_merges(make_world):
    world = signing_world(make_world, Rules(strict=True), settings={"merge": {"method": "rebase"}})
    _, number = world.offered()
    head, base = world.sim.head(number), world.sim.commit("main", {"other.txt": "new\n"})
    world.say(number, "/pipeline ship")
    world.run(number)
    assert BY_REBASE in world.shown(number)[-1] and world.sim.head(number) == head
    world.push(number, {"app.txt": "42\n"}, parent=base)
    world.run(number)
    world.say(number, f"/pipeline ship {world.sim.head(number)}")
    world.run(number)
    assert world.merged(number)


def require_linear_history(world, branch):
    """Classic protection, which is reported and not enforced."""
    world.sim.set_rules(Rules(classic=True), branch)

    def intercept(request, proceed):
        reply = proceed()
        if request.kind != "graphql":
            return reply
        return Reply(200, json.loads(reply.body.replace(b'LinearHistory":false', b'LinearHistory":true')))

    world.sim.intercept = intercept


@pytest.mark.parametrize(("linear", "repairs"), [("feature", 0), pytest.param("main", 1, marks=slow)])
def test_linear_history_forbids_a_merge_only_on_the_branch_that_it_covers(make_world, linear, repairs):
    world = make_world(settings={"fix": {"rework": "all"}})
    world.script(repair=[completed({"app.txt": "44\n"})])
    number = world.pull({"app.txt": "42\n"})
    world.sim.commit("main", {"app.txt": "43\n"})
    require_linear_history(world, linear)
    world.run(number)
    assert (len(world.calls("repair")), BY_REBASE in world.card(number)) == (repairs, not repairs)


def reworked_on_a_red_base(make_world, rules=None, fix=None, **settings):
    settings["fix"] = {"verify": ["sh suite"], "rework": "all", **(fix or {})}
    settings["checks"] = ["true"]  # Or else `fix.verify` would stop the head before its review.
    world = signing_world(make_world, rules, settings=settings, files={"suite": "echo the clock test fails; false"})
    rework = completed({"unit.txt": "m\n"}, "fix: name the unit")
    world.script(review=[reviewed(finding()), reviewed()], rework=[rework] * 2)
    return world, world.pull()


@pytest.mark.parametrize(
    "late", [pytest.param(True, id="mended later"), pytest.param(False, id="mended before", marks=slow)]
)
@pytest.mark.slow
def test_a_branch_that_may_not_merge_the_cure_of_a_red_base_is_left_to_be_rebased(make_world, late):
    world, number = reworked_on_a_red_base(make_world, merge={"method": "rebase"})
    head = world.sim.head(number)
    if late:
        world.run(number)
        world.sim.commit("main", {"other.txt": "still red\n"})
        world.run(number)
        assert "Fix `main`" in world.card(number)
    base = world.sim.commit("main", {"suite": "true"})
    world.run(number)
    world.say(number, "/pipeline retry")
    world.run(number)
    assert BY_REBASE in world.card(number) and "the clock test fails" in world.shown(number)[-1]
    assert (len(world.calls("rework")), world.sim.head(number)) == (1, head), "only the try that met the failure"
    world.push(number, {"feature.txt": "new\n"}, parent=base)
    world.run(number)
    assert "Ready to ship" in world.card(number)


@slow
def test_a_rework_that_merges_the_cure_in_keeps_the_commit_rules(make_world):
    fix = {"title-pattern": "^fix: ", "sign-off": "A <a@example.com>", "line-width": 90}
    world, number = reworked_on_a_red_base(make_world, SIGNED, fix)
    head = world.sim.head(number)
    world.run(number)
    base = world.sim.commit("main", {"suite": "true"})
    world.run(number)
    made = world.sim.hub.objects.commit(world.sim.head(number))
    lines = made.message.splitlines()
    assert made.parents == (head, base) and is_signed(world, made.sha)
    assert (lines[0], lines[-1]) == ("fix: name the unit", "Signed-off-by: A <a@example.com>")
    assert max(map(len, lines)) <= 90
