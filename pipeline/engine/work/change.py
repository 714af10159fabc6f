"""The tasks that end in a commit: a fix, a rework, a repair, a plan, or a merge of the base."""

import re
from contextlib import suppress

from pipeline.engine.exchange import BUNDLE_LIMIT
from pipeline.engine.work import sizes, terms, verify
from pipeline.engine.work.job import GUIDELINE_LIMIT, Job
from pipeline.engine.work.replies import ChangeAnswer, Unusable
from pipeline.engine.work.verify import Problem
from pipeline.errors import Outage, Unworkable
from pipeline.git import GitFailed, Merged
from pipeline.git.objects import SUBMODULE
from pipeline.messages.escape import clip, one_line, tail
from pipeline.protocol.orders import Changed, Evidence, GaveUp

SUMMARY_LIMIT = 8000
_MERGE_TITLE = "Merge the base branch"
_MERGE_SUMMARY = "This is git's own merge. There were no conflicts."


def make(job: Job) -> Changed | GaveUp:
    order = job.order
    merging = len(terms.parents(order)) == 2
    if merging and (fork_point := job.store.merge_base(order.commit, order.base)) in (None, order.base):
        state = "already contains its base" if fork_point else "shares no history with its base"
        return GaveUp(reason="scope", summary=f"The branch {state}, so there is nothing to merge.")
    start = terms.starting_point(order, job.objects)
    if not start.clean and (refusal := _unmergeable(job, start)):
        return refusal
    if terms.needs_agent(order, start):
        return _with_agent(job, start)
    job.change = order.commit, start.tree
    if commands := terms.verify_commands(order, job.config):
        job.worktree.reset(order.commit, start.tree)
        tree, problem = verify.verify(job, start.tree)
        if problem or tree != start.tree:
            problem = problem or Problem("`fix.verify` rewrites files of the merge.")
            summary = f"The base merges without a conflict, but that is not enough. {problem.summary}"
            return GaveUp(reason="scope", summary=summary, log=problem.log)
    return _commit(job, start, start.tree, _MERGE_TITLE, _MERGE_SUMMARY, Evidence(verified=commands))


def patch(job: Job, old: str, new: str) -> bytes:
    """For `git apply`. A binary patch is compressed, which would hide a secret from redaction."""
    text = job.objects.diff(old, new, "--text" if _leaks(job, old, new) else "--binary")
    return job.redact_bytes(text)


def _unmergeable(job: Job, start: Merged) -> GaveUp | None:
    paths = [entry.path for entry in start.conflicts]
    protected = terms.matching(job.config.protected_paths, paths)
    submodules = [entry.path for entry in start.conflicts if entry.mode == SUBMODULE]
    if job.order.task != "update" and not protected and not submodules:
        return None
    summary = f"The branch conflicts with its base in {terms.listed(paths) or 'the layout of its folders'}."
    if protected or submodules:
        summary += " No agent may change submodules or `protected-paths`, so a person has to merge the base."
    return GaveUp(reason="scope", summary=job.clean(summary), log=tail(job.clean(start.messages), 4000))


def _with_agent(job: Job, start: Merged) -> Changed | GaveUp:
    variables = _prepare(job, start)
    answer: ChangeAnswer | None = None
    problems: list[Problem] = []
    for _ in range(job.config.fix.verify_tries):
        try:
            answer = job.ask(ChangeAnswer, edits=True, problems=problems, previous=answer, **variables)
        except BaseException:
            with suppress(GitFailed, OSError):
                _note(job, start, job.worktree.collect())
            raise
        tree = _note(job, start, job.worktree.collect())
        if answer.status != "completed":
            return GaveUp(reason=answer.reason or "scope", summary=clip(answer.summary, SUMMARY_LIMIT))
        if refusal := _refusal(job, start, tree, answer):
            return refusal
        problem = verify.leftover_markers(job, start, tree)
        if not problem:
            verified, problem = verify.verify(job, tree)
            if verified != tree and (refusal := _refusal(job, start, _note(job, start, verified), answer)):
                return refusal
            tree = verified
        problems = list(filter(None, (problem, _bad_title(job, answer.title))))
        if not problems:
            evidence = verify.evidence(job, start, tree)
            return _commit(job, start, tree, answer.title, answer.summary, evidence)
        if problems[0].final or (job.budget is not None and job.budget <= 0):
            break
    if not problem:
        raise Unusable(problems[0].summary)
    return GaveUp(reason="scope", summary=problem.summary, log=problem.log)


