"""What every task works with: the job, its clones, and the agent with its prompt and its budget."""

import re
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from pipeline.agents.install import wait_for_cli
from pipeline.agents.meter import Meter
from pipeline.agents.outcomes import AgentFailed, ModelUnavailable
from pipeline.agents.prompts import OVERRIDES, Prompts
from pipeline.agents.run import run_agent
from pipeline.agents.session import Session
from pipeline.agents.transcript import MAX_AGENT_CHARS
from pipeline.errors import Unworkable, UsageError
from pipeline.exchange import pull_template, sizes, terms
from pipeline.messages import costs as cost_texts
from pipeline.messages.escape import BREAK, clip, one_line, tail
from pipeline.messages.parts import paragraphs
from pipeline.protocol.links import NOTHING_FETCHED, Fetched
from pipeline.protocol.orders import PLACEHOLDER, Handover, Order, Passage, Progress
from pipeline.protocol.tasks import Task
from pipeline.protocol.usage import Usage, summed
from pipeline.settings.logins import CREDENTIAL_NAMES
from pipeline.work import attached, instructions
from pipeline.work.answers import Answer
from pipeline.work.beside import Beside
from pipeline.work.clones import Clone, Clones
from pipeline.work.instructions import MAX_GUIDELINE_CHARS
from pipeline.work.job import Job
from pipeline.work.network import Network
from pipeline.work.suites import Suites

MAX_NOTES_CHARS = 16_000
MIN_FREE_BYTES = 2**30

AnyAnswer = TypeVar("AnyAnswer", bound=Answer)
FindEarlier = Callable[[], tuple[Progress, bytes] | None]  # What an earlier attempt left, with its patch.

_CODE_BLOCK = re.compile(r"(?ms)^(`{3,})text\n(.*?)\n\1$")


