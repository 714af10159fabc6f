"""Command agents, and the faults that need no real CLI."""

import pytest

from pipeline.agents.clis import display_name, key_name
from pipeline.agents.faults import crashed, refused
from pipeline.agents.meter import Meter
from pipeline.agents.outcomes import AgentFailed, AgentStopped, ModelUnavailable
from pipeline.agents.refusals import Refusal
from pipeline.agents.run import MAX_PROMPT_BYTES
from pipeline.settings import AgentSettings
from tests.agents.harness import run
from tests.sandbox.fixtures import KINDS, write

AGENT = """\
cat > prompt.txt
echo '```review'
echo "[\\"$PIPELINE_TASK\\", \\"$(cat "${1#--data=}")\\", \\"$(cat AGENTS.md)\\", \\"$OPENAI_API_KEY\\"]"
echo '```'
"""


@pytest.mark.parametrize("kind", KINDS)
def test_a_command_agent_from_anywhere(kind, sandbox_of, worktree, tmp_path):
    script, data = write(tmp_path / "any where/agent.sh", AGENT), write(tmp_path / "other/data", "data")
    conventions = write(worktree / "AGENTS.md", "Be brief.")
    prompt = "/cost @file ü\n" * 20000
    command = {"command": ["sh", str(script), f"--data={data}"]}
    meter = Meter()
    answer = run(command, sandbox_of(kind), task="ask", block="review", prompt=prompt, meter=meter)
    assert (answer, meter.cost) == (["ask", "data", "Be brief.", ""], None)
    assert (worktree / "prompt.txt").read_text() == prompt
    assert conventions.read_text() == "Be brief."


@pytest.mark.parametrize("kind", KINDS)
def test_a_command_agent_is_told_what_it_is_given_and_what_is_set_aside(kind, sandbox_of, worktree, tmp_path):
    write(worktree / ".mcp.json", "old\n")
    script = """cat > prompt; echo "$PIPELINE_IMAGES $PIPELINE_MCP" > given; test ! -e .mcp.json || exit
        cp "$(grep -o '/[^ ]*/set-aside' prompt)/.mcp.json" .; echo new >> .mcp.json"""
    run({"command": ["sh", "-c", script]}, sandbox_of(kind), images=[tmp_path / "a.png"], mcp={"docs": ("npx", "a")})
    assert (worktree / "given").read_text() == f'["{tmp_path}/a.png"] {{"docs": ["npx", "a"]}}\n'
    assert "set aside while you work: .mcp.json." in (worktree / "prompt").read_text()
    assert (worktree / ".mcp.json").read_text() == "old\nnew\n"


def test_a_reply_without_a_block_has_no_answer(sandbox_of):
    assert run({"command": ["echo", "Fine."]}, sandbox_of("none")) is None


@pytest.mark.parametrize(
    ("settings", "changes", "transient", "words"),
    [
        ({"command": ["sh", "-c", "echo oops >&2; exit 3"]}, {}, True, "exit status 3.\noops"),
        ({"command": ["sleep", "60"]}, {"seconds": 0.1}, True, "timed out.*limits.agent-minutes"),
        ({"command": ["no-such-agent"]}, {}, False, "correct the agent's `command`"),
        ({"cli": "codex"}, {"keys": {"OPENAI_API_KEY": " "}}, False, "needs OPENAI_API_KEY"),
        ({"cli": "codex"}, {"keys": {"OPENAI_API_KEY": "a\nb"}}, False, "holds a line break"),
        ({"cli": "gemini", "auth": "oauth"}, {}, False, "cannot use `auth: oauth`"),
        ({"cli": "claude", "effort": "hihg"}, {}, False, "no `effort: hihg`. Use one of: low"),
        ({"cli": "claude"}, {"prompt": "x" * (MAX_PROMPT_BYTES + 1)}, False, "prompt is over"),
        ({"cli": "codex"}, {"prompt": "x" * (1 << 20)}, False, "Codex takes a prompt of at most 1,048,576 characters"),
        ({"cli": "gemini"}, {"prompt": "x" * 4_000_000}, False, "Gemini CLI takes a prompt of at most"),
        ({"cli": "claude"}, {}, False, "(?s)status 2 before asking the model.*unknown option"),
    ],
)
def test_failures(settings, changes, transient, words, sandbox_of, tmp_path, monkeypatch):
    for cli in ("claude", "codex", "gemini"):
        write(tmp_path / "clis" / cli, "#!/bin/sh\necho unknown option >&2; exit 2", 0o755)
    monkeypatch.setenv("PIPELINE_AGENT_BIN", str(tmp_path / "clis"))
    with pytest.raises(AgentFailed, match=words) as raised:
        run(settings, sandbox_of("none"), **changes)
    assert (raised.value.transient, type(raised.value)) == (transient, AgentFailed)


