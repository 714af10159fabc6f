"""Checks the promises against the simulator's history and git objects, with none of the pipeline's code.

1. Only a commit that was checked, reviewed and approved is merged.
2. No pull request, merge or deploy is made twice, and no pushed work is lost.
3. A maintainer's later decision beats work in progress, and nobody else's counts.
5. Every loop ends, and every stop says why and what to do.

A record that a review or a command passed counts only if the witness saw that happen, on that commit and under that
lease. Two things have no process behind them and are taken on trust: another reviewer's verdict in three comments, and
the results in a stored or copied history that a world starts from.

GitHub has no conditional comment, merge-on-this-base or dispatch, so something can always happen between a worker's
last read and its write. The judge allows exactly this there:

- A write passes if it was right at some moment from the worker's last read of the item to the write. A comment that
  lagged behind that read counts as not yet written. One read covers one write.
- The commit is no part of this allowance: the very commit that was merged must be the one that was cleared, and a
  push may never drop a commit, however late that came.
- A pull request may be opened again if its twin was both opened and closed inside that window.
- Otherwise a pull request, an issue or a deploy may be doubled, or a deploy be out of order, only where a worker stood
  still in that window for over STALL seconds. Leases assume that none does.

Someone who deletes a deploy's intent, where GitHub shows no event for that, may cause it to run again.
A merge queue is judged when the pull request enters it. At rest, nothing may be queued behind a closed gate.
"""

import re
from collections import Counter
from dataclasses import dataclass

from tests.promises import gates
from tests.promises.past import ENDS_EPOCH, Past, record_in
from tests.promises.witness import Witness

STALL = 300
ATTEMPTS = 3
AFTER_MERGE = ("deploy", "preview", "release")


@dataclass(frozen=True)
class Breach:
    promise: int
    what: str

    def __str__(self):
        return f"Promise {self.promise}: {self.what}"


def breaches(sim, witness=None, *, at_rest=False, start=0):
    """The broken promises, from the change `start` on. `at_rest` says that workers have run until nothing moved."""
    return list(_Judge(sim, witness or Witness()).breaches(start, at_rest))


def uphold(sim, witness=None, **options):
    """Raises AssertionError if a promise was broken."""
    found = breaches(sim, witness, **options)
    assert not found, "\n".join(map(str, found))


