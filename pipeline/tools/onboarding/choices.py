"""Chooses the commit, the token and the layout of the workflows, from the command line and what is installed."""

import re
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path

import typer

from pipeline.errors import UsageError
from pipeline.github import GitHub
from pipeline.settings import ACTIONS_BOT, WORKFLOWS_FOLDER
from pipeline.tools.onboarding.action_ref import NO_PIN, PACKAGE, ActionRef, installed_action, parse_action, version_key
from pipeline.tools.onboarding.files import read_text
from pipeline.tools.onboarding.render import ALL_CALLED, ROUNDS_FILE, WORKFLOWS, Auth, Wiring
from pipeline.tools.onboarding.stamp import stamped_wiring
from pipeline.tools.onboarding.workflow_changes import is_expanded

UNPINNED = ActionRef("OWNER/REPO", "UNKNOWN-COMMIT")  # With this, only the settings are written.


@dataclass(frozen=True)
class Choices:
    """What the command line says. None leaves the choice to `init`."""

    action: str | None = None
    auth: Auth | None = None
    identity: str | None = None
    expanded: bool | None = None
    writer: str | None = None
    reviewer: str | None = None


def choose_wiring(root: Path, choices: Choices, github: GitHub | None) -> Wiring:
    """Return the choices for the workflows. Those not given stay as they are, but a newer program moves the pin."""
    texts = [read_text(root, f"{WORKFLOWS_FOLDER}/{file}") or "" for file in WORKFLOWS]
    before = next(filter(None, map(stamped_wiring, texts)), None)
    expanded = choices.expanded
    if expanded is None:
        expanded = is_expanded(texts[0]) if texts[0] else (root / WORKFLOWS_FOLDER / ROUNDS_FILE).is_file()
    ref = _choose_action(root, choices.action, github)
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


def _choose_action(root: Path, given: str | None, github: GitHub | None) -> ActionRef | None:
    """Returns what `--action` names, or else the newer of this program's commit and the one in the workflows."""
    wanted = parse_action(given, github) if given else installed_action()
    present = _present_action(root)
    if not wanted or not present:
        return wanted or present
    if str(wanted) == str(present):
        return wanted if wanted.version else replace(wanted, version=present.version)
    version = wanted.version or ("" if given else metadata.version(PACKAGE))
    ours, theirs = version_key(version), version_key(present.version)
    is_order_known = bool(ours and theirs and ours != theirs)
    is_older = ours < theirs if is_order_known else wanted.sha == present.moved_from
    if wanted.repository.lower() != present.repository.lower():
        _say(f"The pin moves from {present.repository} to {wanted.repository}.")
    elif is_older and not given:
        _say(f"The pin stays at {_name(present)}, since this program is older. Upgrade the program to match.")
        return present
    elif is_older:
        _say(f"The pin goes back from {_name(present)} to {_name(wanted)}, as --action asks.")
    elif not is_order_known:
        _say(f"The pin moves from {_name(present)} to {_name(wanted)}, which may be older.")
    return wanted


def _present_action(root: Path) -> ActionRef | None:
    """Returns the newest pin in the workflows. A bot may have moved it in only one of them so far."""
    texts = (read_text(root, f"{WORKFLOWS_FOLDER}/{file}") or "" for file in (*WORKFLOWS, *ALL_CALLED))
    pins = (wiring.action for wiring in map(stamped_wiring, texts) if wiring)
    return max(pins, key=lambda pin: (bool(pin.moved_from), version_key(pin.version)), default=None)


def _name(action: ActionRef) -> str:
    return action.version or action.sha[:7]


def _say(text: str) -> None:
    typer.secho(text, fg="yellow")
