"""Whether our fix is for a check that fails on the base. That it fails there too is then no excuse."""

import re

from pipeline.protocol.links import runs_in
from pipeline.protocol.questions import RunById
from pipeline.protocol.snapshot import Check
from pipeline.state import PullState

_FAILS = r"(?:red|fail(?:s|ed|ing|ures?)?|broken?|breaks)"
_FILLER = r"[`'\"]?(?:\s+(?:job|check|run|workflow|is|are|was|has|have|been|still|now|keeps))*\s+"
_ANY_CHECK = ("CI", "checks", "GitHub Actions")
_IN_A_TITLE = ("build", "tests", "job")  # In a body these words are too common to mean a check.


def is_the_issue(pull: PullState, check: Check) -> bool:
    """Whether the issue says that CI or this check fails, or links a run of its workflow."""
    issue = pull.issue
    if not issue or pull.is_plan:
        return False
    names = (*_ANY_CHECK, check.name, check.name.partition(" (")[0], check.workflow)
    if _says_it_fails(issue.title, (*names, *_IN_A_TITLE, f"{pull.base} is")):
        return True
    if any(_says_it_fails(line, names) for line in issue.body.splitlines()):
        return True
    own = pull.ask(RunById(check.run)) if check.run else None
    linked = (pull.ask(RunById(link.run or 0)) for link in runs_in(issue.body, pull.repository.url))
    return own is not None and any(run and run.file == own.file for run in linked)


def _says_it_fails(line: str, names: tuple[str, ...]) -> bool:
    """Whether the line says "CI is red" or "failing CI". "Checks fail to reject it" is about something else."""
    name = "|".join(re.escape(each) for each in names if each)
    either_order = rf"(?:{name}){_FILLER}{_FAILS}(?!\s+to\b)|{_FAILS}\s+`?(?:{name})"
    return bool(re.search(rf"(?<!\w)(?:{either_order})(?!\w)", line, re.I))
