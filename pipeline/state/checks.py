"""What is known of the checks on a pull request's head."""

import re
from collections.abc import Iterable
from dataclasses import replace

from pipeline.journal.history import History
from pipeline.journal.timeline import last
from pipeline.protocol import keys
from pipeline.protocol.commands import Command
from pipeline.protocol.entries import Asked, Checked, Intent, Noted, PassedCheck, Succeeded, Verdict
from pipeline.protocol.keys import CANCELLED, FAILS_ON_BASE, HELD, UPDATE, Key
from pipeline.protocol.labels import STATUS_CONTEXT, WORKFLOW_PREFIX
from pipeline.protocol.orders import REPRODUCTION_CHECK
from pipeline.protocol.questions import ChecksAt, RequiredCheck, RequiredChecks, Run, RunById, RunsAt, Workflows
from pipeline.protocol.snapshot import Check, Pull
from pipeline.protocol.tasks import Task
from pipeline.protocol.worker import Worker
from pipeline.settings import Config
from pipeline.state.current_checks import current_checks, run_as_check
from pipeline.state.stops import Stops

MAX_RECORDED_CHECKS = 100
MAX_RECORDED_NAME_CHARS = 80
MAX_EARLIER_HEADS = 5  # Reading the checks of each costs a request.

_STARTED_BY_A_PULL = {"pull_request", "pull_request_target", "push"}


