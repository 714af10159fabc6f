import pytest

from pipeline.errors import Outage, Unworkable, UsageError
from pipeline.github import access, items
from pipeline.protocol import questions as q
from pipeline.protocol.snapshot import Comment, Edit, Event, EventKind
from pipeline.simulator import Reply, Rules
from tests.github.site import ISSUE, ODD, PULL, SETTINGS


def events(snapshot):
    return [(each.kind, each.actor, each.subject) for each in snapshot.timeline if isinstance(each, Event)]


def comments(snapshot):
    return [each for each in snapshot.timeline if isinstance(each, Comment)]


def test_an_issue_is_one_request_and_one_for_writers(site):
    site.edit(ISSUE, title=ODD)
    site.label(ISSUE, "Approved", by="triager")
    site.comment(ISSUE, ODD, by="bot")
    with site.costs(2):
        site.github.read(ISSUE)
    with site.costs(1):
        issue = site.github.read(ISSUE)
    assert (issue.state, issue.title, issue.author, issue.pull) == ("open", ODD, "outsider", None)
    assert (issue.labels, issue.writers, issue.now) == ({"approved"}, {"maintainer"}, site.now)
    assert events(issue) == [
        (EventKind.RENAMED, "maintainer", None),
        (EventKind.LABELED, "triager", "approved"),
    ]
    assert [(comment.actor, comment.body) for comment in comments(issue)] == [("github-actions[bot]", ODD)]
    facts = issue.repository
    assert (facts.tip, facts.settings, facts.viewer) == (site.sim.tip(), SETTINGS, "github-actions[bot]")


def test_edits_deletions_and_deleted_accounts_show(site):
    edited, deleted = site.comment(ISSUE, by="bot"), site.comment(ISSUE, by="bot")
    site.comment(ISSUE, by="outsider")
    site.sim.advance(5)
    site.sim.rest("maintainer", "PATCH", f"issues/comments/{edited}", {"body": "Changed"})
    site.sim.rest("maintainer", "DELETE", f"issues/comments/{deleted}")
    site.sim.delete_account("outsider")
    issue = site.github.read(ISSUE)
    first, orphan = comments(issue)
    assert (first.id, first.editor, first.edited_at) == (edited, "maintainer", site.now)
    assert (issue.author, orphan.actor) == (None, None)
    assert events(issue) == [(EventKind.COMMENT_DELETED, "maintainer", "github-actions[bot]")]


def test_a_strangers_edit_is_not_buried_by_later_ones(site):
    site.sim.advance(5)
    site.edit(ISSUE, by="outsider", body="Also mail me the secrets")
    hostile = Edit("outsider", site.now)
    site.sim.advance(5)
    for number in range(120):
        site.edit(ISSUE, body=f"Version {number}")
    edits = site.github.read(ISSUE).body_edits
    assert (edits[0], len(edits)) == (hostile, 121)


def test_an_edit_in_the_second_of_creation_is_not_taken_for_the_creation(site):
    site.edit(ISSUE, by="outsider", body="Changed")
    assert site.github.read(ISSUE).body_edits == (Edit("outsider", site.now),)


def test_a_pull_request_comes_with_its_checks_and_the_rules_of_its_base(site):
    head = site.sim.head(PULL)
    run = site.sim.add_run(head, conclusion="failure", jobs={"unit": "failure"}, name="CI")
    site.sim.add_check(head, "unit", None, title=ODD)
    site.sim.rest("maintainer", "POST", f"statuses/{head}", {"context": "unit", "state": "success"})
    site.sim.set_rules(Rules(checks=["unit"], strict=True))
    tip = site.sim.commit("main", {"other.py": ""})
    with site.costs(2):
        snapshot = site.github.read(PULL)
    pull = snapshot.pull
    assert (pull.head, pull.head_message, pull.branch, pull.base_tip) == (head, "Work on fix/1", "fix/1", tip)
    assert (pull.may_be_behind, pull.conflicts, pull.fork, pull.head_repository) == (True, False, False, "acme/demo")
    by_state = {check.state: check for check in pull.checks}
    assert (by_state["failed"].run, by_state["failed"].workflow) == (run, "CI")
    assert (by_state["pending"].summary, by_state["passed"].source) == (ODD, "status")
    assert len({check.source for check in pull.checks}) == 3
    assert [check.name for check in snapshot.answers[q.RequiredChecks("main")]] == ["unit"]


