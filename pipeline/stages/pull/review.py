"""Cross-review. The agent lists findings; the verdict is derived here."""

import re
from typing import Literal

from pipeline.messages import pull as waits
from pipeline.messages import review as texts
from pipeline.messages.escape import clip
from pipeline.protocol.orders import Finding, Passage, Reviewed
from pipeline.protocol.records import Prepared, Record, Started, Verdict
from pipeline.protocol.steps import Step, Wait
from pipeline.protocol.text import sha256
from pipeline.protocol.view import View
from pipeline.protocol.writes import InlineReview
from pipeline.stages import jobs
from pipeline.stages.ownership import is_followed
from pipeline.stages.pull import approval, briefs, checks, rework
from pipeline.stages.pull.verdicts import Turn, epoch_sha256, judgements, standing_verdict, verdicts
from pipeline.stages.stops import ask, audience

FINDINGS_ROOM = 18_000  # Characters. They stand twice in a comment that holds 65,536: as data and as prose.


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
    turn, verdict, worker = approval.turn_of(view), standing_verdict(view), view.worker
    if turn.kind == "review" and turn.command:
        return _review(view, turn)
    answered = verdict and worker.focus in ("", verdict.entry.focus)
    if worker.sender != "person" or answered:
        return None
    return _review(view, Turn("review", f"run-{sha256(worker.focus)[:8]}-{verdict.id if verdict else 0}", -1))


def _key(view: View, turn: Turn) -> str:
    return f"review:{view.pull.head}:{view.epoch}:{turn.ref}"


def reviewer_for(view: View) -> str | None:
    """From the most specific row for the head commit's author."""
    config, message = view.config, view.pull.head_message
    author: list[str] = []
    if named := re.findall(r"^PP-Agent:(.+)$", message, re.I | re.M):
        author = [part.strip().lower() for part in named[-1].split("|")]
    elif tool := re.findall(r"^Generated-with:(.+)$", message, re.I | re.M):
        author = [name.lower() for name, agent in config.agents.items() if agent.cli and agent.cli in tool[-1].lower()][
            :1
        ]
    rows = {row.lower(): reviewer for row, reviewer in config.review.reviewers.items()}
    if not rows:
        writer = author[0] if author else config.fix.agent.lower()
        return next((name for name in config.agents if name.lower() != writer), config.fix.agent)
    candidates = [*("|".join(author[:length]) for length in range(len(author), 0, -1)), "*"]
    return next((rows[row] for row in candidates if row in rows), None)


def _review(view: View, turn: Turn) -> Step:
    key, reviewer = _key(view, turn), reviewer_for(view)
    if not reviewer:
        return ask(view, key, waits.no_reviewer(), topic="reviewer")
    lease = jobs.take(view, jobs.Job("review", key, agent=reviewer))
    if not isinstance(lease, Record):
        return lease
    command = turn.command
    disputed = bool(command and command.name == "dispute")
    focus = "\n".join(filter(None, (command.note if command and not disputed else "", view.worker.focus)))
    found = jobs.outcome_of(view, lease)
    if isinstance(found, Reviewed):
        return _verdict(view, lease, found, focus, disputed)
    passages = briefs.about(view)
    if is_followed(view):
        passages.append(Passage(heading="The checks on this commit", text=texts.check_results(checks.results(view))))
    if command and disputed:
        passages.append(Passage(heading="An objection to your earlier findings: weigh it", text=command.note))
    earlier = verdicts(view)[-1].entry.findings if verdicts(view) else ()
    return jobs.order(view, lease, view.pull.head, passages=passages, findings=earlier, focus=focus)


def outcome_of(findings: tuple[Finding, ...], block_at: str) -> Literal["APPROVE", "COMMENT", "REQUEST_CHANGES"]:
    if any(finding.severity <= block_at for finding in findings):
        return "REQUEST_CHANGES"
    return "COMMENT" if findings else "APPROVE"


def _verdict(view: View, lease: jobs.Lease, found: Reviewed, focus: str, disputed: bool) -> Step:
    followed, block_at, head = is_followed(view), view.config.review.block_at, view.pull.head
    previous = view.memory.last(Verdict, one_off=False)
    # An agent's push always counts, or reworks that change nothing could go round for ever.
    by_agent = any(record.entry.task != "update" for record in view.memory.all(Prepared, commit=head))
    unchanged = previous and previous.entry.diff_id == found.diff_id and (previous.entry.head == head or not by_agent)
    outcome = outcome_of(found.findings, block_at)
    verdict = Verdict(
        key=lease.entry.key,
        ends=lease.id,
        outcome=outcome,
        base=view.pull.base,
        epoch_sha256=epoch_sha256(view, head, len(view.snapshot.timeline)),
        reviewer=lease.entry.agent or "",
        findings=_fitted(found.findings),
        block_at=block_at,
        inline=found.on_changed_lines,
        folders={clip(name, 60): files for name, files in sorted(found.folders.items(), key=lambda f: -f[1])[:12]},
        diff_id=found.diff_id,
        focus=clip(view.worker.focus, 1000),
        defaults=view.config.merge.defaults,
        one_off=not followed,
        counted=followed and not unchanged,
        arbitrate=disputed and outcome == "REQUEST_CHANGES",
    )
    then = _next_move(view, verdict) if followed else None
    return view.say(verdict, texts.verdict(verdict, head, focus, then, audience(view, then) if then else []))


def _fitted(findings: tuple[Finding, ...]) -> tuple[Finding, ...]:
    room = FINDINGS_ROOM // max(len(findings), 1)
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
        return waits.stacked(view.pull.base, default)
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
