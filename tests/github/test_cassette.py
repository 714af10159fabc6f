"""Pins the client's requests: one short life of an issue is replayed from a vcrpy cassette.

After a deliberate change to a request, record it again on the simulator:

    python -m tests.github.test_cassette

Add `--live` to record on the repository that GITHUB_REPOSITORY and GITHUB_TOKEN name. Use a scratch
repository with one commit and no branch rules: this opens an issue, and merges a pull request.
"""

import json
import os
import re
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import vcr

from pipeline.github import connect
from pipeline.protocol import questions as q
from pipeline.protocol import writes as w
from pipeline.simulator import Simulator

CASSETTE = Path(__file__).with_name("cassettes") / "life.yml"
NOWHERE = "http://127.0.0.1"  # Stands for any host and port. A replay opens no connection.
ODD = 'Cassette: "é" 🐛'


def life(github, pause=lambda: None):
    number = github.perform(w.OpenIssue(ODD, "Steps")).id
    comment = github.perform(w.Post(number, ODD)).id
    assert github.perform(w.AddLabels(number, ("approved", "hold"))) == w.Accepted()
    pause()
    issue = github.read(number)
    assert (issue.title, issue.labels, issue.timeline[0].id) == (ODD, {"approved", "hold"}, comment)
    assert github.perform(w.RemoveLabels(number, ("approved", "hold"))) == w.Accepted()

    branch, tip = f"fix/{number}", issue.repository.tip
    assert github.perform(w.CreateBranch(branch, tip)) == w.Accepted()
    assert github.perform(w.CreateBranch(branch, tip)).lost_race
    change = {"message": "Add a line", "branch": branch, "content": "b25lCg=="}
    head = github.transport.rest("PUT", f"/repos/{github.name}/contents/{number}.txt", change)["commit"]["sha"]
    pull = github.perform(w.OpenPull(branch, issue.repository.default_branch, ODD, "A fix")).id
    show = w.Show(pull, "Card", None, (issue.timeline[0].node,), w.CommitStatus(head, "success", "Approved"))
    assert isinstance(github.perform(show), w.Accepted)
    pause()
    snapshot = github.read(pull, [q.PullsFrom(branch), q.Folder(head, "")])
    assert (snapshot.pull.head, snapshot.pull.head_message) == (head, "Add a line")
    assert ("pipeline", "passed") in [(check.name, check.state) for check in snapshot.pull.checks]
    assert [summary.number for summary in snapshot.answers[q.PullsFrom(branch)]] == [pull]
    assert f"{number}.txt" in snapshot.answers[q.Folder(head, "")]

    assert github.perform(w.Merge(pull, tip, "squash")).lost_race
    assert github.perform(w.Merge(pull, head, "squash")) == w.Accepted()
    assert github.perform(w.CloseIssue(number)) == w.Accepted()


def _portable_request(request):
    parts = urlsplit(request.uri)
    request.uri = f"{NOWHERE}{parts.path}?{parts.query}".rstrip("?")
    request.headers = {"X-GitHub-Api-Version": request.headers["X-GitHub-Api-Version"]}
    return request


def _small_response(response):
    """Drops the headers, links and nested repositories that make up most of a reply and are never read."""

    def kept(fields):
        return {key: value for key, value in fields.items() if not re.search("_url$|^(_links|repo)$", key)}

    text = json.dumps(json.loads(response["body"]["string"], object_hook=kept))
    response["body"]["string"] = re.sub(r"127\.0\.0\.1:\d+", "127.0.0.1", text).encode()
    wanted = ("date", "content-type", "link")
    response["headers"] = {name: value for name, value in response["headers"].items() if name.lower() in wanted}
    return response


def _cassette(mode):
    return vcr.use_cassette(
        CASSETTE,
        record_mode=mode,
        match_on=("method", "uri", "raw_body", "headers"),
        before_record_request=_portable_request,
        before_record_response=_small_response,
        decode_compressed_response=True,
    )


def _replayer():
    name = re.match(r"# Recorded from .* for (\S+)\.", CASSETTE.read_text("utf-8"))[1]
    return connect({"GITHUB_REPOSITORY": name, "GITHUB_TOKEN": "none", "GITHUB_API_URL": NOWHERE})


def record(environ, source, pause=lambda: None):
    github = connect(environ)
    CASSETTE.unlink(missing_ok=True)
    with _cassette("all"):
        life(github, pause)
    CASSETTE.write_text(f"# Recorded from {source} for {github.name}.\n{CASSETTE.read_text('utf-8')}", "utf-8")


def test_the_client_sends_exactly_the_recorded_requests():
    with _cassette("none") as cassette:
        life(_replayer())
    assert cassette.all_played


def test_another_request_is_not_replayed():
    with _cassette("none"), pytest.raises(vcr.errors.CannotOverwriteExistingCassetteException):
        _replayer().perform(w.OpenIssue(ODD, "Other steps"))


def test_the_cassette_holds_no_token():
    assert not re.search(r"(?i)authorization|gh[pousr]_\w|github_pat_", CASSETTE.read_text("utf-8"))


if __name__ == "__main__":
    if sys.argv[1:] == ["--live"]:
        record(os.environ, "GitHub", pause=lambda: time.sleep(5))  # GitHub's reads lag behind its writes.
    else:
        with Simulator(frozen=True) as sim:
            record(sim.env("maintainer"), "the simulator, not GitHub,")
