"""Runs one agent on one prompt."""

import json
import os
import secrets
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pipeline.agents import faults
from pipeline.agents.adapter import Invocation, Launch, Report
from pipeline.agents.answers import last_block
from pipeline.agents.clis import adapter_for, display_name, locate
from pipeline.agents.install import wait_for_cli
from pipeline.agents.logins import key_for, located, model_url
from pipeline.agents.masking import notice, set_aside, to_set_aside
from pipeline.agents.mcp import Servers
from pipeline.agents.meter import Meter
from pipeline.agents.outcomes import AgentFailed, AgentStopped, ModelUnavailable
from pipeline.agents.proxy import KeyProxy
from pipeline.agents.session import Session
from pipeline.agents.telling import Teller
from pipeline.agents.transcript import Part
from pipeline.sandbox import Finished, Sandbox, find_program, never
from pipeline.sandbox.mounts import needed_by
from pipeline.sandbox.ports import free_port, private_socket
from pipeline.sandbox.supervisor import CANNOT_RUN
from pipeline.settings import AgentSettings
from pipeline.settings.clis import CLIS

MAX_PROMPT_BYTES = 4 * 1024 * 1024
UNAVAILABLE = 75  # EX_TEMPFAIL of sysexits.h
# This text keeps the prompt from starting with a slash, which a CLI would run as one of its commands.
OPENING = "Your task follows.\n\n"


class _CannotResume(Exception):
    """The CLI ended before it asked the model."""


class _TakesNoImages(Exception):
    """The model reads only text."""


@dataclass(frozen=True)
class _Run:
    settings: AgentSettings
    task: str
    seconds: float
    stop: Callable[[], bool]
    meter: Meter
    part: Part
    schema: Mapping[str, Any]
    edits: bool
    keys: Mapping[str, str]
    session: Session
    images: Sequence[Path]
    mcp: Mapping[str, Sequence[str]]
    web_tools: bool
    notice: str  # What the agent is told before all else.

    def start(
        self,
        sandbox: Sandbox,
        argv: Sequence[str],
        prompt: str,
        env: Mapping[str, str],
        give_up: Callable[[], bool] = never,
    ) -> Finished:
        env, was_stopped = {**env, "PIPELINE_TASK": self.task}, False

        def stop() -> bool:
            nonlocal was_stopped
            was_stopped = self.stop()
            return was_stopped or give_up()

        finished = sandbox.run(argv, stdin=prompt, seconds=self.seconds, env=env, stop=self.part.with_heartbeat(stop))
        if was_stopped:
            raise AgentStopped(f"{display_name(self.settings)} was stopped.")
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
    keys: Mapping[str, str],
    meter: Meter,
    part: Part,
    stop: Callable[[], bool] = never,
    session: Session | None = None,
    follow_up: str = "",
    images: Sequence[Path] = (),
    mcp: Mapping[str, Sequence[str]] = {},
    web_tools: bool = False,
) -> object | None:
    """Returns the agent's answer, not yet validated: its structured output, or its last fenced block named `block`.

    Without `edits` a CLI gets no editing tools where it allows that. It keeps its shell, to run tests, so
    the caller must still discard the worktree. However the run ends, `meter` has what it used and `part` what it did.

    If `session` holds this agent's earlier conversation, the CLI continues that and gets `follow_up` for `prompt`.
    `images` go with `prompt`, so pass the same ones again. The sandbox must show them at these paths.
    """
    wait_for_cli(settings, stop)
    with tempfile.TemporaryDirectory(prefix="pipeline-agent-", ignore_cleanup_errors=True) as temporary:
        session, worktree = session or Session(Path(temporary)), sandbox.worktree.resolve()
        paths, store = to_set_aside(settings, task, worktree), session.folder.resolve() / "set-aside"
        told = notice(paths, store)
        run = _Run(
            settings, task, seconds, stop, meter, part, schema, edits, keys, session, images, mcp, web_tools, told
        )
        named = _named_files(word for command in (settings.command, *mcp.values()) for word in command)
        sandbox = replace(sandbox, readable=[*sandbox.readable, *named, store])
        with set_aside(paths, worktree, store):
            if settings.cli:
                report = _resume_or_start(run, settings.cli, sandbox, prompt, follow_up)
            else:
                report = _run_command(run, sandbox, prompt)
    return last_block(report.text, block) if report.structured is None else report.structured


def _named_files(arguments: Iterable[str]) -> list[Path]:
    words = [word for argument in arguments for word in (argument, argument.partition("=")[2])]
    return [path for word in words if os.path.exists(word) for path in needed_by(Path(word))]  # noqa: PTH110


def _run_command(run: _Run, sandbox: Sandbox, prompt: str) -> Report:
    argv = [*run.settings.command]
    # The Python that `setup` puts first on PATH would load a pull request's `sitecustomize.py` into its reviewer.
    if run.task == "review" and "/" not in argv[0]:
        argv[0] = str(find_program(argv[0]) or argv[0])
    own = replace(sandbox, hear=lambda lines, _: run.part.output(lines))
    run.meter.bypasses_proxy = True
    env = {
        "PIPELINE_IMAGES": json.dumps([str(image) for image in run.images]),
        "PIPELINE_MCP": json.dumps(dict(run.mcp)),
    }
    finished = run.start(own, argv, run.notice + prompt, env)
    if finished.timed_out:
        raise faults.timed_out(run.settings, run.seconds)
    if not finished.code:
        return Report(finished.stdout)
    said = faults.excerpt(finished.stderr or finished.stdout)
    if finished.code == UNAVAILABLE:
        message = f"The agent `{argv[0]}` says that its model is unavailable (exit status {UNAVAILABLE})."
        raise ModelUnavailable(f"{message} This may pass; try again later.\n{said}".strip())
    missing = finished.code == CANNOT_RUN
    remedy = " Install the program, or correct the agent's `command`." if missing else ""
    message = f"The agent `{argv[0]}` failed with exit status {finished.code}.{remedy}\n{said}"
    raise AgentFailed(message.strip(), transient=not missing)


