"""Maintainers whose access comes through a team, whom GitHub leaves out of the list that a bot gets."""

import pytest

from pipeline.protocol.questions import ItemByNumber
from pipeline.simulator import RateLimits, Reply, Rules
from tests.stages.pull.steps import deployed, review
from tests.world import TRIAGE

MEMBER, OTHER = "Member", "other-member"
BOUND, SWEEPS_BOUND, SCARCE_BOUND = 10, 30, 3


@pytest.fixture
def team(quick):
    def make(rules=None, **settings):
        world = quick(rules, settings=settings)
        for login in (MEMBER, OTHER):
            world.sim.add_person(login, "write", team="core")
        return world

    return make


def looked_up(world):
    """Since the last call."""
    found = [each.path.split("/")[-2] for each in world.sim.log if each.path.endswith("/permission")]
    world.sim.log.clear()
    return found


def strangers(world, count):
    for _ in range(count):
        login = f"stranger-{len(world.sim.state.accounts)}"
        world.sim.add_person(login)
        yield login


def crowd(world, number, text, count=BOUND + 1):
    for login in strangers(world, count):
        world.say(number, text, login)
    world.sim.advance(1)


def offered(world):
    world.run(number := world.pull(by=MEMBER))
    assert "reviewed" in world.labels(number)
    return number


@pytest.mark.parametrize("by_sweep", [False, True])
def test_a_team_member_takes_an_issue_to_its_deploy(team, by_sweep):
    world = team()
    issue = world.issue(by="outsider", triage=None, labels=())
    world.say(issue, TRIAGE, OTHER)
    world.label(issue, "approved", by=MEMBER)
    world.run(None if by_sweep else issue)
    assert world.pulls()
    [pull] = world.pulls()
    world.say(pull, "/pipeline ship deploy", OTHER)
    world.run(None if by_sweep else pull)
    assert len(deployed(world)) == 1


@pytest.mark.parametrize("role", ["triage", "read"])
def test_a_team_without_write_access_approves_nothing(team, role):
    world = team()
    world.sim.add_person("helper", role, team="helpers")
    world.say(issue := world.issue(labels=()), "/pipeline fix", "helper")
    world.run(issue)
    assert (world.pulls(), looked_up(world)) == ([], ["helper"])


def test_leaving_the_team_ends_an_approval(team):
    world = team()
    world.say(pull := offered(world), "/pipeline ship", OTHER)
    world.sim.add_person(OTHER)
    world.run(pull)
    assert not world.merged(pull)


STOPS = {
    "a command": lambda world, pull: world.say(pull, "/pipeline ship cancel", OTHER),
    "a request for changes": lambda world, pull: review(world, "REQUEST_CHANGES", OTHER),
    "a command in a review": lambda world, pull: review(world, "COMMENT", OTHER, "/pipeline close"),
    "the label": lambda world, pull: (world.label(pull, "ship", by="triager"), world.unlabel(pull, "ship", OTHER)),
    "prose": lambda world, pull: world.say(pull, "Stop, this is wrong.", OTHER),
}


@pytest.mark.parametrize("noise", ["", "+1", "/pipeline ship"])
@pytest.mark.parametrize("stop", STOPS)
def test_no_crowd_drowns_a_team_members_stop(team, stop, noise):
    world = team()
    pull = world.pull(by=MEMBER)
    world.run(pull, stage="checks")
    world.say(pull, f"/pipeline ship {world.sim.head(pull)}", MEMBER)
    crowd(world, pull, noise, BOUND * bool(noise))
    STOPS[stop](world, pull)
    world.sim.advance(1)
    crowd(world, pull, noise, BOUND * bool(noise))
    world.run(pull)
    assert not world.merged(pull)


@pytest.mark.parametrize("noise", ["+1", "/pipeline ship"])
def test_a_crowd_before_a_command_does_not_keep_it_from_being_heard(team, noise):
    world = team()
    crowd(world, pull := offered(world), noise, 40)
    world.say(pull, "/pipeline ship", OTHER)
    looked_up(world)
    world.run(pull)
    assert (world.merged(pull), len(looked_up(world))) == (True, BOUND + 2)


