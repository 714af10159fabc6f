"""`pipeline init` with a person at the terminal."""

import contextlib
import os
import re
import signal
import threading
import webbrowser

import pytest
import typer

from pipeline.engine.session import environment
from pipeline.errors import PipelineError, UsageError
from pipeline.protocol.labels import CATALOGUE
from pipeline.settings import parse_config
from pipeline.simulator import Rules, Simulator
from pipeline.simulator.rest import shapes
from pipeline.simulator.wire import Reply
from pipeline.tools.onboarding import app_page, asking, model_keys, new_app
from pipeline.tools.onboarding.next_steps import APP_CLIENT_ID, APP_KEY
from pipeline.tools.signals import Interrupted, signals_raise
from tests.onboarding.person import CLAUDE, CODEX, FILES, GEMINI, Tab, clone, creates_and_installs, git
from tests.onboarding.project import ACTION, NO_GITHUB, PIPELINE, SETTINGS, SHA, Project
from tests.sandbox.fixtures import write

BOT = "acme-demo-pipeline[bot]"
ENTERS = "\n" * 8
ONE_KEY = f"\n{CLAUDE}\n{ENTERS}"
NO_APP = f"n\n{CLAUDE}\n{ENTERS}"


class Desk:
    def __init__(self, sim, folder):
        clone(sim, folder)
        self.sim, self.project, self.browse = sim, Project(folder), creates_and_installs

    def init(self, answers, *options, token="maintainer"):
        env = self.sim.env(token) | {"BROWSER": "played"}
        return self.project.run("--action", ACTION, *options, answer=answers, env=env)

    def merge(self):
        [(thread, _)] = self.sim.hub.pulls()
        Tab().open(f"{self.sim.server}/{self.sim.repo}/pull/{thread.number}").click()
        return parse_config(self.sim.read_file(SETTINGS))

    def writes(self):
        return [f"{each.method} {each.path}" for each in self.sim.log if each.write]


@pytest.fixture
def make_desk(tmp_path, monkeypatch):
    monkeypatch.setattr(asking, "is_at_terminal", lambda: True)
    monkeypatch.setattr(new_app, "POLL_SECONDS", 0.01)
    with contextlib.ExitStack() as stack:

        def make(repo="acme/demo", files=FILES):
            desk = Desk(stack.enter_context(Simulator(repo, files=files)), tmp_path / "checkout")
            monkeypatch.setattr(webbrowser, "open", lambda url: desk.browse(url) is not False)
            return desk

        yield make


@pytest.fixture
def desk(make_desk):
    return make_desk()


def agents(config):
    return [agent.cli for agent in config.agents.values()]


def steps(said):
    return re.findall(r"(?m)^\d\. (\w+)", said.rpartition("What is left")[2])


def test_one_run_leaves_only_the_merge(desk):
    said = desk.init(ONE_KEY)

    state, [app] = desk.sim.state, desk.sim.state.apps.values()
    assert steps(said) == ["Review", "Label"]
    assert (app.owner, bool(app.installation), app.permissions["pull_requests"]) == ("acme", True, "write")
    assert state.variables == {APP_CLIENT_ID: app.client_id}
    assert state.secret_values.keys() == {APP_KEY, "ANTHROPIC_API_KEY"}
    assert state.secret_values["ANTHROPIC_API_KEY"] == CLAUDE
    assert {label.name for label in desk.sim.hub.labels()} == set(CATALOGUE)
    on_disk = b"".join(path.read_bytes() for path in desk.project.root.rglob("*") if path.is_file()).decode("latin-1")
    for secret in (CLAUDE, app.code, state.secret_values[APP_KEY].splitlines()[1]):
        assert secret not in said + on_disk

    config = desk.merge()
    assert (agents(config), config.identities) == (["claude", "claude"], (BOT,))
    git(desk.project.root, "pull", "--ff-only")
    assert not git(desk.project.root, "status", "--porcelain")

    desk.sim.log.clear()
    assert steps(desk.init("")) == ["Label"]
    assert not desk.writes()


@pytest.mark.slow
def test_a_persons_repository_gets_an_app_of_theirs_under_the_name_that_they_type(make_desk):
    desk = make_desk("maintainer/demo")
    desk.browse = lambda url: creates_and_installs(url, name="My Helper")
    desk.init(ONE_KEY)
    assert desk.sim.state.apps["my-helper"].owner == "maintainer"
    assert desk.merge().identities == ("my-helper[bot]",)


