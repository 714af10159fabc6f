"""Messages about the approval and the merge."""

from datetime import datetime

from pipeline.messages.escape import code, line, log_block
from pipeline.messages.parts import listed, paragraphs, short
from pipeline.messages.stops import RETRY
from pipeline.protocol.steps import Wait

_OPTIONS = {
    "delete-branch": "deletes the branch",
    "deploy": "deploys",
    "preview": "publishes a preview",
    "release": "publishes a release",
    "notify": "tells you when all is done",
}


def offer(sha: str | None, available: tuple[str, ...], defaults: tuple[str, ...]) -> Wait:
    ship = f"/pipeline ship {sha[:12]}" if sha else "/pipeline ship"
    alone = f"merges and {listed([_OPTIONS[option] for option in defaults])}" if defaults else "only merges"
    none = " `none` only merges." if defaults else ""
    every = f"```\n{ship} {' '.join(available)}\n```"
    detail = paragraphs(f"Alone, that {alone}.{none} To choose, keep the options you want:", every)
    return Wait("maintainer", "Ready to ship.", f"Type `{ship}` to merge.", detail)


def behind(base: str) -> Wait:
    why = f"This has to be up to date with {code(base)} before it can merge."
    return Wait("maintainer", why, "Update the branch; the new commit needs its own approval.", kind="problem")


def in_line(number: int) -> Wait:
    return Wait("pipeline", f"Waiting for #{number} to merge, as branches are brought up to date one at a time.")


def computing(until: datetime) -> Wait:
    return Wait("GitHub", "GitHub is working out whether this can merge.", until=until)


def merging(head: str, approver: str) -> str:
    return f"Merging {short(head)}, as approved by {line(approver)}."


def status_line(approved: bool) -> str:
    return "Checked, reviewed and approved" if approved else "Waiting for checks, review and a maintainer's approval"


def merge_refused(reason: str) -> Wait:
    why = f"GitHub refused the merge: {line(reason, 300)}"
    detail = log_block(reason) if len(reason) > 300 else ""
    return Wait("maintainer", why, f"Remove the obstacle, then type {RETRY}.", detail, "problem")


def in_merge_queue() -> Wait:
    return Wait("GitHub", "In the merge queue.")


def left_merge_queue(reason: str) -> Wait:
    why = f"This left the merge queue without a merge{f': {line(reason)}' if reason else ''}."
    return Wait("maintainer", why, f"Type {RETRY} to queue it again, or `/pipeline fix <note>`.", kind="problem")
