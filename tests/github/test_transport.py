from contextlib import closing
from datetime import UTC, datetime

import pytest

from pipeline.errors import Outage, Unworkable, UsageError
from pipeline.github import HttpError, RateLimited, connect, transport
from pipeline.protocol import questions as q
from pipeline.protocol import writes as w
from tests.github.stub import EPOCH, HANG_UP, SILENCE, Canned, Stub

FINE = Canned(200, {"data": {"fine": True}})
POST = w.Post(1, "Hello")
SPENT = {"X-RateLimit-Remaining": 0}
FAULTS = {
    "server error": Canned(500, {"message": "Oops"}),
    "gateway page": Canned(502, b"<html>Unicorn!</html>"),
    "page of a proxy": Canned(200, b"<html>Sign in</html>"),
    "half of the JSON": Canned(200, b'{"id": 1, "bo'),
    "JSON nested without end": Canned(200, b"[" * 100_000),
    "body cut off": Canned(200, b"{}", {"Content-Length": 99}),
    "bytes that are no text": Canned(200, b"\xff\xfe\x00"),
    "connection closed": HANG_UP,
}
faults = pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)


@pytest.mark.parametrize(
    ("variables", "cure"),
    [
        ({"GITHUB_REPOSITORY": ""}, "GITHUB_REPOSITORY is not set. Set it to OWNER/NAME"),
        ({"GITHUB_REPOSITORY": "demo"}, "OWNER/NAME"),
        ({"GITHUB_REPOSITORY": "acme/.."}, "OWNER/NAME"),
        ({"GITHUB_REPOSITORY": "acme/demo?x"}, "OWNER/NAME"),
        ({"GITHUB_TOKEN": " "}, "GITHUB_TOKEN is not set"),
        ({"GITHUB_TOKEN": "s3cret\nmore"}, "GITHUB_TOKEN holds a space"),
        ({"GITHUB_API_URL": "127.0.0.1"}, "GITHUB_API_URL .* no web address"),
        ({"GITHUB_GRAPHQL_URL": "http://127.0.0.1:port"}, "GITHUB_GRAPHQL_URL"),
    ],
)
def test_a_bad_environment_names_the_cure_and_never_the_token(stub, variables, cure):
    with pytest.raises(UsageError, match=cure) as raised:
        stub.client(**variables)
    assert "s3cret" not in str(raised.value)


def test_untidy_variables_work_and_the_version_is_pinned(stub):
    github = stub.client(FINE, GITHUB_TOKEN=" s3cret\r\n", GITHUB_REPOSITORY="acme/demo\n")
    github.transport.rest("GET", "/x")
    assert (github.name, github.token) == ("acme/demo", "s3cret")
    assert stub.seen[0].headers["Authorization"] == "token s3cret"
    assert stub.seen[0].headers["X-GitHub-Api-Version"] == "2022-11-28"
    assert github.transport.now == datetime(2027, 1, 1, tzinfo=UTC)


def test_the_addresses_of_the_api_follow_the_server(stub):
    github = stub.client(FINE, GITHUB_API_URL="", GITHUB_SERVER_URL=stub.url + "/")
    github.transport.rest("GET", "/x")
    github.transport.graphql("query { fine }", {})
    assert [request.path for request in stub.seen] == ["/api/v3/x", "/api/graphql"]


def test_the_server_is_github_unless_another_is_named():
    assert connect({"GITHUB_REPOSITORY": "acme/demo", "GITHUB_TOKEN": "x"}).server == "https://github.com"


@faults
def test_a_read_outlasts_a_passing_fault(stub, fault):
    assert stub.client(fault, fault, FINE).transport.graphql("query { fine }", {}) == {"fine": True}
    assert stub.slept == [1, 2]


@pytest.mark.parametrize("fault", [*FAULTS.values(), Canned(202, {})], ids=[*FAULTS, "never ready"])
def test_a_lasting_fault_ends_a_read_as_an_outage(stub, fault):
    with pytest.raises(Outage, match="Try again later"):
        stub.client(fault).transport.rest("GET", "/x")
    assert len(stub.seen) == transport.MAX_READ_ATTEMPTS


@faults
def test_a_write_is_never_resent(stub, fault):
    assert isinstance(stub.client(fault).perform(POST), w.Uncertain)
    assert (len(stub.seen), stub.slept) == (1, [])


