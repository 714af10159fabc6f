"""A new commit on a pull request: have it pushed, read it back, and announce it."""

from collections.abc import Callable
from datetime import timedelta

from pipeline.messages import pull as texts
from pipeline.messages.parts import paragraphs
from pipeline.messages.rework import look_again
from pipeline.protocol import keys
from pipeline.protocol.entries import Pushed, Started, Verdict
from pipeline.protocol.orders import Brief, Changed
from pipeline.protocol.questions import Tip
from pipeline.protocol.steps import Step
from pipeline.protocol.tasks import Task
from pipeline.stages.commits import Description, Destination, GiveUp, have_pushed
from pipeline.stages.pull import after_rework, deadlines
from pipeline.stages.work import Assignment
from pipeline.state import PullState

READ_BACK = timedelta(seconds=30)
READ_BACK_PAUSE = timedelta(seconds=5)


def add(
    pull: PullState, assignment: Assignment, brief: Callable[[], Brief], give_up: GiveUp, answers: Verdict | None = None
) -> Step:
    """The next step towards one more commit on the head."""

    def brief_with_trailer(lease: Started) -> Brief:
        trailer = pull.reviews.transition_trailer(answers or lease)
        return brief().model_copy(update={"trailers": (trailer,), "branch": pull.branch, "base_branch": pull.base})

    def describe(lease: Started, change: Changed) -> Description:
        return Description(texts.change_summary(change), transition=pull.reviews.transition(answers or lease))

    return have_pushed(
        pull,
        assignment,
        Destination(pull.head_repository or "", pull.branch, pull.head),
        parent=lambda _: pull.head,
        brief=brief_with_trailer,
        describe=describe,
        give_up=give_up,
    )


def announce(pull: PullState) -> Step | None:
    """Whoever finds a recorded commit on the branch announces it. Checks and review wait for that."""
    prepared = pull.unannounced_commit
    if not prepared or not pull.head_repository:
        return None
    tip = pull.ask(Tip(pull.head_repository, pull.branch))
    if tip == pull.head == prepared.commit:
        is_rework = prepared.task is Task.REWORK
        if is_rework and (write := after_rework.next_write(pull, prepared)):
            return write
        askers = pull.change_requests.authors(prepared.parent) if is_rework else []
        account = paragraphs(prepared.text, look_again(askers))
        text = texts.pushed(prepared.task, prepared.parent, prepared.commit, account, prepared.transition)
        record = pull.note if prepared.task is Task.UPDATE else pull.say
        return record(Pushed(key=prepared.key, ends=prepared.lease), text)
    if tip in (pull.head, None):
        return None
    next_look = pull.now + READ_BACK_PAUSE
    wait = texts.head_lags(next_look if next_look < prepared.at + READ_BACK else None)
    return deadlines.from_now(pull, keys.waiting("head", tip), wait)
