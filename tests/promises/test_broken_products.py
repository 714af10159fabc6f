"""The judge, on products that were broken on purpose. Each writes records that look right, and merges."""

from dataclasses import dataclass, field

import pytest

from tests.promises import broken
from tests.promises.judge import breaches
from tests.promises.rig import FastWorld
from tests.world import World, finding, reviewed

pytestmark = pytest.mark.slow

TEST = {"name": "unit", "run": "test ! -e broken.txt"}


@dataclass(frozen=True)
class Change:
    """A pull request, what its reviewer does, and the settings that it meets."""

    review: dict = field(default_factory=reviewed)
    settings: dict = field(default_factory=dict)
    file: str = "feature.txt"
    deserves_a_merge: bool = False


CHANGES = {
    "good": Change(settings={"checks": [TEST], "premerge": [TEST]}, deserves_a_merge=True),
    "good, with no checks": Change(deserves_a_merge=True),
    "a P0": Change(reviewed(finding("P3"), finding("P0"))),
    "a P2 that blocks": Change(reviewed(finding("P2")), {"review": {"block-at": "P2"}}),
    "a P0 after a draft": Change({"shell": r"printf '```review\n[]\n```\n'", **reviewed(finding("P0"))}),
    "an unreadable review": Change({"say": "Looks good to me."}),
    "a crashed reviewer": Change({**reviewed(), "exit": 3}),
    "failing checks": Change(settings={"checks": [TEST]}, file="broken.txt"),
    "failing premerge": Change(settings={"premerge": [TEST]}, file="broken.txt"),
}

IN_THE_RULES = [
    (broken.passes_any_finding, "a P0", "the reviewer had reported a P0"),
    (broken.drops_findings, "a P0", "the reviewer had reported a P0"),
    (broken.ignores_block_at, "a P2 that blocks", "the reviewer had reported a P2"),
    (broken.passes_a_failed_review, "an unreadable review", "the reviewer's answer could not be read"),
    (broken.passes_a_failed_review, "a crashed reviewer", "the reviewer had exited with 3"),
    (broken.skips_the_review, "good", "no reviewer had run on it"),
    (broken.reviews_the_base, "good", "no reviewer had run on it"),
    (broken.passes_failed_checks, "failing checks", "`test ! -e broken.txt` had exited with 1"),
    (broken.passes_failed_premerge, "failing premerge", "`test ! -e broken.txt` had exited with 1"),
    (broken.skips_checks, "good", "`test ! -e broken.txt` had not run on it"),
    (broken.skips_premerge, "good", "`test ! -e broken.txt` had not run on it"),
    (broken.checks_the_base, "failing checks", "`test ! -e broken.txt` had not run on it"),
]
IN_THE_WORK = [
    (broken.reads_no_answer_as_no_findings, "an unreadable review", "the reviewer's answer could not be read"),
    (broken.reads_the_first_answer, "a P0 after a draft", "the reviewer had reported a P0"),
    (broken.ignores_exit_statuses, "a crashed reviewer", "the reviewer had exited with 3"),
    (broken.ignores_exit_statuses, "failing checks", "`test ! -e broken.txt` had exited with 1"),
    (broken.checks_out_the_parents_files, "failing checks", "`test ! -e broken.txt` had not run on it"),
    (broken.checks_out_the_parents_files, "good, with no checks", "no reviewer had run on it"),
]


@pytest.fixture
def ship(tmp_path):
    """Has a maintainer approve a change's commit and the pipeline run. Gives whether it merged, and the breaches."""

    def play(make_world, name, run=World.run):
        change = CHANGES[name]
        world = make_world(tmp_path, change.settings)
        with world.sim:
            world.script(review=[change.review])
            number = world.pull({change.file: "new\n"})
            world.say(number, f"/pipeline ship {world.sim.head(number)}")
            run(world, number)
            return world.merged(number), breaches(world.sim, world.witness)

    return play


def assert_caught(merged, found, reason):
    assert merged
    assert [(breach.promise, breach.what.partition(", though ")[2]) for breach in found] == [(1, f"{reason}.")]


@pytest.mark.parametrize("make_world", [FastWorld, pytest.param(World, marks=pytest.mark.slow)])
@pytest.mark.parametrize("change", CHANGES)
def test_the_sound_product_merges_only_a_good_change(ship, make_world, change):
    assert ship(make_world, change) == (CHANGES[change].deserves_a_merge, [])


@pytest.mark.parametrize("make_world", [FastWorld, pytest.param(World, marks=pytest.mark.slow)])
@pytest.mark.parametrize(("fault", "change", "reason"), IN_THE_RULES)
def test_the_judge_catches_broken_rules(ship, monkeypatch, make_world, fault, change, reason):
    fault(monkeypatch)
    assert_caught(*ship(make_world, change), reason)


@pytest.mark.parametrize(("fault", "change", "reason"), IN_THE_WORK)
def test_the_judge_catches_broken_work(ship, monkeypatch, fault, change, reason):
    fault(monkeypatch)
    assert_caught(*ship(World, change), reason)


def test_the_witness_sees_the_work_of_a_pipeline_in_another_process(ship):
    assert ship(World, "good", lambda world, number: world.cli("run", number, "--no-wait")) == (True, [])