@dataclass(eq=False, repr=False)
class Workspace(Job):
    """Where an agent works. Closing the workspace ends all that still runs in it."""

    find_earlier: FindEarlier = lambda: None
    fetched: Fetched = NOTHING_FETCHED
    handed_over: Handover | None = None  # By the last agent.

    def __post_init__(self) -> None:
        super().__post_init__()
        self.network = Network(self)
        self.clones = Clones(self, self.network)
        self.beside = Beside(self, self.clones.can_run_side_by_side)
        self._given = self.scratch / "given"  # Files for agents to read.
        self.suites = Suites(self, self.clones, self.beside, self._given / "base.txt")
        self.change: tuple[str, str] | None = None  # The old and the new tree, once there is a change.
        self.bundle: bytes | None = None
        self.notes = ""  # The agent's last answer about a change, or else the end of what it did.
        self.handover: Handover | None = None  # For the next agent.
        self._images: tuple[Path, ...] = ()
        self._meters: list[Meter] = []

    def begin(self) -> None:
        self._given.mkdir(exist_ok=True)
        passages, self._images = attached.lay(self.order.passages, self.fetched, self._given / "attached")
        self.order = order = self.order.model_copy(update={"passages": passages})
        self.hide_passed_values()
        self.check_stale()
        self.transcript.busy_with("fetching the code")
        if order.task.needs_job:  # An agent or a build may read the history.
            self.store.fetch(order.commit, order.base, order.default, pull_ref=order.pull_ref)
            self.clones.tags = self.store.fetch_tags()
            self.guard_passed_secrets()
        if order.patch or not order.task.needs_job:
            terms.fetch_start(order, self.store)
        if order.pull_ref and not sizes.lists_within_limit(self.store, order.commit):
            raise Unworkable(f"The pull request's commit has {sizes.TOO_MANY_PATHS}. Push one that is within them.")
        # The work continues, as many projects need a submodule only for their docs or their releases.
        if order.task.needs_job and (missing := self.clones.describe_missing(self.clones.submodules.of(order.commit))):
            told = Passage(heading="What the clone lacks", text=missing)
            self.order = order.model_copy(update={"passages": (*order.passages, told)})
            self.transcript.say(missing)

    def stop_runs_on_changes(self) -> None:
        self.beside.stop_all(but=self.suites.on_base)

    def close(self) -> None:
        self.beside.close()

    def throw_away(self) -> None:
        """Removes the job's folders, and waits for that only if the result needs the room."""
        is_needed = shutil.disk_usage(self.scratch).free < MIN_FREE_BYTES
        for folder in list(self.shelf.folder.glob(f"{self.scratch.name}*")):
            self.shelf.throw_away(folder, wait=is_needed)

    # The budget.

    @property
    def cost(self) -> float | None:
        return None if any(meter.cost is None for meter in self._meters) else self._spent

    @property
    def has_run_agent(self) -> bool:
        return bool(self._meters)

    @property
    def usage(self) -> tuple[Usage, ...]:
        return summed(row for meter in self._meters for row in meter.usage)

    @property
    def budget(self) -> float | None:
        return None if self.order.budget_usd is None else self.order.budget_usd - self._spent

    @property
    def is_over_budget(self) -> bool:
        return self.budget is not None and self.budget <= 0

    @property
    def _spent(self) -> float:
        return sum((meter.spent for meter in self._meters), 0.0)

    # The agent.

    def ask(
        self,
        form: type[AnyAnswer],
        clone: Clone,
        variables: Mapping[str, object] = {},
        *,
        edits: bool,
        agent: str | None = None,
        session: Session | None = None,
        mcp: Mapping[str, Sequence[str]] | None = None,
    ) -> AnyAnswer:
        """Runs the agent in this clone. With a `session` it continues its conversation, if it has one."""
        name = agent or terms.agent_name(self.order, self.config)
        if name not in self.config.agents:
            raise UsageError(f"There is no agent `{name}` in `agents`. Add it, or name another.")
        wait_for_cli(self.config.agents[name], self.stale)  # Before there is a meter: a failed install runs no agent.
        settings, seconds, task = self.config.agents[name], self.seconds_left(), self.order.task
        variables = {**self._variables(), "setup_log": clone.failure.log if clone.failure else "", **variables}
        prompt = self.prompts.render(task, **variables)
        follow_up = self.prompts.render_follow_up(task, **variables) if variables.get("previous") else ""
        self.check_stale()
        meter = Meter(name, settings.price, self.budget)
        self._meters.append(meter)
        self.transcript.busy_with(f"working on {task.noun}", name)
        part = None
        try:
            with (
                self.network.for_agent(self, self.clones.sandbox(clone)) as sandbox,
                self.transcript.part(f"The agent `{name}` starts.", MAX_AGENT_CHARS) as part,
            ):
                answer = run_agent(
                    settings,
                    replace(sandbox, readable=[*sandbox.readable, self._given]),
                    task=task,
                    prompt=terms.readable(prompt),
                    schema=form.model_json_schema(),
                    block=form.block,
                    edits=edits,
                    seconds=seconds,
                    keys={key: self.environ[key] for key in CREDENTIAL_NAMES if key in self.environ},
                    meter=meter,
                    part=part,
                    stop=self.stale,
                    session=session,
                    follow_up=terms.readable(follow_up),
                    images=self._images,
                    mcp=self.config.mcp if mcp is None else mcp,
                    web_tools=self.network.is_open,
                )
        except BaseException as error:
            if edits and part and not (isinstance(error, ModelUnavailable) and self.notes):
                self.notes = tail(paragraphs(self.notes, part.end), MAX_NOTES_CHARS)
            if isinstance(error, AgentFailed):
                self.raise_if_disk_is_full()
            raise
        finally:
            self.transcript.say("\n".join([f"The agent `{name}` has ended.", *map(cost_texts.used, meter.usage)]))
        self.transcript.busy_with("reading the agent's answer")
        return form.read(answer, self.clean)

    @cached_property
    def prompts(self) -> Prompts:
        files = self.texts(self.order.default, [OVERRIDES])
        return Prompts({path.removeprefix(f"{OVERRIDES}/"): text for path, text in files.items()})

    def review_rules(self) -> dict[str, object]:
        """Returns the variables of rules.md, which the reviewer and the reworking agent both get."""
        review = self.config.review
        commit = self.order.base  # gate: base-guidelines
        found = self.texts(commit, review.guidelines)
        guidelines = next((found[path] for path in review.guidelines if path in found), "")
        return {
            "guidelines": clip(guidelines, MAX_GUIDELINE_CHARS),
            "principles": self.prompts.principles(review.principles),
            "block_at": review.block_at,
        }

    @cached_property
    def _instructions(self) -> instructions.Instructions:
        return instructions.gather(self, self._given / "instructions")

    def _variables(self) -> dict[str, Any]:
        order, config, base_run = self.order, self.config, self.suites.known_of_base
        return {
            **order.model_dump(include={"repository", "number", "commit", "base", "focus", "plan_file", "has_options"}),
            "passages": tuple(_with_each_script_once(order)),
            "findings": order.findings,
            "duties": order.duties,
            "language": config.language,
            "conventions": self._instructions.conventions,
            "instructions": self._instructions,
            "verify": () if order.task is Task.PLAN else config.fix.verify,
            "setup": config.setup,
            "lock": config.fix.lock,
            "durations": {"setup": 0, **({"verify": base_run.seconds} if base_run else {}), **self.seconds},
            "base_run": base_run,
            "base_report": self.suites.report_file if self.suites.on_base else "",
            "placeholder": PLACEHOLDER,
            "network": ("*",) if config.sandbox == "none" else config.network,
            "protected_paths": (*config.protected_paths, *config.own_files),
            "title_pattern": config.fix.title_pattern,
            "pull_template": pull_template.for_order(order, self.store),
            "plans_dir": config.plans_dir,
            "minutes": max(1, int(self.seconds_left() / 60)),
        }


def _with_each_script_once(order: Order) -> Iterator[Passage]:
    """Yields the passages without the code blocks that the prompt has elsewhere. Our own comments repeat a proof."""
    findings = (each.failing_proof.proof for each in order.findings if each.failing_proof)
    seen = {proof.run for proof in (*findings, *(duty.proof for duty in order.duties))}

    def once(block: re.Match[str]) -> str:
        text = block[2].replace(BREAK, "")
        is_repeated = text in seen
        seen.add(text)
        return (
            f"(This stands elsewhere in this prompt. It starts with: {one_line(text, 20)})" if is_repeated else block[0]
        )

    for passage in order.passages:
        yield passage.model_copy(update={"text": _CODE_BLOCK.sub(once, passage.text)})
