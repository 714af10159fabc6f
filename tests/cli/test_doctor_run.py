import os
import re

import pytest
import yaml

from pipeline.simulator import Simulator
from tests import tools
from tests.cli.test_rehearse import contents, git, save

SETTINGS = ".github/pipeline.yml"
COUNT = "echo >> ../runs; runs=$(wc -l < ../runs)"
PNPM = {"package.json": '{"packageManager": "pnpm@9.1.0"}', "pnpm-lock.yaml": ""}


def settings(setup=(), verify=("true",), lock=(), **more):
    document = {"agents": {"writer": {"cli": "claude"}}, "sandbox": "none", "setup": list(setup)}
    return yaml.safe_dump(document | {"fix": {"verify": list(verify), "lock": list(lock)}} | more)


def found(ran, level):
    """Each finding of that level, with the lines under it."""
    return [" ".join(each.split()) for each in re.findall(rf"(?m)^{level} +(.*(?:\n  .*)*)", ran.out)]


def line_to_add(ran):
    (line,) = re.findall(r"(?m)^fault .*\n {9}\S.*\n {11}(.*)", ran.out)
    return line


@pytest.fixture
def checkout(tmp_path):
    folder = tmp_path / "my project"
    folder.mkdir()
    git(folder, "init", "--initial-branch=topic")
    return folder


@pytest.fixture
def doctor(pipeline, checkout):
    """Runs it right after `init`: `files` are on GitHub, and the settings are only saved."""

    def run(saved, files=None, environ=None):
        if saved is not None:
            save(checkout, {SETTINGS: saved})
        with Simulator(files={"app.txt": "41\n", **(files or {})}) as sim:
            ran = pipeline("doctor", "--run", cwd=checkout, **sim.env("maintainer"), **(environ or {}))
            assert not [line for line in sim.log if line.write]
        return ran

    return run


@pytest.fixture
def confined(monkeypatch):
    monkeypatch.setenv("PIPELINE_AGENT_BIN", str(tools.need("bwrap").parent))
    return {"sandbox": "bubblewrap"}


def test_saved_settings_are_tried_on_the_default_branch(doctor, checkout):
    save(checkout, {"app.txt": "a draft"})
    ran = doctor(
        settings(["cp app.txt built", "git diff origin/main...HEAD"], ["grep 41 built"]),
        {SETTINGS: settings(verify=["false"])},
    )
    assert ran.status == 0
    assert re.search(rf"On main of acme/demo at \w{{7}}, with your checkout's {SETTINGS}, unconfined", ran.out)
    assert re.search(
        r"ran +fix.verify: `grep 41 built` \(\d+\.\d s\)\n(ran +setup.*\n)+ok +`setup` and `fix.verify` pass", ran.out
    )
    assert "settings are not on main yet" in found(ran, "unknown")[0]


@pytest.mark.parametrize("saved", [None, "\ufeff" + settings().replace("\n", "\r\n")], ids=["none", "the same"])
def test_pushed_settings_get_the_other_checks_too(doctor, saved):
    ran = doctor(saved, {SETTINGS: settings()})
    assert "with its own settings" in ran.out and "`setup` and `fix.verify` pass" in ran.out
    assert ran.status == 1 and "No workflow on main runs the pipeline" in ran.out


def test_without_github_the_checkout_is_copied_and_left_alone(pipeline, checkout):
    verify = ["test -f draft.txt && test ! -f local.env && touch made"]
    save(checkout, {SETTINGS: settings(verify=verify), "draft.txt": "", "local.env": "", ".gitignore": "*.env"})
    before = contents(checkout)
    ran = pipeline("doctor", "--run", cwd=checkout / ".github")
    assert ran.status == 0 and "On a copy of your checkout as it stands" in ran.out
    assert contents(checkout) == before


@pytest.mark.slow
def test_a_missing_submodule_is_not_blamed_on_the_base(pipeline, checkout):
    modules = '[submodule "data"]\npath = data\nurl = ../data.git\n'
    save(checkout, {SETTINGS: settings(verify=["cat data/cases"]), ".gitmodules": modules})
    (checkout / "data").mkdir()
    git(checkout, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},data")
    ran = pipeline("doctor", "--run", cwd=checkout)
    assert "git submodule update --init" in found(ran, "warning")[0]
    assert "submodules that the clone lacks" in found(ran, "fault")[0]


def test_missing_or_wrong_settings_are_refused(doctor, pipeline, checkout):
    for ran in (pipeline("doctor", "--run", cwd=checkout), doctor(None)):
        assert ran.status == 2 and "pipeline init" in ran.err
    ran = doctor("agents: {}")
    assert ran.status == 2 and "at least one agent" in ran.err


def test_a_red_base_is_run_twice_and_shows_the_end_of_its_log(doctor):
    script = f"{COUNT}; seq 100; printf '::error::run %s \\033[2J%s\\n' $runs $DEPLOY_KEY; exit 3"
    saved = settings(verify=["bash test.sh", "echo never"], **{"sandbox-env": ["DEPLOY_KEY"]})
    ran = doctor(saved, {"test.sh": script}, {"DEPLOY_KEY": "very-private"})
    assert ran.status == 1
    assert found(ran, "fault")[0].startswith("The base is red: `bash test.sh` in `fix.verify` failed twice")
    assert re.findall(r"\| \u200b::error::run (\d) \*\*\*", ran.out) == ["1", "2"]
    assert "| 100\n" in ran.out and "| 1\n" not in ran.out and "exit status 3" in ran.out
    assert not re.search("never|very-private|\x1b", ran.out)


