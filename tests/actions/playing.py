"""What the stories on the stand-in for GitHub Actions do and ask in common."""

from itertools import pairwise

from benchmarks.site import HOUR, MINUTE
from pipeline.simulator import Reply

RING = 15 * MINUTE  # The longest that the timer goes without a look at the whole queue.
NO_CHECKS = {"checks": [], "fix": {}}


def kinds(jobs):
    """`step`, `agent`, `commands`, `sleep`, `set-timer` or `timer` for each."""
    return [job.name.split(" / ")[:2][-1].rstrip("-0123456789") for job in jobs]


def timer_is_set(here):
    runs = here.world.sim.state.runs.values()
    return any("#timer-" in run.title and run.attempts[-1].status != "completed" for run in runs)


def run_names(jobs):
    return [run.inputs.get("number") or run.event for run in {job.run.id: job.run for job in jobs}.values()]


def one_at_a_time(jobs):
    return all(earlier.ended <= later.started for earlier, later in pairwise(jobs))


def triaged(here, title="The answer is wrong"):
    issue = here.world.issue(title, labels=())
    here.hosted.settle()
    return issue


def reviewed_pulls(here):
    return [number for number in here.world.pulls() if "reviewed" in here.labels(number)]


def until_work_begins(here):
    here.hosted.wait(HOUR, until=lambda: "agent" in kinds(here.hosted.jobs))
    return here.hosted.jobs[-1].run


def fail_requests(sim, concerned):
    sim.intercept = lambda request, proceed: Reply(500, {"message": "Down"}) if concerned(request) else proceed()
