"""Work orders and their results: all that crosses between the jobs that can write and those that run code."""

import re
from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import AliasChoices, Field

from pipeline.protocol.keys import Key
from pipeline.protocol.links import Link, Miss
from pipeline.protocol.model import Model
from pipeline.protocol.proofs import MAX_SCRIPT_CHARS, Duty, Proof, ProofRun, Proven
from pipeline.protocol.tasks import Stage, Task
from pipeline.protocol.text import sha256
from pipeline.protocol.usage import MAX_ROWS, Usage

Sha = Annotated[str, Field(pattern=r"^[0-9a-f]{40}$")]
Severity = Literal["P0", "P1", "P2", "P3"]
DeadEndReason = Literal["missing-plan", "invalid-decision", "not-reproducible", "scope", "needs-choice"]

# What the agent's command for its tests, or else `fix.verify`, does on the old code with the change's tests put in.
OldCode = Literal["untried", "passes", "fails", "not loaded", "fails anyway"]

MAX_FINDINGS = 50
MAX_REFUSED_HOSTS = 10
MAX_REMAINING_CHARS = 2000
PLACEHOLDER = "PP_PULL_NUMBER"  # What an agent writes for the number of a pull request that is not open yet.
VERIFY_CHECK, REPRODUCTION_CHECK = "fix.verify", "the reproduction"  # Their names among a head's checks.


def repeats(passed: Iterable[str]) -> tuple[str, ...]:
    """The commands of `fix.verify` that a check need not run again. It saw the tree, but not yet its commit."""
    return tuple(command for command in passed if not re.search(r"\bgit\b|commit", command))


class Finding(Model):
    severity: Severity
    title: str
    body: str
    path: str | None = None
    line: int | None = None
    follow_up: bool = False
    proof: ProofRun | None = None
    by: tuple[str, ...] = ()  # Who found it, if there were several reviewers.

    @property
    def failing_proof(self) -> ProofRun | None:
        return self.proof if self.proof and self.proof.fails_as_claimed else None

    @property
    def place(self) -> tuple[str, int]:
        return self.path or "", self.line or 0

    def is_same_as(self, other: "Finding") -> bool:
        """Whether both are the same finding. The reviewer is told to keep a finding's title."""
        return self.path == other.path and self.title.casefold().split() == other.title.casefold().split()


class Suggestion(Model):
    """What should stand in the place of some lines, of which the first is a finding's."""

    path: str
    line: int
    last_line: int
    text: str


class Passage(Model):
    """Text from outside, for a prompt. The heading is ours; the text is data and is fenced."""

    heading: str
    text: str
    by_stranger: bool = False  # Someone who is no maintainer wrote or edited it, or their code printed it.
    links: tuple[Link, ...] = ()  # The job that runs the agent fetches these.


class Patch(Model):
    """The changes of the order's pull request, for git to apply to a base: backwards or forwards, as `task` says."""

    task: Literal[Task.REVERT, Task.CHERRY_PICK] = Task.REVERT  # A stored order may name none, and is then a revert.
    title: str
    merge: Sha  # The commit with which the pull request was merged.
    head: Sha
    commits: tuple[Sha, ...]  # The pull request's own commits, as GitHub lists them.


class Origin(Model):
    """The lease under which a piece of work was done, and so where its result is stored."""

    lease: int  # The id of the entry that started this work.
    key: Key
    worker: str
    run: int | None = None
    attempt: int | None = None


class NotesAt(Model):
    """The work whose stored result holds an agent's notes for the next agent."""

    origin: Origin
    # With these the notes need no receipt, which would take three more requests.
    order_sha256: str
    checksum: str


class Handover(Model):
    """What one agent leaves for the next. It is in no comment."""

    task: Task
    notes: str = ""
    trial_edit: str = ""  # The triage's, as a patch.

    @property
    def checksum(self) -> str:
        return sha256(self.model_dump_json())


class BaseRun(Model):
    """How `fix.verify` did on the base."""

    commit: Sha
    result: Literal["passes", "fails", "flaky"]
    seconds: int = Field(ge=0, le=1_000_000)

    @property
    def in_words(self) -> str:
        did = {"passes": "pass", "fails": "fail", "flaky": "fail once and then pass"}[self.result]
        return f"On the base, without any change, they {did}. They take {self.seconds} s."


