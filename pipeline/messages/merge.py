"""Messages about the approval and the merge."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from pipeline.messages.escape import code, line, link, log_block
from pipeline.messages.parts import ending_silently, paragraphs, problem, short
from pipeline.messages.stops import RETRY
from pipeline.protocol.commands import MISPLACED, Command
from pipeline.protocol.entries import Prepared
from pipeline.protocol.snapshot import Comment, Edit, Event, EventKind, Login, ReviewRule
from pipeline.protocol.status import ShipRefusal
from pipeline.protocol.steps import Reason, Wait

_OPTIONS = {
    "delete-branch": "delete the branch",
    "deploy": "deploy",
    "preview": "publish a preview",
    "release": "publish a release",
    "notify": "be told when all is done",
}
# The keys are phrases in GitHub's refusal. GitHub may reword them, so `merge_refused` has a general remedy too.
_REMEDIES = {
    "update workflow": "It changes a workflow file, which takes a token with `workflows: write`. Give the pipeline one",
    "code owner review": "Have a code owner approve it in a GitHub review",
    "other than the last pusher": "Have someone who did not push last approve it in a GitHub review",
    "approving review": "Approve it in a GitHub review as well",
    "must be resolved": "Resolve the threads that people have opened",
    "Merge commits are not allowed": "Set `merge.method` to `squash` in the settings",
    "merges are not allowed": "Allow that method, or change `merge.method` in the settings",
    "can't be rebased": "Change `merge.method` in the settings",
    "Required workflow": "Have the workflow that the rule names run and pass on this commit",
    "status check": "Have the check that the rule names run and pass on this commit",
    "cannot be automatically signed": "Set `merge.method` to `squash` in the settings",
    "verified signatures": "Replace the commits that are not signed",
    "deployment": "Deploy this commit to the environment that the rule names",
    "locked branch": "Unlock the base branch",
    "not authorized to push": "Let the pipeline's account push to the base branch",
}
_LAPSES = {
    ShipRefusal.HEAD_MOVED: "the branch or its base has changed",
    ShipRefusal.CHANGES_REQUESTED: "a later review asked for changes",
    ShipRefusal.REPAIRED: "a repair changed more than an approval carries over to",
    ShipRefusal.RESTARTED: "the records started afresh",
    ShipRefusal.WITHDRAWN: "a `hold`, a close or the removal of `ship` withdrew it",
    ShipRefusal.ISSUE_GONE: "its issue was deleted or transferred",
    ShipRefusal.LOST_ACCESS: "its author is no longer a maintainer",
}
_EVENTS: dict[str, str] = {
    EventKind.RENAMED: "changed the title",
    EventKind.CLOSED: "closed it",
    EventKind.REOPENED: "reopened it",
    EventKind.COMMENT_DELETED: "deleted a comment",
    EventKind.FORCE_PUSHED: "force-pushed the branch",
    EventKind.HEAD_DELETED: "deleted the branch",
    EventKind.HEAD_RESTORED: "restored the branch",
    EventKind.BASE_CHANGED: "changed the base",
    EventKind.ENQUEUED: "put it into the merge queue by hand",
    EventKind.DEQUEUED: "took it out of the merge queue",
    "LockedEvent": "locked the conversation",
    "UnlockedEvent": "unlocked the conversation",
    "ConvertToDraftEvent": "made it a draft",
}
_DIFFERENCES = {
    "not in the diff": ", which the approved commit left alone",
    "not in conflict": ", which had no conflict",
    "test": ", a test",
    "test set-up": ", which decides how tests run",
    "also changed": "",
}

MAX_WORKFLOWS = 10
LEAVING_QUEUE = "Taking this out of the merge queue."
REPLACED = "A later approval has taken the place of an earlier one."
STUCK_QUEUE_REMEDY = "Look at the merge queue and its checks"


def ship(sha: str | None) -> str:
    return f"/pipeline ship {sha[:12]}" if sha else "/pipeline ship"


def offer(sha: str | None, available: tuple[str, ...], defaults: tuple[str, ...]) -> Wait:
    """Returns the offer to ship. Its sample stays inside a sentence, or a reply that quotes it would be a command."""
    todo = f"Type `{ship(sha)}` to {joined(['merge', *(_OPTIONS[option] for option in defaults)])}."
    none = ", or put `none` in their place" if defaults else ""
    sample = f"To choose what follows the merge, keep the options you want{none}: `{ship(sha)} {' '.join(available)}`"
    return Wait(Reason.OFFER, "maintainer", "Ready to ship.", todo, ship(sha), sample)


def with_warning(offered: Wait, commit: Prepared, *, is_head: bool) -> Wait:
    """Adds to an offer what the pipeline saw of the existing tests, on an agent's last commit."""
    if not commit.warning:
        return offered
    when = "" if is_head else f"This was seen on {short(commit.commit)}:"
    return replace(offered, detail=paragraphs(when, commit.warning, offered.detail))


