"""A triaged, approved issue goes to a deploy, with `verify`, one check and `/pipeline ship deploy delete-branch`."""

import contextlib
import io
from collections import defaultdict
from unittest import mock

from benchmarks.measure import Row, pipeline, requests_in
from pipeline.engine.loop import Engine
from tests.actions.jobs import WAKE, WORKFLOWS, Jobs
from tests.world import World

SETTINGS = {"fix": {"verify": ["grep -qx 42 app.txt"]}, "checks": [{"name": "unit", "run": "true"}]}
SHIP = "/pipeline ship deploy delete-branch"
# REST requests, GraphQL points and writes in an hour:
# https://docs.github.com/en/rest/using-the-rest-api/rate-limits-for-the-rest-api
BUDGETS = {"GITHUB_TOKEN": (1000, 1000, 500), "an App or a personal token": (5000, 5000, 500)}


def in_one_process(folder):
    world = World(folder, SETTINGS)
    with world.sim:
        issue = world.issue()
        cost = pipeline(world, "run", issue)
        [pull] = world.pulls()
        world.say(pull, SHIP)
        cost += pipeline(world, "run", pull, "--no-wait")
        world.sim.finish_run(world.dispatched()[0]["id"])
        cost += pipeline(world, "run", pull)
        _assert_shipped(world, issue, pull)
    yield Row("An issue to a deploy, by `pipeline run`", _described(cost), "70 requests", cost.requests <= 70)


def in_separate_jobs(folder):
    """The workflows that `init` writes, with an App's token, whose deploy wakes us when it ends."""

    world = World(folder, {**SETTINGS, "identities": ["patch-pipeline[bot]"]}, WORKFLOWS)
    jobs, phases, sleeps = Jobs(world), defaultdict(list), []
    step, build = jobs.step, Engine.__init__

    def counted(phase, token="app", *arguments, **inputs):
        before = len(world.sim.log)
        ended = step(phase, token, *arguments, **inputs)
        phases[phase].append(requests_in(world.sim.log[before:]).requests)
        return ended

    def settle(event, payload):
        if jobs.wake(event, payload)["sweep"] == "true":
            jobs.wake(event, sender="sweep")
        jobs.run_all()
        for run in jobs._waiting(WAKE):
            jobs.wake("workflow_dispatch", sender="sweep")
            world.sim.finish_run(run.id)

    def watching_sleeps(engine, *arguments, **options):
        build(engine, *arguments, **{**options, "sleep": sleeps.append})

    jobs.step = counted
    quiet = contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO())
    with world.sim, quiet[0], quiet[1], mock.patch.object(Engine, "__init__", watching_sleeps):
        issue = world.issue()
        settle("issues", {"issue": world.get(issue)})
        [pull] = world.pulls()
        world.say(pull, SHIP)
        settle("issue_comment", {"issue": world.get(pull)})
        world.sim.finish_run(world.dispatched()[0]["id"])
        settle("workflow_run", {"workflow_run": {"event": "workflow_dispatch"}})
        _assert_shipped(world, issue, pull)
    cost = requests_in(world.sim.log)
    kinds = ", ".join(f"{len(sent)} {phase} ({sum(sent)})" for phase, sent in phases.items())
    yield Row("The same in separate jobs", _described(cost))
    yield Row("  its jobs, with their requests", f"{sum(map(len, phases.values()))}: {kinds}")
    yield Row("  a runner held for a person or the deploy", f"{sum(sleeps):g} s", "0 s", not sleeps)
    for token, budget in BUDGETS.items():
        hourly = min(
            allowed // used for allowed, used in zip(budget, (cost.rest, cost.points, cost.writes), strict=True)
        )
        yield Row(f"  issues an hour with {token}", str(hourly))


def _described(cost):
    return f"{cost.requests} requests ({cost.rest} REST, {cost.writes} writes, {cost.points} GraphQL points)"


def _assert_shipped(world, issue, pull):
    assert (world.merged(pull), world.get(issue)["state"], world.labels(pull)) == (True, "closed", {"queue:auto:p2"})
