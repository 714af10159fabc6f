"""Comments, edits, labels and who wrote them."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from vcr.patch import force_reset

from pipeline.errors import Untried
from pipeline.github import connect
from pipeline.github.failures import Denied, GraphError
from pipeline.protocol import writes as w
from pipeline.protocol.questions import CommentsSince, IssuesSince
from pipeline.protocol.snapshot import Comment, Event, EventKind, Snapshot, is_bot
from pipeline.tools.selftest import marks
from pipeline.tools.selftest.assumption import REPORT, Assumptions, Seen
from pipeline.tools.selftest.scratch import LAG, Scratch, accepted

ASSUMPTIONS = Assumptions()
_RACERS, _RACES = 3, 3


def comments_of(item: Snapshot) -> dict[int, Comment]:
    return {each.id: each for each in item.timeline if isinstance(each, Comment)}


def events_of(item: Snapshot, kind: EventKind) -> list[Event]:
    return [each for each in item.timeline if isinstance(each, Event) and each.kind is kind]


def _issue(scratch: Scratch) -> int:
    return scratch.read(scratch.issue("comments"), "a new issue").number


def _say(scratch: Scratch, number: int) -> tuple[Snapshot, Comment]:
    """Posts a comment, and waits until it shows. By then all that was done before it shows too."""
    said = scratch.do(w.Post(number, f"Comment {scratch.unique()}"))
    item = scratch.read(number, "a new comment", lambda item: said in comments_of(item))
    return item, comments_of(item)[said]


@ASSUMPTIONS.add("Whose records count.", "Add the login that comments show to `identities`.")
def token_is_author(scratch: Scratch) -> Seen:
    """The token's own login is the one that its comments show, in GraphQL and in REST."""
    _, comment = _say(scratch, scratch.once(_issue))
    viewer, by_rest = scratch.repository.viewer, scratch.rest("GET", f"issues/comments/{comment.id}")["user"]["login"]
    return viewer == comment.actor == by_rest, f"The token is {viewer}. GraphQL shows {comment.actor}, REST {by_rest}."


@ASSUMPTIONS.add("Whose word counts.", "List `maintainers` in the settings.")
def writers_are_seen(scratch: Scratch) -> Seen:
    """The token can tell that a person has write access. Only the person who runs this is looked up."""
    viewer = scratch.repository.viewer
    person = scratch.environ.get("GITHUB_ACTOR", "") if is_bot(viewer) else viewer
    if not person or is_bot(person):
        raise Untried("It needs a person with write access, such as whoever starts the workflow.")
    try:
        level = scratch.rest("GET", f"collaborators/{person}/permission")["permission"]
    except Denied as error:
        return False, f"GitHub refused to say: {error.reason}"
    return level in ("admin", "write"), f"GitHub says that {person} has the permission {level}."


@ASSUMPTIONS.add("That two workers never do one piece of work, merge or deploy.", REPORT)
def comments_show_in_order(scratch: Scratch) -> Seen:
    """Whoever sees a comment also sees all those with lower ids, and the timeline lists them by id."""
    number = scratch.once(_issue)

    def post_and_look(start: Barrier, text: str) -> tuple[int, list[int]]:
        github = connect(scratch.environ, sleep=scratch.sleep)
        start.wait()
        said = accepted(github.perform(w.Post(number, text)), "a comment")
        return said, list(comments_of(github.read(number)))

    def race() -> list[tuple[int, list[int]]]:
        texts = [f"Racer {number}" for number in range(_RACERS)]
        with force_reset(), ThreadPoolExecutor(_RACERS) as pool:  # vcrpy cannot record several threads.
            return list(pool.map(post_and_look, [Barrier(_RACERS)] * _RACERS, texts))

    raced = [each for _ in range(_RACES) for each in scratch.recorder.without_replay(race)]
    posted = {said for said, _ in raced}
    last = list(comments_of(scratch.read(number, "all comments", lambda item: posted <= comments_of(item).keys())))
    for view in (*(view for _, view in raced), last):
        if view != sorted(last)[: len(view)]:
            return False, f"One read showed the comments {view}, of {sorted(last)}."
    return True, f"No read had a gap in {_RACES} races of {_RACERS} comments. A rare one would go unseen."


@ASSUMPTIONS.add("How soon a worker sees its own record.")
def comment_shows_at_once(scratch: Scratch) -> Seen:
    """The first read after a comment shows it."""
    number = scratch.once(_issue)
    said = scratch.do(w.Post(number, "Is this shown at once?"))
    shown = said in comments_of(scratch.github.read(number))
    return shown, f"The first read {'had' if shown else 'lacked'} it."


@ASSUMPTIONS.add("That a write whose reply was lost is not made twice.", REPORT)
def lists_catch_up(scratch: Scratch) -> Seen:
    """A new issue and a new comment show in GitHub's lists within 30 seconds."""
    github, since, text = scratch.github, scratch.github.transport.now, f"{marks.NOTE} {scratch.unique()}"
    number = scratch.do(w.OpenIssue(f"{marks.TITLE} lists", text))
    scratch.items.add(number)
    said = scratch.do(w.Post(number, text))
    lists: dict[str, Callable[[], object]] = {
        "the issues": lambda: any(body == text for _, body in github.answer(IssuesSince(since))),
        "the comments": lambda: any(each.id == said for each in github.answer(CommentsSince(since))),
        "the timeline": lambda: scratch.shows(number, lambda item: said in comments_of(item)),
    }

    def has_caught_up() -> bool:
        for name in [name for name, look in lists.items() if look()]:
            del lists[name]
        return not lists

    if scratch.until(has_caught_up):
        return True, "All three lists had them in time."
    return False, f"After {LAG} seconds they were missing from {' and '.join(lists)}."


