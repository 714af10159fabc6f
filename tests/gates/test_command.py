"""The command, tried on a tiny project whose package has the name of the installed one."""

import shutil

import pytest

from tests.gates.__main__ import main
from tests.gates.gate import Gate
from tests.tools import ROOT

TESTS = """
import subprocess, sys

def test_in_a_new_process():
    code = "from pipeline.door import opens; print(opens('wrong'))"
    done = subprocess.run([sys.executable, "-c", code], env={}, cwd="/", capture_output=True, check=True)
    assert done.stdout.strip() == b"False"

def test_the_right_key():
    from pipeline.door import opens
    assert opens("right")

def test_broken():
    assert False
"""


def gate(id, disable, test):
    return Gate("door", id, "Only the right key opens", disable, [test])


GATES = [
    gate("noticed", "True", "test_in_a_new_process"),
    gate("unnoticed", "True", "test_the_right_key"),
    gate("crashing", "1 / 0", "test_the_right_key"),
    gate("self-checking", "assert False", "test_the_right_key"),
    gate("red-anyway", "True", "test_broken"),
    gate("untested", "True", "test_the_right_key[a row]"),
    gate("unmarked", "True", "test_the_right_key"),
]
MARKS = "".join(f"  # gate: {each.id}" for each in GATES if each.id != "unmarked")
DOOR = f'def opens(key):\n    return key == "right"{MARKS}\n'


@pytest.fixture
def project(tmp_path):
    for folder in ("pipeline", "tests/gates"):
        (tmp_path / folder).mkdir(parents=True)
    files = {"pytest.ini": "", "pipeline/__init__.py": "", "pipeline/door.py": DOOR, "tests/test_door.py": TESTS}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    shutil.copy(ROOT / "tests/gates/outcomes.py", tmp_path / "tests/gates")
    return tmp_path


@pytest.mark.slow
def test_a_gate_is_held_only_by_a_test_that_objects_and_otherwise_passes(project, capsys):
    assert main([], GATES, project) == 1
    said = capsys.readouterr().out
    assert "Gates: 7. Held: 1. Not held: 6." in said
    reasons = dict(part.split("\n")[:2] for part in said.split("NOT HELD: ")[1:])
    assert "It survived" in reasons["unnoticed"]
    assert "ZeroDivisionError" in reasons["crashing"]
    assert "No assertion failed" in reasons["self-checking"]
    assert "does not pass with the gate in place" in reasons["red-anyway"]
    assert "There is no test_the_right_key[a row]" in reasons["untested"]
    assert "occurs 0 times" in reasons["unmarked"]


@pytest.mark.slow
def test_a_name_chooses_gates_and_the_checkout_is_never_written(project, capsys):
    written = (project / "pipeline/door.py").stat().st_mtime_ns
    assert main(["DOOR: noticed"], GATES, project) == 0
    assert "Gates: 1. Held: 1." in capsys.readouterr().out
    assert (project / "pipeline/door.py").stat().st_mtime_ns == written


def test_a_name_that_matches_nothing_is_an_error(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["window"], GATES)
    assert "no gate matches 'window'" in capsys.readouterr().err
