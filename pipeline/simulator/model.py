"""Everything that the simulated GitHub remembers, as plain data. Times are whole Unix seconds."""

from dataclasses import dataclass, field
from typing import Any, Literal

Json = dict[str, Any]
ROLES = ("none", "read", "triage", "write", "maintain", "admin")


@dataclass
class Readings:
    """Switches for behaviour that GitHub does not document. A lag counts the reads that see old data."""

    head_lag: int = 0
    comment_lag: int = 0
    mergeable_lag: int = 0
    deletion_events: Literal["others", "always", "never", "anonymous"] = "others"
    trim_bodies: bool = False
    bot_merges_close_issues: bool = True
    bots_push_to_forks: bool = True
    force_pushed_commits_vanish: bool = True
    bots_approve_runs: bool = True
    bots_comment_when_locked: bool = False
    known_workflow_files_pass: bool = False
    deleting_a_base_retargets: bool = False
    bots_list_teams: bool = False
    deleted_labels_are_null: bool = False
    non_null_variables_take_defaults: bool = True
    blocked_hides_behind: bool = True
    run_lag: int = 0
    filtered_runs_lag_seconds: int = 0
    merge_lag_seconds: int = 0
    workflow_scan_timeouts: int = 0
    bots_reruns_fire: bool = False
    skipped_runs_fire: bool = True
    released_runs_fire: bool = True


@dataclass
class RateLimits:
    """Budgets for each account. The defaults are those of GITHUB_TOKEN."""

    rest_per_hour: int = 1000
    graphql_per_hour: int = 1000
    writes_per_minute: int = 80
    writes_per_hour: int = 500
    secondary_status: Literal[403, 422, 429] = 403


@dataclass
class Rules:
    """A branch's protection: a ruleset, or classic protection, which admins may bypass."""

    checks: list[str] = field(default_factory=list)
    strict: bool = False
    reviews: int = 0
    queue: bool = False
    classic: bool = False
    conversations: bool = False  # Every thread has to be resolved.
    signatures: bool = False
    methods: list[str] = field(default_factory=lambda: ["merge", "squash", "rebase"])  # Only a ruleset limits them.
    last_push: bool = False  # Someone other than who pushed last has to approve the head.
    code_owners: bool = False
    linear: bool = False


@dataclass
class Account:
    login: str
    id: int
    role: str = "none"
    deleted: bool = False
    team: str | None = None  # The team that the role comes through.

    @property
    def is_bot(self) -> bool:
        return self.login.endswith("[bot]")


@dataclass
class Token:
    """A person's token acts with their role; an installation's token has `permissions` instead."""

    login: str
    permissions: dict[str, str] | None = None
    workflows: bool = True


@dataclass
class App:
    """An App that was registered from a manifest."""

    id: int
    slug: str
    name: str
    owner: str
    at: int
    manifest: Json
    client_id: str
    code: str
    public_key: str = ""  # Empty until the code is exchanged.
    installation: int | None = None

    @property
    def login(self) -> str:
        return f"{self.slug}[bot]"

    @property
    def permissions(self) -> dict[str, str]:
        return {"metadata": "read", **self.manifest.get("default_permissions", {})}


@dataclass
class Label:
    id: int
    name: str
    color: str = "ededed"
    description: str | None = None
    deleted: bool = False


@dataclass
class Edit:
    id: int
    actor: str
    at: int
    body: str


@dataclass
class TimelineItem:
    """A comment, review or event. `kind` is its GraphQL type, and `data` holds what is special to that type."""

    kind: str
    id: int
    actor: str | None
    at: int
    data: Json = field(default_factory=dict)
    body: str = ""
    edits: list[Edit] = field(default_factory=list)
    minimized: str | None = None
    reactions: list[tuple[str, str]] = field(default_factory=list)  # A login, and a content such as THUMBS_UP.

    @property
    def updated(self) -> int:
        return self.edits[-1].at if self.edits else self.at


@dataclass
class Pull:
    head_repo: str
    head_ref: str
    head: str
    base_ref: str
    base: str  # As on GitHub, it does not follow the base branch's tip.
    draft: bool = False
    maintainer_can_modify: bool = False
    previous_head: str = ""
    dropped_commits: list[str] = field(default_factory=list)
    requested_reviewers: list[str] = field(default_factory=list)
    merged_at: int | None = None
    merged_by: str | None = None
    merge_commit: str | None = None


