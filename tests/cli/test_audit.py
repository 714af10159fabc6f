import json

import pytest

from pipeline.simulator import Readings, Rules
from pipeline.stages.pull import deploy_order
from tests.stages.pull.steps import finish, review, run_by_hand
from tests.world import DEPLOY, World, completed, finding, reviewed

pytestmark = pytest.mark.usefixtures("shortcuts")

SHIP = "/pipeline ship deploy delete-branch"


def audit(pipeline, world, number):
    before = len(world.sim.history)
    ran = pipeline("audit", number, "--json", world=world)
    found = json.loads(ran.out)
    assert (ran.status, found["complete"]) == ((1, False) if found["gaps"] else (0, True))
    assert len(world.sim.history) == before
    return found["gaps"], {link["link"]: link for link in found["links"]}


def ship(world, pull, word=SHIP, conclusion="success"):
    world.say(pull, word)
    world.run(pull)
    for run in world.dispatched():
        world.sim.finish_run(run["id"], conclusion)
    world.run(pull)
    assert world.merged(pull)


@pytest.fixture(scope="module")
def deployed(tmp_path_factory):
    world = World(tmp_path_factory.mktemp("deployed"), {"checks": [{"name": "unit", "run": "grep 42 app.txt"}]})
    ship(world, world.offered()[1])
    with world.sim:
        yield world.sim


@pytest.fixture
def shipped(deployed, make_world):
    """Issue 1 was fixed in pull request 2, which was merged and deployed."""
    return make_world(sim=deployed.clone())


def comment(world, number, words):
    return next(f"issues/comments/{c['id']}" for c in world.comments(number) if words in c["body"])


@pytest.mark.slow
def test_the_whole_chain_from_the_pull_request_or_its_issue(pipeline, shipped):
    gaps, links = audit(pipeline, shipped, 2)
    pull = shipped.get(2)

    assert (gaps, list(links)) == ([], ["issue", "commit", "checks", "review", "approval", "merge", "deploy"])
    assert links["commit"]["sha"] == links["approval"]["sha"] == pull["head"]["sha"]
    assert links["merge"]["sha"] == pull["merge_commit_sha"]
    assert [links[name]["by"] for name in ("issue", "review", "approval")] == ["maintainer", "critic", "maintainer"]
    assert [(check["name"], check["state"]) for check in links["checks"]["checks"]] == [("unit", "passed")]
    assert links["approval"]["url"].endswith("#issuecomment-" + comment(shipped, 2, SHIP).rpartition("/")[2])
    assert links["deploy"]["url"].endswith(f"/runs/{shipped.dispatched()[0]['id']}")
    assert audit(pipeline, shipped, 1) == (gaps, links)
    assert pipeline("audit", 1, world=shipped).out.endswith("The chain is complete.\n")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("number", "words", "method", "gap", "said"),
    [
        (2, SHIP, "PATCH", "approval", "was edited"),
        (2, SHIP, "DELETE", "approval", "was deleted"),
        (2, "kind=verdict", "PATCH", "review", "No verdict"),
        (2, "kind=verdict", "DELETE", "records", "was deleted"),
        (2, "kind=checked", "PATCH", "records", "was edited"),
        (2, "kind=intent", "DELETE", "merge", "outside the pipeline"),
        (1, "kind=prepared", "DELETE", "records", "on #1 was deleted"),
        (1, "kind=started", "PATCH", "records", "on #1 was edited"),
    ],
)
def test_a_comment_that_was_changed_afterwards_is_a_gap(pipeline, shipped, number, words, method, gap, said):
    shipped.sim.advance(60)
    shipped.sim.rest("maintainer", method, comment(shipped, number, words), {"body": f"{SHIP}\n\nEdited."})
    shipped.sim.advance(60)
    shipped.say(number, "/pipeline retry")  # A new start must not hide it.
    gaps, links = audit(pipeline, shipped, 2)
    assert gap in gaps
    assert said in links[gap]["text"]
    assert f"GAP  {gap}" in pipeline("audit", 2, world=shipped).out


@pytest.mark.slow
@pytest.mark.parametrize("method", ["DELETE", "PATCH"])
def test_the_audit_needs_no_card(pipeline, shipped, method):
    whole = audit(pipeline, shipped, 2)
    for number in (1, 2):
        shipped.sim.rest("maintainer", method, comment(shipped, number, "pp:card"), {"body": "Gone"})
    assert audit(pipeline, shipped, 2) == whole


