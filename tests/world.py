"""A repository on the simulator, with people, scripted agents and the pipeline. Stories are told with it."""

import json
import marshal
import os
import re
import subprocess
import sys
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from unittest.mock import patch

import yaml

from pipeline.engine.driver import run_here
from pipeline.engine.engine import Engine
from pipeline.engine.observer import Observer
from pipeline.git import Store
from pipeline.github import connect
from pipeline.simulator import Request, Simulator
from tests.promises.processes import watch_processes
from tests.promises.witness import Witness

AGENT = Path(__file__).with_name("scripted_agent.py")
TRIAGE = "The answer is off by one.\n\n<!-- pp:triage -->"
DEPLOY = """\
name: Deploy
run-name: Deploy ${{ inputs.pipeline-id }}
on:
  workflow_dispatch:
    inputs: {sha: {required: true}, pipeline-id: {}, notes: {}, publish: {}}
jobs: {deploy: {runs-on: ubuntu-latest, steps: [{run: "true"}]}}
"""
FILES = {"app.txt": "41\n", ".github/workflows/deploy.yml": DEPLOY}


def completed(files, title="Give the right answer", summary="It was off by one."):
    """A move of the writing agent. `{n}` in a file's text counts the calls for that task."""
    return {"files": files, "answer": {"status": "completed", "title": title, "summary": summary}}


def finding(severity="P1", title="The answer has no unit", **more):
    return {"severity": severity, "title": title, "body": "A reader cannot tell what it counts.", **more}


def reviewed(*findings):
    return {"answer": list(findings)}


MOVES = {
    "triage": [{"answer": {"class": "bug", "route": "ready-fix", "plan": "Add one."}}],
    "fix": [completed({"app.txt": "42\n"})],
    "rework": [completed({"rework.txt": "round {n}\n"}, "Name the unit")],
    "repair": [completed({"repair.txt": "round {n}\n"}, "Mend the check")],
    "review": [reviewed()],
    "notes": [{"answer": {"notes": "The answer is right now."}}],
    "diagnose": [{"answer": {"summary": "The disk was full."}}],
    "ask": [{"answer": {"summary": "It counts from zero."}}],
}


@dataclass(frozen=True)
class _Engine(Engine):
    during: dict = field(default_factory=dict)

    def work(self, order, worker):
        self.during.pop(order.task, lambda: None)()
        with patch.dict(os.environ, PATH=self.environ["PATH"]):  # The shell is looked for on this process's own PATH.
            super().work(order, worker)


class _Store(Store):
    """Asks for a branch's tip without starting git, which takes a sixth of a story. Real git meets every trouble."""

    def __init__(self, sim, *arguments):
        super().__init__(*arguments)
        self.sim = sim

    def tip(self, repository, branch):
        if self.sim.intercept or repository != self.sim.repo:
            return super().tip(repository, branch)
        headers = {"authorization": f"Bearer {self.token}", "git-protocol": "version=2"}
        reply = self.sim.handle(Request("GET", f"/{repository}.git/info/refs?service=git-upload-pack", headers))
        return self.sim.tip(branch) if reply.status == 200 else super().tip(repository, branch)