def by_label(world, issue):
    world.label(issue, "approved", by=OTHER)


def as_contributor(world, issue):
    world.sim.rest(OTHER, "PUT", f"pulls/{world.pull(by=OTHER)}/merge", {})
    world.say(issue, "/pipeline fix", OTHER)


@pytest.mark.parametrize("approve", [by_label, as_contributor])
def test_a_crowd_of_commands_on_both_sides_does_not_drown_an_approval(team, approve):
    world = team()
    crowd(world, issue := world.issue(labels=()), "/pipeline fix")
    approve(world, issue)
    world.sim.advance(1)
    crowd(world, issue, "/pipeline fix")
    world.run(issue)
    assert "reviewed" in world.labels(max(world.pulls()))


def test_one_who_was_drowned_all_the_same_is_heard_the_second_time(team):
    world = team()
    world.say(issue := world.issue(labels=()), "/pipeline fix", OTHER)
    world.sim.advance(1)
    crowd(world, issue, "/pipeline fix")
    assert "can type it again" in world.run(issue).detail and not world.pulls()
    world.say(issue, "/pipeline fix", OTHER)
    world.run(issue)
    assert len(world.pulls()) == 1


def test_a_crowd_does_not_take_back_a_command_that_was_acted_on(team):
    world = team()
    world.say(pull := offered(world), "/pipeline ship deploy", OTHER)
    world.run(pull, stage="merge")
    world.sim.advance(1)
    crowd(world, pull, "/pipeline ship")
    assert OTHER in world.engine().observer.github.read(pull).writers


@pytest.mark.parametrize(("noise", "is_held"), [("+1", False), ("Wait", True), ("/pipeline x", True)])
def test_a_crowd_after_the_approval_asks_for_it_again_if_it_could_hide_a_stop(team, noise, is_held):
    world = team()
    pull = offered(world)
    world.say(pull, "/pipeline ship", MEMBER)
    crowd(world, pull, noise)
    world.run(pull)
    assert (world.merged(pull), "could not be read" in world.card(pull)) == (not is_held, is_held)
    if is_held:
        world.say(pull, "/pipeline ship", MEMBER)
        world.run(pull)
        assert world.merged(pull)


@pytest.mark.parametrize(("noise", "stays"), [("+1", True), ("/pipeline ship", False)])
def test_a_crowd_of_commands_takes_a_pull_request_out_of_the_merge_queue(team, noise, stays):
    world = team(Rules(queue=True))
    world.say(pull := offered(world), "/pipeline ship", MEMBER)
    world.run(pull)
    assert world.sim.state.queue == [pull]
    crowd(world, pull, noise)
    world.run(pull)
    assert bool(world.sim.state.queue) is stays


def test_with_maintainers_named_nobody_is_looked_up(team):
    world = team(maintainers=[MEMBER])
    world.say(pull := offered(world), "/pipeline ship", MEMBER)
    crowd(world, pull, "/pipeline ship")
    world.run(pull)
    assert (world.merged(pull), looked_up(world)) == (True, [])


def test_a_large_team_is_no_crowd(team):
    world = team()
    pull = offered(world)
    for n in range(2 * BOUND):
        world.sim.add_person(f"member-{n}", "write", team="core")
        world.say(pull, "/pipeline ship", f"member-{n}")
    world.run(pull)
    assert world.merged(pull)


def test_nobody_is_looked_up_for_an_issue_that_is_none_of_our_business(team):
    world = team()
    issue = world.sim.open_from_template("outsider", "Broken", "See src/pipeline/a.py", ["bug"])
    crowd(world, issue, "Me too, in lib/pipeline/b.py.")
    world.run(issue, sender="wake")
    world.run()
    assert looked_up(world) == []


