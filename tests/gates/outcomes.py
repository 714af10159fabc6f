"""A pytest plugin that writes down how each test ended, and stops at the first that objects."""

import json
import traceback
from pathlib import Path

import pytest

PASSED, OBJECTED = "passed", "objected"
_outcomes = {}


def pytest_addoption(parser):
    parser.addoption("--outcomes", type=Path, required=True)
    parser.addoption("--until-objection", action="store_true")


def is_objection(error, tests):
    """A test's assertion or the judge's. A crash is none, nor is an `assert` in the code under test."""
    if isinstance(error, BaseExceptionGroup):
        return any(is_objection(each, tests) for each in error.exceptions)
    raised_in = Path(traceback.extract_tb(error.__traceback__)[-1].filename)
    return isinstance(error, pytest.fail.Exception) or (
        isinstance(error, AssertionError) and raised_in.is_relative_to(tests)
    )


def pytest_runtest_makereport(item, call):
    if not call.excinfo:
        _outcomes.setdefault(item.nodeid, PASSED)
    elif is_objection(call.excinfo.value, item.config.rootpath / "tests"):
        _outcomes[item.nodeid] = OBJECTED
        if item.config.option.until_objection:
            item.session.shouldstop = OBJECTED
    elif _outcomes.get(item.nodeid) != OBJECTED:
        _outcomes[item.nodeid] = f"{call.excinfo.typename}: {call.excinfo.value}"[:200]


def pytest_sessionfinish(session):
    session.config.option.outcomes.write_text(json.dumps(_outcomes))
