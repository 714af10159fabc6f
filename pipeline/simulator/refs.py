"""Moving a ref: who may, and what it does to pull requests."""

import re
from collections.abc import Mapping
from dataclasses import replace

from . import issues
from .hub import Hub
from .model import Pull, Thread, Token
from .objects import TREE
from .wire import Refusal

HEADS = "refs/heads/"
WORKFLOWS = ".github/workflows"
BAD_NAME = re.compile(r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|/\.|\.lock(/|$)|[/.]$")


def may_push(hub: Hub, who: Token, repo: str, ref: str | None = None) -> bool:
    """Whether the token may write that ref; without one, any ref."""
    writer = hub.may(who, "write", "contents")
    if repo == hub.state.repo:
        return writer
    if repo.startswith(f"{who.login}/"):
        return True
    if not writer or (who.permissions is not None and not hub.state.readings.bots_push_to_forks):
        return False
    return any(
        thread.is_open and pull.maintainer_can_modify and ref in (None, HEADS + pull.head_ref)
        for thread, pull in hub.pulls()
        if pull.head_repo == repo
    )


def workflow_files(hub: Hub, commit: str | None) -> dict[str, str]:
    found = hub.objects.find(commit, WORKFLOWS) if commit else None
    entries = hub.objects.tree(found[1]) if found and found[0] == TREE else {}
    return {f"{WORKFLOWS}/{name}": blob for name, (mode, blob) in entries.items() if mode != TREE}


def workflow_objection(hub: Hub, who: Token, repo: str, old: str | None, new: str) -> str | None:
    """Why the token may not make this change to workflow files; None if it may.

    A new branch is compared with the default branch, so one cut from an older base is refused too.
    """
    if who.workflows:
        return None
    allowed = set(workflow_files(hub, old or hub.tip(hub.state.default_branch, repo)).items())
    if hub.state.readings.known_workflow_files_pass:
        for ref, sha in hub.state.refs[repo].items():
            allowed.update(workflow_files(hub, sha).items() if ref.startswith(HEADS) else ())
    for path, blob in workflow_files(hub, new).items():
        if (path, blob) not in allowed:
            kind = "a Personal Access Token" if who.permissions is None else "a GitHub App"
            lacking = "`workflow` scope" if who.permissions is None else "`workflows` permission"
            return f"refusing to allow {kind} to create or update workflow `{path}` without {lacking}"
    return None


def objection(hub: Hub, who: Token, repo: str, ref: str, new: str | None) -> str | None:
    """Why GitHub would refuse this update, in the words that git shows."""
    state, refs = hub.state, hub.state.refs[repo]
    if ref.startswith("refs/pull/"):
        return "deny updating a hidden ref"
    if not may_push(hub, who, repo, ref):
        return "permission denied"
    if new and hub.objects.read(hub.objects.peel(new))[0] != "commit":
        return "the simulator does not model refs to trees or blobs"
    if BAD_NAME.search(ref) or any(
        f"{ref}/".startswith(f"{other}/") or other.startswith(f"{ref}/") for other in refs if other != ref
    ):
        return f"cannot lock ref '{ref}': the name is invalid or clashes with another"
    if new is None and ref == HEADS + state.default_branch:
        return f"refusing to delete the current branch: {ref}"
    if repo == state.repo and ref.startswith(HEADS):
        branch = ref.removeprefix(HEADS)
        rules = state.rules.get(branch)
        if rules and not (rules.classic and hub.has_role(who.login, "admin")):
            return (
                "protected branch hook declined" if rules.classic else "push declined due to repository rule violations"
            )
        if any(pull.head_repo == repo and pull.head_ref == branch for _, pull in map(hub.pull, state.queue)):
            return "protected branch hook declined: a pull request for this branch is in a merge queue"
    return workflow_objection(hub, who, repo, refs.get(ref), hub.objects.peel(new)) if new else None


def update(hub: Hub, who: Token, repo: str, ref: str, new: str | None) -> None:
    """Move a ref for a REST call."""
    if not may_push(hub, who, repo, ref):
        raise (
            Refusal(404, "Not Found")
            if who.permissions is None
            else Refusal(403, "Resource not accessible by integration")
        )
    if reason := objection(hub, who, repo, ref, new):
        raise Refusal(403 if "workflow" in reason else 422, reason)
    move(hub, who.login, repo, ref, new)


def commit_files(
    hub: Hub, login: str, parent: str | None, files: Mapping[str, bytes | None], message: str, age: int = 0
) -> str:
    objects, signature = hub.objects, replace(hub.signature(login), at=hub.now - age)
    tree = objects.edit(objects.commit(parent).tree if parent else None, files)
    return objects.write_commit(tree, [parent] if parent else [], signature, signature, message)


def set_head(hub: Hub, thread: Thread, pull: Pull, head: str) -> None:
    state = hub.state
    pull.previous_head, pull.head = pull.head, head
    pull.base = hub.tip(pull.base_ref) or pull.base
    state.refs[state.repo][f"refs/pull/{thread.number}/head"] = head
    thread.updated = hub.now
    hub.lag(f"mergeable:{thread.number}", state.readings.mergeable_lag)


def move(hub: Hub, actor: str, repo: str, ref: str, new: str | None) -> None:
    refs = hub.state.refs[repo]
    old = refs.get(ref)
    if old == new:
        return
    if new:
        refs[ref] = new
        hub.state.tips.add(hub.objects.peel(new))
    else:
        del refs[ref]
    forced = bool(ref.startswith(HEADS) and old and new and old not in hub.objects.ancestors(new))
    hub.record(actor, "RefMoved", repo=repo, ref=ref, before=old, after=new, forced=forced)
    for thread, pull in hub.pulls():
        if pull.head_repo == repo and ref == HEADS + pull.head_ref:
            _head_moved(hub, actor, thread, pull, old, new, forced)
        elif thread.is_open and repo == hub.state.repo and ref == HEADS + pull.base_ref:
            _base_moved(hub, actor, thread, pull, old, new, forced)


def _head_moved(
    hub: Hub, actor: str, thread: Thread, pull: Pull, old: str | None, new: str | None, forced: bool
) -> None:
    if new is None:
        issues.close(hub, actor, thread)
        if old == pull.head:
            hub.add_entry(thread, "HeadRefDeletedEvent", actor)
    elif old is None:
        if new == pull.head:
            hub.add_entry(thread, "HeadRefRestoredEvent", actor)
    elif thread.is_open:
        set_head(hub, thread, pull, new)
        hub.lag(f"head:{thread.number}", hub.state.readings.head_lag)
        hub.record(actor, "HeadMoved", thread, before=old, after=new, forced=forced)
        issues.leave_queue(hub, actor, thread, "head_changed")
        if forced:
            pull.dropped_commits += hub.objects.between(new, old)
            hub.add_entry(thread, "HeadRefForcePushedEvent", actor, before=old, after=new)


def _base_moved(
    hub: Hub, actor: str, thread: Thread, pull: Pull, old: str | None, new: str | None, forced: bool
) -> None:
    if new is None:
        below = [other for _, other in hub.pulls() if other.merged_at and other.head_ref == pull.base_ref]
        if below and hub.state.readings.deleting_a_base_retargets:
            previous, pull.base_ref = pull.base_ref, below[-1].base_ref
            pull.base = hub.tip(pull.base_ref) or pull.base
            hub.add_entry(thread, "AutomaticBaseChangeSucceededEvent", actor, previous=previous, current=pull.base_ref)
        else:
            hub.add_entry(thread, "BaseRefDeletedEvent", actor, name=pull.base_ref)
            issues.close(hub, actor, thread)
        return
    hub.lag(f"mergeable:{thread.number}", hub.state.readings.mergeable_lag)
    if forced:
        hub.add_entry(thread, "BaseRefForcePushedEvent", actor, before=old, after=new)
    if old and pull.head in hub.objects.ancestors(new) and pull.head not in hub.objects.ancestors(old):
        mark_merged(hub, actor, thread, pull, old, new, "push")


def mark_merged(hub: Hub, actor: str, thread: Thread, pull: Pull, base: str, result: str, method: str) -> None:
    pull.base, pull.merge_commit, pull.merged_at, pull.merged_by = base, result, hub.now, actor
    hub.state.lags.pop(f"head:{thread.number}", None)
    issues.leave_queue(hub, actor, thread, "merged")
    hub.add_entry(thread, "MergedEvent", actor, commit=result, base_ref=pull.base_ref, base=base, method=method)
    issues.close(hub, actor, thread)


def resolve_across_forks(hub: Hub, name: str) -> str | None:
    """Returns the commit that a branch, tag, ref, abbreviated SHA or `owner:branch` means."""
    owner, _, ref = name.rpartition(":")
    repos = (repo for repo in hub.state.refs if not owner or repo.lower().startswith(f"{owner.lower()}/"))
    return hub.resolve(ref, repo) if (repo := next(repos, None)) else None
