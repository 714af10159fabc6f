"""The tasks that end in a commit: a fix, a rework, a repair, a plan, git's own patch, or a merge of the base."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any

from pipeline.agents.session import Session
from pipeline.errors import Unworkable
from pipeline.exchange import commit_message, sizes, terms
from pipeline.exchange.files import MAX_BUNDLE_BYTES
from pipeline.git import GitFailed, Merged
from pipeline.git.objects import SUBMODULE
from pipeline.messages.escape import can_be_published, clip, code, one_line, tail
from pipeline.messages.parts import paragraphs
from pipeline.protocol.orders import MAX_REMAINING_CHARS, Changed, DeadEndReason, GaveUp, Handover, Order
from pipeline.protocol.tasks import Task
from pipeline.work import evidence, leftovers, proofs, resume, verify
from pipeline.work.answers import ChangeAnswer, ReworkAnswer, Unusable
from pipeline.work.blame import Blame, Problem, stop_if_base_cannot_be_set_up
from pipeline.work.instructions import MAX_GUIDELINE_CHARS
from pipeline.work.verify import Verifier
from pipeline.work.workspace import Workspace

MAX_SUMMARY_CHARS = 8000
MAX_REPLY_CHARS = 2000
MAX_REPLIES = 200
MAX_SETUPS = 3


def make(space: Workspace) -> Changed | GaveUp:
    order = space.order
    merging = len(terms.parents(order)) == 2
    if merging and (fork_point := space.store.merge_base(order.commit, order.base)) in (None, order.base):
        state = "already contains its base" if fork_point else "shares no history with its base"
        return GaveUp(reason="scope", summary=f"The branch {state}, so there is nothing to merge.")
    reverted = _merge_commit(order, Task.REVERT)
    if reverted and space.store.merge_base(order.commit, reverted) != reverted:
        return GaveUp(reason="scope", summary=f"{code(order.base_branch)} no longer holds this merge.")
    start = terms.starting_point(order, space.objects)
    if order.patch and start.clean and not space.objects.changes(order.commit, start.tree):
        state = "none of these changes any more" if reverted else "these changes already"
        return GaveUp(reason="not-reproducible", summary=f"{code(order.base_branch)} has {state}.")
    if not start.clean and (refusal := _unmergeable(space, start)):
        return refusal
    if terms.needs_agent(order, start):
        return _with_agent(space, start)
    space.change = order.commit, start.tree
    if order.task is Task.NUMBER:
        return _commit(space, start, start.tree, {"title": commit_message.gits_subject(order), "summary": ""})
    return _gits_own(space, start)


def _merge_commit(order: Order, task: Task) -> str:
    """The commit that the order reverts or cherry-picks, as `task` asks. Empty if it does no such thing."""
    return order.patch.merge if order.patch and order.patch.task is task else ""


def _gits_own(space: Workspace, start: Merged) -> Changed | GaveUp:
    what = space.order.patch.task if space.order.patch else "merge"
    verifier, problem = Verifier(space), None
    proofs_on = cache(partial(evidence.Proofs, space, start))
    if verifier.commands:
        tree, problem = verifier.verify(start.tree, proofs_on)
        if problem:
            problem = verifier.blame.weigh(problem)
        elif tree != start.tree:
            problem = Problem(f"`fix.verify` rewrites files of the {what}.")
    proven = () if problem else proofs_on(start.tree).result()
    if problem := problem or proofs.unmet(proven):
        summary = f"The {what} has no conflict, but that is not enough. {problem.summary}"
        return GaveUp(reason="scope", summary=summary, log=problem.log)
    seen = evidence.of_commands(space, verifier).model_copy(update={"proofs": proven})
    summary = f"This is git's own {what}. There were no conflicts."
    title = commit_message.gits_subject(space.order)
    return _commit(space, start, start.tree, {"title": title, "summary": summary, "evidence": seen})


def patch(space: Workspace, old: str, new: str) -> tuple[bytes, bool]:
    """Returns a patch, and whether nothing was redacted. It is text if it has a secret, which binary would hide."""
    text = space.objects.diff(old, new, "--text" if _leaked_variables(space, old, new) else "--binary")
    redacted = space.redact_patch(text)
    return redacted, redacted == text


def _unmergeable(space: Workspace, start: Merged) -> GaveUp | None:
    paths = [entry.path for entry in start.conflicts]
    protected = terms.protected(space.config, paths)
    submodules = [entry.path for entry in start.conflicts if entry.mode == SUBMODULE]
    needs_person = bool(protected or submodules)
    if terms.needs_agent(space.order, start) and not needs_person:
        return None
    applied = space.order.patch
    sides = f"The {applied.task} conflicts with other changes" if applied else "The branch conflicts with its base"
    summary = f"{sides} in {terms.listed(paths) or 'the layout of its folders'}."
    if needs_person:
        job = f"{applied.task} it" if applied else "merge the base"
        summary += (
            f" No agent may change submodules, `protected-paths` or the pipeline's files, so a person has to {job}."
        )
    reason: DeadEndReason = "needs-choice" if applied and not needs_person else "scope"
    return GaveUp(reason=reason, summary=space.clean(summary), log=tail(space.clean(start.messages), 4000))


def _with_agent(space: Workspace, start: Merged) -> Changed | GaveUp:
    order = space.order
    resumed = resume.from_earlier(space, start)
    variables = {**_variables(space, start), "resumed": resumed}
    if order.task.opens_pull:  # On a pull request it may be the very thing to fix.
        stop_if_base_cannot_be_set_up(space)
    space.suites.start_on_base()
    Blame(space).stop_if_base_is_still_red()
    writer = _Writer(space, start, variables)
    writer.move_to(resumed.tree if resumed and resumed.has_edits else start.tree)
    problems: list[Problem] = []
    for tries_left in reversed(range(space.config.fix.verify_tries)):
        answer, tree, problem = writer.ask_for_edits(problems)
        if answer.status not in ("completed", "setup"):
            summary = clip(paragraphs(answer.summary, answer.proof_wrong), MAX_SUMMARY_CHARS)
            return GaveUp(reason=answer.reason or "scope", summary=summary, log=problem.summary if problem else "")
        if problem:  # The clone stays as it is, since no tree holds the agent's work.
            problems = [problem]
            if space.is_over_budget:
                break
            continue
        if refusal := _refusal(space, start, tree, answer):
            return refusal
        own_command = answer.tests if answer.tests and can_be_published(answer.tests) else ""
        observe = cache(partial(evidence.Observations, space, writer.verifier, start, own_command=own_command))
        verified, problem = writer.check(tree, observe)
        if verified != tree and (refusal := _refusal(space, start, _remember_change(space, start, verified), answer)):
            return refusal
        if problem:
            problem = writer.verifier.blame.weigh(problem)
        elif not (answer.proof_wrong or _remaining(space, answer)):
            problem = proofs.unmet(observe(verified).proofs.result())  # gate: proof-binds
        problems = list(filter(None, (problem, _bad_title(space, answer.title))))
        if not problems:
            seen = observe(verified).gather(answer.proof_wrong or "")
            return _commit(space, start, verified, {**_agents_texts(space, answer), "evidence": seen})
        if problems[0].final or not tries_left or space.is_over_budget:
            break
        writer.move_to(verified)
    if not problem:
        raise Unusable(problems[0].summary)
    used_up_tries = not (problem.final or space.is_over_budget)
    return GaveUp(reason="scope", summary=problem.summary, log=problem.log, used_up_tries=used_up_tries)


class _Writer:
    """The agent that makes the change, with its clone and its conversation."""

    def __init__(self, space: Workspace, start: Merged, variables: dict[str, object]) -> None:
        self._space, self._start, self._variables = space, start, variables
        self._first = space.clones.ready(start.tree)
        self.verifier = Verifier(space, self._first)
        self._session = Session(space.scratch / "session")
        self._answer: ChangeAnswer | None = None

    def move_to(self, tree: str) -> None:
        """Gives the agent a new copy of this tree, after `setup`."""
        space = self._space
        space.stop_runs_on_changes()
        ready = space.clones.ready(tree)
        space.clones.forget_all_but(self._first, ready)
        self._clone = space.clones.copy(ready)

    def ask_for_edits(self, problems: list[Problem]) -> tuple[ChangeAnswer, str, Problem | None]:
        """Returns the agent's answer and its tree. On the way it may ask to have `setup` run again."""
        space, lock_failure = self._space, None
        form = ReworkAnswer if space.order.task is Task.REWORK else ChangeAnswer
        for setups_left in reversed(range(MAX_SETUPS + 1)):
            told = {**self._variables, "problems": problems, "previous": self._answer, "setups_left": setups_left}
            told |= {"setup_log": lock_failure.log} if lock_failure else {}
            try:
                self._answer = answer = space.ask(form, self._clone, told, edits=True, session=self._session)
            except BaseException:
                with suppress(GitFailed, OSError):
                    self._collect()
                raise
            space.notes = clip(paragraphs(answer.title, answer.summary, answer.notes), MAX_SUMMARY_CHARS)
            tree, leftover = self._collect()
            if answer.status != "setup" or leftover:
                return answer, tree, leftover
            if setups_left:
                space.clones.discard(self._clone)
                tree, lock_failure = self.verifier.lock(tree)
                self.move_to(_remember_change(space, self._start, tree))
                problems = []
        raise Unusable(f"The agent asked for `setup` more than {MAX_SETUPS} times in one try.")

    def check(self, tree: str, meanwhile: Callable[[str], object]) -> tuple[str, Problem | None]:
        """Returns the tree as the project's commands leave it, and what is wrong with it. The agent's clone is gone."""
        space, left_out = self._space, self._clone.worktree.left_out()
        self.verifier.left_out = self._clone.worktree.new_litter()
        space.clones.discard(self._clone)
        if problem := verify.leftover_markers(space, self._start, tree):
            return tree, problem
        tree, problem = self.verifier.lock(tree)
        if problem:
            return tree, problem
        tree, problem = self.verifier.verify(tree, meanwhile)
        if problem and problem.failure and (missing := set(left_out) - self.verifier.made):
            ignored = space.clean(f"These files are ignored, so they are not part of it: {terms.listed(missing)}.")
            problem = replace(problem, summary=f"{problem.summary} {ignored}")
        return tree, problem

    def _collect(self) -> tuple[str, Problem | None]:
        """Returns the agent's edits as a tree, and a problem if no commit can hold them. The tree is then of no use."""
        space, start, worktree = self._space, self._start, self._clone.worktree
        if excess := leftovers.too_large(space, worktree, start.tree):  # gate: weighed-first
            if not leftovers.too_large(
                space, worktree, start.tree, new_files=False
            ):  # If the work ends here, these are kept.
                _remember_change(space, start, worktree.collect(new_files=False))
            return start.tree, Problem(excess, f"Remove what is build output or scratch. {leftovers.REMEDY}")
        tree = _remember_change(space, start, worktree.collect())
        unfit = leftovers.unpublishable(space, worktree, start.tree, tree)
        return tree, Problem(unfit, f"Undo that. {leftovers.REMEDY}") if unfit else None


