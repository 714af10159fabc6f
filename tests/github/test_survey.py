import pytest

from pipeline.errors import Outage
from pipeline.protocol.snapshot import Snapshot
from pipeline.simulator import RateLimits, Reply
from tests.github.site import ISSUE, PULL


def numbers(findings):
    return sorted(each.number for each in findings if isinstance(each, Snapshot))


def test_a_survey_shows_what_reads_show_of_all_that_may_be_due(site):
    finished, closed, open_pull = site.issue(), site.issue(), site.pull("b")
    site.sim.add_check(site.sim.head(open_pull), "unit")
    site.merge(PULL)
    site.label(PULL, "shipping")
    site.label(closed, "in-work")
    for number in (finished, closed):
        site.edit(number, state="closed")
    with site.costs(2):
        found = {snapshot.number: snapshot for snapshot in site.github.survey()}
    assert found == {number: site.github.read(number) for number in (ISSUE, PULL, closed, open_pull)}
    assert found[open_pull].answers == site.github.read(open_pull).answers


def test_only_a_long_timeline_costs_a_request_of_its_own(site):
    ids = site.flood(ISSUE, 70)
    with site.costs(3):
        found = {snapshot.number: snapshot for snapshot in site.github.survey()}
    assert [comment.id for comment in found[ISSUE].timeline] == ids


def test_pages_shrink_when_github_times_out(site):
    issues = [site.issue() for _ in range(30)]

    def slow(request, answer):
        sizes = (value for name, value in request.json["variables"].items() if name.startswith("size"))
        return Reply(504) if max(sizes) > 25 else answer()

    site.on_graphql(slow)
    with site.costs(4):
        assert numbers(site.github.survey()) == [ISSUE, PULL, *issues]


def test_an_item_that_cannot_be_read_does_not_stop_the_rest(site):
    before, broken, *after = site.issue(), site.issue(title="Unreadable"), *(site.issue() for _ in range(8))

    def choke(_, answer):
        reply = answer()
        if b"Unreadable" not in reply.body:
            return reply
        return Reply(200, {**reply.json, "errors": [{"message": "Something went wrong"}]})

    site.on_graphql(choke)
    found = list(site.github.survey())
    assert numbers(found) == [ISSUE, PULL, before, *after]
    [(number, error)] = [each for each in found if isinstance(each, tuple)]
    assert number == broken
    assert isinstance(error, Outage)


def test_a_general_outage_ends_the_survey(site):
    site.on_graphql(lambda *_: Reply(503))
    with site.costs(7), pytest.raises(Outage):
        list(site.github.survey())


def test_a_spent_rate_limit_ends_the_survey(site):
    site.flood(ISSUE, 70)
    site.sim.state.rate_limits = RateLimits(graphql_per_hour=1)
    with pytest.raises(Outage, match="rate limit is used up"):
        list(site.github.survey())


@pytest.mark.slow
def test_a_thousand_issues_and_two_hundred_pull_requests_cost_eleven_requests(site):
    for number in range(199):
        site.pull(f"branch-{number}", parent=site.sim.head(PULL))
    for _ in range(999):
        site.issue()
    with site.costs(11):
        assert numbers(site.github.survey()) == list(range(1, 1201))
    assert sum(line.points for line in site.sim.log) <= 70