class Brief(Model):
    """What a rule has to say about a piece of work. The rest of its order follows from the lease."""

    commit: Sha  # Where the worktree starts, and the first parent of any new commit.
    merge_base: bool = False  # Merge `base` into `commit`; it becomes the second parent.
    # The work starts from this patch, applied to `commit`. A stored order may have it under the name `reverts`.
    patch: Patch | None = Field(default=None, validation_alias=AliasChoices("patch", "reverts"))
    passages: tuple[Passage, ...] = ()  # The issue, the triage, maintainers' notes, logs, check results...
    findings: tuple[Finding, ...] = ()  # To fix, or to put to the reviewer again.
    duties: tuple[Duty, ...] = ()  # The proofs that a change has to pass.
    reproduced_on_commit: ProofRun | None = None  # The triage's own run, if that was on this very commit.
    passed: tuple[str, ...] = ()  # The commands of `fix.verify` that have passed on this commit's tree.
    base_run: BaseRun | None = None  # What earlier work has seen, perhaps of an earlier base.
    notes_at: NotesAt | None = None
    has_options: bool = False  # The triage offers numbered options.
    verifies: bool = False  # Run `fix.verify` and the required proofs on `commit`, before the project's commands.
    compares: Proof | None = None  # Run this on `commit`, and on the base without the change.
    reviewers: tuple[str, ...] = ()  # The names of the reviewers, if there are several.
    is_strangers_code: bool = False  # The reviewer must not run it.
    runs_proofs: bool = False  # Run the proofs that a reviewer gives.
    last_reviewed: Sha | None = None  # The commit that `findings` were about.
    focus: str = ""  # A maintainer's instruction, which outranks the rest.
    plan_file: str | None = None  # To write (plan), or to follow (fix).
    trailers: tuple[str, ...] = ()  # Whole lines for the commit, beside those that name the agent.
    branch: str = ""  # For the subject of a merge.
    placeholders: tuple[str, ...] = ()  # The files in which to fill in the pull request's number.
    subject: str = ""  # For that commit.


class Order(Brief, Origin):
    format: Literal[1] = 1
    repository: str
    number: int
    stage: Stage
    task: Task
    agent: str | None = None  # A key of `agents`.
    base: Sha  # The base branch's tip: the diff's other side, and the source of review guidelines.
    default: Sha  # The default branch's tip: the source of prompt overrides.
    base_branch: str = ""  # The names under which the clone shows `base` and `default`.
    default_branch: str = ""
    is_backport: bool = False  # The base is a branch that a maintainer named, and no pull request's.
    pull_ref: str | None = None  # Where to fetch `commit` from, if it is a pull request's head.
    settings: str  # The text of the settings file at `default`.
    budget_usd: float | None = None
    # If the last attempt stopped at a base that fails `fix.verify`: what has started this one.
    red_base: Literal["moved", "retried"] | None = None
    earlier: tuple[Origin, ...] = ()  # The attempts that a change may continue from, newest first.

    @property
    def links(self) -> list[Link]:
        return [link for passage in self.passages for link in passage.links]

    @property
    def has_strangers_text(self) -> bool:
        return any(each.by_stranger for each in self.passages) or any(each.by_stranger for each in self.links)

    @property
    def trusted(self) -> str:
        """The commit that maintainers have merged, whose `setup` and instructions are trusted.

        That is the default branch, or the branch that a backport goes into.
        """
        is_merged = self.base_branch == self.default_branch or self.is_backport
        return self.base if is_merged else self.default  # gate: trusted-base

    @property
    def origin(self) -> Origin:
        return Origin(lease=self.lease, key=self.key, worker=self.worker, run=self.run, attempt=self.attempt)


class OwnTests(Model):
    """The agent's command for the tests that its change adds or edits, as it ran on the change."""

    command: str = Field(max_length=MAX_SCRIPT_CHARS)
    passes: bool
    output: str = ""


class OldTests(Model):
    """A failure of `fix.verify` on the change, with the base's versions of these files."""

    paths: tuple[str, ...]
    command: str
    log: str
    has_ended: bool = True


class Undone(Model):
    """What undoing each part of the change has shown."""

    unnoticed: tuple[str, ...] = ()  # Places, as `path:lines`.
    untried: int = 0
    may_be_more: bool = False  # There were too many to count.


class Evidence(Model):
    verified: tuple[str, ...] = ()  # The `fix.verify` commands that passed on this very tree.
    flaky: tuple[str, ...] = ()  # The commands that passed only when they were run again.
    refreshed: tuple[str, ...] = ()  # The files of the change that `fix.lock` or `setup` wrote.
    dropped: tuple[str, ...] = ()  # Tracked files that `setup` rewrites in any case, which is left out.
    tests: tuple[str, ...] = ()  # The test files that the change touches.
    has_inline_tests: bool = False  # It touches none, but adds tests to source files.
    left_out: tuple[str, ...] = ()  # New files in the agent's clone that `fix.verify` writes too.
    deleted_tests: tuple[str, ...] = ()
    altered_inline_tests: tuple[str, ...] = ()  # Source files in which it changes or removes lines of a test.
    own_tests: OwnTests | None = None
    old_tests: OldTests | None = None
    undone: Undone = Undone()
    base_run: BaseRun | None = None
    old_code: OldCode = "untried"
    old_code_log: str = ""
    proofs: tuple[Proven, ...] = ()  # One for each of the order's required proofs.
    proof_wrong: str = ""  # Why the agent holds one of them to be wrong.


