"""Failed checks and conflicts take the path of a rework."""

import re

import pytest

from tests.stages.pull.telling import (
    CI,
    OFFER,
    REWORK_ALL,
    command,
    commit,
    count,
    epoch_hash,
    holding,
    is_quiet,
    last,
    prompt,
    ready,
    slow,
    status,
)
from tests.world import completed

NEEDS_CURE = {"name": "unit", "run": "test ! -e feature.txt || test -e cure.txt || { echo no cure; false; }"}
CURES = completed({"cure.txt": "cure\n"})
RESOLVES = completed({"app.txt": "44\n"})
GIVES_UP = {"answer": {"status": "blocked", "summary": "The service is down."}}


def conflicting(world):
    number = world.pull({"app.txt": "42\n"})
    return number, world.sim.head(number), world.sim.commit("main", {"app.txt": "43\n"})


@pytest.mark.slow
def test_a_job_that_fails_twice_is_repaired_from_its_log(make_world):
    world = make_world(settings=REWORK_ALL, files=CI)
    number = world.pull()
    head, epoch = world.sim.head(number), epoch_hash(world, number)
    run = world.sim.add_run(head, "ci.yml", "failure")
    world.run(number)
    assert count(world, "repair") == 0
    world.sim.finish_run(run, "failure", log="expected 42")
    world.run(number)
    assert "expected 42" in prompt(world, "repair")
    lease = re.search(r'kind=started id=(\d+) .*"task":"repair"', holding(world, number, "pp:fix-pushed")[0]["body"])[1]
    proof = f"review-comment={lease} claim={lease} epoch-sha256={epoch}"
    assert f"PP-Fix-Transition: from={head} {proof}" in commit(world, number).message.split("\n")
    assert holding(world, number, f"<!-- pp:fix-pushed from={head} head={world.sim.head(number)} {proof} -->")


@slow
def test_a_projects_check_is_repaired_but_not_one_that_the_base_fails_too(make_world):
    world = make_world(settings={**REWORK_ALL, "checks": [NEEDS_CURE, {"name": "old", "run": "echo ancient; false"}]})
    world.script(repair=[CURES])
    number = ready(world)
    assert ("no cure" in prompt(world, "repair"), "ancient" in prompt(world, "repair")) == (True, False)
    assert (count(world, "repair"), "not at fault: old" in last(world, number)) == (1, True)


@slow
def test_repairs_end_at_the_limit_and_retry_buys_one_more(make_world):
    world = make_world(settings={"fix": {"rework": "all", "max-repairs": 1}, "checks": [NEEDS_CURE]})
    world.script(repair=[completed({"try.txt": "1\n"}), CURES])
    number = ready(world)
    assert all(text in last(world, number) for text in ("Failed: unit", "after 1 repair", "no cure"))
    assert (is_quiet(world, number), world.labels(number)) == (True, {"needs-decision"})

    said = len(world.comments(number))
    world.push(number, {"try.txt": "2\n"})
    world.run(number)
    assert (count(world, "repair"), len(world.comments(number))) == (1, said), "the stop still stands"
    assert command(world, number, "/pipeline retry").verdict == "APPROVE"


def test_with_no_repairs_allowed_the_author_is_told(make_world):
    world = make_world(settings={"fix": {"rework": "all", "max-repairs": 0}})
    number = world.pull()
    status(world, world.sim.head(number), "lint", "failure")
    world.run(number)
    command(world, number, "/pipeline retry")
    assert ("Failed: lint" in last(world, number), count(world, "repair")) == (True, 0)


@slow
def test_a_repair_that_gives_up_goes_to_a_person_with_its_reasons(make_world):
    world = make_world(settings=REWORK_ALL)
    world.script(repair=[GIVES_UP, CURES])
    number = world.pull()
    status(world, world.sim.head(number), "lint", "failure")
    assert world.run(number).outcome == "needs-human"
    assert "The service is down." in last(world, number)
    assert is_quiet(world, number)
    command(world, number, "/pipeline retry\nIt is the import order.")
    status(world, world.sim.head(number), "lint", "success")
    assert world.run(number).verdict == "APPROVE"
    assert "It is the import order." in prompt(world, "repair")


@slow
def test_fix_hands_a_persons_failed_check_to_the_agent(make_world):
    world = make_world(settings={"checks": [NEEDS_CURE]})
    world.script(rework=[GIVES_UP, CURES])
    number = ready(world)
    assert "/pipeline fix" in last(world, number)
    command(world, number, "/pipeline fix")
    assert OFFER not in last(world, number)
    assert command(world, number, "/pipeline fix").verdict == "APPROVE"
    assert "no cure" in prompt(world, "rework")


@slow
def test_a_conflict_is_resolved_in_a_merge_that_gets_a_full_review(make_world):
    world = make_world(settings=REWORK_ALL)
    world.script(repair=[RESOLVES])
    number, head, base = conflicting(world)
    assert world.run(number).verdict == "APPROVE"
    assert list(commit(world, number).parents) == [head, base]
    assert "+44" in prompt(world, "review")


@slow
def test_a_rework_never_hides_in_a_merge_commit(make_world):
    world = make_world()
    number, head, _ = conflicting(world)
    world.run(number)
    command(world, number, "/pipeline fix Name the unit.")
    assert list(commit(world, number).parents) == [head]


@slow
def test_fix_resolves_the_conflict_that_stopped_a_persons_merge(world):
    world.script(repair=[RESOLVES])
    number, head, base = conflicting(world)
    world.run(number)
    command(world, number, OFFER)
    assert all(text in last(world, number) for text in ("This conflicts with `main`", "/pipeline fix"))
    command(world, number, "/pipeline fix")
    assert list(commit(world, number).parents) == [head, base]
    assert (count(world, "review"), world.merged(number)) == (2, False)


@slow
@pytest.mark.parametrize("lag", ["comment_lag", "mergeable_lag"])
def test_lagging_reads_repair_nothing_twice(make_world, lag):
    world = make_world(settings=REWORK_ALL)
    world.script(repair=[RESOLVES])
    setattr(world.sim.readings, lag, 2)
    number, _, _ = conflicting(world)
    world.run(number)
    command(world, number, f"{OFFER} {world.sim.head(number)}")
    for _ in range(2):
        world.run(number)
    assert (count(world, "repair"), world.merged(number)) == (1, True)
