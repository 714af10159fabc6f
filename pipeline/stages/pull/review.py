"""Cross-review. The agent lists findings; the verdict is derived here."""

from dataclasses import dataclass
from typing import Literal

from pipeline.messages import pull as waits
from pipeline.messages import review as texts
from pipeline.messages.escape import clip
from pipeline.protocol.orders import Finding, Passage, Reviewed
from pipeline.protocol.records import Prepared, Record, Requested, Started, Verdict, record_marker
from pipeline.protocol.steps import Append, Step, Wait
from pipeline.protocol.view import View
from pipeline.protocol.writes import InlineReview
from pipeline.stages import jobs
from pipeline.stages.ownership import is_followed
from pipeline.stages.pull import approval, briefs, check_results, rework
from pipeline.stages.pull.reviewers import reviewer_for
from pipeline.stages.pull.verdicts import Turn, epoch_sha256, judgements, verdicts
from pipeline.stages.stops import ask, audience

COMMENT_ROOM = 64_000  # GitHub takes 65,536 characters.
FINDINGS_ROOMS = (24_000, 12_000, 6000, 3000)  # They stand twice in it, as data and as prose, and escapes add more.
FOCUS_ROOM = 1000


@dataclass(frozen=True)
class _Request:
    focus: str
    objection: str


def run(view: View) -> Step | None:
    turn = approval.turn_of(view)
    if turn.kind != "review":
        return None
    if turn.ref == "first":
        if carried := _carried(view):
            return carried
        limit = view.config.review.max_reviews
        if len(view.memory.all(Verdict, counted=True)) >= limit:
            return ask(view, _key(view, turn), waits.review_limit(limit), topic="limit", retry=False)
    return _review(view, turn)


def in_progress(view: View) -> Step | None:
    """A check that turns up late does not waste a review that is under way. It still stops the merge."""
    lease = view.chain.last(Started, key=_key(view, approval.turn_of(view)))
    return run(view) if lease and jobs.is_live(view, lease) else None


def one_off(view: View) -> Step | None:
    """A run's request is recorded, so that whoever finishes or retries the review knows of it."""
    turn, worker = approval.turn_of(view), view.worker
    if turn.kind == "review" and turn.ref != "first":
        return _review(view, turn)
    focus = clip(worker.focus, FOCUS_ROOM)
    new = turn.kind == "review" or (focus and not view.current.last(Requested, focus=focus))
    if new and worker.sender == "person" and worker.stage in (None, "review"):
        return view.note(Requested(focus=focus), texts.REQUESTED)
    return None


def _key(view: View, turn: Turn) -> str:
    return f"review:{view.pull.head}:{view.epoch}:{turn.ref}"


def _request(view: View) -> _Request:
    """All that was asked since the last verdict. A single review's focus stays when the pull request is taken in."""
    since = view.latest(*verdicts(view))
    asked = [command.note for command, record in view.heard(view.chain, "review") if view.position(record) > since]
    asked += (request.entry.focus for request in view.chain.all(Requested) if view.position(request) > since)
    if view.worker.focus and clip(view.worker.focus, FOCUS_ROOM) not in asked:
        asked.append(view.worker.focus)
    single = view.chain.last(Verdict, one_off=True) if is_followed(view) else None
    disputes = [
        command.note for command, record in view.heard(view.current, "dispute") if view.position(record) > since
    ]
    focus = "\n".join(dict.fromkeys(filter(None, asked))) or (single.entry.focus if single else "")
    return _Request(focus, "".join(disputes))


def _review(view: View, turn: Turn) -> Step:
    key, reviewer = _key(view, turn), reviewer_for(view.config, view.pull.head_message)
    if not reviewer:
        return ask(view, key, waits.no_reviewer(), topic="reviewer")
    lease = jobs.take(view, jobs.Job("review", key, agent=reviewer))
    if not isinstance(lease, Record):
        return lease
    request, found = _request(view), jobs.outcome_of(view, lease)
    if isinstance(found, Reviewed):
        return _publish(view, _verdict(view, lease, found, request), found)
    passages = briefs.about(view)
    if is_followed(view):
        checks = texts.check_results(check_results.results(view))
        passages.append(Passage(heading="The checks on this commit", text=checks))
    if request.objection:
        passages.append(Passage(heading="An objection to your earlier findings: weigh it", text=request.objection))
    earlier = verdicts(view)[-1].entry.findings if verdicts(view) else ()
    return jobs.order(view, lease, view.pull.head, passages=passages, findings=earlier, focus=request.focus)


def outcome_of(findings: tuple[Finding, ...], block_at: str) -> Literal["APPROVE", "COMMENT", "REQUEST_CHANGES"]:
    if any(finding.severity <= block_at for finding in findings):
        return "REQUEST_CHANGES"
    return "COMMENT" if findings else "APPROVE"


