"""Every wait for CI or GitHub ends: after `limits.checks-minutes` a person is asked."""

from dataclasses import replace
from datetime import datetime, timedelta

from pipeline.messages import release
from pipeline.messages import stops as texts
from pipeline.protocol import keys
from pipeline.protocol.entries import Noted
from pipeline.protocol.keys import Key
from pipeline.protocol.questions import Run
from pipeline.protocol.steps import Step, Wait
from pipeline.stages.stops import ask_person
from pipeline.state import PullState

UNTIMED = timedelta(minutes=5)  # Most waits end within this time of the last activity, and then cost no entry.


def is_overdue(pull: PullState, key: Key, began: datetime) -> bool:
    """Whether the time is up. A `retry` under `key` starts it again."""
    began = max([began, *(retry.at for retry in pull.stops.retries(key))])
    return pull.now - began >= timedelta(minutes=pull.config.limits.checks_minutes)


def since(pull: PullState, key: Key, wait: Wait, began: datetime, remedy: str = texts.GITHUB_REMEDY) -> Step:
    """The wait, until it is overdue. It still ends by itself after that."""
    if is_overdue(pull, key, began):  # gate: wait-ends
        overdue = texts.overdue(wait, pull.config.limits.checks_minutes, remedy)
        return ask_person(pull, key, replace(overdue, is_polled=wait.is_polled))
    return wait


def from_now(pull: PullState, key: Key, wait: Wait) -> Step:
    """The wait, until it is overdue, where GitHub does not say when it began. An entry then starts the clock."""
    if clock := pull.clock(key):
        return since(pull, key, wait, clock.at)
    return wait if pull.now - pull.last_activity < UNTIMED else pull.note(Noted(key=key), wait.why)


def for_run(pull: PullState, file: str, run: Run, wait: Wait) -> Step:
    """The wait for a run after a merge. If GitHub holds the run for approval, a person is told at once."""
    key = keys.waiting("run", run.id, run.attempt)
    return held(pull, file, run) or since(pull, key, wait, run.last_change, release.stuck_run_remedy(run.url))


def held(pull: PullState, file: str, run: Run) -> Step | None:
    if not run.is_held:  # gate: held-deploy
        return None
    key = keys.waiting("run", run.id, run.attempt)
    return ask_person(pull, key, release.held(file, run.url), topic=keys.HELD, retry=False)