def _agents_texts(space: Workspace, answer: ChangeAnswer) -> dict[str, Any]:
    """Returns what the agent says, as fields of the outcome. Its notes are kept apart, for the next agent alone."""
    if answer.notes:
        space.handover = Handover(task=space.order.task, notes=clip(answer.notes, MAX_SUMMARY_CHARS))
    words: dict[str, Any] = {
        "title": _short_title(answer.title),
        "summary": clip(answer.summary, MAX_SUMMARY_CHARS),
        "commit_body": clip(answer.commit_body or "", MAX_SUMMARY_CHARS),
        "description": clip(answer.description or "", MAX_SUMMARY_CHARS),
        "option": answer.option,
        "remaining": _remaining(space, answer),
    }
    if isinstance(answer, ReworkAnswer):
        replies = (answer.replies or [])[:MAX_REPLIES]
        words["replies"] = {each.thread: clip(each.reply, MAX_REPLY_CHARS) for each in replies}
        words["pull_title"] = _short_title(answer.pull_title or "")
    return words


def _remaining(space: Workspace, answer: ChangeAnswer) -> str:
    """Returns what a fix leaves of its issue. The reproduction is of the whole issue, so a part need not pass it."""
    return clip(answer.remaining or "", MAX_REMAINING_CHARS) if space.order.task is Task.FIX else ""


