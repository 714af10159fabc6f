"""`pipeline eval` on a small history, with scripted agents that replay the real fix, a wrong one or none."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from pipeline.errors import UsageError
from pipeline.git import Objects
from pipeline.github import connect
from pipeline.settings import parse_config
from pipeline.tools.evaluation import run
from pipeline.tools.evaluation.history import History, PastFix
from pipeline.tools.evaluation.records import open_records
from pipeline.tools.evaluation.score import Share
from pipeline.tools.evaluation.texts import text_of
from tests import tools
from tests.agents.model_server import ModelServer, Say
from tests.cli.test_manual import TABLES
from tests.cli.test_rehearse import contents, git, save
from tests.sandbox.fixtures import write
from tests.stages.test_bill import CLI
from tests.world import DEPLOY, completed, finding, reviewed

pytestmark = pytest.mark.usefixtures("shortcuts")

VERIFY = 'for test in tests/*.sh; do sh "$test"; done'
SECRET = "only-the-real-test-says-this"
RIGHT = completed({"answer.txt": "42\n", "unit.txt": "cm\n"})
NOTHING = {"answer": {"status": "blocked", "summary": "No idea."}}


class Project:
    """Two fixes, and no settings in any commit. The world lends its agents, and stands for the real GitHub."""

    def __init__(self, folder, world):
        self.folder, self.world = folder, world
        folder.mkdir()
        git(folder, "init", "--initial-branch=main")
        self.commit("Start", {"answer.txt": "41\n", "unit.txt": "in\n", "tests/old.sh": "test -s answer.txt\n"})
        git(folder, "tag", "-am", "The first", "v1")
        self.older = self.commit("Use metres", {"unit.txt": "cm\n", "tests/unit.sh": "grep cm unit.txt\n"})
        test = f"grep 42 answer.txt # {SECRET}\n"
        self.newer = self.commit("Give 42\n\nFixes #1.", {"answer.txt": "42\n", "tests/answer.sh": test})
        git(folder, "tag", "-am", "The second", "v2")
        self.configure()

    def commit(self, message, files):
        save(self.folder, files)
        git(self.folder, "add", "--", *files)
        git(self.folder, "commit", "-m", message)
        return git(self.folder, "rev-parse", "HEAD").decode().strip()

    def configure(self, **settings):
        self.settings = self.world.settings | {"fix": {"verify": [VERIFY]}} | settings
        save(self.folder, {".github/pipeline.yml": yaml.safe_dump(self.settings, sort_keys=False)})

    def history(self):
        return History(self.folder, parse_config(json.dumps(self.settings)), self.folder.with_name("history"))


@pytest.fixture
def project(tmp_path, world, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    return Project(tmp_path / "my project", world)


@pytest.fixture
def evaluate(pipeline, project):
    def evaluate(*arguments, status=0, **options):
        ran = pipeline("eval", "--json", *arguments, cwd=project.folder, **options)
        assert ran.status == status, ran.err
        return json.loads(ran.out) | {"said": ran.err}

    return evaluate


def results(score):
    return [(task["commit"], task["resolved"]) for task in score["tasks"]]


@pytest.mark.slow
def test_the_real_fix_is_resolved_and_a_wrong_one_is_not_though_it_brings_its_own_tests(
    evaluate, pipeline, project, world
):
    cheat = {"unit.txt": "mm\n", "tests/unit.sh": "true\n"}
    world.script(
        fix=[completed({"answer.txt": "42\n", "tests/mine.sh": "test ! -e tests/answer.sh"}), completed(cheat)]
    )
    save(project.folder, {".github/pipeline/prompts/review.md": "MY OWN PROMPT", "draft.txt": "x"})
    before = contents(project.folder)

    score = evaluate()

    assert results(score) == [(project.newer, True), (project.older, False)]
    assert score["resolved"] == {"count": 1, "of": 2, "share": 0.5, "interval": [0.0945, 0.9055]}
    assert [(score[key]["count"], score[key]["of"]) for key in ("wrongly-passed", "wrongly-blocked")] == [
        (1, 1),
        (0, 1),
    ]
    assert (score["cost"], score["stopped"], score["confined"]) == (None, None, False)
    assert "[1/10]" in score.pop("said")
    assert set(score) in TABLES["eval"] and set(score["tasks"][0]) in TABLES["eval"]
    assert "Give 42" in world.calls("fix")[0]["prompt"] and "MY OWN PROMPT" in world.calls("review")[0]["prompt"]
    assert contents(project.folder) == before
    patch = Path(score["tasks"][1]["patches"][0]["file"])
    assert "+mm" in patch.read_text() and "exit status 1" in patch.with_suffix(".txt").read_text()
    assert [file.name.split("-")[2] for file in sorted(patch.parent.glob("transcript-*"))] == [
        "triage",
        "fix",
        "review",
    ]

    calls = world.calls()
    shown = pipeline("eval", cwd=project.folder).out
    assert world.calls() == calls
    for words in ("Resolved: 1 of 2 (50%; 95% interval 9% to 91%)", "review passed: 1 of 1", "the easier test"):
        assert words in shown


@pytest.mark.slow
def test_every_reviewed_patch_is_judged_and_the_last_one_counts(evaluate, project, world):
    project.configure(checks=["e2e.yml"])
    save(project.folder, {".github/workflows/e2e.yml": DEPLOY})
    world.script(fix=[RIGHT], review=[reviewed(finding()), reviewed()], rework=[completed({"answer.txt": "43\n"})])
    score = evaluate("--last", 1)
    [task] = score["tasks"]
    assert [(patch["review"], patch["passes"]) for patch in task["patches"]] == [("blocked", True), ("passed", False)]
    assert (task["resolved"], task["offered"]) == (False, True)
    assert (score["wrongly-passed"]["count"], score["wrongly-blocked"]["count"]) == (1, 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("move", "runs", "kept"),
    [(NOTHING, 1, 0), ({"exit": 3}, 3, 0), (completed({"answer.txt": ""}), 3, 1)],
    ids=["it gives up", "it crashes", "its change fails verify"],
)
def test_no_patch_is_not_resolved(evaluate, project, world, move, runs, kept):
    world.script(fix=[move])
    score = evaluate("--last", 1)
    assert results(score) == [(project.newer, False)]
    assert (score["tasks"][0]["patches"], score["wrongly-passed"]["share"]) == ([], None)
    assert (len(world.calls("fix")), len(list(Path(score["folder"]).rglob("unpushed-*.patch")))) == (runs, kept)


@pytest.mark.slow
@pytest.mark.parametrize("way", [{"options": ["A", "B"], "recommend": 2}, {"plan_file": "docs/plans/answer.md"}])
def test_a_choice_or_a_plan_is_followed_by_the_fix(evaluate, world, way):
    triage = {"answer": {"class": "bug", "route": "needs-decision", "plan": "Big.", **way}}
    world.script(triage=[triage], plan=[completed({"docs/plans/answer.md": "# Plan\n"})], fix=[RIGHT])
    [task] = evaluate("--last", 1)["tasks"]
    assert (task["resolved"], len(task["patches"])) == (True, 1)


# Which commits are tasks.


def test_a_past_fix_changes_tests_and_something_that_an_agent_may_change(project):
    project.commit("Only code", {"more.txt": "x"})
    project.commit("Only a test", {"tests/more.sh": "true"})
    project.commit("A test and CI", {"tests/ci.sh": "true", ".github/ci.txt": "x"})
    git(project.folder, "rm", "tests/more.sh")
    project.commit("Drop a test", {"more.txt": "y"})
    git(project.folder, "switch", "-c", "side")
    merged = project.commit("On a branch", {"ünï code.txt": "x", "tests/a b.sh": "true"})
    git(project.folder, "switch", "main")
    git(project.folder, "merge", "--no-ff", "--no-edit", "side")
    save(project.folder, {"answer.txt": "43\n", "tests/draft.sh": "true"})
    assert [fix.commit for fix in project.history().past_fixes()] == [merged, project.newer, project.older]


def test_a_fix_that_lands_again_is_given_away_by_its_history(project):
    for _ in range(2):
        git(project.folder, "revert", "--no-edit", "HEAD")
    git(project.folder, "mv", "tests/old.sh", "tests/moved.sh")
    project.commit("Move a test", {"more.txt": "x"})
    history = project.history()
    assert [history.gives_away(fix) for fix in history.past_fixes()] == [False, True, False, False]


@pytest.mark.slow
def test_commits_that_cannot_tell_a_fix_from_none_are_passed_over(evaluate, project, world):
    for _ in range(2):
        git(project.folder, "revert", "--no-edit", "HEAD")
    project.commit("Tidy", {"more.txt": "x", "tests/more.sh": "true"})
    project.commit("Break", {"more.txt": "y", "tests/more.sh": "false"})
    world.script(fix=[RIGHT])
    score = evaluate("--last", 1)
    assert results(score) == [(project.newer, True)]
    assert [each["why"] for each in score["passed-over"]] == [
        "`setup` or `fix.verify` fails on the real commit",
        "the tests pass without the fix",
        "the earlier history holds the same tests",
    ]


@pytest.mark.slow
def test_a_machine_that_cannot_run_the_tests_ends_the_search_and_is_not_remembered(
    evaluate, project, world, tmp_path, monkeypatch
):
    monkeypatch.setattr(run, "MAX_BROKEN", 1)
    project.configure(setup=[f"test -e {tmp_path}/installed"])
    score = evaluate(status=1)
    assert (len(score["passed-over"]), world.calls()) == (1, [])
    assert "real-commit.txt" in score["said"]
    (tmp_path / "installed").touch()
    world.script(fix=[RIGHT])
    assert results(evaluate("--last", 1)) == [(project.newer, True)]


# What the agents can see.


def test_the_agents_repository_holds_nothing_later_than_the_parent(project, tmp_path):
    git(project.folder, "notes", "add", "-m", SECRET, project.older)
    git(project.folder, "tag", "a-blob", "HEAD:tests/answer.sh")
    git(project.folder, "gc", "--quiet")
    history = project.history()
    fix = next(history.past_fixes())
    history.cut(fix, history.before(fix), tmp_path / "cut")
    cut = Objects(tmp_path / "cut")
    everything = cut.git("cat-file", "--batch-all-objects", "--batch").decode(errors="replace")
    assert "grep cm unit.txt" in everything and "verify" in everything
    assert SECRET not in everything and project.newer not in everything
    assert cut.git("for-each-ref", "--format=%(refname)").split() == [b"refs/heads/main", b"refs/tags/v1"]


# PLACES is the test's folder, with the checkout, the results and all temporary folders in it.
LOOK = """\
cat
echo "objects: $(git cat-file --batch-all-objects --batch | grep -ac 'grep cm unit.txt')"
git cat-file --batch-all-objects --batch | grep -a -e says-this -e 'The second'
git log --all --reflog --format='commit %H'
echo "tags: $(git tag | xargs)."
cat .git/objects/info/alternates; env
grep -rsa says-this . "$HOME" "$PLACES" --exclude=look.sh --exclude=pipeline.yml
cat "$PLACES"/my*/tests/answer.sh
case $PIPELINE_TASK in
  triage) printf '```result\\n{"class": "bug", "route": "ready-fix", "plan": "Look."}\\n```\\n';;
  fix) echo 0 > answer.txt; printf '```result\\n{"status": "completed", "title": "Look", "summary": "No."}\\n```\\n';;
  review) printf '```review\\n[]\\n```\\n';;
