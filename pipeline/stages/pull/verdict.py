"""The verdict. The reviewer lists findings, and this code derives the rest."""

from itertools import accumulate

from pipeline.messages import review as texts
from pipeline.messages import undo
from pipeline.messages.escape import clip
from pipeline.protocol.entries import Started, Verdict, VerdictOutcome
from pipeline.protocol.orders import Finding, Reviewed
from pipeline.protocol.questions import DiffOf
from pipeline.protocol.steps import Append, Step, Wait
from pipeline.protocol.tasks import DoneBy, Task
from pipeline.stages import stopping
from pipeline.stages.ownership import is_followed, is_reworked_unasked
from pipeline.stages.pull import offer, rework
from pipeline.stages.pull.ship_defaults import ship_defaults
from pipeline.stages.stops import people_to_mention
from pipeline.state import PullState

MAX_FINDINGS_CHARS = (24_000, 12_000, 6000, 3000)  # They stand twice in a comment, as data and as prose.
MAX_FOCUS_CHARS = 1000
MAX_FOLDERS = 12
_CARRIED = {"reviewer", "block_at", "folders", "unseen", "more_unseen", "diff_id", "revert_of", "backport_of"}


def outcome_of(findings: tuple[Finding, ...], block_at: str) -> VerdictOutcome:
    if any(finding.severity <= block_at for finding in findings):  # gate: finding-blocks
        return "REQUEST_CHANGES"
    return "COMMENT" if findings else "APPROVE"


def record(pull: PullState, lease: Started, found: Reviewed, focus: str, disputed: bool) -> Append:
    found = _without_overruled(pull, found)
    followed, block_at = is_followed(pull), pull.config.review.block_at
    outcome, order = outcome_of(found.findings, block_at), pull.worker.last_order
    largest_folders = sorted(found.folders.items(), key=lambda folder: -folder[1])[:MAX_FOLDERS]
    verdict = Verdict(
        key=lease.key,
        ends=lease.id,
        outcome=outcome,
        base=pull.base,
        base_tip=lease.base or "",
        epoch_sha256=pull.reviews.epoch_sha256(),
        reviewer=", ".join(order.reviewers) if order and order.reviewers else lease.agent or "",
        block_at=block_at,
        folders={clip(name, 60): files for name, files in largest_folders},
        diff_id=found.diff_id,
        focus=clip(focus, MAX_FOCUS_CHARS),
        defaults=ship_defaults(pull),
        one_off=not followed,
        counted=followed and _uses_up_limit(pull, found, outcome),
        arbitrate=disputed and outcome == "REQUEST_CHANGES",
    )
    return _fit_into_comment(pull, verdict, found)


def _without_overruled(pull: PullState, found: Reviewed) -> Reviewed:
    kept = [n for n, each in enumerate(found.findings) if not pull.findings.is_overruled(each)]  # gate: only-overruled
    inline = tuple(place for place, n in enumerate(kept) if n in found.on_changed_lines)
    return found.model_copy(update={"findings": tuple(found.findings[n] for n in kept), "on_changed_lines": inline})


def _uses_up_limit(pull: PullState, found: Reviewed, outcome: VerdictOutcome) -> bool:
    """Whether the review counts towards `review.max-reviews`.

    A pass of our own repair does not, since repairs have their own limit. Nor does the review of a rework that a
    maintainer asked for.
    """
    if pull.commits.head_is_requested_rework:
        return False
    is_repair = any(each.commit == pull.head and each.task is Task.REPAIR for each in pull.commits.ours)
    return not (is_repair and outcome != "REQUEST_CHANGES") and not _repeats_last_review(pull, found)


def _repeats_last_review(pull: PullState, found: Reviewed) -> bool:
    """Whether the diff is that of the last review. An agent's push never counts, or empty reworks would not end."""
    earlier = [verdict for verdict in pull.reviews.ours_ever if not verdict.one_off]
    if not earlier or earlier[-1].diff_id != found.diff_id:
        return False
    by_agent = any(each.commit == pull.head and each.task is not Task.UPDATE for each in pull.commits.ours)
    return earlier[-1].head == pull.head or not by_agent


