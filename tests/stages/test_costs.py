"""What an agent may spend, of a cap of $25."""

from datetime import timedelta

import pytest

from pipeline.protocol import keys
from pipeline.protocol.entries import Failure, Started
from pipeline.stages import costs
from tests.built import START, heard, issue_state

KEY = keys.triage("A title", "A body")
LEASE = Started(task="triage", key=KEY, series=KEY, worker="me", deadline=START + timedelta(hours=1), agent="writer")


def spent(dollars):
    return LEASE, Failure(key=KEY, ends=1, why="No answer", cause="outage", paid=(1, dollars))


@pytest.mark.parametrize(("dollars", "capped"), [(24.98, False), (24.995, True), (25, True), (30, True)])
def test_less_than_a_cent_is_the_cap(dollars, capped):
    assert bool(costs.capped(issue_state(*spent(dollars)))) is capped


@pytest.mark.parametrize(("dollars", "budget"), [(5, 20), (24.98, 0.02), (24.995, 0.01), (30, 0.01)])
def test_a_run_that_has_started_always_has_a_budget(dollars, budget):
    assert costs.budget(issue_state(*spent(dollars), LEASE)) == budget


def test_only_a_retry_buys_a_run_past_the_cap():
    assert costs.budget(issue_state(*spent(30), heard("retry", key=keys.CAP), LEASE)) is None
