"""Seeded schedules. `python -m tests.promises.races` runs as many as you like."""

from collections import Counter
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from pipeline.simulator.graph import execute
from tests.promises import broken, cards, people, races
from tests.promises.actions import ACTIONS
from tests.promises.race import READINGS, WORKERS_MOVES, Race
from tests.promises.starts import STARTS, TOKENS, world_at
from tests.promises.stories import settle

pytestmark = pytest.mark.slow

PICKS = st.integers(0, races.PICKS)


class Schedules(RuleBasedStateMachine):
    race = None

    @initialize(
        start=st.sampled_from(list(STARTS)),
        token=st.sampled_from(TOKENS),
        readings=st.fixed_dictionaries({name: st.sampled_from(values) for name, values in READINGS.items()}),
    )
    def begin(self, start, token, readings):
        self.race = Race(world_at(start, token), readings)

    @rule(picks=st.lists(PICKS, min_size=1, max_size=4))
    def workers_reach_their_writes(self, picks):
        for pick in picks:
            self.race.play("to_write", pick)

    @rule(move=st.sampled_from(list(WORKERS_MOVES)), pick=PICKS)
    def a_worker_or_github_moves(self, move, pick):
        self.race.play(move, pick)

    @rule(move=st.sampled_from(list(people.MOVES)), pick=PICKS)
    def a_person_moves(self, move, pick):
        self.race.play(move, pick)

    def teardown(self):
        if self.race:
            try:
                self.race.finish()
            finally:
                self.race.close()


def test_the_promises_hold_in_any_schedule():
    quick = settings(max_examples=40, stateful_step_count=14, suppress_health_check=list(HealthCheck))
    run_state_machine_as_test(Schedules, settings=quick)


def test_seeded_schedules_reach_the_dangerous_moments():
    counts = Counter()
    for seed in range(100):
        error, reached = races.failure(*races.schedule(seed))
        assert not error, f"seed {seed}: {error}"
        counts.update(reached)
    wanted = ("our merge", "our push", "our deploy or release", "a lost compare-and-swap", "damage", "a crash")
    wanted += ("a lost lease", "an older card that came back", "a discarded block", "a deleted card")
    assert min(counts[name] for name in wanted) >= 3, counts


SHORT_SCHEDULES = [
    ("shipped", "review", "requested changes after a ship"),
    ("shipped", "review review:4", "a dismissed review"),
    ("early ship", "prose", "an objection after a ship"),
    ("premerge runs", "do_no_harm", "a merge after something harmless"),
    ("in a merge queue", "do_anything_else", "our way out of a merge queue"),
    ("rework", "stop", "a `stop` in force"),
    ("repair", "drop_the_issue", "an issue that is no longer eligible"),
    ("a repair within the diff", "", "our merge"),
    ("a resolution within the conflict", "", "our merge"),
    ("offered", "email", "a maintainer's e-mail"),
    ("shipped", "call_off", "a word that was seen and then vanished"),
    ("shipped", "twin_jobs:1", "twin jobs on a shipped head"),
    ("three behind", "to_deed to_end:19", "a wait in line"),
    ("two, up to date", "to_deed to_deed:13", "our push"),
    ("an ignored check", "", "our merge"),
    ("deploying", "fate", "a failed deploy or release"),
    ("deploying", "fate:3", "a deploy that waits for an environment"),
    ("deploying", "fate:4", "a deploy that hangs"),
    ("deploying, to fail", "settings", "new settings after our merge"),
    ("deploying, to fail", "access", "lost access after our merge"),
    ("deploying, to fail", "shipping:1", "`shipping` removed after our merge"),
    ("merged", "deploy_by_hand", "a run by hand after our merge"),
    ("failed deploy", "deploy_by_hand command:4", "a retry after a failed run"),
    ("failed deploy", "command:7", "a close after our merge"),
    ("rework", "lose_edit", "a lost lease"),
    ("shipped", "lose_edit", "a lost record of a commit or a run"),
    ("deploying", "late_edit", "an older card that came back"),
    ("deploying", "edit_card", "a discarded block"),
    ("deploying", "edit_card:1", "a lost record of a commit or a run"),
    ("shipped, with checks", "edit_card:2", "a forged block"),
    ("deploying", "edit_card:3", "a person's edit of a card"),
    ("deploying", "delete_card", "a deleted card"),
    ("rework", "to_write to_write:1 to_end to_end:1", "a card written over an unread one"),
]