def test_a_write_that_times_out_is_uncertain(stub, monkeypatch):
    monkeypatch.setattr(transport, "TIMEOUT_SECONDS", 0.05)
    reply = stub.client(SILENCE).perform(POST)
    assert isinstance(reply, w.Uncertain)
    assert "Timeout" in reply.reason


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_a_write_follows_no_redirect(stub, status):
    reply = stub.client(Canned(status, {}, {"Location": f"{stub.url}/elsewhere"})).perform(POST)
    assert isinstance(reply, w.Refused)
    assert len(stub.seen) == 1


@pytest.mark.parametrize("body", [None, [], {}, {"data": None}, {"data": {}}, {"data": {"q0": None}}, "text"])
def test_a_reply_of_the_wrong_shape_is_an_outage(stub, body):
    github = stub.client(Canned(200, body))
    for call in (
        lambda: github.read(1),
        lambda: github.answer(q.OpenPulls()),
        lambda: github.answer(q.RunById(1)),
        lambda: github.active_runs("a.yml"),
        lambda: list(github.survey()),
    ):
        with pytest.raises(Outage):
            call()


@pytest.mark.parametrize("place", [{}, {"path": ["q0", "pullRequests", "nodes"]}])
def test_data_beside_an_error_is_not_used(stub, place):
    empty = {"pullRequests": {"pageInfo": {"hasNextPage": False}, "nodes": []}}
    partial = Canned(200, {"data": {"q0": empty}, "errors": [{"message": "Resource limits exceeded", **place}]})
    with pytest.raises(Outage, match="Resource limits exceeded"):
        stub.client(partial).answer(q.OpenPulls())


@pytest.mark.parametrize(
    ("limit", "slept"),
    [
        (Canned(403, {}, {"Retry-After": 7, "X-RateLimit-Reset": EPOCH + 900, **SPENT}), [7, 7]),
        (Canned(403, {}, {"X-RateLimit-Reset": EPOCH + 30, **SPENT}), [31, 31]),
        (Canned(429, b"Slow down"), [60, 120]),
        (Canned(403, {"message": "You have exceeded a secondary rate limit."}), [60, 120]),
        (Canned(200, {"errors": [{"type": "RATE_LIMITED"}]}, {"X-RateLimit-Reset": EPOCH, **SPENT}), [1, 1]),
    ],
)
def test_a_short_rate_limit_is_slept_out(stub, limit, slept):
    assert stub.client(limit, limit, FINE).transport.graphql("query { fine }", {}) == {"fine": True}
    assert stub.slept == slept


@pytest.mark.parametrize("call", [lambda github: github.read(1), lambda github: github.perform(POST)])
def test_a_long_rate_limit_says_when_it_ends(stub, call):
    with pytest.raises(Outage, match="after 2027-01-01 00:30:01 UTC"):
        call(stub.client(Canned(403, {}, {"X-RateLimit-Reset": EPOCH + 1800, **SPENT})))
    assert (len(stub.seen), stub.slept) == (1, [])


def test_short_rate_limits_do_not_hold_a_read_for_ever(stub):
    with pytest.raises(Outage, match="rate limit"):
        stub.client(Canned(429, {}, {"Retry-After": 1})).read(1)
    assert len(stub.seen) == transport.MAX_READ_ATTEMPTS


def test_a_write_held_back_by_a_rate_limit_waits_and_then_asks_for_a_fresh_read(stub):
    with pytest.raises(RateLimited) as raised:
        stub.client(Canned(403, {}, {"Retry-After": 20})).perform(w.Merge(1, "a" * 40, "squash"))
    assert raised.value.waited
    assert (len(stub.seen), stub.slept) == (1, [20])


def test_the_last_request_of_the_hour_is_no_failure(stub):
    assert stub.client(Canned(200, {"a": 1}, SPENT)).transport.rest("GET", "/x") == {"a": 1}


def test_an_error_carries_its_status_and_names_the_missing_permission(stub):
    denied = Canned(403, {"message": "No"}, {"X-Accepted-GitHub-Permissions": "actions=read"})
    with pytest.raises(HttpError, match="Give the token actions=read") as raised:
        stub.client(denied).transport.rest("GET", "/x")
    assert raised.value.status == 403
    assert isinstance(raised.value, UsageError)


