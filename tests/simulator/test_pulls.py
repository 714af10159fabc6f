"""Pull requests: what a push does to them, reviews, merges and the queue."""

import pytest

from pipeline.simulator import Refusal, Rules
from tests.simulator.world import FILES, comment, enqueue, open_pull, pull, timeline

WORKFLOW = ".github/workflows/ci.yml"


def merge(sim, token="bot", number=2, **body):
    return sim.request(token, "PUT", f"pulls/{number}/merge", body)


@pytest.mark.parametrize(("method", "parents", "added"), [("merge", 2, 3), ("squash", 1, 1), ("rebase", 1, 2)])
def test_merging_keeps_both_sides(sim, method, parents, added):
    sim.commit("fix", {"new": "x"})
    base = sim.commit("main", {"app.py": FILES["app.py"] + "end\n"})
    result = merge(sim, sha=sim.head(2), merge_method=method).json["sha"]
    assert result == sim.tip() == pull(sim, "mergeCommit { oid }")["mergeCommit"]["oid"]
    assert sim.read_file("app.py") == FILES["app.py"].replace("line 2\n", "two\n") + "end\n"
    assert len(sim.rest("bot", "GET", "commits/main")["parents"]) == parents
    assert sim.rest("bot", "GET", f"compare/{base}...main")["ahead_by"] == added
    assert timeline(sim)[-2:] == ["merged", "closed"]
    assert [file["filename"] for file in sim.rest("bot", "GET", "pulls/2/files")] == ["app.py", "new"]
    assert merge(sim).status == 405


def test_a_conflict_or_a_moved_head_stops_the_merge(sim):
    old = sim.head(2)
    sim.commit("fix", {"new": "x"})
    assert merge(sim, sha=old).status == 409
    sim.commit("main", {"app.py": "other\n"})
    assert pull(sim, "mergeable mergeStateStatus") == {
        "mergeable": "CONFLICTING",
        "mergeStateStatus": "DIRTY",
    }
    assert merge(sim).status == 405
    assert sim.request("bot", "PUT", "pulls/2/update-branch").status == 422


@pytest.mark.parametrize(
    ("rules", "unit", "state", "bot", "admin"),
    [
        (None, "failure", "UNSTABLE", 200, 200),
        (Rules(checks=["unit"]), "skipped", "CLEAN", 200, 200),
        (Rules(checks=["unit"]), None, "BLOCKED", 405, 405),
        (Rules(checks=["absent"], classic=True), "success", "BLOCKED", 405, 200),
        (Rules(checks=["unit"], strict=True), "success", "BEHIND", 405, 405),
        (Rules(reviews=1), "success", "BLOCKED", 405, 405),
        (Rules(queue=True), "success", "CLEAN", 405, 405),
    ],
)
def test_rules_guard_the_merge(sim, rules, unit, state, bot, admin):
    sim.commit("main", {"other": "x"})
    sim.set_rules(rules)
    sim.add_check(sim.head(2), "unit", unit)
    assert pull(sim, "mergeStateStatus")["mergeStateStatus"] == state
    assert (merge(sim.clone()).status, merge(sim, "maintainer").status) == (bot, admin)


def test_only_a_writers_approval_counts(sim):
    sim.set_rules(Rules(reviews=1))
    for token, status in (("triager", 405), ("maintainer", 200)):
        sim.rest(token, "POST", "pulls/2/reviews", {"event": "APPROVE"})
        assert merge(sim).status == status


@pytest.mark.parametrize(
    ("body", "message", "base", "bots_close", "state"),
    [
        ("resolves: ACME/demo#1", "x", "main", True, "closed"),
        ("", "Closed #1", "main", True, "closed"),
        ("See #1. Prefixes #1. Fixes other/repo#1", "x", "main", True, "open"),
        ("Fixes #1", "x", "release", True, "open"),
        ("Fixes #1", "x", "main", False, "open"),
    ],
)
def test_closing_keywords(sim, body, message, base, bots_close, state):
    sim.readings.bot_merges_close_issues = bots_close
    sim.set_branch("release", sim.tip())
    number = open_pull(sim, "topic", {"a": "b"}, base=base, body=body)
    sim.commit("topic", {"a": "c"}, message)
    assert merge(sim, number=number, merge_method="squash").status == 200
    assert sim.rest("bot", "GET", "issues/1")["state"] == state


def test_a_forks_workflow_change_needs_the_permission_to_merge(sim):
    number = open_pull(sim, "topic", {WORKFLOW: "on: push"}, by="outsider", repo=sim.fork())
    assert (merge(sim, "bot", number).status, merge(sim, "app", number).status) == (403, 200)


def test_a_commit_is_placed_by_its_own_date(sim):
    comment(sim, number=2)
    sim.advance(10)
    sim.commit("fix", {"a": "b"}, age=15)
    assert timeline(sim) == ["committed", "committed", "commented"]


@pytest.mark.parametrize(("vanish", "commits"), [(True, 1), (False, 2)])
def test_a_force_push(sim, vanish, commits):
    sim.readings.force_pushed_commits_vanish = vanish
    sim.commit("fix", {"a": "b"}, parent="main")
    assert timeline(sim) == ["committed"] * commits + ["head_ref_force_pushed"]


