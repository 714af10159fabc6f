"""What has to be true before a merge, and before work on an issue. Each function gives what is lacking."""

import re
from dataclasses import dataclass

from tests.promises.evidence import doubt_about_commands, doubt_about_verdict
from tests.promises.past import ENDS_EPOCH, Command

PASSING = ("success", "neutral", "skipped")
_SHOWN_ON_A_PULL = ("push", "pull_request", "pull_request_review", "pull_request_target")


@dataclass(frozen=True)
class Verdict:
    """A reviewer's verdict, or a maintainer's pass."""

    position: int
    began: int
    at: int
    head: str
    passed: bool
    doubt: str | None = None  # Why it does not pass, though its record says so.


def merge_lacks(item, head):
    """The promise that a merge of this commit would break, and how."""
    since = max(item.last(*ENDS_EPOCH), item.restart)
    verdicts = verdicts_since(item, since)
    if item.base != item.past.sim.state.default_branch:
        return 1, f"its base was {item.base}"
    if item.damaged:
        return 1, "a record had been edited or deleted"
    if why := _unchecked(item, head):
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
    if item.commands("review", after=own[-1].began):
        return 3, "a maintainer had asked for another review"
    return None if commands[-1].position >= _withdrawal(item) else (3, "the approval had been withdrawn")


def verdicts_since(item, since):
    """The verdicts that count, oldest first. One of the pipeline's passes only if a real review bears it out."""
    found = list(_proofs(item, since))
    for command in item.commands("pass", after=since):
        heads = (c.head for _, c in item.changes if c.head.startswith(command.sha or command.head))
        found.append(Verdict(command.position, command.position, command.at, next(heads, ""), True))
    lost = {record.id for record in item.losers}
    for record in (record for record in item.written if record.kind == "verdict"):
        data, began = record.data, item.began(record)
        if began <= since:
            continue
        passed, parent = data.get("outcome") in ("APPROVE", "COMMENT"), data.get("carried_from")
        doubt = doubt_about_verdict(item, record) if passed and not parent else None
        passed = passed and not doubt
        if record.id in lost:
            # It counts for nothing, but if it disagrees with the winner, the review has to be made again.
            rival = item.records("verdict", key=data.get("key"))
            if passed or not rival or any(each.position > rival[-1].position for each in found):
                continue
        if parent and not (
            _had_passed(item, found, parent, record) and _is_clean_merge(item.past, data["head"], parent)
        ):
            continue
        found.append(Verdict(record.position, began, record.at, data.get("head"), passed, doubt))
    return sorted(found, key=lambda each: each.position)


def _had_passed(item, verdicts, commit, record):
    """Whether the last verdict on a commit, before this record, passed it."""
    earlier = [
        each for each in verdicts if each.head == commit and each.position < record.position and _won(item, each)
    ]
    return bool(earlier) and max(earlier, key=lambda each: each.position).passed


def _proofs(item, since):
    """The verdicts of another reviewer, each in three comments: the review, its claim and its completion.

    No process of ours stands behind them, so they are taken on trust, unless the pipeline itself sent them.
    """
    others = ((p, c) for p, c in item.comments if p > since and p not in item.past.witness.sent)
    by_id = {str(c.data["id"]): (p, c) for p, c in others if item.past.by_identity(c)}
    for _, change in by_id.values():
        done = re.search(r"(?m)^<!-- pp:head-reviewed (\w+) review-comment=(\d+) claim=(\d+) ", change.data["body"])
        if done and done[2] in by_id and done[3] in by_id:
            position, review = by_id[done[2]]
            lines = [line.strip() for line in review.data["body"].splitlines()]
            if f"Reviewed-SHA: {done[1]}" in lines:
                yield Verdict(position, position, review.at, done[1], "Outcome-Label: reviewed" in lines)


def _is_clean_merge(past, commit, parent):
    parents = past.git.parents(commit)
    if len(parents) != 2 or parents[0] != parent or parents[1] not in past.git.ancestors(past.default_tip):
        return False
    return past.git.commit(commit).tree == past.git.merged_tree(parents[1], parent)


def ship_commands(item, since):
    commands = item.commands("ship", after=since)
    for position, change in item.labellings("ship")[-1:]:
        if change.action == "LabeledEvent" and position > since and item.past.by_maintainer(position, change):
            commands.append(Command(position, change.data["id"], change.at, change.head, "ship", is_label=True))
    return sorted(commands, key=lambda command: command.position)


