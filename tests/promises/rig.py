"""A world that is fast enough for thousands of runs. It opens no socket and starts no agent.

Real: the engine, the rules, the GitHub client down to its retries, the store's reading of git's answers, and the
search for what a repair changes beyond an approval.
Stand-ins: HTTP, git's network commands, and the work phase with its exchange of files.
"""

import gc
import hashlib
import json
import subprocess
from dataclasses import dataclass, field, replace
from unittest.mock import patch

from pipeline.engine.engine import Engine
from pipeline.engine.observer import Observer
from pipeline.exchange import carry_over, terms
from pipeline.git import Store
from pipeline.git.command import run_git
from pipeline.git.objects import Objects
from pipeline.git.patches import diff_checksum, presence
from pipeline.github import GitHub, transport
from pipeline.github.failures import Broken, Moved
from pipeline.protocol import orders
from pipeline.settings import parse_config
from pipeline.simulator import LostReply, Reply, Request, Simulator, refs
from tests.promises import issues
from tests.promises.past import Past
from tests.promises.witness import Process, read_now
from tests.world import World

ORIGIN = "http://simulator.invalid"
LONGEST_TIMELINE = 150  # A story leaves about 30 entries.
LONGEST_HISTORY = 1500  # An edit of a card adds to this alone.

gc.set_threshold(100_000)  # As in tests/conftest.py, which the campaigns do not load.


class Wire:
    """One worker's line to the simulator. `pause` is called before each request, with whether it writes."""

    def __init__(self, world, token, pause):
        self.sim, self.witness, self.token, self.pause = world.sim, world.witness, token, pause
        self.last_read, self.reading, self.access = None, False, None

    def send(self, method, target, body=b"", answer=None):
        headers = {"host": ORIGIN.partition("//")[2], "authorization": f"Bearer {self.token}"}
        request = Request(method, target, headers, body)
        self.pause(request)
        longest = max(len(thread.timeline) for thread in self.sim.state.threads.values())
        assert longest < LONGEST_TIMELINE and len(self.sim.history) < LONGEST_HISTORY, (
            "Promise 5: the pipeline writes without end."
        )
        self.last_read = read_now(self.sim) if self.reading else self.last_read
        lists_access = "/collaborators?" in target  # A look-up of one person says nothing about the others.
        self.access = len(self.sim.history) if lists_access else self.access
        self.last_read = self.last_read and replace(self.last_read, access=self.access)
        with self.witness.writing(self.sim, self.last_read):
            if answer:
                return self.sim.intercept(request, answer) if self.sim.intercept else answer()
            reply = self.sim.handle(request)
        self.reading = self.reading and reply.status != 200
        return reply


class _Endpoint:
    def __init__(self, wire, url):
        self.wire, self.prefix = wire, url.removeprefix(ORIGIN)

    def send(self, method, path, body, media):
        try:
            reply = self.wire.send(method, self.prefix + path, b"" if body is None else json.dumps(body).encode())
        except LostReply:
            raise Broken("There was no reply.", 0, "no reply") from None
        return transport._Response(reply.status, {k.lower(): v for k, v in reply.headers.items()}, reply.json)


class _Transport(transport.Transport):
    def __init__(self, wire, sleep):
        with patch.object(transport, "_Endpoint", lambda url, *_: _Endpoint(wire, url)):
            super().__init__(ORIGIN, f"{ORIGIN}/graphql", wire.token, sleep)
        self.wire = wire

    def tail(self, path, size):
        try:
            self.rest("GET", path)
        except Moved as redirect:
            return self.wire.sim.request(None, "GET", redirect.location.removeprefix(ORIGIN)).body[-size:].decode()
        return ""


class _GitHub(GitHub):
    def read(self, *arguments, **options):
        self.transport.wire.reading = True
        return super().read(*arguments, **options)

    def perform(self, write):
        try:
            return super().perform(write)
        finally:
            self.transport.wire.last_read = None  # A read covers one write.


