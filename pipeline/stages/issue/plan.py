"""Large work gets a plan file first, in a pull request of its own."""

import posixpath
import re
from fnmatch import fnmatchcase

from pipeline.messages import issue as texts
from pipeline.protocol.commands import Command
from pipeline.protocol.labels import IN_WORK, PLAN_IN_REVIEW, PLAN_NEEDED, READY_FIX
from pipeline.protocol.questions import Folder
from pipeline.protocol.records import Noted, Opened, Settled
from pipeline.protocol.steps import Step
from pipeline.protocol.view import View
from pipeline.stages.issue import change, delivery
from pipeline.stages.issue.contract import Contract
from pipeline.stages.issue.standing import PLAN_HANDOVER, approving_commands, floor

_NAME = r"[\w*][\w.*-]{0,100}(?:/[\w*][\w.*-]{0,100}){0,5}"


def run(view: View, contract: Contract) -> Step | None:
    """Once the plan is there, or if none is needed, the fix."""
    wanted = _wanted(view, contract)
    waiting = [label for label in (PLAN_NEEDED, PLAN_IN_REVIEW) if view.labelled(label, ours_too=True)]
    if not wanted:
        return texts.plan_elsewhere() if waiting else None
    ready = contract.standing.basis == READY_FIX
    if existing := _existing(view, wanted):
        if waiting:
            labels = {PLAN_NEEDED: False, PLAN_IN_REVIEW: False}
            return view.note(Noted(key="plan-landed", labels=labels), texts.plan_landed(existing))
        return change.run(view, contract, "fix", f"fix/{view.number}", existing)
    if view.labelled(PLAN_IN_REVIEW):
        return texts.plan_elsewhere()
    path = wanted.replace("*", "plan")
    if view.position(view.memory.last(Noted, key=PLAN_HANDOVER)) <= floor(view):
        labels = {PLAN_NEEDED: True, IN_WORK: False, READY_FIX: False}
        entry = Noted(key=PLAN_HANDOVER, labels=labels, cites=contract.standing.ref if ready else None)
        text = texts.plan_needed(view.number, contract.canon.comment.id, contract.choice.source, path)
        return delivery.rival(view) or view.say(entry, text)
    # The branch is named after the file, so issues that share a plan share the claim on it.
    stem = re.sub(r"[^\w-]", "-", path.removeprefix(view.config.plans_prefix).removesuffix(".md"))
    return change.run(view, contract, "plan", f"plan/{stem}", path)


def typed_path(view: View, command: Command) -> str | None:
    folder = view.config.plans_prefix
    name = command.argument.strip("`'\" ").removeprefix("./").removeprefix(folder) or f"issue-{view.number}"
    return folder + name.removesuffix(".md") + ".md" if re.fullmatch(_NAME, name) else None


def _wanted(view: View, contract: Contract) -> str | None:
    """The plan's path, in which `*` stands for any text."""
    triage, folder = contract.canon.comment, view.config.plans_prefix
    if ours := contract.canon.record:
        named = ours.entry.plan_file
    elif path := re.search(rf"(?<![\w-]){re.escape(folder)}{_NAME}\.md", triage.body):
        named = path[0]
    else:
        numbered = re.search(r"\bпланом (\d{1,6})\b", triage.body, re.I)
        named = f"{folder}{numbered[1]}-*.md" if numbered else None
    typed = [command for command in approving_commands(view) if command.name == "plan"]
    if typed and (typed[-1].argument or not named):
        return typed_path(view, typed[-1])
    plans = view.memory.all(Opened, task="plan")
    labelled = view.labelled(PLAN_NEEDED) or any(
        view.memory.last(Settled, pull=p.entry.pull, merged=True) for p in plans
    )
    return named or (f"{folder}issue-{view.number}.md" if labelled else None)


def _existing(view: View, wanted: str) -> str | None:
    folder, pattern = posixpath.split(wanted)
    names = view.ask(Folder(view.snapshot.repository.tip, folder))
    return next((f"{folder}/{name}" for name in sorted(names) if fnmatchcase(name, pattern)), None)
