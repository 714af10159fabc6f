"""`pipeline selftest` writes only where it is told to, and only what it removes again."""

import json
import signal
import subprocess
import threading

import pytest
import yaml

from pipeline.protocol.labels import IN_WORK, WORKFLOW_PREFIX
from pipeline.settings import SETTINGS_PATH
from pipeline.simulator import LostReply, Reply
from pipeline.tools.onboarding.action_ref import parse_action
from pipeline.tools.onboarding.render import WORKFLOWS
from pipeline.tools.selftest import fixtures, marks
from pipeline.tools.selftest.assumption import Row
from pipeline.tools.selftest.probes import story
from pipeline.tools.selftest.session import Outcome
from tests.onboarding.project import Project
from tests.selftest.scratch import ACTION, scratch
from tests.tools import need
from tests.world import DEPLOY

SCRATCH = ("selftest", "--scratch", "acme/scratch")


@pytest.fixture
def site(tmp_path, monkeypatch):
    with scratch(tmp_path, runners=False) as made:
        monkeypatch.setattr("pipeline.tools.selftest.command.time", made)
        yield made


@pytest.mark.slow
def test_the_table_the_json_and_the_replay(pipeline, site):
    site.sim.readings.trim_bodies = True
    secret = "ghs_" + "a1B2" * 9
    site.sim.add_bot(secret, "github-actions[bot]", site.sim.state.tokens["bot"].permissions)
    rows = ("--only", "Token-Is-Author, bodies-are-kept", "--only", "skipped-run-wakes")

    ran = pipeline(*SCRATCH, *rows, "--record", site.recording, **site.sim.env(secret))

    table = " ".join(ran.out.split())
    assert ran.status == 0 and "Holds: 1. Differs: 1, of which 0 matter. Untried: 1." in table
    assert all(words in table for words in ("Depends on it:", "To set:", "Why not:"))
    assert secret not in site.recording.read_text()
    site.sim.close()
    replayed = json.loads(pipeline("selftest", "--replay", site.recording, "--json").out)["assumptions"]
    assert [(row["name"], row["result"]) for row in replayed] == [
        ("token-is-author", "holds"),
        ("bodies-are-kept", "differs"),
        ("skipped-run-wakes", "untried"),
    ]


def commit(files, branch="main"):
    return lambda sim: sim.commit(branch, files)


def issue(by, title, body=""):
    return lambda sim: sim.rest(by, "POST", "issues", {"title": title, "body": body})


@pytest.mark.parametrize(
    ("use", "said"),
    [
        (issue("maintainer", "A bug"), "issues or pull requests, such as #1"),
        (issue("outsider", f"{marks.TITLE} mine", marks.NOTE), "issues or pull requests, such as #1"),
        (issue("maintainer", f"{marks.TITLE} comments", marks.NOTE), "Another selftest seems to be running"),
        (commit({"a": "1"}, "feature"), "other branches, such as feature"),
        (commit({".github/workflows/ci.yml": "on: push"}), "workflows, such as ci.yml"),
        (commit({".github/workflows/pipeline.yml": "on: issues"}), "workflows, such as pipeline.yml"),
        (commit({".github/pipeline.yml": "{}"}), "it has .github/pipeline.yml"),
        (commit({"src/app.py": ""}), "folders, such as src"),
        (commit({f"{n}.py": "" for n in range(11)}), "over 10 files"),
        (lambda sim: [sim.commit("main", {"a": str(n)}) for n in range(5)], "over 5 commits"),
        (lambda sim: sim.fork("outsider"), "stars or forks"),
    ],
)
def test_a_repository_that_looks_in_use_is_refused(pipeline, site, use, said):
    use(site.sim)
    before = len(site.sim.history)
    for more in ((), ("--install", "--action", ACTION)):
        ran = pipeline(*SCRATCH, *more, **site.sim.env("maintainer"))
        assert (ran.status, len(site.sim.history)) == (2, before) and said in ran.err


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("selftest",), "--scratch is missing"),
        (("selftest", "--scratch", "acme/scratch/../shop"), "as OWNER/NAME"),
        (("selftest", "--scratch", "acme/other"), "has no repository acme/other"),
        ((*SCRATCH, "--only", "nothing"), "There is no assumption 'nothing'"),
        ((*SCRATCH, "--record", "missing/tape.json"), "cannot be written"),
        ((*SCRATCH, "--install", "--action", ACTION, "--record", "missing/tape.json"), "cannot be written"),
        ((*SCRATCH, "--install", "--only", "token-is-author"), "cannot go with --only"),
        (("selftest", "--replay", "missing.json"), "is no whole recording"),
        ((*SCRATCH, "--replay", "tape.json"), "Give it alone"),
    ],
)
def test_bad_usage_writes_nothing_to_the_repository_that_the_variables_name(pipeline, site, arguments, said):
    before = len(site.sim.history)
    ran = pipeline(*arguments, **site.sim.env("maintainer"))
    assert (ran.status, len(site.sim.history)) == (2, before) and said in ran.err