@pytest.mark.slow
def test_an_app_of_another_account_is_not_stored(make_desk):
    desk = make_desk("triager/demo")
    desk.browse = lambda url: Tab().open(url).click().click()
    with pytest.raises(UsageError, match="belongs to maintainer"):
        desk.init(ONE_KEY)
    assert not desk.sim.state.secrets


def test_each_no_changes_nothing(desk):
    desk.sim.state.actions_may_open_pulls = False
    assert "No file was written" in desk.init("n\n\nn\nn\nn\nn\n")
    assert not desk.writes() and not desk.project.files()


@pytest.mark.slow
def test_with_github_token_it_allows_pull_requests_and_names_what_will_not_start(make_desk):
    desk = make_desk(files=FILES | {".github/workflows/release.yml": "on: {push: {branches: [main]}}"})
    desk.sim.state.actions_may_open_pulls = False
    said = desk.init(NO_APP)
    assert desk.sim.state.actions_may_open_pulls
    assert "will not start these workflows: release.yml." in said
    assert steps(said) == ["Review", "Label"]


@pytest.mark.slow
def test_a_running_set_up_keeps_its_token_until_an_app_is_asked_for(desk):
    desk.init(NO_APP)
    desk.merge()
    assert "Create the App" not in desk.init("")
    desk.init(ENTERS, "--auth", "app")
    branch = desk.sim.hub.pulls()[-1][1].head_ref
    assert parse_config(desk.sim.read_file(SETTINGS, branch)).identities == (BOT, "github-actions[bot]")


@pytest.mark.slow
def test_settings_from_a_rehearsal_are_fitted_to_the_app_and_the_key(desk):
    desk.project.init(action=None)
    desk.project.write({SETTINGS: desk.project.read(SETTINGS).replace("\n", "\r\n") + "paused: true\r\n"})
    desk.init(f"\n{GEMINI}\n{ENTERS}")
    config = desk.merge()
    assert (agents(config), config.identities, config.paused) == (["gemini", "gemini"], (BOT,), True)
    assert not config.fix.fallback and SHA in desk.sim.read_file(SETTINGS)


@pytest.mark.parametrize(
    ("given", "stored", "pasted", "chosen", "new"),
    [
        ((None, None), [], [CODEX, ""], ("codex", "codex"), {"OPENAI_API_KEY": CODEX}),
        (
            (None, None),
            [],
            [f' "{GEMINI}"\r', CLAUDE],
            ("gemini", "claude"),
            {"GEMINI_API_KEY": GEMINI, "ANTHROPIC_API_KEY": CLAUDE},
        ),
        ((None, None), [], ["sk-or-v1-x", "sk-ant-oat01-x", "sk-a b", "ghp_x", ""], (None, None), {}),
        ((None, None), ["OPENAI_API_KEY"], [""], ("codex", "codex"), {}),
        ((None, None), ["OPENAI_API_KEY", "ANTHROPIC_API_KEY"], [], ("claude", "codex"), {}),
        (("gemini", None), [], [CLAUDE, GEMINI, ""], ("gemini", "gemini"), {"GEMINI_API_KEY": GEMINI}),
        ((None, "codex"), ["OPENAI_API_KEY"], [CLAUDE], ("claude", "codex"), {"ANTHROPIC_API_KEY": CLAUDE}),
        (
            ("claude", "claude"),
            [],
            [f"ANTHROPIC_API_KEY={CLAUDE}"],
            ("claude", "claude"),
            {"ANTHROPIC_API_KEY": CLAUDE},
        ),
        ((None, None), [], [f'export OPENAI_API_KEY="{CODEX}"', ""], ("codex", "codex"), {"OPENAI_API_KEY": CODEX}),
        (("claude", "claude"), [], ["sk-of-a-gateway"], ("claude", "claude"), {"ANTHROPIC_API_KEY": "sk-of-a-gateway"}),
    ],
)
def test_the_keys_choose_the_agents(monkeypatch, given, stored, pasted, chosen, new):
    left, written = list(pasted), {}
    monkeypatch.setattr(typer, "prompt", lambda *_, hide_input, **__: hide_input and left.pop(0))
    monkeypatch.setattr(model_keys, "store_secret", lambda _, name, key: written.update({name: key}))
    keys = model_keys.Keys(type("GitHub", (), {"name": "acme/demo"}), set(stored))
    assert (keys.choose_agents(*given), written, left) == (chosen, new, [])


