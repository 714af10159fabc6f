"""Spares the stories three costs that tell nothing about them: HTTP, git's listing of refs, and the supervisor.

Each shortcut is only for the ordinary case. While a test intercepts requests they go over the socket, and a command
that has a sandbox or a port gets the supervisor. The tests of those parts, and the benchmarks, take no shortcut.
"""

import json
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from urllib.parse import urlsplit
from weakref import WeakValueDictionary

from pipeline.git import Store
from pipeline.github import transport
from pipeline.sandbox import process, runner
from pipeline.simulator import Request
from pipeline.simulator.service import Service

_simulators = WeakValueDictionary()  # By host and port.
_real_server, _real_send = Service.server.fget, transport._Endpoint.send
_real_tip, _real_fetch_tags = Store.tip, Store.fetch_tags


def take(patch):
    patch.setattr(Service, "server", property(_server))
    patch.setattr(transport._Endpoint, "send", _send)
    patch.setattr(Store, "tip", _tip)
    patch.setattr(Store, "fetch_tags", _fetch_tags)
    patch.setattr(runner, "supervise", _supervise)


def _server(sim):
    url = _real_server(sim)
    _simulators[urlsplit(url).netloc] = sim
    return url


def _untroubled(host):
    """The simulator that listens there, unless a test intercepts its requests."""
    sim = _simulators.get(host)
    return sim if sim and sim._server and sim._server.host == host and not sim.intercept else None


def _send(endpoint, method, path, body, media):
    url = urlsplit(endpoint._requester.base_url)
    if not (sim := _untroubled(url.netloc)):
        return _real_send(endpoint, method, path, body, media)
    headers = {"host": url.netloc, "authorization": f"token {endpoint._requester.auth.token}", "accept": media}
    reply = sim.handle(Request(method, url.path + path, headers, b"" if body is None else json.dumps(body).encode()))
    return transport._Response(reply.status, {name.lower(): str(v) for name, v in reply.headers.items()}, reply.json)


def _refs(store):
    """Those of the store's repository, if the simulator lets its token list them."""
    sim = _untroubled(urlsplit(store.server).netloc)
    if not sim or store.repository != sim.repo:
        return None
    headers = {"authorization": f"Bearer {store.token}", "git-protocol": "version=2"}
    reply = sim.handle(Request("GET", f"/{sim.repo}.git/info/refs?service=git-upload-pack", headers))
    return dict(sim.state.refs[sim.repo]) if reply.status == 200 else None


def _tip(store, repository, branch):
    refs = repository == store.repository and _refs(store)
    return refs.get(f"refs/heads/{branch}") if refs else _real_tip(store, repository, branch)


def _fetch_tags(store):
    refs = _refs(store)
    return {} if refs and not any(ref.startswith("refs/tags/") for ref in refs) else _real_fetch_tags(store)


def _supervise(argv, **options):
    program = shutil.which(argv[0], path=options["env"].get("PATH", ""))
    is_ordinary = program and program.startswith("/") and not (options["wrapper"] or options["sockets"])
    return (_run if is_ordinary else process.supervise)(argv, **options)


def _run(argv, *, folder, env, stdin, seconds, stop, hear, **_):
    with tempfile.TemporaryFile() as source:
        source.write(stdin.encode(errors="replace"))
        source.seek(0)
        pipes = {"stdin": source, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = subprocess.Popen(argv, cwd=folder, env=env, start_new_session=True, **pipes)
    with command:
        output = process._Output(command, hear)
        try:
            timed_out, stopped = process._watch(command, output, seconds, stop)
            if not (timed_out or stopped):
                command.wait(seconds)  # Its output can end a moment before it does.
        finally:
            with suppress(ProcessLookupError):
                os.killpg(command.pid, signal.SIGKILL)
            output.read(process.GRACE_SECONDS)
    code = command.returncode if command.returncode >= 0 else 128 - command.returncode
    return process.Finished(code, output.stdout.text(), output.stderr.text(), timed_out, stopped)