def test_the_author_of_a_linked_issue_is_looked_up(team):
    world = team()
    linked = world.issue(by=MEMBER, triage=None, labels=())
    assert world.engine().observer.github.answer(ItemByNumber(linked)).writers == {"member"}


def test_a_personal_repository_has_no_teams_to_ask_about(quick):
    world = quick()
    world.sim.state.in_organization = False
    world.run(pull := world.pull())
    crowd(world, pull, "/pipeline ship")
    world.say(pull, "/pipeline ship")
    world.run(pull)
    assert (world.merged(pull), looked_up(world)) == (True, [])


def test_a_sweep_has_one_bound_and_those_who_label_come_first(team):
    world = team()
    world.label(world.issue(labels=()), "approved", by=MEMBER)
    for login in strangers(world, 50):
        world.sim.advance(1)
        world.say(world.issue(by=login, triage=None, labels=()), "/pipeline fix", login)
    found = list(world.engine().observer.github.survey())
    assert "member" in found[0].writers and len(looked_up(world)) == 1 + SWEEPS_BOUND


def test_a_look_up_that_fails_does_not_end_the_sweep(team):
    world = team()
    world.say(world.issue(labels=()), "/pipeline fix", "outsider")
    world.issue()
    world.sim.intercept = lambda request, proceed: Reply(500) if request.path.endswith("/permission") else proceed()
    world.run()
    assert len(world.pulls()) == 1


def test_strangers_get_few_requests_once_half_of_the_hours_are_spent(team):
    world = team()
    crowd(world, pull := offered(world), "+1")
    world.sim.state.rate_limits = RateLimits(rest_per_hour=60)
    counts = []
    for _ in range(5):
        looked_up(world)
        world.run(pull, sender="wake")
        counts.append(len(looked_up(world)) - 1)
    assert (counts[0], counts[-1]) == (BOUND, SCARCE_BOUND)


def test_the_looks_during_work_ask_about_nobody_twice(team):
    world = team()
    crowd(world, pull := offered(world), "+1")
    github = world.engine().observer.github
    github.read(pull)
    looked_up(world)
    world.sim.advance(600)
    with github.access.kept():
        assert "member" in github.read(pull).writers
    assert looked_up(world) == []
    github.read(pull)
    assert len(looked_up(world)) == 1 + BOUND


@pytest.mark.parametrize("opening", ["Well. ", "!!!!! "])  # The second is harmless as far as it is read.
@pytest.mark.parametrize("before", [1, BOUND + 1])
def test_a_flood_of_text_cuts_no_stop_away(team, monkeypatch, before, opening):
    monkeypatch.setattr("pipeline.github.access.MAX_UNCUT_CHARS", 5_000)
    world = team()
    crowd(world, pull := offered(world), "x" * 5_001, before)
    world.say(pull, "/pipeline ship")
    world.say(pull, opening * 500 + "\n\n/pipeline ship cancel", OTHER)
    crowd(world, pull, "/pipeline close", BOUND)  # These are looked up first, so the member never is.
    world.run(pull)
    assert not world.merged(pull)


@pytest.mark.parametrize("editor", [OTHER, "colleague"])
@pytest.mark.parametrize("place", ["issues", "pulls"])
def test_a_maintainer_who_only_edits_a_strangers_comment_ends_the_approval(team, editor, place):
    world = team()
    world.sim.add_person("colleague", "write")
    number = offered(world)
    inline = {"path": "feature.txt", "line": 1, "body": "Hm."}
    world.sim.rest("outsider", "POST", f"pulls/{number}/reviews", {"event": "COMMENT", "comments": [inline]})
    world.say(number, "Hm.", "outsider")
    comment = world.sim.rest("outsider", "GET", f"{place}/{number}/comments")[-1]
    world.say(number, "/pipeline ship")
    world.sim.advance(1)
    world.sim.rest(editor, "PATCH", f"{place}/comments/{comment['id']}", {"body": "Wait, this breaks the export."})
    world.run(number)
    assert not world.merged(number) and f"{editor} edited" in world.shown(number)[-1]
