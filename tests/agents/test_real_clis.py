"""The pinned CLIs themselves, in the sandbox, against a scripted model."""

import base64
import json
import os
import re
import subprocess

import pytest

from pipeline.agents.meter import Meter
from pipeline.agents.prices import Tokens, listed_cost
from pipeline.settings import Price
from pipeline.settings.clis import CLIS
from pipeline.work.answers import ReviewAnswer
from tests import tools
from tests.agents.harness import KEYS, MODELS, drive
from tests.agents.model_server import Answer, FailInStream, Hang, Refuse, Say, Shell, Write
from tests.agents.test_given import IMAGES

pytestmark = pytest.mark.slow
each_cli = pytest.mark.parametrize("cli", MODELS)
each_vendors_cli = pytest.mark.parametrize("cli", ["claude", "codex", "gemini"])

DONE = Answer({"summary": "Fixed."})
FINDING = {"severity": "P1", "title": "Off by one", "body": "The last item is skipped."}
REVIEW = ReviewAnswer.model_json_schema()


def short_outage(status, times):
    return [Refuse(status, headers={"retry-after": "0"})] * times


@each_cli
def test_the_version_under_test_is_the_one_that_users_get(cli):
    name, version = CLIS[cli].package, CLIS[cli].version
    assert json.loads((tools.package(name) / "package.json").read_text())["version"] == version


@pytest.mark.parametrize(
    ("cli", "dollars"),
    [
        ("claude", 4 * (1000 * 4 + 50 * 20)),
        ("codex", 4 * (1000 * 8 + 50 * 40)),
        ("gemini", 4 * (1000 * 2 + 50 * 12) + (1000 * 0.3 + 50 * 2.5)),
    ],
)
def test_its_default_model_is_priced_and_what_it_does_is_told(cli, dollars, worktree):
    shell = "mkdir .husky; echo lint > .husky/pre-commit; echo ::error::$((6 * 7))"
    # Neither a short outage in mid-run nor a budget that only the answer crosses costs any work.
    script = [
        Write(worktree / ".npmrc", "fund=false\n"),
        *{"claude": short_outage(529, 3), "codex": short_outage(503, 10)}.get(cli, []),
        Write(worktree / ".vscode/a.json", "{}\n"),
        Shell(shell),
        DONE,
    ]
    outcome = drive(cli, worktree, script, meter=Meter(budget_usd=0.9 * dollars / 1e6))

    assert outcome.answer == {"summary": "Fixed."}
    assert all((worktree / name).is_file() for name in (".npmrc", ".vscode/a.json", ".husky/pre-commit"))
    assert outcome.meter.cost == pytest.approx(dollars / 1e6)
    assert (outcome.meter.usage[-1].model, outcome.meter.usage[-1].input) == (MODELS[cli], 4000)
    told = r'(?s)\n(Writes|Edits) \.npmrc\n.*\n\$ [^\n]*mkdir \.husky.*\n +\u200b::error::42\n.*"summary": "Fixed\."'
    assert re.search(told, outcome.transcript), outcome.transcript
    assert [line for line in outcome.log if "mkdir .husky" in line] and "::42" not in "".join(outcome.log)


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
    assert outcome.answer == answer
    assert ReviewAnswer.read(answer, str).findings[0].title == "Off by one"
    assert prompt in outcome.requests[0].strings()
    assert not (worktree / "new.txt").exists()


@pytest.mark.parametrize(
    ("cli", "refusal", "transient", "words"),
    [
        (
            "claude",
            Refuse(401, f"Bad key {KEYS['ANTHROPIC_API_KEY']}"),
            False,
            "Check the secret ANTHROPIC_API_KEY",
        ),
        ("claude", Refuse(529), True, "HTTP 529"),
        ("codex", Refuse(404, "No such model"), False, "Check the agent's `model`"),
        ("codex", FailInStream("insufficient_quota"), False, "has no credit left"),
        ("codex", FailInStream("server_error"), True, "got an error from"),
        ("gemini", Refuse(400, "API_KEY_INVALID"), False, "Check the secret GEMINI_API_KEY"),
        ("gemini", Refuse(429, "Quota exceeded for metric: requests, limit: 0"), False, "no quota for this model"),
        ("gemini", Refuse(503), True, "HTTP 503"),
        ("opencode", Refuse(401), False, "Check the secret OPENCODE_API_KEY"),
        ("opencode", Refuse(503), True, "HTTP 503"),
    ],
)
def test_an_outage_is_told_from_a_lasting_fault(cli, refusal, transient, words, worktree):
    outcome = drive(cli, worktree, [refusal], settings={"model": MODELS[cli]}, patience=0 if transient else 60)
    assert (outcome.failure["transient"], outcome.failure["unavailable"]) == (transient, transient)
    assert words in outcome.failure["message"]
    assert "secret-" not in outcome.failure["message"] + outcome.transcript
    assert outcome.meter.cost == 0