def _resume_or_start(run: _Run, name: str, sandbox: Sandbox, prompt: str, follow_up: str) -> Report:
    conversation, began = run.session.conversation_of(run.settings), time.monotonic()
    resume = conversation if follow_up else None
    try:
        if resume:
            run.part.action("Continues its earlier conversation.")
        return _run_cli(run, name, sandbox, follow_up if resume else prompt, resume)
    except _CannotResume:
        run.part.action("That conversation could not be loaded, so it starts afresh.")
    except _TakesNoImages:
        run.part.action("The model takes no images, so it starts afresh without them.")
        run = replace(run, images=())
    return _resume_or_start(replace(run, seconds=run.seconds - (time.monotonic() - began)), name, sandbox, prompt, "")


def _run_cli(run: _Run, name: str, sandbox: Sandbox, prompt: str, resume: str | None = None) -> Report:
    cli, adapter, settings, worktree = CLIS[name], adapter_for(name), located(run.settings), sandbox.inside
    if len(prompt.encode(errors="replace")) > MAX_PROMPT_BYTES:
        raise AgentFailed(f"The prompt is over {MAX_PROMPT_BYTES} bytes. Split the change.", transient=False)
    proxy = replace(_proxy(settings, run.keys), meter=run.meter, web_tools=run.web_tools)
    teller = Teller(adapter.tell, run.part, worktree)
    program, session = locate(name), run.session
    prompt = run.notice + OPENING + prompt
    if mark := cli.mention_mark:
        prompt, proxy.placeholders = prompt.replace(mark, session.placeholder), {session.placeholder: mark}
    _require_room(name, prompt)
    port = free_port(sandbox.service_ports)
    folder = session.renew_cli_folder(keep=adapter.CONVERSATION_FILES if resume else None)
    servers = Servers(run.mcp, folder)
    invocation = Invocation(
        settings=settings,
        schema=run.schema,
        edits=run.edits,
        worktree=worktree,
        folder=folder,
        proxy_url=f"http://127.0.0.1:{port}",
        dummy_key=proxy.dummy_key,
        prompt=prompt,
        images=run.images,
        servers=servers.write_scripts(),
        passed_env=sandbox.passed_env,
        is_confined=sandbox.kind != "none",
        resume=resume,
    )
    launch: Launch = adapter.launch(invocation)
    launch.write_files(folder)
    proxy.amend = launch.amend
    with private_socket(proxy.serve) as socket_path:
        own = replace(
            sandbox,
            readable=[*sandbox.readable, *(path for part in program for path in needed_by(part))],
            writable=[*sandbox.writable, folder],
            sockets={**sandbox.sockets, port: socket_path},
            hear=teller.hear,
        )
        env = {**launch.env, "NO_PROXY": "127.0.0.1,localhost", "no_proxy": "127.0.0.1,localhost"}
        argv = servers.around([*map(str, program), *launch.arguments])
        try:
            finished = run.start(
                own, argv, launch.stdin, env, give_up=lambda: proxy.is_over_budget or proxy.refusals.should_give_up
            )
        finally:
            teller.end_message()
            session.remember(settings, teller.conversation if proxy.requests_sent else None)
            _tell_of_troubles(run.part, proxy, servers)
    if resume and not (proxy.requests_sent or proxy.is_over_budget or finished.timed_out):
        raise _CannotResume
    report: Report = adapter.read(finished)
    if report.error is None:
        return report
    if run.images and proxy.refusals.reads_only_text:
        raise _TakesNoImages
    raise _failure(run, proxy, finished, report)


def _require_room(name: str, prompt: str) -> None:
    cli = CLIS[name]
    if cli.max_prompt_chars and len(prompt) > cli.max_prompt_chars:
        limit = f"{cli.title} takes a prompt of at most {cli.max_prompt_chars:,} characters"
        raise AgentFailed(f"{limit}, and this one is longer. Split the change, or use another agent.", transient=False)


def _tell_of_troubles(part: Part, proxy: KeyProxy, servers: Servers) -> None:
    for denial in dict.fromkeys(list(proxy.denials)):
        part.action(f"Key proxy: {denial}")
    for name, said in servers.failures():
        part.action(f"The MCP server `{name}` did not start. Check its command in `mcp`, and the hosts in `network`.")
        part.detail(said, faults.MAX_EXCERPT_CHARS)


def _failure(run: _Run, proxy: KeyProxy, finished: Finished, report: Report) -> AgentFailed:
    refusal = proxy.refusals.last
    if proxy.is_over_budget:
        return faults.out_of_budget(run.settings)
    if proxy.denials and not proxy.requests_sent:
        return AgentFailed(
            f"{display_name(run.settings)} could not ask the model. {proxy.denials[-1]}", transient=False
        )
    if refusal and (refusal.is_outage or not finished.timed_out):  # An outage may have taken the time.
        return faults.refused(run.settings, refusal)
    if finished.timed_out:
        return faults.timed_out(run.settings, run.seconds)
    return faults.crashed(run.settings, report.error or "", code=finished.code, requests_sent=proxy.requests_sent)


def _proxy(settings: AgentSettings, keys: Mapping[str, str]) -> KeyProxy:
    return KeyProxy(
        model_url(settings), settings.wire_format, key_for(settings, keys), f"dummy-{secrets.token_hex(16)}"
    )
