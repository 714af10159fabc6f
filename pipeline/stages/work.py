"""The one way to have work done: take a lease, give an order, record the outcome."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Literal, TypeVar, cast

from pipeline.messages import stops as texts
from pipeline.messages import unfetched
from pipeline.messages.parts import paragraphs
from pipeline.protocol import keys
from pipeline.protocol.entries import MAX_FAILURE_CHARS, Asked, Failure, Started
from pipeline.protocol.keys import Key
from pipeline.protocol.orders import Brief, Failed, Order, Outcome
from pipeline.protocol.questions import Branch, OpenPulls
from pipeline.protocol.steps import Append, Step, Wait, Work, lease_in
from pipeline.protocol.tasks import Task
from pipeline.stages import costs, fallback, linked, outages
from pipeline.stages.ownership import is_strangers
from pipeline.stages.stops import ask_person
from pipeline.state import ItemState, PullState

MAX_ATTEMPTS = 3
MAX_EARLIER = 3  # Attempts that are searched for a patch to start from. The last one's runner may have died.
GRACE = timedelta(minutes=10)
REVIEW_DELAY = timedelta(seconds=20)

Success = TypeVar("Success", bound=Outcome)


@dataclass(frozen=True)
class WorkRequest:
    """A piece of work that a rule wants done."""

    task: Task
    key: Key
    shared_series: Key | None = None  # Its attempts count together with those at other keys.
    limit: int = MAX_ATTEMPTS
    agent: str | None = None
    fallback: str | None = None  # The agent that starts afresh if `agent` cannot finish.
    branch: str | None = None
    base: Branch | None = None  # Where a new pull request will go. Without it, the item's own base is used.
    workflow: str | None = None
    unasked: bool = False  # Nobody waits for it, so a cap is not announced.

    @property
    def series(self) -> Key:
        return self.shared_series or self.key


def have_done(
    item: ItemState,
    wanted: WorkRequest,
    brief: Callable[[Started], Brief],
    record: Callable[[Started, Success], Step],
) -> Step:
    """The next step towards having the work done. The last comes from `record`, whose entry must end the lease."""
    lease = _own_lease(item, wanted.key)
    if not lease:
        return _take_lease(item, wanted)
    outcome = item.worker.outcome_of(lease.id)
    if outcome is None:
        return Work(_order(item, wanted, lease, brief(lease)))
    if isinstance(outcome, Failed):
        return record_failure(item, lease, outcome)
    step = record(lease, cast(Success, outcome))  # A result is accepted only if its kind is the task's.
    # A commit's description and a dead end's account name what was missed themselves, as others may post them.
    if isinstance(step, Append) and step.entry.shown and wanted.task.outcome != "changed":
        return replace(step, text=with_what_was_missed(item, step.text))
    return step


def with_what_was_missed(item: ItemState, text: str) -> str:
    """The text about this worker's result, followed by the linked files and the hosts that the work did not get."""
    return paragraphs(text, unfetched.note(item.worker.last_missed), unfetched.refused(item.worker.last_refused_hosts))


def record_failure(item: ItemState, lease: Started, failed: Failed) -> Step:
    about = failed.model_dump(include={"cause", "model_unavailable", "ran_no_agent"})
    failure = Failure(key=lease.key, ends=lease.id, why=failed.why[:MAX_FAILURE_CHARS], **about)
    return item.note(failure, texts.attempt_failed(lease.task, failed.why))


def lease_in_progress(item: ItemState, key: Key) -> Started | None:
    """This worker's lease on the work, unless the work has failed."""
    lease = _own_lease(item, key)
    return lease if lease and not isinstance(item.worker.outcome_of(lease.id), Failed) else None


def left_unpublished(item: ItemState, step: Step) -> Started | None:
    """The lease whose worker is gone and may have stored a result, if this step would pay again or give up."""
    new = lease_in(step)
    if not ((new and new.agent) or (isinstance(step, Append) and isinstance(step.entry, Asked))):
        return None
    lease = (new and item.work.lease(new.key)) or item.work.latest_lease
    if not lease or not lease.agent or item.work.has_result(lease) or item.work.is_mine(lease):
        return None
    return None if item.work.is_live(lease) else lease


