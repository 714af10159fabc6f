"""A review of the whole change, or none."""

from collections import Counter

from pipeline.engine.work.diff import read_diff
from pipeline.engine.work.job import Job
from pipeline.engine.work.replies import FindingAnswer, ReviewAnswer
from pipeline.errors import Unworkable
from pipeline.messages.escape import clip
from pipeline.protocol.orders import Finding, Reviewed

DIFF_LIMIT = 3 * 1024 * 1024


def review(job: Job) -> Reviewed:
    order = job.order
    fork_point = job.store.merge_base(order.base, order.commit)
    if not fork_point:
        raise Unworkable("The pull request shares no history with its base. Rebase it.")
    diff = read_diff(job.store.diff(fork_point, order.commit, "--text", "--find-renames", "--full-index"))
    if len(diff.text.encode()) > DIFF_LIMIT:
        raise Unworkable(
            f"The diff is over {DIFF_LIMIT >> 20} MiB, and a review of a part would not count. "
            "Split the pull request, or review it yourself and write `/pipeline pass`."
        )
    paths = [job.clean(entry.path) for entry in job.store.changes(fork_point, order.commit)]
    job.worktree.reset(order.commit, order.commit)  # No `setup`: the change could tamper with its reviewer.
    answer = job.ask(ReviewAnswer, edits=False, diff=diff.text, fork_point=fork_point, **job.review_rules())
    findings = tuple(map(_finding, answer.findings))
    return Reviewed(
        findings=findings,
        on_changed_lines=tuple(i for i, found in enumerate(findings) if (found.path, found.line) in diff.added),
        diff_id=diff.id,
        folders=Counter("".join(path.partition("/")[:2]) for path in paths),
    )


def _finding(answer: FindingAnswer) -> Finding:
    return Finding(
        severity=answer.severity,
        title=clip(" ".join(answer.title.split()), 200),
        body=clip(answer.body, 4000),
        path=clip(answer.path.removeprefix("./"), 1000) if answer.path else None,
        line=answer.line if 0 < (answer.line or 0) < 2**31 else None,
        follow_up=answer.follow_up,
    )
