"""The parts of the set-up that are left to a person."""

from collections.abc import Container, Iterator

from pipeline.agents.clis import key_name, missing_settings
from pipeline.settings import SETTINGS_PATH, Config
from pipeline.settings.triggers import left_to_a_push
from pipeline.settings.values import named
from pipeline.tools.onboarding.installed import ProjectWorkflows
from pipeline.tools.onboarding.render import WRITE_PERMISSIONS, Auth, Wiring

ALLOW_PULL_REQUESTS = "Allow GitHub Actions to create and approve pull requests"
APP_CLIENT_ID, APP_KEY, PERSONAL_TOKEN = "PIPELINE_APP_CLIENT_ID", "PIPELINE_APP_PRIVATE_KEY", "PIPELINE_TOKEN"


def next_steps(
    wiring: Wiring, config: Config, project: ProjectWorkflows, done: Container[str], publishing: list[str] | None
) -> Iterator[str]:
    """Yield what the person has to do, in order.

    `done` names the secrets, variables and switches that are set. `publishing` holds the steps that get the files
    merged, or is None if the person has to commit them.
    """
    for problem in project.unreadable:
        yield f"{problem} Then run `pipeline init` again, or the end of that workflow will not start the pipeline."
    if not has_identity(config, wiring.identity):
        yield f'Add "{wiring.identity}" to `identities` in {SETTINGS_PATH}, and keep the others.'
    yield from settings_steps(config, is_reviewed=publishing is not None)
    if secrets := [name for name in model_keys(config) if name not in done]:
        yield _with_commands("Store the model keys:", *(f"gh secret set {name}" for name in secrets))
    yield from _token_steps(wiring, done)
    if publishing is None:
        yield "Commit .github/ to the default branch, and run `pipeline doctor`."
    yield from publishing or ()
    yield "Label an issue `approved`."


def settings_steps(config: Config, *, is_reviewed: bool = False) -> Iterator[str]:
    """Yield what to fill in or check in the settings. With `is_reviewed`, a pull request asks for the check."""
    if not config.fix.verify:
        yield f"Put your test command in `fix.verify` in {SETTINGS_PATH}, and what it needs in `setup`."
    elif not is_reviewed:
        yield f"Check `setup` and `fix.verify` in {SETTINGS_PATH}: `pipeline doctor --run` tries them."
    for name, agent in config.agents.items():
        if missing := missing_settings(agent):
            yield f"Give the agent `{name}` its {named(missing)} in {SETTINGS_PATH}."
        if "model" in missing and (key := key_name(agent)):
            yield f"For any server but OpenAI's, give `{name}` its `base-url` too. Skip {key} if that takes no key."


def has_identity(config: Config, identity: str) -> bool:
    return identity.lower() in (login.lower() for login in config.identities)


def model_keys(config: Config) -> list[str]:
    return list(dict.fromkeys(filter(None, map(key_name, config.agents.values()))))


def github_token_limits(config: Config, project: ProjectWorkflows, branch: str) -> Iterator[str]:
    if project.has_ci:
        yield "With GITHUB_TOKEN, GitHub will hold CI on the pipeline's pull requests until you approve it."
    if files := left_to_a_push({each.file: each.triggers for each in project.workflows}, branch, config):
        yield f"The pipeline's merges into {branch} will not start these workflows: {', '.join(files)}."
    if project.has_ci:
        yield "`pipeline init --auth app` avoids that."


def app_by_hand(name: str) -> str:
    permissions = ", ".join(f"{scope}: {level}" for scope, level, _ in WRITE_PERMISSIONS)
    return _with_commands(
        f"Install the App {name} on this repository, with {permissions}. Store its client ID and private key:",
        f"gh variable set {APP_CLIENT_ID}",
        f"gh secret set {APP_KEY} < private-key.pem",
    )


def _token_steps(wiring: Wiring, done: Container[str]) -> Iterator[str]:
    if wiring.auth is Auth.APP and not (APP_KEY in done and APP_CLIENT_ID in done):
        yield app_by_hand(wiring.identity.removesuffix("[bot]"))
    if wiring.auth is Auth.PAT and PERSONAL_TOKEN not in done:
        yield _with_commands(
            f"Store a classic token of {wiring.identity} with the `repo` scope "
            "(a fine-grained one cannot read checks):",
            f"gh secret set {PERSONAL_TOKEN}",
        )
    if wiring.auth is Auth.GITHUB_TOKEN and ALLOW_PULL_REQUESTS not in done:
        yield f'In Settings > Actions > General, tick "{ALLOW_PULL_REQUESTS}".'


def _with_commands(sentence: str, *commands: str) -> str:
    return "\n     ".join((sentence, *commands))
