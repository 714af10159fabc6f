"""Turns the nodes of GitHub's replies into the protocol's values."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from pipeline.errors import UsageError
from pipeline.github.failures import Json
from pipeline.protocol.questions import Branch, RequiredCheck, Run
from pipeline.protocol.snapshot import (
    MERGE_METHODS,
    Check,
    Comment,
    CommitRules,
    Edit,
    Event,
    EventKind,
    Login,
    Place,
    Pull,
    Repository,
    ReviewRule,
    Thread,
)
from pipeline.settings import SETTINGS_PATH

MAX_SUMMARY_CHARS = 4_000
WITHHELD_CHECK = "a check that GitHub does not show"

_EVENTS = {
    "LabeledEvent": EventKind.LABELED,
    "UnlabeledEvent": EventKind.UNLABELED,
    "RenamedTitleEvent": EventKind.RENAMED,
    "ClosedEvent": EventKind.CLOSED,
    "ReopenedEvent": EventKind.REOPENED,
    "CommentDeletedEvent": EventKind.COMMENT_DELETED,
    "MergedEvent": EventKind.MERGED,
    "HeadRefForcePushedEvent": EventKind.FORCE_PUSHED,
    "HeadRefDeletedEvent": EventKind.HEAD_DELETED,
    "HeadRefRestoredEvent": EventKind.HEAD_RESTORED,
    "BaseRefChangedEvent": EventKind.BASE_CHANGED,
    "BaseRefForcePushedEvent": EventKind.BASE_CHANGED,
    "BaseRefDeletedEvent": EventKind.BASE_CHANGED,
    "AutomaticBaseChangeSucceededEvent": EventKind.BASE_CHANGED,
    "AddedToMergeQueueEvent": EventKind.ENQUEUED,
    "RemovedFromMergeQueueEvent": EventKind.DEQUEUED,
}
_REVIEWS = {
    "APPROVED": EventKind.APPROVED,
    "CHANGES_REQUESTED": EventKind.CHANGES_REQUESTED,
    "COMMENTED": EventKind.COMMENTED,
    "DISMISSED": EventKind.CHANGES_REQUESTED,  # Until `with_dismissed_approvals` knows better.
}
# Any other word, such as one that GitHub adds later, is a failure.
_CHECK_STATES: dict[str, Json] = {
    **dict.fromkeys(("SUCCESS", "NEUTRAL", "SKIPPED"), "passed"),
    **dict.fromkeys(("REQUESTED", "QUEUED", "PENDING", "IN_PROGRESS", "EXPECTED", "STALE"), "pending"),
    **dict.fromkeys(("ACTION_REQUIRED", "WAITING"), "held"),
}

time = datetime.fromisoformat

_ALLOWED_BY = {"merge": "mergeCommitAllowed", "squash": "squashMergeAllowed", "rebase": "rebaseMergeAllowed"}


def optional_time(text: str | None) -> datetime | None:
    return time(text) if text else None


def within(node: Json, *path: str) -> Json:
    """The value at `path`, or None if a field on the way is null. A missing field is still an error."""
    for field in path:
        node = None if node is None else node[field]
    return node


def login(actor: Json) -> Login:
    # A mannequin stands in for an account of another site, whose name may be somebody else's here.
    if actor is None or actor["login"] == "ghost" or actor.get("__typename") == "Mannequin":
        return None
    name: str = actor["login"]
    return name.removesuffix("[bot]") + "[bot]" if actor.get("__typename") == "Bot" else name


def repository(node: Json, viewer: str) -> Repository:
    name, branch, settings = node["nameWithOwner"], node["defaultBranchRef"], node["settings"]
    if branch is None:
        raise UsageError(f"{name} is empty. Push a first commit, then run `pipeline init`.")
    if settings is not None and (settings.get("text") is None or settings["isTruncated"]):
        raise UsageError(f"{SETTINGS_PATH} is not a small text file. Save it as plain UTF-8 text.")
    return Repository(
        id=node["databaseId"],
        name=name,
        url=node["url"],
        default_branch=branch["name"],
        tip=branch["target"]["oid"],
        viewer=viewer,
        in_organization=node["isInOrganization"],
        settings=within(settings, "text"),
        rules=commit_rules(branch),
        merge_methods=frozenset(method for method, field in _ALLOWED_BY.items() if node[field]),
    )


def branch_of(ref: Json) -> Branch:
    return Branch(ref["name"], ref["target"]["oid"], commit_rules(ref))


def commit_rules(ref: Json) -> CommitRules:
    linear = _has_rule(ref, "REQUIRED_LINEAR_HISTORY", "requiresLinearHistory")
    methods = MERGE_METHODS - {"merge"} if linear else MERGE_METHODS
    for given in (rule["parameters"] or {} for rule in within(ref, "rules", "nodes") or ()):
        if listed := given.get("allowedMergeMethods") or ([given["mergeMethod"]] if "mergeMethod" in given else []):
            methods &= {method.lower() for method in listed}
    return CommitRules(_has_rule(ref, "REQUIRED_SIGNATURES", "requiresSignatures"), methods, linear)


def _has_rule(ref: Json, in_ruleset: str, in_classic: str) -> bool:
    kinds = {rule["type"] for rule in within(ref, "rules", "nodes") or ()}
    return in_ruleset in kinds or bool(within(ref, "refUpdateRule", in_classic))


def timeline(nodes: Iterable[Json], began: datetime) -> Iterator[Comment | Event]:
    """The timeline without draft reviews. An entry that GitHub withholds gets the time of the one before."""
    at, withheld = began, 0
    for node in nodes:
        if node is None or node.get("label", "") is None:
            withheld += 1
            yield Event(EventKind.WITHHELD, f"withheld-{withheld}", None, at)
        elif node["__typename"] != "PullRequestReview" or node["submittedAt"]:
            entry = timeline_entry(node)
            at = at if node["__typename"] == "PullRequestCommit" else entry.at
            yield entry


def comment(node: Json, published: str) -> Comment:
    at, edited_at = time(published), optional_time(node["lastEditedAt"])
    was_a_draft = edited_at is not None and edited_at < at
    return Comment(
        id=int(node["fullDatabaseId"]),
        node=node["id"],
        actor=login(node["author"]),
        at=at,
        body=node["body"],
        edited_at=None if was_a_draft else edited_at,
        editor=login(node["editor"]),
        by_email=node["createdViaEmail"],
        by_insider=node["authorAssociation"] in ("OWNER", "MEMBER", "COLLABORATOR", "CONTRIBUTOR"),
    )


def timeline_entry(node: Json) -> Comment | Event:
    match node["__typename"]:
        case "IssueComment":
            return replace(comment(node, node["createdAt"]), hidden=node["isMinimized"])
        case "PullRequestCommit":
            commit = node["commit"]
            return Event(EventKind.COMMITTED, node["id"], None, time(commit["committedDate"]), commit["oid"])
        case "PullRequestReview":
            said = replace(comment(node, node["submittedAt"]), place=Place.REVIEW, review=node["id"])
            kind, text = _REVIEWS[node["reviewState"]], said if said.body.strip() else None
            return Event(kind, said.node, said.actor, said.at, _subject(node), comment=text)
        case "ReviewDismissedEvent":
            review, was = within(node["review"], "id"), _REVIEWS[node["previousReviewState"]]
            return Event(EventKind.DISMISSED, node["id"], login(node["actor"]), time(node["createdAt"]), review, was)
        case name if name not in _EVENTS:
            return Event(EventKind.OTHER, node["id"], login(node["actor"]), time(node["createdAt"]), name)
        case name:
            return Event(_EVENTS[name], node["id"], login(node["actor"]), time(node["createdAt"]), _subject(node))


def with_dismissed_approvals(entries: Sequence[Comment | Event]) -> tuple[Comment | Event, ...]:
    """The entries with each review as it was submitted. Only its dismissal says what a dismissed one was."""
    dismissals = (each for each in entries if isinstance(each, Event) and each.kind is EventKind.DISMISSED)
    approvals = {dismissal.subject for dismissal in dismissals if dismissal.text == EventKind.APPROVED}
    return tuple(
        replace(each, kind=EventKind.APPROVED) if isinstance(each, Event) and each.node in approvals else each
        for each in entries
    )


def _subject(event: Json) -> str | None:
    if "label" in event:
        return str(event["label"]["name"].lower())
    subject: str | None = within(event.get("result"), "oid") or event.get("reason")
    return subject or login(event.get("deletedCommentAuthor"))


def edits(nodes: Iterable[Json], item: Json) -> tuple[Edit, ...]:
    """The body's edits, oldest first. Once a text is edited, GitHub also lists its creation, which is left out."""
    found = [Edit(login(node["editor"]), time(node["editedAt"])) for node in nodes]
    creation = Edit(login(item["author"]), time(item["createdAt"]))
    if creation in found and len(found) > 1:
        found.remove(creation)
    return tuple(sorted(found, key=lambda edit: edit.at))


