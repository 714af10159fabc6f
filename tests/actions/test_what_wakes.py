"""Whatever a person does, the workflows that `init` writes take the steps that it makes due, with no sweep's help."""

from functools import cache

import pytest

from benchmarks.site import MINUTE, site
from pipeline.engine import sweep
from pipeline.journal.records import CARD
from pipeline.simulator import Rules

pytestmark = pytest.mark.slow

SETTINGS = {"checks": [], "fix": {}, "limits": {"open-fixes": 1, "settle-seconds": 0}}
ISSUE, QUEUED, PULL = 1, 2, 3


def rest(method, path, body=None):
    return lambda world: world.sim.rest("maintainer", method, path, body)


def comment_with(text, method, body=None):
    def move(world):
        comments = world.sim.rest("maintainer", "GET", f"issues/{PULL}/comments")
        (found,) = (each["id"] for each in comments if text in each["body"])
        world.sim.rest("maintainer", method, f"issues/comments/{found}", body)

    return move


MOVES = {
    "types a command in capitals": lambda world: world.say(PULL, "/PIPELINE SHIP"),
    "adds ship": lambda world: world.label(PULL, "ship"),
    "holds the pull request": lambda world: world.label(PULL, "hold"),
    "takes approved off": lambda world: world.unlabel(ISSUE, "approved"),
    "raises a priority": lambda world: world.label(QUEUED, "queue:p0"),
    "pushes": lambda world: world.push(PULL, {"more.txt": "More.\n"}),
    "asks for changes": rest("POST", f"pulls/{PULL}/reviews", {"event": "REQUEST_CHANGES", "body": "No."}),
    "closes the issue": rest("PATCH", f"issues/{ISSUE}", {"state": "closed"}),
    "closes the pull request": rest("PATCH", f"pulls/{PULL}", {"state": "closed"}),
    "merges by hand": rest("PUT", f"pulls/{PULL}/merge", {}),
    "deletes the card": comment_with(CARD, "DELETE"),
    "overwrites the card": comment_with(CARD, "PATCH", {"body": "Tidied."}),
    "deletes the verdict": comment_with("kind=verdict", "DELETE"),
    "overwrites the verdict": comment_with("kind=verdict", "PATCH", {"body": "Tidied."}),
}


def due(here):
    engine = here.world.engine()
    return sweep.dry_run(engine, engine.worker()).detail.removeprefix("Dry run. ")


@pytest.fixture(scope="module")
def copy_after(tmp_path_factory):
    """Plays each beginning once. Gives a copy of the simulator as the workflows have left it."""

    @cache
    def played(prepare):
        with site(tmp_path_factory.mktemp("beginning"), settings=SETTINGS, prepare=prepare) as here:
            return here.world.sim

    return lambda prepare: played(prepare).clone()


def two_issues(world):
    for title in ("The answer is wrong", "Another fault"):
        world.issue(title)


@pytest.mark.parametrize("move", MOVES)
def test_nothing_is_left_due_after_a_maintainer(tmp_path, copy_after, move):
    with site(tmp_path, sim=copy_after(two_issues)) as here:
        assert (here.world.pulls(), due(here)) == ([PULL], sweep.IDLE)
        MOVES[move](here.world)
        here.hosted.settle()
        assert due(here) == sweep.IDLE


def test_an_issue_goes_on_when_the_pull_request_that_claimed_it_is_closed(tmp_path):
    with site(tmp_path, settings=SETTINGS | {"review": {"scope": "own"}}) as here:
        world = here.world
        issue = world.issue(labels=())
        claim = world.pull(body=f"This may help with #{issue}.")
        world.label(issue, "approved")
        here.hosted.settle()
        assert not world.calls()

        world.sim.rest("maintainer", "PATCH", f"pulls/{claim}", {"state": "closed"})
        here.hosted.settle()
        assert [call["task"] for call in world.calls()] == ["fix", "review"]


def edit_review(world):
    [review] = world.sim.rest("maintainer", "GET", f"pulls/{QUEUED}/reviews")
    world.sim.rest("maintainer", "PUT", f"pulls/{QUEUED}/reviews/{review['id']}", {"body": "No, wait."})


OBJECTIONS = {
    "writes on the pull request": lambda world: world.say(QUEUED, "Wait."),
    "writes on the issue": lambda world: world.say(ISSUE, "Wait."),
    "edits the issue": rest("PATCH", f"issues/{ISSUE}", {"body": "It should say 43."}),
    "locks the issue": rest("PUT", f"issues/{ISSUE}/lock", {}),
    "labels the issue": lambda world: world.label(ISSUE, "blocked"),
    "labels the pull request": lambda world: world.label(QUEUED, "wip"),
    "edits a review": edit_review,
}


def an_issue_and_a_queue(world):
    world.sim.set_rules(Rules(queue=True))
    world.issue()


@pytest.mark.parametrize("move", OBJECTIONS)
def test_whatever_can_end_an_approval_takes_it_out_of_the_merge_queue(tmp_path, copy_after, move):
    with site(tmp_path, sim=copy_after(an_issue_and_a_queue)) as here:
        world = here.world
        world.sim.rest("maintainer", "POST", f"pulls/{QUEUED}/reviews", {"event": "COMMENT", "body": "Looks good"})
        world.say(QUEUED, "/pipeline ship")
        here.hosted.wait(2 * MINUTE)
        assert world.sim.state.queue == [QUEUED]
        OBJECTIONS[move](world)
        here.hosted.wait(2 * MINUTE)
        assert world.sim.state.queue == []


@pytest.mark.parametrize(
    ("labels", "by", "text", "wakes"),
    [
        ((), "maintainer", "Any news?", False),
        ((), "maintainer", "Thanks.\n/Pipeline retry", True),
        ((), "maintainer", "pp:review-again", True),
        (("shipping",), "maintainer", "Wait!", True),
        (("ship",), "maintainer", "Wait!", True),
        (("needs-decision",), "maintainer", "The second one.", True),
        (("needs-decision",), "outsider", "Me too.", True),  # An event cannot tell a private member from a stranger.
        ((), "other", "/pipeline retry", True),  # `maintainers` may name a bot.
        (("shipping",), "other", "Coverage fell. /pipeline", False),
        (("shipping",), "app", "<!-- pp:card -->", False),
    ],
)
def test_which_comments_start_a_runner(start, labels, by, text, wakes):
    here = start(prepare=lambda world: world.issue(triage=None, labels=labels))
    here.world.sim.add_bot("other", "other[bot]")
    comment = here.world.say(1, text, by=by)
    assert bool(here.hosted.settle()) == wakes

    if by != "other":
        here.world.sim.rest(by, "PATCH", f"issues/comments/{comment}", {"body": "Never mind."})
        assert bool(here.hosted.settle()) == wakes