class _Store(Store):
    """Answers as git would. The lease and the simulator's own rules on who may move a ref decide a push."""

    def __init__(self, wire, folder):
        super().__init__(folder, ORIGIN, wire.sim.repo, wire.token)
        self.wire, self.held = wire, set()

    def attempt(self, command, *arguments, **_):
        if command == "cat-file":
            return _exit(command, 0 if arguments[-1] in self.held else 1)
        assert command in ("ls-remote", "push"), f"the rig does not play git {command}"
        repository, ref = arguments[-2].removeprefix(f"{ORIGIN}/").removesuffix(".git"), arguments[-1]
        if repository not in self.wire.sim.state.refs:
            return _exit(command, 128, errors="remote: Repository not found.")
        try:
            if command == "push":
                return self._push(repository, *ref.split(":"), lease=arguments[1].rpartition(":")[2])
            reply = self.wire.send("GET", f"/{repository}.git/info/refs", answer=lambda: Reply(200))
        except LostReply:
            return _exit(command, 128, errors="fatal: the remote end hung up unexpectedly")
        tip = self.wire.sim.state.refs[repository].get(ref)
        return _failed(command, reply) or _exit(command, 0, f"{tip}\t{ref}\n" if tip else "")

    def presence(self, change, commit):
        """Real git, on the simulator's own objects."""
        return presence(_Objects(self.wire.sim.hub.objects), change, commit)

    def diff_checksum(self, diff):
        return diff_checksum(_Objects(self.wire.sim.hub.objects), diff.head, diff.base_tip)

    def _push(self, repository, commit, ref, lease):
        sim = self.wire.sim
        who = sim.state.tokens[self.token]
        if commit and commit not in self.held:
            return _exit("push", 1, errors=f"fatal: bad object {commit}")

        def answer():
            current = sim.state.refs[repository].get(ref, "")
            if not refs.may_push(sim.hub, who, repository):
                return Reply(403)
            if current != lease and not (commit and current == commit):
                return Reply(200, "[rejected] (stale info)")
            if reason := refs.objection(sim.hub, who, repository, ref, commit or None):
                return Reply(200, f"[remote rejected] ({reason})")
            refs.move(sim.hub, who.login, repository, ref, commit or None)
            return Reply(200)

        try:
            reply = self.wire.send("POST", f"/{repository}.git/git-receive-pack", b"pack", answer)
        finally:
            self.wire.last_read = None
        return _failed("push", reply) or _exit("push", bool(reply.json), f"!\t{commit}:{ref}\t{reply.json}\n")


def _exit(command, status, output="", errors=""):
    return subprocess.CompletedProcess(["git", command], status, output.encode(), errors.encode())


def _failed(command, reply):
    said = f"error: RPC failed; HTTP {reply.status} curl 22 The requested URL returned error: {reply.status}"
    return _exit(command, 128, errors=said) if reply.status != 200 else None


@dataclass(frozen=True)
class _Engine(Engine):
    moves: dict = field(default_factory=dict)
    serial: bool = False

    def worker(self):
        return replace(super().worker(), is_alone=self.serial)

    def work(self, order, worker):
        wire = self.observer.store.wire
        _judge_order(wire, order)
        wire.pause(None)

    def deliver(self, order, sha256, worker):
        result = orders.Result(order=sha256, outcome=_outcome(self.observer.store, order, self.moves), cost=0.01)
        return worker.having_finished(order, result)


def _judge_order(wire, order):
    """No history holds what an agent was told, so that is judged here."""
    read = wire.last_read or read_now(wire.sim)
    past = Past(wire.sim, wire.witness, read.end, read.unseen)
    pull = past.item(order.number).pull
    number = past.issue_of(pull.head_ref) if pull else order.number
    fault = number and issues.overheard(past.item(number), order.task, [passage.text for passage in order.passages])
    assert not fault, f"Promise {fault[0]}: the {order.task} of #{order.number} was ordered, though {fault[1]}."


def _outcome(store, order, moves):
    """What the scripted agent's last move for the task would come to."""
    move = moves.get(order.task, [{}])[-1]
    answer = move.get("answer", {})
    if order.patch:
        return _patched(store, order, move)
    if order.task == "review":
        return _review(store.wire, order, move)
    if move.get("exit"):
        return orders.Failed(why="The model did not answer.")
    if order.task in ("checks", "premerge"):
        return _commands(store.wire, order)
    if order.task == "triage":
        return orders.Triaged(category=answer["class"], **{k: v for k, v in answer.items() if k != "class"})
    if order.task in ("notes", "diagnose", "ask"):
        return orders.Wrote(text=answer.get("notes") or answer["summary"])
    return _change(store, order, move)


def _commands(wire, order):
    """Every command fails on a commit that holds broken.txt."""
    status = 1 if wire.sim.hub.objects.find(order.commit, "broken.txt") else 0
    entries = [entry for entry in getattr(parse_config(order.settings), order.task) if entry.run]
    wire.witness.commands += [Process(len(wire.sim.history), order.commit, status, entry.run) for entry in entries]
    return orders.Ran(outcomes=[orders.CommandOutcome(name=entry.name, passed=not status) for entry in entries])


def _review(wire, order, move):
    git, findings = wire.sim.hub.objects, move.get("answer")
    if "until" in move:
        findings = [] if git.find(order.commit, move["until"]) else move["findings"]
    printed = move.get("say", "") if findings is None else f"```review\n{json.dumps(findings)}\n```"
    wire.witness.reviews.append(Process(len(wire.sim.history), order.commit, move.get("exit", 0), printed))
    if move.get("exit"):
        return orders.Failed(why="The model did not answer.")
    if findings is None:
        return orders.Failed(why="The reply has no `review` block.", cause="answer")
    inline = [index for index, found in enumerate(findings) if "line" in found]
    diff = hashlib.sha256(git.commit(order.commit).tree.encode()).hexdigest()
    return orders.Reviewed(findings=findings, on_changed_lines=inline, diff_id=diff)