def check(node: Json) -> Check:
    if node is None:  # It may have failed.
        return Check(WITHHELD_CHECK, "pending")
    if node["__typename"] == "StatusContext":
        return Check(
            name=node["context"],
            state=_CHECK_STATES.get(node["state"], "failed"),
            summary=node["description"] or "",
            url=node["targetUrl"] or "",
            started_at=time(node["createdAt"]),
            finished_at=None if node["state"] in ("PENDING", "EXPECTED") else time(node["createdAt"]),
            source="status",
        )
    app, run = within(node["checkSuite"], "app", "databaseId"), node["checkSuite"]["workflowRun"]
    # A private App is not named, but each App has a suite of its own.
    source = (
        app or f"suite {node['checkSuite']['databaseId']}",
        within(run, "workflow", "databaseId"),
        within(run, "event"),
    )
    word = node["conclusion"] if node["status"] == "COMPLETED" else node["status"]
    return Check(
        name=node["name"],
        state=_CHECK_STATES.get(word, "failed"),
        summary="\n".join(filter(None, (node["title"], node["summary"])))[:MAX_SUMMARY_CHARS],
        url=node["detailsUrl"] or "",
        started_at=optional_time(node["startedAt"]),
        finished_at=optional_time(node["completedAt"]),
        skipped=node["conclusion"] == "SKIPPED",
        cancelled=node["conclusion"] == "CANCELLED",
        id=int(node["databaseId"]),
        source="/".join(str(part) for part in source if part),
        app=app,
        workflow=within(run, "workflow", "name") or "",
        run=within(run, "databaseId"),
        held_by_app=word == "ACTION_REQUIRED" and run is None,
    )