@pytest.mark.parametrize(
    ("given", "level", "words"),
    [
        ({"verify": [f"{COUNT}; test $runs = 2"]}, "warning", "in `fix.verify` is flaky"),
        ({"setup": [f"{COUNT}; test $runs != 1"]}, "warning", "in `setup` is flaky"),
        ({"lock": [f"{COUNT}; test $runs != 1"]}, "warning", "in `fix.lock` is flaky"),
        ({"lock": ["false"]}, "fault", "`false` in `fix.lock` failed twice"),
        ({"setup": ["mkdir ../database"]}, "fault", "so that it can be repeated"),
        ({"setup": ["mkdir ~/tool"], "verify": []}, "warning", "nothing is tested"),
        ({"setup": ["echo 1 > app.txt"]}, "warning", "`setup` rewrites tracked files.*`app.txt`"),
        ({"lock": ["echo 1 > app.txt"]}, "warning", "`fix.lock` rewrites tracked files.*`app.txt`"),
        ({"verify": ["echo 1 > app.txt"]}, "warning", "every fix would carry: `app.txt`"),
        ({"verify": ["echo 1 >> app.txt"]}, "fault", "No fix can pass.*rewrites `app.txt` on every run"),
        ({"verify": []}, "warning", "nothing is tested"),
        ({"verify": ["sleep 60"], "limits": {"agent-minutes": 0.01}}, "fault", "limits: {agent-minutes: 1}"),
        ({"verify": ["no-such-tool"]}, "fault", "`no-such-tool` is not installed"),
        ({"verify": ["echo 'item: not found'; false"]}, "fault", "The base is red"),
        ({"setup": ["echo requires a different Python; false"]}, "fault", "another version of its language"),
        ({"setup": ["false"]}, "fault", "The base is red: `false` in `setup`.*the settings may be at fault"),
    ],
)
@pytest.mark.slow
def test_what_would_stop_or_spoil_a_fix(doctor, given, level, words):
    ran = doctor(settings(**given))
    (finding,) = found(ran, "fault") + found(ran, "warning")
    assert re.search(words, finding) and found(ran, level)
    assert ran.status == (level == "fault")


def fails(said, tool="install"):
    return [f'echo "{said}"; false {tool}']


@pytest.mark.parametrize(
    ("given", "files", "line"),
    [
        (
            {"setup": fails("bash: pnpm: command not found")},
            PNPM,
            '- "npm install --global --prefix ~/.local pnpm@9.1.0"',
        ),
        ({"setup": fails("at corepack.cjs:21")}, PNPM, '- "npm install --global --prefix ~/.local pnpm@9.1.0"'),
        ({"verify": fails("No module named pytest")}, {}, '- "python3 -m venv ~/.local && pip install --quiet pytest"'),
        ({"verify": fails("KeyError: 'DATABASE_URL'"), "sandbox-env": ["A"]}, {}, "sandbox-env: [A, DATABASE_URL]"),
        ({"setup": fails("No matching distribution")}, {}, "sandbox-env: [PIP_INDEX_URL]"),
        (
            {"setup": fails("ENOTFOUND", "npm"), "sandbox-env": ["PIP_INDEX_URL"]},
            {},
            '- "npm config set registry https://example.com/npm/"',
        ),
        (
            {"verify": fails("1 failed", "npm")},
            {".nvmrc": "20.1"},
            '- "npm install --global --prefix ~/.local node@20.1"',
        ),
        ({"verify": fails("1 failed", "npm")}, {".nvmrc": "20"}, None),
        ({"verify": fails("KeyError: 'GITHUB_TOKEN'")}, {}, None),
        ({"setup": fails("syntax error")}, {}, None),
    ],
)
@pytest.mark.slow
def test_the_line_to_add(doctor, tmp_path, monkeypatch, given, files, line):
    for name in [name for name in os.environ if re.search(r"(?i)proxy|^pip_|^uv_|^go|registry|rustup", name)]:
        monkeypatch.delenv(name)
    save(
        tmp_path, {".npmrc": "registry=https://me:password@example.com/npm/\n", "bin/node": "#!/bin/sh\necho v20.10.0"}
    )
    (tmp_path / "bin/node").chmod(0o755)
    machine = {"HOME": str(tmp_path), "PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "DATABASE_URL": "db"}
    ran = doctor(settings(**given), files, machine | {"PIP_INDEX_URL": "https://example.com/simple"})
    assert ran.status == 1 and ("The base is red" in ran.out) == (line is None)
    assert line is None or line_to_add(ran) == line


@pytest.mark.slow
def test_only_setup_reaches_a_service_until_the_named_line_is_added(doctor, confined):
    with Simulator() as service:
        port = service.server.rpartition(":")[2]
        call = [f"exec 3<>/dev/tcp/127.0.0.1/{port} || {{ echo connect ECONNREFUSED 127.0.0.1:{port}; false; }}"]
        saved = settings(call, call, **confined)
        ran = doctor(saved)
        assert "in the sandbox" in ran.out and "in `fix.verify` failed twice" in ran.out
        assert doctor(f"{saved}{line_to_add(ran)}\n").status == 0


@pytest.mark.slow
def test_a_download_in_verify_is_not_blamed_on_the_base(doctor, confined):
    (fault,) = found(doctor(settings(verify=fails("Could not resolve host"), **confined)), "fault")
    assert "`fix.verify` has no network" in fault


def test_nothing_runs_unconfined_for_want_of_a_sandbox(doctor, tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.sandbox.runner.find_program", lambda name: None)
    ran = doctor(settings([f"touch {tmp_path}/ran"], sandbox="bubblewrap"))
    assert ran.status == 1 and "install bubblewrap" in found(ran, "fault")[0]
    assert not (tmp_path / "ran").exists()
