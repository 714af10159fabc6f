"""The chain from an issue to its deploy, derived from the timeline by the same rules that guard the merge."""

from collections.abc import Iterator
from dataclasses import replace

from pipeline.messages import audit as texts
from pipeline.messages.audit import Link
from pipeline.protocol.journal import read_journal
from pipeline.protocol.questions import RunById
from pipeline.protocol.records import (
    Checked,
    Deferred,
    Finished,
    Intent,
    Launched,
    Opened,
    Prepared,
    Record,
    Settled,
)
from pipeline.protocol.snapshot import Check, Comment, Event, Happened
from pipeline.protocol.view import View
from pipeline.stages.issue.standing import standing_of
from pipeline.stages.ownership import issue_of
from pipeline.stages.pull.approval import Approval, approval_of, turn_of
from pipeline.stages.pull.check_results import results
from pipeline.stages.pull.merge import our_merge
from pipeline.stages.pull.verdicts import standing_verdict


def chain(item: View) -> list[Link]:
    view = item if item.snapshot.pull else _pull_of(item)
    if not view:
        return [*_damage(item, item), texts.no_pull(item.number, _url(item))]
    merges = view.events(Happened.MERGED)
    if view.snapshot.state != "merged" or not merges:
        return [texts.not_merged(view.number, _url(view))]
    merge, intent = merges[0], view.memory.last(Intent)
    then, merge_commit = _just_before(view, merge), view.pull.merge_commit or ""
    ours = our_merge(view)
    return [
        *_damage(view, then),
        *_issue(view),
        _commit(view, intent),
        _checks(then, intent),
        _review(then),
        *_approval(then, intent),
        texts.merged(merge_commit, view.pull.base, merge.actor, bool(ours), _commit_url(view, merge_commit)),
        *(_after_merge(view, ours) if ours else ()),
    ]


def _pull_of(issue: View) -> View | None:
    """The latest: a fix follows its plan, and a second try follows one that was closed."""
    opened, settled = issue.memory.last(Opened), issue.memory.last(Settled)
    if settled and issue.position(settled) > issue.position(opened):
        return issue.other(settled.entry.pull)
    return issue.other(opened.entry.pull) if opened else None


def _just_before(view: View, moment: Comment | Event) -> View:
    """The item as it stood then. Later edits and deletions of its comments still show."""
    item, config = view.snapshot, view.config
    timeline = item.timeline[: view.position(moment)]
    events = (each for each in timeline if isinstance(each, Event))
    last = {event.subject: event.kind for event in events if event.kind in (Happened.LABELED, Happened.UNLABELED)}
    pull = item.pull and replace(
        item.pull, checks=tuple(c for c in item.pull.checks if not c.started_at or c.started_at <= moment.at)
    )
    earlier = replace(
        item,
        state="open",
        timeline=timeline,
        labels=frozenset(label for label, kind in last.items() if label and kind is Happened.LABELED),
        body_edits=tuple(edit for edit in item.body_edits if edit.at <= moment.at),
        pull=pull,
    )
    # When an approval has to name its commit is a matter of the settings of that day, which are not known.
    lenient = {
        "merge": config.merge.model_copy(update={"require_sha": "never"}),
        "limits": config.limits.model_copy(update={"settle_seconds": 0}),
    }
    return View(earlier, config.model_copy(update=lenient), view.worker)


def _damage(view: View, then: View) -> Iterator[Link]:
    """Only a new start before the work was accepted makes up for damage. A later one would hide it."""
    journal = read_journal(view.snapshot, view.trust, then.commands, then.restart_command)
    if journal.too_new:
        yield texts.too_new(view.number, _url(view))
    elif journal.damage:
        edited = next((c for c in view.comments if c.id == journal.damage.after and c.edited_at), None)
        yield texts.damaged(view.number, journal.damage.what, _url(view, edited))


def _issue(view: View) -> Iterator[Link]:
    issue, author = issue_of(view), view.snapshot.author
    pushed = issue.memory.last(Prepared, branch=view.pull.branch) if issue else None
    if not (issue and pushed):
        looks_ours = view.trust.is_identity(author) and view.pull.branch.startswith(("fix/", "plan/"))
        lost = looks_ours and not view.trust.is_maintainer(author)
        yield texts.issue_unknown(view.pull.branch, _url(view)) if lost else texts.by_a_person(author, _url(view))
        return
    merged_at = view.pull.merged_at or view.snapshot.now
    after_merge = next((each for each in issue.comments if each.at > merged_at), None)
    yield from _damage(issue, _just_before(issue, after_merge) if after_merge else issue)
    standing = standing_of(_just_before(issue, pushed.comment))
    word = next((each for each in issue.snapshot.timeline if standing and each.node == standing.ref), None)
    if standing and word:
        yield texts.issue(issue.number, issue.snapshot.title, standing.basis, word.actor, _url(issue, word))
    else:
        yield texts.issue_unapproved(issue.number, _url(issue))


