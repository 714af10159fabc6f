"""The variables that a sandboxed command gets. Nothing is inherited unless it is named here."""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pipeline.errors import UsageError
from pipeline.settings.logins import CREDENTIAL_NAMES

SECRET_NAMES = (*CREDENTIAL_NAMES, "GITHUB_TOKEN", "GH_TOKEN", "ACTIONS_RUNTIME_TOKEN")

# These name files and folders, which are mounted too. CARGO_HOME, GOPATH and their like are left out:
# they are caches that must be writable, and some hold registry tokens.
LOCATIONS = (
    "ANDROID_HOME",
    "CARGO_HTTP_CAINFO",
    "CURL_CA_BUNDLE",
    "DOTNET_ROOT",
    "GIT_SSL_CAINFO",
    "GOROOT",
    "JAVA_HOME",
    "LD_LIBRARY_PATH",
    "NODE_EXTRA_CA_CERTS",
    "PIP_CERT",
    "PKG_CONFIG_PATH",
    "PYENV_ROOT",
    "RBENV_ROOT",
    "REQUESTS_CA_BUNDLE",
    "RUNNER_TOOL_CACHE",
    "RUSTUP_HOME",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
)
SETTINGS = ("CI", "GOTOOLCHAIN", "LANG", "LC_ALL", "PYENV_VERSION", "RBENV_VERSION", "RUSTUP_TOOLCHAIN", "TZ")


def search_path() -> list[str]:
    """Returns the job's PATH, except relative entries, which would find programs in the worktree."""
    return [entry for entry in os.get_exec_path() if entry.startswith("/")]


def find_program(name: str) -> Path | None:
    """Looks for a program in PIPELINE_AGENT_BIN and on the job's PATH, where no sandboxed command can write."""
    folders = filter(None, [os.environ.get("PIPELINE_AGENT_BIN"), *search_path()])
    found = shutil.which(name, path=os.pathsep.join(folders))
    # The program may be a relative link, which leads somewhere only from the real folder.
    return Path(found).parent.resolve() / Path(found).name if found else None


def toolchain_variables() -> dict[str, str]:
    variables = {name: os.environ[name] for name in (*LOCATIONS, *SETTINGS) if os.environ.get(name)}
    # rustup looks for its toolchains under HOME, and HOME is about to change.
    if (rustup := Path.home() / ".rustup").is_dir():
        variables.setdefault("RUSTUP_HOME", str(rustup))
    return variables


def make_home(home: Path) -> None:
    """Creates the sandbox's HOME. rustup may install a toolchain, so it gets its own folder with links to the job's."""
    home.mkdir(parents=True, exist_ok=True)
    installed, own = toolchain_variables().get("RUSTUP_HOME"), home / ".rustup"
    if not installed or os.path.lexists(own):  # What a command left there is never followed.
        return
    (own / "toolchains").mkdir(parents=True)
    for toolchain in Path(installed).glob("toolchains/*"):
        (own / "toolchains" / toolchain.name).symlink_to(toolchain)
    with suppress(OSError):
        shutil.copyfile(Path(installed, "settings.toml"), own / "settings.toml")


def clean_environment(home: Path, passed: Mapping[str, str]) -> dict[str, str]:
    return {
        "CI": "true",  # As on a runner, so that a trial on a laptop is no easier.
        "LANG": "C.UTF-8",
        "TERM": "xterm-256color",  # Tests are written at a terminal, and some fail under `dumb`.
        "GIT_TERMINAL_PROMPT": "0",
        **toolchain_variables(),  # gate: clean-environment
        "RUSTUP_HOME": str(home / ".rustup"),
        **passed,
        "HOME": str(home),
        "PATH": os.pathsep.join([str(home / ".local/bin"), *search_path()]),
    }


def refuse_secrets(passed: Mapping[str, str]) -> None:
    secrets = {os.environ[name] for name in SECRET_NAMES if os.environ.get(name)}
    for name, value in passed.items():
        if name in SECRET_NAMES or value in secrets:
            raise UsageError(
                f"{name} holds a GitHub token or a model key, which no sandboxed command may have. "
                "Remove it from `sandbox-env`."
            )
