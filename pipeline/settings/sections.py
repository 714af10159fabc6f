"""The settings in `.github/pipeline.yml`: one class for each section."""

import re
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from pipeline.settings import values
from pipeline.settings.clis import CLIS, CliName
from pipeline.settings.logins import LOGIN_KEYS, LOGINS, Login
from pipeline.settings.values import Amount, Count, Many, Section, Text, Tries, Words, choose, one_of
from pipeline.settings.wire_formats import WireFormat

SETTINGS_PATH = ".github/pipeline.yml"
WORKFLOWS_FOLDER = ".github/workflows"
# GITHUB_TOKEN's account. What it does starts no workflow, and neither does the end of a run that it dispatched.
ACTIONS_BOT = "github-actions[bot]"

ShipOption = Literal["delete-branch", "deploy", "preview", "release", "notify"]
SHIP_OPTIONS: tuple[ShipOption, ...] = get_args(ShipOption)
AgentAuth = Literal["api-key", "bearer", "oauth", "oidc", "bedrock", "vertex", "azure"]

_OWN_FILES = (
    f"/{SETTINGS_PATH}",
    "/.github/pipeline",
    "/.github/actions/pipeline-toolchain",
    f"/{WORKFLOWS_FOLDER}/pipeline.yml",
    f"/{WORKFLOWS_FOLDER}/pipeline-*.yml",
)
_GOOGLE_PROVIDER = r"projects/\d+/locations/[\w-]+/workloadIdentityPools/[\w-]+/providers/[\w-]+"
_GUIDELINES = (
    *("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md"),
    *("CONTRIBUTING.md", ".github/CONTRIBUTING.md", "docs/CONTRIBUTING.md"),
)
_TEST_PATHS = (
    *("test/", "tests/", "__tests__/", "testdata/"),
    *("test_*.py", "*_test.py", "conftest.py", "*.test.*", "*.spec.*", "*_test.go", "*_spec.rb"),
)


class Price(Section):
    input: Amount = Field(description="Dollars for a million tokens of input.")
    cached: Amount | None = Field(default=None, description="Dollars for a million cached tokens. Default: `input`.")
    output: Amount = Field(description="Dollars for a million tokens of output, thinking included.")


class AgentSettings(Section):
    cli: Annotated[CliName, one_of(*CLIS)] | None = Field(
        default=None, description="The coding agent to run. Give this or `command`."
    )
    command: values.Arguments = Field(default=(), description="Your own agent: a program and its arguments.")
    model: values.Word | None = Field(default=None, description="The model. Empty leaves it to the agent.")
    effort: values.Word | None = Field(default=None, description="The reasoning effort, in the CLI's words.")
    base_url: values.Url | None = Field(default=None, description="A gateway in place of the vendor's API.")
    auth: Annotated[AgentAuth, one_of(*get_args(AgentAuth))] = Field(
        default="api-key", description="How the key is sent, or where to log in without one."
    )
    price: Price | None = Field(
        default=None, description="`{input, cached, output}` in dollars a million tokens. Default: the list price."
    )
    region: values.HostPart | None = Field(default=None, description="For `bedrock` and `vertex`.")
    role: values.Role | None = Field(default=None, description="For `bedrock`: the ARN of the role to assume.")
    project: values.Id | None = Field(default=None, description="For `vertex`: the project's id.")
    provider: values.Provider | None = Field(
        default=None, description="For `vertex`, and `oidc` with OpenAI: the workload identity provider."
    )
    service_account: values.Id | None = Field(default=None, description="For `vertex` and `oidc`: whom to act as.")
    resource: values.HostPart | None = Field(default=None, description="For `azure`: the Foundry resource's name.")
    tenant: values.Id | None = Field(default=None, description="For `azure`: the tenant's id.")
    client: values.Id | None = Field(default=None, description="For `azure`: the application's client id.")
    organization: values.Id | None = Field(default=None, description="For `oidc` with Anthropic: its id.")
    rule: values.Id | None = Field(default=None, description="For `oidc` with Anthropic: the federation rule's id.")
    workspace: values.Id | None = Field(default=None, description="For `oidc` with Anthropic, if the rule has several.")
    audience: values.Word | None = Field(default=None, description="The OIDC token's audience, if not the usual one.")
    login_url: values.LoginUrl | None = Field(
        default=None, description="A host in place of the vendor's token service."
    )

    @property
    def login(self) -> Login | None:
        return next((login for login in LOGINS.get(self.auth, ()) if self.cli in login.routes), None)

    @property
    def wire_format(self) -> WireFormat:
        return self.login.routes[self.cli or ""] if self.login else CLIS[self.cli or ""].wire_format

    @property
    def token_audience(self) -> str:
        return self.audience or (self.login.audience.format(provider=self.provider or "PROVIDER") if self.login else "")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if bool(self.cli) == bool(self.command):
            raise ValueError("give either `cli` or `command`, as in {cli: claude}.")
        return self

    @model_validator(mode="after")
    def _fitting_login(self) -> Self:
        if self.auth in LOGINS and not self.login:
            served = ", ".join(cli for login in LOGINS[self.auth] for cli in login.routes)
            raise KeyFault("auth", f"`{self.auth}` does not serve this agent. Use it with one `cli` of: {served}.")
        own = self.login.keys if self.login else ()
        for key in (key for key in LOGIN_KEYS if getattr(self, key) and key not in own):
            remedy = f"Use only: {', '.join(map(values.spelling, own))}." if own else "Remove it, or change `auth`."
            raise KeyFault(values.spelling(key), f"it means nothing to this agent with `auth: {self.auth}`. {remedy}")
        if self.auth == "vertex" and self.provider and not re.fullmatch(_GOOGLE_PROVIDER, self.provider):
            whole = "projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/NAME"
            raise KeyFault("provider", f"`{self.provider:.100}` is not its whole name. Write {whole}.")
        return self