class Checks:
    def __init__(self, history: History, pull: Pull, config: Config, worker: Worker, stops: Stops) -> None:
        self._history, self._pull, self._config, self._worker, self._stops = history, pull, config, worker, stops

    @property
    def results(self) -> list[Check]:
        """The project's own checks, then GitHub's."""
        runs = (run for run in self._history.on_head.all(Succeeded) if run.key.is_for(Task.CHECKS))
        dispatched = [Check(run.key.workflow, "passed", url=run.url) for run in runs]
        return self.command_results(Task.CHECKS) + dispatched + self.reported

    @property
    def for_the_record(self) -> tuple[PassedCheck, ...]:
        """The checks that have passed on this head, as many as a record has room for."""
        passed = (check for check in self.results + self.command_results(Task.PREMERGE) if check.state == "passed")
        return tuple(PassedCheck(name=check.name[:MAX_RECORDED_NAME_CHARS]) for check in passed)[:MAX_RECORDED_CHECKS]

    @property
    def expired(self) -> list[Check]:
        """The checks that were recorded as passed for the merge of this head, and that GitHub has deleted since."""
        intent, is_merged = self._history.ever.last(Intent), self._history.snapshot.state == "merged"
        if not (is_merged and intent and intent.head == self._pull.head and intent.checks):
            return []
        shown = {check.name[:MAX_RECORDED_NAME_CHARS] for check in self.results + self.command_results(Task.PREMERGE)}
        return [Check(check.name, "passed") for check in intent.checks if check.name not in shown]

    # The project's commands.

    def checked(self, key: Key) -> Checked | None:
        return self._history.chain.last(Checked, key)

    @property
    def last_checked(self) -> Checked | None:
        """The latest result on this head, of `checks` or of `premerge`."""
        return self._history.on_head.last(Checked)

    def command_results(self, task: Task) -> list[Check]:
        checked = last(each for each in self._history.on_head.all(Checked) if each.key.is_for(task))
        outcomes = checked.outcomes if checked else ()
        return [Check(outcome.name, "passed" if outcome.passed else "failed") for outcome in outcomes]

    @property
    def reproduction(self) -> str:
        """What a backport's reproduction did on this head. Empty until it has run."""
        return next(
            (each.reproduction for each in reversed(self._history.on_head.all(Checked)) if each.reproduction), ""
        )

    @property
    def has_run_reproduction(self) -> bool:
        """Whether the reproduction has counted as a check on any head."""
        return any(each.name == REPRODUCTION_CHECK for run in self._history.ever.all(Checked) for each in run.outcomes)

    def passed_verify(self, commit: str, *tasks: Task) -> bool:
        """Whether a run of these tasks' commands has included `fix.verify`, and passed, on this commit."""
        runs = (each for each in self._history.chain.all(Checked) if each.head == commit and each.key.verifies)
        latest = last(each for each in runs if any(map(each.key.is_for, tasks)))
        return latest is not None and all(outcome.passed for outcome in latest.outcomes)

    @property
    def follows_of_head(self) -> int:
        """How many times a maintainer has typed `follow` on this head."""
        return len(self._history.heard(self._history.on_head, "follow"))

    @property
    def head_was_named(self) -> bool:
        """Whether a maintainer's `follow` has named this very commit."""
        return any(self._names_head(heard.command) for heard in self._history.heard(self._history.on_head, "follow"))

    def _names_head(self, command: Command) -> bool:
        return command.commit is not None and self._pull.head.startswith(command.commit)  # gate: fork-named

    # GitHub's checks.

    def counted(self, checks: Iterable[Check]) -> list[Check]:
        """The checks that count, sorted by name. Superseded ones, our own and `ignored-checks` are left out."""
        others = (check for check in checks if not self._is_ours(check))
        current = (check for check in self._current(others) if not self._is_ignored(check))
        return sorted(current, key=lambda check: check.name)

    @property
    def reported(self) -> list[Check]:
        """GitHub's checks on the head, as it shows them."""
        return self.counted(self._pull.checks)

    @property
    def listed(self) -> list[Check]:
        """GitHub's checks on the head, where a failed job counts as its whole run does."""
        return [self._with_its_run(check) for check in self.reported]

    @property
    def has_rerun_under_way(self) -> bool:
        """Whether a run that has not ended has a failed job, as it does while that job is run again."""
        with_failure = {check.run for check in self._pull.checks if check.run and check.state == "failed"}
        return any(check.state == "pending" and check.run in with_failure for check in self.listed)

    @property
    def unlisted_runs(self) -> list[Check]:
        """Runs that have not passed, where no job may show that: held, queued or unable to start."""
        latest = {(run.file, run.event): run for run in self._runs}
        found = (run_as_check(run) for run in latest.values())
        return [check for check in found if check.state != "passed" and not self._is_explained(check)]

    @property
    def _runs(self) -> list[Run]:
        """The runs that this head started, oldest first. Ours and skipped ones are left out."""
        runs = sorted(self._history.ask(RunsAt(self._pull.head)), key=lambda run: run.id)
        counted = (run for run in runs if run.event in _STARTED_BY_A_PULL and run.conclusion != "skipped")
        return [run for run in counted if not self._is_our_workflow(run.workflow) and run.id != self._worker.run]

    def _is_explained(self, run: Check) -> bool:
        """Whether a job of the run is the cause of its state, so that the job decides and not the run."""
        jobs = [job for job in self._current(self._pull.checks) if job.run == run.run]
        if run.state == "failed" and any(job.state == "failed" for job in jobs):
            return True
        waits_for_ignored = any(job.state != "passed" and self._is_ignored(job) for job in jobs)
        return self._is_ignored(run) or (run.state == "pending" and waits_for_ignored)

    @property
    def missing(self) -> list[Check]:
        """Required checks that have not reported."""
        required = self._required_of_others
        current = self._current(self._pull.checks) if required else []
        absent = (rule.name for rule in required if not any(_meets(check, rule) for check in current))
        return [Check(name, "pending", reported=False) for name in dict.fromkeys(absent)]

    @property
    def absent(self) -> list[Check]:
        """Checks that reported on an earlier head and not on this one, unless a `retry` has waived them."""
        if self._stops.retries(keys.absent(self._pull.head)):
            return []
        present = {_identity(check) for check in self._pull.checks}
        earlier = (check for head in self._earlier_heads for check in self._at(ChecksAt(head, may_be_gone=True)))
        absent = {_identity(check): check for check in earlier if not (check.run and check.skipped)}
        return sorted((absent[each] for each in absent.keys() - present), key=lambda check: check.name)

    @property
    def _earlier_heads(self) -> list[str]:
        """Earlier heads, newest first, back to one whose checks had ended. A head can be replaced before that."""
        entries = self._history.ever
        reviewed = {verdict.head for verdict in entries.all(Verdict) if not verdict.one_off}
        heads = dict.fromkeys(each.head for each in reversed(list(entries)) if each.head)
        found = []
        for head in (head for head in heads if head != self._pull.head):
            found.append(head)
            if head in reviewed or self._stops.retries(keys.absent(head)):
                break
        return found[:MAX_EARLIER_HEADS]

    @property
    def any_run_started(self) -> bool:
        """Whether Actions has acted on this head. A run of ours, or a skipped one, shows that too."""
        return any(run.event in _STARTED_BY_A_PULL for run in self._history.ask(RunsAt(self._pull.head)))

    @property
    def base_has_outside_ci(self) -> bool:
        tip = self._pull.base_tip
        return tip is not None and any(not check.run for check in self._at(ChecksAt(tip)))

    def _at(self, commit: ChecksAt) -> list[Check]:
        """Another commit's checks, including superseded ones. Our own and `ignored-checks` are left out."""
        return [check for check in self._history.ask(commit) if not (self._is_ours(check) or self._is_ignored(check))]

    def is_required(self, check: Check) -> bool:
        return any(_meets(check, rule) for rule in self._required)

    @property
    def our_status(self) -> Check | None:
        return next(filter(_is_our_status, self._pull.checks), None)

    def could_start(self, *commits: str) -> bool:
        """Whether a workflow in these commits runs on pull requests."""
        workflows = (workflow for commit in commits for workflow in self._history.ask(Workflows(commit)).values())
        return any(each.triggers & _STARTED_BY_A_PULL and not self._is_our_workflow(each.name) for each in workflows)

    def waiting_since(self, key: Key) -> Noted | None:
        """The entry that the wait is measured from, as a push has no time on GitHub. A held run stops the clock."""
        on_head = self._history.on_head
        since = on_head.last(Noted, key)
        return since if self._history.is_after(since, on_head.last(Asked, key.about(HELD))) else None

    def has_expired_failure(self, key: Key) -> bool:
        """Whether we have reported a failure since the last retry, and GitHub has deleted every check since then."""
        on_head = self._history.on_head
        reported = (on_head.last(Asked, key.about(topic)) for topic in ("", FAILS_ON_BASE, UPDATE, CANCELLED))
        is_reported = self._history.is_after(self._history.latest(*reported), *self._stops.retries(key))
        return is_reported and all(map(self._is_ours, self._pull.checks))

    def was_blamed_on_base(self, key: Key, check: Check) -> bool:
        """Whether we have said, since the last retry and since this check failed, that the base is at fault."""
        blamed, failed_at = self._history.on_head.last(Asked, key.about(FAILS_ON_BASE)), check.finished_at
        if not blamed or not self._history.is_after(blamed, *self._stops.retries(key)):
            return False
        return (failed_at or check.started_at or blamed.at) <= blamed.at

    @property
    def _required(self) -> list[RequiredCheck]:
        return [*map(RequiredCheck, self._config.required_checks), *self._history.ask(RequiredChecks(self._pull.base))]

    @property
    def _required_of_others(self) -> list[RequiredCheck]:
        return [rule for rule in self._required if rule.name.lower() != STATUS_CONTEXT]

    def _current(self, checks: Iterable[Check]) -> list[Check]:
        return current_checks(checks, self._run, self._is_ignored)

    def _run(self, run: int) -> Run | None:
        return self._history.ask(RunById(run))

    def _is_ignored(self, check: Check) -> bool:
        patterns = (".*".join(map(re.escape, name.split("*"))) for name in self._config.ignored_checks)
        is_named = any(re.fullmatch(pattern, check.name, re.I | re.S) for pattern in patterns)
        return is_named and not self.is_required(check)  # gate: required-beats-ignored

    def _with_its_run(self, check: Check) -> Check:
        run = self._run(check.run) if check.state == "failed" and check.run else None
        if run and run.conclusion == "cancelled":  # A job that sums up the others fails when they are cancelled.
            return replace(check, cancelled=True)
        if not run or run.conclusion not in (None, "success"):
            return check
        # In a run that succeeded, the job has `continue-on-error`, or its second attempt does not show yet.
        tolerated = run.conclusion and not self.is_required(check)
        return replace(check, state="passed" if tolerated else "pending", started_at=run.started_at)

    def _is_our_workflow(self, name: str) -> bool:
        return name.startswith(WORKFLOW_PREFIX) or (bool(name) and name == self._worker.workflow)

    def _is_ours(self, check: Check) -> bool:
        return self._is_our_workflow(check.workflow) or _is_our_status(check)


def _is_our_status(check: Check) -> bool:
    return not check.id and check.name.lower() == STATUS_CONTEXT


def _identity(check: Check) -> tuple[object, ...]:
    """A name for the check that lasts from one commit to the next.

    In Actions that is the workflow, as jobs get renamed.
    """
    return (check.source,) if check.run else (check.name.lower(), check.app, bool(check.id))


def _meets(check: Check, rule: RequiredCheck) -> bool:
    return check.name.lower() == rule.name.lower() and (not (rule.app and check.app) or rule.app == check.app)
