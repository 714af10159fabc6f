"""The engine of a job that may do work."""

import os
import shutil
from contextlib import closing
from dataclasses import replace

from pipeline.agents.clis import key_name
from pipeline.agents.install import installing
from pipeline.engine.driver import Ending
from pipeline.engine.engine import Engine
from pipeline.engine.report import Report
from pipeline.errors import UsageError
from pipeline.exchange import files, stored, terms
from pipeline.protocol.orders import Failed, Order, Result
from pipeline.protocol.tasks import AGENT_TASKS
from pipeline.protocol.worker import Worker
from pipeline.settings import AgentSettings, parse_config
from pipeline.settings.logins import CREDENTIAL_NAMES


class RunnerEngine(Engine):
    """The engine on a runner. It installs an agent's CLI when the work needs one."""

    def work_as_a_job(self, order: Order, worker: Worker) -> Ending:
        """Carry out an order that another job made, and leave the result for the job that publishes it."""
        if not worker.may_do(order.stage):
            raise UsageError(
                f"This is work for the stage `{order.stage}`. Use that stage's action, or the root action."
            )
        engine, file = replace(self, does_one_piece=True), self.folder / files.RESULT
        if any(self.environ.get(name) for name in CREDENTIAL_NAMES):
            # Commands run unconfined only in a job that has nothing to steal.
            engine = replace(engine, environ={**self.environ, "PIPELINE_PHASE": "all"})
        # The work was admitted when it was planned, and may be a review or a triage that only a person can ask for.
        worker = replace(worker, id=order.worker, sender="person", stage=order.stage, focus=order.focus)
        try:
            with closing(engine):
                engine.work(order, worker)
        finally:  # A job that is cancelled leaves its patch too.
            if order.agent and file.is_file():
                self.log(stored.receipt(self.folder, order))
        ended = Report("done", f"#{order.number}: Finished {order.task.noun}.", order.number)
        if isinstance(outcome := Result.model_validate_json(file.read_bytes()).outcome, Failed):
            ended = Report("empty" if outcome.cause == "stale" else "failed", outcome.why, order.number)
        return Ending(ended, result_sha256=files.result_sha256(self.folder))

    def work(self, order: Order, worker: Worker) -> None:
        agents, installed = self._usable_agents(order), os.environ.get("PIPELINE_AGENT_BIN", "")
        missing = [agent.cli for agent in agents if agent.cli and not shutil.which(agent.cli, path=installed)]
        with installing(missing, self.folder.parent, agents):
            super().work(order, worker)

    def _usable_agents(self, order: Order) -> list[AgentSettings]:
        if order.task not in AGENT_TASKS:
            return []
        try:
            config = parse_config(order.settings)
        except UsageError:
            return []  # The work stops at once, and says why. So it does without an agent's key.
        agents = filter(None, map(config.agents.get, terms.agent_names(order, config)))
        return [agent for agent in agents if not (key := key_name(agent)) or self.environ.get(key)]