@dataclass
class Thread:
    """An issue, or with `pull` a pull request."""

    number: int
    id: int
    actor: str
    at: int
    updated: int
    title: str
    body: str
    pull: Pull | None = None
    closed_at: int | None = None
    closed_by: str | None = None
    state_reason: str | None = None
    locked: bool = False
    lock_reason: str | None = None
    labels: list[int] = field(default_factory=list)
    assignees: list[str] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)
    timeline: list[TimelineItem] = field(default_factory=list)

    @property
    def is_open(self) -> bool:
        return self.closed_at is None

    def entries(self, kind: str) -> list[TimelineItem]:
        return [entry for entry in self.timeline if entry.kind == kind]


@dataclass
class Status:
    id: int
    actor: str
    at: int
    context: str
    state: str
    description: str | None = None
    target_url: str | None = None


@dataclass
class Check:
    """A check run. With `run`, it is a job of that workflow run."""

    id: int
    sha: str
    name: str
    at: int
    status: str = "queued"
    conclusion: str | None = None
    completed_at: int | None = None
    app: str = "github-actions"
    run: int | None = None
    attempt: int = 1
    title: str | None = None
    summary: str | None = None
    details_url: str | None = None
    log: str = ""
    external_id: str = ""


@dataclass
class Attempt:
    actor: str
    at: int
    updated: int
    status: str = "queued"
    conclusion: str | None = None


@dataclass
class Run:
    id: int
    number: int
    path: str
    name: str
    title: str
    event: str
    sha: str
    branch: str
    attempts: list[Attempt]
    inputs: dict[str, str] = field(default_factory=dict)
    # GitHub then lists the run by its title: https://github.com/scribd/github-action-datadog-reporting/pull/29
    has_run_name: bool = False


@dataclass
class Artifact:
    id: int
    run: int
    name: str
    at: int
    expires: int
    archive: str  # A zip file, in base 64.


@dataclass(frozen=True)
class Change:
    """One line of history. `head` is the pull request's true head just after the change."""

    at: int
    actor: str | None
    action: str
    number: int | None
    head: str | None
    data: Json


@dataclass
class State:
    repo: str
    default_branch: str
    created: int
    frozen_at: float | None = None
    clock_offset: float = 0
    private: bool = False
    in_organization: bool = True
    holds_first_contributions: bool = False
    private_apps: list[str] = field(default_factory=list)
    known_secrets: list[str] = field(default_factory=list)  # Push protection refuses a commit that holds one.
    withheld: list[int] = field(default_factory=list)  # The ids of what GraphQL lists as null.
    actions_may_open_pulls: bool = True
    actions_policy: Json = field(default_factory=lambda: {"enabled": True, "allowed_actions": "all"})
    selected_actions: Json = field(default_factory=dict)
    others: dict[str, str | None] = field(default_factory=dict)  # Repositories that are no forks, with their `access`.
    admins_see_ref_update_rules: bool = True
    delete_branch_on_merge: bool = False
    web_commit_signoff_required: bool = False
    merge_methods: list[str] = field(default_factory=lambda: ["merge", "squash", "rebase"])
    readings: Readings = field(default_factory=Readings)
    rate_limits: RateLimits | None = None
    last_id: int = 3_000_000_000  # Real ids have outgrown 32 bits.
    last_number: int = 0
    accounts: dict[str, Account] = field(default_factory=dict)
    tokens: dict[str, Token] = field(default_factory=dict)
    refs: dict[str, dict[str, str]] = field(default_factory=dict)  # By repository: ours, then its forks.
    tips: set[str] = field(default_factory=set)  # Every commit that a ref ever pointed to.
    labels: dict[int, Label] = field(default_factory=dict)
    threads: dict[int, Thread] = field(default_factory=dict)
    gone: dict[int, str | None] = field(default_factory=dict)  # Where an issue went; None if deleted.
    homes: dict[int, int] = field(default_factory=dict)  # From a thread's or item's id to the thread's number.
    statuses: dict[str, list[Status]] = field(default_factory=dict)
    checks: dict[int, Check] = field(default_factory=dict)
    runs: dict[int, Run] = field(default_factory=dict)
    artifacts: dict[int, Artifact] = field(default_factory=dict)
    attachments: dict[str, str] = field(default_factory=dict)  # In base 64, by the end of their address.
    rules: dict[str, Rules] = field(default_factory=dict)
    queue: list[int] = field(default_factory=list)
    rulesets: dict[int, tuple[str, str]] = field(default_factory=dict)  # Those made over REST: name and branch.
    secrets: list[str] = field(default_factory=list)
    secret_values: dict[str, str] = field(default_factory=dict)  # Of those that were stored over REST.
    apps: dict[str, App] = field(default_factory=dict)  # By slug.
    variables: dict[str, str] = field(default_factory=dict)
    disabled_workflows: list[str] = field(default_factory=list)
    lags: dict[str, int] = field(default_factory=dict)
    spent: dict[str, list[int]] = field(default_factory=dict)  # A budget's reset time and points used.
    history: list[Change] = field(default_factory=list)
