"""Tells whether a workflow of `init` has been edited, so that running `init` again never loses an edit.

A workflow's first line, its stamp, holds a checksum of its values and comments, without their layout and the commits of
its pins. While that matches, the file is ours to replace. Once it does not, only the pins of our actions move.
"""

import hashlib
import json
import re
from dataclasses import replace
from functools import cache
from itertools import pairwise

import yaml

from pipeline.errors import UsageError
from pipeline.protocol.labels import WORKFLOW_PREFIX
from pipeline.settings.plain_yaml import read_yaml
from pipeline.tools.onboarding.action_ref import ActionRef, parse_action, version_key
from pipeline.tools.onboarding.files import Change, diff, lines
from pipeline.tools.onboarding.pins import pins_in, with_pins, without_commits
from pipeline.tools.onboarding.render import PINS, Auth, Wiring

_STAMP = re.compile(
    r"^\ufeff?# pipeline init: action=(?P<action>\S+) auth=(?P<auth>github-token|app|pat) "
    r"identity=(?P<identity>[\w\[\]-]+) sum=(?P<sum>\w+)[ \t]*\r?\n",
    re.MULTILINE,
)


def stamped_wiring(text: str) -> Wiring | None:
    """Return the choices in a workflow's stamp, with its pin as it is now. None if it has no stamp."""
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
    # A stamp may instead hold a checksum of the exact lines. To compare that, the original pins are put back.
    as_written = with_pins(body, pins_in("\n".join(PINS.values())) | {written.repository: written})
    return stamp["sum"] not in (_checksum(body), _digest("\n".join(lines(as_written))))


def workflow_change(path: str, old: str | None, body: str, wiring: Wiring) -> Change:
    if old is None:
        return Change(path, None, _stamp(wiring, _checksum(body)) + "\n" + body)
    if not is_ours(old):
        raise UsageError(f"{path} is a workflow of your own. Rename it, and run `pipeline init` again.")
    if not (before := stamped_wiring(old)):
        return Change(path, old, old, withheld=diff(path, old, body))
    pins, present = pins_in(body), pins_in(_body(old))
    for name in (pins.keys() & present.keys()) - {wiring.action.repository}:
        version = version_key(present[name].version)
        if not version or version >= version_key(pins[name].version):
            pins[name] = present[name]  # Another action's pin moves only to a version that is known to be newer.
    body, checksum = with_pins(body, pins), _checksum(body)
    if _checksum(_body(old)) == checksum:  # Only the layout or the pins differ, so a formatter's layout can stay.
        new = _restamped(old, _stamp(wiring, checksum), pins)
    elif not is_edited(old):
        new = _stamp(wiring, checksum) + "\n" + body
    else:
        stamp = _stamp(replace(before, action=wiring.action), next(_STAMP.finditer(old))["sum"])
        new = _restamped(old, stamp, {before.action.repository: wiring.action})
        return Change(path, old, new, withheld=diff(path, _body(new), body))
    return Change(path, old, new if diff(path, old, new) else old)


def _stamp(wiring: Wiring, checksum: str) -> str:
    action = f"{wiring.action.repository}@{wiring.action.moved_from or wiring.action.sha}"
    return f"# pipeline init: action={action} auth={wiring.auth} identity={wiring.identity} sum={checksum}"


def _restamped(text: str, stamp: str, pins: dict[str, ActionRef]) -> str:
    return re.sub(r"(?m)(^\ufeff?)# pipeline init: action=[^\r\n]*", rf"\1{stamp}", with_pins(text, pins), count=1)


def _body(text: str) -> str:
    return _STAMP.sub("", text, count=1)


@cache
def _checksum(body: str) -> str:
    """Return a checksum that no formatter and no move of a pin changes. It is empty if the text is not YAML."""
    text = without_commits("\n".join(lines(body)) + "\n")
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
