"""What a piece of work leaves to read, in its transcript and in the job's log."""

import re

import pytest

from pipeline.agents import transcript
from pipeline.exchange.files import transcripts
from pipeline.sandbox import MAX_OUTPUT_BYTES
from tests.work.bench import FIX, Bench

KEY = "a-key-of-no-known-shape"
CERTIFICATE = 'first-line-of-it\nsecond-"line"-of-it'


def told(bench):
    [file] = transcripts(bench.folder)
    return file.read_text()


@pytest.mark.slow
def test_it_has_the_commands_the_edits_and_the_answer(tmp_path):
    bench = Bench(tmp_path, setup=["echo installed"], fix={"verify": ["cat app.txt"]})
    assert bench.run("fix", f"echo thinking >&2; {FIX}").kind == "changed"
    steps = ["$ echo installed\ninstalled\n", "`writer` starts", "It was off by one.", "$ cat app.txt\nfixed\n(exit"]
    assert re.search(".*".join(map(re.escape, [*steps, "-broken\n+fixed", "The work is done."])), told(bench), re.S)
    assert {"  | installed", "  | thinking", "  | fixed"} <= set(bench.log)


@pytest.mark.parametrize(
    ("ending", "cause", "unavailable", "words"),
    [
        ("exit 75", "outage", True, "its model is unavailable"),
        ("exit 1", "outage", False, "exit status 1"),
        ("kill -9 $$", "outage", False, "exit status 137"),
        ("exit 0", "answer", False, "The work failed"),
        ("sleep 60", "outage", False, "timed out"),
        ("sleep 61", "stale", False, "The item changed"),
    ],
)
@pytest.mark.slow
def test_every_ending_leaves_one_and_only_75_is_the_models_outage(ending, cause, unavailable, words, tmp_path):
    bench = Bench(tmp_path, limits={"agent-minutes": 0.05 if ending == "sleep 60" else 1})
    stale = lambda: cause == "stale" and "  | begun" in bench.log  # noqa: E731
    failed = bench.run("fix", f"{FIX}; echo begun; {ending}", stale=stale)
    assert (failed.cause, failed.model_unavailable) == (cause, unavailable)
    assert all(each in told(bench) for each in ("\nbegun\n", "+fixed", words))


def test_the_log_and_the_file_grow_while_a_command_runs(tmp_path, monkeypatch):
    monkeypatch.setattr(transcript, "HEARTBEAT", 0.01)
    monkeypatch.setattr("pipeline.sandbox.process.POLL_SECONDS", 0.02)
    bench = Bench(tmp_path, setup=["echo fetching; sleep 30"])

    def has_shown():
        return "\nfetching\n" in told(bench) and bench.log[-1].endswith(
            "is still running `setup`: echo fetching; sleep 30."
        )

    assert bench.run("fix", stale=has_shown).cause == "stale"


def test_nothing_in_them_is_a_workflow_command_or_a_secret(tmp_path):
    script = tmp_path / "loud.sh"
    script.write_text(
        rf"""
        printf '::error::a\n  ::add-mask::b\nx\r::stop-commands::c\n'
        printf 'x ##[error]d\n#\033[0m#[group]e\n\033[1m::debug::f\n'
        printf '{KEY[:9]}'; sleep 0.05; echo '{KEY[9:]}'
        printf '{KEY[:9]}\033[0m{KEY[9:]}\n'
        echo {"x" * 290}{KEY}
        echo "$CERTIFICATE" | while read -r line; do echo "$line"; sleep 0.05; done
        echo "$CERTIFICATE" | sed 's/"/\\"/g'
        """
    )
    bench = Bench(tmp_path, setup=[f". {script}\n::warning::g || true"], sandbox_env=["CERTIFICATE"])
    bench.run("fix", f". {script}; . {script} >&2; exit 1", environ={"OPENAI_API_KEY": KEY, "CERTIFICATE": CERTIFICATE})
    for text in (told(bench), "\n".join(bench.log)):
        assert "stop-commands" in text and "***" in text
        assert not re.search(r"(?m)^\s*::|##\[|[\r\x1b]", text)
        assert not re.search(r"a-key|known-shape|of-it", text)


@pytest.mark.slow
def test_a_flood_keeps_its_start_and_its_end_and_leaves_room_for_the_agent(tmp_path):
    flood = f"echo first; seq 400000; head -c {MAX_OUTPUT_BYTES + 100_000} /dev/zero | tr '\\0' x; echo; echo last"
    bench = Bench(tmp_path, setup=[flood])
    assert bench.run("fix", FIX).kind == "changed"
    assert re.search(r"\nfirst\n1\n.*left out.*\nlast\n.*It was off by one", told(bench), re.S)
    runs = 2  # Before the agent, and on its change.
    assert len(told(bench)) < runs * transcript.MAX_COMMAND_CHARS + 5000
    assert sum(len(line.removeprefix("  | ")) + 1 for line in bench.log) < runs * transcript.MAX_LOG_CHARS + 5000
    assert "  | last" in bench.log


@pytest.mark.slow
def test_many_commands_together_are_bounded_too(tmp_path, monkeypatch):
    monkeypatch.setattr(transcript, "MAX_TRANSCRIPT_CHARS", 3000)
    bench = Bench(tmp_path, setup=["seq 300"] * 5)
    bench.run("fix", FIX)
    assert len(told(bench)) < 3100 and told(bench).endswith("The work is done.\n")
