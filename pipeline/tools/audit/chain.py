"""The chain from an issue to its deploy, derived from the timeline by the same rules that guard the merge."""

from collections.abc import Iterator
from datetime import timedelta
from functools import partial
from typing import TypeVar

from pipeline.protocol import keys
from pipeline.protocol.branches import source_of
from pipeline.protocol.entries import Entry, Intent, Verdict
from pipeline.protocol.keys import Key
from pipeline.protocol.labels import APPROVED, SHIPPING
from pipeline.protocol.questions import TreeOf
from pipeline.protocol.snapshot import Comment, Event
from pipeline.protocol.status import ReviewState
from pipeline.protocol.steps import Wait
from pipeline.protocol.tasks import AFTER_MERGE, Task
from pipeline.stages.issue.commands import unheard_approval
from pipeline.stages.pull import conditions
from pipeline.stages.pull.approval import Approval, approval_of, review_of, suspension_of
from pipeline.stages.pull.deploy_order import deployer_of, run_overtaken_by
from pipeline.stages.pull.reviewers import reviewers_for, writers_of
from pipeline.state import IssueState, Item, ItemState, PullState
from pipeline.tools.audit import links as texts
from pipeline.tools.audit.links import Link

State = TypeVar("State", bound=ItemState)

MIN_RETENTION = timedelta(days=1)  # A repository can have GitHub delete its checks this soon.


def chain(item: Item) -> list[Link]:
    pull = item if isinstance(item, PullState) else _pull_of(item)
    if not pull:
        return [*_damage(item, item), texts.no_pull(item.number, item.url)]
    merge = pull.merges.event
    if not pull.is_merged or not merge:
        return [texts.not_merged(pull.number, pull.url)]
    intent, ours = pull.merges.last_intent, pull.merges.ours
    undone = pull.reverts.recorded
    then, merge_commit = _just_before(pull, merge), pull.merge_commit or ""
    return [
        *_damage(pull, then),
        *_issue(pull),
        _commit(pull, intent),
        _checks(pull, then, intent, merge),
        *_base(pull, intent),
        _review(then),
        *_approval(then, intent),
        *(() if pull.merges.was_merged_by_us else _plain_conditions(then)),
        texts.merged(merge_commit, pull.base, merge.actor, bool(ours and intent), _commit_url(pull, merge_commit)),
        *_after_merge(pull),
        *([texts.reverted(undone.commit, undone.by, _commit_url(pull, undone.commit))] if undone else ()),
    ]


def _pull_of(issue: IssueState) -> PullState | None:
    """Returns the issue's latest pull request: a fix follows its plan, and a second try follows a closed one."""
    return issue.other(issue.pulls.latest, PullState) if issue.pulls.latest else None


def _just_before(item: State, moment: Comment | Event | Entry) -> State:
    # Whether an approval had to name its commit depends on that day's settings, which are not known.
    lenient = {
        "merge": item.config.merge.model_copy(update={"require_sha": "never"}),
        "limits": item.config.limits.model_copy(update={"settle_seconds": 0}),
    }
    return item.just_before(moment, moment.at, item.config.model_copy(update=lenient))


def _damage(item: State, then: State) -> Iterator[Link]:
    """Yields a gap if the records are damaged. Only a restart before `then` excuses it: a later one could hide it."""
    if item.is_too_new:
        yield texts.too_new(item.number, item.url)
    elif damage := item.damage_before_restart_in(then):
        edited = next((c for c in item.comments.all if c.id == damage.after and c.edited_at), None)
        yield texts.damaged(item.number, damage.what, item.url_of(edited))


