"""What the fault points and the schedules have found."""

import pytest

from tests.promises.faults import Bench


@pytest.fixture(scope="module")
def strike(tmp_path_factory):
    """Strikes at the last write of this kind in an act."""
    bench = Bench(tmp_path_factory.mktemp("fast"))

    def at(story, act, what, fault):
        points = (point for point in bench.points([story], [fault]) if point.act == act and what in point.what)
        return bench.strike(list(points)[-1])

    return at


def test_a_sweep_does_not_take_up_its_own_lease_again(strike):
    assert not strike("rework", 0, "push", "server error")


def test_the_last_card_is_written_even_if_the_first_try_fails(strike):
    assert not strike("rework", 1, "updateIssueComment", "server error")