def _commit(view: View, intent: Record[Intent] | None) -> Link:
    head = view.pull.head
    if intent and intent.entry.head != head:
        return texts.another_head(intent.entry.head or "", head, _commit_url(view, head))
    records = (each.memory.last(Prepared, commit=head) for each in (view, issue_of(view)) if each)
    made = next(filter(None, records), None)
    return texts.commit(head, view.number, made.entry.task if made else None, _commit_url(view, head))


def _checks(then: View, intent: Record[Intent] | None) -> Link:
    found = results(then)
    premerge = [record for record in then.current.all(Checked) if record.entry.key.startswith("premerge:")][-1:]
    found += (Check(o.name, "passed" if o.passed else "failed") for r in premerge for o in r.entry.outcomes)
    # An intent is recorded only after the checks of its day. Without one, today's settings are all there is.
    gated = intent and intent.entry.head == then.pull.head
    wanted = {*(entry.workflow or entry.name for entry in then.config.checks), *then.config.required_checks}
    missing = not gated and not wanted.issubset(check.name for check in found)
    record = then.current.last(Checked)
    return texts.checks(found, missing, _url(then, record.comment) if record else f"{_url(then)}/checks")


def _review(then: View) -> Link:
    turn, verdict = turn_of(then), standing_verdict(then)
    if turn.kind == "passed" and turn.command:
        return texts.passed(turn.command.comment.actor, _url(then, turn.command.comment))
    url = _url(then, verdict.comment if verdict else None)
    if turn.kind == "passed" and verdict:
        return texts.reviewed(verdict.entry, url)
    return texts.unreviewed(turn.kind != "review", url)


def _approval(then: View, intent: Record[Intent] | None) -> Iterator[Link]:
    approval = approval_of(then)
    if lost := intent and _lost_approval(then, intent):
        yield lost
    elif not approval:
        yield texts.unapproved(_url(then))
    else:
        source, options = approval.word.source, intent.entry.options if intent else approval.options
        yield texts.approved(source.actor, approval.head, options, isinstance(source, Event), _url(then, source))
        yield from _carry_over(then, approval)


def _lost_approval(then: View, intent: Record[Intent]) -> Link | None:
    """The record says which event to look at, and is no evidence of it."""
    cited, approver = intent.entry.cites or "", intent.entry.approver
    ids = (cited, cited.partition(":")[0])
    word = next(
        (each for each in then.snapshot.timeline if (str(each.id) if isinstance(each, Comment) else each.node) in ids),
        None,
    )
    if not word:
        return texts.approval_lost("deleted", approver, _url(then, intent.comment))
    if isinstance(word, Comment) and word.edited_at:
        return texts.approval_lost("edited", approver, _url(then, word))
    if not then.trust.is_maintainer(word.actor):
        return texts.approval_lost("stranger", word.actor, _url(then, word))
    return None


def _carry_over(then: View, approval: Approval) -> list[Link]:
    links, commit = [], then.pull.head
    for record in reversed(then.chain.all(Prepared)):
        if commit != approval.head and record.entry.commit == commit:
            links.append(texts.carried(record.entry, _commit_url(then, commit)))
            commit = record.entry.parent
    return links[::-1]


def _after_merge(view: View, intent: Record[Intent]) -> Iterator[Link]:
    finished = bool(view.memory.last(Finished))
    skip = next((command.comment for command in view.commands if command.name == "skip-release"), None)
    if "deploy" not in intent.entry.options:
        yield texts.not_asked()
    for kind in (kind for kind in ("deploy", "preview", "release") if kind in intent.entry.options):
        records = (*view.memory.all(Launched), *view.memory.all(Deferred))
        keys = dict.fromkeys(record.entry.key for record in records if record.entry.key.startswith(f"{kind}:"))
        runs = [_run(view, key, finished) for key in keys]
        if skip and kind != "deploy" and not (runs and all(run.holds for run in runs)):
            yield texts.skipped(kind, skip.actor, _url(view, skip))
        else:
            yield from runs or [texts.never_ran(kind, _url(view))]
    if not finished:
        yield texts.unfinished(_url(view))


def _run(view: View, key: str, finished: bool) -> Link:
    kind, _, file = key.partition(":")
    runner: View | None = view
    while runner and (deferred := runner.memory.last(Deferred, key=key)):
        runner = runner.other(deferred.entry.to)  # Always a later merge, so this ends.
    launched = runner.memory.last(Launched, key=key) if runner else None
    if not (runner and launched):
        return texts.never_ran(kind, _url(view))
    run = view.ask(RunById(launched.entry.run))
    if not run:
        return texts.run_gone(kind, file, finished, _url(runner, launched.comment))
    return texts.ran(kind, file, run.conclusion, runner.number if runner is not view else None, run.url)


def _url(view: View, at: Comment | Event | None = None) -> str:
    page = f"{view.snapshot.repository.url}/{'pull' if view.snapshot.pull else 'issues'}/{view.number}"
    return f"{page}#issuecomment-{at.id}" if isinstance(at, Comment) else page


def _commit_url(view: View, sha: str) -> str:
    return f"{view.snapshot.repository.url}/commit/{sha}"
