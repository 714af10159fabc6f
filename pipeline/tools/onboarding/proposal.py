"""What `pipeline init` would change in a checkout. Making a proposal writes nothing."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from pipeline.errors import UsageError
from pipeline.github import GitHub
from pipeline.github.policy import Policy
from pipeline.settings import ACTIONS_BOT, SETTINGS_PATH, WORKFLOWS_FOLDER, parse_config
from pipeline.tools.onboarding import policy
from pipeline.tools.onboarding.action_ref import NO_PIN
from pipeline.tools.onboarding.files import Change, is_edited, is_ours, read_text, stamped_wiring, workflow_change
from pipeline.tools.onboarding.installed import survey_workflows
from pipeline.tools.onboarding.linters import with_linters
from pipeline.tools.onboarding.next_steps import next_steps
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

NEEDS_AN_APP = (
    "A branch rule requires signed commits, and GitHub signs none for a personal token. "
    "Run `pipeline init --auth app --identity NAME`."
)
UNKNOWN_HOME = ("OWNER/REPOSITORY", "DEFAULT-BRANCH")
CALL_BY_HAND = f"You have edited {CALLER}. Change its `uses:` as shown above, or it keeps calling the same workflow."
LOGIN_BY_HAND = (
    f"You have edited {CALLED[0]}, and it no longer fits your agents' logins or `--auth`. "
    "Change its `permissions` and `uses:` as shown above, then run `pipeline init` again."
)


@dataclass(frozen=True)
class Proposal:
    changes: tuple[Change, ...]
    steps: tuple[str, ...]  # What only a person can do.


def checkout_root(folder: Path) -> Path:
    for candidate in (folder, *folder.parents):
        if (candidate / ".git").exists():
            return candidate
    raise UsageError(f"{folder} is not in a git repository. Run `pipeline init` in your project's checkout.")


def choose_wiring(
    root: Path,
    action: str | None,
    auth: Auth | None,
    identity: str | None,
    expanded: bool | None = None,
    github: GitHub | None = None,
) -> Wiring:
    """Return the choices for the workflows. Any not given stay as `init` left them, but a new install moves pins."""
    texts = [read_text(root, f"{WORKFLOWS_FOLDER}/{file}") or "" for file in WORKFLOWS]
    before = next(filter(None, map(stamped_wiring, texts)), None)
    if expanded is None:
        expanded = _is_expanded(texts[0]) if texts[0] else (root / WORKFLOWS_FOLDER / CALLED[0]).is_file()
    if not (ref := choose_action(root, action, github)):
        raise UsageError(NO_PIN)
    auth = auth or (before.auth if before else Auth.GITHUB_TOKEN)
    identity = identity or (before.identity if before and before.auth is auth else None)
    return Wiring(ref, auth, _identity(auth, identity), expanded)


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
    *,
    writer: str,
    reviewer: str,
    rules: Policy | None = None,
    now: datetime | None = None,
    home: Callable[[], tuple[str, str]] = lambda: UNKNOWN_HOME,
) -> Proposal:
    """`home` gives the repository's name and its default branch."""
    survey = survey_workflows(root)
    today = (now or datetime.now(UTC)).date()
    old = read_text(root, SETTINGS_PATH)
    settings = old
    if settings is None:  # Once written, the settings are the user's alone.
        settings = render_settings(
            wiring,
            writer=writer,
            reviewer=reviewer,
            toolchain=with_linters(root, propose_toolchain(root)),
            commits=policy.propose_commit_settings(root, rules),
            deploy=survey.deploy,
            today=today,
        )
    config = parse_config(settings)
    workflows, by_hand = _workflows(root, replace(wiring, oidc=config.uses_oidc), survey.watched)
    # On an installation that runs already, a date would stop the approved issues that wait in the queue.
    if workflows[0].old is None and not config.fix.since:
        by_hand.append(f"Add `since: {today}` under `fix` in {SETTINGS_PATH}, or old `approved` labels start agents.")
    if rules and rules.signatures and wiring.auth is Auth.PAT:
        by_hand.append(NEEDS_AN_APP)
    if config.uses_oidc:
        by_hand += dict.fromkeys(trust_steps(config, wiring, *home()))
    steps = next_steps(wiring, config, survey)
    return Proposal((*workflows, Change(SETTINGS_PATH, old, settings)), (*by_hand, *steps))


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
    unneeded = [each for each in _delete_called_workflows(root) if each.path not in wanted]
    if is_expanded:  # Edited files may still call what `init` no longer writes.
        texts = "".join(each.new or "" for each in changes)
        unneeded = [each for each in unneeded if wiring.expanded and each.path not in texts]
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


def _delete_called_workflows(root: Path) -> Iterator[Change]:
    """Yield a deletion of each file that `--expanded` wrote. A file with edits stays as it is."""
    for path in (f"{WORKFLOWS_FOLDER}/{file}" for file in EVER_CALLED):
        if (text := read_text(root, path)) and is_ours(text):
            yield Change(path, text, text if is_edited(text) else None)
