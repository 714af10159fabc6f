"""The table still fits the source and the tests. `python -m tests.gates` shows that its gates are held."""

import re

from tests.gates.gate import GATES
from tests.tools import ROOT


def faults(gate):
    try:
        source = (ROOT / gate.file).read_text("utf-8")
        if gate.disabled_in(source) == source:
            yield "It changes nothing."
    except ValueError as error:
        yield str(error)
    if not gate.tests:
        yield "It names no test."
    for file, name in (test.split("::") for test in gate.tests):
        if not re.search(rf"^def {name}\(", (ROOT / file).read_text("utf-8"), re.MULTILINE):
            yield f"{file} has no {name}."


def test_every_gate_is_found_exactly_once_and_its_tests_exist():
    assert len({gate.name for gate in GATES}) == len(GATES) > 0
    assert [f"{gate.name}: {fault}" for gate in GATES for fault in faults(gate)] == []
