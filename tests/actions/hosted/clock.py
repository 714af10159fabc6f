"""Lets jobs overlap in simulated time. Each is a thread, but only one moves at once, so every play is the same."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, field


class _Abandoned(BaseException):
    """Unwinds a task that is still waiting when the story ends."""


@dataclass(eq=False)
class Task:
    alarm: float = 0
    until: Callable[[], bool] = lambda: False
    done: bool = False
    turn: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(0))


class Clock:
    def __init__(self, sim):
        self._sim, self.tasks = sim, []
        self._paused = threading.Semaphore(0)
        self._current = self._error = None
        self._closed = False

    @property
    def next_alarm(self):
        return min((task.alarm for task in self.tasks), default=math.inf)

    def spawn(self, function):
        task = Task()

        def live():
            task.turn.acquire()
            try:
                if not self._closed:
                    function()
            except BaseException as error:
                self._error = error
            task.done = True
            self.tasks.remove(task)
            self._paused.release()

        self.tasks.append(task)
        threading.Thread(target=live, daemon=True).start()
        return task

    def wait(self, seconds=math.inf, until=lambda: False):
        """For a task: lets the others move, until the time is up or the condition holds."""
        task = self._current
        if not self._closed and not until():
            task.alarm, task.until = self._sim.now + seconds, until
            self._paused.release()
            task.turn.acquire()
        if self._closed:
            raise _Abandoned

    def move_one(self):
        """Runs the oldest task that is ready, up to its next wait. False if none is."""
        task = next((task for task in self.tasks if task.alarm <= self._sim.now or task.until()), None)
        if task:
            self._resume(task)
            error, self._error = self._error, None
            if error:
                raise error
        return task is not None

    def close(self):
        self._closed = True
        while self.tasks:
            self._resume(self.tasks[-1])

    def _resume(self, task):
        self._current = task
        task.turn.release()
        self._paused.acquire()
