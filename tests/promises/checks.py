"""Whether a commit counts as checked: by GitHub's checks, and by the project's commands and workflows."""

from tests.promises.evidence import doubt_about_commands

PASSING = ("success", "neutral", "skipped")
_SHOWN_ON_A_PULL = ("push", "pull_request", "pull_request_review", "pull_request_target")


def unchecked(item, head):
    """Why this commit does not count as checked, or None."""
    past, results = item.past, _results(item.past, head)
    if bad := sorted(name for (name, _), result in results.items() if result not in PASSING):
        return f"the check {bad[0]} had not passed"
    for name in past.setting("required-checks", default=[]):
        if name.lower() not in {"pipeline", *(name for name, _ in results)}:
            return f"the required check {name} was missing"
    ended = {change.data["id"] for _, change in past.all("RunChanged") if change.data["conclusion"] == "success"}
    passed = {
        c.data["path"]
        for _, c in past.all("RunStarted")
        if c.data["id"] in ended and c.data["inputs"].get("sha") == head
    }
    for stage in ("checks", "premerge"):
        if why := _commands_lack(item, head, stage):
            return why
        for file in past.workflows(stage):
            if f".github/workflows/{file}" not in passed:
                return f"{file} had not passed"
    return None


def _commands_lack(item, head, stage):
    """Why the project's commands of this stage do not count as passed, or None."""
    if not (commands := item.past.shell_commands(stage)):
        return None
    records = [record for record in item.records("checked", head=head) if record.data["key"].startswith(stage)]
    if not records or [each["passed"] for each in records[-1].data["outcomes"]] != [True] * len(commands):
        return f"the project's {stage} had not passed"
    return doubt_about_commands(item, records[-1], commands)


def _results(past, head):
    """The newest result of each check on a commit, less the pipeline's own."""
    results, runs = {}, past.sim.state.runs
    for _, change in past.all("Status"):
        if change.data["sha"] == head and change.data["context"].lower() != "pipeline":
            results[change.data["context"].lower(), "status"] = change.data["state"]
    for _, change in sorted(past.all("Check"), key=lambda each: each[1].data["id"]):
        run = runs.get(change.data["run"])
        ours = run and (run.name.startswith("Patch Pipeline") or run.name in past.witness.workflows)
        if change.data["sha"] == head and not ours and (not run or run.event in _SHOWN_ON_A_PULL):
            source = (run.path, run.event) if run else change.actor
            results[change.data["name"].lower(), source] = change.data["conclusion"]
    return results