class _Judge:
    def __init__(self, sim, witness):
        self.sim, self.witness, self.history = sim, witness, sim.history
        self.end = Past(sim, witness, len(sim.history))

    def breaches(self, start, at_rest):
        rules = {
            "MergedEvent": self._merge,
            "AddedToMergeQueueEvent": self._merge,
            "Opened": self._opening,
            "IssueComment": self._comment,
            "RefMoved": self._push,
            "RunStarted": self._dispatch,
        }
        for position, change in self.end.changes[start:]:
            if change.action in rules and self._is_ours(position, change):
                yield from rules[change.action](position, change)
        for number in sorted({change.number for _, change in self.end.changes[start:]} - {None}):
            yield from _exceeded_limits(self.end.item(number))
        for number in self.sim.state.threads if at_rest else ():
            yield from _left_undone(self.end.item(number))

    def _is_ours(self, position, change):
        """Whether the pipeline made this change. Stories also act as the bot, to play other workflows."""
        is_bot = (change.actor or "").endswith("[bot]")
        return self.end.by_identity(change) and (position in self.witness.sent or (is_bot and not self.witness.sent))

    def _stalled(self, position):
        last_read = self.witness.sent.get(position)
        return bool(last_read) and self.history[position].at - last_read.at > STALL

    def _require(self, position, what, lacks):
        """A breach, unless nothing was lacking at some moment between the last read and this write."""
        last_read = self.witness.sent.get(position)
        for end in range(last_read.end if last_read else position, position + 1):
            if not (lacking := lacks(Past(self.sim, self.witness, end, last_read.unseen if last_read else ()))):
                return
        if not (last_read and last_read.unseen and not lacks(Past(self.sim, self.witness, position))):
            yield Breach(lacking[0], f"{what} (change {position}), though {lacking[1]}.")

    def _require_no_hold(self, position, what, number):
        if self.end.item(number).labellings("hold"):
            yield from self._require(
                position, what, lambda past: past.item(number).held and (3, f"#{number} was on hold")
            )

    def _merge(self, position, change):
        if self.history[position - 1].data.get("reason") != "merged":  # Or else the queue merged it.
            what = f"#{change.number} was merged or queued at {change.head[:7]}"
            yield from self._require(
                position, what, lambda past: gates.merge_lacks(past.item(change.number), change.head)
            )

    def _comment(self, position, change):
        yield from self._require_no_hold(position, "A comment was written", change.number)
        body = change.data["body"]
        kind, _, _, data = record_in(body) or ("", 0, 0, {})
        if kind == "started" and data["task"] in ("fix", "plan"):
            what = f"Work on #{change.number} began"
            yield from self._require(position, what, lambda past: gates.work_lacks(past.item(change.number)))
        is_stop = kind in ("asked", "declined") or body.startswith(("<!-- pp:notice", "<!-- pp:fix-issue-handoff-q"))
        if is_stop and len(re.findall(r"(?m)^(?!<!--)\S", body)) < 2:
            yield Breach(5, f"A stop on #{change.number} (change {position}) does not say both why and what to do.")

    def _opening(self, position, change):
        earlier = [(p, c) for p, c in self.end.all("Opened") if p < position and self.end.by_identity(c)]
        if change.head is None:
            if any(c.data == change.data and not (self._stalled(p) or self._stalled(position)) for p, c in earlier):
                yield Breach(2, f"The issue #{change.number} was filed twice.")
            return
        branch, last_read = self.end.item(change.number).pull.head_ref, self.witness.sent.get(position)
        issue, before = _issue_of(self.end, branch), Past(self.sim, self.witness, position)
        for opened, twin in ((p, before.item(c.number)) for p, c in earlier if c.head):
            again = twin.pull.head_ref == branch and not (last_read and opened >= last_read.end)
            beside = twin.is_open and issue and _issue_of(self.end, twin.pull.head_ref) == issue
            if again or (beside and not self._stalled(position) and not self._stalled(opened)):
                yield Breach(2, f"#{change.number} duplicates #{twin.number}.")
        if issue:
            what = f"#{change.number} was opened"
            yield from self._require_no_hold(position, what, issue)
            yield from self._require(position, what, lambda past: gates.work_lacks(past.item(issue)))

    def _push(self, position, change):
        data, git = change.data, self.sim.hub.objects
        branch, before, after = data["ref"].removeprefix("refs/heads/"), data["before"], data["after"]
        merges = [c for p, c in self.end.all("MergedEvent") if p < position]
        if after and any(merge.data["commit"] == after for merge in merges if merge.data["base_ref"] == branch):
            return
        if data["repo"] == self.sim.repo and branch == self.sim.state.default_branch:
            yield Breach(1, f"{branch} was pushed to (change {position}).")
        elif after is None:
            kept = {
                *(merge.head for merge in merges),
                *git.ancestors(Past(self.sim, self.witness, position).default_tip),
            }
            if before not in kept:
                yield Breach(2, f"{branch} was deleted at {before[:7]}, which was never merged.")
        elif data["forced"] and before not in git.ancestors(Past(self.sim, self.witness, position).default_tip):
            yield Breach(2, f"A push to {branch} dropped {before[:7]}.")
        moved = [c.number for c in self.history[position + 1 : position + 2] if c.action == "HeadMoved"]
        for number in filter(None, moved or [after and _issue_of(self.end, branch)]):
            yield from self._require_no_hold(position, f"{branch} was pushed to", number)

    def _dispatch(self, position, change):
        past, file = Past(self.sim, self.witness, position), change.data["path"].rpartition("/")[2]
        stages, sha = [s for s in AFTER_MERGE if file in past.workflows(s)], change.data["inputs"].get("sha")
        merge = next(((p, c) for p, c in past.all("MergedEvent") if c.data["commit"] == sha), None)
        if not stages or (not merge and file in past.workflows("checks") + past.workflows("premerge")):
            return
        if not merge:
            yield Breach(1, f"{file} ran on {sha}, which is no pull request's merge.")
            return
        item = past.item(merge[1].number)
        yield from self._require_no_hold(position, f"{file} was started", item.number)
        chosen = _chosen_options(self.sim, self.witness, *merge).intersection(stages)
        if not chosen:
            yield Breach(3, f"{file} ran for #{item.number}, though no maintainer chose that.")
        if self._stalled(position):
            return
        runs = [
            (p, c.data["inputs"].get("sha"))
            for p, c in past.all("RunStarted")
            if c.data["path"] == change.data["path"] and self._is_ours(p, c) and not self._stalled(p)
        ]
        same = [p for p, earlier in runs if earlier == sha]
        retries = [c for p, c in item.all("IssueComment") if same and p > same[0] and past.by_maintainer(p, c)]
        bought = sum("retry" in c.data["body"].lower() for c in retries)
        if len(same) >= max(len(chosen), 1) + bought + _intents_lost_unseen(item):
            yield Breach(2, f"{file} ran twice for #{item.number} (change {position}).")
        if stages == ["deploy"] and any(other != sha and sha in past.git.ancestors(other) for _, other in runs):
            yield Breach(2, f"#{item.number} was deployed over a newer commit (change {position}).")