def pull(node: Json, head_message: str, checks: tuple[Check, ...], threads: tuple[Thread, ...]) -> Pull:
    return Pull(
        head=node["headRefOid"],
        branch=node["headRefName"],
        base=node["baseRefName"],
        base_tip=within(node["baseRef"], "target", "oid"),
        base_may_be_red=within(node, "baseRef", "target", "statusCheckRollup", "state") in ("FAILURE", "ERROR"),
        head_repository=within(node["headRepository"], "nameWithOwner"),
        head_message=head_message,
        branch_exists=node["headRef"] is not None,
        fork=node["isCrossRepository"],
        maintainer_can_modify=node["maintainerCanModify"],
        draft=node["isDraft"],
        conflicts={"MERGEABLE": False, "CONFLICTING": True}.get(node["mergeable"]),
        behind=node["mergeStateStatus"] == "BEHIND",
        may_be_behind=_may_be_behind(node),
        review_rule=_review_rule(node["baseRef"]),
        queue_required=node["isMergeQueueEnabled"],
        queued=node["isInMergeQueue"],
        merge_commit=within(node["mergeCommit"], "oid"),
        merged_at=optional_time(node["mergedAt"]),
        checks=checks,
        threads=threads,
        lacks_approval=_lacks_approval(node),
        has_objection=node["reviewDecision"] == "CHANGES_REQUESTED",
        base_rules=commit_rules(node["baseRef"]),
    )


def _parameters(ref: Json) -> list[Json]:
    return [rule["parameters"] for rule in within(ref, "rules", "nodes") or () if rule and rule["parameters"]]


def _may_be_behind(pull: Json) -> bool:
    # BLOCKED can hide BEHIND: https://github.com/github/branch-deploy/issues/97
    is_strict = any(each.get("strictRequiredStatusChecksPolicy") for each in _parameters(pull["baseRef"]))
    return is_strict and pull["mergeStateStatus"] in ("BLOCKED", "UNKNOWN")


def _review_rule(ref: Json) -> ReviewRule:
    classic = within(ref, "refUpdateRule") or {}
    rules = [classic, *_parameters(ref)]
    is_unknown = bool(classic.get("requiredApprovingReviewCount"))
    return ReviewRule(
        approvals=max(rule.get("requiredApprovingReviewCount") or 0 for rule in rules),
        code_owners=any(rule.get("requireCodeOwnerReview") or rule.get("requiresCodeOwnerReviews") for rule in rules),
        last_push=any(rule.get("requireLastPushApproval") for rule in rules) or (None if is_unknown else False),
    )


def _lacks_approval(pull: Json) -> bool:
    # Changes can be requested where no rule cares.
    is_blocked = pull["reviewDecision"] == "CHANGES_REQUESTED" and pull["mergeStateStatus"] in ("BLOCKED", "BEHIND")
    return (is_blocked or pull["reviewDecision"] == "REVIEW_REQUIRED") and not pull["viewerCanMergeAsAdmin"]


def required_checks(ref: Json, rules: Iterable[Json]) -> tuple[RequiredCheck, ...]:
    classic = within(ref["refUpdateRule"], "requiredStatusCheckContexts") or ()
    found = [RequiredCheck(name) for name in classic if name]
    for rule in filter(None, rules):
        required = (rule["parameters"] or {}).get("requiredStatusChecks", ())
        found += [RequiredCheck(each["context"], each["integrationId"]) for each in required]
    return tuple(dict.fromkeys(found))


def run(node: Json) -> Run:
    ended = {"completed": node["conclusion"], "action_required": "action_required"}
    return Run(
        id=node["id"],
        workflow=node.get("name") or "",
        title=node["display_title"],
        url=node["html_url"],
        actor=login(node.get("actor")),
        created_at=time(node["created_at"]),
        conclusion=ended.get(node["status"]),
        attempt=node.get("run_attempt", 1),
        started_at=optional_time(node.get("run_started_at")),
        event=node["event"],
        file=node.get("path") or "",
        commit=node["head_sha"],
        updated_at=optional_time(node.get("updated_at")),
        is_held=node["status"] == "waiting" or "action_required" in (node["status"], node["conclusion"]),
    )