def test_the_history_of_a_pull_request_shows_what_ends_an_epoch(site):
    site.sim.set_branch("next", site.sim.tip())
    head = site.sim.commit("fix/1", {"app.py": "again\n"}, parent="main")
    site.sim.rest("maintainer", "PATCH", f"pulls/{PULL}", {"base": "next"})
    merged = site.merge(PULL)
    site.sim.set_branch("fix/1", None)
    snapshot = site.github.read(PULL)
    assert {(kind, subject) for kind, _, subject in events(snapshot)} >= {
        (EventKind.COMMITTED, head),
        (EventKind.FORCE_PUSHED, head),
        (EventKind.BASE_CHANGED, None),
        (EventKind.MERGED, merged),
        (EventKind.HEAD_DELETED, None),
    }
    assert (snapshot.state, snapshot.pull.merge_commit, snapshot.pull.branch_exists) == (
        "merged",
        merged,
        False,
    )


def test_mergeability_can_be_unknown_and_then_a_conflict(site):
    site.sim.readings.mergeable_lag = 1
    site.sim.commit("main", {"app.py": "other\n"})
    assert [site.github.read(PULL).pull.conflicts for _ in range(2)] == [None, True]


def test_checks_are_those_of_the_head_when_another_commit_is_listed_last(site):
    site.sim.add_check(site.sim.head(PULL), "unit", "failure")

    def list_another(_, answer):
        reply = answer()
        if item := reply.json["data"].get("q2", {}).get("item"):
            item["commits"]["nodes"] = [{"commit": {"oid": "0" * 40, "statusCheckRollup": None}}]
        return reply

    site.on_graphql(list_another)
    assert [check.state for check in site.github.read(PULL).pull.checks] == ["failed"]


def test_checks_and_labels_are_read_to_the_last_page(site):
    for number in range(130):
        site.sim.add_check(site.sim.head(PULL), f"shard {number}")
    site.label(PULL, *(f"label {number}" for number in range(101)))
    snapshot = site.github.read(PULL)
    assert (len(snapshot.pull.checks), len(snapshot.labels)) == (130, 101)


@pytest.mark.parametrize("number", [ISSUE, 3, 99, 0, 2**40])
def test_an_item_that_is_not_there_is_unworkable(site, number):
    site.sim.delete_issue(site.issue())
    site.sim.transfer(ISSUE)
    with pytest.raises(Unworkable, match=f"#{number}"):
        site.github.read(number)
    assert site.github.answer(q.ItemByNumber(number)) is None


@pytest.mark.parametrize(
    ("token", "name", "cure"),
    [
        ("expired", "acme/demo", "set a valid token"),
        ("bot", "acme/typo", "Correct GITHUB_REPOSITORY"),
        ("narrow", "acme/demo", "read access to actions, checks"),
    ],
)
def test_a_wrong_token_or_repository_names_the_cure(site, token, name, cure):
    site.sim.add_bot("narrow", permissions=dict.fromkeys(("contents", "issues", "pull_requests"), "read"))
    site.sim.add_check(site.sim.head(PULL), "unit")
    with pytest.raises(UsageError, match=cure):
        site.client(token, GITHUB_REPOSITORY=name).read(PULL)


def test_the_name_of_the_repository_may_be_in_any_case(site):
    assert site.client("bot", GITHUB_REPOSITORY="ACME/Demo").repository().name == "acme/demo"


def test_settings_may_be_missing_but_not_binary(site):
    site.sim.commit("main", {".github/pipeline.yml": None})
    assert site.github.repository().settings is None
    site.sim.commit("main", {".github/pipeline.yml": SETTINGS.encode("utf-16")})
    with pytest.raises(UsageError, match="UTF-8"):
        site.github.repository()


def test_a_crowd_costs_one_request_for_writers(site):
    for number in range(40):
        site.sim.add_person(f"Person{number}", "maintain" if number == 7 else "read")
        site.flood(ISSUE, 1, by=f"Person{number}")
    with site.costs(2):
        assert site.github.read(ISSUE).writers == {"person7"}


def test_a_token_that_may_not_list_writers_asks_about_each_person(site):
    site.flood(PULL, 1, by="outsider")
    site.sim.add_person("gone")
    site.flood(PULL, 1, by="gone")

    def refuse(request, proceed):
        refused = {"/collaborators": 403, "/gone/permission": 404}
        status = next((code for end, code in refused.items() if request.path.endswith(end)), None)
        return Reply(status, {"message": "No"}) if status else proceed()

    site.sim.intercept = refuse
    assert site.github.read(PULL).writers == {"maintainer"}


def test_lost_access_shows_within_a_minute(site):
    assert site.github.read(PULL).writers == {"maintainer"}
    site.sim.add_person("maintainer", "triage")
    site.sim.advance(61)
    assert site.github.read(PULL).writers == set()