def _variables(space: Workspace, start: Merged) -> dict[str, object]:
    order, plan = space.order, ""
    if order.task == Task.PLAN and not order.plan_file:
        raise Unworkable("The order names no plan file.")
    if order.plan_file and order.task != Task.PLAN:
        plan = space.texts(order.commit, [order.plan_file]).get(order.plan_file, "")
        if order.task == Task.FIX and not plan:
            raise Unworkable(f"The plan {order.plan_file} is missing or empty. Commit it first.")
    return {
        "plan": clip(plan, MAX_GUIDELINE_CHARS),
        "handover": space.handed_over,
        "merging": not start.clean,
        "has_merged_base": order.merge_base,
        "reverts": _merge_commit(order, Task.REVERT),
        "cherry_picks": _merge_commit(order, Task.CHERRY_PICK),
        "conflicts": start.messages,
        **(space.review_rules() if order.task == Task.REWORK else {}),
    }


def _remember_change(space: Workspace, start: Merged, tree: str) -> str:
    space.change = start.tree, tree
    return tree


def _refusal(space: Workspace, start: Merged, tree: str, answer: ChangeAnswer) -> GaveUp | None:
    changes = space.objects.changes(start.tree, tree)
    if not changes and start.clean:
        said = paragraphs(answer.summary, answer.proof_wrong)
        summary = f"The agent changed nothing. It said:\n\n{clip(said, MAX_SUMMARY_CHARS)}"
        return GaveUp(reason=answer.reason or "scope", summary=summary)
    if leaked := _leaked_variables(space, start.tree, tree):  # gate: leaked-secret
        return GaveUp(reason="scope", summary=_why_not_pushed(leaked))
    refusal = terms.out_of_scope(space.order, space.config, changes)
    return refusal and refusal.model_copy(update={"summary": space.clean(refusal.summary)})


