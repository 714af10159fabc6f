"""The events of Actions that each write starts, and those that it does not."""

import pytest

from pipeline.simulator import Simulator

PULL = [("pull_request", "synchronize", False), ("pull_request_target", "synchronize", False)]
WRITES = {
    "a comment": lambda sim, by: sim.rest(by, "POST", "issues/1/comments", {"body": "Hello"}),
    "a push": lambda sim, by: sim.commit("topic", {"b": "1"}, by=by),
    "a review": lambda sim, by: sim.rest(by, "POST", "pulls/1/reviews", {"event": "COMMENT", "body": "Hm"}),
}


@pytest.fixture
def github():
    with Simulator(files={"a": "1\n"}, frozen=True) as sim:
        sim.commit("topic", {"a": "2\n"})
        sim.rest("maintainer", "POST", "pulls", {"title": "Two", "head": "topic", "base": "main"})
        yield sim


@pytest.mark.parametrize(
    ("write", "by", "conflicts", "events"),
    [
        ("a comment", "app", False, [("issue_comment", "created", False)]),
        ("a comment", "bot", False, []),
        ("a push", "app", False, [("push", None, False), *PULL]),
        ("a push", "bot", False, [("pull_request", "synchronize", True)]),
        ("a push", "app", True, [("push", None, False), PULL[1]]),
        ("a review", "app", False, [("pull_request_review", "submitted", False)]),
        ("a review", "app", True, []),
    ],
)
def test_what_a_write_starts(github, write, by, conflicts, events):
    if conflicts:
        github.commit("main", {"a": "3\n"})
    since = github.watch()
    WRITES[write](github, by)
    assert sorted(since(), key=str) == sorted(events, key=lambda event: event[0])


@pytest.mark.parametrize(("by", "reading", "fires"), [("app", False, True), ("bot", False, False), ("bot", True, True)])
def test_whether_the_end_of_a_rerun_is_heard(github, by, reading, fires):
    github.readings.bots_reruns_fire = reading
    run = github.add_run(github.head(1), conclusion="failure")
    github.rest(by, "POST", f"actions/runs/{run}/rerun-failed-jobs")
    since = github.watch()
    github.finish_run(run, "success")
    assert (("workflow_run", "completed", False) in since()) is fires
