"""Which waits the timer holds a runner for, and for how long."""

from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from pipeline.engine.sweep import Survey
from pipeline.engine.timer import tries_in, watched
from pipeline.protocol.steps import Reason, Wait

NOW = datetime(2027, 1, 1, tzinfo=UTC)


def wait(reason, who="CI", minutes=None, **more):
    return Wait(reason, who, "", until=minutes and NOW + timedelta(minutes=minutes), **more)


@pytest.mark.parametrize(
    ("step", "hours"),
    [
        pytest.param(wait(Reason.CHECKS), 0, id="CI, whose end is an event"),
        pytest.param(wait(Reason.WORKFLOW), 0, id="an App's deploy"),
        pytest.param(wait(Reason.WORKING, "pipeline"), 0, id="another run's work"),
        pytest.param(wait(Reason.OFFER, "maintainer"), 0, id="a maintainer's ship"),
        pytest.param(wait(Reason.DAILY_CAP, "maintainer", ends_silently=True), 0, id="the daily cap"),
        pytest.param(wait(Reason.OUTAGE, "pipeline", minutes=360), 0, id="an outage that has lasted a day"),
        pytest.param(wait(Reason.RED_BASE, "maintainer", ends_silently=True), 1, id="a red base"),
        pytest.param(wait(Reason.MERGE_QUEUE, "GitHub"), 1, id="a merge queue"),
        pytest.param(wait(Reason.OUTAGE, "pipeline", minutes=60), 6, id="an outage"),
        pytest.param(wait(Reason.WORKFLOW, is_polled=True), 6, id="a deploy by GITHUB_TOKEN"),
        pytest.param(wait(Reason.PROBLEM, "maintainer", is_polled=True), 6, id="such a deploy when it is overdue"),
    ],
)
def test_for_how_many_hours_after_the_last_activity_a_wait_is_watched(step, hours):
    items = (SimpleNamespace(now=NOW, last_activity=NOW - timedelta(hours=age)) for age in range(48))
    assert len(watched(Survey([SimpleNamespace(item=item, step=step) for item in items], []))) == hours


@pytest.mark.parametrize(("name", "tries"), [("timer-0", 0), ("sweep-8", 8), ("timer-9", None), ("12", None)])
def test_a_runs_name_counts_its_tries(name, tries):
    assert tries_in(name) == tries
