"""Runs one agent on one prompt."""

import os
import secrets
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pipeline.agents.adapter import Adapter, Invocation, Report
from pipeline.agents.answers import last_block
from pipeline.agents.clis import ADAPTERS, display_name, key_name, locate
from pipeline.agents.faults import excerpt, failure
from pipeline.agents.masking import masked
from pipeline.agents.outcomes import AgentFailed, AgentStopped, Reply
from pipeline.agents.proxy import KeyProxy
from pipeline.config import AgentSettings
from pipeline.sandbox import Finished, Sandbox, never
from pipeline.sandbox.mounts import needed_by
from pipeline.sandbox.ports import free_port, private_socket
from pipeline.sandbox.supervisor import CANNOT_RUN

PROMPT_LIMIT = 4 * 1024 * 1024
# Our own words also have to come first: a prompt that starts with a slash is run as a command of the CLI.
OPENING = (
    "Agent configuration, such as AGENTS.md, is hidden while you work, so git may list it as deleted. "
    "It is restored afterwards and cannot be changed. Your task follows.\n\n"
)


@dataclass(frozen=True)
class _Run:
    settings: AgentSettings
    task: str
    seconds: float
    stop: Callable[[], bool]

    def start(self, sandbox: Sandbox, argv: Sequence[str], prompt: str, env: Mapping[str, str]) -> Finished:
        env = {**env, "PIPELINE_TASK": self.task}
        with masked(sandbox.worktree):
            finished = sandbox.run(argv, stdin=prompt, seconds=self.seconds, env=env, stop=self.stop)
        name = display_name(self.settings)
        if finished.stopped:
            raise AgentStopped(f"{name} was stopped.")
        if finished.timed_out:
            cure = "If it needs longer, raise `limits.agent-minutes`."
            raise AgentFailed(f"{name} timed out after {self.seconds:.0f} seconds. {cure}", transient=True)
        return finished


def run_agent(
    settings: AgentSettings,
    sandbox: Sandbox,
    *,
    task: str,
    prompt: str,
    schema: Mapping[str, Any],
    block: str,
    edits: bool,
    seconds: float,
    budget_usd: float | None,
    keys: Mapping[str, str],
    stop: Callable[[], bool] = never,
) -> Reply:
    """The agent's reply. Its answer is the CLI's structured output, or else the last fenced block named `block`.

    Without `edits` a CLI gets no editing tools where it allows that. It keeps its shell, to run tests, so
    the caller must still discard the worktree.
    """
    run = _Run(settings, task, seconds, stop)
    if settings.cli:
        report = _run_cli(run, settings.cli, sandbox, prompt, schema, edits, budget_usd, keys)
    else:
        report = _run_command(run, sandbox, prompt)
    answer = last_block(report.text, block) if report.structured is None else report.structured
    return Reply(answer, report.text, report.cost)


def _run_command(run: _Run, sandbox: Sandbox, prompt: str) -> Report:
    argv = run.settings.command
    words = [word for argument in argv for word in (argument, argument.partition("=")[2])]
    named = [path for word in words if os.path.exists(word) for path in needed_by(Path(word))]  # noqa: PTH110
    finished = run.start(replace(sandbox, readable=[*sandbox.readable, *named]), argv, prompt, {})
    if not finished.code:
        return Report(finished.stdout)
    missing = finished.code == CANNOT_RUN
    cure = " Install the program, or correct the agent's `command`." if missing else ""
    said = excerpt(finished.stderr or finished.stdout)
    message = f"The agent `{argv[0]}` failed with exit status {finished.code}.{cure}\n{said}"
    raise AgentFailed(message.strip(), transient=not missing)


def _run_cli(
    run: _Run,
    cli: str,
    sandbox: Sandbox,
    prompt: str,
    schema: Mapping[str, Any],
    edits: bool,
    budget_usd: float | None,
    keys: Mapping[str, str],
) -> Report:
    adapter, settings = ADAPTERS[cli], run.settings
    if len(prompt.encode(errors="replace")) > PROMPT_LIMIT:
        raise AgentFailed(f"The prompt is over {PROMPT_LIMIT} bytes. Split the change.", transient=False)
    proxy = _proxy(adapter, settings, keys)
    program = locate(cli)
    if adapter.expands_mentions:
        placeholder = f"_{secrets.token_hex(4)}_"
        prompt, proxy.placeholders = prompt.replace("@", placeholder), {placeholder: "@"}
    port = free_port(sandbox.service_ports)
    with (
        tempfile.TemporaryDirectory(prefix="pipeline-agent-", ignore_cleanup_errors=True) as temporary,
        private_socket(proxy.serve) as socket_path,
    ):
        folder, url = Path(temporary).resolve(), f"http://127.0.0.1:{port}"
        invocation = Invocation(
            settings, schema, edits, budget_usd, sandbox.worktree.resolve(), folder, url, proxy.dummy_key
        )
        launch = adapter.launch(invocation)
        for name, text in launch.files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8")
        own = replace(
            sandbox,
            readable=[*sandbox.readable, *(path for part in program for path in needed_by(part))],
            writable=[*sandbox.writable, folder],
            sockets={port: socket_path},
        )
        env = {**launch.env, "NO_PROXY": "127.0.0.1,localhost", "no_proxy": "127.0.0.1,localhost"}
        finished = run.start(own, [*map(str, program), *launch.arguments], OPENING + prompt, env)
    report = adapter.read(finished)
    if report.error is None:
        return report
    raise failure(settings, report, code=finished.code, requests_sent=proxy.requests_sent, refusal=proxy.refusal)


def _proxy(adapter: Adapter, settings: AgentSettings, keys: Mapping[str, str]) -> KeyProxy:
    if settings.auth == "oauth" and settings.cli != "claude":
        cure = "Use `auth: api-key`, or `auth: bearer` with a gateway's `base-url`."
        raise AgentFailed(f"{adapter.title} cannot use `auth: oauth`. {cure}", transient=False)
    name = key_name(settings) or ""
    key = keys.get(name, "").strip()
    if not key:
        cure = "Add it as a repository secret and pass it to the agent's job; on a laptop, export it."
        raise AgentFailed(f"{adapter.title} needs {name}, which is not set. {cure}", transient=False)
    if not (key.isascii() and key.isprintable()):
        raise AgentFailed(f"{name} holds a line break or another stray character. Set it again.", transient=False)
    return KeyProxy(
        base_url=settings.base_url or adapter.base_url,
        endpoints=adapter.endpoints,
        header=adapter.key_header if settings.auth == "api-key" else "authorization",
        key=key,
        dummy_key=f"dummy-{secrets.token_hex(16)}",
    )