def test_an_outage_that_takes_all_the_time_is_still_an_outage(worktree):
    outcome = drive("codex", worktree, [Refuse(503)], time_ends_at_request=2)
    assert outcome.failure["transient"] and outcome.failure["unavailable"]
    assert "HTTP 503" in outcome.failure["message"] and outcome.meter.cost == 0


def test_a_run_that_times_out_is_no_outage_and_counts_what_it_used(worktree):
    outcome = drive("codex", worktree, [Shell("echo begun"), Hang()], time_ends_at_request=2)
    assert (outcome.failure["transient"], outcome.failure["unavailable"]) == (True, False)
    assert "timed out" in outcome.failure["message"]
    assert outcome.meter.cost == pytest.approx(0.01)
    assert "echo begun" in outcome.transcript


@each_cli
def test_it_is_stopped_at_its_budget(cli, worktree):
    dear = Meter(price=Price(input=1000, output=0), budget_usd=2.5)  # A dollar for each request.
    outcome = drive(cli, worktree, [Shell("echo begun")], meter=dear)
    assert not outcome.failure["transient"]
    assert "limits.usd-per-issue" in outcome.failure["message"]
    assert outcome.meter.cost == 3 and "echo begun" in outcome.transcript


def test_claude_with_a_subscription_token_and_only_a_fenced_answer(worktree):
    outcome = drive("claude", worktree, [Say('```result\n{"summary": "s"}\n```')], settings={"auth": "oauth"})
    headers = outcome.requests[0].headers
    assert headers["authorization"] == f"Bearer {KEYS['CLAUDE_CODE_OAUTH_TOKEN']}"
    assert "oauth" in headers["anthropic-beta"]
    assert "x-api-key" not in headers
    assert outcome.answer == {"summary": "s"}


def test_opencode_reviews_on_a_server_without_a_key_or_eyes_and_tries_no_other_host(worktree, tmp_path):
    image = tmp_path / "shot.png"
    image.write_bytes(base64.b64decode(IMAGES["a shot.png"]))
    prompt = "@@ -1 +1 @@ ünïcode {env:HOME} !`id`\n" * 7000 + "The end."
    control = "git ls-remote https://control.invalid"
    blind = Refuse(500, "image input is not supported - hint: you may need to provide the mmproj")
    outage = short_outage(503, 7)  # By itself it would give up after five.
    script = [blind, Write(worktree / "new.txt", "x\n"), *outage, Shell(control), Answer([FINDING], "review")]
    options = {"task": "review", "block": "review", "edits": False, "keys": {}, "images": [image], "has_gateway": True}
    outcome = drive("opencode", worktree, script, prompt=prompt, **options)

    first, last = outcome.requests[0], outcome.requests[-1]
    assert outcome.answer == [FINDING] and not (worktree / "new.txt").exists()
    assert outcome.hosts == ["control.invalid:443"]
    assert (first.path, "authorization" in first.headers) == ("/v1/chat/completions", False)
    assert "data:image/png" in first.strings() and "data:image" not in last.strings()
    assert prompt in last.strings() and "max_tokens" not in last.body
    assert {tool["function"]["name"] for tool in last.body["tools"]} <= {"bash", "read", "todowrite", "grep", "glob"}
    assert re.search(r"(?s)takes no images.*\n\$ [^\n]*control\.invalid.*403.*Off by one", outcome.transcript)
    assert [(row.input, row.output, row.estimated) for row in outcome.meter.usage] == [(3000, 150, False)]


def _listed_models(cli, home):
    program = tools.need(cli).resolve()
    if cli == "codex":
        command = tools.loopback_only([program, "debug", "models", "--bundled"])
        listed = json.loads(subprocess.check_output(command, env={"PATH": os.environ["PATH"], "HOME": str(home)}))
        return {model["slug"] for model in listed["models"] if model["visibility"] == "list"}
    if cli == "gemini":
        code = b"".join(file.read_bytes() for file in program.parent.glob("chunk-*.js"))
        return set(map(bytes.decode, re.findall(rb'\nvar \w*GEMINI_(?!EMBED)\w*MODEL = "(gemini-[^"]+)"', code)))
    return set(map(bytes.decode, re.findall(rb"us\.anthropic\.(claude-[a-z]+-\d(?:-\d)?)(?!\d)", program.read_bytes())))


@each_vendors_cli
def test_every_model_that_it_lists_has_a_price(cli, tmp_path):
    models = _listed_models(cli, tmp_path)
    assert len(models) > 5 and MODELS[cli] in models
    assert [model for model in models if not listed_cost(model, Tokens(input=1000))] == []
