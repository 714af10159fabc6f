"""`doctor --run`: chooses the code and the settings to try, and shows how it goes."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from pipeline.disk import temp_root
from pipeline.engine.observer import settings_of
from pipeline.engine.session import environment
from pipeline.errors import UsageError
from pipeline.git import Store
from pipeline.github import connect
from pipeline.messages.escape import code, log_text
from pipeline.sandbox import probe
from pipeline.settings import SETTINGS_PATH, parse_config
from pipeline.simulator import Simulator
from pipeline.tools.onboarding.doctor import examine
from pipeline.tools.onboarding.findings import Finding, Findings
from pipeline.tools.onboarding.render import TOOLCHAIN
from pipeline.tools.onboarding.trial import Subject, try_commands
from pipeline.tools.rehearsal.checkout import copy_checkout, left_behind
from pipeline.tools.rehearsal.narrator import Narrator
from pipeline.tools.rehearsal.site import open_site
from pipeline.work.job import CommandRun

MAX_LOG_LINES = 40
_UNCHECKED = "Nothing on GitHub was checked"


def examine_and_run() -> int:
    """Returns the exit status. It prefers the checkout's settings, so that a remedy can be tried before a commit."""
    environ, findings = environment(), Findings()
    root = next((folder for folder in (Path.cwd(), *Path.cwd().parents) if (folder / ".git").exists()), None)
    saved = None
    if root and (root / SETTINGS_PATH).is_file():
        saved = (root / SETTINGS_PATH).read_text("utf-8-sig", errors="replace")
        parse_config(saved)
    disk = temp_root(environ)
    with tempfile.TemporaryDirectory(prefix="pipeline-doctor-", dir=disk, ignore_cleanup_errors=True) as folder:
        scratch = Path(folder)
        if environ.get("GITHUB_TOKEN") and environ.get("GITHUB_REPOSITORY"):
            _run(_on_github(environ, saved, scratch, findings), environ, scratch, findings)
        elif root and saved is not None:
            remedy = "For that, run this in a clone of your repository after `gh auth login`."
            findings.add(Finding("unknown", f"{_UNCHECKED}, since there is no token or no remote.", remedy))
            for lack in left_behind(root):
                findings.show("", lack)
            with _in_checkout(root, saved, scratch) as subject:
                _run(subject, environ, scratch, findings)
        else:
            raise UsageError(f"There is no {SETTINGS_PATH} here. Run `pipeline init` in your project's checkout.")
    return findings.sum_up()


def _on_github(environ: Mapping[str, str], saved: str | None, scratch: Path, findings: Findings) -> Subject:
    github = connect(environ, sleep=lambda seconds: None)
    repository = github.repository()
    branch, pushed = repository.default_branch, repository.settings
    if saved is None:
        settings_of(repository)
    is_pushed = pushed is not None and (saved is None or saved.splitlines() == pushed.lstrip("\ufeff").splitlines())
    if is_pushed:
        findings.topics(examine(github))
    else:
        problem = f"{_UNCHECKED}, since your checkout's settings are not on {branch} yet."
        findings.add(Finding("unknown", problem, f"Push .github/ to {branch}, and run `pipeline doctor`."))
    whose = "its own settings" if is_pushed else f"your checkout's {SETTINGS_PATH}"
    return Subject(
        Store(scratch / "store", github.server, github.name, github.token),
        branch,
        repository.tip,
        saved or pushed or "",
        f"{branch} of {repository.name} at {repository.tip[:7]}, with {whose}",
    )


@contextmanager
def _in_checkout(root: Path, settings: str, scratch: Path) -> Iterator[Subject]:
    copy_checkout(root, scratch / "copy")
    with open_site(Simulator("local/rehearsal", scratch / "copy"), parse_config(settings), Narrator(), root) as site:
        description = f"a copy of your checkout as it stands, with its {SETTINGS_PATH}"
        yield Subject(site.store, site.sim.state.default_branch, site.base, settings, description)


def _run(subject: Subject, environ: Mapping[str, str], scratch: Path, findings: Findings) -> None:
    def tell(ran: CommandRun) -> None:
        findings.show("failed" if ran.log else "ran", f"{ran.setting}: {code(ran.command)} ({ran.seconds:.1f} s)")
        lines = [line for line in log_text(ran.log).split("\n")[1:] if line.strip()]
        findings.quote(f"| {line}" for line in lines[-MAX_LOG_LINES:])

    confined = parse_config(subject.settings).sandbox != "none"
    if confined and (why := probe()):
        findings.add(Finding("fault", "`setup` and `fix.verify` cannot be run on this machine.", why))
        return
    findings.show("run", f"On {subject.description}, {'in the sandbox' if confined else 'unconfined'}.")
    found = list(try_commands(subject, environ, scratch, tell))
    findings.topics([("`setup` and `fix.verify` pass", found)])
    if found and subject.store.read(subject.commit, [TOOLCHAIN]):
        findings.show("", f"The workflow steps in {TOOLCHAIN} did not run here: this machine's own tools were used.")