class Runnable(Section):
    """A shell command or a workflow of the project's own."""

    name: Text = Field(default="", description="What people see. Default: the command or the file's name.")
    run: values.Command | None = Field(default=None, description="A shell command. Give this or `workflow`.")
    workflow: values.WorkflowFile | None = Field(
        default=None, description="A workflow to dispatch. It must declare the input `sha`."
    )

    @classmethod
    def _complete(cls, settings: dict[str, Any]) -> dict[str, Any]:
        if ("run" in settings) == ("workflow" in settings):
            raise ValueError("give either `run` or `workflow`, as in {run: pytest} or {workflow: ci.yml}.")
        name = str(settings.get("run") or str(settings.get("workflow")).rpartition("/")[2])
        return {"name": " ".join(name.split())[:80] or "unnamed", **settings}


def _runnable(given: Any) -> Any:
    if not isinstance(given, str):
        return given
    return {"workflow" if re.fullmatch(r"\S+\.ya?ml", given.strip()) else "run": given}


Runnables = Many[Annotated[Runnable, BeforeValidator(_runnable)]]


class TriageSettings(Section):
    agent: Text = Field(default="", description="The agent that triages. Default: `fix.agent`.")
    auto: bool = Field(default=False, description="Triage every new issue, and not only approved ones.")


class FixSettings(Section):
    agent: Text = Field(default="", description="The agent that writes changes. Default: the first agent.")
    fallback: Text | None = Field(
        default=None, description="The agent that starts afresh when `fix.agent` cannot finish."
    )
    since: values.Day | None = Field(
        default=None, description="Approvals and labels from before this date start nothing."
    )
    verify: Many[values.Command] = Field(default=(), description="Shell commands that must pass before any push.")
    verify_tries: Tries = Field(default=3, description="How many tries the agent gets to pass `verify`.")
    test_paths: values.PathPatterns = Field(
        default=_TEST_PATHS, description="Test files, as in .gitignore. They are also run on the old code."
    )
    rework: Annotated[Literal["own", "all"], one_of("own", "all")] = Field(
        default="own", description="Whose pull requests are reworked automatically."
    )
    max_repairs: Count = Field(default=3, description="Repairs of failed checks or conflicts, for each PR.")
    guidelines: values.RelativePaths = Field(
        default=_GUIDELINES,
        description="Conventions for the agent. All that exist go into its prompt.",
    )
    title_pattern: values.RegularExpression | None = Field(
        default=None, description="A regular expression that an agent's commit subjects and PR titles must match."
    )
    line_width: Annotated[int, Field(ge=40, le=1_000_000)] | None = Field(
        default=None, description="Wraps the bodies of commits at this width, and folds long trailers."
    )
    sign: Annotated[Literal["auto", "always", "never"], one_of("auto", "always", "never")] = Field(
        default="auto", description="When GitHub signs our commits. `auto` is where a branch rule asks."
    )
    sign_off: values.Person | None = Field(
        default=None, description="`Name <address>`, for a `Signed-off-by` trailer. Also an unsigned commit's author."
    )
    lock: Many[values.Command] = Field(
        default=(), description="Shell commands that refresh lock files on a change. What they write is committed."
    )


