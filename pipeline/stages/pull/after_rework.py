"""What a colleague does once a rework is pushed: answer each thread, update the description, and ask for another look.

Each of these writes gets one try. Only the worker that holds the agent's answer has its words; any other says less.
"""

import re

from pipeline.messages import evidence
from pipeline.messages import rework as texts
from pipeline.protocol.entries import Prepared
from pipeline.protocol.orders import PLACEHOLDER, Changed
from pipeline.protocol.steps import Step
from pipeline.protocol.writes import AnswerThreads, EditPull, RequestReview
from pipeline.stages.pull import proofs
from pipeline.stages.pull.approval import approval_of, suspension_of
from pipeline.state import PullState

MAX_AT_ONCE = 10  # GitHub counts each as new content, of which it takes 80 a minute.


def next_write(pull: PullState, prepared: Prepared) -> Step | None:
    outcome = pull.worker.outcome_of(prepared.lease)
    change = outcome if isinstance(outcome, Changed) else None
    return _answer(pull, prepared, change) or _describe(pull, prepared, change) or _ask_to_look(pull, prepared)


def _answer(pull: PullState, prepared: Prepared, change: Changed | None) -> Step | None:
    sent = {node for write in pull.worker.sent(AnswerThreads) for node, _ in write.answers}
    lease = pull.commits.lease_of(prepared) or prepared
    said = change.replies if change else {}
    due = [
        thread
        for thread, comments in pull.threads.unanswered_at(lease)
        if thread.node not in sent and (said.get(thread.id) or any(map(pull.change_requests.is_part_of_one, comments)))
    ][:MAX_AT_ONCE]
    answers = tuple((thread.node, texts.answer(prepared.commit, said.get(thread.id, ""))) for thread in due)
    return AnswerThreads(pull.number, answers) if answers else None


def _describe(pull: PullState, prepared: Prepared, change: Changed | None) -> Step | None:
    """The edit that adds the rework to the description.

    A person's pull request gets it only after a maintainer's review.
    """
    if _has_edited(pull, pull.head) or texts.describes(pull.body, prepared.commit):
        return None
    if not pull.issue and not pull.change_requests.authors(prepared.parent):
        return None
    title = change.pull_title if change and pull.has_our_title else ""
    if not re.search(pull.config.fix.title_pattern or "", texts.updated_title(title) or ""):
        title = ""
    description = change.description if change and pull.has_our_body else ""
    body = texts.updated_body(
        _with_heads_evidence(pull), prepared.commit, change.summary if change else "", description
    )
    return EditPull(pull.number, texts.updated_title(title), body, prepared.commit) if body else None


def update_evidence(pull: PullState) -> Step | None:
    """The edit that takes another commit's evidence out of our description, whoever has moved the head."""
    body = _with_heads_evidence(pull)
    cause = f"{pull.head}:reproduced" if pull.checks.reproduction else pull.head  # A backport's head gets two edits.
    if body == pull.body or _has_edited(pull, cause):
        return None
    if pull.trust.is_maintainer(pull.repository.viewer) and (approval_of(pull) or suspension_of(pull)):
        return None  # An edit with a personal token looks like its owner's, and would end the approval.
    return EditPull(pull.number, None, body, cause)


def _with_heads_evidence(pull: PullState) -> str:
    if not pull.is_ours:
        return pull.body
    tested = proofs.tested_commit(pull)
    body = pull.body if tested == pull.head else pull.body.replace(PLACEHOLDER, str(pull.number))
    return evidence.for_head(body, tested, proofs.seen_on_head(pull))


def _has_edited(pull: PullState, cause: str) -> bool:
    return any(write.prompted_by == cause for write in pull.worker.sent(EditPull))


def _ask_to_look(pull: PullState, prepared: Prepared) -> Step | None:
    write = RequestReview(pull.number, tuple(pull.change_requests.authors(prepared.parent)), prepared.commit)
    return write if write.logins and not pull.worker.reply_to(write) else None
