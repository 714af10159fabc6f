"""Each thing that a maintainer can do between a `ship` and its merge, played alone."""

import inspect
import re
from contextlib import suppress

import pytest

from pipeline.simulator import Refusal, Simulator
from pipeline.simulator.graph.roots import Roots
from pipeline.simulator.rest import ROUTES, router
from tests.promises import gates, people
from tests.promises.actions import ACTIONS, ENDS_IN_A_QUEUE, PUSHES
from tests.promises.cards import COLLEAGUE
from tests.promises.race import Race
from tests.promises.starts import AFTER_A_SHIP, TOKENS, world_at
from tests.promises.stories import play_ci

PULL, QUEUED = 2, "in a merge queue"
DECIDED = [name for name, action in ACTIONS.items() if action.approval]


def starts_for(name):
    if name in ENDS_IN_A_QUEUE:
        return [QUEUED]
    return [start for start in AFTER_A_SHIP if not (name in PUSHES and start == QUEUED)]


def play(name, start, token, by):
    """Plays one action and lets the pipeline come to rest. The judge reads all of it."""
    action = ACTIONS[name]
    with Race(world_at(start, token), {}) as race:
        action.play(race.world, PULL, by)
        race.finish()
    stays = action.approval == "stays"
    assert (race.world.merged(PULL), len(race.world.dispatched())) == (stays, stays)


@pytest.mark.slow
@pytest.mark.parametrize("name", DECIDED)
def test_an_approval_holds_only_through_harmless_things(name):
    """The starts, tokens and maintainers take turns. `python -m tests.promises.test_actions` plays them all."""
    turn, starts = DECIDED.index(name), starts_for(name)
    play(name, starts[turn % len(starts)], TOKENS[turn // 3 % len(TOKENS)], ("maintainer", COLLEAGUE)[turn // 2 % 2])


@pytest.mark.slow
@pytest.mark.parametrize(("name", "start"), [("thanks", QUEUED), ("all labels cleared", "premerge runs")])
def test_a_personal_tokens_owner_is_told_from_the_pipeline_and_the_queue(name, start):
    play(name, start, "maintainer", "maintainer")


@pytest.mark.parametrize("name", DECIDED)
def test_the_judge_knows_what_becomes_of_the_approval(name):
    race = Race(world_at("shipped" if name in PUSHES else QUEUED, "maintainer"), {})
    ACTIONS[name].play(race.world, PULL, "maintainer")
    play_ci(race.world, queue=False)
    lacking = gates.merge_lacks(race.item(PULL), race.sim.head(PULL))
    assert (lacking is None) == (ACTIONS[name].approval == "stays"), lacking


NOT_PLAYED = {
    "Only an App may, and `add_check` and `finish_check` do the same.": ("POST check-runs", "PATCH check-runs/{n}"),
    "They are the simulator's own controls, and no part of GitHub.": ("POST /_sim/clock", "POST /_sim/runs/{n}"),
    "It decides who may open a pull request, and a shipped one is open.": ("PUT actions/permissions/workflow",),
    "They belong to the set-up, and no item shows them.": (
        *("POST /app-manifests/{name}/conversions", "PUT actions/secrets/{name}", "POST actions/variables"),
        *("PATCH actions/variables/{name}", "DELETE actions/variables/{name}"),
    ),
    "It opens a new issue, as `POST issues` does.": ("open_from_template",),
    "It stores a file, which no item shows until a text links it.": ("attach",),
    "They only read.": ("env", "git_url", "watch", "read_file", "tip", "head"),
    "They set a world up, or copy it.": ("add_bot", "add_repository", "set_rules", "clone", "save", "load"),
    "GitHub does these, and no maintainer.": ("advance", "advance_queue", "expire_checks", "withhold"),
}


@pytest.mark.slow
def test_some_move_plays_every_write_that_the_simulator_offers(monkeypatch):
    sim, played = world_at(QUEUED).sim, set()
    methods = [name for name in vars(Simulator) if name[0] != "_" and inspect.isroutine(getattr(Simulator, name))]
    offered = {f"{route.method} {route.path}" for route in ROUTES if route.method != "GET"}
    offered |= {*methods, *Roots(sim.hub, sim.state.tokens["maintainer"], "").mutation()}

    def watch(request, proceed):
        reply = proceed()
        if request.write and reply.status < 300 and request.kind != "graphql":
            played.add(f"{request.method} {router.match(request.method, request.path)[0].path}")
        elif request.write and "errors" not in reply.json:
            played.update(re.findall(r"mutation \{ (\w+)", request.json["query"]))
        return reply

    def watched(name):
        real = getattr(Simulator, name)
        return lambda *arguments, **options: (real(*arguments, **options), played.add(name))[0]

    queued, shipped, deploying = map(world_at, (QUEUED, "shipped", "deploying"))
    exempt = {name for names in NOT_PLAYED.values() for name in names}
    for name in set(methods) - exempt:
        monkeypatch.setattr(Simulator, name, watched(name))

    def attempt(world, move, *arguments):
        world = world.clone()
        world.sim.intercept = watch
        with suppress(Refusal):
            move(world, *arguments)

    for name, action in ACTIONS.items():
        attempt(shipped if name in PUSHES else queued, action.play, PULL, "maintainer")
    for move, pick in ((people.merge, 0), (people.claim, 2), (people.access, 0), (people.leave, 0)):
        attempt(shipped, move, pick)
    for move, pick in ((people.deploy_by_hand, 0), (people.fate, 3)):
        attempt(deploying, move, pick)
    assert offered - played == exempt


if __name__ == "__main__":
    failed, cases = 0, [(name, start, token) for name in DECIDED for start in starts_for(name) for token in TOKENS]
    for case in cases:
        try:
            play(*case, "maintainer")
        except Exception as error:
            failed += 1
            print(f"{case}: {type(error).__name__}: {error}"[:400], flush=True)
    print(f"{len(cases)} cases, {failed} failed")
    raise SystemExit(bool(failed))