def _verdict(view: View, lease: jobs.Lease, found: Reviewed, request: _Request) -> Verdict:
    followed, block_at, head = is_followed(view), view.config.review.block_at, view.pull.head
    previous = view.memory.last(Verdict, one_off=False)
    # An agent's push always counts, or reworks that change nothing could go round for ever.
    by_agent = any(record.entry.task != "update" for record in view.memory.all(Prepared, commit=head))
    unchanged = previous and previous.entry.diff_id == found.diff_id and (previous.entry.head == head or not by_agent)
    outcome = outcome_of(found.findings, block_at)
    return Verdict(
        key=lease.entry.key,
        ends=lease.id,
        outcome=outcome,
        base=view.pull.base,
        epoch_sha256=epoch_sha256(view, head, len(view.snapshot.timeline)),
        reviewer=lease.entry.agent or "",
        block_at=block_at,
        folders={clip(name, 60): files for name, files in sorted(found.folders.items(), key=lambda f: -f[1])[:12]},
        diff_id=found.diff_id,
        focus=clip(request.focus, FOCUS_ROOM),
        defaults=view.config.merge.defaults,
        one_off=not followed,
        counted=followed and not unchanged,
        arbitrate=bool(request.objection) and outcome == "REQUEST_CHANGES",
    )


def _publish(view: View, verdict: Verdict, found: Reviewed) -> Append:
    """Every finding is kept. Their text is cut until the comment fits."""
    then = None if verdict.one_off else _next_move(view, verdict)
    for room in FINDINGS_ROOMS:
        findings = _fitted(found.findings, room)
        inline = tuple(
            n for n, f in enumerate(findings) if n in found.on_changed_lines and f.path == found.findings[n].path
        )
        entry = verdict.model_copy(update={"findings": findings, "inline": inline})
        write = view.say(entry, texts.verdict(entry, view.pull.head, then, audience(view, then) if then else []))
        if len(record_marker(write.entry, write.item, "", write.previous)) + len(write.text) <= COMMENT_ROOM:
            break
    return write


def _fitted(findings: tuple[Finding, ...], total: int) -> tuple[Finding, ...]:
    room = total // max(len(findings), 1)
    title, path = min(200, room // 3), min(300, room // 3)
    return tuple(
        f.model_copy(
            update={
                "title": clip(f.title, title),
                "path": f.path and clip(f.path, path),
                "body": clip(f.body, min(4000, room - min(len(f.title), title) - min(len(f.path or ""), path))),
            }
        )
        for f in findings
    )


def _next_move(view: View, verdict: Verdict) -> Wait | None:
    """What the verdict's comment asks of a person, if anything."""
    default = view.snapshot.repository.default_branch
    if not verdict.passed:
        return rework.person_to_move(view, verdict)
    if view.pull.base != default:
        return rework.for_author(view, waits.stacked(view.pull.base, default))
    return None if approval.approval_of(view) else approval.offer(view, verdict.defaults)


def _carried(view: View) -> Step | None:
    """git's own merge of the base into a head that passed needs checks, but no new review."""
    merged = view.chain.last(Prepared, task="update", commit=view.pull.head, epoch=view.epoch)
    if not merged:
        return None
    parent = merged.entry.parent
    judged = [j for j in judgements(view) if (j.head, j.epoch) == (parent, view.epoch)]
    if not (judged and judged[-1].passed):
        return None
    source = next((v.entry for v in reversed(verdicts(view)) if v.entry.head == parent), None)
    minor = tuple(finding for finding in source.findings if finding not in source.blockers) if source else ()
    verdict = Verdict(
        outcome="COMMENT" if minor else "APPROVE",
        base=view.pull.base,
        epoch_sha256=epoch_sha256(view, view.pull.head, len(view.snapshot.timeline)),
        findings=minor,
        defaults=judged[-1].defaults,
        carried_from=parent,
        **source.model_dump(include={"reviewer", "block_at", "folders", "diff_id"}) if source else {},
    )
    return view.note(verdict, texts.carried(parent))


def inline(view: View) -> Step | None:
    """Only the worker that recorded the verdict tries, and only once: the verdict's comment holds it all anyway."""
    delivery = view.worker.delivery
    verdict = view.current.last(Verdict, ends=delivery[0].lease) if delivery else None
    if not verdict:
        return None
    findings = (f for index, f in enumerate(verdict.entry.findings) if index in verdict.entry.inline)
    comments = tuple((f.path, f.line, texts.inline(f)) for f in findings if f.path and f.line)
    write = InlineReview(view.number, view.pull.head, texts.INLINE_INTRODUCTION, comments)
    return write if comments and write not in view.worker.replies else None