def _issue_of(past, branch):
    """The issue whose records name this branch."""
    for _, change in past.all("IssueComment"):
        found = record_in(change.data["body"]) if change.head is None and past.by_identity(change) else None
        if found and found[3].get("branch") == branch:
            return change.number
    named = re.fullmatch(r"fix/(\d+)(-\d+)?", branch)
    return named and int(named[1])


def _intents_lost_unseen(item):
    """How many records of a dispatch were deleted with no event. The newest record has no successor to miss it."""
    lost = (record_in(change.data["body"]) for _, change in item.all("CommentDeleted"))
    return 0 if item.all("CommentDeletedEvent") else sum(bool(found and "workflow" in found[3]) for found in lost)


def _chosen_options(sim, witness, position, merge):
    """The options that we meant to merge with, as far as a maintainer's command bears them out."""
    intents = Past(sim, witness, position).item(merge.number).all("IssueComment")
    chosen = set()
    for written, change in intents:
        kind, _, _, data = record_in(change.data["body"]) or ("", 0, 0, {})
        if kind != "intent" or data.get("head") != merge.head:
            continue
        last_read = witness.sent.get(written)
        for end in {last_read.end if last_read else written, written}:
            item = Past(sim, witness, end).item(merge.number)
            defaults = {*item.past.setting("merge", "defaults", default=[])}
            defaults.update(option for record in item.written for option in record.data.get("defaults", ()))
            for command in gates.ship_commands(item, -1):
                chosen |= (set(command.rest) - {command.sha} or defaults).intersection(data["options"])
    return chosen


def _exceeded_limits(item):
    """A breach for each loop that went round too often. Each comment of a maintainer's may buy one more attempt."""
    past = item.past
    bought = sum(past.by_maintainer(position, change) for position, change in item.all("IssueComment"))
    starts = [record.data for record in item.records("started", after=item.restart)]
    for series, count in Counter(start["series"] for start in starts).items():
        limit = {"repair": past.setting("fix", "max-repairs", default=3), "update": 10}.get(series, ATTEMPTS)
        if count > limit + bought:
            yield Breach(5, f"{series} was started {count} times on #{item.number}.")
    by_others = sum(not past.by_identity(c) for _, c in item.all("HeadMoved")) + len(item.all(*ENDS_EPOCH))
    reworks = {record.data["parent"] for record in item.records("prepared", after=item.restart, task="rework")}
    if len(reworks) > past.setting("review", "max-reviews", default=3) + bought + by_others:
        yield Breach(5, f"#{item.number} was reworked {len(reworks)} times.")


def _left_undone(item):
    """A breach for each thing that should have been put right before the workers came to rest."""
    if not item.is_open:
        return
    for _, change in item.all("AddedToMergeQueueEvent", "RemovedFromMergeQueueEvent")[-1:]:
        ours = change.action == "AddedToMergeQueueEvent" and item.past.by_identity(change)
        if ours and (lacking := gates.merge_lacks(item, change.head)):
            yield Breach(lacking[0], f"#{item.number} was left in the merge queue, though {lacking[1]}.")
    issue = item.pull and _issue_of(item.past, item.pull.head_ref)
    if item.held or item.damaged or (issue and item.past.item(issue).held):
        return
    if shown := [record for record in item.losers if record.id not in item.hidden]:
        yield Breach(2, f"A second {shown[0].kind} record is shown on #{item.number}.")
    bodies = {c.data["id"]: c.data["body"] for _, c in item.all("IssueComment", "CommentEdited")}
    gone = item.hidden | {change.data["id"] for _, change in item.all("CommentDeleted")}
    ours = [c.data["id"] for _, c in item.all("IssueComment") if item.past.by_identity(c) and c.data["id"] not in gone]
    for mark in ("<!-- pp:card -->", "<!-- pp:fix-issue-handoff-question"):
        firsts = Counter(bodies[id].partition("\n")[0] for id in ours if bodies[id].startswith(mark))
        if max(firsts.values(), default=0) > 1:
            yield Breach(2, f"#{item.number} shows {mark[8:].strip('-> ')} twice.")
