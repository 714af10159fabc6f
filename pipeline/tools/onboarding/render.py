"""Fills in the templates of the workflows and the settings."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

import jinja2

from pipeline.protocol.command_table import NAMES
from pipeline.protocol.labels import MAX_TRIES, RELAY_NAME, TIMER_RUN
from pipeline.settings import ACTIONS_BOT, WORKFLOWS_FOLDER
from pipeline.settings.clis import CLIS, KEY_NAMES
from pipeline.tools.onboarding.action_ref import ActionRef

CALLER, RELAY = WORKFLOWS = ("pipeline.yml", "pipeline-relay.yml")
ROUNDS_FILE = "pipeline-rounds.yml"
CALLED = (ROUNDS_FILE, "pipeline-step.yml", "pipeline-work.yml")
# Permissions are fixed when workflows load, so an agent's job gets `id-token: write` from files of its own.
ROUNDS_WITH_OIDC, WORK_WITH_OIDC = "pipeline-rounds-oidc.yml", "pipeline-work-oidc.yml"
# With an App or a PAT, the step job's own token needs fewer permissions, so it takes one more file to name those.
ROUNDS_WITH_OIDC_AND_APP = "pipeline-rounds-oidc-app.yml"
OIDC_ROUNDS = (ROUNDS_WITH_OIDC, ROUNDS_WITH_OIDC_AND_APP)
ALL_CALLED = (*CALLED, WORK_WITH_OIDC)  # All that `--expanded` may write. It needs no OIDC_ROUNDS.
HERE = f"$/{WORKFLOWS_FOLDER}/"  # In `uses:`, the repository and the commit of the file that says so.
TOOLCHAIN = ".github/actions/pipeline-toolchain"

ROUNDS = 5  # A triage, a fix, checks and a review, and one to spare.
RUNNER = "ubuntu-24.04"  # Pinned, because a new image changes the toolchains and what the sandbox needs.
TRUSTED_RUNNER = "ubuntu-slim"

# The job that does each stage's work.
JOBS = {
    "triage": "agent",
    "fix-approved": "agent",
    "checks": "commands",
    "review": "agent",
    "merge": "commands",
    "deploy": "agent",
}

PINS = {
    "app_token": "actions/create-github-app-token@1b10c78c7865c340bc4f6099eb2f838309f1e8c3 # v3.1.1",
    "checkout": "actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1",
    "download": "actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1",
    "upload": "actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0",
}


def _describe_key(name: str) -> str:
    titles = " and ".join(cli.title for cli in CLIS.values() if name in (cli.key, cli.oauth_token))
    is_token = any(name == cli.oauth_token for cli in CLIS.values())
    return f"The token for {titles} with `auth: oauth`." if is_token else f"The key for {titles}."


# For each input of the actions that takes a model key: the name of its secret and variable, and its description.
KEYS = {name.lower().replace("_", "-"): (name, _describe_key(name)) for name in KEY_NAMES}

# What the step job needs. The other jobs need only to read the same things.
WRITE_PERMISSIONS = (
    ("actions", "write", "Dispatch workflows and re-run failed jobs."),
    ("checks", "read", "See CI's results."),
    ("contents", "write", "Push, merge and delete branches."),
    ("issues", "write", "Comment, label and close."),
    ("pull-requests", "write", "Open, comment and label."),
    ("statuses", "write", "Set the `pipeline` status."),
)


class Auth(StrEnum):
    """Whose token writes."""

    GITHUB_TOKEN = "github-token"
    APP = "app"
    PAT = "pat"


@dataclass(frozen=True)
class Wiring:
    """The choices that the workflows are written with."""

    action: ActionRef
    auth: Auth = Auth.GITHUB_TOKEN
    identity: str = ACTIONS_BOT
    expanded: bool = False  # The called workflows lie in the repository itself.
    oidc: bool = False  # An agent logs in with the OIDC token.


def environment(loader: jinja2.BaseLoader) -> jinja2.Environment:
    """Returns a Jinja environment with `<< value >>` and `<% statement %>`, which leave GitHub's `${{ }}` alone."""
    jinja = jinja2.Environment(
        loader=loader,
        variable_start_string="<<",
        variable_end_string=">>",
        block_start_string="<%",
        block_end_string="%>",
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    jinja.filters["quoted"] = lambda text: json.dumps(text, ensure_ascii=False)  # JSON text is YAML text.
    return jinja


_TEMPLATES = environment(jinja2.PackageLoader("pipeline.tools.onboarding"))
_TEMPLATES.globals["clis"] = CLIS


def render_workflows(
    wiring: Wiring, watched: list[str], only: tuple[str, ...] = (), keys: Iterable[str] = KEYS, edited_rounds: str = ""
) -> dict[str, str]:
    """Returns a repository's workflows by path. The end of a workflow named in `watched` starts a run.

    `only` names stages to use in place of the whole pipeline, and `keys` the model keys that are passed on.
    `edited_rounds` is the text of an edited pipeline-rounds.yml. pipeline.yml has to grant what that asks for, or
    GitHub would start no run.
    """
    called = ALL_CALLED if wiring.oidc else CALLED
    github_token_writes = wiring.auth is Auth.GITHUB_TOKEN
    oidc_rounds = ROUNDS_WITH_OIDC if github_token_writes else ROUNDS_WITH_OIDC_AND_APP
    return _render(
        (*WORKFLOWS, *(called if wiring.expanded else ())),
        rounds=oidc_rounds if wiring.oidc and not wiring.expanded else ROUNDS_FILE,
        github_token_writes=github_token_writes,
        grants_writes=github_token_writes or "contents: write" in edited_rounds,
        grants_id_token=WORK_WITH_OIDC in edited_rounds if edited_rounds else wiring.oidc,
        **vars(wiring),
        stages=only,
        keys={name: KEYS[name] for name in keys},
        # GitHub reads these names as patterns.
        watched=[re.sub(r"([\\*?+\[\]!])", r"\\\1", name) for name in dict.fromkeys([RELAY_NAME, *watched])],
        job_action=wiring.action.uses("job"),
    )


def render_reusable() -> dict[str, str]:
    """Returns the called workflows as Patch Pipeline's own repository holds them."""
    common = {"job_action": "$/actions/job", "keys": KEYS}
    return {
        **_render(CALLED, **common, oidc=False),
        **_render((ROUNDS_WITH_OIDC, WORK_WITH_OIDC), **common, oidc=True, github_token_writes=True),
        **_render((ROUNDS_WITH_OIDC_AND_APP,), **common, oidc=True, github_token_writes=False),
    }


def _render(files: tuple[str, ...], **values: object) -> dict[str, str]:
    values |= {
        "actions_bot": ACTIONS_BOT,
        "commands": NAMES,
        "count": ROUNDS,
        "here": HERE,
        "max_tries": MAX_TRIES,
        "pins": PINS,
        "relay": RELAY_NAME,
        "runner": RUNNER,
        "timer_run": TIMER_RUN,
        "toolchain": TOOLCHAIN,
        "trusted_runner": TRUSTED_RUNNER,
        "write_permissions": WRITE_PERMISSIONS,
    }
    templates = {name: _TEMPLATES.get_template(re.sub("-oidc(-app)?", "", name) + ".jinja") for name in files}
    return {f"{WORKFLOWS_FOLDER}/{name}": template.render(values, file=name) for name, template in templates.items()}


def render_settings(wiring: Wiring, **proposed: object) -> str:
    """Returns the first settings file. `proposed` holds the template's variables, and a missing one is an error."""
    return _TEMPLATES.get_template("settings.yml.jinja").render(vars(wiring), **proposed)
