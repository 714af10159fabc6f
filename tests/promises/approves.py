"""GitHub's Approve, where `merge.ship-on-approve` makes it a `ship` for its commit."""

from tests.promises.past import Command, commands_of


def approves(item, since):
    """Those by maintainers that hold no command and stand. None counts once a typed `ship` does."""
    if not item.past.setting("merge", "ship-on-approve"):
        return []
    dismissed = {change.data["review"] for _, change in item.all("ReviewDismissedEvent")}
    return [
        Command(position, change.data["id"], change.at, change.head, "ship", (change.data["commit"],), is_approve=True)
        for position, change in item.all("PullRequestReview")
        if position > since and change.data["state"] == "APPROVED" and change.data["id"] not in dismissed
        if item.past.by_maintainer(position, change) and not commands_of(position, change)
        if not _follows_a_ship(item, position, since)
    ]


def _follows_a_ship(item, position, since):
    """Whether a `ship` before it had been neither refused nor replaced."""
    then = item.past.before(position).item(item.number)
    last = then.commands("ship", after=since)[-1:]
    replaced = {record.data.get("cites", "").partition(":")[0] for record in then.records("noted", key="replaced")}
    return any(str(command.id) not in replaced for command in last)