class Difference(Model):
    """A file that a repair changes, where an earlier approval does not cover that repair."""

    path: str
    why: Literal["not in the diff", "not in conflict", "test", "test set-up", "also changed"]


class Changed(Model):
    kind: Literal["changed"] = "changed"
    commit: Sha
    title: str
    summary: str
    evidence: Evidence = Evidence()
    option: int | None = None  # The one of the triage's options that the agent says it built.
    # After a rework. An empty text leaves things as they are. A new pull request's description defaults to `summary`.
    replies: dict[int, str] = Field(default={})  # By the id of a thread.
    pull_title: str = ""
    description: str = ""
    commit_body: str = ""  # It defaults to `summary`.
    remaining: str = ""  # What a fix leaves of its issue, which then stays open.
    # The trusted job fills these in, whatever the work's job says.
    differences: tuple[Difference, ...] = ()
    placeholders: tuple[str, ...] = ()


class GaveUp(Model):
    """A dead end: the agent says so, an empty change, `verify` still failing, or a protected path."""

    kind: Literal["gave up"] = "gave up"
    reason: DeadEndReason
    summary: str
    log: str = ""
    used_up_tries: bool = False  # The agent took its change to be complete each time, and none passed.


class Reviewed(Model):
    kind: Literal["reviewed"] = "reviewed"
    findings: tuple[Finding, ...] = Field(max_length=MAX_FINDINGS)
    on_changed_lines: tuple[int, ...] = ()  # Indexes of the findings that can appear inline.
    suggestions: tuple[Suggestion, ...] = ()
    diff_id: str  # The same for the same change, whatever it is based on.
    folders: dict[str, int] = Field(default={})  # Changed files by top folder, such as "src/"; root files by name.
    unseen: tuple[str, ...] = ()  # The changed files whose content the reviewer was not shown.
    more_unseen: int = 0  # How many more there are than `unseen` has room for.


class Triaged(Model):
    kind: Literal["triaged"] = "triaged"
    category: str  # The agent's `class`, in lower case: bug, enhancement, question, documentation...
    route: Literal["ready-fix", "needs-decision", "manual"]
    plan: str
    reproduction: str = ""
    cause: str = ""
    size: Literal["small", "medium", "large"] | None = None
    reproduced: bool | None = None  # None here and below if the agent did not say.
    proof: ProofRun | None = None
    changes_behaviour: bool | None = None
    options: tuple[str, ...] = Field(default=(), max_length=3)
    recommend: int | None = None
    plan_file: str | None = None
    base_run: BaseRun | None = None


class Wrote(Model):
    """Release notes, or a diagnosis."""

    kind: Literal["wrote"] = "wrote"
    text: str


class CommandOutcome(Model):
    name: str
    passed: bool  # A failure is run again once before it counts.
    log: str = ""
    fails_on_base: bool = False


class Ran(Model):
    kind: Literal["ran"] = "ran"
    outcomes: tuple[CommandOutcome, ...]
    compared: Proven | None = None


class Failed(Model):
    kind: Literal["failed"] = "failed"
    why: str
    # "outage" may pass. A "fault" of the set-up will not, nor will an item that is "unfit" as it stands.
    # "answer" is one that could not be used. "tries" are used up, and `fix.fallback` takes over.
    # `fix.verify` fails without the change too: on the "base", or only where a branch that is "behind" left it.
    cause: Literal["outage", "fault", "unfit", "answer", "stale", "base", "behind", "tries"] = "outage"
    model_unavailable: bool = False  # The "outage" is the vendor's, and no time-out or crash of the agent.
    ran_no_agent: bool = False


Outcome = Changed | GaveUp | Reviewed | Triaged | Wrote | Ran | Failed


class Progress(Model):
    """What a later attempt at a change can continue from."""

    patch: str = ""  # The SHA-256 of change.patch. Empty if there is none, or a secret was taken out of it.
    notes: str = ""


class Result(Model):
    format: Literal[1] = 1
    order: str  # The SHA-256 of the order's file.
    outcome: Outcome = Field(discriminator="kind")
    cost: float | None = Field(default=None, ge=0, allow_inf_nan=False)  # In dollars; None if unknown.
    usage: tuple[Usage, ...] = Field(default=(), max_length=MAX_ROWS)
    progress: Progress | None = None
    missed: dict[str, Miss] = Field(default={})  # The addresses of the links that could not be fetched.
    handover: Handover | None = None
    refused_hosts: tuple[str, ...] = Field(default=(), max_length=MAX_REFUSED_HOSTS)