class ReviewSettings(Section):
    scope: Annotated[Literal["own", "maintainers", "all"], one_of("own", "maintainers", "all")] = Field(
        default="maintainers", description="Whose pull requests are followed automatically."
    )
    authors: Words[values.Login] = Field(default=(), description="More logins to follow, such as `dependabot[bot]`.")
    since: values.Day | None = Field(default=None, description="Older pull requests are followed only on request.")
    reviewers: dict[str, values.Reviewers] = Field(
        default={},
        description="The reviewer, or a list of up to five, for each author: `*`, `agent`, `agent|model` or "
        "`agent|model|effort`. Default: another agent than the author, if there is one.",
    )
    skip_paths: values.PathPatterns = Field(
        default=(), description="Patterns, as in .gitignore. The reviewer is told of these files, but not shown them."
    )
    block_at: Annotated[Literal["P0", "P1", "P2", "P3"], one_of("P0", "P1", "P2", "P3")] = Field(
        default="P1", description="Findings of this severity or worse block the merge."
    )
    max_reviews: Tries = Field(default=3, description="Reviews of one PR before a maintainer must decide.")
    principles: Words[values.Name] = Field(
        default=("correctness", "tests"), description="The sets of review principles to apply."
    )
    guidelines: values.RelativePaths = Field(
        default=(".github/review.md", ".coda/review.md"),
        description="Your own review rules. The first that exists is used.",
    )


class MergeSettings(Section):
    method: Annotated[Literal["squash", "merge", "rebase"], one_of("squash", "merge", "rebase")] = Field(
        default="squash", description="How pull requests are merged."
    )
    defaults: Words[Annotated[ShipOption, one_of(*SHIP_OPTIONS)]] = Field(
        default=(), description="The options of the `ship` label, and of a bare `/pipeline ship`."
    )
    require_sha: Annotated[Literal["forks", "always", "never"], one_of("forks", "always", "never")] = Field(
        default="forks", description="When an approval must name its commit."
    )
    ship_on_approve: bool = Field(
        default=False, description="A maintainer's Approve is a bare `/pipeline ship` for the commit that it names."
    )
    up_to_date: bool = Field(
        default=False, description="Merge only a head that contains the base's tip, with or without a branch rule."
    )
    blocking_labels: values.Labels = Field(
        default=("do-not-merge*", "wip", "blocked"),
        description="Labels that suspend an approval. `*` is any text. Letter case, spaces, `-` and `_` do not matter.",
    )

    @classmethod
    def _complete(cls, settings: dict[str, Any]) -> dict[str, Any]:
        # As in `/pipeline ship none`.
        is_none = str(settings.get("defaults")).lower() in ("none", "['none']")
        return {**settings, "defaults": ()} if is_none else settings


class Limits(Section):
    agent_minutes: Amount = Field(default=30, gt=0, description="The time for one piece of work, with your commands.")
    checks_minutes: Amount = Field(
        default=60, gt=0, description="The wait for checks, a deploy or GitHub before we ask a person."
    )
    settle_seconds: Count = Field(default=120, description="The wait for checks that have not yet appeared.")
    open_fixes: Count = Field(default=3, description="Issues in work or with an open PR of ours, at once.")
    usd_per_issue: Amount = Field(default=25, description="The cost of one issue with its PR, in dollars.")
    agent_runs_per_day: Count = Field(default=50, description="Agent runs a day in the whole repository.")


