"""Orders of events that only a race brings about, put straight to the rules."""

from dataclasses import replace

import pytest

from pipeline.protocol.records import Heard, Prepared, Verdict
from pipeline.protocol.snapshot import Event, Happened, Pull
from pipeline.stages.pull import approval
from pipeline.stages.pull.verdicts import turns
from tests.protocol.test_commands import NOW
from tests.protocol.test_journal import BOT, comment, deletion, record, view

OLD, OTHER, HEAD = ("a" * 40, "b" * 40, "c" * 40)


def pull_view(*timeline):
    seen = view(*timeline, settings="review: {scope: all}")
    pull = Pull(HEAD, "feature", "main", "d" * 40, "acme/demo")
    return replace(seen, snapshot=replace(seen.snapshot, pull=pull))


def verdict(id, previous, head=HEAD, outcome="APPROVE"):
    return record(id, previous, entry=Verdict(head=head, outcome=outcome, base="main", epoch_sha256=""))


def repair(id, previous, parent):
    entry = Prepared(head=parent, lease=0, task="repair", commit=HEAD, parent=parent, branch="feature")
    return record(id, previous, entry=entry)


def typed(id, text):
    return comment(id, f"/pipeline {text}", "maintainer")


FIX = Heard(name="fix", cites="3:0", head=HEAD)
RESTART = [deletion(2, BOT), typed(3, "review")]


@pytest.mark.parametrize(
    ("approved", "not_approved"),
    [
        pytest.param(
            [verdict(1, None), typed(2, "ship")],
            [typed(1, "ship"), verdict(2, None)],
            id="a verdict that came after it",
        ),
        pytest.param(
            [verdict(1, None, OLD), typed(2, f"ship {OLD}"), repair(3, 1, OLD)],
            [verdict(1, None, OLD), repair(2, 1, OLD), typed(3, f"ship {OLD}")],
            id="a repair that came before it",
        ),
        pytest.param(
            [verdict(1, None, OLD), typed(2, "ship"), repair(3, 1, OLD)],
            [verdict(1, None, OLD), typed(2, "ship"), repair(3, 1, OTHER)],
            id="a repair of another commit",
        ),
        pytest.param(
            [verdict(1, None), typed(3, "fix"), record(4, 1, entry=FIX), typed(5, "ship")],
            [verdict(1, None), typed(2, "ship"), typed(3, "fix"), record(4, 1, entry=FIX)],
            id="a later fix",
        ),
        pytest.param(
            [*RESTART, typed(4, f"ship {HEAD}"), verdict(5, 3)],
            [typed(1, f"ship {HEAD}"), *RESTART, verdict(5, 3)],
            id="a new chain",
        ),
    ],
)
def test_an_approval_does_not_reach_across(approved, not_approved):
    assert approval.approval_of(pull_view(*approved))
    assert not approval.approval_of(pull_view(*not_approved))


def test_a_sha_that_fits_two_commits_is_refused_as_ambiguous():
    twin = Event(Happened.COMMITTED, "twin", None, NOW, HEAD[:7].ljust(40, "0"))
    seen = pull_view(twin, verdict(1, None), typed(2, f"ship {HEAD[:7]}"))
    assert not approval.approval_of(seen)
    assert "more than one commit" in approval.refuse(seen).text


@pytest.mark.parametrize(
    ("timeline", "turn"),
    [
        pytest.param([verdict(1, None)], "passed", id="a verdict"),
        pytest.param([verdict(1, None, OLD)], "review", id="a verdict on another commit"),
        pytest.param([verdict(1, None), verdict(2, None, outcome="COMMENT")], "passed", id="rivals that agree"),
        pytest.param([verdict(1, None), verdict(2, None, outcome="REQUEST_CHANGES")], "review", id="a loser blocks"),
        pytest.param([verdict(1, None, outcome="REQUEST_CHANGES"), verdict(2, None)], "review", id="a loser passes"),
    ],
)
def test_only_an_undisputed_verdict_on_the_head_ends_the_review(timeline, turn):
    assert turns(pull_view(*timeline))[-1].kind == turn


@pytest.mark.parametrize("timeline", [[record(2, 1)], [record(1, None), deletion(2, BOT)]], ids=["silently", "openly"])
def test_a_record_that_was_deleted_is_damage(timeline):
    assert view(*timeline).journal.damage