def _leaked_variables(space: Workspace, old: str, new: str) -> set[str]:
    """Returns the variables whose secrets the change adds. An empty name stands for a model key or a GitHub token."""
    if not space.unpushable:
        return set()
    added = b"\n".join(re.findall(rb"(?m)^(?:\+|diff --git ).*", space.objects.diff(old, new, "--text", "-U0")))
    return {name for secret, name in space.unpushable.items() if os.fsencode(secret) in added}


def _why_not_pushed(leaked: set[str]) -> str:
    if "" in leaked:
        return "The change contains a model key or a GitHub token, so it was not pushed. Replace that secret."
    return (
        f"The change contains a secret from {terms.listed(leaked)} in `sandbox-env`, so it was not pushed. "
        "In change.patch, among the run's artifacts, `***` shows where. If `fix.lock` or `setup` writes it, "
        "give that tool its password apart from the address, or have the command take it out again."
    )


def _bad_title(space: Workspace, title: str) -> Problem | None:
    pattern = space.config.fix.title_pattern
    if commit_message.fits_pattern(_short_title(title), space.config):
        return None
    return Problem(f"The title `{_short_title(title)}` does not match `fix.title-pattern`: {pattern}")


def _short_title(title: str) -> str:
    return one_line(title, terms.MAX_TITLE_CHARS)


def _commit(space: Workspace, start: Merged, tree: str, fields: dict[str, Any]) -> Changed | GaveUp:
    """Makes the commit. `fields` are the outcome's other fields."""
    parents, body = terms.parents(space.order), fields.get("commit_body") or fields["summary"]
    message = commit_message.text(space.order, space.config, fields["title"], body, start)
    commit = space.objects.commit(tree, parents, message, commit_message.author(space.config))
    bundle = space.objects.bundle(commit, parents)
    if len(bundle) > MAX_BUNDLE_BYTES or not sizes.unpacks_within_limit(bundle):
        limits = f"{MAX_BUNDLE_BYTES >> 20} MiB packed, or {sizes.MAX_UNPACKED_BYTES >> 20} MiB unpacked"
        return GaveUp(reason="scope", summary=f"The change is over the limit of {limits}.")
    space.check_stale()
    space.bundle = bundle
    return Changed(commit=commit, **fields)