def with_unstarted_workflows(offered: Wait, files: Sequence[str]) -> Wait:
    """Adds to an offer the workflows that run on a push, but not on one by GITHUB_TOKEN."""
    names = [code(file, 100) for file in files[:MAX_WORKFLOWS]]
    more = [f"{len(files) - MAX_WORKFLOWS} more"] if len(files) > MAX_WORKFLOWS else []
    note = (
        f"This merge will not start {joined([*names, *more])}, because a push by `GITHUB_TOKEN` starts no workflow. "
        "`pipeline init --auth app` changes that."
    )
    return replace(offered, detail=paragraphs(note, offered.detail))


def with_differences(offered: Wait, repairs: Sequence[Prepared], url: str) -> Wait:
    """Adds to an offer the repaired files that an earlier approval does not cover."""
    files = {each.path: each.why for repair in repairs for each in repair.differences or ()}
    rows = [f"- {code(path, 200)}{_DIFFERENCES[why]}" for path, why in files.items()]
    why = f"The earlier approval does not cover {link('the repair since then', url)}."
    return replace(
        offered, detail=paragraphs(f"{why} Its changes include:" if rows else why, "\n".join(rows), offered.detail)
    )


def interrupted(
    what_was_done: str, sha: str | None, options: tuple[str, ...] | None = None, *, is_rework: bool = False
) -> str:
    same = " ".join([ship(sha), *(("none",) if options == () else options or ())])
    again = (
        "Once the rework has passed its review, `/pipeline ship` approves it."
        if is_rework
        else f"Type `{same}` to approve again."
    )
    return f"The approval no longer stands: {what_was_done}. {again}"


def what_was_done(
    actor: Login, action: Command | Comment | Event | Edit, url: str, on_issue: int | None, *, is_edit: bool
) -> str:
    if isinstance(action, Command) and action.name != MISPLACED:
        done = f"typed the command {code(action.name or '/pipeline', 60)}"
    elif isinstance(action, Command | Comment):
        done = f"{'edited' if is_edit else 'wrote'} {link('a comment', url)}"
    elif isinstance(action, Edit):
        done = "edited the description"
    elif action.kind in (EventKind.LABELED, EventKind.UNLABELED):
        done = f"{'added' if action.kind is EventKind.LABELED else 'removed'} the label {code(action.subject or '')}"
    else:
        name = action.subject if action.kind is EventKind.OTHER else action.kind
        done = _EVENTS.get(name or "", f"did something that GitHub calls {code(name or '')}")
    return f"{f'on #{on_issue}, ' if on_issue else ''}{line(actor or 'someone')} {done}"


def blocking_label(label: str, on_issue: int | None) -> Wait:
    why = f"The approval is suspended: {f'#{on_issue}' if on_issue else 'this'} has the label {code(label)}."
    return problem(why, "Remove the label, and the merge continues by itself.")


def with_branch_rule(offered: Wait, objectors: list[str]) -> Wait:
    also = objection_blocks(objectors).why if objectors else "A branch rule also wants an approving review on GitHub."
    return replace(offered, todo=f"{offered.todo} {also}")


def objection_blocks(reviewers: list[str]) -> Wait:
    why = f"A branch rule blocks the merge while {joined([line(each) for each in reviewers])} requests changes."
    todo = "Have them approve it, or dismiss their review, and the merge continues by itself."
    return ending_silently(problem(why, f"{todo} If the pipeline may bypass that rule, type `{RETRY}`.", RETRY))


def lacks_approval(rule: ReviewRule) -> Wait:
    wanted = f"{rule.approvals} approving reviews" if rule.approvals > 1 else "an approving review"
    why = f"A branch rule wants {wanted} on GitHub."
    if rule.code_owners:
        why += " Files that have a code owner need theirs."
    if rule.last_push is not False:
        why += f" One by whoever pushed last {'does' if rule.last_push else 'may'} not count."
    todo = f"Approve it there, and the merge continues by itself. If the pipeline may bypass that rule, type `{RETRY}`."
    return ending_silently(problem(why, todo, RETRY))


def unread(sha: str | None) -> Wait:
    why = "Some activity after the approval could not be read, so a maintainer may have objected."
    detail = (
        "GitHub withholds it, or too many people have written for each one's access to be looked up. "
        "To avoid those look-ups, list the `maintainers` in the settings."
    )
    return problem(why, f"Read what came since, then type `{ship(sha)}` again.", ship(sha), detail)


def suspended(reviewers: list[str], sha: str | None) -> Wait:
    why = f"The approval is suspended: {joined([line(login) for login in reviewers])} requested changes."
    todo = (
        f"It counts again once they approve or their review is dismissed. Type `{ship(sha)}` to merge all the same, "
        "or `/pipeline fix <note>` to have it changed."
    )
    return Wait(Reason.CHANGES_REQUESTED, "maintainer", why, todo, ship(sha))


