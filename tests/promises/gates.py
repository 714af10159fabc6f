"""What has to be true before a merge, and before work on an issue. Each function gives what is lacking."""

from tests.promises import stops
from tests.promises.approves import approves
from tests.promises.checks import unchecked
from tests.promises.past import ENDS_EPOCH, label_as_command
from tests.promises.verdicts import verdicts_since, won

_SHIP_OPTIONS = ("delete-branch", "deploy", "preview", "release", "notify", "none")


def merge_lacks(item, head):
    """The promise that a merge of this commit would break, and how."""
    since = max(item.last(*ENDS_EPOCH), item.restart)
    verdicts = verdicts_since(item, since)
    if item.base != item.past.sim.state.default_branch:
        return 1, f"its base was {item.base}"
    if item.damaged:
        return 1, "a record had been edited or deleted"
    if why := unchecked(item, head):
        return 1, why
    own = [each for each in verdicts if each.head == head]
    if own and own[-1].doubt:
        return 1, own[-1].doubt
    if not own or not own[-1].passed:
        return 1, "no passing verdict stood for it"
    commands = [command for command in ship_commands(item, since) if _approves(item, command, head, verdicts)]
    if not commands:
        return 1, "no maintainer had approved it"
    if item.held:
        return 3, "it was on hold"
    if stops.typed(item, "review", after=own[-1].began):
        return 3, "a maintainer had asked for another review"
    why = _stopped(item, commands[-1])
    return (3, why) if why else None


def _stopped(item, ship):
    """How a maintainer has ended or suspended this approval, or None."""
    if ship.position < _withdrawal(item):
        return "the approval had been withdrawn"
    last = stops.last_ship(item)
    if last != ship and not (ship.is_approve and (not last or last.position < ship.position)):
        return "a later `ship` had replaced the approval"
    if stops.closes(item, after=item.last("ReopenedEvent")):
        return "a maintainer had typed `close`"
    if stops.changes_are_requested(item, ship):
        return "a maintainer had requested changes"
    if stops.is_paused(item, ship):
        return "a maintainer's comment had paused the early approval"
    return None


def ship_commands(item, since):
    commands = item.commands("ship", after=since)
    for position, change in item.labellings("ship")[-1:]:
        if change.action == "LabeledEvent" and position > since and item.past.by_maintainer(position, change):
            commands.append(label_as_command(position, change))
    return sorted([*commands, *approves(item, since)], key=lambda command: command.position)


def _approves(item, command, head, verdicts):
    """Whether this `ship` is for this commit, or for one that our repairs and merges of the base led on from."""
    past = item.past
    rule = past.setting("merge", "require-sha", default="forks")
    if not {*command.rest} <= {command.sha, *_SHIP_OPTIONS}:
        return False
    if command.sha:
        approved = {change.head for _, change in item.changes if change.head.startswith(command.sha)}
    elif rule == "always" or (rule == "forks" and item.pull.head_repo != past.sim.repo):
        return False
    else:
        before = [
            each
            for each in verdicts
            if each.position <= command.position and not (command.is_label and each.at >= command.at)
        ]
        approved = {each.head for each in before[-1:] if each.passed and command.reviewed in (None, each.head)}
    if any(not each.passed and each.position > command.position and won(item, each) for each in verdicts):
        return False
    for record in item.records("prepared", after=item.restart):
        commit, parent = record.data["commit"], record.data["parent"]
        pushed = any(change.head == commit for _, change in item.changes)
        if record.data["task"] in ("repair", "update") and pushed and past.git.parents(commit)[0] == parent:
            approved |= {commit} if parent in approved else set()
    return head in approved


def _withdrawal(item):
    """The position of the last change that takes an approval back."""
    holds = (position for position, change in item.labellings("hold") if change.action == "LabeledEvent")
    fixes = (command.position for command in stops.typed(item, "fix"))
    return max([item.last("ClosedEvent"), stops.last_removal(item, "ship"), *holds, *fixes])


def work_lacks(issue):
    """Why nobody with the right to do so wanted this issue worked on."""
    past = issue.past
    if not issue.is_open:
        return 3, "the issue was closed"
    edits = [p for p, c in issue.all("BodyEdited", "RenamedTitleEvent") if not past.by_maintainer(p, c)]
    grants = []
    for label in ("approved", "ready-fix"):
        events = issue.labellings(label)
        removed = stops.last_removal(issue, label)
        for position, change in events:
            entitled = past.by_maintainer(position, change) or (label == "ready-fix" and past.by_identity(change))
            grants += [position] if entitled and change.action == "LabeledEvent" and position > removed else []
        if label == "approved":
            grants += (command.position for command in issue.commands("fix", "plan", "retry", after=removed))
    routed = [r.position for r in issue.records("triage") if r.data.get("labels", {}).get("ready-fix")]
    grants += routed if not issue.labellings("ready-fix") else []
    return None if max(grants, default=-1) > max(edits, default=-1) else (3, "no maintainer's approval stood")