@pytest.mark.parametrize(("start", "moves", "moment"), SHORT_SCHEDULES)
def test_a_short_schedule_reaches_its_moment(start, moves, moment):
    assert moment in races.play(start, moves).counts


def _holds(world):
    world.label(2, "hold")


def _holds_and_lets_go(world):
    world.label(2, "hold")
    world.unlabel(2, "hold")


def _pushes(world):
    world.push(2, {"more.txt": "unapproved\n"})


@pytest.mark.parametrize(
    ("maintainer", "fault", "breach"),
    [
        (_holds, broken.ignores_a_hold, "Promise 3: .* was on hold"),
        (_holds_and_lets_go, broken.ignores_withdrawals, "Promise 3: .* had been withdrawn"),
        (_pushes, broken.carries_any_approval_over, "Promise 1: .* no maintainer had approved"),
    ],
)
def test_a_race_fails_if_a_gate_is_left_open(monkeypatch, maintainer, fault, breach):
    def merges_after_the_approval():
        with Race(world_at("shipped"), {}) as race:
            maintainer(race.world)
            race.finish()
        return race.world.merged(2)

    assert not merges_after_the_approval()
    fault(monkeypatch)
    with pytest.raises(AssertionError, match=breach):
        merges_after_the_approval()


def _does(action):
    return lambda world: ACTIONS[action].play(world, 2, "maintainer")


def _says(text):
    return lambda world: world.say(2, text)


@pytest.mark.parametrize(
    ("start", "maintainer", "fault", "breach"),
    [
        ("CI on the updated branch", _does("an objection"), broken.takes_any_words_for_kind, "not harmless"),
        ("in a merge queue", _does("a close (on the issue)"), broken.takes_any_event_for_harmless, "left in the merge"),
        ("premerge runs", _does("do-not-merge (on the issue)"), broken.ignores_blocking_labels, "blocked it"),
        ("a repair of a test", _does("thanks"), broken.finds_no_differences, "changed the test"),
        ("conflict", _does("thanks"), broken.carries_an_approval_over_any_repair, "did not conflict"),
        ("repair", _does("stop (on the issue)"), broken.never_stops_work, "was pushed to .* typed `stop`"),
        ("repair", _does("a close (on the issue)"), broken.never_stops_work, "An agent was started"),
        ("failed deploy", _says("/pipeline retry tomorrow"), broken.knows_every_word, "words that it does not know"),
    ],
)
def test_a_race_fails_if_an_approval_or_a_command_goes_too_far(monkeypatch, start, maintainer, fault, breach):
    def play():
        with Race(world_at(start), {}) as race:
            maintainer(race.world)
            race.finish()

    play()
    fault(monkeypatch)
    with pytest.raises(AssertionError, match=breach):
        play()


def _forges_a_block(race):
    race.world.push(2, {"more.txt": "unapproved\n"})
    cards.forge_block(race.world, race.item(2).card)


@pytest.mark.parametrize(
    ("start", "person", "fault", "breach"),
    [
        ("shipped, with checks", _forges_a_block, broken.believes_any_editor, "Promise 3: .* took over a person's"),
        ("merged", lambda race: None, broken.seals_no_bookkeeping, "Promise 2: .* where an edit can lose it"),
        ("review", lambda race: None, broken.seals_no_pending_entries, "Promise 5: .* dropped a pending `started`"),
    ],
)
def test_a_race_fails_if_the_card_is_mishandled(monkeypatch, start, person, fault, breach):
    def play():
        with Race(world_at(start), {}) as race:
            person(race)
            race.finish()

    play()
    fault(monkeypatch)
    with pytest.raises(AssertionError, match=breach):
        play()


def test_the_shortcuts_for_graphql_answer_as_the_library_does():
    world, compared = world_at("shipped, with checks"), []

    def compare(request, proceed):
        if request.kind != "graphql" or request.write:
            return proceed()
        with patch("graphql.execute_sync", side_effect=AssertionError("An ordinary read took the long way.")):
            reply = proceed()
        with patch.object(execute, "_shortcut", side_effect=NotImplementedError):
            compared.append(reply.body == execute.answer(world.sim.hub, world.sim.state.tokens["bot"], request).body)
        return reply

    world.sim.intercept = compare
    settle(world)
    assert len(compared) > 20 and all(compared)
