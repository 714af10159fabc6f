"""Where recordings of real GitHub showed the simulator to be wrong. docs/contributing/simulator.md names them."""

import pytest

from pipeline.simulator import Simulator

OWNER = "maintainer"
TIMES = {"started_at": "2026-03-01T10:00:00Z", "completed_at": "2026-03-01T10:05:00Z"}


@pytest.fixture(scope="module")
def prepared():
    with Simulator(files={"a.txt": "1\n", ".github/workflows/ci.yml": "on: push\n"}, frozen=True) as sim:
        sim.commit("topic", {"a.txt": "2\n"})
        sim.rest(OWNER, "POST", "pulls", {"title": "Two", "head": "topic", "base": "main"})
        yield sim


@pytest.fixture
def github(prepared):
    with prepared.clone() as sim:
        yield sim


@pytest.mark.parametrize(
    ("method", "path", "body", "error"),
    [
        ("POST", "pulls", {"title": "Again", "head": "topic", "base": "main"}, {"code": "custom", "field": None}),
        ("PATCH", "pulls/1", {"base": "nowhere"}, {"code": "invalid", "field": "base"}),
    ],
)
def test_what_a_failed_validation_names(github, method, path, body, error):
    [found] = github.request(OWNER, method, path, body).json["errors"]
    assert {name: found.get(name) for name in error} == error


@pytest.mark.parametrize(
    ("token", "method", "path", "body", "status", "words"),
    [
        (OWNER, "GET", "/users/nobody", None, 404, "Not Found"),
        ("outsider", "GET", "collaborators/triager/permission", None, 403, "to view collaborator permission"),
        ("outsider", "POST", "actions/runs/{run}/cancel", None, 403, "admin rights"),
        ("outsider", "POST", "actions/runs/{run}/rerun", None, 403, "admin rights"),
        (OWNER, "PUT", "pulls/1/update-branch", {"expected_head_sha": "0" * 40}, 422, "didn\u2019t match"),
        ("app", "POST", "check-runs", {"name": "a", "head_sha": "topic", "status": "completed"}, 422, "conclusion"),
        (OWNER, "POST", "pulls", {"title": "A", "head": "b", "base": "main", "head_repo": "a/b"}, 501, "head_repo"),
    ],
)
def test_a_refusal_and_its_words(github, token, method, path, body, status, words):
    reply = github.request(token, method, path.format(run=github.add_run(github.head(1))), body)
    assert reply.status == status and words in reply.json["message"]


def test_a_workflow_cannot_be_disabled_twice(github):
    assert [github.request(OWNER, "PUT", "actions/workflows/ci.yml/disable").status for _ in range(2)] == [204, 403]


def test_the_plural_route_lists_the_refs_that_begin_with_a_name(github):
    assert [each["ref"] for each in github.rest(OWNER, "GET", "git/refs/heads/top")] == ["refs/heads/topic"]
    assert github.rest(OWNER, "GET", "git/refs/heads/topic")["ref"] == "refs/heads/topic"
    assert github.request(OWNER, "GET", "git/ref/heads/top").status == 404


def test_a_check_run_keeps_what_it_is_given(github):
    made = github.rest("app", "POST", "check-runs", {"name": "a", "head_sha": github.head(1), "external_id": "7"})
    found = github.rest("app", "PATCH", f"check-runs/{made['id']}", {"name": "b", "conclusion": "success", **TIMES})
    assert found.items() >= {"name": "b", "external_id": "7", **TIMES}.items()


def test_a_label_is_renamed_by_name_too(github):
    github.rest(OWNER, "POST", "labels", {"name": "old"})
    assert github.rest(OWNER, "PATCH", "labels/old", {"name": "new"})["name"] == "new"


def test_a_side_may_be_in_any_case(github):
    place = {"commit_id": github.head(1), "path": "a.txt", "line": 1, "side": "right"}
    assert github.rest(OWNER, "POST", "pulls/1/comments", {"body": "Why?", **place})["side"] == "RIGHT"


def test_a_deletion_takes_its_parameters_from_the_address_too(github):
    blob = github.rest(OWNER, "GET", "contents/a.txt")["sha"]
    github.rest(OWNER, "DELETE", f"contents/a.txt?message=Drop&sha={blob}")
    assert github.request(OWNER, "GET", "contents/a.txt").status == 404


def test_a_held_run_that_is_approved_becomes_attempt_two(github):
    path = f"actions/runs/{github.add_run(github.head(1), held=True)}"
    held = github.rest(OWNER, "GET", path)
    github.add_person("approver", "write")
    github.rest("approver", "POST", f"{path}/approve")
    run = github.rest(OWNER, "GET", path)
    assert (held["status"], held["conclusion"], held["run_attempt"]) == ("completed", "action_required", 1)
    assert (run["run_attempt"], run["actor"], run["triggering_actor"]["login"]) == (2, held["actor"], "approver")