def start(item: ItemState, wanted: WorkRequest) -> Append:
    """The entry that takes a lease, with no look at bounds or other workers."""
    return item.note(new_lease(item, wanted), texts.started(wanted.task, item.repository.url, item.worker.run))


def new_lease(item: ItemState, wanted: WorkRequest) -> Started:
    worker, retry = item.worker, item.commands.unanswered_retry
    runs_code = wanted.task.needs_job and not wanted.workflow
    duration = timedelta(minutes=item.config.limits.agent_minutes if runs_code else 0) + GRACE
    return Started(
        task=wanted.task,
        key=wanted.key,
        series=wanted.series,
        cites=retry.ref if retry else None,
        worker=worker.id,
        run=worker.run,
        attempt=worker.attempt,
        deadline=item.now + duration,
        agent=wanted.agent,
        branch=wanted.branch,
        base=_base(item, wanted).tip,
        workflow=wanted.workflow,
    )


def start_write(item: ItemState, wanted: WorkRequest, attempts: list[Started], exhausted: Wait) -> Step:
    """The lease for a write that must not be doubled, or the stop once its attempts are spent."""
    if not item.stops.allows_another(wanted.key, attempts, wanted.limit):
        return ask_person(item, wanted.key, exhausted)
    return start(item, wanted)


def as_wait(step: Step) -> Wait | None:
    """The step as a wait that other workers and people see. A write takes no time, and gives None."""
    if isinstance(step, Work):
        return texts.working(step.order.task)
    return step if isinstance(step, Wait) else None


def _own_lease(item: ItemState, key: Key) -> Started | None:
    lease = item.work.lease(key)
    return lease if lease and item.work.is_mine(lease) and not item.work.has_result(lease) else None


def _take_lease(item: ItemState, wanted: WorkRequest) -> Step:
    last = item.work.lease(wanted.key)
    if last and item.work.is_live(last):  # gate: live-lease
        return texts.working(wanted.task) if last.run else texts.working_elsewhere(wanted.task, last.deadline)
    if _is_still_stopping(item, wanted):
        return texts.working(wanted.task)
    failure = item.work.failure_of(last) if last else None
    is_base_red = last and failure and failure.cause == "base" and last.base == _base(item, wanted).tip
    if failure and is_base_red and not item.stops.retried_since(wanted.series, last):
        return _wait_for_base(item, wanted, failure)
    attempts = item.work.counted_attempts(wanted.series, wanted.key)
    needs_retry = failure and failure.cause in ("fault", "unfit")  # Trying again by itself would change nothing.
    is_out_of_tries = fallback.has_used_up_tries(item, attempts, wanted.key)
    limit = 0 if needs_retry or is_out_of_tries else wanted.limit
    falls_back = not needs_retry and _falls_back(item, wanted, attempts, is_out_of_tries)
    if falls_back:
        wanted = replace(wanted, agent=wanted.fallback)
    elif not item.stops.allows_another(wanted.series, attempts, limit):  # gate: attempt-limit
        why = failure.why if failure else ""
        return ask_person(item, wanted.series, texts.out_of_attempts(wanted.task, len(attempts), why))
    if agent := wanted.agent:
        stop = outages.stop(item, wanted.task, wanted.series)
        if step := stop or outages.back_off(item, agent, wanted.series, silent=wanted.unasked):
            return step
    is_change_of_agent = falls_back and last is not None and last.agent != wanted.agent
    if last and failure and not is_change_of_agent and (pause := _delay_after(item, last, failure)):
        return pause
    for_stranger = wanted.unasked and is_strangers(item)
    if wanted.agent and (cap := costs.capped(item, silent=wanted.unasked, for_stranger=for_stranger)):
        return cap
    return start(item, wanted)


def _falls_back(item: ItemState, wanted: WorkRequest, attempts: list[Started], is_out_of_tries: bool) -> bool:
    if not wanted.agent or not fallback.is_left(item, wanted.fallback, wanted.series):
        return False
    own = [lease for lease in attempts if lease.agent != wanted.fallback]
    if len(attempts) - len(own) >= MAX_ATTEMPTS:  # Each of its runs was cut short.
        return False
    return (
        is_out_of_tries
        or fallback.has_used_up_attempts(item, own, wanted.limit)
        or fallback.has_found_no_model(item, wanted.agent, wanted.series)
    )


