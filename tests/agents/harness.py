"""Runs a real CLI against the scripted model, both in a network namespace that has only loopback."""

import os
import pickle
import subprocess
import sys
from contextlib import nullcontext
from dataclasses import dataclass, replace
from unittest import mock

from pipeline.agents import KEY_NAMES, AgentFailed, Reply, claude, run_agent
from pipeline.agents.adapter import Launch
from pipeline.agents.clis import ADAPTERS
from pipeline.config import AgentSettings
from pipeline.sandbox import Sandbox
from tests import tools
from tests.agents.model_server import ModelServer, Request

KEYS = {name: f"secret-{name.lower()}" for name in KEY_NAMES}
MODELS = {"claude": "claude-sonnet-4-5", "codex": "gpt-5.5", "gemini": "gemini-3.1-pro-preview"}
RESULT = {"type": "object", "properties": {"summary": {"type": "string"}}, "required": ["summary"]}
DEFAULTS = {
    "task": "fix",
    "prompt": "Fix it.",
    "schema": RESULT,
    "block": "result",
    "edits": True,
    "seconds": 60,
    "budget_usd": None,
    "keys": KEYS,
}


@dataclass
class Outcome:
    reply: Reply | None
    failure: dict | None
    requests: list[Request]


def run(settings, sandbox, **changes):
    return run_agent(AgentSettings.model_validate(settings), sandbox, **{**DEFAULTS, **changes})


def drive(cli, worktree, script, *, settings=(), kind="bubblewrap", **changes):
    tools.need("bwrap")
    path = os.pathsep.join([str(tools.need(cli).parent), os.environ["PATH"]])
    settings = {"cli": cli, "model": MODELS[cli], **dict(settings)}
    done = subprocess.run(
        tools.loopback_only([sys.executable, "-c", "from tests.agents.harness import main; main()"]),
        input=pickle.dumps((settings, kind, worktree, script, changes)),
        stdout=subprocess.PIPE,
        cwd=tools.ROOT,
        env={**os.environ, **KEYS, "GITHUB_TOKEN": "secret-token", "PATH": path},
        check=True,
    )
    return pickle.loads(done.stdout)


def _drop_guards(cli, home):
    """For controls: the CLI reads its configuration where it would by default, and its prompt as typed."""
    adapter = ADAPTERS[cli]
    folder = home / {"claude": ".claude", "codex": ".codex", "gemini": ""}[cli]

    def launch(invocation):
        plan = adapter.launch(replace(invocation, folder=folder))
        for name, text in plan.files.items():
            (folder / name).write_text(text.replace("project_doc_max_bytes = 0", "").replace("untrusted", "trusted"))
        return Launch(
            [argument for argument in plan.arguments if argument not in claude.NO_CONFIGURATION],
            {name: value for name, value in plan.env.items() if "ATTACHMENTS" not in name},
        )

    ADAPTERS[cli] = replace(adapter, launch=launch, expands_mentions=False)
    mock.patch("pipeline.agents.run.masked", nullcontext).start()


def main():
    settings, kind, worktree, script, changes = pickle.load(sys.stdin.buffer)
    sandbox = Sandbox(kind, worktree, worktree.parent / "home", {"DATABASE_TOKEN": "passed-on"})
    if not changes.pop("guarded", True):
        _drop_guards(settings["cli"], sandbox.home)
    reply = failure = None
    with ModelServer(script) as server:
        try:
            reply = run({"base-url": server.url, **settings}, sandbox, **changes)
        except AgentFailed as error:
            failure = {"message": str(error), "transient": error.transient, "cost": error.cost}
    pickle.dump(Outcome(reply, failure, server.requests), sys.stdout.buffer)