@ASSUMPTIONS.add("How a stored record is compared with what was sent.")
def bodies_are_kept(scratch: Scratch) -> Seen:
    """A comment keeps the white space at its edges."""
    sent = "  Spaces\n\n"
    stored = scratch.rest("POST", f"issues/{scratch.once(_issue)}/comments", body=sent)["body"]
    return stored == sent, f"{sent!r} was stored as {stored!r}."


@ASSUMPTIONS.add("That a changed record or command stops counting.", REPORT)
def comment_edits_show(scratch: Scratch) -> Seen:
    """An edited comment names its editor, and hiding a comment is no edit."""
    number = scratch.once(_issue)
    (_, edited), (_, hidden) = _say(scratch, number), _say(scratch, number)
    scratch.rest("PATCH", f"issues/comments/{edited.id}", body="Edited")
    scratch.do(w.Show(number, hide=(hidden.node,)))

    def shows_both(item: Snapshot) -> bool:
        now = comments_of(item)
        return now.get(edited.id, edited).body == "Edited" and now.get(hidden.id, hidden).hidden

    now = comments_of(scratch.read(number, "an edit and a hidden comment", shows_both))
    editor, hiding_edits = now[edited.id].edited_at and now[edited.id].editor, bool(now[hidden.id].edited_at)
    seen = f"The editor is {editor or 'not shown'}. Hiding {'counts' if hiding_edits else 'does not count'} as an edit."
    return editor == scratch.repository.viewer and not hiding_edits, seen


@ASSUMPTIONS.add("That a stranger's later edit voids an approval.", REPORT)
def issue_edits_show(scratch: Scratch) -> Seen:
    """An issue's creation is told from an edit of its text, and each edit names its editor."""
    number = scratch.issue("edits")
    fresh, text = scratch.read(number, "a new issue"), f"{marks.NOTE} Edited."
    scratch.sleep(2)  # Times are whole seconds.
    scratch.rest("PATCH", f"issues/{number}", body=text)
    edits = scratch.read(number, "an edit", lambda item: item.body == text).body_edits
    holds = not fresh.body_edits and [edit.actor for edit in edits] == [scratch.repository.viewer]
    return holds, f"Edits shown before the only one: {len(fresh.body_edits)}. After it: {len(edits)}."


@ASSUMPTIONS.add("Whether the loss of the newest record is noticed.")
def own_deletion_is_silent(scratch: Scratch) -> Seen:
    """Deleting one's own comment leaves no event."""
    number = scratch.once(_issue)
    _, comment = _say(scratch, number)
    scratch.rest("DELETE", f"issues/comments/{comment.id}")
    events = events_of(_say(scratch, number)[0], EventKind.COMMENT_DELETED)
    return not events, f"It left {'an' if events else 'no'} event."


def _labelled(scratch: Scratch) -> tuple[int, str, list[Event]]:
    number, label = scratch.issue("labels"), f"{marks.NAME}-{scratch.unique()}"
    for _ in range(2):
        scratch.do(w.AddLabels(number, (label,)))
    scratch.until(lambda: scratch.shows(number, lambda item: events_of(item, EventKind.LABELED)))
    return number, label, events_of(_say(scratch, number)[0], EventKind.LABELED)


@ASSUMPTIONS.add("That only a maintainer's label approves.", REPORT)
def labels_name_who_set_them(scratch: Scratch) -> Seen:
    """Adding an unknown label creates it and leaves an event with the actor. Adding it again leaves none."""
    _, label, events = scratch.once(_labelled)
    seen = [(event.subject, event.actor) for event in events]
    return seen == [(label, scratch.repository.viewer)], f"Events, by their actors: {[actor for _, actor in seen]}."


@ASSUMPTIONS.add("How a timeline is read after a label was deleted.")
def deleted_label_keeps_its_event(scratch: Scratch) -> Seen:
    """The event of a label that has been deleted still names it."""
    number, label, _ = scratch.once(_labelled)
    scratch.rest("DELETE", f"labels/{label}")
    item = scratch.read(number, "the label's deletion", lambda item: label not in item.labels)
    kept = any(event.subject == label for event in events_of(item, EventKind.LABELED))
    return kept, "It does." if kept else "The event or its label is gone."


@ASSUMPTIONS.add("Whether the pipeline can write on a locked item.")
def lock_stops_bots(scratch: Scratch) -> Seen:
    """A bot cannot comment on a locked issue."""
    if not is_bot(scratch.repository.viewer):
        scratch.need_actions_token()
    number = scratch.issue("a lock")
    scratch.rest("PUT", f"issues/{number}/lock", lock_reason="resolved")
    scratch.read(number, "the lock", lambda item: item.locked)
    if isinstance(reply := scratch.attempt(w.Post(number, "Past the lock")), w.Refused):
        return True, f"GitHub said: {reply.reason}"
    accepted(reply, "a comment")
    return False, "The comment was accepted."


@ASSUMPTIONS.add("Which forms of GraphQL the pipeline could use.")
def variables_take_defaults(scratch: Scratch) -> Seen:
    """GraphQL accepts a default for a variable that cannot be null."""
    try:
        scratch.github.transport.graphql("query($if: Boolean! = true) { viewer { login @include(if: $if) } }", {})
    except GraphError as error:
        return False, f"GitHub said: {error.reason}"
    return True, "It did."