class Killed(BaseException):
    """The process ends with no chance to tidy up."""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("before", "apps"),
    [
        ("convert_manifest", 2),
        ("store_secret", 2),
        ("is_installed", 1),
        ("open_pull_from", 1),
        ("open_pull", 1),
    ],
)
def test_a_killed_run_is_finished_by_the_next(desk, monkeypatch, before, apps):
    def die(*_):
        raise Killed

    def as_far_as_it_goes(url):
        with contextlib.suppress(TypeError):  # The last page has no button.
            creates_and_installs(url)

    desk.browse = as_far_as_it_goes
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(new_app.app_setup, before, die)
        desk.init(ONE_KEY)
    said = desk.init(ENTERS if "ANTHROPIC_API_KEY" in desk.sim.state.secrets else ONE_KEY)

    state = desk.sim.state
    *lost, app = state.apps.values()
    assert len(state.apps) == apps
    assert ("If it left the App acme-demo-pipeline at" in said) == bool(lost)
    assert state.variables == {APP_CLIENT_ID: app.client_id} and app.installation
    assert len([ref for ref in state.refs["acme/demo"] if ref.startswith("refs/heads/")]) == 2
    assert desk.merge().identities == (app.login,)


@pytest.mark.slow
def test_ctrl_c_waits_until_the_apps_key_is_stored(desk):
    def interrupt(request, proceed):
        if request.path.endswith("/conversions"):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return proceed()

    desk.sim.intercept, desk.browse = interrupt, lambda url: Tab().open(url).click().click()
    with pytest.raises(Interrupted), asking_for_signals():
        desk.init(ONE_KEY)
    assert APP_KEY in desk.sim.state.secrets

    with pytest.raises(UsageError, match="must be installed first"):
        desk.init("n\n")
    assert len(desk.sim.state.apps) == 1


@contextlib.contextmanager
def asking_for_signals():
    """As the command line does, but the handlers that it keeps for its exit are taken back."""
    with new_app.on_signals(signal.default_int_handler), signals_raise():
        yield


@pytest.mark.slow
def test_a_failure_to_store_the_apps_key_is_offered_again(desk):
    failures = [Reply(502)]
    desk.sim.intercept = lambda request, go: failures.pop() if failures and APP_KEY in request.path else go()
    assert "is lost unless it is stored now" in desk.init(f"\n{ONE_KEY}")
    assert len(desk.sim.state.apps) == 1 and APP_KEY in desk.sim.state.secrets


def test_the_page_takes_nothing_without_its_state():
    with app_page.serving("http://127.0.0.1/new", {"name": '"><b>'}) as page:
        origin = page.url.partition("/?")[0]
        refused = [Tab().open(origin + path).page for path in ("/", "/created?code=1", "/created?code=1&state=ü")]
        assert [each.status_code for each in refused] == [403] * 3
        assert page.codes.empty() and page.state not in refused[0].text
        assert "<b>" not in Tab().open(page.url).page.text
        assert page.server_address[0] == "127.0.0.1"


@pytest.mark.slow
def test_without_a_browser_it_prints_the_address_and_the_steps(desk, monkeypatch):
    echo, said = typer.echo, []

    def read(text="", **options):
        said.append(text)
        echo(text, **options)
        if "No browser" in text:
            creates_and_installs(re.search(r"http://\S+state=\S+", "\n".join(said))[0])

    desk.browse = lambda url: False
    monkeypatch.setattr(typer, "echo", read)
    printed = desk.init(ONE_KEY)
    assert f"gh secret set {APP_KEY}" in printed and "/organizations/acme/settings/apps/new" in printed
    assert "Waiting for you to open the address" in printed
    assert steps(printed) == ["Review", "Label"]


@pytest.mark.slow
def test_an_edit_goes_into_the_open_pull_request(desk):
    desk.init(NO_APP)
    desk.project.write({SETTINGS: desk.project.read(SETTINGS) + "paused: true\n"})
    assert "+paused: true" in desk.init("n\n\n")
    assert desk.merge().paused


