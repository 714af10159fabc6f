"""When scheduled runs really start, which is hours after they are due.

A daily schedule has been late by a median of 4 hours 46 minutes, and by up to 12 hours. One of an hour or less has
fired every 2 to 6.5 hours. See https://github.com/IronSecCo/ironclaw/issues/620 and
https://github.com/robhunter/agentdeals/issues/1848.
"""

import random

from tests.actions.hosted.triggers import is_due

LEAST_LAG, LONGEST_GAP, MEDIAN_LAG, LONGEST_LAG = 120, 390, 286, 720  # Minutes.


class Schedule:
    """The same `seed` gives the same delays. With None, every run starts on time."""

    def __init__(self, now, seed):
        self._played = now  # The schedule has been played up to here.
        self._random = None if seed is None else random.Random(seed)
        self._late = {}  # By workflow and cron, when the run that is due will start. Any due meanwhile are dropped.

    def advance(self, crons, target):
        """Gives the first moment up to `target` at which runs start, and their workflows and crons."""
        for minute in range(self._played // 60 * 60 + 60, target + 1, 60):
            self._late = {each: start for each, start in self._late.items() if each in crons and start >= minute}
            for path, cron in crons:
                if (path, cron) not in self._late and is_due(cron, minute):
                    self._late[path, cron] = minute + 60 * self._lag(cron, minute)
            if starting := [each for each, start in self._late.items() if start == minute]:
                self._played = minute
                return minute, starting
        self._played = target
        return target, []

    def _lag(self, cron, minute):
        if not self._random:
            return 0
        period = next((later for later in range(1, 61) if is_due(cron, minute + 60 * later)), None)
        if period:
            return self._random.randint(LEAST_LAG, LONGEST_GAP - period)
        return self._random.randint(*self._random.choice([(LEAST_LAG, MEDIAN_LAG), (MEDIAN_LAG, LONGEST_LAG)]))