def _approves(item, command, head, verdicts):
    """Whether this `ship` is for this commit, or for one that our repairs and merges of the base led on from."""
    past = item.past
    rule = past.setting("merge", "require-sha", default="forks")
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
        approved = {each.head for each in before[-1:] if each.passed}
    if any(not each.passed and each.position > command.position and _won(item, each) for each in verdicts):
        return False
    for record in item.records("prepared", after=item.restart):
        commit, parent = record.data["commit"], record.data["parent"]
        pushed = any(change.head == commit for _, change in item.changes)
        if record.data["task"] in ("repair", "update") and pushed and past.git.parents(commit)[0] == parent:
            approved |= {commit} if parent in approved else set()
    return head in approved


def _won(item, verdict):
    return all(record.position != verdict.position for record in item.losers)


def _withdrawal(item):
    """The position of the last change that takes an approval back."""
    unshipped = (
        p for p, c in item.labellings("ship") if c.action == "UnlabeledEvent" and item.past.by_maintainer(p, c)
    )
    holds = (position for position, change in item.labellings("hold") if change.action == "LabeledEvent")
    return max([item.last("ClosedEvent"), *unshipped, *holds, *(command.position for command in item.commands("fix"))])


def _unchecked(item, head):
    """Why this commit does not count as checked, or None."""
    past, results = item.past, _results(item.past, head)
    if bad := sorted(name for (name, _), result in results.items() if result not in PASSING):
        return f"the check {bad[0]} had not passed"
    for name in past.setting("required-checks", default=[]):
        if name.lower() not in {"pipeline", *(name for name, _ in results)}:
            return f"the required check {name} was missing"
    ended = {change.data["id"] for _, change in past.all("RunChanged") if change.data["conclusion"] == "success"}
    passed = {
        c.data["path"]
        for _, c in past.all("RunStarted")
        if c.data["id"] in ended and c.data["inputs"].get("sha") == head
    }
    for stage in ("checks", "premerge"):
        if why := _commands_lack(item, head, stage):
            return why
        for file in past.workflows(stage):
            if f".github/workflows/{file}" not in passed:
                return f"{file} had not passed"
    return None


def _commands_lack(item, head, stage):
    """Why the project's commands of this stage do not count as passed, or None."""
    if not (commands := item.past.shell_commands(stage)):
        return None
    records = [record for record in item.records("checked", head=head) if record.data["key"].startswith(stage)]
    if not records or [each["passed"] for each in records[-1].data["outcomes"]] != [True] * len(commands):
        return f"the project's {stage} had not passed"
    return doubt_about_commands(item, records[-1], commands)


def _results(past, head):
    """The newest result of each check on a commit, less the pipeline's own."""
    results, runs = {}, past.sim.state.runs
    for _, change in past.all("Status"):
        if change.data["sha"] == head and change.data["context"].lower() != "pipeline":
            results[change.data["context"].lower(), "status"] = change.data["state"]
    for _, change in sorted(past.all("Check"), key=lambda each: each[1].data["id"]):
        run = runs.get(change.data["run"])
        ours = run and (run.name.startswith("Patch Pipeline") or run.name in past.witness.workflows)
        if change.data["sha"] == head and not ours and (not run or run.event in _SHOWN_ON_A_PULL):
            source = (run.path, run.event) if run else change.actor
            results[change.data["name"].lower(), source] = change.data["conclusion"]
    return results


def work_lacks(issue):
    """Why nobody with the right to do so wanted this issue worked on."""
    past = issue.past
    if not issue.is_open:
        return 3, "the issue was closed"
    edits = [p for p, c in issue.all("BodyEdited", "RenamedTitleEvent") if not past.by_maintainer(p, c)]
    grants = []
    for label in ("approved", "ready-fix"):
        events = issue.labellings(label)
        removed = max((p for p, c in events if c.action == "UnlabeledEvent" and past.by_maintainer(p, c)), default=-1)
        for position, change in events:
            entitled = past.by_maintainer(position, change) or (label == "ready-fix" and past.by_identity(change))
            grants += [position] if entitled and change.action == "LabeledEvent" and position > removed else []
        if label == "approved":
            grants += (command.position for command in issue.commands("fix", "plan", "retry", after=removed))
    routed = [r.position for r in issue.records("triage") if r.data.get("labels", {}).get("ready-fix")]
    grants += routed if not issue.labellings("ready-fix") else []
    return None if max(grants, default=-1) > max(edits, default=-1) else (3, "no maintainer's approval stood")
