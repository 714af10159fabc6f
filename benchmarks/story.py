"""What an issue or a pull request costs on its way, with `verify`, one check and one review."""

import os
import shlex

from benchmarks.measure import Row, pipeline, requests_in
from benchmarks.site import APP, GITHUB_TOKEN, HOUR, MINUTE, SETTINGS, SHIP, SLIM, bill, site, with_each_token
from tests.world import MOVES, World, finding, reviewed

# REST requests, GraphQL points and writes in an hour:
# https://docs.github.com/en/rest/using-the-rest-api/rate-limits-for-the-rest-api
BUDGETS = {GITHUB_TOKEN: (1000, 1000, 500), APP: (5000, 5000, 500)}
HISTORY_BYTES = 2_000_000


@with_each_token
def to_a_deploy(folder, token):
    with site(folder, token) as here:
        [triage] = MOVES["triage"]  # With notes, which the fix's job has to fetch.
        here.world.script(triage=[{"answer": triage["answer"] | {"notes": "It is in app.txt."}}])
        issue = here.filed()
        filing, start = here.since(), here.mark()
        here.ship(issue, here.approve(issue))
        spent = here.since(start)
    comments, jobs, cost = len(spent.comments), len(spent.jobs), spent.cost
    yield Row(
        "An approved issue to a deploy: new comments",
        f"{comments}, {spent.hidden} hidden",
        "5, none hidden",
        comments <= 5 and not spent.hidden,
    )
    slim = sum(job.label == SLIM for job in spent.trusted)
    measured = f"{jobs}; {slim} of {len(spent.trusted)} trusted are slim"
    yield Row("  jobs", measured, "11; all slim", jobs <= 11 and slim == len(spent.trusted))
    yield Row("  API requests", _described(cost), "90", cost.requests <= 90)
    yield bill(spent)
    held = sum(job.slept for job in spent.jobs)
    yield Row("  a runner held for a person or the deploy", f"{held:g} s", "0 s", not held)
    used = (cost.rest, cost.points, cost.writes)
    hourly = min(allowed // each for allowed, each in zip(BUDGETS[token], used, strict=True))
    yield Row("  issues an hour that the rate limits allow", str(hourly))
    yield Row("  filing that issue, before its approval", f"{len(filing.jobs)} jobs, {filing.cost.requests} requests")


@with_each_token
def deploys(folder, token):
    for minutes in (3, 20, 45, 120):
        with site(folder / str(minutes), token, deploy=minutes * MINUTE) as here:
            late, spent = reported_after(here)
        work = f"A deploy of {minutes} minutes: reported after its end"
        yield Row(work, f"{late / MINUTE:.1f} minutes", "5 minutes", late <= 5 * MINUTE)
        yield Row("  jobs and requests, from `ship` on", f"{len(spent.jobs)}, {spent.cost.requests}")
        yield bill(spent)


def reported_after(here):
    """Take an issue to its deploy. Return the seconds from the deploy's end to its report, and what `ship` took."""
    issue = here.filed()
    pull, start = here.approve(issue), here.mark()
    here.ship(issue, pull)
    [deploy] = (job for job in here.hosted.jobs if job.run.path.endswith("deploy.yml"))
    spent = here.since(start)
    last_write = max(job.ended for job in spent.jobs if job.phases == ["step"] and requests_in(job.requests).writes)
    return last_write - deploy.ended, spent


@with_each_token
def rework(folder, token):
    def up_to_the_offer(rounds):
        with site(folder / str(rounds), token) as here:
            here.world.script(review=[*[reviewed(finding())] * rounds, reviewed()])
            here.approve(here.filed())
            assert len(here.world.calls("rework")) == rounds
            return here.since()

    plain, reworked = up_to_the_offer(0), up_to_the_offer(1)
    comments, jobs = len(reworked.comments) - len(plain.comments), len(reworked.jobs) - len(plain.jobs)
    yield Row("One rework and its review", f"{comments} more comments, {jobs} more jobs", "2 comments", comments <= 2)


@with_each_token
def pushes(folder, token):
    """The first push opens the pull request. They come an hour apart, and every review passes."""
    with site(folder, token) as here:
        pull = here.world.pull()
        for n in range(1, 11):
            if n > 1:
                here.world.push(pull, {"feature.txt": f"version {n}\n"})
            here.hosted.wait(HOUR)
        spent, reviews = here.since(), len(here.world.calls("review"))
    assert reviews, "The pull request was not followed."
    comments, mentions = len(spent.comments), spent.mentions
    measured = f"{comments} comments, {mentions} mentions; {reviews} reviews, {len(spent.jobs)} jobs"
    met = comments <= 6 and mentions <= 4
    yield Row("Ten pushes to a maintainer's own pull request", measured, "6 comments, 4 mentions", met)


@with_each_token
def history(folder, token):
    """The history holds one large file that is long deleted. Whoever gets or stores that has the whole history."""
    counts = folder / "counts"
    on_disk = f"find {shlex.quote(str(folder / 'runners'))} -type f -size +{HISTORY_BYTES}c -printf '%i\\n'"
    count = f"{on_disk} | sort -u | wc -l >>{shlex.quote(str(counts))}"

    def bury(world):
        for content in (os.urandom(HISTORY_BYTES + 1), None):
            world.sim.commit("main", {"large.bin": content})
        world.script(**{task: [MOVES[task][0] | {"shell": count}] for task in ("triage", "fix", "review")})

    def fetches(jobs):
        replies = (each.reply for job in jobs for each in job.requests if each.request.kind == "git" and each.reply)
        return sum(len(reply.body) > HISTORY_BYTES for reply in replies) + sum(job.checkouts.count(0) for job in jobs)

    with site(folder, token, settings={"checks": [{"name": "unit", "run": count}]}, prepare=bury) as here:
        issue = here.filed()
        here.ship(issue, here.approve(issue))
        spent = here.since()
    trusted, copies = fetches(spent.trusted), sum(max(0, int(each) - 1) for each in counts.read_text().split())
    measured = f"{fetches(spent.jobs)}, {trusted} in trusted jobs; {copies} copies"
    yield Row("Fetches of the whole history, for one issue", measured, "none trusted; no copies", not trusted + copies)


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
        assert (world.merged(pull), world.get(issue)["state"], world.labels(pull)) == (
            True,
            "closed",
            {"queue:auto:p2"},
        )
    yield Row("A triaged issue to a deploy, by `pipeline run`", _described(cost), "70 requests", cost.requests <= 70)


def _described(cost):
    return f"{cost.requests} ({cost.rest} REST, {cost.writes} writes, {cost.points} points)"
