"""What `pipeline init` would change in a checkout. Making a proposal writes nothing."""

import re
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from functools import partial
from pathlib import Path

from pipeline.engine.session import environment
from pipeline.errors import UsageError
from pipeline.git.checkout import origins_default_branch
from pipeline.github import GitHub
from pipeline.github.policy import Policy, read_policy_unless_empty
from pipeline.github.repository import label_names
from pipeline.protocol.labels import CATALOGUE, OLD_TIMER
from pipeline.settings import ACTIONS_BOT, SETTINGS_PATH, WORKFLOWS_FOLDER, Config, parse_config
from pipeline.tools.onboarding import policy
from pipeline.tools.onboarding.action_ref import NO_PIN, ActionRef
from pipeline.tools.onboarding.files import Change, is_edited, is_ours, read_text, stamped_wiring, workflow_change
from pipeline.tools.onboarding.installed import Survey, survey_workflows
from pipeline.tools.onboarding.linters import with_linters
from pipeline.tools.onboarding.next_steps import github_token_limits, next_steps, settings_steps
from pipeline.tools.onboarding.render import (
    CALLED,
    CALLER,
    EVER_CALLED,
    KEYS,
    WORK_WITH_OIDC,
    WORKFLOWS,
    Auth,
    Wiring,
    render_settings,
    render_workflows,
)
from pipeline.tools.onboarding.toolchain import propose_toolchain
from pipeline.tools.onboarding.trust import trust_steps
from pipeline.tools.onboarding.upgrade import choose_action

Agents = tuple[str, str]  # The CLIs that write and review.
Render = Callable[[Wiring, Agents], str]  # Gives the settings as `init` would first write them.

NEEDS_AN_APP = (
    "A branch rule requires signed commits, and GitHub signs none for a personal token. Run `pipeline init --auth app`."
)
DEFAULT_AGENTS = ("claude", "codex")
UNPINNED = ActionRef("OWNER/REPO", "UNKNOWN-COMMIT")  # With this, only the settings are written.
UNKNOWN_HOME = ("OWNER/REPOSITORY", "DEFAULT-BRANCH")
CALL_BY_HAND = f"You have edited {CALLER}. Change its `uses:` as shown above, or it keeps calling the same workflow."
LOGIN_BY_HAND = (
    f"You have edited {CALLED[0]}, and it no longer fits your agents' logins or `--auth`. "
    "Change its `permissions` and `uses:` as shown above, then run `pipeline init` again."
)


@dataclass(frozen=True)
class Choices:
    """What the command line says. None leaves the choice to `init`."""

    action: str | None = None
    auth: Auth | None = None
    identity: str | None = None
    expanded: bool | None = None
    writer: str | None = None
    reviewer: str | None = None


@dataclass(frozen=True)
class Proposal:
    changes: tuple[Change, ...]
    wiring: Wiring
    config: Config
    survey: Survey
    by_hand: tuple[str, ...]
    limits: tuple[str, ...]  # What the chosen token cannot do in this repository.
    needs_signatures: bool = False  # The default branch takes only signed commits.

    def steps(self, done: Container[str] = (), publishing: list[str] | None = None) -> list[str]:
        """Return what only a person can do. The arguments are those of `next_steps`."""
        if self.wiring.action == UNPINNED:
            rest = f"For the workflows, run `pipeline init` again. {NO_PIN}"
            return [*settings_steps(self.config), "Try an issue with `pipeline rehearse`.", rest]
        return [*self.by_hand, *next_steps(self.wiring, self.config, self.survey, done, publishing)]


def checkout_root(folder: Path) -> Path:
    for candidate in (folder, *folder.parents):
        if (candidate / ".git").exists():
            return candidate
    raise UsageError(f"{folder} is not in a git repository. Run `pipeline init` in your project's checkout.")


def missing_labels(github: GitHub) -> dict[str, tuple[str, str]]:
    present = label_names(github)
    return {name: looks for name, looks in CATALOGUE.items() if name not in present}