def joined(parts: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(parts[:-1]), parts[-1])))


def ship_refused(why: ShipRefusal, head: str, base: str, typed_sha: str | None, sha_needed: bool) -> str:
    """Explains why a `ship` does not count. `sha_needed` says whether the next one has to name the head."""
    again = ship(head if sha_needed else None)
    if why in _LAPSES:
        return f"The approval no longer stands: {_LAPSES[why]}. Type `{again}` when the card offers it."
    explanations = {
        ShipRefusal.TOO_EARLY: (
            "this did not come after a passing review. Say it again once the card offers it, or type "
            f"`{ship(head)}` to merge that commit once its checks and review pass."
        ),
        ShipRefusal.STILL_BLOCKED: (
            f"the review asks for changes. To merge it as it is, type `/pipeline pass` and then `{again}`."
        ),
        ShipRefusal.STACKED: (
            f"this is stacked on {code(base)}. "
            "Once its base is the default branch it is reviewed again, and the card offers `/pipeline ship`."
        ),
        ShipRefusal.SHA_NEEDED: f"here the approval has to name the commit. Type `{ship(head)}`.",
        ShipRefusal.MAY_MEAN_ANOTHER: (
            f"{short(head)} has replaced another commit, and you may have meant that one. "
            f"Look at it, then type `{ship(head)}`."
        ),
        ShipRefusal.UNKNOWN_SHA: (
            f"`{typed_sha}` does not name this pull request's head. For that, type `{ship(head)}`."
        ),
        ShipRefusal.AMBIGUOUS_SHA: (
            f"more than one commit here begins with `{typed_sha}`. "
            "Type `/pipeline ship` with the whole SHA of the one that you read."
        ),
    }
    return f"Nothing is approved: {explanations[why]}"


def not_ours_to_merge(base: str, default: str) -> str:
    why = f"this goes into {code(base)}, and the pipeline merges only into {code(default)}"
    return f"Nothing is approved: {why}. Merge it by hand."


def dropped(options: list[str], is_plan: bool, *, is_backport: bool = False) -> str:
    kind = "plan" if is_plan else "backport" if is_backport else None
    why = f"a {kind} is only merged" if kind else "the settings name no workflow for that"
    return f"The approval counts, but without {joined([f'`{option}`' for option in options])}: {why}."


def behind(base: str) -> Wait:
    why = f"This has to be up to date with {code(base)} before it can merge."
    return problem(why, "Update the branch; the new commit needs its own approval.")


def in_line(number: int) -> Wait:
    why = f"Waiting for #{number} to merge, as pull requests take in their base and merge one at a time."
    return Wait(Reason.OTHER_ITEM, "pipeline", why)


def computing(until: datetime) -> Wait:
    return Wait(Reason.MERGEABILITY, "GitHub", "GitHub is working out whether this can merge.", until=until)


def merging(head: str, approver: str, options: tuple[str, ...]) -> str:
    actions = [_OPTIONS[option] for option in options if option != "notify"]
    then = f" Next: {joined(actions)}." if actions else ""
    return f"Merging {short(head)}, as approved by {line(approver)}.{then}"


def status_line(cleared: bool, by_hand: bool = False) -> str:
    if by_hand:
        return "Checked and reviewed, to be merged by hand" if cleared else "Waiting for checks and review"
    return "Checked, reviewed and approved" if cleared else "Waiting for checks, review and a maintainer's approval"


def not_merged(waiting_for: str) -> str:
    return f"Not merged: waiting for {waiting_for}"


def status_unset() -> Wait:
    return Wait(Reason.FAILURE, "pipeline", "GitHub did not confirm the commit status.", "The next run tries again.")


def merge_refused(reason: str) -> Wait:
    why = f"GitHub refused the merge: {line(reason, 300)}"
    remedy = ". ".join(remedy for phrase, remedy in _REMEDIES.items() if phrase in reason) or "Remove the obstacle"
    # A branch rule stops a person too. Only what is wrong with our token or our settings does not.
    by_hand = " Merging by hand works too." if re.search("pipeline|merge.method", remedy) else ""
    detail = log_block(reason) if len(reason) > 300 else ""
    return problem(why, f"{remedy}, then type `{RETRY}`.{by_hand}", RETRY, detail)


def in_merge_queue() -> Wait:
    return Wait(Reason.MERGE_QUEUE, "GitHub", "In the merge queue.")


def left_merge_queue(reason: str, job_token: bool) -> Wait:
    because = f": {line(reason.replace('_', ' ').lower())}" if reason else ""
    todo = f"Type `{RETRY}` to queue it again, or `/pipeline fix <note>` to have it changed."
    hint = "What `GITHUB_TOKEN` queues starts no workflow. If the queue needs one, give the pipeline an App's token."
    why = f"This left the merge queue without a merge{because}."
    return problem(why, todo, RETRY, hint if job_token else "")