class World:
    """`settings` are laid over a small default. The clock is frozen, and a sleep moves it.

    A `sim` may bring a history along. No witness saw its reviews and checks, so the judge believes their records.
    """

    def __init__(self, folder, settings=None, files=None, token="bot", sim=None, **simulator):
        self.folder, self.token = folder, token
        folder.mkdir(parents=True, exist_ok=True)
        self.moves = dict(MOVES)
        self.script()
        self.during = {}  # By task: what happens, once, while that work is under way.
        self._stores = count()
        self.witness = Witness(unwatched=len(sim.history) if sim else 0)
        self.judged = True  # A story that breaks a promise on purpose turns this off.
        self.settings = {
            "agents": {
                name: {"command": [sys.executable, "-SI", str(AGENT), str(folder), name]}
                for name in ("writer", "critic")
            },
            "sandbox": "none",
            "deploy": [{"workflow": "deploy.yml"}],
            **(settings or {}),
        }
        files = {**FILES, ".github/pipeline.yml": yaml.safe_dump(self.settings, sort_keys=False), **(files or {})}
        self.sim = sim or Simulator("acme/demo", files=files, frozen=True, **simulator)
        self._watch_processes()

    def _watch_processes(self):
        self._bin = watch_processes(self.sim, self.witness, self.folder)

    # The agents.

    def script(self, **moves):
        """For each task a list of moves; the last repeats. A move has `files`, `shell`, `say`, `answer`, `exit`."""
        self.moves.update(moves)
        written = {task: [_with_answer_as_text(move) for move in moves] for task, moves in self.moves.items()}
        (self.folder / "moves").write_bytes(marshal.dumps(written))

    def calls(self, task=None):
        file = self.folder / "calls"
        lines = file.read_text().splitlines() if file.exists() else []
        calls = [marshal.loads(bytes.fromhex(line.split()[1])) for line in lines]
        return [call for call in calls if task in (None, call["task"])]

    def configure(self, **settings):
        self.settings.update(settings)
        self.sim.commit(self.default_branch, {".github/pipeline.yml": yaml.safe_dump(self.settings, sort_keys=False)})

    # The pipeline.

    def environ(self, token=None, **more):
        path = os.pathsep.join([str(self._bin), os.environ["PATH"]])
        return {"PATH": path, "XDG_CACHE_HOME": str(self.folder / "cache"), **self.sim.env(token or self.token), **more}

    def engine(self, token=None, wait=False, **environ):
        """A new one remembers nothing of earlier runs."""
        environ, folder = self.environ(token, **environ), self.folder / f"run-{next(self._stores)}"
        github = connect(environ, sleep=self.sim.advance)
        store = _Store(self.sim, folder / "store", github.server, github.name, github.token)
        self.witness.watch(self.sim, github, store)
        self.witness.workflows.add(environ.get("GITHUB_WORKFLOW", ""))
        observer = Observer(github, store)
        options = {"wait_for_workflows": wait, "during": self.during, "kept": self.folder / "kept"}
        return _Engine(observer, folder, environ, self.sim.advance, **options)

    def run(self, number=None, *, sender="person", stage=None, focus="", **engine_options):
        """As `pipeline run --no-wait`, in this process. Gives the report."""
        engine = self.engine(**engine_options)
        worker = replace(engine.worker(), sender=sender, stage=stage, focus=focus)
        self.sim.advance(1)
        with closing(engine):
            ended = run_here(engine, worker, number)
        self.sim.advance(1)
        return ended

    def cli(self, *arguments, token=None, **environ):
        """The real command, in a new process."""
        command = [sys.executable, "-m", "pipeline", *map(str, arguments)]
        environ = self.environ(token, **environ)
        self.witness.workflows.add(environ.get("GITHUB_WORKFLOW", ""))
        with self.witness.writing(self.sim, None):
            return subprocess.run(command, env=environ, cwd=self.folder, capture_output=True, text=True, timeout=120)

    # People.

    def issue(
        self, title="The answer is wrong", body="It says 41.", *, by="maintainer", triage=TRIAGE, labels=("approved",)
    ):
        number = self.sim.rest(by, "POST", "issues", {"title": title, "body": body})["number"]
        if triage:
            self.say(number, triage)
        if labels:
            self.label(number, *labels)
        return number

    def pull(self, files=None, *, branch="feature", by="maintainer", base=None, message="Add a feature", **fields):
        """A person's pull request. An outsider's comes from a fork."""
        repo = self.sim.fork(by) if by == "outsider" else None
        self.sim.commit(branch, files or {f"{branch}.txt": "new\n"}, message, by=by, repo=repo)
        head = f"{by}:{branch}" if repo else branch
        request = {"title": message, "head": head, "base": base or self.default_branch, **fields}
        return self.sim.rest(by, "POST", "pulls", request)["number"]

    def push(self, number, files, *, by="maintainer", message="Change more", **options):
        head = self.get(number)["head"]
        return self.sim.commit(head["ref"], files, message, by=by, repo=head["repo"]["full_name"], **options)

    def say(self, number, body, by="maintainer"):
        return self.sim.rest(by, "POST", f"issues/{number}/comments", {"body": body})["id"]

    def label(self, number, *labels, by="maintainer"):
        self.sim.rest(by, "POST", f"issues/{number}/labels", {"labels": list(labels)})

    def unlabel(self, number, label, by="maintainer"):
        self.sim.rest(by, "DELETE", f"issues/{number}/labels/{label}")

    # What people see.

    @property
    def default_branch(self):
        return self.sim.state.default_branch

    def get(self, number):
        issue = self.sim.rest("maintainer", "GET", f"issues/{number}")
        return self.sim.rest("maintainer", "GET", f"pulls/{number}") if "pull_request" in issue else issue

    def labels(self, number):
        return {label["name"] for label in self.get(number)["labels"]}

    def pulls(self):
        return sorted(pull["number"] for pull in self.sim.rest("maintainer", "GET", "pulls?state=all&per_page=100"))

    def comments(self, number):
        """All of them, with `id`, `body`, `login` and `hidden`."""
        fields = "comments(first: 100) { nodes { fullDatabaseId body isMinimized author { login } } }"
        both = f"... on Issue {{ {fields} }} ... on PullRequest {{ {fields} }}"
        query = f'{{ repository(owner: "acme", name: "demo") {{ issueOrPullRequest(number: {number}) {{ {both} }} }} }}'
        nodes = self.sim.query("maintainer", query)["repository"]["issueOrPullRequest"]["comments"]["nodes"]
        return [
            {
                "id": int(n["fullDatabaseId"]),
                "body": n["body"],
                "login": (n["author"] or {}).get("login"),
                "hidden": n["isMinimized"],
            }
            for n in nodes
        ]

    def shown(self, number):
        """Our comments that are not hidden, as a reader sees them, less the card."""
        ours = (
            c["body"]
            for c in self.comments(number)
            if not c["hidden"] and c["body"].find("<!-- pp:") >= 0 and c["body"] != TRIAGE
        )
        return [_rendered(body) for body in ours if "<!-- pp:card -->" not in body]

    def card(self, number):
        cards = [c["body"] for c in self.comments(number) if "<!-- pp:card -->" in c["body"]]
        return _rendered(cards[0]) if cards else None

    def reacted_to(self, number):
        """The text of each comment that has a reaction."""
        return [each.body for each in self.sim.state.threads[number].entries("IssueComment") if each.reactions]

    def merged(self, number):
        return self.get(number)["merged"]

    def dispatched(self, workflow="deploy.yml"):
        """Each run with its `id` and `inputs`, oldest first."""
        runs = self.sim.rest("maintainer", "GET", f"actions/workflows/{workflow}/runs?per_page=100")
        return [
            self.sim.rest("maintainer", "GET", f"/_sim/runs/{id}")
            for id in sorted(r["id"] for r in runs["workflow_runs"] if r["event"] == "workflow_dispatch")
        ]

    def writes(self):
        """How many writes the pipeline has sent."""
        return sum(each.write and each.token == self.token for each in self.sim.log)

    # Stories begin here.

    def offered(self, **issue):
        """An issue whose pull request has passed its review. Gives both numbers."""
        number = self.issue(**issue)
        return number, self.run(number).pull_request


def _with_answer_as_text(move):
    return move | {"answer": json.dumps(move["answer"])} if "answer" in move else move


def _rendered(body):
    return re.sub(r"(?m)^<!-- pp:.* -->$\n*", "", body).strip()