@pytest.mark.slow
def test_a_deletion_that_leaves_no_event_is_a_gap_too(pipeline, shipped):
    shipped.sim.state.readings = Readings(deletion_events="never")
    shipped.sim.rest("maintainer", "DELETE", comment(shipped, 2, "kind=checked"))
    assert "is missing" in audit(pipeline, shipped, 2)[1]["records"]["text"]


def test_what_happens_later_and_proves_nothing_is_no_gap(pipeline, shipped):
    shipped.sim.advance(60)
    shipped.sim.rest("maintainer", "PATCH", comment(shipped, 2, "<!-- pp:card"), {"body": "Approved by nobody."})
    shipped.say(2, "/pipeline ship", by="outsider")
    shipped.sim.add_check(shipped.sim.head(2), "nightly", "failure")
    shipped.configure(merge={"require-sha": "always"}, checks=["new-check"])
    assert audit(pipeline, shipped, 2)[0] == []


def test_an_approver_who_is_no_maintainer_any_more_is_named(pipeline, shipped):
    shipped.configure(maintainers=["somebody"])
    assert "not a maintainer today" in audit(pipeline, shipped, 2)[1]["approval"]["text"]


@pytest.mark.slow
def test_a_merge_by_hand(pipeline, world):
    issue, pull = world.offered()
    assert audit(pipeline, world, issue)[1]["merge"]["text"] == f"#{pull} is not merged."
    assert audit(pipeline, world, world.issue())[0] == ["merge"]
    world.sim.rest("maintainer", "PUT", f"pulls/{pull}/merge", {})
    assert audit(pipeline, world, pull)[0] == ["approval", "merge"]


@pytest.mark.slow
def test_another_head_was_merged(pipeline, world):
    pull = world.pull()
    world.run(pull)
    world.sim.state.merge_methods = ["merge"]  # So that ours is refused, after its intent.
    world.say(pull, "/pipeline ship")
    world.run(pull)
    world.push(pull, {"more.txt": "unseen\n"})
    world.sim.rest("maintainer", "PUT", f"pulls/{pull}/merge", {})
    assert audit(pipeline, world, pull)[0] == ["commit", "review", "approval", "merge"]


@pytest.mark.slow
def test_a_persons_pull_request_that_was_passed_and_shipped_by_label(pipeline, world):
    world.script(review=[reviewed(finding())])
    pull = world.pull()
    world.run(pull)
    world.say(pull, "/pipeline pass")
    world.run(pull)
    world.label(pull, "ship")
    world.run(pull)
    gaps, links = audit(pipeline, world, pull)
    assert (gaps, world.labels(pull)) == ([], set())
    assert (links["issue"]["issue"], links["review"]["verdict"]) == (None, "passed")
    assert "the label ship" in links["approval"]["text"]


@pytest.mark.slow
def test_an_approval_that_a_repair_carried_over_and_a_deploy_that_failed(pipeline, make_world):
    world = make_world(settings={"premerge": ["test -z $(grep -rlx new --exclude-dir=.git)"]})
    world.script(repair=[completed({"feature.txt": "better\n"})])
    pull = world.pull()
    world.configure(fix={"rework": "all"})
    world.run(pull)
    approved = world.sim.head(pull)
    ship(world, pull, conclusion="failure")
    gaps, links = audit(pipeline, world, pull)
    assert (links["approval"]["sha"], links["carry-over"]["from"]) == (approved, approved)
    assert links["carry-over"]["sha"] == links["commit"]["sha"] != approved
    assert gaps == ["deploy", "ending"]


@pytest.mark.slow
def test_a_base_merge_carries_the_review_and_the_approval(pipeline, world):
    pull = world.pull()
    world.run(pull)
    world.sim.commit("main", {"other.txt": "new\n"})
    world.sim.set_rules(Rules(checks=["pipeline"], strict=True))
    ship(world, pull, "/pipeline ship")
    gaps, links = audit(pipeline, world, pull)
    assert gaps == []
    assert all("merge of the base" in links[name]["text"] for name in ("commit", "review", "carry-over"))


@pytest.mark.slow
def test_a_new_start_before_the_merge_makes_up_for_damage(pipeline, world):
    pull = world.pull()
    world.run(pull)
    world.sim.rest("maintainer", "DELETE", comment(world, pull, "kind=verdict"))
    world.sim.advance(5)
    world.say(pull, "/pipeline review")
    world.run(pull)
    ship(world, pull, "/pipeline ship")
    assert audit(pipeline, world, pull)[0] == []


