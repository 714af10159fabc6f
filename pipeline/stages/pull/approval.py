"""The approval. It is derived afresh from the maintainer's own event every time; no record stands in for it."""

from dataclasses import dataclass
from datetime import timedelta

from pipeline.config import SHIP_OPTIONS
from pipeline.messages import commands as replies
from pipeline.messages import merge as texts
from pipeline.protocol.commands import Command, is_sha
from pipeline.protocol.labels import HOLD, SHIP
from pipeline.protocol.records import Prepared, Replied
from pipeline.protocol.snapshot import Comment, Event, Happened
from pipeline.protocol.steps import Step, Wait
from pipeline.protocol.view import View
from pipeline.stages.ownership import is_followed, is_plan
from pipeline.stages.pull.verdicts import Judgement, Turn, judgements, standing_verdict, turns
from pipeline.stages.stops import ask


@dataclass(frozen=True)
class Word:
    """A `ship` command or label."""

    source: Comment | Event
    ref: str
    place: tuple[int, int]
    sha: str | None = None
    options: tuple[str, ...] | None = None  # None asks for the defaults.
    stray: str | None = None


@dataclass(frozen=True)
class Approval:
    word: Word
    head: str  # The commit that the maintainer approved, from which the present head may descend.
    options: tuple[str, ...]


@dataclass(frozen=True)
class _Meant:
    """What a word refers to."""

    head: str
    epoch: str
    defaults: tuple[str, ...]


def stray_word(command: Command) -> str | None:
    """A word in a `ship` command that cannot be understood."""
    typed, shas = command.words, [word for word in command.words if is_sha(word)]
    unknown = [word for word in typed if word not in (*SHIP_OPTIONS, "none", *shas[:1])]
    mixed = ["none"] if "none" in typed and set(typed) & set(SHIP_OPTIONS) else []
    return next(iter(unknown + mixed), None)


def words(view: View) -> list[Word]:
    """All that maintainers ever gave, oldest first."""
    labels = filter(view.by_maintainer, view.events(Happened.LABELED, subject=SHIP))
    found = [Word(label, label.node, (view.position(label), 0)) for label in labels]
    for command in (command for command in view.commands if command.name == "ship"):
        sha = next(filter(is_sha, command.words), None)
        named = [word for word in command.words if word != sha]
        options = tuple(option for option in SHIP_OPTIONS if option in named) if named else None
        place = (view.position(command), command.line)
        found.append(Word(command.comment, command.ref, place, sha, options, stray_word(command)))
    return sorted(found, key=lambda word: word.place)


def last_word(view: View) -> Word | None:
    """Each replaces all before it, even if it is refused: `/pipeline ship cancel` must not end in a merge."""
    word = next(reversed(words(view)), None)
    if not word or word.stray or view.memory.last(Replied, cites=word.ref):
        return None
    return None if isinstance(word.source, Event) and word.source != view.labelled(SHIP) else word


def approval_of(view: View) -> Approval | None:
    word = last_word(view)
    found = _judge(view, word) if word else None
    return found if isinstance(found, Approval) else None


def _judge(view: View, word: Word) -> Approval | str:
    """The approval, or why there is none."""
    if why := _ended(view, word):
        return texts.lapsed(why, _sha_to_type(view))
    if view.pull.base != view.snapshot.repository.default_branch:
        return texts.stacked(view.pull.base)
    judged = judgements(view)
    if any(not j.passed and j.place > word.place for j in judged):
        return texts.lapsed(texts.CHANGES_REQUESTED, _sha_to_type(view))
    if turns(view)[-1].kind in ("blocked", "declined"):
        return texts.blocked(_sha_to_type(view))
    meant = _named(view, word, word.sha, judged) if word.sha else _offered(view, word, judged)
    if isinstance(meant, str):
        return meant
    if meant.epoch != view.epoch or not _carries_over(view, meant.head, word):
        return texts.lapsed(texts.HEAD_MOVED, _sha_to_type(view))
    wanted = meant.defaults if word.options is None else word.options
    return Approval(word, meant.head, tuple(option for option in available_options(view) if option in wanted))


def _named(view: View, word: Word, sha: str, judged: list[Judgement]) -> _Meant | str:
    """A commit can be made to begin like another, so every commit that was ever seen here is a rival."""
    heads = {view.pull.head, *(record.entry.head for record in view.memory.records)}
    seen = heads | {event.subject for event in view.events(Happened.COMMITTED)}
    matching = [commit for commit in seen if commit and commit.startswith(sha)]
    if len(matching) > 1:
        return texts.ambiguous(sha)
    if not heads.intersection(matching):
        return texts.no_such_head(sha, view.pull.head)
    offers = [j for j in judged if j.head == matching[0] and j.passed]
    shown = next((j for j in reversed(offers) if j.place < word.place), next(iter(offers), None))
    return _Meant(matching[0], view.epoch_at(word.place[0]), shown.defaults if shown else view.config.merge.defaults)


