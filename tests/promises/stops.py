"""What maintainers have said against going on, however they said it.

GitHub shows only today's access and today's text. So a stop counts while it shows, and for good once the pipeline has
come to see it: once a run that had read it wrote on that item, which was neither held nor damaged.
"""

from tests.promises.checks import unfinished
from tests.promises.past import ENDS_EPOCH, commands_in, commands_of, label_as_command, record_in
from tests.promises.verdicts import verdicts_since


def counts(item, position, change):
    """Whether this comment, review or label is a maintainer's stop that is in force."""
    if item.shows(position, change):
        return True
    return item.past.by_maintainer_then(position, change) and _was_seen(item, position, change)


def _was_seen(item, position, change):
    past = item.past
    # A run's memory of the stop may have been in any record that someone edited or deleted.
    records = {c.data["id"] for _, c in item.all("IssueComment") if past.by_identity(c) and record_in(c.data["body"])}
    harm = [p for p, c in item.all("CommentEdited", "CommentDeleted") if c.data["id"] in records]
    lost = {record.position for record in item.losers}
    for written, write in item.all("IssueComment", "CommentEdited", "LabeledEvent", "UnlabeledEvent"):
        if written > position and written in past.witness.sent and written not in lost:
            if _answers_another(write, change):
                continue
            read = past.as_read_for(written)
            seen = read.item(item.number)
            if read.end > max([position, *harm]) and seen.shows(position, change) and not seen.halted:
                return True
    return False


def _answers_another(write, stop):
    """Whether it is the record about some other word. Of several that are seen at once, each takes a write."""
    record = record_in(write.data.get("body", ""))
    if not record or record[0] not in ("heard", "replied", "noted", "asked"):
        return False
    cites, key = record[3].get("cites", ""), record[3].get("key", "")
    if key.startswith("objection:"):
        return stop.data.get("state") != "CHANGES_REQUESTED"
    return bool(cites) and not cites.startswith(f"{stop.data['id']}:")


def ever_typed(item, name, after=-1):
    """The commands of this name that are in force as stops, even if they were refused with a reply."""
    return [
        command
        for position, change in item.all("IssueComment")
        for command in commands_of(position, change)
        if command.name == name and position > after and counts(item, position, change)
    ]


def typed(item, name, after=-1):
    """The same, less those that were refused."""
    return [command for command in ever_typed(item, name, after) if not item.was_refused(command)]


def last_removal(item, label):
    """The position at which a maintainer last took this label off, or -1."""
    removals = (p for p, c in item.labellings(label) if c.action == "UnlabeledEvent" and counts(item, p, c))
    return max(removals, default=-1)


def last_ship(item):
    """The `ship` that replaces all others, whether or not it approves anything. None if there was none."""
    labels = [(p, c) for p, c in item.labellings("ship") if c.action == "LabeledEvent" and counts(item, p, c)]
    ships = [*ever_typed(item, "ship"), *(label_as_command(*each) for each in labels)]
    return max(reversed(ships), key=lambda command: command.position, default=None)


def closes(item, after):
    """Each `/pipeline close` since then. A later restart is a maintainer's later word."""
    return ever_typed(item, "close", max(after, item.restart))


def changes_are_requested(item, ship):
    """Whether a maintainer's Request changes has suspended this `ship`, and still does."""
    reviews = [(p, c) for p, c in item.all("PullRequestReview") if p > ship.position]
    requests = {c.actor: (p, c) for p, c in reviews if c.data["state"] == "CHANGES_REQUESTED" and counts(item, p, c)}
    return not all(_is_lifted(item, *request) for request in requests.values())


def _is_lifted(item, position, request):
    approvals = [
        (p, c)
        for p, c in item.all("PullRequestReview")
        if p > position and c.actor == request.actor and c.data["state"] == "APPROVED"
    ]
    dismissals = [(p, c) for p, c in item.all("ReviewDismissedEvent") if c.data["review"] == request.data["id"]]
    return bool(approvals) or any(item.past.by_maintainer_then(*each) for each in dismissals)


def is_paused(item, ship):
    """Whether this is an early `ship`, and a maintainer wrote prose while it still waited for checks or review."""
    prose = [(p, c) for p, c in item.all("IssueComment", "PullRequestReview") if p > ship.position and _is_prose(c)]
    prose = [(p, c) for p, c in prose if p not in item.past.witness.sent and counts(item, p, c)]
    if not (ship.sha and prose):
        return False
    named = next(change.head for _, change in item.changes if change.head.startswith(ship.sha))
    return _was_waiting(item, ship.position, named) and any(_was_waiting(item, p, c.head) for p, c in prose)


def _is_prose(change):
    body = change.data.get("body", "")
    if change.action == "PullRequestReview":
        return change.data["state"] == "COMMENTED" and not commands_in(body)
    return not commands_in(body, change.data.get("by_email", False)) and "<!-- pp:" not in body


def _was_waiting(item, position, head):
    """Whether this commit then lacked its passing verdict or had an unfinished check."""
    past = item.past
    then = past.before(position).item(item.number)
    verdicts = verdicts_since(then, max(then.last(*ENDS_EPOCH), then.restart))
    if not any(each.head == head and each.passed for each in verdicts):
        return True
    # Only its time tells when a check ended, so one that ended within that second may have come first.
    next_second = next((p for p, c in past.changes if c.at > past.sim.history[position].at), past.end)
    return bool(unfinished(then, head) & unfinished(past.before(next_second).item(item.number), head))
