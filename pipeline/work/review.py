"""Reviews a pull request. A change that is too large to show whole gets no review."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from pipeline.errors import Unworkable
from pipeline.exchange import sizes, terms
from pipeline.git.attributes import marked
from pipeline.git.objects import TreeEntry
from pipeline.messages.escape import clip
from pipeline.protocol.orders import Finding, Passage, Reviewed, Suggestion
from pipeline.protocol.text import sha256
from pipeline.work import reviewers
from pipeline.work.answers import FindingAnswer
from pipeline.work.diff import Diff, read_diff
from pipeline.work.workspace import Workspace

MAX_DIFF_BYTES = 3 * 1024 * 1024
MAX_FILES_BYTES = 50 * 1024 * 1024  # The changed files, whole. Binary ones count here, but not in the diff.
MAX_SINCE_CHARS = 100_000
MAX_UNSEEN = 300
MAX_SUGGESTED_LINES = 20
MAX_SUGGESTION_CHARS = 2000
_SUGGESTED = re.compile(r"(?ms)^```suggestion\n(.*?)^```$")


def review(space: Workspace) -> Reviewed:
    order = space.order
    fork_point = space.store.merge_base(order.base, order.commit)
    if not fork_point:
        raise Unworkable("The pull request shares no history with its base. Rebase it.")
    changes = space.store.changes(fork_point, order.commit)
    skipped = _skipped_paths(space, [entry.path for entry in changes])
    if sizes.total_size(space.store, (entry.id for entry in changes if entry.path not in skipped)) > MAX_FILES_BYTES:
        raise _too_large("The changed files are", MAX_FILES_BYTES)
    patch = _diff_without(space, fork_point, order.commit, skipped, "--find-renames", "--full-index")
    # Lines are counted first, as splitting millions of them would take gigabytes. Each is two bytes or more.
    if patch.count(b"\n") * 2 > MAX_DIFF_BYTES or len((diff := read_diff(patch)).text.encode()) > MAX_DIFF_BYTES:
        raise _too_large("The diff is", MAX_DIFF_BYTES)
    paths = [space.clean(entry.path) for entry in changes]
    not_shown = [space.clean(path) for path in sorted(diff.hidden | skipped)]
    passages = (*order.passages, *_since_last_review(space, fork_point, {entry.path for entry in changes}))
    if not_shown:
        heading = "Changed files whose content is not in the diff below: they are binary, generated or skipped"
        passages += (Passage(heading=heading, text=clip("\n".join(not_shown), MAX_SINCE_CHARS)),)
    variables = {"diff": diff.text, "fork_point": fork_point, "passages": passages, **space.review_rules()}
    variables["is_strangers_code"] = order.is_strangers_code
    found = reviewers.findings_of_all(space, variables)
    findings = tuple(each.finding for each in found)
    return Reviewed(
        findings=findings,
        on_changed_lines=tuple(i for i, each in enumerate(findings) if (each.path, each.line) in diff.added),
        suggestions=tuple(filter(None, (_suggestion(diff, *each) for each in found))),
        diff_id=sha256(repr([diff.id, *(each for each in changes if each.path in skipped)])) if skipped else diff.id,
        unseen=tuple(not_shown[:MAX_UNSEEN]),
        more_unseen=len(not_shown[MAX_UNSEEN:]),
        folders=Counter("".join(path.partition("/")[:2]) for path in paths),
    )


def _since_last_review(space: Workspace, fork_point: str, paths: set[str]) -> list[Passage]:
    """Returns what has changed since the last review, in the pull request's files and not those the base brought."""
    store, old, new = space.store, space.order.last_reviewed, space.order.commit
    if not old or old == new:
        return []
    heading = f"What has changed since the last review, which was of {old}"
    if store.attempt("merge-base", "--is-ancestor", old, new).returncode:
        return [Passage(heading=heading, text="The branch was rewritten, so that cannot be shown.")]
    ours = paths | {entry.path for entry in store.changes(store.merge_base(fork_point, old) or fork_point, old)}
    skipped = _skipped_paths(space, [entry.path for entry in store.changes(old, new)])
    sections = re.split(
        r"(?m)^(?=diff --git )", read_diff(_diff_without(space, old, new, skipped)[:MAX_DIFF_BYTES]).text
    )
    headers = {f"diff --git a/{path} b/{path}" for path in ours}
    # git quotes an unusual name, and then the section is kept.
    kept = (each for each in sections if each.partition("\n")[0] in headers or each.startswith('diff --git "'))
    return [Passage(heading=heading, text=clip("".join(kept), MAX_SINCE_CHARS) or "Nothing.")]


def _suggestion(diff: Diff, finding: Finding, answer: FindingAnswer) -> Suggestion | None:
    """Returns a suggestion if it replaces a few added lines. A comment on any other line would fail the review."""
    in_body = _SUGGESTED.findall(answer.body)
    replacement = in_body[0] if answer.replacement is None and len(in_body) == 1 else answer.replacement
    if replacement is None or not finding.path or not finding.line:
        return None
    first, last, text = finding.line, answer.last_line or finding.line, replacement.removesuffix("\n")
    if not 0 <= last - first < MAX_SUGGESTED_LINES or len(text) > MAX_SUGGESTION_CHARS:
        return None
    is_added = all((finding.path, line) in diff.added for line in range(first, last + 1))
    return Suggestion(path=finding.path, line=first, last_line=last, text=text) if is_added else None


def _too_large(what: str, limit: int) -> Unworkable:
    return Unworkable(
        f"{what} over {limit >> 20} MiB, and a review of a part would not count. "
        "Split the pull request, name its generated files under `review.skip-paths`, or review it yourself."
    )


def _skipped_paths(space: Workspace, paths: Sequence[str]) -> set[str]:
    """Returns the paths to skip, by the settings and the base's attributes, which the pull request cannot change."""
    commit = space.order.base  # gate: base-marks-generated
    generated = marked(space.objects, commit, paths, "linguist-generated", "set", "true")
    return {*generated, *terms.matching(space.config.review.skip_paths, paths)}


def _diff_without(space: Workspace, old: str, new: str, paths: Collection[str], *options: str) -> bytes:
    """Diffs two trees with `paths` removed, so git never reads those, and a file renamed out of them shows whole."""
    if paths:
        gone = [TreeEntry(path, "000000", "0" * 40) for path in paths]
        old, new = (space.objects.graft(tree, gone) for tree in (old, new))
    return space.objects.diff(old, new, "--text", *options)
