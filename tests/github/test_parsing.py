import pytest

from pipeline.github import parsing
from pipeline.github.workflows import workflow
from pipeline.protocol.questions import Workflow

BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))
LONG_JOBS = "jobs:\n" + "".join(f"  job{n}:\n    runs-on: ubuntu-latest\n" for n in range(5_000))


@pytest.mark.parametrize(
    ("text", "triggers"),
    [
        ("on: push", {"push"}),
        ('"on": [push, pull_request]', {"push", "pull_request"}),
        ("\ufeffon:\r\n  push:\r\n  schedule: [{cron: '0 0 * * *'}]\r\njobs: {}\r\n", {"push", "schedule"}),
        ("on:\n  push: &paths {paths: [a]}\n  pull_request: *paths", {"push", "pull_request"}),
        pytest.param(LONG_JOBS + "on: push\n", {"push"}, id="long jobs come first"),
        ("on: [push, [nested], {a: b}]", {"push"}),
    ],
)
def test_triggers_are_read_in_every_form(text, triggers):
    assert workflow("ci.yml", text).triggers == triggers


@pytest.mark.parametrize(
    "text",
    [
        "",
        "- a",
        "on: [",
        "\0",
        "name: [a]\nrun-name: {}",
        "on: !!python/object:os.system []",
        BOMB,
        "[" * 5000,
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_nothing_starts_a_broken_workflow(text):
    assert workflow("ci.yml", text) == Workflow(".github/workflows/ci.yml", frozenset(), frozenset(), False)


@pytest.mark.parametrize(
    ("title", "titled"),
    [
        ("Deploy ${{ inputs.pipeline-id }}", True),
        ("${{ github.event.inputs['pipeline-id'] }}", True),
        ("${{ inputs.pipeline-identity }}", False),
        ("pipeline-id", False),
    ],
)
def test_a_title_shows_the_id_only_through_its_input(title, titled):
    assert workflow("a.yml", f"run-name: {title}").titled_by_id is titled


@pytest.mark.parametrize(
    ("actor", "login"),
    [
        ({"__typename": "User", "login": "github-actions"}, "github-actions"),
        ({"__typename": "Bot", "login": "github-actions"}, "github-actions[bot]"),
        ({"type": "Bot", "login": "github-actions[bot]"}, "github-actions[bot]"),
        ({"__typename": "Mannequin", "login": "maintainer"}, None),
        ({"type": "User", "login": "ghost"}, None),
        (None, None),
    ],
)
def test_logins_are_spelled_as_rest_spells_them(actor, login):
    assert parsing.login(actor) == login


@pytest.mark.parametrize(
    ("status", "conclusion", "state"),
    [
        *[("COMPLETED", word, "passed") for word in ("SUCCESS", "NEUTRAL", "SKIPPED")],
        *[("COMPLETED", word, "failed") for word in ("FAILURE", "CANCELLED", "TIMED_OUT", "A_NEW_WORD", None)],
        ("COMPLETED", "STALE", "pending"),
        ("COMPLETED", "ACTION_REQUIRED", "held"),
        ("WAITING", None, "held"),
        ("QUEUED", None, "pending"),
        ("IN_PROGRESS", "SUCCESS", "pending"),
    ],
)
def test_only_a_completed_success_passes(status, conclusion, state):
    node = dict.fromkeys(("title", "summary", "detailsUrl", "startedAt", "completedAt"))
    node |= {"__typename": "CheckRun", "databaseId": 1, "name": "unit", "status": status}
    node |= {"conclusion": conclusion, "checkSuite": {"databaseId": 1, "app": None, "workflowRun": None}}
    assert parsing.check(node).state == state
