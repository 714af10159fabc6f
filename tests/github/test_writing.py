import pytest

from pipeline.errors import UsageError
from pipeline.protocol import writes as w
from pipeline.protocol.snapshot import EventKind
from pipeline.simulator import LostReply, Rules
from tests.github.site import ISSUE, ODD, PULL


def test_each_write_to_an_issue_is_one_request(site):
    github = site.github
    with site.costs(3):
        number = github.perform(w.OpenIssue(ODD, ODD)).id
        comment = github.perform(w.Post(number, ODD)).id
        github.perform(w.AddLabels(number, ("Queue:P1", "a/b ?", "stays")))
    github.read(number)
    with site.costs(2):
        assert github.perform(w.RemoveLabels(number, ("queue:p1", "a/b ?"))) == w.Accepted()
        assert github.perform(w.CloseIssue(number)) == w.Accepted()
    issue = github.read(number)
    assert (issue.state, issue.title, issue.body, issue.labels) == ("closed", ODD, ODD, {"stays"})
    assert (issue.timeline[0].id, issue.timeline[0].body) == (comment, ODD)


def test_labels_can_be_removed_without_a_read_before(site):
    site.label(ISSUE, "hold", "stays")
    assert site.github.perform(w.RemoveLabels(ISSUE, ("hold", "unknown"))) == w.Accepted()
    assert site.github.read(ISSUE).labels == {"stays"}


def test_the_card_and_hiding_share_a_request_and_the_status_takes_one(site):
    site.comment(PULL, "Bookkeeping", by="bot")
    snapshot = site.github.read(PULL)
    status = w.CommitStatus(snapshot.pull.head, "pending", "In review")
    with site.costs(2):
        posted = site.github.perform(w.Show(PULL, "Card", None, (snapshot.timeline[-1].node,), status))
    card = site.github.read(PULL).timeline[-1]
    with site.costs(1):
        assert site.github.perform(w.Show(PULL, ODD, card.node)) == posted == w.Accepted(card.id)
    snapshot = site.github.read(PULL)
    assert [(each.body, each.hidden) for each in snapshot.timeline[-2:]] == [
        ("Bookkeeping", True),
        (ODD, False),
    ]
    assert [(c.name, c.state, c.summary) for c in snapshot.pull.checks] == [("pipeline", "pending", "In review")]


def test_a_locked_thread_refuses_comments_but_gets_its_status(site):
    site.sim.rest("maintainer", "PUT", f"issues/{PULL}/lock", {})
    status = w.CommitStatus(site.sim.head(PULL), "success", "Approved")
    for write in (w.Post(PULL, "Hello"), w.Show(PULL, "Card", status=status)):
        reply = site.github.perform(write)
        assert "locked" in reply.reason
        assert isinstance(reply, w.Refused)
    snapshot = site.github.read(PULL)
    assert (snapshot.locked, snapshot.pull.checks[0].state) == (True, "passed")


def test_only_the_first_to_make_a_branch_or_a_pull_request_wins(site):
    branch, pull = w.CreateBranch("fix/é#1", site.sim.head(PULL)), w.OpenPull("fix/é#1", "main", ODD, ODD)
    assert [site.github.perform(write) for write in (branch, pull)] == [w.Accepted(), w.Accepted(3)]
    assert [site.github.perform(write).lost_race for write in (branch, pull)] == [True, True]


def test_a_repository_that_forbids_our_pull_requests_refuses_in_its_own_words(site):
    site.sim.state.actions_may_open_pulls = False
    site.sim.set_branch("b", site.sim.head(PULL))
    reply = site.github.perform(w.OpenPull("b", "main", "Title", ""))
    assert reply == w.Refused("GitHub Actions is not permitted to create or approve pull requests.")


def test_only_the_named_commit_is_merged(site):
    old, new = site.sim.head(PULL), site.sim.commit("fix/1", {"more.py": ""})
    assert site.github.perform(w.Merge(PULL, old, "squash")).lost_race
    assert site.github.perform(w.Merge(PULL, new, "squash")) == w.Accepted()
    assert site.github.read(PULL).state == "merged"


def test_only_the_named_commit_joins_the_queue_and_it_can_leave(site):
    site.sim.set_rules(Rules(queue=True))
    old, new = site.sim.head(PULL), site.sim.commit("fix/1", {"more.py": ""})
    assert site.github.read(PULL).pull.queue_required
    assert site.github.perform(w.Enqueue(PULL, old)).lost_race
    with site.costs(1):
        assert site.github.perform(w.Enqueue(PULL, new)) == w.Accepted()
    assert site.github.read(PULL).pull.queued
    assert site.github.perform(w.Dequeue(PULL)) == w.Accepted()
    kinds = [event.kind for event in site.github.read(PULL).timeline[-2:]]
    assert kinds == [EventKind.ENQUEUED, EventKind.DEQUEUED]


def test_a_bad_anchor_or_input_is_refused_with_the_reason(site):
    review = w.InlineReview(PULL, site.sim.head(PULL), "Notes", (("app.py", 99, "Here"),))
    assert site.github.perform(review) == w.Refused("Unprocessable Entity: Line could not be resolved")
    reply = site.github.perform(w.Dispatch("deploy.yml", "main", (("colour", "red"),)))
    assert reply == w.Refused('Unexpected inputs provided: ["colour"]')


@pytest.mark.parametrize("remove", ["transfer", "delete_issue"])
def test_a_write_to_an_issue_that_left_is_a_lost_race(site, remove):
    getattr(site.sim, remove)(ISSUE)
    with site.costs(1):
        assert site.github.perform(w.Post(ISSUE, "Hello")).lost_race


@pytest.mark.parametrize(
    ("token", "write", "cure"),
    [
        ("reader", w.Post(ISSUE, "Hello"), "write access to issues and pull-requests"),
        ("reader", w.Show(PULL, "Card"), "write access to issues, pull-requests and statuses"),
        ("reader", w.Dispatch("deploy.yml", "main", ()), "write access to actions"),
        ("expired", w.CloseIssue(ISSUE), "set a valid token"),
    ],
)
def test_a_missing_permission_names_the_cure(site, token, write, cure):
    with pytest.raises(UsageError, match=cure):
        site.client(token).perform(write)


@pytest.mark.parametrize("write", [w.Post(ISSUE, "Once"), w.Show(ISSUE, "Once")])
def test_a_write_whose_reply_is_lost_happens_once(site, write):
    def lose(request, answer):
        reply = answer()
        if request.write:
            raise LostReply
        return reply

    site.sim.intercept = lose
    assert isinstance(site.github.perform(write), w.Uncertain)
    assert [comment.body for comment in site.github.read(ISSUE).timeline] == ["Once"]