@pytest.mark.slow
def test_a_later_deploy_stands_in_and_a_release_is_skipped(pipeline, make_world):
    world = make_world(settings={"release": ["release.yml"]}, files={".github/workflows/release.yml": DEPLOY})
    first, second = world.pull(branch="one"), world.pull(branch="two")
    world.run()
    ship(world, first, "/pipeline ship deploy release", conclusion="failure")
    world.say(second, "/pipeline ship deploy")
    world.run(second)
    world.sim.finish_run(world.dispatched()[-1]["id"])
    world.say(first, "/pipeline skip-release")
    world.run()
    gaps, links = audit(pipeline, world, first)
    assert gaps == []
    assert f"succeeded, for the later #{second}" in links["deploy"]["text"]
    assert links["release"]["text"] == "Skipped by maintainer."


@pytest.mark.slow
def test_an_issue_that_was_planned_first_leads_to_its_fix(pipeline, world):
    world.script(plan=[completed({"docs/plans/answer.md": "# Plan\n"}, "Plan it")])
    issue = world.issue(labels=())
    world.say(issue, "/pipeline plan docs/plans/answer.md")
    for task in ("plan", "fix"):
        ship(world, world.run(issue).pull_request, "/pipeline ship")
        gaps, links = audit(pipeline, world, issue)
        assert gaps == []
        assert links["commit"]["text"].endswith(f"the pipeline's {task}.")


def merge_by_hand(world, number=1):
    world.sim.advance(2)
    world.sim.rest("maintainer", "PUT", f"pulls/{number}/merge", {})


def objection(world):
    world.say(1, "/pipeline ship")
    review(world, "REQUEST_CHANGES")


def prose(world):
    head = world.sim.head(1)
    run = world.sim.add_run(head, conclusion=None)
    world.say(1, f"/pipeline ship {head}")
    world.say(1, "Stop, do not merge this")
    world.sim.advance(5)
    world.sim.finish_run(run)


def quoted_offer(world):
    world.sim.reply_by_email("maintainer", 1, "Do NOT merge this yet\n\n/pipeline ship")


def revived_ship(world):
    world.say(1, "/pipeline ship")
    world.say(1, "/pipeline ship cancel", by="colleague")
    world.run(1)
    world.sim.add_person("colleague", "read")


def twin_jobs(world):
    world.say(1, "/pipeline ship")
    world.sim.add_run(world.sim.head(1), conclusion="failure", jobs=[("test", "failure"), ("test", "skipped")])


def run_without_a_job(world):
    world.say(1, "/pipeline ship")
    world.sim.add_run(world.sim.head(1), conclusion="startup_failure", jobs={})


def stale_base(world):
    world.say(1, "/pipeline ship")
    world.configure(merge={"up-to-date": True})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("wrong", "gap"),
    [
        (objection, "approval"),
        (prose, "approval"),
        (quoted_offer, "approval"),
        (revived_ship, "approval"),
        (twin_jobs, "checks"),
        (run_without_a_job, "checks"),
        (stale_base, "base"),
    ],
)
def test_a_merge_that_the_rules_would_not_have_made_is_a_gap(pipeline, world, wrong, gap):
    world.sim.add_person("colleague", "write")
    world.run(world.pull())
    wrong(world)
    merge_by_hand(world)
    assert audit(pipeline, world, 1)[0] == [gap, "merge"]


@pytest.mark.slow
def test_a_writers_review_of_its_own_commit_is_a_gap(pipeline, world):
    world.configure(review={"reviewers": {"*": "writer"}})
    ship(world, world.offered()[1])
    assert audit(pipeline, world, 2)[0] == []
    world.configure(review={})
    assert audit(pipeline, world, 2)[0] == ["review"]


@pytest.mark.slow
def test_a_deploy_over_a_later_run_is_a_gap(pipeline, world, monkeypatch):
    world.judged = False
    world.run(world.pull())
    world.say(1, SHIP)
    world.run(1, stage="merge")
    run_by_hand(world)
    monkeypatch.setattr(deploy_order, "later_run", lambda *_: None)
    world.run(1)
    finish(world)
    gaps, links = audit(pipeline, world, 1)
    assert gaps == ["deploy"] and "over a run" in links["deploy"]["text"]


@pytest.mark.slow
def test_a_merge_by_hand_over_a_blocking_label_is_a_gap(pipeline, world):
    _, pull = world.offered()
    world.label(pull, "wip")
    world.say(pull, "/pipeline ship")
    world.run(pull)
    world.sim.rest("maintainer", "PUT", f"pulls/{pull}/merge", {})
    gaps, links = audit(pipeline, world, pull)
    assert "approval" in gaps and "the label `wip`" in links["approval"]["text"]
