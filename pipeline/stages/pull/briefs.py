"""What an agent is told about a pull request."""

from collections.abc import Iterable
from functools import partial

from pipeline.protocol.commands import commands_in
from pipeline.protocol.orders import CommandOutcome, Finding, Passage
from pipeline.protocol.snapshot import Check, Comment, Place, Thread
from pipeline.protocol.text import split_lines, without_markers
from pipeline.stages import linked
from pipeline.stages.issue.requirements import passages
from pipeline.stages.ownership import is_strangers
from pipeline.state import ItemState, PullState
from pipeline.state.references import referred_to

MAX_LOGS = 5
MAX_ANSWERS = 20
_HEADINGS = {
    Place.CONVERSATION: "A maintainer's comment on the pull request",
    Place.REVIEW: "A maintainer's review of the pull request",
}


def about(pull: PullState) -> list[Passage]:
    """The pull request's description, and its issue or the items that it refers to."""
    heading, text = f"Pull request #{pull.number}, in its author's words", f"{pull.title}\n\n{pull.body}"
    by_stranger = pull.strangers.wrote_the_item
    if pull.issue and pull.has_our_body:
        return [Passage(heading=heading, text=text, by_stranger=by_stranger), *passages(pull.issue)]
    own = linked.written(pull, heading, text, by_stranger=by_stranger)
    if source := pull.backport_of or pull.repair_of:
        return [own, *about(source)]
    return [own, *(passages(pull.issue) if pull.issue else _linked_by_description(pull))]


def _linked_by_description(pull: PullState) -> list[Passage]:
    """The items that the description refers to. The issues that it says it fixes come first."""
    closed = (f"#{number}" for number in referred_to(pull.body, pull.repository.name, closing_only=True))
    return linked.items(pull, [*closed, pull.title, pull.body], partial(_may_be_read, pull))


def _may_be_read(pull: PullState, other: ItemState) -> bool:
    """A stranger's item waits for a maintainer's word, unless a stranger can write the description anyway."""
    if not other.strangers.wrote_the_item or (pull.strangers.wrote_the_item and not pull.is_ours):
        return True
    word = pull.strangers.maintainers_last_word
    if word or pull.trust.is_maintainer(pull.author):
        return linked.was_there(other, word.at if word else pull.created_at)
    return False


def maintainers_notes(pull: PullState) -> list[Passage]:
    """Maintainers' comments, reviews and threads on the pull request, with what they point at."""
    said = [each for each in pull.comments.by_maintainers if pull.threads.instructs(each)]
    found = [
        linked.written(pull, _HEADINGS[comment.place], comment.body)
        for comment in said
        if comment.place in _HEADINGS and _says_something(comment)
    ]
    found += (of_thread(pull, thread) for thread in pull.threads.with_maintainers)
    found += linked.pointed_at(pull, linked.pointers(said))
    items = linked.items(pull, (comment.body for comment in said), partial(_may_be_read, pull))
    return found + [passage for passage in items if passage not in about(pull)]


def authors_answers(pull: PullState, given: Iterable[Passage]) -> list[Passage]:
    """What a contributor has said to the findings. Only a reviewer gets this unasked, since it changes nothing."""
    known = {passage.text for passage in given}
    heading = f"and is the author. It may answer a finding: weigh it. {linked.UNTRUSTED}"
    return [
        linked.written(pull, f"{linked.whose(pull, comment)} {heading}", _with_finding(pull, comment), by_stranger=True)
        for comment in pull.findings.authors_answers(pull.strangers)[-MAX_ANSWERS:]
        if comment.body not in known
    ]


def _with_finding(pull: PullState, answer: Comment) -> str:
    """The answer, below the first line of the finding in whose thread it stands."""
    asked = (thread for thread in pull.threads.holding(answer) if thread in pull.threads.ours)
    titles = (f"> {thread.path}: {split_lines(without_markers(thread.comments[0].body))[0]}" for thread in asked)
    return "\n\n".join([*titles, answer.body])


def of_thread(pull: PullState, thread: Thread) -> Passage:
    lines = "-".join(map(str, dict.fromkeys(thread.lines or ())))
    place = f"{thread.path}:{lines}{' (in an earlier commit)' if thread.is_outdated else ''}"
    said = (
        f"{'The pipeline' if pull.trust.is_ours(comment) else 'A maintainer'}:\n{without_markers(comment.body)}"
        for comment in pull.threads.trusted_in(thread)
    )
    heading = f"The open thread {thread.id}, with a maintainer's comment"
    if thread.is_resolved:
        heading = "A thread that was resolved. What a maintainer decided in it still holds"
    by_people = "\n".join(comment.body for comment in thread.comments if pull.threads.instructs(comment))
    return linked.written(pull, heading, by_people).model_copy(update={"text": "\n\n".join([place, *said])})


def memory(pull: PullState) -> list[Passage]:
    """The fix agent's answers to the last review, and the findings that a maintainer has overruled."""
    answers, overruled = pull.findings.answers, pull.findings.overruled
    found = [Passage(heading="The fix agent's answer to the last review: weigh it", text=text) for text in answers]
    heading = "A finding that a maintainer has overruled: do not report it again"
    return found + [_of_finding(heading, finding) for finding in overruled]


def not_to_fix(pull: PullState, to_fix: tuple[Finding, ...]) -> list[Passage]:
    """The other findings on this head."""
    heading = "A finding that does not block. It is here for you to know: fix it only if a maintainer asks for that"
    others = (each for each in pull.findings.standing if each not in to_fix) if pull.reviews.verdict else ()
    return [_of_finding(heading, finding) for finding in others]


def _of_finding(heading: str, finding: Finding) -> Passage:
    return Passage(heading=heading, text=f"{finding.title}\n{finding.path or ''}\n\n{finding.body}")


def _says_something(comment: Comment) -> bool:
    """Whether the comment holds more than bare commands."""
    bare = {c.line for c in commands_in(comment) if c.name not in ("fix", "pass", "retry", "stop") or not c.argument}
    return any(text.strip() for number, text in enumerate(split_lines(comment.body)) if number not in bare)


def of_its_code(pull: PullState, heading: str, text: str) -> Passage:
    """A passage of what the pull request's code has printed or named."""
    return Passage(heading=heading, text=text, by_stranger=pull.is_fork or is_strangers(pull.repair_of or pull))


def outputs(pull: PullState, failed: Iterable[CommandOutcome]) -> list[Passage]:
    return [of_its_code(pull, "The output of a failed check", f"{each.name}\n{each.log}") for each in failed]


def logs(pull: PullState, failed: list[Check]) -> list[Passage]:
    found = []
    for check in failed[:MAX_LOGS]:
        told = of_its_code(pull, "A failed check", f"{check.name}: {check.summary}")
        links = (linked.log(pull, check.run, check.id or None, by_stranger=told.by_stranger),) if check.run else ()
        found.append(told.model_copy(update={"links": links}))
    return found


def failures(pull: PullState) -> list[Passage]:
    """The output of each check that fails on this head."""
    checked = pull.checks.last_checked
    own = outputs(pull, (each for each in checked.outcomes if not each.passed)) if checked else []
    return own + logs(
        pull, [check for check in pull.checks.reported if check.state == "failed" and not check.cancelled]
    )
