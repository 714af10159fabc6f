"""Workflow runs, and which of them were to follow a merge."""

from dataclasses import dataclass

from tests.promises.markers import record_in

AFTER_MERGE = ("deploy", "preview", "release")


@dataclass(frozen=True)
class Run:
    position: int
    id: int
    file: str
    event: str
    commit: str  # The one that it was given, or else the one that it ran on.
    actor: str
    status: str
    conclusion: str | None


def runs_in(past):
    """Every run as it last stood, oldest first."""
    latest = {change.data["id"]: change.data for _, change in past.all("RunChanged")}
    found = []
    for position, change in past.all("RunStarted"):
        data, now = change.data, latest.get(change.data["id"], {"status": "queued", "conclusion": None})
        file, commit = data["path"].rpartition("/")[2], data["inputs"].get("sha") or data["sha"]
        found.append(
            Run(position, data["id"], file, data["event"], commit, change.actor, now["status"], now["conclusion"])
        )
    return found


def holds(past, run, commit):
    """Whether the run was of this commit, or of a later one that holds it."""
    return past.sim.hub.has_commit(run.commit) and commit in past.git.ancestors(run.commit)


def intents(item):
    """The position and data of each intent that was written for the merged head before the merge, as first written."""
    [(merged, merge)] = item.all("MergedEvent")
    written = ((p, record_in(c.data["body"])) for p, c in item.all("IssueComment") if item.past.by_identity(c))
    return [
        (position, record.data)
        for position, record in written
        if record and record.kind == "intent" and position < merged and record.data.get("head") == merge.head
    ]


def planned(item):
    """For each stage, the workflows that the settings named at the last intent before the merge, or in its window.

    A `deploy` that is typed later goes by the settings of that time.
    """
    past, positions = item.past, [position for position, _ in intents(item)]
    standing = [record.position for record in item.records("intent") if record.position in positions]
    moments = [
        moment
        for position in standing[-1:] or positions
        for moment in (past.as_read_for(position), past.before(position))
    ]
    plan = {stage: {file for moment in moments for file in moment.workflows(stage)} for stage in AFTER_MERGE}
    for heard in (entry for entry in item.ever if (entry.kind, entry.data.get("name")) == ("heard", "deploy")):
        plan["deploy"] |= set(past.as_read_for(heard.position).workflows("deploy"))
    return plan