def choose_wiring(root: Path, choices: Choices, github: GitHub | None) -> Wiring:
    """Return the choices for the workflows. Any not given stay as `init` left them, but a new install moves pins."""
    texts = [read_text(root, f"{WORKFLOWS_FOLDER}/{file}") or "" for file in WORKFLOWS]
    before, expanded = next(filter(None, map(stamped_wiring, texts)), None), choices.expanded
    if expanded is None:
        expanded = _is_expanded(texts[0]) if texts[0] else (root / WORKFLOWS_FOLDER / CALLED[0]).is_file()
    ref = choose_action(root, choices.action, github)
    if not ref and github:  # Offline, the settings alone are enough for a rehearsal.
        raise UsageError(NO_PIN)
    auth = choices.auth or (before.auth if before else Auth.GITHUB_TOKEN)
    identity = choices.identity or (before.identity if before and before.auth is auth else None)
    return with_token(Wiring(ref or UNPINNED, expanded=expanded), auth, identity)


def with_token(wiring: Wiring, auth: Auth, name: str | None) -> Wiring:
    return replace(wiring, auth=auth, identity=_identity(auth, name))


def _identity(auth: Auth, given: str | None) -> str:
    name = (given or "").strip().removeprefix("@")
    if auth is Auth.GITHUB_TOKEN:
        if name.lower() not in ("", ACTIONS_BOT):
            raise UsageError(f"GITHUB_TOKEN always writes as {ACTIONS_BOT}. Add --auth app or --auth pat.")
        return ACTIONS_BOT
    if auth is Auth.APP:
        name, suffix, wanted = name.lower().removesuffix("[bot]"), "[bot]", "the App's name as in its URL"
    else:
        suffix, wanted = "", "the login of the token's owner"
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]*", name):
        raise UsageError(f"--auth {auth} needs to know who writes. Add --identity with {wanted}.")
    return name + suffix


def propose(
    root: Path,
    wiring: Wiring,
    choices: Choices,
    github: GitHub | None,
    revise: Callable[[str, Render], str] = lambda settings, render: settings,
) -> Proposal:
    """Once written, the settings are the user's: only `revise` changes them."""
    survey = survey_workflows(root)
    rules = read_policy_unless_empty(github, wiring.identity) if github else None
    # The settings' dates are compared with GitHub's clock.
    today = (github.transport.now if github else datetime.now(UTC)).date()
    render = partial(_render, root, rules, survey, today)
    if (old := read_text(root, SETTINGS_PATH)) is None:
        settings = render(wiring, (choices.writer or DEFAULT_AGENTS[0], choices.reviewer or DEFAULT_AGENTS[1]))
    else:
        settings = revise(old, render)
    if UNPINNED.sha in settings:
        unpinned = replace(wiring, action=UNPINNED)
        settings = carried_over(settings, render(unpinned, DEFAULT_AGENTS), render(wiring, DEFAULT_AGENTS))
    config, settings_change = parse_config(settings), Change(SETTINGS_PATH, old, settings)
    if wiring.action == UNPINNED:
        return Proposal((settings_change,), wiring, config, survey, (), ())

    workflows, by_hand = _workflows(root, replace(wiring, oidc=config.uses_oidc), survey.watched)
    # On an installation that runs already, a date would stop the approved issues that wait in the queue.
    if workflows[0].old is None and not config.fix.since:
        by_hand.append(f"Add `since: {today}` under `fix` in {SETTINGS_PATH}, or old `approved` labels start agents.")
    signs = bool(rules and rules.signatures)
    if signs and wiring.auth is Auth.PAT:
        by_hand.append(NEEDS_AN_APP)
    name, branch = _home(root, github)
    if config.uses_oidc:
        by_hand += dict.fromkeys(trust_steps(config, wiring, name or UNKNOWN_HOME[0], branch or UNKNOWN_HOME[1]))
    limits = github_token_limits(config, survey, branch or "main") if wiring.auth is Auth.GITHUB_TOKEN else ()
    return Proposal((*workflows, settings_change), wiring, config, survey, tuple(by_hand), tuple(limits), signs)


