"""The socket, the clock, rate limits, interception and copies."""

import subprocess
import threading

import pytest
import requests

from pipeline.simulator import LostReply, RateLimits, Reply, Simulator
from tests.simulator.world import ask, comment, dispatch, pull


@pytest.fixture
def http():
    with requests.Session() as session:
        session.trust_env = False
        yield session


@pytest.mark.parametrize("header", ["token triager", "Bearer triager", "Basic eDp0cmlhZ2Vy"])
def test_ways_to_send_a_token(sim, http, header):
    assert http.get(f"{sim.api}/user", headers={"Authorization": header}).json()["login"] == "triager"


def test_links_follow_the_host_header_and_the_date_follows_the_clock(sim, http):
    http.post(f"{sim.api}/_sim/clock", json={"advance": 3590})
    reply = http.get(f"{sim.api}/repos/acme/demo/issues?per_page=1", headers={"Host": "hub.test"})
    assert reply.links["next"]["url"] == "http://hub.test/repos/acme/demo/issues?per_page=1&page=2"
    assert reply.json()[0]["html_url"] == "http://hub.test/acme/demo/pull/2"
    assert reply.headers["Date"] == "Fri, 01 Jan 2027 01:00:00 GMT"


def test_json_nested_without_end_is_refused_but_brackets_in_a_string_are_not(sim, http):
    url, bot = f"{sim.api}/repos/acme/demo/issues/1/comments", ("x", "bot")
    assert http.post(url, data="[" * 100_000, auth=bot).json()["message"] == "Problems parsing JSON"
    assert http.post(url, json={"body": '\\"' + "[" * 1000}, auth=bot).status_code == 201


def test_a_workflow_nested_without_end_is_listed_like_any_broken_one(sim):
    sim.commit("main", {".github/workflows/deep.yml": "name: " + "[" * 5000})
    assert sim.rest("bot", "GET", "actions/workflows/deep.yml")["name"] == ".github/workflows/deep.yml"


def test_primary_limits_are_separate_and_a_304_is_free(sim, http):
    sim.state.rate_limits, url = RateLimits(rest_per_hour=2, graphql_per_hour=1), f"{sim.api}/repos/acme/demo"
    http.headers["Authorization"] = "token bot"
    unchanged = {"If-None-Match": http.get(url).headers["ETag"]}
    replies = [http.get(url, headers=unchanged), http.get(url), http.get(url)]
    assert [reply.status_code for reply in replies] == [304, 200, 403]
    assert replies[-1].headers["x-ratelimit-remaining"] == "0"
    ask(sim, "id")
    limited = sim.request("reader", "POST", "/graphql", {"query": "{ viewer { login } }"})
    assert (limited.status, limited.json["errors"][0]["type"]) == (200, "RATE_LIMITED")
    sim.advance(3600)
    assert http.get(url).ok


def test_the_secondary_limit_stops_only_writes(sim):
    sim.state.rate_limits = RateLimits(writes_per_minute=1, secondary_status=429)
    comment(sim)
    reply = sim.request("bot", "POST", "issues/1/comments", {"body": "x"})
    assert (reply.status, reply.headers["Retry-After"]) == (429, "60")
    assert len(sim.rest("bot", "GET", "issues/1/comments")) == 1


@pytest.mark.parametrize(("applied", "status"), [(True, 0), (False, 502)])
def test_a_write_can_be_refused_or_lose_its_reply(sim, http, applied, status):
    def interfere(_, proceed):
        if applied:
            proceed()
            raise LostReply
        return Reply(502)

    sim.intercept = interfere
    with pytest.raises(requests.ConnectionError if applied else requests.HTTPError):
        http.post(f"{sim.api}/repos/acme/demo/issues", json={"title": "x"}, auth=("x", "bot")).raise_for_status()
    assert [(line.token, line.write, line.status) for line in sim.log] == [("bot", True, status)]
    assert (3 in sim.state.threads) == applied


def test_a_blocked_request_does_not_block_others(sim):
    arrived, release = threading.Event(), threading.Event()

    def hold_the_bot(request, proceed):
        if request.token == "bot":
            arrived.set()
            release.wait(10)
        return proceed()

    sim.intercept, worker = hold_the_bot, threading.Thread(target=comment, args=(sim,))
    worker.start()
    arrived.wait(10)
    comment(sim, "app")
    release.set()
    worker.join()
    assert [change.actor for change in sim.history[-2:]] == ["patch-pipeline[bot]", "github-actions[bot]"]


def test_clones_are_independent_and_alike(sim):
    one, other = sim.clone(), sim.clone()
    assert one.commit("fix", {"a": "b"}) == other.commit("fix", {"a": "b"}) != sim.head(2)
    assert one.state == other.state


def test_saving_keeps_everything_even_commits_on_no_branch(sim, tmp_path):
    dropped = sim.head(2)
    sim.commit("fix", {"a": "b"}, parent="main")
    sim.fork()
    sim.rest("bot", "PATCH", f"issues/comments/{comment(sim)['id']}", {"body": "é"})
    sim.finish_run(dispatch(sim, sha="a"))
    sim.save(tmp_path)
    with Simulator.load(tmp_path) as loaded:
        assert loaded.state == sim.state
        assert "two" in loaded.read_file("app.py", dropped)


def test_reading_again_starts_no_process(sim, monkeypatch):
    sim.commit("main", {"a": "b"})
    before = pull(sim, "mergeable changedFiles")
    monkeypatch.delattr(subprocess, "Popen")
    assert pull(sim.clone(), "mergeable changedFiles") == before


@pytest.mark.slow
def test_ten_thousand_issues_can_be_paged_through(sim):
    for number in range(10_000):
        sim.rest("outsider", "POST", "issues", {"title": f"Issue {number}"})
    numbers, after = [], "null"
    while after != '"None"':
        page = ask(sim, f"issues(first: 100, after: {after}) {{ nodes {{ number }} pageInfo {{ endCursor }} }}")[
            "issues"
        ]
        numbers += [node["number"] for node in page["nodes"]]
        after = f'"{page["pageInfo"]["endCursor"]}"'
    assert numbers == [1, *range(3, 10_003)]
