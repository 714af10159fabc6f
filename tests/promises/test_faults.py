"""A seeded sample of the fault points. `python -m tests.promises.faults` runs them all."""

import random

import pytest

from tests.promises.faults import ANYWHERE, AT_A_CARD, DEEDS, Bench
from tests.promises.stories import STORIES


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    return Bench(tmp_path_factory.mktemp("fast"))


@pytest.fixture(scope="module")
def serial_bench(tmp_path_factory):
    return Bench(tmp_path_factory.mktemp("serial"), serial=True)


@pytest.fixture(scope="module")
def real_bench(tmp_path_factory):
    return Bench(tmp_path_factory.mktemp("real"), real=True)


def strike_all(bench, points):
    assert points
    for point in points:
        try:
            bench.strike(point)
        except AssertionError as error:
            raise AssertionError(f"{point}: {error}") from error


@pytest.mark.parametrize("story", STORIES)
@pytest.mark.slow
def test_each_story_ends_with_its_fix_merged_and_each_merge_deployed_once(bench, story):
    end = bench.untroubled(story)[-1][2][True]
    pull = "#3" if story == "plan" else "#2"
    issue, deploys = ("open", 2) if story == "late deploy and revert" else ("closed", 1)
    if story.startswith("a bot's"):  # It stays open, and ours is merged in its place.
        issue, pull = "open", "#3" if story.endswith("replaced") else "#2"
    assert (end["#1"][0], end[pull][0]) == (issue, "merged")
    assert not story.startswith("backport") or end["#3"][0] == "merged"
    assert end["runs"][".github/workflows/deploy.yml", None] == deploys


@pytest.mark.parametrize("fault", ANYWHERE)
@pytest.mark.slow
def test_a_fault_at_the_merge_and_at_the_deploy(bench, fault):
    points = bench.points(["rework"], [fault])
    strike_all(bench, [point for point in points if point.what in DEEDS[2:]])


@pytest.mark.slow
@pytest.mark.parametrize("fault", AT_A_CARD)
def test_a_fault_at_the_entries_about_a_pull_request_and_a_deploy(serial_bench, fault):
    points = serial_bench.points(["rework"], [fault])
    strike_all(serial_bench, [point for point in points if point.what in ("card+opened", "card+launched")])


@pytest.mark.slow
def test_a_sweep_finishes_a_command_on_a_merged_pull_request(bench):
    points = bench.points(["late deploy and revert"], ["crash after", "server error"])
    after_merge = [point for point in points if point.act in (2, 3)]
    strike_all(bench, [point for point in after_merge if point.write < 2 or point.what == "minimizeComment"])


@pytest.mark.slow
@pytest.mark.parametrize("story", STORIES)
def test_a_sample_of_faults(bench, story):
    strike_all(bench, random.Random(story).sample(bench.points([story]), 6))


@pytest.mark.slow
def test_the_fast_rig_makes_the_writes_of_the_real_one(bench, real_bench):
    def seen(each):
        return [(writes, end[True]) for _, writes, end, _ in each.untroubled("rework")]

    assert seen(bench) == seen(real_bench)


@pytest.mark.slow
@pytest.mark.parametrize("fault", ANYWHERE)
def test_a_fault_at_a_deed_over_http_and_git(real_bench, fault):
    deeds = [point for point in real_bench.points(["rework"], [fault]) if point.what in DEEDS]
    strike_all(real_bench, [deeds[ANYWHERE.index(fault) % len(deeds)]])
