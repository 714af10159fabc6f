"""The agents' vendor is down, with approved issues in the queue."""

from benchmarks.measure import Row
from benchmarks.site import HOUR, MINUTE, bill, site, with_each_token
from pipeline.stages.outages import MAX_OUTAGE
from tests.world import MOVES

OUTAGES = ((1, 20 * MINUTE), (1, 6 * HOUR), (30, 6 * HOUR), (5, 48 * HOUR))  # How many issues wait, and for how long.


@with_each_token
def down(folder, token):
    """The settings are the defaults, so the daily cap is too. Nobody types anything."""
    for issues, seconds in OUTAGES:
        with site(folder / f"{issues}-{seconds}", token, prepare=filing(issues)) as here:
            numbers = list(here.world.sim.state.threads)
            late, spent, refused = resumed_after(here, seconds)
            here.hosted.settle()
            stopped = sum("Waiting for a maintainer." in (here.world.card(number) or "") for number in numbers)
            offered = sum("reviewed" in here.labels(number) for number in here.world.pulls())
        work = f"A vendor is down for {seconds / HOUR:.1f} hours; issues: {issues}. Work resumes after"
        # After a day a maintainer has been asked, and no runner is held any longer.
        target = ("90 minutes", late <= 90 * MINUTE) if seconds < MAX_OUTAGE.total_seconds() else ()
        yield Row(work, f"{late // MINUTE} minutes", *target)
        failed = {job.run.id for job in spent.jobs if job.result == "failure"}
        yield Row("  refused agent runs, and failed runs", f"{refused}, {len(failed)}")
        yield Row("  jobs, and the timer's among them", f"{len(spent.jobs)}, {len(spent.timers)}")
        yield Row("  comments and mentions", f"{len(spent.comments)}, {spent.mentions}")
        yield bill(spent)
        yield Row("  afterwards", f"{offered} offered, {stopped} need a `retry`")


def filing(issues):
    def file_issues(world):
        for n in range(issues):
            world.issue(f"Fault {n}", labels=())

    return file_issues


def resumed_after(here, seconds):
    """Approve every issue as an outage begins.

    Return the seconds from its end until an agent runs again, what it took until its end, and how many were refused.
    """
    world = here.world
    world.script(**{task: [{"exit": 75}] for task in MOVES})
    for number in list(world.sim.state.threads):
        world.label(number, "approved")
    here.hosted.wait(seconds)
    spent, refused, back = here.since(), len(world.calls()), world.sim.now
    world.script(**MOVES)
    here.hosted.wait(48 * HOUR, until=lambda: len(world.calls()) > refused)
    return world.sim.now - back, spent, refused
