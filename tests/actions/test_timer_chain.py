"""When a timer makes way for another, and where a chain of timers and sweeps ends."""

from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from pipeline.engine import sweep, timer
from pipeline.engine.driver import Driver
from pipeline.engine.events import EventTarget
from pipeline.engine.report import Report
from pipeline.protocol.questions import Run
from pipeline.protocol.steps import Reason, Wait
from pipeline.protocol.worker import Worker

NOW = datetime(2027, 1, 1, tzinfo=UTC)
WORKER = Worker(run=5)


def engine_with(*runs):
    """An engine that lists these runs of the timer, and keeps the names of those that it starts."""
    listed = [Run(run, "", "Patch Pipeline #timer-0", "", "", NOW, None, event=event) for run, event in runs]
    github = SimpleNamespace(transport=SimpleNamespace(now=NOW), answer=lambda question: listed)
    engine = SimpleNamespace(started=[], slept=[])
    engine.observer = SimpleNamespace(github=github, is_paused=False, expect=lambda questions: None)
    engine.sleep, engine.dispatch = engine.slept.append, lambda workflow, number: engine.started.append(number)
    return engine


@pytest.fixture
def a_step_is_due(monkeypatch):
    monkeypatch.setattr(sweep, "survey", lambda engine, worker: sweep.Survey([], []))
    monkeypatch.setattr(sweep, "choose", lambda engine, found: ["a step"])


@pytest.mark.parametrize(
    ("tries", "other", "started"),
    [
        pytest.param(3, (6, "workflow_dispatch"), [], id="a newer timer"),
        pytest.param(1, (6, "workflow_dispatch"), ["sweep-1"], id="a newer timer just before the first look"),
        pytest.param(3, (4, "workflow_dispatch"), ["sweep-3"], id="an older run that is still listed"),
        pytest.param(3, (6, "pull_request"), ["sweep-3"], id="a fork's run with that title"),
    ],
)
def test_whom_a_timer_makes_way_for(a_step_is_due, tries, other, started):
    engine = engine_with(other)
    timer.Timer(engine, WORKER, "pipeline.yml").run(tries)
    assert engine.started == started


def test_slow_reads_neither_skip_the_look_nor_reset_the_count(a_step_is_due, monkeypatch):
    engine = engine_with()
    monkeypatch.setattr(timer, "time", SimpleNamespace(monotonic=lambda: 1.2 * sum(engine.slept)))
    timer.Timer(engine, WORKER, "pipeline.yml").run(8)
    assert engine.started == ["sweep-8"]


@pytest.mark.parametrize(
    ("tries", "recorded", "started"), [(7, False, ["timer-8"]), (8, False, []), (8, True, ["timer-0"])]
)
def test_the_tries_end_also_when_no_job_fails(monkeypatch, tries, recorded, started):
    engine, wait = engine_with(), Wait(Reason.MERGE_QUEUE, "GitHub", "")
    monkeypatch.setattr(
        "pipeline.engine.driver.advance", lambda *given: Report("empty", "", 1, step=wait, recorded=recorded)
    )
    Driver(engine, WORKER, "plan", "pipeline.yml", is_step_job=True, tries=tries).begin(EventTarget((1,)))
    assert engine.started == started
