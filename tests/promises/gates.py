"""What has to be true before a merge, and before work on an issue. Each function gives what is lacking."""

from tests.promises import carrying, harmless, other_pulls, stops
from tests.promises.approves import approves
from tests.promises.checks import unchecked
from tests.promises.past import ENDS_EPOCH, label_as_command
from tests.promises.verdicts import verdicts_since, won


def merge_lacks(item, head):
    """The promise that a merge of this commit would break, and how."""
    since = max(item.last(*ENDS_EPOCH), item.restart)
    verdicts = verdicts_since(item, since)
    if item.base not in other_pulls.may_merge_into(item):
        return 1, f"its base was {item.base}"
    if other_pulls.outlived_its_source(item):
        return 3, "the bot's pull request had been closed or replaced"
    if item.damaged:
        return 1, "a record had been edited or deleted"
    if why := unchecked(item, head):
        return 1, why
    own = [each for each in verdicts if each.head == head]
    if own and own[-1].doubt:
        return 1, own[-1].doubt
    if not own or not own[-1].passed:
        return 1, "no passing verdict stood for it"
    commands = [command for command in ship_commands(item, since) if head in _covered(item, command, verdicts)]
    if not commands:
        return 1, "no maintainer had approved it"
    if why := _covered(item, commands[-1], verdicts)[head]:
        return 1, f"the approval was for an earlier commit, and the pipeline had since {why}"
    if label := harmless.blocking_label(item):
        return 3, f"the label `{label}` blocked it"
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
    if what := harmless.objection(item, ship):
        return f"a maintainer had done something that is not harmless: {what}"
    return None


def ship_commands(item, since):
    commands = item.commands("ship", after=since)
    for position, change in item.labellings("ship")[-1:]:
        if change.action == "LabeledEvent" and position > since and item.past.by_maintainer(position, change):
            commands.append(label_as_command(position, change))
    return sorted([*commands, *approves(item, since)], key=lambda command: command.position)


def _covered(item, command, verdicts):
    """The commit that this `ship` is for, and those that our repairs and merges of the base made of it.

    Each has the reason why the approval does not carry over to it, or None.
    """
    past = item.past
    rule = past.setting("merge", "require-sha", default="forks")
    if command.has_unknown_options:
        return {}
    if command.sha:
        approved = {change.head for _, change in item.changes if change.head.startswith(command.sha)}
    elif rule == "always" or (rule == "forks" and item.pull.head_repo != past.sim.repo):
        return {}
    else:
        before = [
            each
            for each in verdicts
            if each.position <= command.position and not (command.is_label and each.at >= command.at)
        ]
        approved = {each.head for each in before[-1:] if each.passed and command.reviewed in (None, each.head)}
        # The word that the limit of reviews is reached offers a `ship` too, which buys one more.
        stops_at = [each for each in item.records("asked") if each.position < command.position]
        stops_at = [each for each in stops_at if each.data.get("shown")]
        for limit in [each for each in stops_at if each.data.get("key", "").endswith("/limit")][-1:]:
            if all(each.position < limit.position for each in before):
                approved = {limit.data["head"]}
    if any(not each.passed and each.position > command.position and won(item, each) for each in verdicts):
        return {}
    covered, origins = dict.fromkeys(approved), {commit: commit for commit in approved}
    for record in item.records("prepared", after=item.restart):
        commit, parent = record.data["commit"], record.data["parent"]
        pushed = commit not in covered and any(change.head == commit for _, change in item.changes)
        follows = pushed and parent in covered and past.git.parents(commit)[0] == parent
        if follows and record.data["task"] in ("repair", "update"):
            origins[commit] = origins[parent]
            covered[commit] = covered[parent] or carrying.uncarried(past, origins[commit], commit, item.base)
    return covered


def _withdrawal(item):
    """The position of the last change that takes an approval back."""
    holds = (position for position, change in item.labellings("hold") if change.action == "LabeledEvent")
    fixes = (command.position for command in stops.typed(item, "fix"))
    return max([item.last("ClosedEvent"), stops.last_removal(item, "ship"), *holds, *fixes])


def work_lacks(issue, has_begun=False):
    """Why nobody with the right to do so wanted this issue worked on."""
    past = issue.past
    if not issue.is_open:
        return 3, "the issue was closed"
    may_edit = past.by_maintainer_then if has_begun else past.by_maintainer  # Leaving later stops no pull request.
    edits = [p for p, c in issue.all("BodyEdited", "RenamedTitleEvent") if not may_edit(p, c)]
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


def paid_work_lacks(pull):
    """Why no agent may start on this pull request: its issue is no longer eligible, and nobody has asked since."""
    is_revert = bool(pull.all("MergedEvent"))  # The merge closed the issue.
    if is_revert or not pull.issue or not (why := _ineligible(pull.issue)):
        return None
    asked = stops.go_aheads(pull, "fix", "ship", "retry", "review")
    return None if any(_ineligible(pull.past.before(p).item(pull.issue.number)) for p in asked) else why


def _ineligible(issue):
    last = issue.labellings("manual")[-1:]
    if any(change.action == "LabeledEvent" and issue.past.by_maintainer(position, change) for position, change in last):
        return 3, "the issue had `manual`"
    return work_lacks(issue, has_begun=True)