def _offered(view: View, word: Word, judged: list[Judgement]) -> _Meant | str:
    # A label names no comment, so only an earlier second proves that it came after the verdict.
    is_label = isinstance(word.source, Event)
    before = [j for j in judged if j.place < word.place and not (is_label and j.at >= word.source.at)]
    if not before or not before[-1].passed:
        return texts.too_early(view.pull.head)
    if needs_sha(view):
        return texts.sha_needed(view.pull.head)
    if _just_replaced(view, before, word):
        return texts.just_replaced(view.pull.head)
    return _Meant(before[-1].head, before[-1].epoch, before[-1].defaults)


def _ended(view: View, word: Word) -> str | None:
    if view.position(view.journal.root) > word.place[0]:
        return texts.RESTARTED
    if withdrawals(view, word):
        return texts.WITHDRAWN
    reworks = (c for c, _ in view.heard(view.chain, "fix") if (view.position(c), c.line) > word.place)
    return texts.REWORK_ASKED if any(reworks) else None


def withdrawals(view: View, word: Word) -> list[Event]:
    """A close shows by its reopening, because a merge closes too."""
    removals = view.events(Happened.UNLABELED, subject=SHIP)
    unshipped = (event for event in removals if isinstance(word.source, Event) or view.by_maintainer(event))
    events = (*unshipped, *view.events(Happened.LABELED, subject=HOLD), *view.events(Happened.REOPENED))
    return [event for event in events if view.position(event) > word.place[0]]


def needs_sha(view: View) -> bool:
    rule = view.config.merge.require_sha
    return rule == "always" or (rule == "forks" and view.pull.fork)


def _just_replaced(view: View, before: list[Judgement], word: Word) -> bool:
    """The maintainer may still have been looking at the offer for another head."""
    head = before[-1].head
    others = [n for n, judgement in enumerate(before) if judgement.passed and judgement.head != head]
    if not others:
        return False
    replaced = next(j for j in before[others[-1] :] if j.head == head and j.passed)
    return word.source.at - replaced.at < timedelta(seconds=view.config.limits.settle_seconds)


def _carries_over(view: View, approved: str, word: Word) -> bool:
    """Only along repairs and base merges that we recorded after the approval."""
    reached = {approved}
    for record in view.chain.all(Prepared):
        entry = record.entry
        if entry.task != "rework" and entry.parent in reached and view.position(record) > word.place[0]:
            reached.add(entry.commit)
    return view.pull.head in reached


def available_options(view: View) -> tuple[str, ...]:
    config = view.config
    workflows = {"deploy": config.deploy, "preview": config.preview, "release": config.release}
    return tuple(o for o in SHIP_OPTIONS if o not in workflows or (workflows[o] and not is_plan(view)))


def turn_of(view: View) -> Turn:
    """A `ship` after a maintainer's own `fix` is the later word, and calls that rework off."""
    history = turns(view)
    while len(history) > 1 and history[-1].kind == "fix" and approval_of(view):
        if next(turn for turn in reversed(history) if turn.kind != "fix").kind != "passed":
            break
        history.pop()
    return history[-1]


def refuse(view: View) -> Step | None:
    word = last_word(view) if view.snapshot.state == "open" else None
    if not word:
        return None
    why = _judge(view, word) if is_followed(view) else replies.NOT_FOLLOWED
    return view.say(Replied(cites=word.ref), replies.refusal(word.source.actor, why)) if isinstance(why, str) else None


def _sha_to_type(view: View) -> str | None:
    replaced = any(j.passed and j.head != view.pull.head for j in judgements(view))
    return view.pull.head if needs_sha(view) or replaced else None


def offer(view: View, defaults: tuple[str, ...]) -> Wait:
    available = available_options(view)
    return texts.offer(_sha_to_type(view), available, tuple(option for option in available if option in defaults))


def awaited(view: View) -> Step | None:
    if approval_of(view):
        return None
    turn, verdict = turn_of(view), standing_verdict(view)
    wait = offer(view, [j for j in judgements(view) if j.head == view.pull.head][-1].defaults)
    announced = verdict and str(verdict.id) == turn.ref and verdict.entry.shown and not verdict.entry.one_off
    return wait if announced else ask(view, f"offer:{turn.ref}", wait, retry=False)
