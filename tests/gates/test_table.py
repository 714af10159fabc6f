"""The table still fits the source and the tests. `python -m tests.gates` shows that its gates are held."""

from collections import Counter

import pytest

from tests.gates.gate import GATES, marks_in
from tests.tools import ROOT


def faults(check):
    found = {}
    for gate in GATES:
        try:
            check(gate)
        except ValueError as error:
            found[gate.id] = str(error)
    return found


def test_each_gate_has_one_row_and_one_mark():
    rows = Counter(gate.id for gate in GATES)
    assert Counter(mark.id for mark in marks_in(ROOT)) == rows
    assert set(rows.values()) == {1}


@pytest.mark.slow
def test_each_gate_can_be_disabled_and_that_changes_the_code():
    assert faults(lambda gate: gate.disabled_in(ROOT)) == {}


def test_each_gate_names_tests_that_exist():
    assert faults(lambda gate: gate.tests_in(ROOT)) == {}
