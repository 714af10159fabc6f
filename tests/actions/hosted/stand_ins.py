"""Other people's actions. Each gives whether it passed, and its outputs."""

from fnmatch import fnmatchcase

from pipeline.simulator.artifacts import upload
from pipeline.simulator.objects import TREE
from pipeline.simulator.simulator import PERMISSIONS
from tests.actions.hosted.language import NotModelled
from tests.tools import ROOT

APP = "patch-pipeline"


def play(runner, name, given):
    if name.startswith("actions/setup-"):
        return True, {}
    if name not in _ACTIONS:
        raise NotModelled(f"The action {name}")
    return _ACTIONS[name](runner, given)


def _checkout(runner, given):
    """Writes the files, and no `.git`."""
    sim, folder = runner.sim, runner.workspace / given.get("path", "")
    repository = given.get("repository") or sim.repo
    if runner.hosted.sources.is_product(repository):
        folder.mkdir(parents=True, exist_ok=True)
        for each in ROOT.iterdir():
            (folder / each.name).symlink_to(each)
        return True, {}
    if repository != sim.repo:
        raise NotModelled(f"A checkout of {repository}")
    event = runner.played.event
    commit = sim.hub.resolve(given.get("ref") or ("HEAD" if event.name == "pull_request_target" else event.sha))
    if not commit or (sim.state.private and "contents" not in runner.job.permissions):
        return False, {}
    runner.job.checkouts.append(int(given.get("fetch-depth", 1)))
    _write_tree(sim.hub.objects, sim.hub.objects.commit(commit).tree, folder)
    return True, {"commit": commit}


def _write_tree(objects, tree, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, (mode, sha) in objects.tree(tree).items():
        if mode == TREE:
            _write_tree(objects, sha, folder / name)
        else:
            (folder / name).write_bytes(objects.read(sha)[1])


def _upload(runner, given):
    if any(sign in given["path"].strip() for sign in "*\n"):
        raise NotModelled("An artifact of several paths")
    name, path, artifacts = given.get("name", "artifact"), runner.workspace / given["path"], runner.played.artifacts
    base, found = (path.parent, [path]) if path.is_file() else (path, path.rglob("*"))
    files = {file.relative_to(base): file.read_bytes() for file in found if file.is_file()}
    if given.get("include-hidden-files") != "true":
        files = {file: content for file, content in files.items() if not any(p[0] == "." for p in file.parts)}
    if not files:
        return given.get("if-no-files-found") != "error", {}
    if name in artifacts and given.get("overwrite") != "true":
        runner.job.log += f"An artifact named {name} already exists on the workflow run.\n"
        return False, {}
    artifacts[name] = files
    named = {file.as_posix(): content for file, content in files.items()}
    upload(runner.sim.hub, runner.played.run.id, name, named, int(given.get("retention-days", 90)))
    return True, {}


def _download(runner, given):
    if given.get("run-id") or given.get("artifact-ids"):
        raise NotModelled("An artifact chosen by an id")
    artifacts, folder = runner.played.artifacts, runner.workspace / given.get("path", "")
    names = [name for name in artifacts if fnmatchcase(name, given.get("name") or given.get("pattern") or "*")]
    apart = len(names) > 1 and given.get("merge-multiple") != "true"
    for name in names:
        for file, content in artifacts[name].items():
            target = folder / (name if apart else "") / file
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content)
    return bool(names) or not given.get("name"), {"download-path": str(folder)}


def _app_token(runner, given):
    if not ((given.get("client-id") or given.get("app-id")) and given.get("private-key")):
        runner.job.log += "The App's client ID or private key is empty.\n"
        return False, {}
    asked = {name.removeprefix("permission-"): level for name, level in given.items() if name.startswith("permission-")}
    permissions = {name: level for name, level in asked.items() if level} or dict.fromkeys(PERMISSIONS, "write")
    token = runner.mint(login=f"{APP}[bot]", permissions=permissions, workflows="workflows" in permissions)
    return True, {"token": token, "app-slug": APP}


_ACTIONS = {
    "actions/checkout": _checkout,
    "actions/create-github-app-token": _app_token,
    "actions/download-artifact": _download,
    "actions/upload-artifact": _upload,
}
