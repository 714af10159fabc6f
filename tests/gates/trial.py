"""Disables gates one at a time in a copy of the project, and sees whether its tests object."""

import json
import os
import shutil
import signal
import site
import subprocess
import sysconfig
import venv
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib.util import cache_from_source
from pathlib import Path
from queue import SimpleQueue

from tests.gates.outcomes import OBJECTED, PASSED

SECONDS_A_TEST = 180
# Nothing else is handed on, since a disabled gate may be the one that keeps the environment from an agent.
VARIABLES = ("PATH", "HOME", "LANG", "TMPDIR", "CI")
LEFT_OUT = shutil.ignore_patterns(".git", ".venv", ".tools", ".hypothesis", ".*_cache", "__pycache__")


class Copy:
    def __init__(self, project, folder):
        self.folder = folder.resolve()
        self.root = shutil.copytree(project, self.folder / "project", symlinks=True, ignore=LEFT_OUT)
        (self.root / ".tools").symlink_to(project / ".tools")
        # Tests start Python with environments of their own, so PYTHONPATH would not reach it. An interpreter
        # of the copy's own borrows the installed libraries, but not the editable install of the checkout.
        home = self.folder / "venv"
        venv.create(home, symlinks=True)
        libraries = Path(sysconfig.get_path("purelib", "venv", {"base": home}))
        (libraries / "copy.pth").write_text("\n".join([str(self.root), *site.getsitepackages()]))
        self.python = home / "bin/python"

    @contextmanager
    def without(self, gate):
        path, disabled = gate.disabled_in(self.root)
        file = self.root / path
        source = file.read_text("utf-8")
        _rewrite(file, disabled)
        try:
            yield
        finally:
            _rewrite(file, source)

    def run(self, tests, *options):
        """How each test ended, by its id. Empty if they could not be collected or did not end."""
        outcomes = self.folder / "outcomes.json"
        outcomes.write_text("{}")
        command = [self.python, "-m", "pytest", "-p", "tests.gates.outcomes", f"--outcomes={outcomes}", "--tb=no"]
        command += ["--assert=plain", f"--basetemp={self.folder / 'tmp'}", *options, *tests]
        environ = {name: os.environ[name] for name in VARIABLES if name in os.environ}
        environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        with subprocess.Popen(command, cwd=self.root, env=environ, stdout=subprocess.DEVNULL, process_group=0) as child:
            try:
                child.wait(SECONDS_A_TEST * len(tests))
            except subprocess.TimeoutExpired:
                return {}
            finally:
                if child.poll() is None:
                    os.killpg(child.pid, signal.SIGKILL)
        return json.loads(outcomes.read_text())


def _rewrite(file, text):
    """Python would trust its bytecode after a change of the same length within one second."""
    file.write_text(text, "utf-8")
    Path(cache_from_source(file)).unlink(missing_ok=True)


def unheld(copies, gates, tell=lambda gate, problem: None):
    """The gates that no test holds, by id, each with the reason. The copies work side by side."""
    problems, objectors, idle = {}, {}, SimpleQueue()
    for copy in copies:
        idle.put(copy)

    def try_out(gate):
        copy = idle.get()
        try:
            with copy.without(gate):
                outcomes = copy.run(gate.tests_in(copy.root), "--until-objection")
        except ValueError as error:
            problems[gate.id] = str(error)
        else:
            if objector := next((test for test, ended in outcomes.items() if ended == OBJECTED), None):
                objectors[gate.id] = objector
            else:
                problems[gate.id] = _no_objection(outcomes)
        finally:
            idle.put(copy)
        return gate

    with ThreadPoolExecutor(len(copies)) as pool:
        for gate in pool.map(try_out, gates):
            tell(gate, problems.get(gate.id))
        tests = sorted(set(objectors.values()))
        shares = [tests[start :: len(copies)] for start in range(min(len(copies), len(tests)))]
        intact = {test: ended for outcomes in pool.map(Copy.run, copies, shares) for test, ended in outcomes.items()}
    for id, test in objectors.items():
        if intact.get(test) != PASSED:
            problems[id] = f"{test} does not pass with the gate in place either."
    return problems


def _no_objection(outcomes):
    if not outcomes:
        return "Its tests could not be collected, or did not end."
    other = next((f"{test}: {ended}" for test, ended in outcomes.items() if ended != PASSED), None)
    return f"No assertion failed. {other}" if other else "It survived: its tests pass without it."
