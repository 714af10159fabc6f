"""Tokens, issues, comments and labels behave as on GitHub."""

import pytest

from pipeline.simulator import Refusal
from tests.simulator.world import ask, comment, timeline

PULL = {"title": "Again", "head": "fix", "base": "main"}


@pytest.mark.parametrize(
    ("token", "line", "body", "status"),
    [
        (None, "GET issues/1", None, 200),
        (None, "POST issues", {"title": "x"}, 401),
        ("stolen", "GET issues/1", None, 401),
        ("bot", "GET /user", None, 403),
        ("reader", "POST issues/1/comments", {"body": "x"}, 403),
        ("outsider", "POST issues/2/comments", {"body": "x"}, 201),
        ("outsider", "POST issues/1/labels", ["approved"], 403),
        ("triager", "POST issues/1/labels", ["approved"], 200),
        ("triager", "POST labels", {"name": "x"}, 403),
        ("outsider", "PATCH issues/1", {"body": "mine"}, 200),
        ("triager", "PATCH issues/1", {"body": "theirs"}, 403),
        ("triager", "PATCH issues/1", {"state": "closed"}, 200),
        ("outsider", "PATCH pulls/2", {"state": "closed"}, 403),
        ("triager", "PUT pulls/2/merge", {}, 403),
        ("bot", "GET branches/main/protection", None, 403),
        ("bot", "GET actions/secrets", None, 403),
        ("bot", "GET actions/permissions/workflow", None, 403),
        ("bot", "GET collaborators/nobody/permission", None, 404),
        ("bot", "GET /repos/ACME/Demo/issues/1", None, 200),
        ("bot", "GET /repos/acme/other", None, 404),
        ("bot", "GET issues/3", None, 404),
        ("bot", "GET issues/x", None, 404),
        ("bot", "GET pulls/1", None, 404),
        ("bot", "GET milestones", None, 501),
        ("bot", "GET issues?milestone=1", None, 501),
        ("bot", "GET issues?since=yesterday", None, 422),
        ("bot", "DELETE issues/1/labels/absent", None, 404),
        ("bot", "POST issues", {"title": "x" * 257}, 422),
        ("bot", "POST issues/1/labels", ["x" * 51], 422),
        ("bot", "POST issues/1/comments", {"body": 7}, 422),
        ("bot", "POST issues/1/comments", {"body": " \n"}, 422),
        ("bot", "POST issues/1/comments", {"body": "é" * 131_072}, 201),
        ("bot", "POST issues/1/comments", {"body": "é" * 131_072 + "x"}, 422),
        ("bot", "PATCH pulls/2", {"body": "x" * 65_537}, 422),
        ("bot", "POST pulls", PULL, 422),
        ("bot", "POST pulls", PULL | {"head": "main", "base": "fix"}, 422),
        ("bot", "POST pulls/2/reviews", {"event": "APPROVE"}, 422),
        ("bot", "POST pulls/2/requested_reviewers", {"reviewers": ["outsider"]}, 422),
    ],
)
def test_status(sim, token, line, body, status):
    before = len(sim.history)
    assert sim.request(token, *line.split(), body).status == status
    assert status < 400 or len(sim.history) == before


@pytest.mark.parametrize(
    ("login", "permission", "role"),
    [
        ("maintainer", "admin", "admin"),
        ("keeper", "write", "maintain"),
        ("triager", "read", "triage"),
        ("outsider", "read", "read"),
        ("github-actions[bot]", "none", ""),
    ],
)
def test_permission_hides_the_finer_roles(sim, login, permission, role):
    sim.add_person("keeper", "maintain")
    reply = sim.rest("bot", "GET", f"collaborators/{login}/permission")
    assert (reply["permission"], reply["role_name"]) == (permission, role)
    writers = sim.rest("bot", "GET", "collaborators?permission=push")
    assert [one["login"] for one in writers] == ["maintainer", "keeper"]


def test_a_bot_has_two_names_and_a_deleted_account_none(sim):
    assert sim.query("bot", "{ viewer { login } }")["viewer"]["login"] == "github-actions[bot]"
    assert comment(sim)["user"]["login"] == "github-actions[bot]"
    sim.delete_account("outsider")
    fields = "author { login } comments(last: 1) { nodes { databaseId author { __typename login } } }"
    issue = ask(sim, f"issue(number: 1) {{ {fields} }}")["issue"]
    [said] = issue["comments"]["nodes"]
    assert said["author"] == {"__typename": "Bot", "login": "github-actions"}
    assert said["databaseId"] > 2**31
    assert issue["author"] is None
    assert sim.rest("bot", "GET", "issues/1")["user"]["login"] == "ghost"


def test_an_outsiders_labels_and_an_oversized_body_are_dropped_silently(sim):
    assert sim.rest("outsider", "POST", "issues", {"title": "x", "labels": ["approved"]})["labels"] == []
    assert sim.rest("bot", "PATCH", "issues/1", {"body": "x" * 65_537})["body"] == "Always."


def test_labels_ignore_case_and_adding_one_twice_leaves_one_event(sim):
    for name in ("Queue:P1", "queue:p1"):
        assert [one["name"] for one in sim.rest("triager", "POST", "issues/1/labels", [name])] == ["Queue:P1"]
    sim.rest("bot", "DELETE", "issues/1/labels/QUEUE%3Ap1")
    assert timeline(sim, 1) == ["labeled", "unlabeled"]


