"""`/pipeline ask`: an agent reads the code and answers.

Every end of a question is a reply, and never a stop. So it takes no label, no `retry` and no line of the card.
"""

from pipeline.messages import commands as texts
from pipeline.messages.stops import started
from pipeline.protocol import keys
from pipeline.protocol.command_table import COMMANDS
from pipeline.protocol.commands import Command
from pipeline.protocol.entries import Replied, Started
from pipeline.protocol.orders import Brief, Failed, Passage, Wrote
from pipeline.protocol.steps import Append, Step
from pipeline.protocol.tasks import Task
from pipeline.protocol.text import without_markers
from pipeline.stages import costs, linked, work
from pipeline.stages.issue.requirements import passages
from pipeline.stages.pull import briefs
from pipeline.state import Item, PullState

[_ASK] = (spec for spec in COMMANDS if spec.name == Task.ASK)
MAX_EARLIER_ANSWERS = 3


def in_progress(item: Item) -> Step | None:
    """The next step of the answer that this worker has begun."""
    for command in item.commands.open_asides("ask"):
        lease = item.work.lease(keys.ask(command.ref))
        if lease and item.work.is_mine(lease) and not item.work.has_result(lease):
            return _continue(item, command, lease)
    return None


def begin(item: Item) -> Step | None:
    """The lease for the oldest question that nobody works on, or the reply that says why there will be none."""
    for command in item.commands.open_asides("ask"):
        leases = item.work.leases(keys.ask(command.ref))
        if leases and item.work.is_live(leases[-1]):  # gate: one-answer-at-a-time
            continue
        if not command.note:
            return _reply(item, command, texts.text_needed(_ASK))
        if not item.worker.may_do(Task.ASK.stage):
            return None if item.worker.others_may_have_more_stages else _reply(item, command, texts.NO_STAGE_TO_ANSWER)
        if len(leases) >= work.MAX_ATTEMPTS:  # gate: question-attempts
            return _reply(item, command, texts.not_answered(""))
        if cap := costs.cap_reached(item):  # gate: question-capped
            return _reply(item, command, texts.over_the_cap(cap))
        lease = work.new_lease(item, _wanted(item, command))
        text = started(Task.ASK, item.repository.url, item.worker.run)
        return item.note(lease.model_copy(update={"cites": None}), text)  # A `retry` is for the other work.
    return None


def _continue(item: Item, command: Command, lease: Started) -> Step:
    outcome = item.worker.outcome_of(lease.id)
    if isinstance(outcome, Failed) and outcome.cause != "stale":
        return _reply(item, command, texts.not_answered(outcome.why), lease)

    def record(lease: Started, wrote: Wrote) -> Step:
        return _reply(item, command, texts.answer(wrote.text), lease)

    return work.have_done(item, _wanted(item, command), lambda _: _brief(item, command, lease), record)


def _wanted(item: Item, command: Command) -> work.WorkRequest:
    return work.WorkRequest(Task.ASK, keys.ask(command.ref), agent=item.config.fix.agent)


def _reply(item: Item, command: Command, text: str, lease: Started | None = None) -> Append:
    entry = Replied(key=keys.ask(command.ref), cites=command.ref, ends=lease.id if lease else None)
    return item.say(entry, texts.refusal(command.actor, text))


def _brief(item: Item, command: Command, lease: Started) -> Brief:
    earlier = (
        Passage(heading=heading, text=text)
        for asked, answer in item.commands.answered_questions[-MAX_EARLIER_ANSWERS:]
        for heading, text in (
            ("A maintainer's earlier question", asked.note),
            ("The reply that it got", without_markers(answer.body)),
        )
    )
    question = linked.written(item, "The maintainer's question, which you are to answer", command.note)
    about = briefs.about(item) if isinstance(item, PullState) else passages(item)
    meant = linked.pointed_at(item, linked.pointers([command.comment]), about)
    meant += linked.items(item, [command.note], lambda other: linked.was_there(other, command.at))
    talk = (*(passage for passage in meant if passage not in about), *earlier, question)
    if not isinstance(item, PullState):
        return Brief(commit=lease.base or "", passages=(*about, *talk))
    verdict = item.reviews.verdict
    thread = (briefs.of_thread(item, each) for each in item.threads.holding(command.comment))
    return Brief(
        commit=item.merge_commit if item.is_merged and item.merge_commit else item.head,
        passages=(*about, *briefs.failures(item), *thread, *talk),
        findings=verdict.findings if verdict else (),
    )
