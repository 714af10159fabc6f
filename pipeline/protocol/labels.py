"""The labels, and what each means."""

import re
from collections.abc import Iterable

from pipeline.protocol.status import Status

APPROVED = "approved"
READY_FIX = "ready-fix"
NEEDS_DECISION = "needs-decision"
IN_WORK = "in-work"
MANUAL = "manual"
HOLD = "hold"
PLAN_NEEDED = "plan-needed"
PLAN_IN_REVIEW = "plan-in-review"
REVIEWED = "reviewed"
CHANGES_REQUESTED = "changes-requested"
SHIP = "ship"
SHIPPING = "shipping"
NO_TAIL = "no-tail"

DECISION_PREFIX = "decision:"

STATUS_CONTEXT = "pipeline"
INLINE_MARKER = "<!-- pp:inline -->"  # On our inline comments, and on the review that holds them.
WORKFLOW_PREFIX = "Patch Pipeline"
RELAY_NAME = f"{WORKFLOW_PREFIX} relay"
# What the input `number` starts with in a run of the timer, and in a sweep that it starts. A count of tries follows.
TIMER_RUN, SWEEP_RUN = "timer-", "sweep-"
MAX_TRIES = 8  # They take about an hour and a half, which outlasts a rate limit.
OLD_TIMER = "pipeline-timer.yml"  # A workflow that `init` no longer writes, and deletes.

_YOURS, _OURS, _ASKING = "0e8a16", "1d76db", "d93f0b"

CATALOGUE: dict[str, tuple[str, str]] = {
    APPROVED: (_YOURS, "A maintainer wants this issue fixed"),
    SHIP: (_YOURS, "A maintainer approves the reviewed commit"),
    HOLD: (_ASKING, "The pipeline leaves this alone"),
    MANUAL: (_ASKING, "The work is outside the repository"),
    NO_TAIL: (_YOURS, "File no follow-up issues after the merge"),
    **{f"decision:{n}": (_YOURS, f"Build option {n} of the triage") for n in (1, 2, 3)},
    **{f"queue:p{n}": (_YOURS, f"Priority {n}; 0 goes first") for n in range(4)},
    **{f"queue:auto:p{n}": (_OURS, f"Priority {n}, derived from the issue") for n in range(4)},
    READY_FIX: (_OURS, "Triaged, and small enough to fix unasked"),
    NEEDS_DECISION: (_ASKING, "A maintainer has to answer"),
    IN_WORK: (_OURS, "A pull request is on its way"),
    PLAN_NEEDED: (_OURS, "A plan file comes first"),
    PLAN_IN_REVIEW: (_OURS, "The plan's pull request is open"),
    REVIEWED: (_OURS, "Checks and review passed"),
    CHANGES_REQUESTED: (_OURS, "The review found something that blocks"),
    SHIPPING: (_OURS, "Being merged, deployed or released"),
}


_OF_STATUS = {
    Status.REVIEWED: REVIEWED,
    Status.APPROVED: REVIEWED,
    Status.REWORK: CHANGES_REQUESTED,
    Status.NEEDS_DECISION: NEEDS_DECISION,
}


def of_status(status: Status) -> dict[str, bool]:
    """For each of the three labels that show a pull request's status, whether it belongs. At most one does."""
    label = _OF_STATUS.get(status)
    return {name: name == label for name in (REVIEWED, CHANGES_REQUESTED, NEEDS_DECISION)}


def fits(label: str, patterns: Iterable[str]) -> bool:
    """Whether the label fits a pattern, in which `*` is any text. Case, spaces, `-`, `_` and emoji do not matter."""

    def plain(text: str) -> str:
        return re.sub(r"[\s_\ufe0f\u2600-\u27bf\U0001f300-\U0001faff-]", "", text.casefold()) or text

    return any(re.fullmatch(".*".join(map(re.escape, plain(each).split("*"))), plain(label)) for each in patterns)
