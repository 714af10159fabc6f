"""What the workflows cost when there is nothing for the pipeline to do."""

from benchmarks.measure import Row
from benchmarks.site import DAY, MINUTE, Spent, bill, site, with_each_token


@with_each_token
def month(folder, token):
    with site(folder, token) as here:
        here.hosted.wait(30 * DAY)
        here.hosted.settle()
        spent = here.since(with_idle_runs=True)
    yield Row("An idle repository, for 30 days", f"{len(spent.jobs)} jobs", "31 jobs", len(spent.jobs) <= 31)
    yield bill(spent)


@with_each_token
def red_base(folder, token):
    """Measure a wait for a person whose remedy starts no workflow. The person never acts."""
    with site(folder, token, settings={"checks": [{"name": "unit", "run": "false"}]}) as here:
        here.world.pull()
        here.hosted.wait(3 * DAY)
        waiting = Spent(here.since(with_idle_runs=True).timers, [], 0)
    jobs = len(waiting.jobs)
    yield Row("A base that stays red for three days: the timer", f"{jobs} jobs", "6 jobs", jobs <= 6)
    yield bill(waiting)


@with_each_token
def unfollowed_pull_request(folder, token):
    """Measure a stranger's pull request from a fork. A maintainer and its author take turns to comment."""
    with site(folder, token, ci=3) as here:
        pull = here.world.pull(by="outsider")
        for n in range(20):
            here.hosted.wait(5 * MINUTE)
            here.world.say(pull, f"Remark {n}.", by="outsider" if n % 2 else "maintainer")
        here.hosted.settle()
        assert not here.world.calls()
        jobs = len(here.since().jobs)
    yield Row("A pull request that we do not follow: 3 CI workflows, 20 comments", f"{jobs} jobs", "5 jobs", jobs <= 5)


@with_each_token
def push_to_the_default_branch(folder, token):
    with site(folder, token, ci=1) as here:
        here.world.sim.commit("main", {"notes.txt": "A note.\n"})
        assert here.hosted.settle(), "CI did not run"
        jobs = len(here.since().jobs)
    yield Row("A push to the default branch, with one CI workflow", f"{jobs} jobs", "none", not jobs)


@with_each_token
def comment_on_a_long_issue(folder, token):
    def discuss(world):
        issue = world.issue(by="outsider", triage=None, labels=())
        for n in range(2000):
            world.say(issue, f"Remark {n}.", by="outsider" if n % 2 else "maintainer")

    with site(folder, token, prepare=discuss) as here:
        [issue] = here.world.sim.state.threads
        here.world.say(issue, "Any news?", by="outsider")
        here.hosted.settle()
        points = here.since().cost.points
    yield Row("A new comment on an idle issue that has 2,000", f"{points} GraphQL points", "none", not points)


@with_each_token
def lines(folder, token):
    with site(folder, token, ci=1) as here:
        count = sum(len(text.splitlines()) for text in here.workflows.values())
    yield Row("Lines of workflow that `init` writes", str(count), "90", count <= 90)