def _patched(store, order, move):
    """git's revert or cherry-pick of a squash or a merge commit. An agent resolves a cherry-pick's conflict only."""
    hub, merge, is_revert = store.wire.sim.hub, order.patch.merge, order.patch.task == "revert"
    git, signature = hub.objects, hub.signature("github-actions[bot]")
    onto, before = git.commit(order.commit).tree, git.parents(merge)[0]
    if is_revert:
        tree = git.merged_tree(
            order.commit, git.write_commit(git.commit(before).tree, [merge], signature, signature, "-")
        )
    else:
        tree = git.merged_tree(git.write_commit(onto, [before], signature, signature, "-"), merge)
    message = f"Revert\n\nThis reverts commit {merge}." if is_revert else f"Pick\n\n(cherry picked from commit {merge})"
    if not tree and order.agent and not is_revert:
        tree = git.edit(onto, {path: text.encode() for path, text in move["files"].items()})
        message += "\n\nPP-Agent: writer|default|default"
    if tree in (None, onto):
        return orders.GaveUp(reason="not-reproducible" if tree else "needs-choice", summary="It cannot be applied.")
    commit = git.write_commit(tree, [order.commit], signature, signature, message)
    store.held.add(commit)
    return orders.Changed(commit=commit, title=message.partition("\n")[0], summary="Clean.")


def _change(store, order, move):
    hub, answer = store.wire.sim.hub, move.get("answer", {"status": "completed", "title": "Merge", "summary": "Clean."})
    git, merging = hub.objects, order.merge_base or order.task == "update"
    start = git.commit(order.commit).tree
    merged = git.merged_tree(order.base, order.commit) if merging else None
    if answer["status"] != "completed" or (order.task == "update" and not merged):
        return orders.GaveUp(reason=answer.get("reason", "scope"), summary=answer["summary"])
    files = {path: text.replace("{n}", str(order.lease)).encode() for path, text in move.get("files", {}).items()}
    if merging and not merged:
        start = _Objects(git).merge(order.commit, order.base).tree
    tree = merged or git.edit(start, files)
    if order.base in git.ancestors(order.commit) if merging else tree == start:
        return orders.GaveUp(reason="scope", summary="There is nothing to change.")
    signature = hub.signature("github-actions[bot]")
    message = "\n\n".join([answer["title"], "\n".join([*order.trailers, "PP-Agent: writer|default|default"])])
    commit = git.write_commit(tree, [order.commit, order.base][: 1 + merging], signature, signature, message)
    store.held.add(commit)
    said = {"title": answer["title"], "summary": answer["summary"], "option": answer.get("option")}
    said["remaining"] = answer.get("remaining", "")
    return orders.Changed(commit=commit, differences=_differences(git, order, tree), **said)


class _Objects(Objects):
    """The simulator's own objects. It runs git once for each distinct command."""

    def __init__(self, git):
        super().__init__(git.folder)
        self.simulated = git

    def attempt(self, *arguments, **options):
        if any(options.values()):
            return run_git(self.simulated.folder, *arguments, **options)
        return self.simulated.git(*arguments)


def _differences(git, order, tree):
    """The product's own finding, as the trusted job would make it. The judge makes another."""
    if not carry_over.applies(order):
        return ()
    objects = _Objects(git)
    return carry_over.differences(
        order, parse_config(order.settings), objects, terms.starting_point(order, objects), tree
    )


class _Remembering(Simulator):
    """Gives the same answer to the same GraphQL read for as long as nothing has happened."""

    _answered = (0, None)  # The length of the history, and the answers that hold while it stays so.

    def _metered(self, who, request):
        if request.kind != "graphql" or request.write or self.state.rate_limits or self.state.lags:
            return super()._metered(who, request)
        if self._answered[0] != len(self.history):
            self._answered = len(self.history), {}
        known, key = self._answered[1], (request.token, request.body)
        if key in known:
            return Reply(200, known[key])
        reply = super()._metered(who, request)
        if "errors" not in reply.json:
            known[key] = reply.json
        return reply


class FastWorld(World):
    serial = False  # Whether its workers are told that steps run one at a time, as in the workflows that `init` writes.

    def __init__(self, folder, settings=None, files=None, token="bot", **simulator):
        super().__init__(folder, settings, files, token, **simulator)
        self.sim = _Remembering._around(self.sim.state, self.sim.hub.objects)
        self.sim.keep_log = False

    def _watch_processes(self):
        """None is started: the stand-in for the work tells the witness."""

    def script(self, **moves):
        self.moves = {**self.moves, **moves}

    def environ(self, token=None, **more):
        return {"PIPELINE_EXCHANGE": str(self.folder), **more}

    def engine(self, token=None, wait=False, pause=lambda request: None, **environ):
        wire = Wire(self, token or self.token, pause)
        github = _GitHub(self.sim.repo, ORIGIN, wire.token, _Transport(wire, self.sim.advance))
        observer, environ = Observer(github, _Store(wire, self.folder)), self.environ(**environ)
        options = {"wait_for_workflows": wait, "moves": self.moves, "serial": self.serial}
        return _Engine(observer, self.folder, environ, self.sim.advance, **options)

    def clone(self):
        twin = object.__new__(type(self))
        twin.__dict__ = {**vars(self), "sim": self.sim.clone(), "witness": self.witness.copy()}
        twin.settings, twin.sim.keep_log = dict(self.settings), False
        return twin
