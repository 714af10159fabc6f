"""A small repository on the simulator, with an issue and a pull request, and a client for it."""

from contextlib import contextmanager
from datetime import UTC, datetime

from pipeline.github import connect
from pipeline.simulator import Simulator

ISSUE, PULL = 1, 2
SETTINGS = "agents: {writer: {cli: claude}}\n"
ODD = 'Ошибка 🐛 "quoted" \\n $after ${{ x }} ...Item } # %s'
DEPLOY = """\
name: Deploy
run-name: Deploy ${{ inputs.pipeline-id }}
on:
  workflow_dispatch:
    inputs: {sha: {required: true}, pipeline-id: {}}
jobs:
  deploy: {runs-on: ubuntu-latest, steps: [{run: "true"}]}
"""
FILES = {
    "app.py": "one\n",
    "docs/plans/a.md": "A plan\n",
    ".github/pipeline.yml": SETTINGS,
    ".github/workflows/deploy.yml": DEPLOY,
    ".github/workflows/README.md": "Not a workflow\n",
}


class Site:
    def __init__(self, sim):
        self.sim = sim
        self.github = self.client("bot")

    @classmethod
    def build(cls):
        site = cls(Simulator(files=FILES, frozen=True))
        site.sim.state.in_organization = False  # So the requests that are counted hold no look-ups of team members.
        site.issue()
        site.pull("fix/1")
        return site

    def clone(self):
        return Site(self.sim.clone())

    def close(self):
        self.sim.close()

    def client(self, token, **variables):
        return connect(self.sim.env(token) | variables, sleep=self.sim.advance)

    @property
    def now(self):
        return datetime.fromtimestamp(self.sim.now, UTC)

    def issue(self, by="outsider", title="It breaks", body="Steps"):
        return self.sim.rest(by, "POST", "issues", {"title": title, "body": body})["number"]

    def pull(self, branch, by="maintainer", repo=None, parent=None):
        if parent:
            self.sim.set_branch(branch, parent)
        else:
            self.sim.commit(branch, {"app.py": f"one\n{branch}\n"}, f"Work on {branch}", by=by, repo=repo)
        head = f"{by}:{branch}" if repo else branch
        return self.sim.rest(by, "POST", "pulls", {"title": "A fix", "head": head, "base": "main"})["number"]

    def comment(self, number, body="Hello", by="maintainer"):
        return self.sim.rest(by, "POST", f"issues/{number}/comments", {"body": body})["id"]

    def flood(self, number, comments, body="+1", by="outsider"):
        """As `comment`, many times and quickly."""
        thread = self.sim.hub.thread(number)
        return [self.sim.hub.add_entry(thread, "IssueComment", by, body).id for _ in range(comments)]

    def label(self, number, *names, by="maintainer"):
        self.sim.rest(by, "POST", f"issues/{number}/labels", {"labels": list(names)})

    def edit(self, number, by="maintainer", **fields):
        self.sim.rest(by, "PATCH", f"issues/{number}", fields)

    def merge(self, number):
        return self.sim.rest("maintainer", "PUT", f"pulls/{number}/merge", {})["sha"]

    def on_graphql(self, handle):
        """Lets `handle(request, answer)` stand between the client and the simulator's GraphQL."""
        self.sim.intercept = lambda request, answer: handle(request, answer) if request.kind == "graphql" else answer()

    @contextmanager
    def costs(self, requests):
        start = len(self.sim.log)
        yield
        sent = [f"{line.method} {line.path}" for line in self.sim.log[start:] if line.token == "bot"]
        assert len(sent) == requests, sent