def test_a_missing_cli_says_how_to_install_it(sandbox_of, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("PIPELINE_AGENT_BIN", raising=False)
    with pytest.raises(AgentFailed, match="npm install --global @openai/codex@") as raised:
        run({"cli": "codex"}, sandbox_of("none"))
    assert not raised.value.transient


def test_a_stop_is_no_failure(sandbox_of, monkeypatch):
    monkeypatch.setattr("pipeline.sandbox.process.POLL_SECONDS", 0.01)
    with pytest.raises(AgentStopped):
        run({"command": ["sleep", "60"]}, sandbox_of("none"), stop=lambda: True)


@pytest.mark.parametrize(
    ("status", "text", "transient", "words"),
    [
        (None, "Connection refused", True, "could not reach"),
        (429, "", True, "may pass"),
        (500, "", True, "may pass"),
        (429, '{"code": "insufficient_quota"}', False, "no credit left"),
        (400, "Your credit balance is too low", False, "no credit left"),
        (429, "Quota exceeded, limit: 0, model: pro", False, "no quota for this model"),
        (429, "Quota exceeded, limit: 0.5", True, "may pass"),
        (200, '{"type": "overloaded_error"}', True, "got an error from"),
        (200, '{"code": "server_error", "message": "invalid state"}', True, "may pass"),
        (200, '{"code": "insufficient_quota"}', False, "no credit left"),
        (200, '{"code": "context_length_exceeded"}', False, "too long for the model"),
        (200, '{"code": "invalid_prompt"}', False, "`model`"),
        (403, "", False, "Check the secret OPENAI_API_KEY"),
        (400, "Unsupported value", False, "`effort`"),
        (301, "", False, "`base-url`"),
    ],
)
def test_what_a_refusal_means(status, text, transient, words):
    refusal = Refusal(status, "https://models.example/responses", text)
    error = refused(AgentSettings(cli="codex"), refusal)
    assert (error.transient, isinstance(error, ModelUnavailable)) == (transient, transient)
    assert words in str(error) and text in str(error)


@pytest.mark.parametrize(("code", "requests_sent"), [(1, 4), (137, 0)])
def test_a_crash_may_pass(code, requests_sent):
    error = crashed(AgentSettings(cli="codex"), "stream closed", code=code, requests_sent=requests_sent)
    assert error.transient and not isinstance(error, ModelUnavailable)


@pytest.mark.parametrize(
    ("settings", "name", "key"),
    [
        ({"cli": "claude"}, "Claude Code", "ANTHROPIC_API_KEY"),
        ({"cli": "claude", "auth": "oauth"}, "Claude Code", "CLAUDE_CODE_OAUTH_TOKEN"),
        ({"cli": "codex", "auth": "bearer"}, "Codex", "OPENAI_API_KEY"),
        ({"cli": "gemini"}, "Gemini CLI", "GEMINI_API_KEY"),
        ({"command": ["/opt/bin/aider", "--yes"]}, "aider", None),
    ],
)
def test_names(settings, name, key):
    settings = AgentSettings.model_validate(settings)
    assert (display_name(settings), key_name(settings)) == (name, key)
