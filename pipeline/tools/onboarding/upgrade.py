"""Chooses the commit that `init` pins, so that running it again never goes back to an older one unannounced."""

from importlib import metadata
from pathlib import Path

import typer

from pipeline.github import GitHub
from pipeline.settings import WORKFLOWS_FOLDER
from pipeline.tools.onboarding.action_ref import PACKAGE, ActionRef, installed_action, parse_action, version_key
from pipeline.tools.onboarding.files import read_text, stamped_wiring
from pipeline.tools.onboarding.render import EVER_CALLED, WORKFLOWS


def choose_action(root: Path, given: str | None, github: GitHub | None) -> ActionRef | None:
    """Returns what `--action` names, or else the newer of this program's commit and the one in the workflows."""
    wanted, present = parse_action(given, github) if given else installed_action(), _present_action(root)
    if not wanted or not present:
        return wanted or present
    if str(wanted) == str(present):
        return wanted if wanted.version else ActionRef(wanted.repository, wanted.sha, present.version)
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
    texts = (read_text(root, f"{WORKFLOWS_FOLDER}/{file}") or "" for file in (*WORKFLOWS, *EVER_CALLED))
    pins = (wiring.action for wiring in map(stamped_wiring, texts) if wiring)
    return max(pins, key=lambda pin: (bool(pin.moved_from), version_key(pin.version)), default=None)


def _name(action: ActionRef) -> str:
    return action.version or action.sha[:7]


def _say(text: str) -> None:
    typer.secho(text, fg="yellow")
