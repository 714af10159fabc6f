"""A signal or a full disk ends a rehearsal with a message, and leaves no folder or process."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.cli.test_rehearse import ISSUE, checkout, configure  # noqa: F401
from tests.world import completed

REHEARSE = [sys.executable, "-m", "pipeline", "rehearse", *ISSUE, "--no-ship"]
FILL = "cat /dev/zero > filler"


@pytest.fixture
def disk(tmp_path):
    (tmp_path / "disk").mkdir()
    return tmp_path / "disk"


@pytest.mark.parametrize(
    ("number", "named", "kept"),
    [
        (signal.SIGTERM, False, []),
        pytest.param(signal.SIGHUP, True, [], marks=pytest.mark.slow),
        pytest.param(signal.SIGINT, False, ["rehearsal", "transcripts"], marks=pytest.mark.slow),
    ],
)
@pytest.mark.slow
def test_a_signal_during_the_review(world, checkout, disk, number, named, kept):  # noqa: F811
    started = disk.with_name("started")
    world.script(review=[{"shell": f"echo $$ > {started}.new; mv {started}.new {started}; exec sleep 600"}])
    patch = disk.with_name("out.patch")
    command = ["env", "--default-signal", f"TMPDIR={disk}", *REHEARSE, *(["--patch", patch] if named else [])]

    with subprocess.Popen(command, cwd=checkout, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        while not started.exists():
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.02)
        agent = Path("/proc", started.read_text().strip())
        process.send_signal(number)
        out, err = process.communicate(timeout=60)

    name = "Ctrl-C" if number == signal.SIGINT else number.name
    assert (process.returncode, err.strip()) == (128 + number, f"pipeline: Stopped by {name}.")
    assert sorted(path.name.split("-")[1] for path in disk.iterdir() if str(path) in out) == kept
    assert len(list(disk.iterdir())) == len(kept)
    assert not agent.exists()
    assert not named or "+42" in patch.read_text()


@pytest.mark.parametrize(
    ("size", "settings", "agent"),
    [
        pytest.param("4k", {}, {}, id="at once", marks=pytest.mark.slow),
        pytest.param("100k", {}, {}, id="on the way", marks=pytest.mark.slow),
        pytest.param("8m", {"fix": {"verify": [FILL]}}, {}, id="by verify"),
        pytest.param("8m", {}, {"shell": FILL, "exit": 1}, id="by the agent", marks=pytest.mark.slow),
    ],
)
@pytest.mark.slow
def test_a_full_disk(world, checkout, disk, size, settings, agent):  # noqa: F811
    configure(checkout, world, **settings)
    world.script(fix=[completed({"app.txt": "42\n"}) | agent])
    script = f'mount -t tmpfs -o size={size} none "$TMPDIR" || exit; "$@" 2>&1; echo "status $?, left:" $(ls "$TMPDIR")'
    command = ["unshare", "--map-root-user", "--mount", "env", f"TMPDIR={disk}", "sh", "-c", script, "sh", *REHEARSE]

    out = subprocess.run(command, cwd=checkout, capture_output=True, text=True, check=True, timeout=100).stdout

    *_, said, ended = out.splitlines()
    assert "The disk is full. Free some space" in said and "Traceback" not in out, out
    assert ended == "status 1, left:"
    assert len(world.calls("fix")) <= 1