def _render(root: Path, rules: Policy | None, survey: Survey, today: date, wiring: Wiring, agents: Agents) -> str:
    return render_settings(
        wiring,
        writer=agents[0],
        reviewer=agents[1],
        toolchain=with_linters(root, propose_toolchain(root)),
        commits=policy.propose_commit_settings(root, rules),
        deploy=survey.deploy,
        today=today,
    )


def carried_over(settings: str, before: str, after: str) -> str:
    """Change the settings as `before` changes to `after`, in the lines that nobody has edited. No line is added."""
    by_key = {line.partition(":")[0]: line for line in after.splitlines()}
    for line in set(before.splitlines()) - set(after.splitlines()):
        new = by_key.get(line.partition(":")[0], "").replace("\\", r"\\")
        settings = re.sub(rf"(?m)^{re.escape(line)}(\r?\n)", rf"{new}\g<1>" if new else "", settings)
    return settings


def _home(root: Path, github: GitHub | None) -> tuple[str, str]:
    """Return the repository's name and its default branch. One that is not known is empty."""
    if github:
        with suppress(UsageError):  # An empty repository has no default branch yet.
            repository = github.access.repository or github.repository()
            return repository.name, repository.default_branch
    return environment().get("GITHUB_REPOSITORY", ""), origins_default_branch(root)


def _workflows(root: Path, wiring: Wiring, watched: list[str]) -> tuple[list[Change], list[str]]:
    """Return the changes to the workflow files, and what is left for a person to do."""
    wanted = render_workflows(wiring, watched)
    # GitHub refuses to pass a secret to a workflow that does not declare it, as an edited one may not.
    olds = {path: read_text(root, path) for path, body in wanted.items() if all(key in body for key in KEYS)}
    edited = {path: text for path, text in olds.items() if text and "workflow_call:" in text and is_edited(text)}
    declared = [key for key in KEYS if all(key in text for text in edited.values())]
    rounds = edited.get(f"{WORKFLOWS_FOLDER}/{CALLED[0]}", "")
    fitting = render_workflows(wiring, watched, keys=declared, edited_rounds=rounds)
    wanted = fitting | {path: wanted[path] for path in edited}
    changes = [workflow_change(path, read_text(root, path), body, wiring) for path, body in wanted.items()]
    is_expanded = _is_expanded(changes[0].new or "")
    unneeded = [each for each in _delete(root, *EVER_CALLED) if each.path not in wanted]
    if is_expanded:  # Edited files may still call what `init` no longer writes.
        texts = "".join(each.new or "" for each in changes)
        unneeded = [each for each in unneeded if wiring.expanded and each.path not in texts]
    unneeded += _delete(root, OLD_TIMER)
    by_hand = [CALL_BY_HAND] if is_expanded != wiring.expanded else []
    if rounds and not _fits(rounds, wiring):
        by_hand.append(LOGIN_BY_HAND)
    by_hand += (f"Delete {each.path}. It is no longer needed, but has your edits." for each in unneeded if each.new)
    return [*changes, *unneeded], by_hand


def _fits(rounds: str, wiring: Wiring) -> bool:
    """Return whether this text of the rounds has the permissions that are needed. With a login, it names them all."""
    if WORK_WITH_OIDC not in rounds:
        return not wiring.oidc
    return wiring.oidc and ("contents: write" in rounds) == (wiring.auth is Auth.GITHUB_TOKEN)


def _is_expanded(caller: str) -> bool:
    """Return whether this text of pipeline.yml calls workflows in its own repository."""
    return re.search(rf"[.$]/{WORKFLOWS_FOLDER}/{CALLED[0]}", caller) is not None


def _delete(root: Path, *files: str) -> Iterator[Change]:
    """Yield a deletion of each of these workflows that `init` wrote. A file with edits stays as it is."""
    for path in (f"{WORKFLOWS_FOLDER}/{file}" for file in files):
        if (text := read_text(root, path)) and is_ours(text):
            yield Change(path, text, text if is_edited(text) else None)
