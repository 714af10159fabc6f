"""The pipeline itself takes one issue to a deploy, with a script for an agent.

With `--install` it runs in the workflows that `init` writes, and the selftest plays only the maintainer.
Otherwise it runs in this process.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib.resources import files

from pipeline import stages
from pipeline.engine.engine import Engine
from pipeline.engine.loop import advance
from pipeline.engine.observer import Observer
from pipeline.engine.report import Report, report
from pipeline.errors import PipelineError, Untried
from pipeline.git import Store
from pipeline.github import GitHub, connect
from pipeline.protocol import questions as q
from pipeline.protocol import writes as w
from pipeline.protocol.steps import Done, Reason, Wait, waits_for
from pipeline.protocol.worker import Worker
from pipeline.settings import ACTIONS_BOT, SETTINGS_PATH
from pipeline.state import Item
from pipeline.tools.audit import chain as audit
from pipeline.tools.onboarding.render import CALLER
from pipeline.tools.selftest import fixtures, marks
from pipeline.tools.selftest.assumption import FOLLOW, Assumptions, Seen
from pipeline.tools.selftest.probes.comments import comments_of
from pipeline.tools.selftest.probes.pulls import shared_pull
from pipeline.tools.selftest.probes.runs import MAX_RUN_SECONDS, first_run
from pipeline.tools.selftest.scratch import Scratch
from pipeline.tools.selftest.watch import Watch

ASSUMPTIONS = Assumptions()
ANSWER = f"{marks.FOLDER}answer.txt"
_BUG = "the answer is wrong"
_AFTER_MERGE = ("deploy", "ending")  # The links of an audit that are still open at the merge.

Goal = Callable[[Report], object]


class _OwnSettingsOnly(Observer):
    """An observer that refuses any settings but the selftest's, because the scripted agent runs unconfined."""

    def __init__(self, github: GitHub, store: Store, settings: str) -> None:
        super().__init__(github, store)
        self._settings = settings

    def look(self, number: int, worker: Worker) -> Item:
        item = super().look(number, worker)
        if item.repository.settings != self._settings:
            raise Untried(f"Someone changed {SETTINGS_PATH} during the selftest.")
        return item


@dataclass(frozen=True)
class _Story:
    settings: str
    issue: int
    deploys: bool = True
    watch: Watch | None = None  # None if the pipeline runs in this process.
    fault: str | None = None  # Why the workflows did not start.


@dataclass(frozen=True)
class _Stop:
    pull: int | None  # None if the pipeline did not reach its goal.
    said: str


def _settings(deploys: bool, **more: object) -> str:
    agent = {"command": ["sh", "-c", files("pipeline.tools.selftest").joinpath("agent.sh").read_text("utf-8")]}
    settings = {
        "agents": {"writer": agent, "critic": agent},
        "fix": {"verify": [f"test -s {ANSWER}"]},
        # A check that repeats `fix.verify` would get no job of its own.
        "checks": [{"name": "answer", "run": f"grep -qx 42 {ANSWER}"}],
        "deploy": [{"workflow": marks.DEPLOY}] if deploys else [],
        "limits": {"settle-seconds": 0},
    }
    return f"# {marks.NOTE}\n{json.dumps(settings | more, indent=2)}\n"


def _in_this_process(scratch: Scratch) -> _Story:
    scratch.once(shared_pull)  # A token that can open no pull request has a row of its own.
    try:
        scratch.once(fixtures.workflows)
        deploys = True
    except PipelineError:
        deploys = False
    viewer = scratch.repository.viewer  # One account plays both parts, as with a personal token.
    settings = _settings(deploys, sandbox="none", identities=[viewer], maintainers=[viewer])
    scratch.put({SETTINGS_PATH: settings, ANSWER: "41\n"})
    return _Story(settings, scratch.issue(_BUG), deploys)


def _in_the_workflows(scratch: Scratch) -> _Story:
    if not scratch.action:
        raise Untried("It needs the workflows that `init` writes. Run the command with --install.")
    fixtures.allow_pull_requests(scratch)
    scratch.once(fixtures.workflows)
    settings, watch = _settings(True, identities=[ACTIONS_BOT]), Watch(scratch)
    scratch.put({SETTINGS_PATH: settings, ANSWER: "41\n", **fixtures.users_workflows(scratch.action)})
    scratch.need_workflow(CALLER)
    issue = scratch.issue(_BUG)
    return _Story(settings, issue, watch=watch, fault=watch.start_by("issues"))


def _story(scratch: Scratch) -> _Story:
    story = scratch.once(_in_the_workflows if scratch.action else _in_this_process)
    if story.fault:
        raise Untried("The workflows did not start.")
    return story


def _advance(scratch: Scratch, number: int, goal: Goal) -> _Stop:
    """Lets the pipeline work until it has reached the goal, or until a person has to act."""
    story = _story(scratch)
    ends: list[Report] = []

    def is_finished(ended: Report) -> bool:
        ends.append(ended)
        needs_person = isinstance(ended.step, Wait) and ended.step.is_for_person
        return bool(goal(ended) or needs_person or isinstance(ended.step, Done))

    def play() -> tuple[int | None, str]:
        environ = {name: value for name, value in scratch.environ.items() if not name.startswith("GITHUB_RUN_")}
        observer = _OwnSettingsOnly(connect(environ, sleep=scratch.sleep), scratch.store, story.settings)
        if not story.watch:
            engine = Engine(observer, scratch.folder / "exchange", environ, scratch.sleep, wait_for_workflows=False)
            worker = replace(engine.worker(), sender="person")
            scratch.until(lambda: is_finished(advance(engine, number, worker)), MAX_RUN_SECONDS)
        elif fault := story.watch.follow(lambda: is_finished(_look(observer, number))):
            return None, f"{fault} Where the work stands: {_look(observer, number).detail}"
        return ends[-1].pull_request if goal(ends[-1]) else None, f"The pipeline said: {ends[-1].detail}"

    return _Stop(*scratch.recorder.without_replay(play))


