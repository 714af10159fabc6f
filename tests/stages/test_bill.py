"""From the vendor's replies to the card, with a stand-in for a CLI that talks to the real key proxy."""

import sys
from datetime import UTC, datetime

import pytest

from pipeline.journal.records import entries_in
from pipeline.messages.costs import Bill
from pipeline.protocol.entries import Failure
from pipeline.protocol.snapshot import Comment
from pipeline.protocol.usage import Usage
from pipeline.stages import costs
from tests.agents.model_server import ModelServer, Say
from tests.built import issue_state
from tests.sandbox.fixtures import write
from tests.stages.test_costs import LEASE, spent

# It asks twice, and then crashes.
CLI = f"""\
#!{sys.executable} -SI
import http.client, json, os, sys
model = next(word for word in sys.argv if word.startswith("--model="))[8:]
for _ in range(2):
    proxy = http.client.HTTPConnection(os.environ["ANTHROPIC_BASE_URL"].removeprefix("http://"))
    key = {{"x-api-key": os.environ["ANTHROPIC_API_KEY"]}}
    proxy.request("POST", "/v1/messages", json.dumps(dict(model=model)), key)
    proxy.getresponse().read()
sys.exit(1)
"""


@pytest.fixture
def with_cli(world, tmp_path, monkeypatch):
    monkeypatch.setenv("PIPELINE_AGENT_BIN", str(write(tmp_path / "clis/claude", CLI, 0o755).parent))
    with ModelServer([Say("Hm.")]) as server:

        def configure(**agent):
            writer = {"cli": "claude", "base-url": server.url, "model": "house-1", **agent}
            world.configure(agents={**world.settings["agents"], "writer": writer}, limits={"usd-per-issue": 2.5})
            return server

        yield configure


def entries(world, number):
    said = world.sim.rest("maintainer", "GET", f"issues/{number}/comments")
    found = (entries_in(Comment(each["id"], "", None, datetime.now(UTC), each["body"])) for each in said)
    return [entry for each in found for entry in each]


@pytest.mark.slow
def test_failed_runs_count_until_the_cap_stops_one(world, with_cli):
    server, issue = with_cli(price={"input": 1000, "output": 0}), world.issue()
    world.run(issue, ANTHROPIC_API_KEY="the-real-key")
    assert "Cost so far: $2.00" in world.card(issue)
    for _ in range(2):
        world.run(issue, ANTHROPIC_API_KEY="the-real-key")
    assert len(server.requests) == 3
    assert "used up its budget" in world.card(issue) and "Cost so far: $3.00" in world.card(issue)
    used = {entry.paid[0]: entry.used for entry in entries(world, issue) if entry.paid}
    rows = [(row.agent, row.model, row.input, row.usd) for rows in used.values() for row in rows]
    assert sorted(rows) == [("writer", "house-1", 1000, 1), ("writer", "house-1", 2000, 2)]


@pytest.mark.slow
def test_a_model_without_a_price_is_capped_and_one_retry_buys_one_more_budget(world, with_cli):
    server, issue = with_cli(), world.issue()
    world.configure(limits={"usd-per-issue": 0.01})  # One request.
    world.run(issue, ANTHROPIC_API_KEY="the-real-key")
    world.run(issue, ANTHROPIC_API_KEY="the-real-key")
    said = "about $0.01, counting 1,050 tokens without a price at the rate of the most expensive default model"
    assert said in world.card(issue) and len(server.requests) == 1
    world.say(issue, "/pipeline retry")
    world.run(issue, ANTHROPIC_API_KEY="the-real-key")
    assert "used up its budget" in world.card(issue) and len(server.requests) == 2


@pytest.mark.parametrize(("status", "unavailable"), [(75, True), (1, False)])
def test_the_failure_says_whether_the_model_was_unavailable(world, status, unavailable):
    world.script(fix=[{"exit": status}])
    issue = world.issue()
    world.run(issue)
    [failure] = [entry for entry in entries(world, issue) if isinstance(entry, Failure)]
    assert (failure.cause, failure.model_unavailable) == ("outage", unavailable)


@pytest.mark.parametrize(
    ("bill", "text"),
    [
        (Bill(0, True), "$0.00"),
        (Bill(0.002, True), "$0.01"),
        (Bill(0, False), "unknown"),
        (Bill(1.5, False), "at least $1.50"),
        (Bill(1.5, False, 12000), "$1.50 and 12,000 tokens without a price"),
    ],
)
def test_how_a_cost_reads(bill, text):
    assert bill.text == text


def test_the_priced_part_of_a_run_counts_towards_the_cap():
    lease, failure = spent(None)
    used = Usage(model="dear", input=5, usd=20), Usage(model="house-1", input=7, output=1)
    item = issue_state(lease, failure.model_copy(update={"used": used}), LEASE)
    assert costs.budget(item) == 4.9999
    assert costs.bill(item).text.startswith("about $20.00, counting 8 tokens without a price")
