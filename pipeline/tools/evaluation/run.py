"""An evaluation from start to end: find the tasks, rehearse each, and judge its patches."""

import math
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pipeline.agents.clis import display_name
from pipeline.engine.session import environment
from pipeline.errors import PipelineError, UsageError
from pipeline.github import GitHub, connect
from pipeline.messages.costs import dollars
from pipeline.messages.escape import one_line
from pipeline.messages.parts import counted, listed
from pipeline.settings import SETTINGS_PATH, Config
from pipeline.stages.costs import SMALLEST_BUDGET
from pipeline.tools.evaluation import report
from pipeline.tools.evaluation.attempt import NoFairTry, OutOfBudget, Rehearsal
from pipeline.tools.evaluation.conditions import conditions_of
from pipeline.tools.evaluation.exposure import refuse_if_exposed
from pipeline.tools.evaluation.history import History, PastFix
from pipeline.tools.evaluation.judge import Tested, run_tests
from pipeline.tools.evaluation.records import Attempt, Record, Records, home_of, open_records
from pipeline.tools.evaluation.score import Score, Scored
from pipeline.tools.evaluation.texts import text_of
from pipeline.tools.onboarding.proposal import checkout_root
from pipeline.tools.rehearsal.narrator import Narrator
from pipeline.tools.rehearsal.rehearsal import settings_in

MAX_TASKS = 1000
MAX_BROKEN = 10  # Commits in a row. After that, today's commands probably do not fit the older history.
JUDGE = "judge"

_GIVEN_AWAY = "the earlier history holds the same tests"
_BROKEN = "`setup` or `fix.verify` fails on the real commit"
_NO_TASK_BEFORE = {
    Tested.PASSES: "the tests pass without the fix",
    Tested.NOT_SET_UP: "`setup` fails without the fix",
    Tested.FAILS: "",
}


@dataclass(frozen=True)
class Evaluation:
    history: History
    config: Config
    github: GitHub | None
    records: Records
    budget: float | None
    narrator: Narrator
    score: Score

    def run(self, last: int) -> None:
        score = self.score
        try:
            for fix, record in self._tasks():
                if not record.attempt:
                    self.narrator.heading(f"Task {len(score.tasks) + 1} of {last}: {fix.commit[:7]}")
                    record.attempt = self._rehearse(fix, record)
                    self.records.save(record)
                self._judge(fix, record, record.attempt)
                score.tasks.append(Scored(record, record.attempt, self.records.folder_of(record)))
                self._tell(score.tasks[-1], last)
                if len(score.tasks) == last:
                    return
        except OutOfBudget:
            score.stopped = "budget"
            return
        except BaseException as error:
            score.stopped = "failure" if isinstance(error, Exception) else "interrupted"
            raise
        finally:
            score.spent = self.records.spent
        if not score.tasks:
            raise PipelineError(
                "No past commit changes both code and tests, with tests that fail before it and pass after it. "
                "Check `fix.test-paths`, `setup` and `fix.verify`."
            )
        self.narrator.note(f"Only {counted(len(score.tasks), 'task')} could be found.")

    # Finding the tasks.

    def _tasks(self) -> Iterator[tuple[PastFix, Record]]:
        # The fault may be this machine's, so these are not remembered until an older commit has shown that it works.
        broken: list[Record] = []
        for fix in self.history.past_fixes():
            record = self.records.of(fix.commit, fix.subject)
            if not (record.is_task or record.passed_over):
                record.passed_over = self._why_no_task(fix, record)
                record.is_task = not record.passed_over
                if record.passed_over:
                    self.narrator.event(JUDGE, f"passes it over: {record.passed_over}")
                if record.passed_over == _BROKEN:
                    broken.append(record)
                elif record.passed_over != _GIVEN_AWAY:
                    while broken:
                        self.records.save(broken.pop())
                    self.records.save(record)
            if record.is_task:
                yield fix, record
                continue
            self.score.passed_over.append(record)
            if len(broken) == MAX_BROKEN:
                log = self.records.folder_of(record) / "real-commit.txt"
                self.narrator.note(f"The search ends: {_BROKEN}, {MAX_BROKEN} times in a row. See {log}", "yellow")
                return

    def _why_no_task(self, fix: PastFix, record: Record) -> str:
        with self.narrator.working(JUDGE, f"tries {fix.commit[:7]}: {one_line(fix.subject, 100)}"):
            if self.history.gives_away(fix):  # gate: eval-given-away
                return _GIVEN_AWAY
            if not self._real_commit_passes(fix, record):
                return _BROKEN
            log = self.records.folder_of(record) / "old-code.txt"
            return _NO_TASK_BEFORE[run_tests(self.history, fix, self.history.under_test(fix), log)]

    def _real_commit_passes(self, fix: PastFix, record: Record) -> bool:
        log = self.records.folder_of(record) / "real-commit.txt"
        return run_tests(self.history, fix, self.history.after(fix), log) is Tested.PASSES

    # One task.

    def _rehearse(self, fix: PastFix, record: Record) -> Attempt:
        if self.budget is not None and self.budget - self.records.spent.counted < SMALLEST_BUDGET:
            raise OutOfBudget
        rehearsal = Rehearsal(self.records, record, self.budget)
        attempt = rehearsal.play(self.history, fix, text_of(fix, self.github), self.config, self.narrator)
        if rehearsal.ended_in_failure:
            self._check_machine(fix, record)
        return attempt

    def _judge(self, fix: PastFix, record: Record, attempt: Attempt) -> None:
        for patch in (each for each in attempt.patches if each.passes is None):
            file = self.records.folder_of(record) / patch.file
            with self.narrator.working(JUDGE, f"runs the tests of {fix.commit[:7]} on {file.name}"):
                tree = self.history.under_test(fix, file.read_bytes())
                tested = run_tests(self.history, fix, tree, file.with_suffix(".txt"), by_agent=True)
            if tested is Tested.NOT_SET_UP:
                self._check_machine(fix, record)
            patch.passes = tested is Tested.PASSES
            self.records.save(record)

    def _check_machine(self, fix: PastFix, record: Record) -> None:
        """Raises if the real commit now fails too. A registry that is down must not count against the agents."""
        with self.narrator.working(JUDGE, "checks that the real commit still passes"):
            if not self._real_commit_passes(fix, record):
                log = self.records.folder_of(record) / "real-commit.txt"
                raise NoFairTry(f"The real commit passed before, and fails now. See {log}")

    def _tell(self, task: Scored, last: int) -> None:
        so_far = f"{self.score.resolved.part} resolved so far"
        spent = f"cost {task.attempt.cost.bill.text}, time {report.clock(task.attempt.seconds)}"
        what = f"{task.record.commit[:7]}: {report.result_of(task)}, {spent}"
        self.narrator.note(f"[{len(self.score.tasks)}/{last}] {what}; {so_far}.", "bold")