def test_the_head_and_mergeability_lag_but_the_ref_does_not(sim):
    sim.readings.head_lag, sim.readings.mergeable_lag = 1, 2
    old, new = sim.head(2), sim.commit("fix", {"a": "b"})
    reads = [pull(sim, "headRefOid mergeable headRef { target { oid } }") for _ in range(3)]
    assert [(read["headRefOid"], read["mergeable"]) for read in reads] == [
        (old, "UNKNOWN"),
        (new, "UNKNOWN"),
        (new, "MERGEABLE"),
    ]
    assert reads[0]["headRef"]["target"]["oid"] == new
    assert (sim.history[-1].action, sim.history[-1].head) == ("HeadMoved", new)


def test_the_base_oid_is_not_the_bases_tip(sim):
    old = sim.tip()
    sim.commit("main", {"a": "b"})
    assert pull(sim, "baseRefOid")["baseRefOid"] == old


def test_deleting_and_restoring_the_branch(sim):
    sim.set_branch("fix", None)
    assert sim.request("bot", "PATCH", "pulls/2", {"state": "open"}).status == 422
    sim.set_branch("fix", sim.head(2))
    sim.rest("bot", "PATCH", "pulls/2", {"state": "open"})
    assert timeline(sim)[1:] == ["closed", "head_ref_deleted", "head_ref_restored", "reopened"]


@pytest.mark.parametrize(("retargets", "after"), [(True, ["OPEN", "main"]), (False, ["CLOSED", "fix"])])
def test_deleting_the_branch_below_a_stacked_pull_request(sim, retargets, after):
    sim.readings.deleting_a_base_retargets, sim.state.delete_branch_on_merge = retargets, True
    number = open_pull(sim, "above", {"a": "b"}, base="fix")
    merge(sim)
    assert list(pull(sim, "state baseRefName", number).values()) == after


def test_pushing_the_head_to_the_base_counts_as_a_merge(sim):
    sim.set_branch("main", sim.head(2))
    assert pull(sim, "state mergedBy { login }") == {"state": "MERGED", "mergedBy": {"login": "maintainer"}}


@pytest.mark.parametrize(("path", "line", "status"), [("app.py", 5, 200), ("app.py", 6, 422), ("x", 1, 422)])
def test_one_bad_anchor_fails_the_whole_review(sim, path, line, status):
    notes = [{"path": "app.py", "line": 2, "body": "a"}, {"path": path, "line": line, "body": "b"}]
    assert sim.request("bot", "POST", "pulls/2/reviews", {"event": "COMMENT", "comments": notes}).status == status
    assert len(sim.rest("bot", "GET", "pulls/2/comments")) == (2 if status == 200 else 0)


def test_the_switch_that_stops_actions_from_opening_pull_requests(sim):
    sim.state.actions_may_open_pulls = False
    with pytest.raises(Refusal, match="403 GitHub Actions is not permitted"):
        open_pull(sim, "topic", {"a": "b"})
    assert open_pull(sim, "topic", {"a": "b"}, by="app") == 3


@pytest.mark.parametrize(("head", "numbers"), [("acme:fix", [2]), ("outsider:fix", [3]), ("none", [3, 2])])
def test_the_head_filter_needs_an_owner(sim, head, numbers):
    open_pull(sim, "fix", {"a": "b"}, by="outsider", repo=sim.fork())
    assert [one["number"] for one in sim.rest("bot", "GET", f"pulls?head={head}")] == numbers


def test_the_queue_merges_in_order_and_evicts_a_conflict(sim):
    with pytest.raises(Refusal, match="No merge queue"):
        enqueue(sim)
    sim.set_rules(Rules(queue=True))
    rival = open_pull(sim, "rival", {"app.py": "other\n"})
    for number in (2, rival):
        enqueue(sim, number)
    assert pull(sim, "isInMergeQueue merged") == {"isInMergeQueue": True, "merged": False}
    assert [sim.advance_queue(), sim.advance_queue()] == [sim.tip(), None]
    assert pull(sim, "merged")["merged"]
    assert timeline(sim, rival)[1:] == ["added_to_merge_queue", "removed_from_merge_queue"]


def test_only_its_dismissal_says_what_a_dismissed_review_was(sim):
    review = sim.rest("maintainer", "POST", "pulls/2/reviews", {"event": "REQUEST_CHANGES", "body": "No."})
    sim.rest("maintainer", "PUT", f"pulls/2/reviews/{review['id']}/dismissals", {"message": "Settled."})
    fields = "... on PullRequestReview { state } ... on ReviewDismissedEvent { previousReviewState review { id } }"
    assert pull(sim, f"timelineItems(last: 2) {{ nodes {{ {fields} }} }}")["timelineItems"]["nodes"] == [
        {"state": "DISMISSED"},
        {"previousReviewState": "CHANGES_REQUESTED", "review": {"id": review["node_id"]}},
    ]


def test_a_reply_by_email_says_so(sim):
    sim.rest("maintainer", "POST", "issues/2/comments", {"body": "From the web"})
    sim.reply_by_email("maintainer", 2, "By mail")
    nodes = pull(sim, "comments(last: 2) { nodes { createdViaEmail } }")["comments"]["nodes"]
    assert [node["createdViaEmail"] for node in nodes] == [False, True]
