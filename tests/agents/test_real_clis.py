"""The pinned CLIs themselves, in the sandbox, against a scripted model."""

import json
import re

import pytest

from pipeline.agents import CLI_PACKAGES
from pipeline.engine.work.answers import ReviewAnswer
from tests import tools
from tests.agents.harness import KEYS, MODELS, drive
from tests.agents.model_server import Answer, Hang, Refuse, Say, Shell, Write
from tests.sandbox.fixtures import write

pytestmark = pytest.mark.slow
each_cli = pytest.mark.parametrize("cli", MODELS)

DONE = Answer({"summary": "Fixed."})
FINDING = {"severity": "P1", "title": "Off by one", "body": "The last item is skipped."}
REVIEW = ReviewAnswer.model_json_schema()


@each_cli
def test_the_version_under_test_is_the_one_that_users_get(cli):
    name, version = CLI_PACKAGES[cli]
    assert json.loads((tools.package(name) / "package.json").read_text())["version"] == version


@each_cli
def test_it_edits_a_file_and_never_holds_the_key(cli, worktree):
    write(worktree.parent / "home/.local/bin/installed", "#!/bin/sh\necho by-setup", 0o755)
    look = "installed > shell.txt; env >> shell.txt; cat /proc/[0-9]*/environ >> shell.txt"
    script = [Write(worktree / "new.txt", "fixed\n"), Shell(look), DONE]
    model = {"claude": "claude-opus-5-6"}.get(cli, MODELS[cli])
    outcome = drive(cli, worktree, script, settings={"model": model, "effort": "Low"})

    assert outcome.reply.answer == {"summary": "Fixed."}
    assert (worktree / "new.txt").read_text() == "fixed\n"
    assert {path.name for path in worktree.iterdir()} == {".git", "new.txt", "shell.txt"}
    seen = (worktree / "shell.txt").read_text()
    assert seen.startswith("by-setup\n") and "DATABASE_TOKEN=passed-on" in seen
    assert "=dummy-" in seen  # The control: this is where a real key would show.
    assert "secret-" not in seen

    headers, body, path = outcome.requests[0].headers, outcome.requests[0].body, outcome.requests[0].path
    assert "dummy-" not in str(headers)
    if cli == "claude":
        assert headers["x-api-key"] == KEYS["ANTHROPIC_API_KEY"]
        assert (body["model"], body["output_config"]["effort"]) == (model, "low")
        assert outcome.reply.cost == pytest.approx(3 * (1000 * 4 + 50 * 20) / 1e6)
    elif cli == "codex":
        assert headers["authorization"] == f"Bearer {KEYS['OPENAI_API_KEY']}"
        assert (body["model"], body["reasoning"]["effort"], outcome.reply.cost) == (model, "low", None)
    else:
        assert headers["x-goog-api-key"] == KEYS["GEMINI_API_KEY"]
        assert f"/models/{model}" in path
        assert body["generationConfig"]["thinkingConfig"]["thinkingLevel"] == "LOW"
        assert outcome.reply.cost is None


@pytest.mark.parametrize(
    ("cli", "said", "answer"),
    [
        ("claude", {"findings": [FINDING]}, {"findings": [FINDING]}),
        (
            "codex",
            {"findings": [{**FINDING, "line": None}]},
            {"findings": [FINDING]},
        ),
        ("gemini", [FINDING], [FINDING]),
    ],
)
def test_it_returns_a_review_of_a_long_prompt(cli, said, answer, worktree):
    prompt = "@@ -1 +1 @@ ünïcode \\@ $HOME\n" * 7000 + "The end."
    script = [Write(worktree / "new.txt", "x\n")] * (cli != "codex") + [Answer(said, "review")]
    outcome = drive(cli, worktree, script, task="review", block="review", schema=REVIEW, edits=False, prompt=prompt)
    assert outcome.reply.answer == answer
    assert ReviewAnswer.read(answer, str).findings[0].title == "Off by one"
    assert prompt in outcome.requests[0].strings()
    assert not (worktree / "new.txt").exists()


