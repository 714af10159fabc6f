"""Runs one selftest, from the check that the repository is unused to the clean-up, or replays one."""

import signal
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass, field
from pathlib import Path

from pipeline.errors import PipelineError, Untried, UsageError
from pipeline.github import connect
from pipeline.github.failures import whole_reply
from pipeline.protocol.snapshot import is_bot
from pipeline.tools.onboarding.action_ref import ActionRef
from pipeline.tools.selftest import cleanup, fixtures, guard
from pipeline.tools.selftest.assumption import Assumption, Row
from pipeline.tools.selftest.probes import ASSUMPTIONS
from pipeline.tools.selftest.recorder import NOWHERE, Recorder
from pipeline.tools.selftest.scratch import Scratch
from pipeline.tools.signals import on_signals

Sleep = Callable[[float], None]
_NOTED = ("GITHUB_REPOSITORY", "GITHUB_ACTOR", "GITHUB_RUN_ID", "GITHUB_WORKFLOW")


@dataclass
class Outcome:
    repository: str
    viewer: str
    is_install: bool = False
    rows: list[Row] = field(default_factory=list)
    left: list[str] = field(default_factory=list)  # What could not be cleaned up.
    was_interrupted: bool = False

    @property
    def unfinished(self) -> list[Row]:
        """The untried rows that fail the selftest. With --install that is each one, as it has to run the workflows."""
        return [row for row in self.rows if row.result == "untried" and (row.met_error or self.is_install)]

    @property
    def has_passed(self) -> bool:
        """Whether nothing that matters went wrong. A run that could try nothing does not pass."""
        tried = [row for row in self.rows if row.result != "untried"]
        is_wrong = any(row.result == "differs" and row.assumption.matters for row in tried)
        return bool(tried) and not (is_wrong or self.unfinished or self.left or self.was_interrupted)


def choose(names: Sequence[str]) -> list[Assumption]:
    """Returns the assumptions with these names, or all of them if no name is given."""
    known = [each.name for each in ASSUMPTIONS]
    wanted = [name for given in names for name in given.lower().replace(",", " ").split()]
    if unknown := [name for name in wanted if name not in known]:
        raise UsageError(f"There is no assumption {unknown[0]!r}. Choose from {', '.join(known)}.")
    return [each for each in ASSUMPTIONS if each.name in wanted or not wanted]


def run(
    environ: Mapping[str, str],
    chosen: Sequence[Assumption],
    recording: Path,
    *,
    wait: int,
    sleep: Sleep,
    tell: Callable[[str], None] = lambda line: None,
    action: ActionRef | None = None,
) -> Outcome:
    recorder = Recorder(*connect(environ).transport.urls, environ["GITHUB_TOKEN"].strip())
    recorder.notes |= {"variables": {name: environ.get(name, "") for name in _NOTED}, "wait": wait}
    recorder.notes["action"] = action and astuple(action)
    with recorder.recording(recording), _open(environ, recorder, sleep, wait, action) as scratch:
        outcome, labels = _begin(scratch)
        recorder.notes["rows"] = []
        try:
            with on_signals(signal.default_int_handler):
                cleanup.clean_up(scratch, labels)  # A selftest that was killed may have left things behind.
                for assumption in chosen:
                    tell(f"Trying {assumption.name}")
                    outcome.rows.append(_try(scratch, assumption))
                    recorder.notes["rows"].append({"name": assumption.name, "result": outcome.rows[-1].result})
        except KeyboardInterrupt:
            outcome.was_interrupted = True
            outcome.rows += (Row(each, "untried", "The run was interrupted.") for each in chosen[len(outcome.rows) :])
        finally:
            with on_signals(signal.SIG_IGN):  # A cancelled job gets a second signal.
                tell("Cleaning up. Ctrl-C does not stop this.")
                outcome.left = [recorder.clean(each) for each in cleanup.clean_up(scratch, labels)]
    return outcome


def replay(recording: Path) -> Outcome:
    """Runs today's probes, parsers and rules on the recorded replies. It needs no token and no network."""
    recorder = Recorder()
    with recorder.replaying(recording):
        environ = {name: str(recorder.notes["variables"][name]) for name in _NOTED}
        environ |= {"GITHUB_TOKEN": "none", "GITHUB_SERVER_URL": NOWHERE, "GITHUB_API_URL": NOWHERE}
        action = ActionRef(*noted) if (noted := recorder.notes.get("action")) else None
        with _open(environ, recorder, lambda seconds: None, int(recorder.notes["wait"]), action) as scratch:
            outcome, labels = _begin(scratch)
            cleanup.clean_up(scratch, labels)
            outcome.rows = [_try(scratch, choose([row["name"]])[0]) for row in recorder.notes["rows"]]
    return outcome


def install(environ: Mapping[str, str], action: ActionRef, sleep: Sleep) -> list[str]:
    """Installs the selftest's workflows and rules, and returns remarks on what could not be made."""
    with _open(environ, Recorder(), sleep, 0, action) as scratch, whole_reply():
        guard.require_unused(scratch)
        if is_bot(scratch.repository.viewer):
            raise UsageError("A bot is no maintainer, so it can approve nothing. Run --install with your own token.")
        return list(fixtures.install(scratch, action))


@contextmanager
def _open(
    environ: Mapping[str, str], recorder: Recorder, sleep: Sleep, wait: int, action: ActionRef | None
) -> Iterator[Scratch]:
    with tempfile.TemporaryDirectory(prefix="pipeline-") as folder:
        yield Scratch(environ, Path(folder), recorder, sleep, wait, action)


def _begin(scratch: Scratch) -> tuple[Outcome, set[str]]:
    with whole_reply():
        guard.require_unused(scratch)
        outcome = Outcome(scratch.repository.name, scratch.repository.viewer, is_install=bool(scratch.action))
        return outcome, cleanup.labels_to_keep(scratch)


def _try(scratch: Scratch, assumption: Assumption) -> Row:
    try:
        with whole_reply():
            holds, detail = assumption.probe(scratch)
    except PipelineError as error:
        return Row(assumption, "untried", scratch.recorder.clean(str(error)), met_error=not isinstance(error, Untried))
    return Row(assumption, "holds" if holds else "differs", scratch.recorder.clean(detail))
