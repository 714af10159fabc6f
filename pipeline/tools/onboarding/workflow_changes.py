"""Which workflow files `init` writes and deletes, given those that a person has edited."""

import re
from collections.abc import Iterator
from pathlib import Path

from pipeline.protocol.labels import OLD_TIMER
from pipeline.settings import WORKFLOWS_FOLDER
from pipeline.tools.onboarding.files import Change, read_text
from pipeline.tools.onboarding.render import (
    ALL_CALLED,
    CALLER,
    KEYS,
    ROUNDS_FILE,
    WORK_WITH_OIDC,
    Auth,
    Wiring,
    render_workflows,
)
from pipeline.tools.onboarding.stamp import is_edited, is_ours, workflow_change

_ROUNDS_PATH = f"{WORKFLOWS_FOLDER}/{ROUNDS_FILE}"
_CALL_BY_HAND = f"You have edited {CALLER}. Change its `uses:` as shown above, or it keeps calling the same workflow."
_LOGIN_BY_HAND = (
    f"You have edited {ROUNDS_FILE}, and it no longer fits your agents' logins or `--auth`. "
    "Change its `permissions` and `uses:` as shown above, then run `pipeline init` again."
)


def change_workflows(root: Path, wiring: Wiring, watched: list[str]) -> tuple[list[Change], list[str]]:
    """Return the changes to the workflow files, pipeline.yml's first, and what is left for a person to do."""
    wanted = render_workflows(wiring, watched)
    edited = _edited_callees(root, wanted)
    # GitHub refuses to pass a secret to a workflow that does not declare it, as an edited one may not.
    declared = [key for key in KEYS if all(key in text for text in edited.values())]
    fitting = render_workflows(wiring, watched, keys=declared, edited_rounds=edited.get(_ROUNDS_PATH, ""))
    wanted = fitting | {path: wanted[path] for path in edited}
    changes = [workflow_change(path, read_text(root, path), body, wiring) for path, body in wanted.items()]

    stays_expanded = is_expanded(changes[0].new or "")
    unneeded = [each for each in _delete(root, *ALL_CALLED) if each.path not in wanted]
    if stays_expanded:  # Edited files may still call what `init` no longer writes.
        texts = "".join(each.new or "" for each in changes)
        unneeded = [each for each in unneeded if wiring.expanded and each.path not in texts]
    unneeded += _delete(root, OLD_TIMER)

    by_hand = [_CALL_BY_HAND] if stays_expanded != wiring.expanded else []
    if _ROUNDS_PATH in edited and not _fits(edited[_ROUNDS_PATH], wiring):
        by_hand.append(_LOGIN_BY_HAND)
    by_hand += (f"Delete {each.path}. It is no longer needed, but has your edits." for each in unneeded if each.new)
    return [*changes, *unneeded], by_hand


def _edited_callees(root: Path, wanted: dict[str, str]) -> dict[str, str]:
    """Return the present text of each called workflow that takes the model keys and has been edited."""
    texts = {path: read_text(root, path) for path, body in wanted.items() if all(key in body for key in KEYS)}
    return {path: text for path, text in texts.items() if text and "workflow_call:" in text and is_edited(text)}


def _fits(rounds: str, wiring: Wiring) -> bool:
    """Return whether this text of pipeline-rounds.yml grants what the agents' logins and the token need."""
    if WORK_WITH_OIDC not in rounds:
        return not wiring.oidc
    return wiring.oidc and ("contents: write" in rounds) == (wiring.auth is Auth.GITHUB_TOKEN)


def is_expanded(caller: str) -> bool:
    """Return whether this text of pipeline.yml calls workflows in its own repository."""
    return re.search(rf"[.$]/{_ROUNDS_PATH}", caller) is not None


def _delete(root: Path, *files: str) -> Iterator[Change]:
    """Yield a deletion of each of these workflows that `init` wrote. A file with edits stays as it is."""
    for path in (f"{WORKFLOWS_FOLDER}/{file}" for file in files):
        if (text := read_text(root, path)) and is_ours(text):
            yield Change(path, text, text if is_edited(text) else None)