def test_pages_are_read_to_the_end_from_our_own_host(stub):
    with closing(Stub()) as other:
        link = {"Link": f'<{other.url}/repositories/1/x?after=c%3D&page=2>; rel="next"'}
        github = stub.client(Canned(200, {"runs": [1, 2]}, link), Canned(200, {"runs": [3]}))
        assert list(github.transport.pages("/x?a=b", "runs")) == [1, 2, 3]
    assert [request.path for request in stub.seen] == ["/x?a=b&per_page=100", "/x?after=c%3D&page=2"]


def test_an_endless_list_is_refused(stub, monkeypatch):
    monkeypatch.setattr(transport, "MAX_PAGES", 3)
    with pytest.raises(Unworkable, match="limit of 3 pages"):
        list(stub.client(Canned(200, [1], {"Link": '</x?page=2>; rel="next"'})).transport.pages("/x"))


def test_the_host_of_a_log_never_sees_the_token(stub):
    with closing(Stub()) as storage:
        storage.replies = [Canned(200, b"x" * 200_000 + "конец".encode())]
        github = stub.client(Canned(302, None, {"Location": f"{storage.url}/log?sig=1"}))
        log = github.answer(q.FailureLog(1, job=2))
    assert log.endswith("xконец")
    assert len(log.encode()) == 32_000
    assert "s3cret" not in str(storage.seen[0].headers)


@pytest.mark.parametrize("reply", [Canned(404, b"Gone"), Canned(200, b"x" * 101), HANG_UP])
def test_a_log_that_cannot_be_had_is_empty(stub, reply, monkeypatch):
    monkeypatch.setattr(transport, "MAX_DOWNLOAD_BYTES", 100)
    github = stub.client(Canned(302, None, {"Location": f"{stub.url}/log"}), reply)
    assert github.answer(q.FailureLog(1, job=2)) == ""


@pytest.mark.parametrize(
    ("status", "message", "lost_race"),
    [
        (405, "Base branch was modified. Review and try the merge again.", True),
        (405, "Merge already in progress", True),
        (409, "In other words", True),
        (405, "Pull Request is not mergeable", False),
        (403, "refusing to allow a GitHub App to create or update workflow", False),
    ],
)
def test_a_refused_merge_says_whether_something_moved(stub, status, message, lost_race):
    reply = stub.client(Canned(status, {"message": message})).perform(w.Merge(1, "a" * 40, "squash"))
    base_moved, too_early = message.startswith("Base branch"), message.endswith("not mergeable")
    assert reply == w.Refused(message, lost_race, base_moved=base_moved, too_early=too_early)


def test_a_dispatch_without_details_is_accepted(stub):
    assert stub.client(Canned(204)).perform(w.Dispatch("a.yml", "main", ())) == w.Accepted(None)


def test_a_comment_may_come_back_with_other_line_ends_and_edges(stub):
    reply = stub.client(Canned(201, {"id": 5, "body": "a\r\nb"})).perform(w.Post(1, " a\nb\n"))
    assert reply == w.Accepted(5)


@pytest.mark.parametrize("stored", ["caf? b", "café  b", "cafe\u0301 b", "café"])
def test_any_other_change_to_a_comment_is_an_outage(stub, stored):
    with pytest.raises(Outage, match="different text"):
        stub.client(Canned(201, {"id": 5, "body": stored})).perform(w.Post(1, "café b"))


@pytest.mark.parametrize(
    ("data", "error", "expected"),
    [
        ({"q0": None, "q1": None}, {"type": "NOT_FOUND"}, w.Refused),
        ({"q0": {"clientMutationId": None}, "q1": None}, {"type": "NOT_FOUND"}, w.Uncertain),
        ({"q0": {"clientMutationId": None}, "q1": None}, {"type": "RATE_LIMITED"}, w.Uncertain),
        (None, {"message": "Something went wrong while executing your query."}, w.Uncertain),
    ],
)
def test_a_mutation_is_refused_only_if_none_of_it_can_have_happened(stub, data, error, expected):
    github = stub.client(Canned(200, {"data": data, "errors": [error]}))
    assert isinstance(github.perform(w.Show(1, hide=("a", "b"))), expected)
    assert len(stub.seen) == 1
