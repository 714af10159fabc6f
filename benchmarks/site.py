"""A repository as `pipeline init` sets it up, with a stand-in for GitHub Actions that plays its workflows."""

import re
from contextlib import contextmanager
from dataclasses import dataclass, replace

from benchmarks.measure import Cost, Row, requests_in
from pipeline.simulator.hub import ACTIONS_BOT
from tests.actions.hosted import Hosted
from tests.actions.hosted.plays import dispatch
from tests.onboarding.project import Project
from tests.world import DEPLOY, World

APP, GITHUB_TOKEN = "an App", "GITHUB_TOKEN"
TOKENS = {APP: ("--auth", "app", "--identity", "patch-pipeline"), GITHUB_TOKEN: ()}
IDENTITIES = {APP: "patch-pipeline[bot]", GITHUB_TOKEN: ACTIONS_BOT}
SETTINGS = {"fix": {"verify": ["grep -qx 42 app.txt"]}, "checks": [{"name": "unit", "run": "true"}]}
SHIP = "/pipeline ship deploy delete-branch"
MINUTE, HOUR, DAY = 60, 3600, 86_400
SLIM = "ubuntu-slim"
# Dollars a minute in a private repository: https://docs.github.com/en/billing/reference/actions-runner-pricing
PRICES = {SLIM: 0.002, "ubuntu-latest": 0.006, "ubuntu-24.04": 0.006, "ubuntu-26.04": 0.006}
CI = """\
name: CI {n}
on: {{push: {{branches: [main]}}, pull_request: null}}
jobs: {{test-{n}: {{runs-on: ubuntu-latest, steps: [{{run: sleep {seconds}}}]}}}}
"""


@dataclass(frozen=True)
class Spent:
    """What the pipeline took and said in one part of a story. The project's own CI and deploy are left out."""

    jobs: list
    comments: list
    hidden: int

    @property
    def cost(self) -> Cost:
        return requests_in([each for job in self.jobs for each in job.requests])

    @property
    def trusted(self) -> list:
        return [job for job in self.jobs if set(job.phases) - {"work"}]

    @property
    def timers(self) -> list:
        return [job for job in self.jobs if job.phases == ["timer"]]

    @property
    def minutes(self) -> int:
        return sum(job.minutes for job in self.jobs)

    @property
    def dollars(self) -> float:
        return sum(job.minutes * PRICES[job.label] for job in self.jobs)

    @property
    def mentions(self) -> int:
        """Comments that notify the maintainer by name."""
        return sum("@maintainer" in _prose(body) for body in self.comments)


@dataclass
class Site:
    world: World
    hosted: Hosted
    workflows: dict  # Those that `init` wrote, by path.
    identity: str

    def __post_init__(self):
        if self.world.sim.state.threads:  # What was there before the workflows takes a sweep to come to rest.
            dispatch(self.hosted, "pipeline")
        self.hosted.wait(HOUR)
        self.hosted.settle()
        self._start = self.mark()

    def mark(self):
        return len(self.hosted.jobs), len(self.world.sim.history)

    def since(self, mark=None, with_idle_runs=False) -> Spent:
        """Return what was spent since the mark. An idle run is a scheduled one that writes nothing."""
        first_job, first_change = mark or self._start
        jobs = [job for job in self.hosted.jobs[first_job:] if job.run.path in self.workflows]
        idle = {job.run.id for job in jobs if job.run.event == "schedule"}
        idle -= {job.run.id for job in jobs if requests_in(job.requests).writes}
        jobs = [job for job in jobs if with_idle_runs or job.run.id not in idle]
        ours = [change for change in self.world.sim.history[first_change:] if change.actor == self.identity]
        comments = {c.data["id"]: c.data["body"] for c in ours if c.action == "IssueComment"}
        hidden = {c.data["id"] for c in ours if c.action == "CommentMinimized"}
        return Spent(jobs, list(comments.values()), len(hidden & set(comments)))

    def reach(self, what, condition, within=2 * DAY):
        """Plays until the condition holds and every run has ended."""
        self.hosted.settle()
        self.hosted.wait(within, until=condition)
        self.hosted.settle()
        if not condition():
            logs = "".join(f"== {job.name}: {job.result}\n{job.log}" for job in self.hosted.jobs[-5:])
            raise SystemExit(f"The story did not reach {what}. The last jobs:\n{logs}")

    def labels(self, number):
        """Return an item's labels from the simulator's state, since a condition is asked after every move."""
        sim = self.world.sim
        return sim.hub.label_names(sim.state.threads[number])

    def filed(self):
        """Open an issue, which is neither triaged nor approved."""
        issue = self.world.issue(triage=None, labels=())
        self.hosted.settle()
        assert not self.world.calls("triage")
        return issue

    def approve(self, issue):
        """Approve the issue, and return its pull request once that has passed its review."""
        self.world.label(issue, "approved")
        hub = self.world.sim.hub
        self.reach("a review", lambda: any("reviewed" in self.labels(each.number) for each, _ in hub.pulls()))
        return self.world.pulls()[-1]

    def ship(self, issue, pull):
        world = self.world
        world.say(pull, SHIP)
        self.reach("the end of the deploy", lambda: not {"ship", "shipping"} & self.labels(pull) and world.merged(pull))
        [deploy] = world.dispatched()
        assert (deploy["conclusion"], world.get(issue)["state"]) == ("success", "closed")
        assert not world.sim.tip(world.get(pull)["head"]["ref"])


@contextmanager
def site(folder, token=APP, *, ci=0, deploy=120, settings=None, files=None, prepare=lambda world: None, **simulator):
    """`ci` counts the project's CI workflows, and `deploy` is how many seconds its deploy takes.

    What `prepare` does happens before the workflows are played.
    """
    own = {f".github/workflows/ci-{n}.yml": CI.format(n=n, seconds=60 + 30 * n) for n in range(1, ci + 1)}
    own[".github/workflows/deploy.yml"] = DEPLOY.replace('"true"', f"sleep {deploy}")
    project = Project(folder / "checkout")
    project.write(own)
    project.init(*TOKENS[token])
    written = {path: text for path, text in project.files().items() if "/workflows/" in path and path not in own}
    settings = {**SETTINGS, "identities": [IDENTITIES[token]], **(settings or {})}
    world = World(folder, settings, own | written | (files or {}), "app" if token == APP else "bot", **simulator)
    secrets = {"PIPELINE_APP_PRIVATE_KEY": "the-private-key"} if token == APP else {}
    world.sim.state.variables |= {"PIPELINE_APP_CLIENT_ID": "the-client-id"} if token == APP else {}
    with world.sim:
        prepare(world)
        with Hosted(world.sim, folder / "runners", secrets=secrets, path=world.environ()["PATH"]) as hosted:
            yield Site(world, hosted, written, IDENTITIES[token])


def with_each_token(scenario):
    """Plays `scenario(folder, token)` twice. The App's figures are judged, and GITHUB_TOKEN's stand beside them."""

    def both(folder):
        judged, beside = (list(scenario(folder / str(n), token)) for n, token in enumerate(TOKENS))
        return [replace(row, beside=other.measured) for row, other in zip(judged, beside, strict=True)]

    return both


def bill(spent):
    return Row("  runner minutes, and their price", f"{spent.minutes}, ${spent.dollars:.3f}")


def _prose(body):
    return re.sub(r"(?s)<!--.*?-->|```.*?```|`[^`\n]*`", "", body)
