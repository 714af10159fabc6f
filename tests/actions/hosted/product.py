"""The steps that install and call Patch Pipeline. It runs in this process, on the simulator's clock."""

import contextlib
import io
import os
import re
import sys
import tempfile
from dataclasses import replace
from unittest import mock

from pipeline.cli.action import action
from pipeline.engine.engine import Engine
from pipeline.github.transport import Transport


def installs(script):
    return re.search(r"actions/(install|bubblewrap)\.sh", script) is not None


def installed(runner):
    """The outputs of install.sh."""
    return {"python": sys.executable, "exchange": tempfile.mkdtemp(prefix="exchange-", dir=runner.temp)}


def is_called_by(script):
    return re.search(r"\bpipeline(\.cli\.| )action\b", script) is not None


def call(runner, variables):
    """Whether the step passed."""
    phase = variables.get("PIPELINE_PHASE", "")
    runner.job.phases.append(phase)
    if phase == "work":
        runner.spend(runner.hosted.durations.work)
    with _Process(runner, variables):
        try:
            action()
        except SystemExit as ended:
            return not ended.code
    return True


class _Process(contextlib.ExitStack):
    """Lends this process's globals to one job, and hands them back while that job sleeps and others move."""

    def __init__(self, runner, variables):
        super().__init__()
        self._runner, self._variables = runner, variables

    def __enter__(self):
        runner, output = self._runner, io.StringIO()
        start, new_engine, new_transport = len(runner.sim.log), Engine.__init__, Transport.__init__

        def engine(made, *arguments, **options):
            new_engine(made, *arguments, **options)
            object.__setattr__(made, "sleep", self._sleep)

        def transport(made, api, graphql, token, sleep):
            new_transport(made, api, graphql, token, self._sleep)

        def keep():
            if runner.job.phases == ["timer"]:  # It lists 100 runs each minute, and a day of those fills gigabytes.
                log = runner.sim.log
                log[start:] = [replace(line, reply=None) if line.status == 200 else line for line in log[start:]]
            runner.job.requests += runner.sim.log[start:]
            runner.job.log += output.getvalue()

        self.callback(keep)
        for lent in (
            mock.patch.dict(os.environ, self._variables, clear=True),
            mock.patch.object(tempfile, "tempdir", str(runner.temp)),
            mock.patch.object(Engine, "__init__", engine),
            mock.patch.object(Transport, "__init__", transport),
            contextlib.chdir(runner.workspace),
            contextlib.redirect_stdout(output),
            contextlib.redirect_stderr(output),
        ):
            self.enter_context(lent)
        return self

    def _sleep(self, seconds):
        self._variables = dict(os.environ)
        self.close()
        try:
            self._runner.sleep(seconds)
        finally:
            self.__enter__()
