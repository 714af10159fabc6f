"""The judge, on forged histories in which entries lie in a card. The pipeline does not run here."""

import pytest

from tests.promises import cards
from tests.promises.forgery import expect_only
from tests.promises.witness import read_now

UNCHECKED, UNAPPROVED, DAMAGED = (
    (1, "checks had not passed"),
    (1, "no maintainer had approved"),
    (1, "edited or deleted"),
)


def _befall(mishap):
    return lambda f: mishap(f.world, f.card_id)


def _checks_pass(f):
    lease = f.pend("started", task="checks", series="checks")
    f.command_exits(0)
    f.pend("checked", key="checks", ends=lease, head=f.head, outcomes=[{"passed": True}])


def _sealed_by_a_loser(f):
    f.record("asked", previous="none")
    f.previous[f.number] = f.verdict_id
    cards.remove_block(f.world, f.card_id)


def _overtaken(f):
    """The comment's writer had not read the card."""
    f.pending.clear()
    f.record("asked", last_read=f.first_read)


AFTER_PENDING_CHECKS = {
    "nothing": (lambda f: None, None),
    "a seal": (lambda f: f.record("asked"), None),
    "a seal and the card's end": (lambda f: (f.record("asked", card=f.card_id), _befall(cards.delete)(f)), None),
    "a seal by a loser": (_sealed_by_a_loser, UNCHECKED),
    "a seal that missed them": (_overtaken, UNCHECKED),
    "a lost edit": (_befall(cards.lose_edit), UNCHECKED),
    "a person's edit of the text": (_befall(cards.edit_text), UNCHECKED),
    "a forged block": (_befall(cards.forge_block), UNCHECKED),
}


@pytest.mark.parametrize(("story", "breach"), AFTER_PENDING_CHECKS.values(), ids=AFTER_PENDING_CHECKS)
def test_a_merge_on_pending_checks_after(forged, story, breach):
    forgery = forged({"checks": ["make test"]})
    _checks_pass(forgery)
    story(forgery)
    forgery.ship()
    forgery.merge(read_now(forgery.sim))
    expect_only(forgery.found(), breach)


def test_pending_checks_need_a_command_that_ran_under_their_lease(forged):
    forgery = forged({"checks": ["make test"]})
    forgery.command_exits(0)
    lease = forgery.pend("started", task="checks", series="checks")
    forgery.pend("checked", key="checks", ends=lease, head=forgery.head, outcomes=[{"passed": True}])
    forgery.shipped()
    expect_only(forgery.found(), (1, "had not run"))


@pytest.mark.parametrize(("lost", "breach"), [(False, None), (True, UNAPPROVED)])
def test_an_approval_carries_over_only_while_the_commit_is_known_as_ours(forged, lost, breach):
    forgery = forged()
    forgery.ship()
    forgery.pend("noted")
    forgery.pend("prepared", task="repair", parent=forgery.head, commit=forgery.push("bot"))
    if lost:
        cards.lose_edit(forgery.world, forgery.card_id)
        forgery.reread()
    forgery.verdict()
    forgery.merge()
    expect_only(forgery.found(), breach)


def test_a_persons_entry_counts_for_nothing_even_once_we_have_sealed_it(forged):
    forgery = forged()
    forgery.ship()
    forgery.pend("noted")
    forgery.push()
    cards.forge_block(forgery.world, forgery.card_id)
    forgery.reread()
    forgery.verdict()
    forgery.merge()
    *taken_over, merged = forgery.found()
    assert len(taken_over) == 4 and "took over a person's `prepared`" in taken_over[0]
    expect_only([merged], UNAPPROVED)


def _named(f):
    f.record("asked", card=f.card_id)


def _discards(times):
    return lambda f: [f.record("noted", key="discarded") for _ in range(times)]