def evaluate(last: int, budget: float | None, fresh: bool, as_json: bool) -> None:
    """Runs an evaluation and prints its score. Whatever would spoil the score is refused before any agent is paid."""
    if not 1 <= last <= MAX_TASKS:
        raise UsageError(f"--last is {last}. Give a number from 1 to {MAX_TASKS:,}.")
    if budget is not None and not SMALLEST_BUDGET <= budget < math.inf:
        raise UsageError(f"--budget is {budget:g}. Give a number of dollars, from {SMALLEST_BUDGET} up.")
    root = checkout_root(Path.cwd())
    config = settings_in(root)
    if not config.fix.verify:
        raise UsageError(f"{SETTINGS_PATH}: fix.verify is empty, so no patch can be judged. Put your tests there.")
    if config.paused:
        raise UsageError(f"{SETTINGS_PATH}: paused: no agent would run. Remove it; that needs no commit.")
    environ, home = environment(), home_of(root)
    github = connect(environ) if environ["GITHUB_TOKEN"] and environ.get("GITHUB_REPOSITORY") else None
    narrator = Narrator(brief=True)
    narrator.console.stderr = True
    with tempfile.TemporaryDirectory(prefix="pipeline-history-") as folder:
        history = History(root, config, Path(folder))
        conditions = conditions_of(history, config, github.name if github else None)
        with open_records(home, conditions, fresh) as (records, differences):
            is_confined = config.sandbox != "none"
            if is_confined:
                refuse_if_exposed(history, config, Path(folder), records.folder)
            score = Score(records.folder, _agents(config), is_confined)
            evaluation = Evaluation(history, config, github, records, budget, narrator, score)
            _introduce(evaluation, differences)
            try:
                evaluation.run(last)
            finally:  # What has been paid for is shown after Ctrl-C too.
                report.show(score, as_json)


def _agents(config: Config) -> dict[str, str]:
    return {
        name: " ".join(filter(None, (display_name(agent), agent.model, agent.effort)))
        for name, agent in config.agents.items()
    }


def _introduce(evaluation: Evaluation, differences: list[str]) -> None:
    note, config, records = evaluation.narrator.note, evaluation.config, evaluation.records
    note("Your agents redo past fixes on a simulated GitHub. The real commits' tests judge their patches.")
    if records.are_resumed:
        note(f"This continues from {records.folder}, and repeats no task. To start again, pass --fresh.")
    elif differences:
        note(f"This starts again, since the last evaluation differs in {listed(differences)}.")
    if not evaluation.github:
        note("With no token for a repository on GitHub, each task's text is the commit's message: the easier test.")
    if evaluation.budget is None:
        note(f"Each task may cost up to {dollars(config.limits.usd_per_issue)}. To limit the sum, pass --budget.")
    else:
        note(f"The budget is {dollars(evaluation.budget)}, of which {dollars(records.spent.counted)} is spent.")
        note("A command agent does not count towards it, and a model without a price counts as an expensive one.")
    if not evaluation.score.is_confined:
        note(report.UNCONFINED, "yellow")