def _earlier(item: ItemState, wanted: WorkRequest) -> list[Started]:
    return item.work.unfinished_changes(wanted.task, wanted.branch) if wanted.task.outcome == "changed" else []


def _is_still_stopping(item: ItemState, wanted: WorkRequest) -> bool:
    """Whether another run is still making this change for earlier requirements. It will notice, and keep its patch."""
    return any(
        lease.run not in (None, item.worker.run) and not item.work.is_mine(lease) and item.work.is_live(lease)
        for lease in _earlier(item, wanted)[:1]
    )


def _base(item: ItemState, wanted: WorkRequest) -> Branch:
    repository = item.repository
    if isinstance(item, PullState):
        return wanted.base or Branch(item.base, item.base_tip or repository.tip, item.base_rules)
    return wanted.base or Branch(repository.default_branch, repository.tip, repository.rules)


def _is_for_a_release_branch(item: ItemState, wanted: WorkRequest) -> bool:
    """Whether the work is for a backport. A branch that has an open pull request holds what nobody has merged."""
    base = _base(item, wanted).name
    if not isinstance(item, PullState) or base == item.repository.default_branch or not wanted.task.needs_job:
        return False
    if not (wanted.base or item.backport_of):
        return False
    return all(other.fork or other.branch != base for other in item.ask(OpenPulls()))


def _wait_for_base(item: ItemState, wanted: WorkRequest, failure: Failure) -> Step:
    wait = texts.red_base(wanted.task, _base(item, wanted).name, failure.why)
    return ask_person(item, wanted.series, wait, topic=keys.FAILS_ON_BASE)


def _after_red_base(item: ItemState, lease: Started) -> Literal["moved", "retried"] | None:
    earlier = item.work.leases(lease.key)[-2:-1]
    failure = item.work.failure_of(earlier[0]) if earlier else None
    if not failure or failure.cause != "base":
        return None
    return "retried" if item.stops.retried_since(lease.series, failure) else "moved"


def _delay_after(item: ItemState, lease: Started, failure: Failure) -> Wait | None:
    """The wait before the next attempt. As a rule the worker that failed leaves that to the next run."""
    if failure.cause == "stale" or failure.is_of_the_base:
        return None
    if item.commands.unanswered_retry or not item.work.is_newest(failure):
        return None
    if lease.task is Task.REVIEW and failure.cause == "outage":
        resume = failure.at + REVIEW_DELAY
        return texts.will_retry(lease.task, failure.why, resume) if item.now < resume else None
    return texts.will_retry(lease.task, failure.why) if lease.worker == item.worker.id else None


def _order(item: ItemState, wanted: WorkRequest, lease: Started, brief: Brief) -> Order:
    assert lease.task.stage and lease.base and item.repository.settings is not None
    on_pull_head = isinstance(item, PullState) and brief.commit == item.head
    passages = brief.passages
    if (focus := linked.written(item, "A maintainer's instruction, for what it links", brief.focus)).links:
        passages += (focus,)
    is_fallback = lease.agent is not None and lease.agent == wanted.fallback
    if is_fallback:
        passages += tuple(fallback.what_failed(item, lease))
    earlier = (each for each in _earlier(item, wanted) if each.id != lease.id)
    return Order(
        **dict(brief.model_copy(update={"passages": passages})),
        repository=item.repository.name,
        number=item.number,
        lease=lease.id,
        key=lease.key,
        worker=lease.worker,
        run=lease.run,
        attempt=lease.attempt,
        stage=lease.task.stage,
        task=lease.task,
        agent=lease.agent,
        base=lease.base,
        default=item.repository.tip,
        base_branch=_base(item, wanted).name,
        default_branch=item.repository.default_branch,
        is_backport=_is_for_a_release_branch(item, wanted),
        pull_ref=f"refs/pull/{item.number}/head" if on_pull_head else None,
        settings=item.repository.settings,
        budget_usd=costs.budget(item) if lease.agent else None,
        red_base=_after_red_base(item, lease),
        earlier=tuple(each.origin for each in earlier if (each.agent == wanted.fallback) == is_fallback)[:MAX_EARLIER],
    )