class Config(Section):
    """The settings of Patch Pipeline."""

    agents: dict[values.Name, AgentSettings] = Field(
        min_length=1, description="The agents, under names of your choice."
    )
    paused: bool = Field(default=False, description="Take pull requests out of any merge queue, and then do nothing.")
    sandbox: Annotated[Literal["bubblewrap", "none"], one_of("bubblewrap", "none")] = Field(
        default="bubblewrap", description="What confines agents, `setup` and `verify`."
    )
    sandbox_env: Words[values.Variable] = Field(
        default=(), description="Names of the job's variables that pass into the sandbox."
    )
    language: Text = Field(default="English", description="The language of the agents' prose.")
    maintainers: Words[values.Login] = Field(
        default=(), description="Who decides. Empty means everyone with write access."
    )
    notify: Words[values.Mention] = Field(
        default=(), description="Who is mentioned when the pipeline waits for a person."
    )
    identities: Words[values.Login] = Field(
        default=(ACTIONS_BOT,),
        min_length=1,
        description="The accounts whose records count. Keep the old one after a change of token.",
    )
    plans_dir: values.RelativePath = Field(default="docs/plans", description="The folder of plan files.")
    service_ports: Words[values.Port] = Field(
        default=(), description="Loopback ports of the job's services that the sandbox may reach."
    )
    network: Words[values.Host] = Field(
        default=(), description="Hosts that agents may reach. `*` is any text; a lone `*` is the job's own network."
    )
    mcp: dict[values.ServerName, values.Server] = Field(
        default={}, description="MCP servers, as `NAME: [program, arguments...]`. Each starts in the agent's sandbox."
    )
    setup: Many[values.Command] = Field(default=(), description="Shell commands run before an agent or a `run` entry.")
    protected_paths: values.PathPatterns = Field(
        default=(".github/**",),
        description="Patterns, as in .gitignore. A change to them, or to the pipeline's own files, is never pushed.",
    )
    fix: FixSettings = Field(default={}, validate_default=True, description="Writing and reworking changes.")
    triage: TriageSettings = Field(default={}, validate_default=True, description="Analysing issues.")
    review: ReviewSettings = Field(default={}, validate_default=True, description="Reviewing pull requests.")
    checks: Runnables = Field(default=(), description="Commands or workflows that must pass before a review.")
    required_checks: Many[Text] = Field(
        default=(), description="Names of GitHub checks that must appear, beside the branch's own rules."
    )
    ignored_checks: Many[Text] = Field(
        default=(), description="Names of GitHub checks that count for nothing unless required. `*` is any text."
    )
    premerge: Runnables = Field(default=(), description="Commands or workflows run once for each approved commit.")
    merge: MergeSettings = Field(default={}, validate_default=True, description="Approving and merging.")
    deploy: Runnables = Field(default=(), description="Workflows that the `deploy` option runs.")
    preview: Runnables = Field(default=(), description="Workflows that the `preview` option runs.")
    release: Runnables = Field(default=(), description="Workflows that the `release` option runs.")
    limits: Limits = Field(default={}, validate_default=True, description="Bounds on time and cost.")

    @property
    def uses_oidc(self) -> bool:
        return any(agent.login for agent in self.agents.values())

    @property
    def plans_prefix(self) -> str:
        """What the path of every plan file starts with."""
        return f"{self.plans_dir}/"

    @property
    def own_files(self) -> tuple[str, ...]:
        """Patterns for the files that say how agents are run and judged. No setting lets an agent change them."""
        guidelines = ("/" + re.sub(r"[*?\[]", r"\\\g<0>", path) for path in self.review.guidelines)
        return (*_OWN_FILES, *guidelines)

    def workflows_for(self, option: str) -> list[str]:
        """Returns the workflow files that the option `deploy`, `preview` or `release` runs."""
        listed = {"deploy": self.deploy, "preview": self.preview, "release": self.release}[option]
        return [each.workflow for each in listed if each.workflow]

    @field_validator("fix", "triage")
    @classmethod
    def _resolve_agent(cls, section: FixSettings | TriageSettings, info: ValidationInfo) -> Section:
        if not (agents := info.data.get("agents")):
            return section  # The fault in `agents` is reported on its own.
        default = info.data["fix"].agent if "fix" in info.data else next(iter(agents))
        return section.model_copy(update={"agent": _agent(section.agent or default, agents, "agent")})

    @field_validator("fix")
    @classmethod
    def _resolve_fallback(cls, fix: FixSettings, info: ValidationInfo) -> FixSettings:
        if not (fix.fallback and (agents := info.data.get("agents"))):
            return fix
        fallback = _agent(fix.fallback, agents, "fallback")
        if fallback == fix.agent:
            raise KeyFault("fallback", f"`{fallback}` is `fix.agent` already. Name another agent, or remove this.")
        return fix.model_copy(update={"fallback": fallback})

    @field_validator("review")
    @classmethod
    def _resolve_reviewers(cls, review: ReviewSettings, info: ValidationInfo) -> ReviewSettings:
        if not (agents := info.data.get("agents")):
            return review
        rows = {}
        for author, reviewers in review.reviewers.items():
            name, *details = (part.strip() for part in author.split("|"))
            if len(details) > 2 or not all(details):
                raise KeyFault("reviewers", f"`{author}` is no author. Write *, or agent|model|effort.")
            row = "*" if author.strip() == "*" else "|".join([_agent(name, agents, "reviewers"), *details])
            if row in rows:
                raise KeyFault("reviewers", f"`{row}` is given twice. Keep one of them.")
            rows[row] = tuple(dict.fromkeys(_agent(each, agents, "reviewers") for each in reviewers))
        return review.model_copy(update={"reviewers": rows})

    @field_validator("checks", "premerge", "deploy", "preview", "release")
    @classmethod
    def _check_runnables(cls, entries: tuple[Runnable, ...], info: ValidationInfo) -> tuple[Runnable, ...]:
        names = set()
        for entry in entries:
            if entry.run and info.field_name not in ("checks", "premerge"):
                raise ValueError("`run` is not allowed here. Move the command to a workflow: `workflow: FILE`.")
            if entry.name in names:
                raise ValueError(f"two entries are called `{entry.name}`. Give each its own `name`.")
            names.add(entry.name)
        return entries


class KeyFault(ValueError):
    """A fault in one key of the section that is being validated."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(problem)
        self.key = key


def _agent(name: str, agents: dict[str, AgentSettings], key: str) -> str:
    try:
        return choose(name, agents, "one of `agents`")
    except ValueError as error:
        raise KeyFault(key, str(error)) from None
