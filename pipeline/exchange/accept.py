"""Checks the result of a work job, which is not trusted, against its order."""

import hashlib
import os
import stat
from pathlib import Path

from pydantic import ValidationError

from pipeline.exchange import carry_over, commit_message, placeholders, pull_template, sizes, terms
from pipeline.exchange.files import BUNDLE, MAX_BUNDLE_BYTES, MAX_RESULT_BYTES, RESULT
from pipeline.git import GitFailed, Store
from pipeline.git.lfs import not_in_lfs
from pipeline.git.objects import COMMITTER, SUBMODULE
from pipeline.protocol.orders import Changed, Failed, GaveUp, Order, Outcome, Ran, Result, Reviewed, Triaged, Wrote
from pipeline.protocol.tasks import Task
from pipeline.protocol.usage import Usage
from pipeline.settings import Config, parse_config


class _Unacceptable(Exception):
    pass


def accept_result(folder: Path, order: Order, sha256: str, store: Store, reported: str | None = None) -> Result:
    """The work's result if the order allows it, or else a failure that says why not. A commit stays in `store`.

    `reported` is the result's checksum, as its job gave it: any job of a run can replace the run's artifacts.
    Nothing in the result makes this raise. An Outage means that the ordered commits could not be fetched.
    """
    cost = handover = None
    usage: tuple[Usage, ...] = ()
    missed = {}
    refused_hosts: tuple[str, ...] = ()
    try:
        content = _read(folder, RESULT, MAX_RESULT_BYTES)
        if reported not in (None, hashlib.sha256(content).hexdigest()):  # gate: result-hash
            raise _Unacceptable("it is not the one that the work's job reported.")
        result = _parse(content, sha256)
        cost, usage, outcome, config = result.cost, result.usage, result.outcome, parse_config(order.settings)
        missed = {link.address: why for link in order.links if (why := result.missed.get(link.address))}
        refused_hosts, handover = result.refused_hosts, result.handover
        _check(outcome, order, config)
        if isinstance(outcome, Changed):
            bundle = _read(folder, BUNDLE, MAX_BUNDLE_BYTES)
            _fetch(order, store)
            try:
                outcome = _take_commit(outcome, bundle, order, config, store)
            except GitFailed as error:
                raise _Unacceptable(f"its commit is not sound: {error}") from None
        if isinstance(outcome, Changed):
            outcome = pull_template.applied(outcome, order, store)
    except _Unacceptable as error:
        outcome = Failed(why=f"The result of the work was refused: {error}", cause="answer")
    except FileNotFoundError as error:
        missing = Path(error.filename).name
        outcome = Failed(why=f"The work left no {missing}. Its job failed, was cancelled or did not run.")
    return Result(
        order=sha256,
        outcome=outcome,
        cost=cost,
        usage=usage,
        missed=missed,
        refused_hosts=refused_hosts,
        handover=handover,
    )


def _require(condition: object, problem: str) -> None:
    if not condition:
        raise _Unacceptable(problem)  # gate: result-terms


def _read(folder: Path, name: str, limit: int) -> bytes:
    file = folder / name
    try:
        about = file.lstat()
        _require(stat.S_ISREG(about.st_mode) and not file.parent.is_symlink(), f"{name} is no plain file.")
        _require(about.st_size <= limit, f"{name} is over the limit of {limit >> 20} MiB.")
        return file.read_bytes()
    except FileNotFoundError:
        raise
    except OSError as error:
        raise _Unacceptable(f"{name} cannot be read: {os.strerror(error.errno or 0)}.") from None


def _parse(content: bytes, sha256: str) -> Result:
    try:
        result = Result.model_validate_json(content)
    except ValidationError as error:
        raise _Unacceptable(f"it is malformed ({error.errors()[0]['type']}).") from None
    _require(result.order == sha256, "it was made for another order.")
    return result


