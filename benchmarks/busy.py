"""Many issues are approved at once, and every fix changes the same line. GITHUB_TOKEN's rate limits apply."""

from benchmarks.measure import Row
from benchmarks.site import DAY, GITHUB_TOKEN, HOUR, MINUTE, SHIP, bill, site
from pipeline.simulator import RateLimits
from tests.world import completed

LOOKS_EVERY = 10 * MINUTE


def day(folder, issues=30):
    """The daily cap on agents' runs is lifted, so that the figures are for the same work whatever a change saves."""

    def file_issues(world):
        world.script(
            fix=[completed({"app.txt": "42\n", "shared.txt": "fix {n}\n"})],
            **{task: [completed({"shared.txt": f"{task} {{n}}\n"})] for task in ("rework", "repair")},
        )
        for n in range(issues):
            world.issue(f"Fault {n}", triage=None, labels=())
        world.sim.state.rate_limits = RateLimits()

    options = {"settings": {"limits": {"agent-runs-per-day": 1000}}, "files": {"shared.txt": "start\n"}}
    with site(folder, GITHUB_TOKEN, prepare=file_issues, **options) as here:
        sim, shipped = here.world.sim, set()
        began, numbers = sim.now, list(sim.state.threads)
        for number in numbers:
            here.world.label(number, "approved")
        while sim.now < began + DAY and any(_is_under_way(here, each) for each in sim.state.threads.values()):
            here.hosted.wait(LOOKS_EVERY)
            _ship_what_is_offered(here, shipped)
        here.hosted.settle()
        spent, merges = here.since(), sum(bool(pull.merged_at) for _, pull in sim.hub.pulls())
        hours, agents = (sim.now - began) / HOUR, len(here.world.calls())
    refused = sum(_is_limited(each.reply) for job in spent.jobs for each in job.requests if each.reply)
    for row in (
        Row(f"A busy day: {issues} issues on one file", f"{merges} merges in {hours:.1f} hours, {agents} agent runs"),
        Row("  jobs and comments", f"{len(spent.jobs)} jobs, {len(spent.comments)} comments"),
        Row("  API requests", f"{spent.cost.requests}, {refused} over a limit"),
        bill(spent),
    ):
        yield Row(row.work, "", beside=row.measured)


def _is_under_way(here, thread):
    return thread.is_open or "shipping" in here.labels(thread.number)


def _ship_what_is_offered(here, shipped):
    for thread, pull in here.world.sim.hub.pulls():
        labels = here.labels(thread.number)
        if thread.is_open and "reviewed" in labels and "ship" not in labels and pull.head not in shipped:
            shipped.add(pull.head)
            here.world.say(thread.number, SHIP)


def _is_limited(reply):
    said = reply.json if isinstance(reply.json, dict) else {}
    return "rate limit" in f"{said.get('message')} {said.get('errors')}"
