"""Short ways to write a workflow, to start it, and to see what it did."""

from textwrap import dedent

import yaml


def job(run="true", when=None, **more):
    steps = {} if "uses" in more else {"runs-on": "ubuntu-latest", "steps": [{"run": run}]}
    return steps | ({} if when is None else {"if": when}) | {key.replace("_", "-"): each for key, each in more.items()}


def workflow(on="workflow_dispatch", jobs=None, **more):
    """`on` is YAML."""
    return yaml.safe_dump({"on": yaml.safe_load(dedent(on)), **more, "jobs": jobs or {"only": job()}}, sort_keys=False)


def dispatch(hosted, name="main", by="maintainer", **inputs):
    request = {"ref": "main", "inputs": inputs, "return_run_details": True}
    return hosted.sim.rest(by, "POST", f"actions/workflows/{name}.yml/dispatches", request)["workflow_run_id"]


def open_pull(sim, by="maintainer", branch="feature", repo=None):
    sim.commit(branch, {"app.txt": "42\n"}, by=by, repo=repo)
    request = {"title": "Fix", "head": f"{by}:{branch}" if repo else branch, "base": "main"}
    return sim.rest(by, "POST", "pulls", request)["number"]


def runs(hosted):
    """As the API lists them, oldest first."""
    listed = hosted.sim.rest("maintainer", "GET", "actions/runs?per_page=100")["workflow_runs"]
    return [run["conclusion"] or run["status"] for run in reversed(listed)]


def results(hosted, run):
    listed = hosted.sim.rest("maintainer", "GET", f"actions/runs/{run}/jobs")["jobs"]
    return {each["name"]: each["conclusion"] or each["status"] for each in listed}


def printed(jobs):
    return [each.log.strip() for each in jobs]