def _prepare(job: Job, start: Merged) -> dict[str, object]:
    """Make the worktree ready, and return what the prompt needs."""
    order, plan = job.order, ""
    if order.task == "plan" and not order.plan_file:
        raise Unworkable("The order names no plan file.")
    if order.plan_file and order.task != "plan":
        plan = job.texts(order.commit, [order.plan_file]).get(order.plan_file, "")
        if order.task == "fix" and not plan:
            raise Unworkable(f"The plan {order.plan_file} is missing or empty. Commit it first.")
    job.worktree.reset(order.commit, start.tree)
    failure = job.set_up()
    if failure and order.task in ("fix", "plan"):  # On a pull request it may be the very thing to mend.
        raise Outage(f"A command of `setup` failed before the agent started.\n{tail(failure.log, 3000)}")
    job.worktree.mark()
    return {
        "plan": clip(plan, GUIDELINE_LIMIT),
        "setup_log": failure.log if failure else "",
        "merging": order.merge_base,
        "conflicts": start.messages,
        **(job.review_rules() if order.task == "rework" else {}),
    }


def _note(job: Job, start: Merged, tree: str) -> str:
    job.change = start.tree, tree
    return tree


def _refusal(job: Job, start: Merged, tree: str, answer: ChangeAnswer) -> GaveUp | None:
    changes = job.objects.changes(start.tree, tree)
    if not changes and start.clean:
        summary = f"The agent changed nothing. It said:\n\n{clip(answer.summary, SUMMARY_LIMIT)}"
        return GaveUp(reason=answer.reason or "scope", summary=summary)
    if _leaks(job, start.tree, tree):
        summary = "The change contains a model key or a GitHub token, so it was not pushed. Replace that secret."
        return GaveUp(reason="scope", summary=summary)
    refusal = terms.out_of_scope(job.order, job.config, changes)
    return refusal and refusal.model_copy(update={"summary": job.clean(refusal.summary)})


def _leaks(job: Job, old: str, new: str) -> bool:
    if not job.credentials:
        return False
    added = b"\n".join(re.findall(rb"(?m)^(?:\+|diff --git ).*", job.objects.diff(old, new, "--text", "-U0")))
    return any(secret.encode() in added for secret in job.credentials)


def _bad_title(job: Job, title: str) -> Problem | None:
    pattern = job.config.fix.title_pattern
    if not pattern or job.order.task not in ("fix", "plan") or re.search(pattern, _short_title(title)):
        return None
    return Problem(f"The title `{_short_title(title)}` does not match `fix.title-pattern`: {pattern}")


def _short_title(title: str) -> str:
    return one_line(title, terms.TITLE_LIMIT)


def _commit(job: Job, start: Merged, tree: str, title: str, summary: str, proof: Evidence) -> Changed | GaveUp:
    title, summary, parents = _short_title(title), clip(summary, SUMMARY_LIMIT), terms.parents(job.order)
    message = terms.commit_message(job.order, job.config, title, summary, start)
    commit = job.objects.commit(tree, parents, message)
    bundle = job.objects.bundle(commit, parents)
    if len(bundle) > BUNDLE_LIMIT or not sizes.unpacks_within_limit(bundle):
        limits = f"{BUNDLE_LIMIT >> 20} MiB packed, or {sizes.UNPACKED_LIMIT >> 20} MiB unpacked"
        return GaveUp(reason="scope", summary=f"The change is over the limit of {limits}.")
    job.check_stale()
    job.bundle = bundle
    return Changed(commit=commit, title=title, summary=summary, evidence=proof)
