"""The three forms of `pipeline selftest`, and what they print."""

import json
import os
import re
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from pipeline.engine.session import environment, printable
from pipeline.errors import UsageError
from pipeline.github import connect
from pipeline.tools.onboarding.action_ref import NO_PIN, installed_action, parse_action
from pipeline.tools.selftest import marks, session
from pipeline.tools.selftest.assumption import COPES, FOLLOW, REPORT
from pipeline.tools.selftest.probes import story
from pipeline.tools.selftest.session import Outcome

_COLOURS = {"holds": "green", "differs": "red", "untried": "cyan"}


def run(scratch: str | None, only: Sequence[str], wait: int, record: Path | None, as_json: bool) -> int:
    environ, chosen = _environment(scratch), session.choose(only)
    record = _writable(record)
    return _show(session.run(environ, chosen, record, wait=wait, sleep=time.sleep, tell=_tell), record, as_json)


def replay(recording: Path, as_json: bool) -> int:
    return _show(session.replay(recording), None, as_json)


def install(scratch: str | None, action: str | None, wait: int, record: Path | None, as_json: bool) -> int:
    environ = _environment(scratch)
    if not (source := parse_action(action, connect(environ)) if action else installed_action()):
        raise UsageError(NO_PIN)
    record = _writable(record)
    for remark in session.install(environ, source, time.sleep):
        _tell(f"Some rows of the selftest's own workflow will stay untried. {printable(remark)}")
    _tell(f"This takes about ten minutes. Its runs show on the Actions tab of {environ['GITHUB_REPOSITORY']}.")
    outcome = session.run(environ, story.ASSUMPTIONS, record, wait=wait, sleep=time.sleep, tell=_tell, action=source)
    status = _show(outcome, record, as_json)
    if not as_json:
        print("The selftest's own workflow stays installed. It tries the other assumptions with GITHUB_TOKEN:")
        print(f"gh workflow run {marks.MAIN} --repo {environ['GITHUB_REPOSITORY']}")
    return status


def _show(outcome: Outcome, recording: Path | None, as_json: bool) -> int:
    """Prints the outcome, and returns the exit status."""
    (_print_json if as_json else _print_table)(outcome, recording)
    return 130 if outcome.was_interrupted else int(not outcome.has_passed)


def _tell(line: str) -> None:
    with suppress(OSError):  # A terminal that has closed must not stop the clean-up.
        print(line, file=sys.stderr, flush=True)


def _environment(scratch: str | None) -> dict[str, str]:
    """Returns the variables for the repository that `--scratch` names. No checkout chooses it, or its server."""
    name = (scratch or "").strip()
    if not re.fullmatch(r"[\w-]+/(?!\.+$)[\w.-]+", name, re.ASCII):
        found = f"is {name[:200]!r}" if name else "is missing"
        raise UsageError(f"--scratch {found}. Name an unused repository that may be written to, as OWNER/NAME.")
    environ = environment(name)
    if os.environ.get("GITHUB_REPOSITORY", "").lower() != name.lower():  # The workflow run is another repository's.
        return {key: value for key, value in environ.items() if key not in ("GITHUB_RUN_ID", "GITHUB_ACTOR")}
    return environ


def _writable(path: Path | None) -> Path:
    path = path or Path(tempfile.mkdtemp(prefix="pipeline-selftest-"), "selftest.json")
    try:
        path.open("a").close()
    except OSError as error:
        raise UsageError(f"--record: {path} cannot be written ({error.strerror}). Name another file.") from None
    return path


def _print_json(outcome: Outcome, recording: Path | None) -> None:
    told = {"repository": outcome.repository, "token": outcome.viewer, "passed": outcome.has_passed}
    rows = [row.as_json() for row in outcome.rows]
    print(json.dumps({**told, "assumptions": rows, "left": outcome.left, "recording": recording and str(recording)}))


def _print_table(outcome: Outcome, recording: Path | None) -> None:
    columns = (Column("Result", no_wrap=True), Column("Assumption", no_wrap=True), Column("", overflow="fold"))
    table = Table(*columns, box=box.HORIZONTALS, show_lines=True, show_edge=False, pad_edge=False)
    for row in outcome.rows:
        about = row.assumption
        lines = [about.says, f"{'Why not' if row.result == 'untried' else 'Seen'}: {printable(row.detail)}"]
        lines.append(f"Depends on it: {about.depends}")
        if row.result == "differs" or (row.result == "untried" and about.remedy not in (COPES, FOLLOW, REPORT)):
            lines.append(f"{'To set' if row.result == 'differs' else 'If it differs'}: {about.remedy}")
        colour = "yellow" if row.result == "differs" and not about.matters else _COLOURS[row.result]
        table.add_row(Text(row.result, colour), about.name, Text("\n".join(lines)))
    Console().print(table)
    counts = Counter(row.result for row in outcome.rows)
    serious = sum(row.result == "differs" and row.assumption.matters for row in outcome.rows)
    print(printable(f"{outcome.repository}, as {outcome.viewer}"))
    print(
        f"Holds: {counts['holds']}. Differs: {counts['differs']}, of which {serious} matter. "
        f"Untried: {counts['untried']}."
    )
    if outcome.unfinished and not outcome.was_interrupted:
        names = ", ".join(row.assumption.name for row in outcome.unfinished)
        print(f"The selftest fails, because these could not be finished: {names}.")
    for each in outcome.left:
        print(f"Not cleaned up: {printable(each)}")
    if outcome.left:
        print("The next selftest in this repository starts by removing what is left.")
    if recording:
        print(f"The recording, without secrets, is in {recording}")