def test_the_checkout_that_it_is_run_in_does_not_choose_the_server(pipeline, monkeypatch, tmp_path):
    """That checkout may be from any host, which would get the token."""
    for command in (["init", "--quiet"], ["remote", "add", "origin", "http://127.0.0.1/acme/elsewhere"]):
        subprocess.run(["git", *command], cwd=tmp_path, check=True)
    seen = []

    def stop(environ, *_, **__):
        seen.append(environ)
        return Outcome("acme/scratch", "maintainer")

    monkeypatch.setattr("pipeline.tools.selftest.session.run", stop)
    pipeline(*SCRATCH, GITHUB_TOKEN="maintainer")
    assert [(each["GITHUB_REPOSITORY"], each.get("GITHUB_SERVER_URL")) for each in seen] == [("acme/scratch", None)]


@pytest.mark.parametrize("is_install", [False, True])
def test_an_install_passes_only_if_every_row_was_tried(is_install):
    first, *others = story.ASSUMPTIONS
    rows = [Row(first, "holds", ""), *(Row(each, "untried", "GitHub did not show a command.") for each in others)]
    assert Outcome("acme/scratch", "maintainer", is_install, rows).has_passed is not is_install


def test_the_pipeline_takes_no_run_of_the_selftest_for_ci():
    """GitHub lists a run under its `run-name`, and holds the runs of a pull request that GITHUB_TOKEN opened."""
    flows = (yaml.load(text, yaml.BaseLoader) for text in fixtures.render(parse_action(ACTION)).values())
    names = [flow.get("run-name", flow["name"]) for flow in flows if "pull_request" in flow["on"]]
    assert names and all(name.startswith(WORKFLOW_PREFIX) for name in names)


def lose_the_reply(proceed):
    proceed()
    raise LostReply


def press_ctrl_c(proceed):
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
    return proceed()


@pytest.mark.slow
@pytest.mark.parametrize(("mishap", "status"), [(lose_the_reply, 1), (press_ctrl_c, 130)])
def test_it_cleans_up_after_a_mishap_and_touches_nothing_else(pipeline, site, mishap, status):
    sim, before = site.sim, site.contents()

    def at_the_pull_request(request, proceed):
        if not (request.write and request.path.endswith("/pulls")):
            return proceed()
        sim.intercept = None
        issue("outsider", f"{marks.TITLE} mine", marks.NOTE)(sim)
        sim.commit("theirs", {"a": "1"})
        return mishap(proceed)

    sim.intercept = at_the_pull_request
    ran = pipeline(*SCRATCH, "--only", "token-opens-pulls", **sim.env("maintainer"))

    assert ran.status == status and "untried" in ran.out
    assert site.contents() == before | {"open": [1], "branches": ["refs/heads/main", "refs/heads/theirs"]}


def test_what_cannot_be_removed_is_named(pipeline, site):
    site.sim.intercept = lambda request, proceed: Reply(500) if request.method == "PATCH" else proceed()
    ran = pipeline(*SCRATCH, "--only", "token-is-author", **site.sim.env("maintainer"))
    assert ran.status == 1 and "Not cleaned up: #1" in ran.out


@pytest.mark.slow
def test_install_takes_an_issue_through_the_workflows_of_init_and_leaves_only_its_own(pipeline, tmp_path, monkeypatch):
    need("bwrap")
    project = Project(tmp_path / "checkout")
    project.write({".github/workflows/deploy.yml": DEPLOY})
    project.init(action=ACTION)
    with scratch(tmp_path) as site:
        monkeypatch.setattr("pipeline.tools.selftest.command.time", site)
        sim, before = site.sim, site.contents()
        sim.state.actions_may_open_pulls = False

        ran = pipeline(*SCRATCH, "--install", "--action", ACTION, "--record", site.recording, **sim.env("maintainer"))

        assert ran.status == 0 and "Holds: 5. Differs: 0" in ran.out, ran.out
        assert f"gh workflow run {marks.MAIN} --repo acme/scratch" in ran.out
        assert all(any(kind in job.name for job in site.hosted.jobs) for kind in ("step-", "agent-", "commands-"))
        pull = sim.rest("maintainer", "GET", "pulls/2")
        assert pull["user"]["login"] == pull["merged_by"]["login"] == "github-actions[bot]"
        for path in map(marks.workflow_path, WORKFLOWS):
            used = sim.read_file(path, pull["merge_commit_sha"]).replace("Patch Pipeline selftest deploy", "Deploy")
            assert yaml.safe_load(used) == yaml.safe_load(project.read(path))
            assert sim.read_file(path) is None
        assert "a" * 40 in sim.read_file(marks.workflow_path(marks.MAIN))
        after = site.contents()
        assert [after[kind] for kind in ("open", "labels", "runs")] == [[], before["labels"], []]
        assert after["branches"] == sorted(f"refs/heads/{name}" for name in ("main", *marks.RULED_BRANCHES))
    assert "Holds: 5. Differs: 0" in pipeline("selftest", "--replay", site.recording).out


@pytest.mark.slow
def test_what_a_killed_install_left_is_removed(pipeline, site):
    before = site.contents()
    site.sim.commit("main", {SETTINGS_PATH: f"# {marks.NOTE}\n", **fixtures.users_workflows(parse_action(ACTION))})
    site.sim.rest("bot", "POST", "labels", {"name": IN_WORK})
    ran = pipeline(*SCRATCH, "--only", "token-is-author", **site.sim.env("maintainer"))
    assert ran.status == 0 and site.contents() == before