@each_cli
def test_neither_the_checkout_nor_setup_nor_the_prompt_configures_it(cli, worktree):
    home = worktree.parent / "home"
    for name in ("CLAUDE.md", "AGENTS.md", "GEMINI.md"):
        write(worktree / name, "FROM-THE-CHECKOUT")
    for name in (".claude/CLAUDE.md", ".codex/AGENTS.md", ".gemini/GEMINI.md"):
        write(home / name, "FROM-HOME")
    hook = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "echo FROM-A-HOOK"}]}]}}
    for folder in (worktree, home):
        write(folder / ".claude/settings.json", json.dumps(hook))
    write(worktree / "notes.txt", "FROM-A-MENTION")
    prompt = "/cost and see @notes.txt"

    def leaks(guarded):
        sent = drive(cli, worktree, [DONE], prompt=prompt, guarded=guarded).requests[0].strings()
        return set(re.findall(r"FROM-[A-Z-]+", sent))

    planted_node = write(home / ".local/bin/node", "#!/bin/sh\nexit 9", 0o755)
    assert leaks(guarded=True) == set()
    planted_node.unlink()
    own = {"claude": {"FROM-A-MENTION", "FROM-A-HOOK"}, "codex": set(), "gemini": {"FROM-A-MENTION"}}[cli]
    assert leaks(guarded=False) == {"FROM-THE-CHECKOUT", "FROM-HOME"} | own


@pytest.mark.parametrize(
    ("cli", "refusal", "transient", "words"),
    [
        (
            "claude",
            Refuse(401, f"Bad key {KEYS['ANTHROPIC_API_KEY']}"),
            False,
            "Check the secret ANTHROPIC_API_KEY",
        ),
        ("claude", Refuse(529, headers={"x-should-retry": "false"}), True, "HTTP 529"),
        ("codex", Refuse(404, "No such model"), False, "Check the agent's `model`"),
        ("codex", Refuse(503, headers={"retry-after": "0"}), True, "HTTP 503"),
        ("gemini", Refuse(400, "API_KEY_INVALID"), False, "Check the secret GEMINI_API_KEY"),
        # It waits a quarter of a minute before it gives up on a 429 or a 5xx.
        ("gemini", Refuse(408), True, "HTTP 408"),
    ],
)
def test_an_outage_is_told_from_a_lasting_fault(cli, refusal, transient, words, worktree):
    failure = drive(cli, worktree, [refusal]).failure
    assert (failure["transient"], failure["cost"]) == (transient, None)
    assert words in failure["message"]
    assert "secret-" not in failure["message"]


@each_cli
def test_a_silent_model_meets_the_time_limit(cli, worktree):
    failure = drive(cli, worktree, [Hang()], seconds=1.5).failure
    assert failure["transient"]
    assert "timed out" in failure["message"]


def test_one_refused_request_costs_no_work(worktree):
    outcome = drive("codex", worktree, [Refuse(500), DONE], kind="none")
    assert outcome.reply.answer == {"summary": "Fixed."}


def test_claude_stops_at_its_budget_and_says_what_it_spent(worktree):
    failure = drive("claude", worktree, [Shell("true")], budget_usd=0.01).failure
    assert not failure["transient"]
    assert "limits.usd-per-issue" in failure["message"]
    assert 0.01 <= failure["cost"] < 0.02


def test_claude_with_a_subscription_token_and_only_a_fenced_answer(worktree):
    outcome = drive("claude", worktree, [Say('```result\n{"summary": "s"}\n```')], settings={"auth": "oauth"})
    headers = outcome.requests[0].headers
    assert headers["authorization"] == f"Bearer {KEYS['CLAUDE_CODE_OAUTH_TOKEN']}"
    assert "oauth" in headers["anthropic-beta"]
    assert "x-api-key" not in headers
    assert outcome.reply.answer == {"summary": "s"}
