"""Decides what to do with each file, so that running `init` again never loses an edit.

A workflow's first line holds a checksum of its values and comments, without their layout and the commits of its pins.
While that matches, the file is ours to replace. Once it does not, only the pins of our own actions are moved.
"""

import difflib
import hashlib
import json
import re
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from pathlib import Path

import yaml

from pipeline.errors import UsageError
from pipeline.protocol.labels import WORKFLOW_PREFIX
from pipeline.settings.plain_yaml import read_yaml
from pipeline.tools.onboarding.action_ref import ActionRef, parse_action, version_key
from pipeline.tools.onboarding.pins import pins_in, with_pins, without_commits
from pipeline.tools.onboarding.render import PINS, Auth, Wiring

_STAMP = re.compile(
    r"^\ufeff?# pipeline init: action=(?P<action>\S+) auth=(?P<auth>github-token|app|pat) "
    r"identity=(?P<identity>[\w\[\]-]+) sum=(?P<sum>\w+)[ \t]*\r?\n",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Change:
    path: str
    old: str | None
    new: str | None  # None if the file is to be deleted.
    withheld: str = ""  # A diff from `new` to what `init` would write, had the file no edits.

    @property
    def diff(self) -> str:
        return _diff(self.path, self.old or "", self.new or "")


def read_text(root: Path, path: str) -> str | None:
    """Return the file's text with its own line ends, or None if there is no such file."""
    try:
        return (root / path).read_bytes().decode()
    except FileNotFoundError:
        return None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}. Fix that, and try again.") from None


def write(root: Path, change: Change) -> None:
    """Apply the change. The text goes through a second file, so that a full disk leaves the old one whole."""
    target = (root / change.path).resolve()
    draft = target.with_name(f".{target.name}.new")
    try:
        if change.new is None:
            (root / change.path).unlink()
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(change.new.encode())
        draft.replace(target)
    except OSError as error:
        raise UsageError(f"{change.path} cannot be written: {error.strerror}. Fix that, and try again.") from None


def stamped_wiring(text: str) -> Wiring | None:
    """Return the choices with which `init` wrote a workflow, with its pin as it is now. None if no line names them."""
    if not (stamp := _STAMP.search(text)):
        return None
    written = parse_action(stamp["action"])
    action = pins_in(_body(text)).get(written.repository, written)
    action = replace(action, moved_from=written.sha if action.sha != written.sha else "")
    return Wiring(action, Auth(stamp["auth"]), stamp["identity"])


def is_ours(text: str) -> bool:
    return bool(_STAMP.search(text) or re.search(rf"^\ufeff?name:\s*[\"']?{WORKFLOW_PREFIX}", text, re.MULTILINE))


def is_edited(text: str) -> bool:
    if not (stamp := _STAMP.search(text)):
        return True
    body, written = _body(text), parse_action(stamp["action"])
    # The first release's checksum is of the very lines, so the pins that it wrote are put back.
    as_written = with_pins(body, pins_in("\n".join(PINS.values())) | {written.repository: written})
    return stamp["sum"] not in (_checksum(body), _digest("\n".join(_lines(as_written))))


def workflow_change(path: str, old: str | None, body: str, wiring: Wiring) -> Change:
    if old is None:
        return Change(path, None, _stamp(wiring, _checksum(body)) + "\n" + body)
    if not is_ours(old):
        raise UsageError(f"{path} is a workflow of your own. Rename it, and run `pipeline init` again.")
    if not (before := stamped_wiring(old)):
        return Change(path, old, old, withheld=_diff(path, old, body))
    pins, present = pins_in(body), pins_in(_body(old))
    for name in pins.keys() & present.keys() - {wiring.action.repository}:
        if not () < version_key(present[name].version) < version_key(pins[name].version):
            pins[name] = present[name]  # Another action's pin moves only to a version that is known to be newer.
    body, checksum = with_pins(body, pins), _checksum(body)
    if _checksum(_body(old)) == checksum:  # It says the same, so the layout that a formatter gave it can stay.
        new = _restamped(old, _stamp(wiring, checksum), pins)
    elif not is_edited(old):
        new = _stamp(wiring, checksum) + "\n" + body
    else:
        stamp = _stamp(replace(before, action=wiring.action), next(_STAMP.finditer(old))["sum"])
        new = _restamped(old, stamp, {before.action.repository: wiring.action})
        return Change(path, old, new, withheld=_diff(path, _body(new), body))
    return Change(path, old, new if _diff(path, old, new) else old)


def _stamp(wiring: Wiring, checksum: str) -> str:
    action = f"{wiring.action.repository}@{wiring.action.moved_from or wiring.action.sha}"
    return f"# pipeline init: action={action} auth={wiring.auth} identity={wiring.identity} sum={checksum}"


def _restamped(text: str, stamp: str, pins: dict[str, ActionRef]) -> str:
    return re.sub(r"(?m)(^\ufeff?)# pipeline init: action=[^\r\n]*", rf"\1{stamp}", with_pins(text, pins), count=1)


def _body(text: str) -> str:
    return _STAMP.sub("", text, count=1)


def _lines(text: str) -> list[str]:
    return text.removeprefix("\ufeff").splitlines()


@cache
def _checksum(body: str) -> str:
    """Return a checksum that no formatter and no move of a pin changes. It is empty if the text is not YAML."""
    text = without_commits("\n".join(_lines(body)) + "\n")
    try:
        document = read_yaml(text, "")
        spans = [(token.start_mark.index, token.end_mark.index) for token in yaml.scan(text)]
    except (UsageError, yaml.YAMLError):
        return ""
    # What lies between YAML's tokens is white space and comments. So is the rest of the line after a `|` or `>`.
    gaps = (text[end:start] for (_, end), (start, _) in pairwise(spans))
    headers = (text[start:end].partition("\n")[0] for start, end in spans if text[start:end][:1] in ("|", ">"))
    comments = re.findall("#(.*)", "\n".join((*gaps, *headers)))
    return _digest(json.dumps([document, sorted(comment.split() for comment in comments)], sort_keys=True))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _diff(path: str, old: str, new: str) -> str:
    return "\n".join(difflib.unified_diff(_lines(old), _lines(new), f"a/{path}", f"b/{path}", lineterm=""))