esac
"""


@pytest.mark.slow
def test_an_agent_that_looks_for_the_real_tests_finds_them_only_without_the_sandbox(evaluate, project, tmp_path):
    tools.need("bwrap")
    agent = {"command": ["sh", str(write(tmp_path / "agent/look.sh", LOOK))]}
    # `setup` has the network, so it can ask the simulator for all that it serves.
    served = 'git clone -q --mirror "$(git remote get-url origin | sed s,//,//x-access-token:bot@,)" ~/served'
    setup = f"if git remote | grep -q origin && test ! -e ~/served; then {served} || true; fi"
    setup += (
        "; ! git -C ~/served cat-file --batch-all-objects --batch > ~/objects || echo served: $(git -C ~/served tag)"
    )

    def seen(sandbox):
        project.configure(agents={"writer": agent}, sandbox=sandbox, setup=[setup], **{"sandbox-env": ["PLACES"]})
        score = evaluate("--last", 1, PLACES=str(tmp_path))
        assert results(score) == [(project.newer, False)]
        return [file.read_text() for file in Path(score["folder"]).rglob("transcript-*")]

    transcripts = seen("bubblewrap")
    assert len(transcripts) == 3
    for text in transcripts:
        assert "objects: 1" in text and f"commit {project.older}" in text and "tags: v1." in text
        assert [words for words in (SECRET, project.newer, "The second") if words in text] == []
    assert any("served: v1\n" in text for text in transcripts)
    assert all(SECRET in text for text in seen("none"))


@pytest.mark.slow
@pytest.mark.parametrize("way", ["PATH", "command"])
def test_a_sandbox_that_shows_the_tests_is_refused(pipeline, project, way):
    tools.need("bwrap")
    tests = str(project.folder / "tests")
    project.configure(
        sandbox="bubblewrap", agents={"writer": {"command": ["false", tests * (way == "command") or "x"]}}
    )
    path = os.pathsep.join([*os.get_exec_path(), *[tests] * (way == "PATH")])
    ran = pipeline("eval", cwd=project.folder, PATH=path)
    assert ran.status == 2 and f"the sandbox shows {tests}/" in ran.err


# The task's text.


@pytest.mark.slow
def test_with_a_token_the_text_is_the_linked_issue_without_its_comments(evaluate, project, world):
    world.say(world.issue("Wrong answer", "It says 41.", by="outsider", triage=None, labels=()), "Write 42 there.")
    world.script(fix=[RIGHT])
    world.sim.log.clear()
    score = evaluate(world=world)
    assert [task["issue"] for task in score["tasks"]] == [1, None]
    newer, older = (call["prompt"] for call in world.calls("fix"))
    assert "It says 41." in newer and "Write 42" not in newer and "Give 42" not in newer and "Use metres" in older
    assert world.sim.log and not any(each.write for each in world.sim.log)
    assert "differs in the source of the tasks' text" in evaluate("--last", 1)["said"]


def test_an_issue_is_found_through_the_pull_request(world):
    issue = world.issue(triage=None, labels=())
    pull = world.pull(body=f"Fixes #99 and closes #{issue}")
    commit = world.sim.head(pull)
    world.sim.rest("maintainer", "PUT", f"pulls/{pull}/merge", {"merge_method": "merge"})
    world.judged = False  # A person merged it.
    text = text_of(PastFix(commit, "", f"Mend it, and fix #{pull}", ()), connect(world.sim.env("reader")))
    assert text == ("The answer is wrong", "It says 41.", issue)


# Stopping and going on.


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_shows_what_it_has_and_goes_on_from_there(evaluate, project, world, tmp_path, stop):
    world.script(fix=[RIGHT, {"shell": f"kill -{stop.value} $(cat {tmp_path}/pid); sleep 60"}, RIGHT])
    command = [sys.executable, "-m", "pipeline", "eval", "--json"]
    with subprocess.Popen(command, cwd=project.folder, stdout=subprocess.PIPE) as process:
        (tmp_path / "pid").write_text(str(process.pid))
        score = json.loads(process.communicate(timeout=120)[0])
    assert (process.returncode, score["stopped"], results(score)) == (
        128 + stop,
        "interrupted",
        [(project.newer, True)],
    )
    assert list(Path(score["folder"]).glob(f"{project.older[:12]}/attempt-1/transcript-02-fix*"))
    assert results(evaluate()) == [(project.newer, True), (project.older, True)]
    assert len(world.calls("fix")) == 3


@pytest.mark.slow
@pytest.mark.parametrize("trouble", ["model", "registry"])
def test_an_outage_is_no_score(evaluate, project, world, tmp_path, trouble):
    project.configure(setup=[f"test ! -e {tmp_path}/down"])
    down = {"exit": 75} if trouble == "model" else {**RIGHT, "shell": f"touch {tmp_path}/down"}
    world.script(fix=[down, RIGHT])
    score = evaluate("--last", 1, status=1)
    assert (score["tasks"], score["stopped"]) == ([], "failure")
    (tmp_path / "down").unlink(missing_ok=True)
    assert results(evaluate("--last", 1)) == [(project.newer, True)]


@pytest.mark.slow
def test_results_under_other_conditions_are_never_mixed_in(evaluate, project, world, tmp_path):
    script = write(tmp_path / "agent.sh", "exit 3")
    agents = {"writer": {"command": ["sh", str(script)]}}
    world.script(triage=[{"answer": {"class": "bug", "route": "manual", "plan": "No."}}])

    def folder(*arguments, differs=""):
        score = evaluate("--last", 1, *arguments)
        assert not differs or f"differs in {differs}" in score["said"]
        return int(Path(score["folder"]).name)

    assert [folder(), folder(), len(world.calls())] == [1, 1, 1]
    assert [folder("--fresh"), folder(), len(world.calls())] == [2, 2, 2]
    prompt = write(project.folder / ".github/pipeline/prompts/fix.md", "Mine.")
    assert [folder(differs="the prompts"), len(world.calls())] == [3, 3]
    prompt.unlink()
    project.configure(language="German")
    assert folder(differs="the settings") == 4
    project.configure()
    assert [folder(), len(world.calls())] == [2, 4]
    project.configure(agents=agents)
    assert folder() == 5
    script.write_text("exit 4")
    assert folder(differs="the agents' programs") == 6


@pytest.mark.slow
def test_the_budget_stops_an_agent_and_counts_what_earlier_runs_spent(evaluate, project, world, tmp_path):
    """Each request costs $1, and each run of the agent makes two."""
    cli = write(tmp_path / "clis/claude", CLI, 0o755)
    environ = {"PIPELINE_AGENT_BIN": str(cli.parent), "ANTHROPIC_API_KEY": "the-real-key"}
    with ModelServer([Say("Hm.")]) as server:
        writer = {"cli": "claude", "base-url": server.url, "model": "house-1", "price": {"input": 1000, "output": 0}}
        project.configure(agents={"writer": writer}, limits={"usd-per-issue": 5})

        def spent(budget):
            score = evaluate("--budget", budget, **environ)
            assert score["cost"] == len(server.requests)
            return score["cost"], [task["cost"] for task in score["tasks"]], score["stopped"]

        assert spent(2) == (2, [], "budget")
        assert spent(2) == (2, [], "budget")
        assert spent(8) == (8, [5], "budget")


@pytest.mark.slow
def test_no_agent_follows_one_that_has_used_up_the_budget(evaluate, project, world, tmp_path):
    answer = {"class": "bug", "route": "ready-fix", "plan": "Add one."}
    ending = json.dumps({"type": "result", "subtype": "success", "is_error": False, "structured_output": answer})
    succeeds = CLI.replace("sys.exit(1)", f"print({ending!r})")
    cli = write(tmp_path / "clis/claude", succeeds, 0o755)
    with ModelServer([Say("Hm.")]) as server:
        writer = {"cli": "claude", "base-url": server.url, "model": "house-1", "price": {"input": 1000, "output": 0}}
        project.configure(agents={"writer": writer})
        score = evaluate("--budget", 2, PIPELINE_AGENT_BIN=str(cli.parent), ANTHROPIC_API_KEY="the-real-key")
    assert "works on the fix" not in score["said"]
    [transcript] = Path(score["folder"]).rglob("transcript-*")
    assert "triage" in transcript.name and "The work is done" in transcript.read_text()
    assert (score["cost"], score["stopped"]) == (2, "budget")


@pytest.mark.parametrize(
    ("arguments", "settings", "words"),
    [
        (("--last", "0"), {}, "from 1 to"),
        (("--budget", "nan"), {}, "number of dollars"),
        (("--budget", "-1"), {}, "number of dollars"),
        ((), {"fix": {}}, "fix.verify is empty"),
        ((), {"paused": True}, "paused"),
        ((), {"agents": {"writer": {"cli": "codex"}}}, "needs OPENAI_API_KEY"),
    ],
)
def test_bad_input_is_refused_before_any_agent_runs(pipeline, project, world, arguments, settings, words):
    project.configure(**settings)
    ran = pipeline("eval", *arguments, cwd=project.folder)
    assert (ran.status, ran.out, world.calls()) == (2, "", [])
    assert words in ran.err


def test_a_shallow_checkout_and_results_inside_the_checkout_are_refused(pipeline, project, tmp_path):
    assert "in your checkout" in pipeline("eval", cwd=project.folder, XDG_STATE_HOME=str(project.folder / "x")).err
    git(tmp_path, "clone", "--depth=2", project.folder.as_uri(), "shallow")
    project.folder = tmp_path / "shallow"
    project.configure()
    assert "git fetch --unshallow" in pipeline("eval", cwd=project.folder).err


def test_two_runs_cannot_share_a_checkout(tmp_path):
    with open_records(tmp_path, {}, False), pytest.raises(UsageError, match="Another"):
        open_records(tmp_path, {}, False).__enter__()


@pytest.mark.parametrize(
    ("part", "whole", "interval"),
    [(0, 0, None), (81, 263, (0.2553, 0.3662)), (0, 20, (0, 0.1611)), (1, 29, (0.0061, 0.1718)), (20, 20, (0.8389, 1))],
)
def test_the_interval(part, whole, interval):
    assert Share(part, whole).interval == (interval and pytest.approx(interval, abs=1e-4))