def _fit_into_comment(pull: PullState, verdict: Verdict, found: Reviewed) -> Append:
    """The verdict with every finding. Their text is cut until the comment fits."""
    to_do = None if verdict.one_off else _request_to_person(pull, verdict)
    people = people_to_mention(pull, to_do) if to_do else []
    earlier = pull.findings.standing
    for room in MAX_FINDINGS_CHARS:
        findings = tuple(_cut(finding, room // len(found.findings)) for finding in found.findings)
        inline = tuple(n for n in sorted(found.on_changed_lines) if findings[n].path == found.findings[n].path)
        standing = tuple(n for n, each in enumerate(findings) if _was_said(each, earlier))
        unseen = _first_paths(found.unseen, room // 4)
        entry = verdict.model_copy(update={"findings": findings, "inline": inline, "standing": standing})
        more = found.more_unseen + len(found.unseen) - len(unseen)
        entry = entry.model_copy(update={"unseen": unseen, "more_unseen": more})
        write = pull.say(entry, texts.verdict(entry, pull.head, to_do, people))
        if pull.comments.has_room_for(write):
            break
    return write


def _first_paths(paths: tuple[str, ...], room: int) -> tuple[str, ...]:
    clipped = [clip(path, 200) for path in paths]
    ends = accumulate(len(path) + 4 for path in clipped)
    return tuple(path for path, end in zip(clipped, ends, strict=True) if end <= room)


def _was_said(finding: Finding, earlier: list[Finding]) -> bool:
    return any(finding.is_same_as(each) and finding.severity == each.severity for each in earlier)


def _cut(finding: Finding, room: int) -> Finding:
    title = clip(finding.title, min(200, room // 3))
    path = finding.path and clip(finding.path, min(300, room // 3))
    room -= len(title) + len(path or "")
    # A script is kept whole or not at all. The finding stays either way.
    proof_size = len(finding.proof.model_dump_json()) if finding.proof else 0
    proof = finding.proof if proof_size <= room * 0.9 else None
    body = clip(finding.body, min(4000, room - (proof_size if proof else 0)))
    return finding.model_copy(update={"title": title, "path": path, "body": body, "proof": proof})


def _request_to_person(pull: PullState, verdict: Verdict) -> Wait | None:
    """What the verdict's comment asks of a person, if anything."""
    if verdict.passed:
        return offer.after_pass(pull, verdict.defaults)
    return rework.wait_for_person(pull, verdict) or stopping.stop_command_wait(pull)


def carry_over(pull: PullState) -> Step | None:
    """The verdict for git's own merge of the base into a head that passed, which needs checks but no new review."""
    made_head = [
        each for each in pull.commits.ours_since_restart if (each.commit, each.epoch) == (pull.head, pull.epoch)
    ]
    if not made_head or made_head[-1].task is not Task.UPDATE:  # gate: skip-only-update
        return None
    parent = made_head[-1].parent
    results = [result for result in pull.reviews.results if (result.head, result.epoch) == (parent, pull.epoch)]
    if not results or not results[-1].passed:  # gate: skip-only-passed
        return None
    source = next((verdict for verdict in reversed(pull.reviews.verdicts) if verdict.head == parent), None)
    minor = source.minor_findings if source else ()
    carried = Verdict(
        outcome="COMMENT" if minor else "APPROVE",
        base=pull.base,
        epoch_sha256=pull.reviews.epoch_sha256(),
        base_tip=pull.base_tip or "",
        findings=minor,
        defaults=results[-1].defaults,
        carried_from=parent,
        **source.model_dump(include=_CARRIED) if source else {},
    )
    return pull.note(carried, texts.carried(parent))


def repeat(pull: PullState) -> Step | None:
    """The last verdict again, for someone's push that has left the diff as it was, such as a rebase."""
    old = pull.reviews.last_unquestioned
    if not old or not old.head or old.head == pull.head or pull.our_commit(pull.head) or pull.worker.focus:
        return None
    if old.base != pull.base or not (old.base_tip and pull.base_tip):  # gate: same-base
        return None
    before = pull.ask(DiffOf(old.head, old.base_tip, pull.number))
    if not before or before != pull.ask(DiffOf(pull.head, pull.base_tip, pull.number)):  # gate: same-diff
        return None
    findings = tuple(pull.findings.standing)
    outcome = outcome_of(findings, pull.config.review.block_at)
    starts_rework = outcome == "REQUEST_CHANGES" and is_reworked_unasked(pull)
    if starts_rework and pull.reviews.used >= pull.config.review.max_reviews:
        return None  # The verdict is free, but the rework is not.
    verdict = Verdict(
        outcome=outcome,
        base=pull.base,
        base_tip=pull.base_tip,
        epoch_sha256=pull.reviews.epoch_sha256(),
        block_at=pull.config.review.block_at,
        defaults=ship_defaults(pull),
        counted=starts_rework,
        arbitrate=old.arbitrate and outcome == "REQUEST_CHANGES",
        carried_from=old.head,
        has_same_diff=True,
        **old.model_dump(include={"reviewer", "folders", "diff_id"}),
    )
    found = Reviewed(findings=findings, diff_id=old.diff_id, unseen=old.unseen, more_unseen=old.more_unseen)
    return _fit_into_comment(pull, verdict, found)


def by_command(pull: PullState) -> Step | None:
    """The verdict for git's own revert or cherry-pick. It needs checks and `ship`, but the command is its review."""
    source, first = pull.source, pull.first_commit
    if not source or not first or pull.reviews.verdicts or pull.is_stacked:
        return None
    if first.task.done_by is not DoneBy.GIT:  # gate: only-gits-revert
        return None
    if first.commit != pull.head:  # gate: revert-head
        return None
    command = pull.command_behind
    if not command:
        return None
    verdict = Verdict(
        outcome="APPROVE",
        base=pull.base,
        epoch_sha256=pull.reviews.epoch_sha256(),
        defaults=ship_defaults(pull),
        revert_of=source.number if pull.is_our_revert else None,
        backport_of=None if pull.is_our_revert else source.number,
    )
    wait = offer.after_pass(pull, verdict.defaults)
    return pull.say(verdict, undo.passed(source.number, command.actor, wait, people_to_mention(pull, wait), first.task))