def _look(observer: Observer, number: int) -> Report:
    """Returns where an item stands, or else the pull request in which its work continues. It only reads."""
    item = observer.look(number, Worker(id="selftest", only_looks=True))
    found = observer.ask(item, lambda seen: report(seen, stages.decide(seen), moved=False))
    return _look(observer, found.step.follow) if isinstance(found.step, Wait) and found.step.follow else found


def _command(scratch: Scratch, number: int, text: str) -> None:
    said = scratch.do(w.Post(number, text))
    scratch.read(number, "a command", lambda item: said in comments_of(item))


def _offered(scratch: Scratch) -> _Stop:
    story = _story(scratch)
    scratch.read(story.issue, "the settings", lambda item: item.repository.settings == story.settings)
    _command(scratch, story.issue, "/pipeline fix")
    return _advance(scratch, story.issue, lambda ended: waits_for(ended.step, Reason.OFFER))


def _shipped(scratch: Scratch) -> _Stop:
    """Ships the pull request. It counts as shipped once it is merged, whatever becomes of its deploy."""
    offer = scratch.once(_offered)
    if not offer.pull:
        return offer
    scratch.items.add(offer.pull)
    _command(scratch, offer.pull, f"/pipeline ship delete-branch{' deploy' if _story(scratch).deploys else ''}")
    stop = _advance(scratch, offer.pull, lambda ended: waits_for(ended.step, Reason.WORKFLOW))
    return replace(stop, pull=offer.pull if scratch.github.read(offer.pull).state == "merged" else None)


def _gaps(scratch: Scratch, pull: int) -> dict[str, str]:
    """Returns the gaps that `pipeline audit` finds, by the name of the link."""
    observer = Observer(scratch.github, scratch.store)
    links = observer.ask(observer.look(pull, Worker(id="selftest")), audit.chain)
    return {link.name: link.text for link in links if not link.holds}


def _merged(scratch: Scratch) -> int:
    scratch.once(fixtures.workflows)
    if not (pull := scratch.once(_shipped).pull):
        raise Untried("No pull request was merged.")
    return pull


@ASSUMPTIONS.add("Everything.", FOLLOW)
def workflows_start(scratch: Scratch) -> Seen:
    """GitHub loads the workflows that `init` writes and those that they call, and a new issue's run succeeds."""
    fault = scratch.once(_in_the_workflows).fault
    return not fault, fault or "It did."


@ASSUMPTIONS.add("That a push, a label or a review starts the pipeline.", FOLLOW)
def relay_starts_pipeline(scratch: Scratch) -> Seen:
    """A label on a pull request starts a run of the pipeline, through the relay that `init` writes."""
    scratch.once(_in_the_workflows)
    if not (pull := scratch.once(_offered).pull):
        raise Untried("No pull request was offered.")
    watch = Watch(scratch)
    scratch.do(w.AddLabels(pull, (marks.NAME,)))
    fault = watch.start_by("workflow_run")
    return not fault, fault or "It did."


@ASSUMPTIONS.add("Everything.", FOLLOW)
def issue_to_merge(scratch: Scratch) -> Seen:
    """An issue is triaged, fixed, checked, reviewed, approved and merged, and the audit finds no gap in that."""
    stop = scratch.once(_shipped)
    if not stop.pull:
        return False, stop.said
    gaps = [text for name, text in _gaps(scratch, stop.pull).items() if name not in _AFTER_MERGE]
    return not gaps, " ".join(gaps) or f"#{stop.pull} was merged."


@ASSUMPTIONS.add("Deploys and releases.", FOLLOW)
def merge_to_deploy(scratch: Scratch) -> Seen:
    """A merge by `ship deploy` starts exactly one deploy, of the merge commit."""
    merge = scratch.read(_merged(scratch), "the merge", lambda item: item.pull and item.pull.merge_commit).pull
    assert merge and merge.merge_commit
    commit = merge.merge_commit

    def deploys() -> list[q.Run]:
        return [run for run in scratch.github.answer(q.RecentRuns(marks.DEPLOY)) if commit in run.title]

    found = scratch.until(deploys) or []
    said = "" if found else scratch.once(_shipped).said
    return len(found) == 1, f"Deploys of {commit[:7]}: {len(found)}. {said}".strip()


@ASSUMPTIONS.add("Deploys and releases.", FOLLOW)
def deploy_to_end(scratch: Scratch) -> Seen:
    """The deploy succeeds, the pipeline finishes, and the audit finds no gap at all."""
    pull = _merged(scratch)
    if not scratch.action:  # With --install, the earlier rows have shown that runners take runs.
        scratch.once(first_run)
    stop = _advance(scratch, pull, lambda ended: isinstance(ended.step, Done))
    if not stop.pull:
        return False, stop.said
    gaps = _gaps(scratch, pull)
    return not gaps, " ".join(gaps.values()) or f"#{pull} was deployed."
