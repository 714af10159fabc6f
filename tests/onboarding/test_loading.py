"""What `doctor` says when GitHub could not load our workflows."""

import re

import pytest

from pipeline.github import connect
from pipeline.simulator import Reply, Simulator
from pipeline.tools.onboarding import doctor
from tests.onboarding.project import SHA, publish
from tests.schemas import log_problems

OURS, THEIRS = "acme/patch-pipeline", "other/patch-pipeline"
GITHUBS = ", ".join(f"actions/{name}@*" for name in ("checkout", "create-github-app-token", "download-artifact"))


def selected(*patterns, github=True, **more):
    listed = {"github_owned_allowed": github, "patterns_allowed": list(patterns), **more}
    return {"actions_policy": {"enabled": True, "allowed_actions": "selected"}, "selected_actions": listed}


def findings(project, name=THEIRS, access=None, options=(), pin=None, token="maintainer", status=None, **state):
    with Simulator() as sim:
        action = publish(sim, name, access=access)
        project.init(*options, action=pin(sim) if pin else action)
        sim.commit("main", project.files())
        vars(sim.state).update(state)
        sim.intercept = lambda request, proceed: Reply(status, {}) if status and name in request.path else proceed()
        topics = doctor.examine(connect(sim.env(token)))
        found = next(found for topic, found in topics if topic == "GitHub can load them")
        return [f"{each.level} {each.problem} {each.remedy}" for each in found], sim.log


SOUND = {
    "a public repository": {},
    "a private copy that is shared": {"name": OURS, "access": "organization", "private": True},
    "the list names the repository": selected(f"{THEIRS}/*"),
    "the list names the owners": selected("Other/*", " actions/*", github=False),
    "the same owner needs no entry": {"name": OURS, **selected()},
}
OBSTACLES = {
    "fault acme/patch-pipeline is private, so a public .* Make it public": {"name": OURS, "access": "organization"},
    "fault no/such is private or missing": {"pin": lambda sim: f"no/such@{SHA}"},
    "fault .* no other owner can use": {"access": "organization", "private": True},
    "fault .* does not share .* under Access": {"name": OURS, "access": "none", "private": True},
    "unknown .* whether no/such exists": {"pin": lambda sim: f"no/such@{SHA}", "private": True},
    "unknown .* whether other/patch-pipeline exists": {"status": 403},
    f"fault GitHub has no commit {SHA} .* Push that commit": {"pin": lambda sim: f"{THEIRS}@{SHA}"},
    "fault GitHub has no commit": {"pin": lambda sim: f"{THEIRS}@{SHA}", "options": ["--expanded"]},
    "fault GitHub Actions is disabled": {"actions_policy": {"enabled": False}},
    f"fault The policy .*\n{re.escape(GITHUBS)}": {
        "name": OURS,
        "actions_policy": {"enabled": True, "allowed_actions": "local_only"},
    },
    r"fault The policy .*\nother/patch-pipeline/\*$": selected(),
    r"fault The policy .* of other/patch-pipeline\. ": selected(f"{THEIRS}@*"),
    f"fault The policy .* of actions/.*\n{re.escape(GITHUBS)}": selected("other/*", github=False),
    r"fault .*\nactions/upload-artifact@\*$": selected("!actions/upload-artifact@*", "other/*"),
    r"fault .*\nactions/checkout@\*$": {"options": ["--expanded"], **selected("other/*", "!actions/checkout@*")},
    r"unknown .* may not allow .*\nother/patch-pipeline/\*$": selected(f"{THEIRS}/*rounds.yml@*", "*/job@*"),
    "unknown .* may not allow": selected(verified_allowed=True),
    "unknown This token cannot see which actions": {"token": "bot", **selected()},
}


@pytest.mark.parametrize("name", SOUND)
def test_what_can_be_loaded_has_no_finding(project, name):
    assert findings(project, **SOUND[name])[0] == []


@pytest.mark.parametrize("expected", OBSTACLES)
def test_each_obstacle_is_found_alone_with_its_remedy(project, expected):
    (only,), _ = findings(project, **OBSTACLES[expected])
    assert re.match(expected, only)


def test_a_pin_of_a_repository_without_our_files(project):
    found, _ = findings(project, pin=lambda sim: f"a/b@{sim.add_repository('a/b', {'README.md': ''})}")
    assert any(each.startswith("fault a/b has no .github/workflows/pipeline-rounds.yml at ") for each in found)


@pytest.mark.slow
def test_its_requests_are_ones_that_github_knows(project):
    _, log = findings(project, OURS, "user", private=True, **selected())
    assert {"access", "selected-actions", "action.yml"} <= {line.path.rpartition("/")[2].split("?")[0] for line in log}
    assert log_problems(log) == []
