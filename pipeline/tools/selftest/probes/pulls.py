"""Pull requests: their heads, reviews, timelines and merges."""

from collections.abc import Callable

from pipeline.errors import Untried
from pipeline.protocol import writes as w
from pipeline.protocol.snapshot import Comment, EventKind, Snapshot
from pipeline.tools.selftest.assumption import REPORT, Assumptions, Seen
from pipeline.tools.selftest.probes.branches import described
from pipeline.tools.selftest.probes.comments import comments_of, events_of
from pipeline.tools.selftest.scratch import LAG, Branch, Pull, Scratch

ASSUMPTIONS = Assumptions()
_YEAR = 365 * 86_400


def _own_base(scratch: Scratch) -> Branch:
    return scratch.branch(scratch.commit(scratch.default_branch().tip))


def shared_pull(scratch: Scratch) -> Pull:
    return scratch.pull("pushes")


def _commits_of(item: Snapshot) -> list[str | None]:
    return [event.subject for event in events_of(item, EventKind.COMMITTED)]


@ASSUMPTIONS.add(
    "Every fix.",
    "Switch on 'Allow GitHub Actions to create and approve pull requests' under Settings, Actions; or use an App.",
)
def token_opens_pulls(scratch: Scratch) -> Seen:
    """The token may open a pull request."""
    try:
        return True, f"It opened #{scratch.once(shared_pull).number}."
    except Untried as error:
        if "not permitted to create" not in str(error):
            raise
        return False, str(error)


def _first_read_after_push(scratch: Scratch) -> tuple[Pull, str, Snapshot]:
    pull = scratch.once(shared_pull)
    scratch.settled(pull)
    scratch.push(pull.branch, scratch.commit(pull.branch.tip))
    return pull, pull.branch.tip, scratch.github.read(pull.number)


@ASSUMPTIONS.add("How soon the pipeline continues after a push.")
def head_shows_at_once(scratch: Scratch) -> Seen:
    """The first read after a push shows the new head."""
    _, head, item = scratch.once(_first_read_after_push)
    shown = bool(item.pull and item.pull.head == head)
    return shown, f"The first read had the {'new' if shown else 'old'} head."


@ASSUMPTIONS.add("How soon a merge can follow a push.")
def conflicts_show_at_once(scratch: Scratch) -> Seen:
    """The first read after a push says whether the pull request conflicts."""
    *_, item = scratch.once(_first_read_after_push)
    known = bool(item.pull and item.pull.conflicts is not None)
    return known, "It did." if known else "GitHub was still working it out."


@ASSUMPTIONS.add("That an Approve ships only the commit that it was given on.", "Leave `merge.ship-on-approve` off.")
def review_keeps_its_commit(scratch: Scratch) -> Seen:
    """A review keeps the commit that it was given on after a push, a merge of the base and a force push."""
    base = _own_base(scratch)
    pull = scratch.pull("a review", base)
    branch, reviewed = pull.branch, pull.branch.tip
    scratch.settled(pull)
    scratch.do(w.InlineReview(pull.number, reviewed, "A review.", ()))
    scratch.read(pull.number, "the review", lambda item: events_of(item, EventKind.COMMENTED))
    scratch.push(base, scratch.commit(base.tip, files={}))
    moves: dict[str, Callable[[], str]] = {
        "a merge of the base": lambda: scratch.commit(branch.tip, base.tip, files={}),  # The diff stays the same.
        "a push": lambda: scratch.commit(branch.tip),
        "a force push": lambda: scratch.commit(base.tip),
    }
    for move, commit in moves.items():
        scratch.push(branch, commit())
        scratch.settled(pull)
        scratch.sleep(2)  # GitHub revisits reviews after the head has moved.
        named = events_of(scratch.github.read(pull.number), EventKind.COMMENTED)[0].subject
        if named != reviewed and (named or move != "a force push"):  # A review without a commit approves nothing.
            return False, f"After {move}, the review of {reviewed[:7]} named {(named or 'nothing')[:7]}."
    return True, "It did. This review was a comment, because no account can approve its own pull request."


