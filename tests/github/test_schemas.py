"""Every kind of request that the client sends is one that GitHub's published schemas allow."""

import re

import pytest

from pipeline.protocol import questions as q
from pipeline.protocol import writes as w
from pipeline.protocol.steps import Append
from pipeline.simulator import Reply, Rules
from tests.github.site import ISSUE, PULL
from tests.schemas import log_problems
from tests.tools import ROOT, package

pytestmark = pytest.mark.slow

HARMLESS_TYPES = (
    r"(UN)?ASSIGNED|REVIEW_REQUEST.*|(DE)?MILESTONED|READY_FOR_REVIEW|DEPLOY.*"
    r"|.*REFERENCED|(DIS)?CONNECTED|MENTIONED|(UN)?SUBSCRIBED|(SUB|PARENT)_ISSUE_.*|BLOCKING_.*|BLOCKED_BY_REMOVED"
    r"|.*PROJECT.*|ISSUE_(FIELD|TYPE)_.*|.*PINNED|UNMARKED_AS_DUPLICATE|USER_BLOCKED"
    r"|AUTO_(MERGE|REBASE|SQUASH)_ENABLED|AUTOMATIC_BASE_CHANGE_FAILED|CONVERTED_(FROM_DRAFT|NOTE_TO_ISSUE)"
    r"|.*_STACK|PULL_REQUEST_(REVISION_MARKER|REVIEW_THREAD|COMMIT_COMMENT_THREAD)"
    r"|(UN)?ARCHIVED"  # The schema has no type for these, and an archived pull request is closed.
)


def problems(site):
    assert any(line.token == "bot" for line in site.sim.log)
    return log_problems(site.sim.log, tokens={"bot"}, replies=False)


def test_every_question(site):
    head, now = site.sim.head(PULL), site.now
    run = site.sim.add_run(head, conclusion="failure", jobs={"unit": "failure"}, log="Failed")
    site.sim.add_run(head, jobs={f"step-{n}": "success" for n in range(101)}, event="issue_comment")  # A crowd.
    site.comment(ISSUE)
    questions = [
        *(
            q.ItemByNumber(PULL),
            q.OpenPulls(),
            q.PullsFrom("fix/1"),
            q.MergedSince(now),
        ),
        *(q.Folder(head, "docs"), q.Workflows(head), q.RequiredChecks("main"), q.ChecksAt(head)),
        *(q.RunById(run), q.RunsAt(head), q.DispatchedRuns("deploy.yml", now), q.FailureLog(run)),
        *(q.Contains(head, site.sim.tip()), q.IssueEvents(ISSUE), q.CommentsSince(now), q.IssuesSince(now)),
        *(q.TreeOf(head), q.SettingsAt(head), q.RecentRuns("deploy.yml")),
        *(q.BranchByName("fix/1"), q.RevertsSince(now), q.FullSha(head[:7])),
    ]
    assert set(map(type, questions)) == set(q.Question.__subclasses__()) - {q.Tip, q.PresenceOf, q.DiffOf}  # Git's.
    for question in questions:
        site.github.answer(question)
    site.client("bot").read(ISSUE, questions)
    site.github.repository()
    site.github.pulls_at(head)
    site.github.active_runs("deploy.yml")
    assert problems(site) == []


def test_every_write(site):
    head = site.sim.head(PULL)
    site.sim.set_rules(Rules(queue=True))
    site.sim.set_branch("next", site.sim.tip())
    site.comment(PULL, by="bot")
    node = site.github.read(PULL).timeline[-1].node
    site.github.perform(w.InlineReview(PULL, head, "Notes", (("app.py", 2, "Why?"),)))
    [thread] = site.github.read(PULL).pull.threads
    writes = [
        *(w.AnswerThreads(PULL, ((thread.node, "Because."),)), w.ResolveThreads(PULL, (thread.node,))),
        *(w.OpenIssue("Title", "Body"), w.Post(ISSUE, "Hello"), w.CloseIssue(ISSUE), w.ReopenIssue(ISSUE)),
        *(w.AddLabels(ISSUE, ("a", "b")), w.RemoveLabels(ISSUE, ("a", "b"))),
        *(
            w.Show(PULL, "Card", None, (node,), w.CommitStatus(head, "pending", "Text")),
            w.Show(PULL, "Card", node, react=(node,)),
        ),
        *(
            w.InlineReview(PULL, head, "Notes", (("app.py", 2, "Why?"), ("app.py", 2, "Both", 1))),
            w.EditPull(PULL, "A title", "A body"),
            w.RequestReview(PULL, ("triager",)),
            w.Enqueue(PULL, head),
            w.Dequeue(PULL),
        ),
        *(w.CreateBranch("b", head), w.OpenPull("b", "next", "Title", "Body"), w.Merge(4, head, "squash")),
        w.Dispatch("deploy.yml", "main", (("sha", head),)),
        w.Rerun(site.sim.add_run(head, conclusion="failure", jobs={"unit": "failure"}), 1),
        w.ClosePull(PULL),
    ]
    # The engine sends the three that are left out. The requests that sign are checked in test_commit_policy.py.
    assert set(map(type, writes)) == set(w.Write.__subclasses__()) - {Append, w.Push, w.Sign}
    assert [write for write in writes if not isinstance(site.github.perform(write), w.Accepted)] == []
    assert problems(site) == []


def test_every_later_page(site):
    head = site.sim.head(PULL)
    site.label(PULL, *(f"label {number}" for number in range(101)))
    site.flood(ISSUE, 101)
    for number in range(101):
        site.sim.add_check(head, f"shard {number}")
        site.edit(PULL, body=str(number))
    site.github.perform(w.InlineReview(PULL, head, "Notes", (("app.py", 2, "Why?"),) * 101))
    assert len(site.github.read(PULL).pull.threads) == 101
    first = site.github.read(PULL).pull.threads[0].node
    site.github.perform(w.AnswerThreads(PULL, ((first, "Because."),) * 51))
    site.github.perform(w.ResolveThreads(PULL, (first,)))
    thread = site.github.read(PULL).pull.threads[0]
    assert (len(thread.comments), thread.is_resolved) == (52, True)
    assert len(list(site.github.survey())) == 2
    site.on_graphql(lambda request, answer: Reply(504) if "Whole" in request.json["query"] else answer())
    assert [number for number, _ in site.github.survey()] == [PULL, ISSUE]
    assert problems(site) == []


@pytest.mark.parametrize("kind", ["Issue", "PullRequest"])
def test_every_type_of_the_timeline_is_read_or_known_to_be_harmless(kind):
    schema = (package("@octokit/graphql-schema") / "schema.graphql").read_text("utf-8")
    types = re.findall(r"(?m)^  ([A-Z_0-9]+)$", re.search(rf"(?ms)^enum {kind}TimelineItemsItemType .*?^}}", schema)[0])
    fragments = (ROOT / "pipeline/github/fragments.graphql").read_text("utf-8")
    read = re.findall(r"\w+", re.search(rf"(?s)Timeline on {kind} .*?\[(.*?)\]", fragments)[1])
    unread = [name for name in types if name not in read]
    assert unread and [name for name in unread if not re.fullmatch(HARMLESS_TYPES, name.removesuffix("_EVENT"))] == []