@pytest.mark.parametrize(
    ("filters", "numbers"),
    [
        ("", [3, 2]),
        ("state=all&direction=asc", [1, 2, 3]),
        ("state=all&sort=updated", [1, 3, 2]),
        ("state=all&labels=a,B", [1]),
        ("state=all&labels=a", [3, 1]),
        ("state=all&creator=Outsider", [1]),
        ("state=all&since=2027-01-01T00:00:20Z", [1]),
        ("state=all&per_page=2&page=2", [1]),
    ],
)
def test_the_list_of_issues_includes_pull_requests(sim, filters, numbers):
    sim.rest("bot", "POST", "issues", {"title": "x", "labels": ["a"]})
    sim.advance(10)
    sim.rest("bot", "PATCH", "issues/1", {"state": "closed", "labels": ["a", "b"]})
    assert [one["number"] for one in sim.rest("bot", "GET", f"issues?{filters}")] == numbers


def test_graphql_lists_issues_with_any_of_the_labels(sim):
    sim.rest("bot", "POST", "issues/1/labels", ["a"])
    assert ask(sim, 'issues(labels: ["a", "b"]) { totalCount }') == {"issues": {"totalCount": 1}}


def test_only_a_change_of_the_body_is_an_edit(sim):
    fields = "issue(number: 1) { lastEditedAt userContentEdits(first: 9) { nodes { diff editor { login } } } }"
    sim.rest("maintainer", "PATCH", "issues/1", {"title": "New"})
    assert ask(sim, fields)["issue"]["lastEditedAt"] is None
    sim.rest("maintainer", "PATCH", "issues/1", {"body": "Rarely."})
    edits = ask(sim, fields)["issue"]["userContentEdits"]["nodes"]
    assert [(one["editor"]["login"], one["diff"]) for one in edits] == [
        ("maintainer", "Rarely."),
        ("outsider", "Always."),
    ]
    assert timeline(sim, 1) == ["renamed"]


@pytest.mark.parametrize(
    ("reading", "deleter", "reader", "actors"),
    [
        ("others", "bot", "bot", []),
        ("others", "maintainer", "bot", [{"login": "maintainer"}]),
        ("others", "maintainer", "reader", [None]),
        ("always", "bot", "bot", [{"login": "github-actions"}]),
        ("never", "maintainer", "bot", []),
        ("anonymous", "maintainer", "bot", [None]),
    ],
)
def test_what_a_deleted_comment_leaves(sim, reading, deleter, reader, actors):
    sim.readings.deletion_events = reading
    sim.rest(deleter, "DELETE", f"issues/comments/{comment(sim)['id']}")
    fields = "timelineItems(first: 9) { nodes { ... on CommentDeletedEvent { actor { login } } } }"
    nodes = ask(sim, f"issue(number: 1) {{ {fields} }}", reader)["issue"]["timelineItems"]["nodes"]
    assert [node["actor"] for node in nodes] == actors
    assert "CommentDeleted" in [change.action for change in sim.history]


def test_a_new_comment_can_be_late_and_trimmed(sim):
    assert comment(sim, body=" a\r\n")["body"] == " a\r\n"
    sim.readings.comment_lag, sim.readings.trim_bodies = 2, True
    assert comment(sim, body=" a\r\n")["body"] == "a"
    assert [len(sim.rest("bot", "GET", "issues/1/comments")) for _ in range(3)] == [1, 1, 2]


def test_a_second_reaction_of_one_kind_changes_nothing(sim):
    number = sim.rest("maintainer", "POST", "issues", {"title": "A"})["number"]
    node = sim.rest("maintainer", "POST", f"issues/{number}/comments", {"body": "B"})["node_id"]
    for content in ("THUMBS_UP", "THUMBS_UP", "EYES"):
        reaction = f'{{subjectId: "{node}", content: {content}}}'
        sim.query("bot", f"mutation {{ addReaction(input: {reaction}) {{ clientMutationId }} }}")
    assert [change.data["content"] for change in sim.history if change.action == "Reacted"] == ["THUMBS_UP", "EYES"]


def test_a_lock_stops_all_but_writers(sim):
    sim.rest("maintainer", "PUT", "issues/1/lock")
    comment(sim, "maintainer")
    for token in ("outsider", "bot"):
        with pytest.raises(Refusal, match="locked"):
            comment(sim, token)
    sim.readings.bots_comment_when_locked = True
    comment(sim)


def test_a_thread_is_full_at_2500_comments(sim):
    for _ in range(2500):
        sim.hub.add_entry(sim.state.threads[1], "IssueComment", "outsider", "+1")
    assert sim.request("bot", "POST", "issues/1/comments", {"body": "x"}).status == 403


@pytest.mark.parametrize(("control", "status"), [("transfer", 301), ("delete_issue", 410)])
def test_an_issue_that_is_gone(sim, control, status):
    getattr(sim, control)(1)
    reply = sim.request("bot", "POST", "issues/1/comments", {"body": "x"})
    assert (reply.status, "Location" in reply.headers) == (status, status == 301)
    with pytest.raises(Refusal, match="NOT_FOUND"):
        ask(sim, "issueOrPullRequest(number: 1) { __typename }")


def test_a_template_labels_in_an_outsiders_name(sim):
    number = sim.open_from_template("outsider", "x", "y", ["approved"])
    [event] = sim.rest("bot", "GET", f"issues/{number}/events")
    assert (event["actor"]["login"], event["label"]["name"]) == ("outsider", "approved")


def test_a_private_repository_is_hidden_from_strangers(sim):
    sim.state.private = True
    for path in ("issues/1", "/acme/demo.git/info/refs?service=git-upload-pack"):
        statuses = [sim.request(token, "GET", path).status for token in ("outsider", "triager", "reader")]
        assert statuses == [404, 200, 200]