@ASSUMPTIONS.add("Why an approval is bound to a commit, and not to its place in the timeline.")
def commits_stand_by_date(scratch: Scratch) -> Seen:
    """The timeline places a commit by its own date, and not by when it was pushed."""
    pull = scratch.once(shared_pull)
    said = scratch.do(w.Post(pull.number, "This came before the backdated commit."))
    scratch.push(pull.branch, old := scratch.commit(pull.branch.tip, age=_YEAR))
    item = scratch.read(pull.number, "the commit", lambda item: old in _commits_of(item) and said in comments_of(item))
    order = [each.id if isinstance(each, Comment) else each.subject for each in item.timeline]
    is_before = order.index(old) < order.index(said)
    return is_before, f"A backdated commit stands {'before' if is_before else 'after'} an earlier comment."


def _forced(scratch: Scratch) -> tuple[str, Pull]:
    base = scratch.default_branch()
    pull = scratch.pull("a force push", base)
    dropped = pull.branch.tip
    scratch.settled(pull)
    scratch.push(pull.branch, scratch.commit(base.tip))
    scratch.settled(pull)
    return dropped, pull


@ASSUMPTIONS.add("That a force push ends verdicts and approvals.", REPORT)
def force_push_leaves_event(scratch: Scratch) -> Seen:
    """A force push leaves an event that names the new head."""
    _, pull = scratch.once(_forced)

    def has_event(item: Snapshot) -> bool:
        return any(event.subject == pull.branch.tip for event in events_of(item, EventKind.FORCE_PUSHED))

    shown = bool(scratch.until(lambda: scratch.shows(pull.number, has_event)))
    return shown, "It did." if shown else f"None showed within {LAG} seconds."


@ASSUMPTIONS.add("How a timeline is read after a force push.")
def forced_out_commits_vanish(scratch: Scratch) -> Seen:
    """Commits that a force push removes leave the timeline."""
    dropped, pull = scratch.once(_forced)
    item = scratch.read(pull.number, "the new commit", lambda item: pull.branch.tip in _commits_of(item))
    stays = dropped in _commits_of(item)
    return not stays, f"The old commit {'is still listed' if stays else 'is gone'}."


@ASSUMPTIONS.add("That only the approved commit is merged.", REPORT)
def merge_names_its_commit(scratch: Scratch) -> Seen:
    """A merge that names the old head is refused, even just after the push."""
    pull = scratch.pull("a merge", _own_base(scratch))
    old = pull.branch.tip
    scratch.settled(pull)
    scratch.push(pull.branch, scratch.commit(old))
    reply = scratch.attempt(w.Merge(pull.number, old, "squash"))
    if isinstance(reply, w.Uncertain):
        raise Untried(f"The merge got no clear reply: {reply.reason}")
    if isinstance(reply, w.Refused):
        scratch.merge(pull)  # If this fails too, the old head was not the cause of the refusal.
    return isinstance(reply, w.Refused), f"The merge of the old head: {described(reply)}"


@ASSUMPTIONS.add("Who closes the issue: GitHub, or else the pipeline.")
def merge_closes_issue(scratch: Scratch) -> Seen:
    """This token's merge closes the issue that the pull request says it fixes."""
    issue = scratch.issue("closed by a merge")
    scratch.merge(scratch.pull("closing an issue", body=f"Fixes #{issue}"))
    closed = bool(scratch.until(lambda: scratch.shows(issue, lambda item: item.state == "closed")))
    return closed, "It did." if closed else f"The issue was still open after {LAG} seconds."


@ASSUMPTIONS.add("Why `delete-branch` spares a branch that another pull request is based on.")
def deleting_a_base_closes_pulls(scratch: Scratch) -> Seen:
    """Deleting a merged branch with git closes the pull requests that are based on it."""
    lower = scratch.pull("the lower of a stack", _own_base(scratch))
    upper = scratch.pull("the upper of a stack", lower.branch)
    scratch.merge(lower)
    if not isinstance(scratch.commits.push(lower.branch.name, lower.branch.tip, None), w.Accepted):
        raise Untried("The branch could not be deleted. Switch off 'Automatically delete head branches'.")

    def has_changed(item: Snapshot) -> object:
        return item.state != "open" or (item.pull and item.pull.base != lower.branch.name)

    closed = scratch.read(upper.number, "what became of the upper pull request", has_changed).state == "closed"
    return closed, f"The upper pull request was {'closed' if closed else 'given another base'}."