def _check(outcome: Outcome, order: Order, config: Config) -> None:
    kind = "changed" if isinstance(outcome, GaveUp) else outcome.kind  # Only a task that makes a commit may give up.
    fits = isinstance(outcome, Failed) or kind == order.task.outcome
    _require(fits, f"`{outcome.kind}` is no outcome of the task `{order.task}`.")
    if isinstance(outcome, Ran):
        names = terms.check_names(order, config)
        _require([ran.name for ran in outcome.outcomes] == names, "it does not list the configured commands.")
        compared = outcome.compared.duty.proof if outcome.compared and outcome.compared.before else None
        _require(compared == order.compares, "it was not put to the ordered proof.")
    elif isinstance(outcome, Reviewed):
        inline = outcome.on_changed_lines
        anchored = {index for index, found in enumerate(outcome.findings) if found.path and found.line}
        _require(len(anchored.intersection(inline)) == len(inline), "an inline finding has no line.")
    elif isinstance(outcome, Triaged):
        choices = (None, *range(1, len(outcome.options) + 1))
        _require(outcome.recommend in choices, "it recommends an option that it does not have.")
        plan = outcome.plan_file
        _require(plan is None or terms.plan_path(plan, config) == plan, "its plan is outside `plans-dir`.")
    elif isinstance(outcome, Wrote):
        _require(len(outcome.text) <= terms.MAX_TEXT_CHARS, "its text is too long.")
    elif isinstance(outcome, Changed):
        _require(len(outcome.title) <= terms.MAX_TITLE_CHARS, "its title is too long.")
        verify = terms.verify_commands(order, config)
        _require(outcome.evidence.verified == verify, "it did not pass the commands of `fix.verify`.")
        proofs = outcome.evidence.proofs
        _require(tuple(each.duty for each in proofs) == order.duties, "it was not put to the ordered proofs.")
        is_excused = outcome.evidence.proof_wrong or (outcome.remaining and order.task is Task.FIX)
        _require(is_excused or not any(each.is_unmet for each in proofs), "it fails a proof.")


def _fetch(order: Order, store: Store) -> None:
    if carry_over.applies(order):  # The pull request's diff begins at the merge base.
        store.fetch_shallow(order.commit, order.base, pull_ref=order.pull_ref)
        return
    terms.fetch_start(order, store)
    if order.base not in terms.parents(order):
        store.fetch_shallow(order.base)  # For its .gitattributes.


def _take_commit(change: Changed, bundle: bytes, order: Order, config: Config, store: Store) -> Outcome:
    limit = f"{sizes.MAX_UNPACKED_BYTES >> 20} MiB"
    _require(sizes.unpacks_within_limit(bundle), f"it unpacks to over the limit of {limit}.")
    store.unbundle(bundle, change.commit)
    commit = store.read_commit(change.commit)
    _require(sizes.lists_within_limit(store, change.commit), f"its commit has {sizes.TOO_MANY_PATHS}.")
    _require(commit.parents == terms.parents(order), "it is not one commit on the ordered parent.")
    _require(commit.headers == {"tree", "parent", "author", "committer"}, "its commit has extra headers.")
    start = terms.starting_point(order, store)
    message = commit_message.text(order, config, change.title, change.commit_body or change.summary, start)
    _require(commit.message == message.encode(), "its commit has another message or other trailers.")
    _require(commit.people == (commit_message.author(config), COMMITTER), "its commit names another author.")
    changes = store.changes(start.tree, commit.tree)
    if refusal := terms.out_of_scope(order, config, [*changes, *start.conflicts]):  # gate: scope-again
        return refusal
    if raw := not_in_lfs(store, start.tree, commit.tree, order.base):  # gate: lfs-again
        return GaveUp(reason="scope", summary=terms.belongs_in_lfs(raw))
    if terms.needs_agent(order, start):
        _require(changes or start.conflicts, "its commit changes nothing.")
        _require(commit_message.fits_pattern(change.title, config), "its title does not match `fix.title-pattern`.")
    else:
        _require(start.clean and not changes, "it is not git's own merge, revert or cherry-pick.")
        _require(change.title == commit_message.gits_subject(order), "it has another subject than git's.")
    submodules = [entry for entry in changes if SUBMODULE in (entry.mode, entry.old_mode)]
    _require(all(entry.deleted for entry in submodules), "it changes a submodule.")
    differences = carry_over.differences(order, config, store, start, commit.tree) if carry_over.applies(order) else ()
    to_fill = placeholders.added(store, start.tree, commit.tree) if order.task.opens_pull else ()
    return change.model_copy(update={"differences": differences, "placeholders": to_fill})