def _issue(pull: PullState) -> Iterator[Link]:
    issue, pushed = pull.issue, pull.first_commit
    if pull.source and (named := source_of(pull.branch)):
        yield texts.opened_for(named.kind, pull.source.number, pull.source.url)
        return
    if not issue:
        looks_ours = pull.trust.is_identity(pull.author) and pull.branch.startswith(("fix/", "plan/"))
        lost = looks_ours and not pull.trust.is_maintainer(pull.author)
        yield texts.issue_unknown(pull.branch, pull.url) if lost else texts.by_a_person(pull.author, pull.url)
        return
    after_merge = next((each for each in issue.comments.all if each.at > (pull.merged_at or pull.now)), None)
    yield from _damage(issue, _just_before(issue, after_merge) if after_merge else issue)
    then = _just_before(issue, pushed) if pushed and pushed.commit else issue.at(pull.created_at)
    if approval := then.approval:
        source = approval.source
        actor = issue.comments.author_of(source) if isinstance(source, Entry) else source.actor
        yield texts.issue(issue.number, issue.title, approval.label, actor, issue.url_of(source))
    elif command := unheard_approval(then):  # The entry about it was lost with the card.
        yield texts.issue(issue.number, issue.title, APPROVED, command.actor, issue.url_of(command))
    else:
        yield texts.issue_unapproved(issue.number, issue.url)


def _commit(pull: PullState, intent: Intent | None) -> Link:
    url = _commit_url(pull, pull.head)
    if intent and intent.head != pull.head:
        return texts.another_head(intent.head or "", pull.head, url)
    ours = pull.our_commit(pull.head)
    if not ours and any(each.comments.may_have_lost_entries for each in pull.with_its_issue):
        return texts.commit_of_unknown_maker(pull.head, pull.number, url)
    return texts.commit(pull.head, pull.number, ours.task if ours else None, url)


def _checks(pull: PullState, then: PullState, intent: Intent | None, merge: Event) -> Link:
    found = then.checks.results + then.checks.command_results(Task.PREMERGE)
    found += (run for run in then.checks.unlisted_runs if run.finished_at and run.finished_at <= merge.at)
    # An intent to merge is recorded only once the checks have passed. Without one, today's settings must do.
    has_intent = intent and intent.head == then.head
    wanted = {*(each.workflow or each.name for each in then.config.checks), *then.config.required_checks}
    missing = not has_intent and not wanted.issubset(check.name for check in found)
    checked = then.checks.last_checked
    url = then.url_of(checked) if checked else f"{then.url}/checks"
    if expired := pull.checks.expired:
        return texts.checks(found, missing, pull.url_of(intent), expired)
    link = texts.checks(found, missing, url)
    is_recorded = intent and has_intent and intent.checks is not None
    may_have_expired = not then.checks.reported and pull.now - pull.created_at >= MIN_RETENTION
    return texts.checks_unknown(found, url) if link.holds and may_have_expired and not is_recorded else link


def _base(pull: PullState, intent: Intent | None) -> Iterator[Link]:
    """Yields a gap if the head had to contain its base and did not, so that what was merged was never checked."""
    records_its_settings = intent and intent.workflows is not None
    demanded = intent.up_to_date if intent and records_its_settings else pull.config.merge.up_to_date
    if not demanded or not pull.merge_commit or pull.merges.went_through_queue:
        return
    if pull.ask(TreeOf(pull.merge_commit)) != pull.ask(TreeOf(pull.head)):
        yield texts.not_up_to_date(pull.base, _commit_url(pull, pull.merge_commit))


def _reviewed_itself(then: PullState, verdict: Verdict) -> bool:
    """Whether the reviewer wrote the commit, though the settings name another agent for it."""
    facts = then.config, then.head_message, partial(then.settings_at, then.head)
    return [verdict.reviewer] == writers_of(*facts)[:1] and verdict.reviewer not in reviewers_for(*facts)


def _review(then: PullState) -> Link:
    review, verdict = review_of(then), then.reviews.verdict
    if review.state is ReviewState.PASSED and review.command:
        return texts.passed(review.command.actor, then.url_of(review.command))
    if review.state is ReviewState.PASSED and verdict and verdict.is_by_command:
        return _passed_by_command(then, verdict)
    if review.state is ReviewState.PASSED and verdict and _reviewed_itself(then, verdict):
        return texts.reviewed_itself(verdict.reviewer, then.url_of(verdict))
    if review.state is ReviewState.PASSED and verdict:
        return texts.reviewed(verdict, then.url_of(verdict))
    return texts.unreviewed(review.state is not ReviewState.DUE, then.url_of(verdict))


def _passed_by_command(then: PullState, verdict: Verdict) -> Link:
    source, command = then.source, then.command_behind
    if not source or not command:
        return texts.unreviewed(False, then.url_of(verdict))
    patch = Task.REVERT if verdict.revert_of else Task.CHERRY_PICK
    return texts.passed_by_command(command.actor, patch, source.number, source.url_of(command))


