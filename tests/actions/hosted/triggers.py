"""Whether a workflow's `on` asks for an event, and when its schedule is due."""

import re
import time
from functools import cache

from pipeline.simulator.events import HEAD_ACTIONS
from tests.actions.hosted.language import NotModelled, listed

_DEFAULT_TYPES = {"pull_request": HEAD_ACTIONS, "pull_request_target": HEAD_ACTIONS}
_WILDCARDS = {"**": ".*", "*": "[^/]*", "?": "?", "+": "+"}
_CRON_RANGES = ((0, 59), (0, 23), (1, 31), (1, 12), (0, 6))


def wants(workflow, event):
    if (filters := workflow["on"].get(event.name)) is None:
        return False
    if "paths" in filters or "paths-ignore" in filters:
        raise NotModelled("A filter by paths")
    types = listed(filters.get("types")) or _DEFAULT_TYPES.get(event.name)
    if types and event.action not in types:
        return False
    if event.name == "workflow_run" and not _matches(filters.get("workflows"), event.workflow):
        return False
    if not any(key.startswith(("branches", "tags")) for key in filters):
        return True
    _, folder, name = event.subject.split("/", 2)
    kind = "tags" if folder == "tags" else "branches"
    if kind in filters:
        return _matches(filters[kind], name)
    return f"{kind}-ignore" in filters and not _matches(filters[f"{kind}-ignore"], name)


def _matches(patterns, name):
    """The last pattern that fits decides."""
    fitting = [each for each in listed(patterns) if re.fullmatch(_regex(each.removeprefix("!")), name)]
    return bool(fitting) and not fitting[-1].startswith("!")


def _regex(pattern):
    parts = re.findall(r"\\.|\*\*|\[[\w-]+\]|.", pattern)
    return "".join(_WILDCARDS.get(p) or (p if p[0] == "[" and p[-1] == "]" else re.escape(p[-1])) for p in parts)


def is_due(cron, moment):
    at = time.gmtime(moment)
    minutes, hours, days, months, weekdays = _fields(cron)
    by_date, by_weekday = at.tm_mday in days, (at.tm_wday + 1) % 7 in weekdays
    # As in POSIX, either kind of day will do when both are given.
    on_day = by_date or by_weekday if "*" not in cron.split()[2::2] else by_date and by_weekday
    return at.tm_min in minutes and at.tm_hour in hours and at.tm_mon in months and on_day


@cache
def _fields(cron):
    return [
        {value for part in field.split(",") for value in _values(part, *limits)}
        for field, limits in zip(cron.split(), _CRON_RANGES, strict=True)
    ]


def _values(part, lowest, highest):
    if not (found := re.fullmatch(r"(?:\*|(\d+)(?:-(\d+))?)(?:/(\d+))?", part)):
        raise NotModelled(f"`{part}` in a schedule")
    first, last, step = found.groups()
    last = last or (first if first and not step else highest)
    return range(int(first or lowest), int(last) + 1, int(step or 1))
