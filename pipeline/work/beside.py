"""Starts runs in the background. Where that is not possible, each starts when its result is needed."""

import math
import os
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from copy import copy
from threading import Event
from typing import Generic, TypeVar

from pipeline.work.job import Job, Stale

T = TypeVar("T")

MAX_AT_ONCE = 8
POLL_SECONDS = 0.5


class Later(Generic[T]):
    """A task, which is given a job of its own to run commands with. Only the job's thread may call these methods."""

    def __init__(self, job: Job, what: str, task: Callable[[Job], T]) -> None:
        self._job, self._what, self._task = job, what, task
        self._future: Future[T] | None = None
        self._aside: Job | None = None  # Until its transcript is taken in.
        self._stopped = Event()

    def start(self, pool: ThreadPoolExecutor) -> None:
        self._aside = aside = copy(self._job)
        aside.stale, aside.transcript = self._stopped.is_set, self._job.transcript.aside()

        def run() -> T:
            aside.transcript.say(f"At the same time: {self._what}.")
            return self._task(aside)

        self._future = pool.submit(run)

    @property
    def has_ended_well(self) -> bool:
        return self._future is not None and self._future.done() and not self._future.exception()

    @property
    def has_started(self) -> bool:
        return self._future is not None

    def result(self) -> T:
        self._finish_by(math.inf)
        assert self._future
        return self._future.result()

    def result_by(self, deadline: float) -> T | None:
        """The result, or None if it is not there at that time of `time.monotonic`."""
        self._finish_by(deadline)
        self.stop()
        return self._future.result() if self._future else None

    def stop(self) -> None:
        """Ends the task if it is not done. It runs anew if its result is needed after all."""
        if self._future and not self._future.done():
            self._stopped.set()
            if not self._future.cancel():
                wait([self._future])
            self._future = None
        self._take_in_transcript()

    def _finish_by(self, deadline: float) -> None:
        job = self._job
        if not self._future:
            self._run_now(deadline)
            return
        if not self._future.done():
            job.transcript.busy_with(f"waiting for {self._what}")
        while not self._future.done() and (left := deadline - time.monotonic()) > 0:
            wait([self._future], min(POLL_SECONDS, left))
            job.transcript.heartbeat()
            job.check_stale()
        if self._future.done():
            self._take_in_transcript()

    def _run_now(self, deadline: float) -> None:
        if time.monotonic() >= deadline:
            return
        hurried = copy(self._job)
        hurried.stale = lambda: time.monotonic() >= deadline or self._job.stale()
        hurried.transcript.say(f"Next: {self._what}.")
        try:
            result = self._task(hurried)
        except Stale:
            if time.monotonic() < deadline:
                raise
        else:
            self._future = Future()
            self._future.set_result(result)

    def _take_in_transcript(self) -> None:
        if self._aside:
            with suppress(OSError):  # On a full disk the other runs still have to be stopped.
                self._job.transcript.take_in(self._aside.transcript)
            self._aside = None


class Beside:
    def __init__(self, job: Job, is_possible: Callable[[], bool]) -> None:
        self._job, self.is_possible = job, is_possible
        self._pool = ThreadPoolExecutor(min((os.cpu_count() or 1) + 1, MAX_AT_ONCE))
        self._all: list[Later[object]] = []

    def start(self, what: str, task: Callable[[Job], T]) -> Later[T]:
        later = Later(self._job, what, task)
        self._all.append(later)  # type: ignore[arg-type]
        if self.is_possible():
            later.start(self._pool)
        return later

    def stop_all(self, but: object = None) -> None:
        for later in reversed(self._all):  # The last first, or each would start as the one before it ends.
            if later is not but:
                later.stop()

    def close(self) -> None:
        self.stop_all()
        self._pool.shutdown()