def _approval(then: PullState, intent: Intent | None) -> Iterator[Link]:
    approval = approval_of(then)
    if lost := intent and _lost_approval(then, intent):
        yield lost
    elif suspension := suspension_of(then):
        yield texts.objected(suspension.objections[0].actor, then.url)
    elif not approval:
        yield texts.unapproved(then.url)
    else:
        request, options = approval.request, intent.options if intent else approval.options
        yield texts.approved(
            request.source.actor, approval.head, options, request.is_label, then.url_of(request.source)
        )
        yield from _carry_over(then, approval)


def _plain_conditions(then: PullState) -> Iterator[Link]:
    """A gap for each other merge condition that was not met. The pipeline's own merge has just asked them all."""
    for condition in conditions.CONDITIONS:
        blocker = condition.blocker(then) if condition.is_plain else None
        if blocker and isinstance(blocker.step, Wait):
            yield texts.condition_unmet(blocker.step.why, then.url)


def _lost_approval(then: PullState, intent: Intent) -> Link | None:
    """Returns a gap if the approval that the merge's record cites was deleted or edited, or no longer counts."""
    source = then.cited(intent.cites or "")
    if not source:
        return texts.approval_lost("deleted", intent.approver, then.url_of(intent))
    if isinstance(source, Comment) and source.edited_at:
        return texts.approval_lost("edited", intent.approver, then.url_of(source))
    if not then.trust.is_maintainer(source.actor):
        return texts.approval_lost("stranger", source.actor, then.url_of(source))
    return None


def _carry_over(then: PullState, approval: Approval) -> list[Link]:
    links, commit = [], then.head
    for prepared in reversed(then.commits.ours_since_restart):
        if commit != approval.head and prepared.commit == commit:
            links.append(texts.carried(prepared, _commit_url(then, commit)))
            commit = prepared.parent
    return links[::-1]


def _after_merge(pull: PullState) -> Iterator[Link]:
    intents = list(filter(None, (pull.merges.ours, pull.merges.to_follow)))
    if not intents:
        return
    options = {option for intent in intents for option in intent.options}
    skip = next(iter(pull.commands.named("skip-release")), None)
    if typed := pull.merges.typed_deploy:
        command = next((each for each in pull.commands.named("deploy") if each.ref == typed.cites), None)
        yield texts.deploy_typed(command.actor, pull.url_of(command)) if command else texts.deploy_untyped(pull.url)
    if Task.DEPLOY not in options:
        yield texts.not_asked()
    for task in (task for task in AFTER_MERGE if task in options):
        started = (keys.after_merge(task, file) for file in pull.dispatches.workflows_started(task))
        runs = [_run(pull, task, key) for key in started]
        if skip and task is not Task.DEPLOY and not (runs and all(run.holds for run in runs)):
            yield texts.skipped(task, skip.actor, pull.url_of(skip))
        else:
            yield from runs or [texts.never_ran(task, pull.url)]
    if not pull.merges.is_finished and SHIPPING in pull.labels:
        yield texts.unfinished(pull.url)


def _run(pull: PullState, task: Task, key: Key) -> Link:
    deployer = deployer_of(pull, key)
    run = deployer.dispatches.run(key) if deployer else None
    if not deployer or not (run or deployer.dispatches.launch(key)):
        return texts.never_ran(task, pull.url)
    if key.workflow not in pull.after_merge.named_workflows(task):
        return texts.not_named(task, key.workflow, run.url if run else deployer.url)
    if not run:
        is_shipped = pull.merges.is_finished and not pull.after_merge.has_given_up(task)
        return texts.run_gone(task, key.workflow, is_shipped or deployer.dispatches.was_followed_up(key), deployer.url)
    if overtaken := run_overtaken_by(deployer, key, run):
        return texts.went_over(task, key.workflow, overtaken.url)
    return texts.ran(task, key.workflow, run.conclusion, None if deployer is pull else deployer.number, run.url)


def _commit_url(pull: PullState, sha: str) -> str:
    return f"{pull.repository.url}/commit/{sha}"
