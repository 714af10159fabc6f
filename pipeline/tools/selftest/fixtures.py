"""The workflows and branch rules that probes need. A run makes those that its token may; `--install` keeps them."""

from collections.abc import Iterator, Mapping

import jinja2

from pipeline.errors import PipelineError, Untried
from pipeline.github.app_setup import let_actions_open_pulls
from pipeline.github.repository import actions_may_open_pulls
from pipeline.protocol.labels import WORKFLOW_PREFIX
from pipeline.tools.onboarding.action_ref import ActionRef
from pipeline.tools.onboarding.next_steps import ALLOW_PULL_REQUESTS
from pipeline.tools.onboarding.render import (
    HERE,
    PINS,
    RUNNER,
    TRUSTED_RUNNER,
    WRITE_PERMISSIONS,
    Auth,
    Wiring,
    environment,
    render_workflows,
)
from pipeline.tools.selftest import marks
from pipeline.tools.selftest.scratch import Branch, Scratch

IMAGES = ("ubuntu-24.04", "ubuntu-26.04")
TITLE = f"{WORKFLOW_PREFIX} selftest"  # The pipeline does not wait for workflows with such a name.
_CACHE_SAVE = "actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5"
_TEMPLATES = environment(jinja2.PackageLoader("pipeline.tools.selftest"))


def render(action: ActionRef | None = None) -> dict[str, str]:
    """Returns the helper workflows by path. With `action`, it adds the workflow that runs the selftest."""
    values = {
        "action": action,
        "here": HERE,
        "images": IMAGES,
        "marks": marks,
        "pins": PINS | {"cache_save": _CACHE_SAVE},
        "title": TITLE,
        "runner": RUNNER,
        "trusted_runner": TRUSTED_RUNNER,
        "write_permissions": WRITE_PERMISSIONS,
    }
    files = (*marks.HELPERS, *([marks.MAIN] if action else []))
    return {marks.workflow_path(file): _TEMPLATES.get_template(f"{file}.jinja").render(values) for file in files}


def users_workflows(action: ActionRef) -> dict[str, str]:
    """Returns the workflows that `init` writes for GITHUB_TOKEN, in a repository that has only a deploy."""
    return render_workflows(Wiring(action, Auth.GITHUB_TOKEN), [f"{TITLE} deploy"])


def allow_pull_requests(scratch: Scratch) -> None:
    """Lets GITHUB_TOKEN open pull requests. If the token cannot see this setting, the pipeline will name it."""
    if actions_may_open_pulls(scratch.github) is False:
        try:
            let_actions_open_pulls(scratch.github)
        except PipelineError as error:
            place = "Settings > Actions > General of the organization and the repository"
            raise Untried(f'In {place}, tick "{ALLOW_PULL_REQUESTS}". {error}') from None


def is_installed(scratch: Scratch) -> bool:
    return marks.workflow_path(marks.MAIN) in scratch.commits.paths(scratch.default_branch().tip)


def install(scratch: Scratch, action: ActionRef) -> Iterator[str]:
    """Adds the workflows and the branch rules. Yields a remark for each rule that could not be made."""
    scratch.put(render(action))
    for name in marks.RULED_BRANCHES:
        # An install that was stopped may have left a branch without its rule.
        if (branch := scratch.find(f"branches/{name}")) and not branch["protected"]:
            scratch.commits.push(name, branch["commit"]["sha"], None)
    for make in (ruleset_branch, classic_branch):
        try:
            make(scratch)
        except PipelineError as error:
            yield str(error)


def workflows(scratch: Scratch) -> None:
    if not is_installed(scratch):
        try:
            scratch.put(render())
        except Untried as error:
            raise Untried(f"It needs the selftest's workflows, which --install adds for good. {error}") from None
    for file in (marks.DEPLOY, marks.QUEUE):
        scratch.need_workflow(file)


def ruleset_branch(scratch: Scratch) -> Branch:
    """Returns a branch whose ruleset requires a check, and that a head be up to date."""
    checks = [{"context": marks.REQUIRED_CHECK}]
    parameters = {"required_status_checks": checks, "strict_required_status_checks_policy": True}
    ruleset = {
        "name": marks.NAME,
        "target": "branch",
        "enforcement": "active",
        "conditions": {"ref_name": {"include": [f"refs/heads/{marks.RULESET_BRANCH}"], "exclude": []}},
        "rules": [{"type": "required_status_checks", "parameters": parameters}],
    }
    return _ruled(scratch, marks.RULESET_BRANCH, "POST", "rulesets", ruleset)


def classic_branch(scratch: Scratch) -> Branch:
    protection = {
        "required_status_checks": {"strict": False, "contexts": [marks.REQUIRED_CHECK]},
        "enforce_admins": False,
        "required_pull_request_reviews": None,
        "restrictions": None,
    }
    return _ruled(scratch, marks.CLASSIC_BRANCH, "PUT", f"branches/{marks.CLASSIC_BRANCH}/protection", protection)


def _ruled(scratch: Scratch, name: str, method: str, path: str, rule: Mapping[str, object]) -> Branch:
    if tip := scratch.commits.tip(name):
        return Branch(name, tip)
    branch = scratch.branch(scratch.commit(scratch.default_branch().tip, files={}), name)
    try:
        scratch.rest(method, path, **rule)
    except PipelineError as error:
        scratch.commits.push(name, branch.tip, None)  # A later run would take the branch for a sign of its rule.
        needs = "That takes an admin's token, such as with --install, and in a private repository a paid plan."
        raise Untried(f"The branch {name} could not be given its rule. {needs} {error}") from None
    return branch
