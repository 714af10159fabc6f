"""Which entries of a card count, and where they stand."""

from dataclasses import replace
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.journal.records import CARD, Block, card_body, card_text, read_block, record_marker
from pipeline.protocol.entries import Launched, Noted, Posted, Written
from pipeline.protocol.keys import DISCARDED
from pipeline.protocol.snapshot import Event, EventKind
from tests.journal.test_chain import BOT, comment, deletion, edited, history, record, retry
from tests.protocol.test_commands import NOW, markdown


def pending(id, entry=None, at=1, after=0, tied=0):
    return (entry or Noted()).placed(Posted.pending(id, NOW + timedelta(seconds=at), after, tied))


def card(id, previous, *entries, item="7#1", **fields):
    return comment(id, card_body(Block(item, previous, entries), "Reviewing."), **fields)


def sealing(id, previous, *entries):
    return comment(id, record_marker(Noted(card=1), "7#1", "00", previous, entries))


def labelled(at):
    return Event(EventKind.LABELED, f"l{at}", "maintainer", NOW + timedelta(seconds=at), "hold")


X, Y, RUN = pending(100), pending(101), pending(102, Launched(lease=1, run=5))
FIRST = card(1, None, X, Y)


@pytest.mark.parametrize(
    ("timeline", "entries"),
    [
        pytest.param([FIRST], [100, 101], id="only a card"),
        pytest.param([edited(FIRST, 2, BOT)], [100, 101], id="we edited it"),
        pytest.param([edited(FIRST, 2)], [], id="a maintainer edited it"),
        pytest.param([edited(FIRST, 2, None)], [], id="a deleted account edited it"),
        pytest.param([card(1, None, X, by="maintainer")], [], id="a maintainer's copy"),
        pytest.param([card(1, None, X, item="8#1")], [], id="brought along by a transfer"),
        pytest.param([FIRST, card(2, None, RUN)], [100, 101], id="a second card"),
        pytest.param([FIRST, sealing(2, None, X, Y)], [100, 101, 2], id="sealed and still in the card"),
        pytest.param([FIRST, sealing(2, None, X)], [100, 2], id="an edit came after the seal"),
        pytest.param([card(1, 2, Y), sealing(2, None, X)], [100, 2, 101], id="pending again"),
        pytest.param([sealing(2, None, X), deletion(3, BOT)], [100, 2], id="the card is deleted"),
        pytest.param([comment(1, f"{CARD}\nReviewing."), record(2, None)], [2], id="a card of format 1"),
        pytest.param([card(1, 2, X, RUN), deletion(3, BOT), retry(4)], [102], id="a restart remembers a run"),
    ],
)
def test_the_entries_that_count(timeline, entries):
    seen = history(*timeline)
    assert ([entry.id for entry in seen.chain], seen.journal.damage) == (entries, None)


@pytest.mark.parametrize(
    ("timeline", "damage"),
    [
        pytest.param([sealing(2, None), deletion(3, BOT), deletion(4, BOT)], "deleted", id="more than the card went"),
        pytest.param([record(2, None), deletion(3, BOT)], "deleted", id="no record names a card"),
        pytest.param([record(n, n - 1 or None, entry=Noted(key=DISCARDED)) for n in (1, 2)], None, id="two edits"),
        pytest.param([record(n, n - 1 or None, entry=Noted(key=DISCARDED)) for n in (1, 2, 3)], "edited", id="three"),
    ],
)
def test_when_a_cards_fate_is_damage(timeline, damage):
    found = history(*timeline).journal.damage
    assert (found and found.what) == damage


@pytest.mark.parametrize("change", [("v=2", "v=3"), ("kind=noted", "kind=unheard-of")])
def test_a_card_of_a_newer_format_stops_the_item(change):
    assert history(replace(FIRST, body=FIRST.body.replace(*change))).journal.too_new


def test_a_card_starts_with_what_stops_a_worker_of_format_1():
    assert FIRST.body.startswith("<!-- pp:record v=2 ")


@pytest.mark.parametrize("is_sealed", [False, True])
@pytest.mark.parametrize(
    ("other", "entry", "follows"),
    [
        pytest.param(retry(5), pending(100, at=9, after=5), True, id="a comment that its writer saw"),
        pytest.param(retry(5), pending(100, at=9, after=1), False, id="an older comment that lagged"),
        pytest.param(retry(5), pending(100, at=9, after=7), True, id="the comment that it saw last is deleted"),
        pytest.param(labelled(5), pending(100, at=6, after=1), True, id="an earlier event"),
        pytest.param(labelled(5), pending(100, at=4, after=1), False, id="a later event"),
        pytest.param(labelled(5), pending(100, at=5, after=1, tied=1), True, id="an event of that second, seen"),
        pytest.param(labelled(5), pending(100, at=5, after=1), False, id="an event of that second, unseen"),
    ],
)
def test_an_entry_follows_what_its_writer_had_seen(other, entry, follows, is_sealed):
    seen = history(card(1, None, entry), other, *[sealing(20, None, entry)][:is_sealed])
    assert seen.is_after(next(iter(seen.chain)), other) == follows


@given(markdown | st.text(), markdown)
def test_any_text_in_a_card_comes_back_whole_and_adds_no_entry(stored, shown):
    forged = card_body(Block("7#1", None, (Y,)), shown)
    written = comment(1, card_body(Block("7#1", None, (pending(100, Written(text=stored)),)), forged))
    assert [entry.text for entry in read_block(written).entries] == [stored]
    assert card_text(written).startswith("<!-- pp:record")


@given(st.integers(0, 250), markdown)
def test_no_garbling_of_a_card_is_damage(cut, junk):
    garbled = replace(FIRST, body=FIRST.body[:cut] + junk + FIRST.body[cut:])
    assert not history(edited(garbled, 3), sealing(2, None)).journal.damage
