"""Which hosts each kind of run may reach. Only what maintainers have merged gets the job's whole network."""

import re
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cached_property

from pipeline.exchange import manifests
from pipeline.protocol.orders import MAX_REFUSED_HOSTS
from pipeline.sandbox import Sandbox
from pipeline.sandbox.gateway import LOOPBACK, Address, Gateway, remedy
from pipeline.sandbox.runner import FIRST_UNPRIVILEGED_PORT
from pipeline.work.job import Job

_URL = re.compile(rb"\bhttp(s?)://(?:[^\s/@\"']*@)?([\w.-]{1,253})(?::(\d{1,5}))?", re.I)


class Network:
    """Each context manager yields the sandbox with the network of one kind of run."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self.refused: list[str] = []
        # A proxy slows `setup`, and a triage or a review seldom sets up a change.
        self.notes_hosts = job.shelf.is_shared or job.order.task.outcome == "changed"

    @property
    def _reached(self) -> set[Address]:
        """The hosts that the base's `setup` has reached."""
        reached: set[Address] = self._job.kept.setdefault("hosts", set())
        return reached

    @property
    def is_open(self) -> bool:
        return "*" in self._job.config.network

    @contextmanager
    def for_base(self, job: Job, sandbox: Sandbox) -> Iterator[Sandbox]:
        """The job's network. The gateway only notes the hosts, so that we need no list of registries."""
        gateway = Gateway(lambda address: True, job.passed_env, self._reached)
        yield replace(sandbox, has_network=True, gateway=gateway if self.notes_hosts and not self.is_open else None)

    @contextmanager
    def for_change(self, job: Job, sandbox: Sandbox) -> Iterator[Sandbox]:
        """Yields the sandbox for `setup` and `fix.lock` on any tree but the base."""

        def allows(address: Address) -> bool:
            return address in self._reached or self._is_listed(address) or address in self._named_in_lock_files

        # Programs use no proxy for the loopback address, so a mirror there is reached as a service is.
        mirrors = [port for host, port in self._reached if host in LOOPBACK and _is_served(port)]
        with self._only(allows, job, sandbox) as limited:
            yield replace(limited, service_ports=sorted({*sandbox.service_ports, *mirrors}))

    @contextmanager
    def for_agent(self, job: Job, sandbox: Sandbox) -> Iterator[Sandbox]:
        with self._only(self._is_listed, job, sandbox) as limited:
            yield limited

    @contextmanager
    def _only(self, allows: Callable[[Address], bool], job: Job, sandbox: Sandbox) -> Iterator[Sandbox]:
        if self.is_open:  # gate: network-closed
            yield replace(sandbox, has_network=True)
            return
        limited = replace(sandbox, gateway=Gateway(allows, job.passed_env))
        try:
            yield limited
        finally:
            if said := refusals(limited):
                job.transcript.say(said)
            self.refused += (job.clean(host) for host in _refused(limited) if host not in self.refused)

    def _is_listed(self, address: Address) -> bool:
        """Whether `network` names the host. No pattern stands for the job's own ports."""
        patterns = self._job.config.network
        return (
            address[0] in patterns
            if address[0] in LOOPBACK
            else any(fnmatchcase(address[0], each) for each in patterns)
        )

    @cached_property
    def _named_in_lock_files(self) -> set[Address]:
        store, commit = self._job.store, self._job.order.trusted  # gate: base-lock-files
        paths = [entry.path for entry in store.entries(commit) if manifests.is_lock_file(entry.path)]
        urls = {url for content in store.read(commit, paths).values() for url in _URL.findall(content)}
        return {(host.decode().lower(), int(port or (443 if secure else 80))) for secure, host, port in urls}


def refusals(sandbox: Sandbox) -> str:
    """Names the hosts that commands in this sandbox were refused, with the line that would allow them."""
    hosts = _refused(sandbox)
    return f"A connection to {', '.join(hosts)} was refused. {remedy(hosts)}" if hosts else ""


def _refused(sandbox: Sandbox) -> list[str]:
    return sorted(sandbox.gateway.refused)[:MAX_REFUSED_HOSTS] if sandbox.gateway else []


def _is_served(port: int) -> bool:
    """Whether the port is one of the job's, and not of a server that `setup` itself had started."""
    with suppress(OSError), socket.create_connection(("localhost", port), 1):
        return port >= FIRST_UNPRIVILEGED_PORT
    return False