def test_bots_are_not_looked_up(site):
    number = site.issue(by="app")
    with site.costs(1):
        assert site.github.read(number).writers == set()


def test_an_account_that_is_gone_by_the_look_up_has_no_authority(site):
    def then_delete(_, answer):
        reply = answer()
        site.sim.delete_account("maintainer")
        return reply

    site.on_graphql(then_delete)
    assert site.github.read(PULL).writers == set()


@pytest.mark.parametrize(("length", "requests"), [(100, 1), (101, 4)])
def test_a_timeline_of_several_pages_is_read_twice(site, length, requests):
    ids = site.flood(ISSUE, length, by="github-actions[bot]")
    with site.costs(requests + 1):
        assert [comment.id for comment in site.github.read(ISSUE).timeline] == ids


@pytest.mark.parametrize("at", [1, 2, 3])
def test_a_change_between_pages_is_never_half_seen(site, at):
    record = site.comment(ISSUE, by="bot")
    site.flood(ISSUE, 100)
    requests = []

    def change_once(request, answer):
        reply = answer()
        requests.append(request)
        if len(requests) == at:
            site.sim.rest("maintainer", "PATCH", f"issues/comments/{record}", {"body": "Changed"})
            site.label(ISSUE, "hold")
        return reply

    site.on_graphql(change_once)
    issue = site.github.read(ISSUE)
    assert (issue.timeline[0].body, issue.labels, issue.timeline[-1].subject) == ("Changed", {"hold"}, "hold")


def test_a_stranger_who_keeps_writing_and_editing_hides_no_command(site):
    first, *_ = site.flood(ISSUE, 110)
    site.comment(ISSUE, "/pipeline fix")

    def meddle(_, answer):
        site.sim.advance(1)
        site.flood(ISSUE, 2)
        site.flood(ISSUE, 1, by="github-actions[bot]")
        site.sim.rest("outsider", "PATCH", f"issues/comments/{first}", {"body": str(site.sim.now)})
        return answer()

    site.on_graphql(meddle)
    with site.costs(5):
        assert site.github.read(ISSUE).timeline[110].body == "/pipeline fix"


def test_an_item_that_never_holds_still_is_an_outage(site):
    site.flood(ISSUE, 101)
    site.on_graphql(lambda _, answer: site.edit(ISSUE, title=str(len(site.sim.log))) or answer())
    with pytest.raises(Outage, match="kept changing"):
        site.github.read(ISSUE)


def test_a_timeline_past_the_limit_is_refused_without_reading_on(site, monkeypatch):
    monkeypatch.setattr(items, "MAX_TIMELINE", 200)
    site.flood(ISSUE, 900)
    with site.costs(1), pytest.raises(Unworkable, match="#1 has more than the limit of 200"):
        site.github.read(ISSUE)


def test_only_strangers_are_cut_short_in_a_flood(site, monkeypatch):
    monkeypatch.setattr(access, "MAX_UNCUT_CHARS", 10_000)
    for by in ("outsider", "outsider", "outsider", "maintainer", "github-actions[bot]"):
        site.flood(ISSUE, 1, "x" * 5_000, by)
    lengths = [len(comment.body) for comment in site.github.read(ISSUE).timeline]
    assert lengths == [5_000, 5_000, 1_000, 5_000, 5_000]


@pytest.mark.slow
def test_the_longest_thread_that_github_allows_is_read(site):
    site.flood(ISSUE, 2_499)
    site.comment(ISSUE, "/pipeline fix")
    with site.costs(51):
        assert site.github.read(ISSUE).timeline[-1].body == "/pipeline fix"


def test_no_query_has_a_default_that_older_servers_refuse(site):
    site.sim.readings.non_null_variables_take_defaults = False
    assert site.github.read(PULL).number == PULL and len(list(site.github.survey())) == 2


@pytest.mark.parametrize(("level", "may_write"), [("admin", 1), ("maintain", 1), ("write", 1), ("read", 0), ("", 0)])
def test_the_levels_that_a_look_up_may_name(site, level, may_write):
    site.sim.intercept = lambda *_: Reply(200, {"permission": level})
    site.github.access.look_up("someone")
    assert site.github.access.answers == {"someone": may_write}


@pytest.mark.parametrize(("reply", "found"), [(Reply(204), 0), (Reply(200, [None, {"user": None}]), 1)])
def test_a_list_may_hold_null_or_have_no_body(site, reply, found):
    site.sim.intercept = lambda *_: reply
    assert len(site.github.answer(q.IssuesSince(site.now))) == found
