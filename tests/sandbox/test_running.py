"""What both kinds of sandbox promise about a run."""

import pytest

from pipeline.errors import PipelineError, UsageError
from pipeline.sandbox import MAX_OUTPUT_BYTES, Finished, Sandbox, probe
from pipeline.sandbox.gateway import Gateway
from tests import tools
from tests.sandbox.fixtures import KINDS, write


@pytest.fixture(params=KINDS)
def sandbox(request, sandbox_of):
    return sandbox_of(request.param, passed_env={"DATABASE_URL": "postgres://db"})


def test_input_output_and_exit_status(sandbox):
    finished = sandbox.shell("cat; pwd; printf 'bad \\377' >&2; exit 3", stdin="привет\r\n", seconds=20)
    assert finished == Finished(3, f"привет\r\n{sandbox.worktree}\n", "bad \ufffd")


@pytest.mark.parametrize(
    ("command", "code"),
    [("false | cat; true", 1), ("kill -TERM $$", 143), ("kill -TERM 0", 143), ("yes | head -1", 141)],
)
def test_exit_status_is_a_shell_step_s(sandbox, command, code):
    assert sandbox.shell(command, seconds=20).code == code


def test_a_missing_program_is_named(sandbox):
    finished = sandbox.run(["no-such-program"], seconds=20)
    assert (finished.code, finished.stderr) == (127, "no-such-program: No such file or directory\n")


def test_long_output_keeps_its_end_and_unread_input_blocks_nothing(sandbox):
    finished = sandbox.shell(f"head -c {MAX_OUTPUT_BYTES} /dev/zero; echo end", stdin="x" * 10**6, seconds=20)
    assert len(finished.stdout) == MAX_OUTPUT_BYTES
    assert finished.stdout.endswith("end\n")


def test_the_time_limit_ends_a_command_that_ignores_signals_and_closes_its_output(sandbox):
    finished = sandbox.shell("trap '' TERM INT HUP; exec >&- 2>&-; sleep 60", seconds=0.2)
    assert (finished.code, finished.timed_out, finished.stopped) == (137, True, False)


def test_stop_is_heard_through_endless_output(sandbox, monkeypatch):
    monkeypatch.setattr("pipeline.sandbox.process.POLL_SECONDS", 0.05)
    finished = sandbox.run(["yes"], seconds=60, stop=lambda: True)
    assert (finished.timed_out, finished.stopped) == (False, True)


def test_the_environment_is_clean(sandbox, monkeypatch):
    for name in ("GITHUB_TOKEN", "OPENAI_API_KEY", "GITHUB_ENV", "SOMETHING_ELSE"):
        monkeypatch.setenv(name, "private")
    monkeypatch.setenv("RUSTUP_TOOLCHAIN", "beta")
    output = sandbox.run(["env"], env={"EXTRA": "1"}, seconds=20).stdout
    assert "private" not in output
    expected = {f"HOME={sandbox.home}", "DATABASE_URL=postgres://db", "RUSTUP_TOOLCHAIN=beta", "EXTRA=1"}
    assert expected <= set(output.splitlines())


def test_what_setup_installs_in_home_is_on_the_next_command_s_path(sandbox):
    sandbox.shell("mkdir -p ~/.local/bin; ln -s /bin/echo ~/.local/bin/tool", seconds=20)
    assert sandbox.run(["tool", "works"], seconds=20).stdout == "works\n"


@pytest.mark.parametrize("passed", [{"GH_TOKEN": ""}, {"GEMINI_API_KEY": "k"}, {"ALIAS": "the-token"}])
def test_secrets_cannot_be_passed_in(sandbox_of, monkeypatch, passed):
    monkeypatch.setenv("GITHUB_TOKEN", "the-token")
    with pytest.raises(UsageError, match=f"{next(iter(passed))} holds .* Remove it from `sandbox-env`"):
        sandbox_of("none", passed_env=passed)


@pytest.mark.slow
def test_a_privileged_service_port_is_refused(sandbox_of):
    with pytest.raises(UsageError, match="port 80 of `service-ports`"):
        sandbox_of("bubblewrap", service_ports=[80])


@pytest.mark.parametrize(
    ("bwrap", "words"),
    [
        (None, "not installed.*apt-get install bubblewrap"),
        ("#!/bin/sh\necho 'bwrap: no uid map' >&2; exit 1", "bwrap: no uid map.*apparmor_restrict"),
    ],
)
def test_nothing_runs_where_bubblewrap_cannot_start(worktree, tmp_path, monkeypatch, bwrap, words):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.delenv("PIPELINE_AGENT_BIN", raising=False)
    if bwrap:
        write(tmp_path / "bin/bwrap", bwrap, 0o755)
    with pytest.raises(PipelineError, match=f"{words}.*sandbox: none") as raised:
        Sandbox("bubblewrap", worktree, tmp_path / "home").shell(": > ran", seconds=20)
    assert probe() == str(raised.value)
    assert not (worktree / "ran").exists()


@pytest.mark.slow
def test_the_probe_is_silent_where_bubblewrap_starts(on_path):
    on_path(tools.need("bwrap").parent)
    assert probe() is None


def test_a_laptop_looks_like_a_runner_with_a_terminals_name(sandbox, monkeypatch):
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.setenv("TERM", "dumb")
    assert sandbox.shell('echo "$CI $TERM"', seconds=20).stdout == "true xterm-256color\n"


def test_rustup_finds_the_jobs_toolchains_and_can_add_a_pinned_one(sandbox, monkeypatch, tmp_path):
    installed = tmp_path / "rustup"
    (installed / "toolchains/stable").mkdir(parents=True)
    (installed / "toolchains/stable/rustc").write_text("stable\n")
    (installed / "settings.toml").write_text("default\n")
    monkeypatch.setenv("RUSTUP_HOME", str(installed))
    assert sandbox.shell("mkdir $RUSTUP_HOME/toolchains/1.70", seconds=20).code == 0
    seen = sandbox.shell("cd $RUSTUP_HOME; cat settings.toml toolchains/stable/rustc; ls toolchains", seconds=20)
    assert seen.stdout.split() == ["default", "stable", "1.70", "stable"]
    assert [path.name for path in (installed / "toolchains").iterdir()] == ["stable"]


def test_java_is_told_of_home_before_the_users_own_options(sandbox_of):
    sandbox = sandbox_of("none", passed_env={"JAVA_TOOL_OPTIONS": "-Xmx1g"})
    assert sandbox.shell("echo $JAVA_TOOL_OPTIONS", seconds=20).stdout == f"-Duser.home={sandbox.home} -Xmx1g\n"


@pytest.mark.slow
def test_java_is_told_of_the_proxy(sandbox_of):
    sandbox = sandbox_of("bubblewrap", gateway=Gateway(lambda address: False))
    proxy, *options = sandbox.shell("echo $HTTPS_PROXY $JAVA_TOOL_OPTIONS", seconds=20).stdout.split()
    host, port = proxy.removeprefix("http://").split(":")
    assert {f"-Dhttps.proxyHost={host}", f"-Dhttps.proxyPort={port}"} <= set(options)
