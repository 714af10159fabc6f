"""Whether a pull request can be merged, the three ways to merge it, and the merge queue."""

import re

from . import checks, issues, pulls, refs, required_reviews, reviews, signatures
from .hub import Hub
from .model import Pull, Thread, Token
from .objects import Signature
from .wire import Refusal

CLOSING = re.compile(r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+([\w.-]+/[\w.-]+)?#(\d+)\b", re.IGNORECASE)


def _base(hub: Hub, pull: Pull) -> str:
    return hub.tip(pull.base_ref) or pull.base


def mergeable(hub: Hub, thread: Thread, pull: Pull) -> bool | None:
    if not thread.is_open or hub.lagging(f"mergeable:{thread.number}"):
        return None
    return hub.objects.merged_tree(_base(hub, pull), pulls.shown_head(hub, thread, pull)) is not None


def _is_behind(hub: Hub, pull: Pull) -> bool:
    rules = hub.state.rules.get(pull.base_ref)
    strict = rules and rules.strict and not rules.queue
    return bool(strict and _base(hub, pull) not in hub.objects.ancestors(pull.head))


def _unmet_rule(hub: Hub, thread: Thread, pull: Pull) -> str | None:
    if not (rules := hub.state.rules.get(pull.base_ref)):
        return None
    if signatures.are_lacking(hub, pull):
        return signatures.UNSIGNED_COMMITS
    results = checks.results(hub, pull.head)
    for name in rules.checks:
        if name not in results or not all(results[name]):
            return f'Required status check "{name}" is {"not passing" if name in results else "expected"}.'
    if lacking := required_reviews.lacking(hub, thread, pull):
        return lacking
    if rules.conversations and not all(map(reviews.is_resolved, reviews.threads(thread))):
        by_ruleset = "A conversation must be resolved before this pull request can be merged."
        return "All comments must be resolved." if rules.classic else by_ruleset
    return None


def _unsettled_status(hub: Hub, pull: Pull) -> str | None:
    """The refusal while a required status is too new for the merge to see it."""
    rules, seen_until = hub.state.rules.get(pull.base_ref), hub.now - hub.state.readings.merge_lag_seconds
    for status in checks.latest_statuses(hub, pull.head):
        if rules and status.context in rules.checks and status.at > seen_until:
            return f'Required status check "{status.context}" is expected.'
    return None


def merge_state(hub: Hub, thread: Thread, pull: Pull) -> str:
    clean = mergeable(hub, thread, pull)
    if not clean:
        return "UNKNOWN" if clean is None else "DIRTY"
    unmet = _unmet_rule(hub, thread, pull)
    if _is_behind(hub, pull) and not (unmet and hub.state.readings.blocked_hides_behind):
        return "BEHIND"
    if unmet:
        return "BLOCKED"
    return "CLEAN" if all(map(all, checks.results(hub, pull.head).values())) else "UNSTABLE"


def _require_ready(hub: Hub, thread: Thread, pull: Pull, sha: str | None, bypass: bool = False) -> None:
    if not thread.is_open:
        raise Refusal(405, "Pull Request is not mergeable")
    if sha is not None and sha != pull.head:
        raise Refusal(409, "Head branch was modified. Review and try the merge again.")
    if pull.draft:
        raise Refusal(405, "Pull Request is still a draft")
    if hub.objects.merged_tree(_base(hub, pull), pull.head) is None:
        raise Refusal(405, "Pull Request is not mergeable")
    if not bypass and (unmet := _unmet_rule(hub, thread, pull) or _unsettled_status(hub, pull)):
        raise Refusal(405, unmet)
    if not bypass and _is_behind(hub, pull):
        raise Refusal(405, "Head branch is not up to date with the base branch.")


def _github_signature(hub: Hub) -> Signature:
    return Signature("GitHub", "noreply@github.com", hub.now)


def _rebased(hub: Hub, base: str, head: str) -> str:
    objects, tip = hub.objects, base
    for commit in map(objects.commit, objects.between(base, head)):
        if len(commit.parents) != 1:
            raise Refusal(405, "This branch can't be rebased")
        # Giving our tip's tree the commit's own parent turns a merge into a cherry-pick.
        stand_in = objects.write_commit(objects.commit(tip).tree, commit.parents, commit.author, commit.author, "-")
        if not (tree := objects.merged_tree(stand_in, commit.sha)):
            raise Refusal(405, "This branch can't be rebased")
        tip = objects.write_commit(tree, [tip], commit.author, _github_signature(hub), commit.message)
    return tip


def _write_merge_commit(hub: Hub, login: str, number: int, method: str, title: str | None, message: str | None) -> str:
    thread, pull = hub.pull(number)
    objects, base = hub.objects, _base(hub, pull)
    if method == "rebase":
        return _rebased(hub, base, pull.head)
    tree = objects.merged_tree(base, pull.head)
    assert tree
    if method == "squash":
        parents, author = [base], thread.actor
        title = title or f"{thread.title} (#{number})"
        details = "\n\n".join(f"* {objects.commit(sha).message}" for sha in objects.between(base, pull.head))
    else:
        parents, author, details = [base, pull.head], login, thread.title
        title = title or f"Merge pull request #{number} from {pull.head_repo.partition('/')[0]}/{pull.head_ref}"
    text = f"{title}\n\n{details if message is None else message}"
    return objects.write_commit(tree, parents, hub.signature(author), _github_signature(hub), text)


def closing_references(hub: Hub, text: str) -> list[Thread]:
    """The issues that closing keywords in the text name."""
    ours = ("", hub.state.repo.lower())
    numbers = dict.fromkeys(int(number) for repo, number in CLOSING.findall(text) if repo.lower() in ours)
    return [thread for number in numbers if (thread := hub.state.threads.get(number)) and not thread.pull]


def _complete_merge(hub: Hub, actor: str, number: int, result: str, method: str, closes_issues: bool) -> None:
    thread, pull = hub.pull(number)
    state, base = hub.state, _base(hub, pull)
    refs.mark_merged(hub, actor, thread, pull, base, result, method)
    refs.move(hub, actor, state.repo, refs.HEADS + pull.base_ref, result)
    if closes_issues and pull.base_ref == state.default_branch:
        messages = [hub.objects.commit(sha).message for sha in hub.objects.between(base, result)]
        for issue in closing_references(hub, "\0".join([thread.body, *messages])):
            issues.close(hub, actor, issue, closer=number)
    if state.delete_branch_on_merge and pull.head_repo == state.repo and pull.head_ref != state.default_branch:
        refs.move(hub, actor, state.repo, refs.HEADS + pull.head_ref, None)


def may_bypass(hub: Hub, who: Token, pull: Pull) -> bool:
    rules = hub.state.rules.get(pull.base_ref)
    return bool(rules and rules.classic and hub.has_role(who.login, "admin"))


def merge(
    hub: Hub, who: Token, number: int, method: str, sha: str | None, title: str | None, message: str | None
) -> str:
    thread, pull = hub.pull(number)
    hub.require(who, "write", "contents")
    state, rules = hub.state, hub.state.rules.get(pull.base_ref)
    bypass = may_bypass(hub, who, pull)
    _require_ready(hub, thread, pull, sha, bypass)
    if rules and rules.queue and not bypass:
        raise Refusal(405, "Changes must be made through the merge queue")
    if method == "rebase" and signatures.are_required(hub, pull) and not bypass:
        raise Refusal(405, signatures.UNSIGNED_REBASE)
    ruled_out = rules and not rules.classic and method not in rules.methods
    not_linear = rules and rules.linear and method == "merge" and not bypass
    if method not in state.merge_methods or ruled_out or not_linear:
        kind = "Merge commits" if method == "merge" else f"{method.title()} merges"
        raise Refusal(405, f"{kind} are not allowed on this repository.")
    result = _write_merge_commit(hub, who.login, number, method, title, message)
    if pull.head_repo != state.repo or _base(hub, pull) not in hub.objects.ancestors(pull.head):
        # A workflow file that no branch of ours holds yet is, to GitHub, written by whoever merges.
        ours = pull.head if pull.head_repo == state.repo else None
        objections = [refs.workflow_objection(hub, who, state.repo, old, result) for old in (_base(hub, pull), ours)]
        if objections[0] and objections[1]:
            raise Refusal(403, objections[0])
    bot_closes = state.readings.bot_merges_close_issues and hub.may(who, "write", "issues")
    _complete_merge(hub, who.login, number, result, method, who.permissions is None or bot_closes)
    return result


def update_branch(hub: Hub, who: Token, number: int, expected: str | None) -> None:
    thread, pull = hub.pull(number)
    hub.require(who, "none", "pull_requests")
    base = _base(hub, pull)
    if not thread.is_open or expected not in (None, pull.head):
        raise Refusal(422, "expected head sha didn\u2019t match current head ref.")
    if base in hub.objects.ancestors(pull.head):
        raise Refusal(422, "There are no new commits on the base branch.")
    if not (tree := hub.objects.merged_tree(base, pull.head)):
        raise Refusal(422, "merge conflict between base and head")
    message = f"Merge branch '{pull.base_ref}' into {pull.head_ref}"
    head = hub.objects.write_commit(tree, [pull.head, base], hub.signature(who.login), _github_signature(hub), message)
    head = signatures.sign(hub.objects, head)
    if reason := refs.objection(hub, who, pull.head_repo, refs.HEADS + pull.head_ref, head):
        raise Refusal(403, reason)
    refs.move(hub, who.login, pull.head_repo, refs.HEADS + pull.head_ref, head)


def has_queue(hub: Hub, pull: Pull) -> bool:
    return pull.base_ref in hub.state.rules and hub.state.rules[pull.base_ref].queue


def enqueue(hub: Hub, who: Token, number: int, sha: str | None) -> None:
    thread, pull = hub.pull(number)
    hub.require(who, "write", "contents")
    if not has_queue(hub, pull):
        raise Refusal(422, f"No merge queue found for branch '{pull.base_ref}'")
    if number in hub.state.queue:
        raise Refusal(422, "Pull request is already in the queue")
    _require_ready(hub, thread, pull, sha)
    hub.state.queue.append(number)
    hub.add_entry(thread, "AddedToMergeQueueEvent", who.login)


def advance_queue(hub: Hub, method: str) -> str | None:
    """Merge the first entry, or evict it if it now conflicts."""
    thread, pull = hub.pull(hub.state.queue[0])
    if hub.objects.merged_tree(_base(hub, pull), pull.head) is None:
        issues.leave_queue(hub, None, thread, "merge_conflict")
        return None
    actor = thread.entries("AddedToMergeQueueEvent")[-1].actor or thread.actor
    result = _write_merge_commit(hub, actor, thread.number, method, None, None)
    closes = hub.state.readings.bot_merges_close_issues or not actor.endswith("[bot]")
    _complete_merge(hub, actor, thread.number, result, method, closes)
    return result


def test_merge(hub: Hub, thread: Thread, pull: Pull) -> str:
    """The commit that REST shows as `merge_commit_sha` before the merge. It is on no branch."""
    base, head = _base(hub, pull), pulls.shown_head(hub, thread, pull)
    tree, signature = (
        hub.objects.merged_tree(base, head),
        Signature("GitHub", "noreply@github.com", thread.at),
    )
    assert tree
    return hub.objects.write_commit(tree, [base, head], signature, signature, f"Merge {head} into {base}")
