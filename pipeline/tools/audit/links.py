"""The links of an audit. They are plain text for a terminal or a script, and are never posted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from pipeline.messages.escape import plain
from pipeline.messages.parts import listed
from pipeline.messages.review import tally
from pipeline.protocol.entries import Prepared, Verdict
from pipeline.protocol.snapshot import Check, Login
from pipeline.protocol.tasks import Task


@dataclass(frozen=True)
class Link:
    name: str
    holds: bool
    text: str
    url: str = ""
    facts: Mapping[str, object] = field(default_factory=dict)


def conclusion(gaps: Sequence[str]) -> str:
    return f"The chain is broken at: {', '.join(gaps)}." if gaps else "The chain is complete."


def _who(login: Login) -> str:
    return login or "a deleted account"


def no_pull(number: int, url: str) -> Link:
    return Link("merge", False, f"The records of #{number} name no pull request. Give the pull request's number.", url)


def not_merged(number: int, url: str) -> Link:
    return Link("merge", False, f"#{number} is not merged.", url)


def damaged(number: int, what: str, url: str) -> Link:
    happened = "is missing" if what == "missing" else f"was {what}"
    return Link("records", False, f"One of the pipeline's comments on #{number} {happened}.", url)


def too_new(number: int, url: str) -> Link:
    return Link("records", False, f"A newer version wrote records on #{number}. Audit it with that version.", url)


def by_a_person(author: Login, url: str) -> Link:
    return Link("issue", True, f"None: {_who(author)} opened the pull request.", url, {"issue": None})


def opened_for(kind: str, number: int, url: str) -> Link:
    """The link for a pull request that has no issue. `kind` is "revert", "backport" or "repair"."""
    facts = {"issue": None, f"{kind}-of": number}
    return Link("issue", True, f"None: the pipeline opened it to {kind} #{number}.", url, facts)


def issue_unknown(branch: str, url: str) -> Link:
    return Link("issue", False, f"No issue has a record of the push to {branch}.", url)


def issue(number: int, title: str, label: str, login: Login, url: str) -> Link:
    how = f"approved by {_who(login)}" if label == "approved" else f"marked ready-fix by {_who(login)}"
    return Link("issue", True, f"#{number} ({title}), {how}.", url, {"issue": number, "by": login})


def issue_unapproved(number: int, url: str) -> Link:
    text = f"No maintainer's approval of #{number} stands from before its fix was pushed."
    return Link("issue", False, text, url, {"issue": number})


def commit(sha: str, number: int, task: Task | None, url: str) -> Link:
    names = {Task.UPDATE: "merge of the base", Task.NUMBER: "filling in of that number"}
    maker = f"the pipeline's {names.get(task, task)}" if task else "pushed by someone else"
    return Link("commit", True, f"{sha[:12]}, the head of #{number}: {maker}.", url, {"sha": sha})


def commit_of_unknown_maker(sha: str, number: int, url: str) -> Link:
    text = f"{sha[:12]}, the head of #{number}. A card was edited or deleted, so it is not known who made it."
    return Link("commit", True, text, url, {"sha": sha})


def another_head(intended: str, merged: str, url: str) -> Link:
    text = f"{merged[:12]} was merged, but the pipeline had meant to merge another head, {intended[:12]}."
    return Link("commit", False, text, url, {"sha": merged})


def _check_facts(found: Sequence[Check]) -> dict[str, object]:
    return {"checks": [{"name": check.name, "state": check.state, "url": check.url} for check in found]}


def checks_unknown(found: Sequence[Check], url: str) -> Link:
    text = "GitHub shows no checks, but it deletes old ones, and the merge has no record of them."
    return Link("checks", False, text, url, _check_facts(found))


def checks(shown: Sequence[Check], missing: bool, url: str, expired: Sequence[Check] = ()) -> Link:
    found = [*shown, *expired]
    facts = _check_facts(found)
    if bad := [f"{check.name} ({check.state})" for check in found if check.state != "passed"]:
        return Link("checks", False, f"Not passed: {listed(bad)}.", url, facts)
    if missing:
        return Link("checks", False, "The settings name checks that have no result on this commit.", url, facts)
    text = f"Passed: {listed([check.name for check in found], 20)}." if found else "No CI reported a result."
    if expired:
        text += f" That was recorded at the merge; GitHub no longer has {'all of them' if shown else 'them'}."
    return Link("checks", True, text, url, facts)


def reviewed(verdict: Verdict, url: str) -> Link:
    text = f"Passed by {verdict.reviewer or 'another reviewer'}, with {tally(verdict)}"
    if verdict.carried_from:
        how = "has the same diff" if verdict.has_same_diff else "only adds git's own merge of the base"
        text += f", on {verdict.carried_from[:12]}; this commit {how}"
    return Link("review", True, f"{text}.", url, {"by": verdict.reviewer, "verdict": verdict.outcome})


def passed(login: Login, url: str) -> Link:
    return Link("review", True, f"Passed by the maintainer {_who(login)}.", url, {"by": login, "verdict": "passed"})


def passed_by_command(login: Login, patch: Task, number: int, url: str) -> Link:
    text = f"None was needed: it is git's own {patch} of #{number}, which the maintainer {_who(login)} asked for."
    return Link("review", True, text, url, {"by": login, "verdict": "passed"})


def reviewed_itself(reviewer: str, url: str) -> Link:
    text = f"{reviewer} reviewed its own commit, though the settings have another agent for that."
    return Link("review", False, text, url, {"by": reviewer})


def not_up_to_date(base: str, url: str) -> Link:
    text = f"The head did not contain the tip of {base}, so what was merged is not what was checked."
    return Link("base", False, text, url)


def objected(login: Login, url: str) -> Link:
    return Link("approval", False, f"{_who(login)} requested changes after the approval, and that still stood.", url)


def unreviewed(blocked: bool, url: str) -> Link:
    text = (
        "The latest review of this commit asks for changes." if blocked else "No verdict or pass stands on this commit."
    )
    return Link("review", False, text, url)


def approved(login: Login, sha: str, options: Sequence[str], by_label: bool, url: str) -> Link:
    how = "the label ship" if by_label else "/pipeline ship"
    text = f"{_who(login)} approved {sha[:12]} with {how}{f' ({listed(list(options))})' if options else ''}."
    return Link("approval", True, text, url, {"by": login, "sha": sha, "options": list(options)})


def approval_lost(why: str, login: Login, url: str) -> Link:
    reasons = {
        "deleted": "was deleted",
        "edited": "was edited afterwards",
        "stranger": "does not count: that account is not a maintainer today",
    }
    return Link("approval", False, f"The approval by {_who(login)} {reasons[why]}.", url)


def condition_unmet(why: str, url: str) -> Link:
    return Link("approval", False, f"By today's settings it should not have been merged. {plain(why)}", url)


def unapproved(url: str) -> Link:
    return Link("approval", False, "No maintainer's approval covered this commit when it was merged.", url)


def carried(entry: Prepared, url: str) -> Link:
    how = "git's own merge of the base" if entry.task is Task.UPDATE else "the pipeline's repair"
    text = f"From {entry.parent[:12]} to {entry.commit[:12]}, by {how}."
    return Link("carry-over", True, text, url, {"from": entry.parent, "sha": entry.commit})


def merged(sha: str, base: str, login: Login, ours: bool, url: str) -> Link:
    text = f"Merged into {base} as {sha[:12]} by {_who(login)}{'' if ours else ', outside the pipeline'}."
    return Link("merge", ours, text, url, {"sha": sha, "by": login})


def deploy_typed(login: Login, url: str) -> Link:
    return Link("request", True, f"{_who(login)} asked for the deploy with /pipeline deploy.", url, {"by": login})


def deploy_untyped(url: str) -> Link:
    return Link("request", False, "The /pipeline deploy was edited or deleted, or is not a maintainer's today.", url)


def reverted(sha: str, by: int | None, url: str) -> Link:
    return Link("revert", True, f"Reverted by {sha[:12]}{f', in #{by}' if by else ''}.", url, {"sha": sha})


def not_asked() -> Link:
    return Link("deploy", True, "None was asked for.")


def skipped(kind: str, login: Login, url: str) -> Link:
    return Link(kind, True, f"Skipped by {_who(login)}.", url)


def never_ran(kind: str, url: str) -> Link:
    return Link(kind, False, f"The approval asks for a {kind}, but no run of it is recorded.", url)


def ran(kind: str, file: str, conclusion: str | None, along_with: int | None, url: str) -> Link:
    outcome = {None: "has not ended", "success": "succeeded"}.get(conclusion, f"ended with {conclusion}")
    shared = f", for the later #{along_with}, which holds this commit" if along_with else ""
    return Link(kind, conclusion == "success", f"{file} {outcome}{shared}.", url, {"workflow": file})


def not_named(kind: str, file: str, url: str) -> Link:
    return Link(kind, False, f"{file} ran, though the settings did not name it at the merge.", url, {"workflow": file})


def went_over(kind: str, file: str, url: str) -> Link:
    return Link(kind, False, f"{file} was started over a run that may be of a newer commit.", url, {"workflow": file})


def run_gone(kind: str, file: str, finished: bool, url: str) -> Link:
    known = "the records show that it succeeded" if finished else "its result is unknown"
    return Link(kind, finished, f"GitHub no longer has the run of {file}; {known}.", url, {"workflow": file})


def unfinished(url: str) -> Link:
    return Link("ending", False, "The pipeline has not recorded that everything after the merge is done.", url)
