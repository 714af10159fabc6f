"""A review of the whole change, or none."""

from collections import Counter

from pipeline.engine.exchange import sizes
from pipeline.engine.work.answers import FindingAnswer, ReviewAnswer
from pipeline.engine.work.diff import read_diff
from pipeline.engine.work.workspace import Workspace
from pipeline.errors import Unworkable
from pipeline.messages.escape import clip, one_line
from pipeline.protocol.orders import Finding, Reviewed

DIFF_LIMIT = 3 * 1024 * 1024
FILES_LIMIT = 50 * 1024 * 1024  # The changed files, whole. Binary ones count here, but not in the diff.


def review(space: Workspace) -> Reviewed:
    order = space.order
    fork_point = space.store.merge_base(order.base, order.commit)
    if not fork_point:
        raise Unworkable("The pull request shares no history with its base. Rebase it.")
    changes = space.store.changes(fork_point, order.commit)
    if sizes.total_size(space.store, (entry.id for entry in changes)) > FILES_LIMIT:
        raise _too_large("The changed files are", FILES_LIMIT)
    patch = space.store.diff(fork_point, order.commit, "--text", "--find-renames", "--full-index")
    # Lines are counted first, as splitting millions of them would take gigabytes. Each is two bytes or more.
    if patch.count(b"\n") * 2 > DIFF_LIMIT or len((diff := read_diff(patch)).text.encode()) > DIFF_LIMIT:
        raise _too_large("The diff is", DIFF_LIMIT)
    paths = [space.clean(entry.path) for entry in changes]
    space.worktree.reset(order.commit, order.commit)  # No `setup`: the change could tamper with its reviewer.
    answer = space.ask(ReviewAnswer, edits=False, diff=diff.text, fork_point=fork_point, **space.review_rules())
    findings = tuple(map(_finding, answer.findings))
    return Reviewed(
        findings=findings,
        on_changed_lines=tuple(i for i, found in enumerate(findings) if (found.path, found.line) in diff.added),
        diff_id=diff.id,
        folders=Counter("".join(path.partition("/")[:2]) for path in paths),
    )


def _too_large(what: str, limit: int) -> Unworkable:
    return Unworkable(
        f"{what} over {limit >> 20} MiB, and a review of a part would not count. "
        "Split the pull request, or review it yourself."
    )


def _finding(answer: FindingAnswer) -> Finding:
    return Finding(
        severity=answer.severity,
        title=one_line(answer.title, 200),
        body=clip(answer.body, 4000),
        path=clip(answer.path.removeprefix("./"), 1000) if answer.path else None,
        line=answer.line if 0 < (answer.line or 0) < 2**31 else None,
        follow_up=answer.follow_up,
    )