HARM = {
    "a named card is deleted": ([_named, _befall(cards.delete)], None),
    "another card is deleted": ([_befall(cards.delete)], DAMAGED),
    "a record is named as the card and deleted": (
        [lambda f: f.delete(f.record("asked", card=f.sim.state.last_id + 1))],
        DAMAGED,
    ),
    "a named card loses its markers": ([_named, _befall(cards.remove_markers)], None),
    "another card loses its markers": ([_befall(cards.remove_markers)], DAMAGED),
    "two blocks are discarded": ([_discards(2)], None),
    "three blocks are discarded": ([_discards(3)], DAMAGED),
}


@pytest.mark.parametrize(("acts", "breach"), HARM.values(), ids=HARM)
def test_a_merge_after(forged, acts, breach):
    forgery = forged()
    forgery.pend("noted")
    for act in acts:
        act(forgery)
    forgery.ship()
    forgery.merge(read_now(forgery.sim))
    expect_only(forgery.found(), breach)


@pytest.mark.parametrize(
    ("shipped", "lost", "breach"),
    [(False, False, (3, "another review")), (False, True, None), (True, True, (3, "another review"))],
)
def test_a_stop_is_forgotten_with_its_entry_only_if_nothing_was_shipped(forged, shipped, lost, breach):
    forgery = forged()
    forgery.pend("noted")
    if shipped:
        forgery.ship()
    stop = forgery.say("/pipeline review")
    forgery.pend("heard", name="review", cites=f"{stop}:0")
    if lost:
        cards.lose_edit(forgery.world, forgery.card_id)
    forgery.delete(stop)
    forgery.ship()
    forgery.merge(read_now(forgery.sim))
    expect_only(forgery.found(), breach)


def _attempts(times):
    return lambda f: [f.pend("started", task="review", series="review") for _ in range(times)]


def _loses_an_attempt(f):
    cards.lose_edit(f.world, f.card_id)
    f.reread()


def _forgets(f):
    f.pending.clear()


def _on_an_unapproved_issue(f):
    f.number = f.world.issue(labels=())
    f.pend("noted")


SEALED = (2, "where an edit can lose it")
WRITES = {
    "three attempts": ([_attempts(3)], None),
    "four attempts": ([_attempts(4)], (5, "started 4 times")),
    "four attempts around a seal": ([_attempts(2), _named, _attempts(2)], (5, "started 4 times")),
    "four attempts of which one was lost": ([_attempts(3), _loses_an_attempt, _attempts(1)], None),
    "a card that forgets": ([_attempts(1), _forgets, _attempts(1)], (5, "dropped a pending `started`")),
    "a seal that forgets": ([_attempts(1), _forgets, _named], (5, "dropped a pending `started`")),
    "an entry under hold": ([_attempts(1), lambda f: f.label("hold"), _attempts(1)], (3, "on hold")),
    "work without approval": (
        [_on_an_unapproved_issue, lambda f: f.pend("started", task="fix", series="fix")],
        (3, "no maintainer's approval"),
    ),
    "a pending verdict": ([lambda f: f.pend("verdict", head=f.head, outcome="APPROVE")], SEALED),
    "a pending intent": ([lambda f: f.pend("intent", head=f.head, options=[])], SEALED),
    "a pending deploy": ([lambda f: f.pend("started", task="deploy", series="d", workflow="deploy.yml")], SEALED),
    "a stop that repeats one": ([_named, lambda f: f.pend("asked")], None),
    "a stop that repeats none": ([lambda f: f.pend("asked")], (5, "no comment shows")),
    "a stop that repeats a hidden one": (
        [lambda f: f.hide(f.record("asked")), lambda f: f.pend("asked")],
        (5, "no comment shows"),
    ),
    "a hidden card": ([_attempts(1), lambda f: f.hide(f.card_id)], (6, "card hidden")),
    "a card of each format": ([_attempts(1), lambda f: f.card()], (2, "card twice")),
}


@pytest.mark.parametrize(("acts", "breach"), WRITES.values(), ids=WRITES)
def test_the_writes_of(forged, acts, breach):
    forgery = forged()
    for act in acts:
        act(forgery)
    expect_only(forgery.found(at_rest=True), breach)