@pytest.mark.slow
@pytest.mark.parametrize("git_may_push", [True, False])
def test_a_token_without_the_workflow_scope(desk, git_may_push):
    desk.sim.add_person("ada", "admin", workflows=False)
    git(desk.project.root, "remote", "set-url", "origin", desk.sim.git_url("maintainer" if git_may_push else "ada"))
    said = desk.init(NO_APP, token="ada")
    assert len(desk.sim.hub.pulls()) == git_may_push
    assert ("gh auth refresh --scopes workflow" in said) != git_may_push


@pytest.mark.parametrize(
    ("prepare", "options", "said"),
    [
        (lambda desk: desk.sim.set_branch("main", None), (), "is empty. Push a first commit"),
        (lambda desk: desk.sim.commit("main", {SETTINGS: "paused: true\n"}), (), "Run `git pull`"),
        (lambda desk: desk.project.write({PIPELINE: "on: push\n"}), (), "a workflow of your own"),
        (lambda desk: desk.sim.add_person("maintainer", "write"), ("--auth", "app"), "Only an admin"),
    ],
)
def test_a_refusal_comes_before_any_change(desk, prepare, options, said):
    prepare(desk)
    with pytest.raises(PipelineError, match=said):
        desk.init(ONE_KEY, *options)
    assert not desk.writes()


@pytest.mark.slow
def test_the_commit_meets_the_repositorys_rules_and_no_tag_goes_with_it(make_desk, tmp_path):
    lint = '{"rules": {"type-enum": [2, "always", ["fix", "chore"]]}}'
    desk = make_desk(files=FILES | {"DCO": "Sign off.", ".commitlintrc.json": lint})
    desk.sim.state.rules["main"] = Rules(signatures=True, classic=True)
    desk.sim.state.admins_see_ref_update_rules = False
    gpg = write(tmp_path / "gpg", "#!/bin/sh\ncat >/dev/null; echo '[GNUPG:] SIG_CREATED ' >&2; echo by-ada", 0o755)
    own = {"user.name": "Ada L", "user.email": "ada@example.com", "gpg.program": gpg, "push.followTags": "true"}
    for setting in own.items():
        git(desk.project.root, "config", *setting)
    git(desk.project.root, "tag", "-m", "Not yet.", "v9")

    assert "Add one in your name?" in desk.init(NO_APP)

    [(_, pull)] = desk.sim.hub.pulls()
    commit = git(desk.project.root, "cat-file", "commit", pull.head)
    assert "\nauthor Ada L <ada@example.com> " in commit and "\ngpgsig by-ada" in commit
    assert commit.endswith("\nchore: set up Patch Pipeline\n\nSigned-off-by: Ada L <ada@example.com>")
    assert "refs/tags/v9" not in desk.sim.state.refs["acme/demo"]


def test_a_fork_is_set_up_only_on_a_clear_yes(desk, monkeypatch):
    about = shapes.repository
    monkeypatch.setattr(shapes, "repository", lambda *given: about(*given) | {"parent": {"full_name": "up/demo"}})
    with pytest.raises(UsageError, match="GITHUB_REPOSITORY=up/demo pipeline init"):
        desk.init(ENTERS)
    assert "No file was written" in desk.init("y\nn\n\nn\nn\nn\n")
    assert not desk.writes()


def test_yes_sets_up_only_files_and_labels(desk):
    assert "gh secret set OPENAI_API_KEY" in desk.init("", "--yes")
    assert set(desk.writes()) == {"POST /repos/acme/demo/labels"}


@pytest.mark.parametrize(
    ("variables", "token"),
    [
        ({}, "auth token --hostname github.com"),
        ({"GITHUB_SERVER_URL": "http://127.0.0.1:1/"}, "auth token --hostname 127.0.0.1:1"),
        ({"GITHUB_API_URL": "http://127.0.0.1:1"}, ""),
        ({"GH_TOKEN": "mine"}, "mine"),
        ({"GH_PATH": "/no/gh"}, ""),
    ],
)
def test_ghs_token_is_taken_only_for_its_own_server(monkeypatch, variables, token):
    ours = {name: value for name, value in os.environ.items() if name not in NO_GITHUB}
    monkeypatch.setattr(os, "environ", ours | {"GH_PATH": "echo", "GITHUB_REPOSITORY": "acme/demo"} | variables)
    assert environment()["GITHUB_TOKEN"] == token
