"""Has a person create and install the pipeline's GitHub App, and stores its key.

GitHub gives the key once, and we keep nothing on disk. So a variable tells a later run how far this one got. It gets
the App's name before the browser opens, and later its client ID too. It is deleted once the files name the App.
"""

import re
import secrets
import signal
import time
from dataclasses import dataclass

import typer

from pipeline.errors import PipelineError, UsageError
from pipeline.github import GitHub, app_setup
from pipeline.github.app_setup import NewApp, Ownership
from pipeline.tools.onboarding import app_page
from pipeline.tools.onboarding.asking import agrees, ask, open_browser
from pipeline.tools.onboarding.next_steps import APP_CLIENT_ID, APP_KEY, app_by_hand
from pipeline.tools.onboarding.render import WRITE_PERMISSIONS
from pipeline.tools.signals import on_signals

PENDING = "PIPELINE_APP_PENDING"
MAX_NAME_LENGTH = 34
POLL_SECONDS = 2.0


@dataclass(frozen=True)
class AppSetup:
    github: GitHub
    ownership: Ownership
    stored: set[str]  # The names of the secrets and variables. What is stored here is added.

    @property
    def is_stored(self) -> bool:
        return {APP_KEY, APP_CLIENT_ID} <= self.stored

    def choose(self, *, is_wanted: bool) -> str | None:
        """Return the name of the App that is to write, or None if the person does without one."""
        variables = app_setup.variables(self.github)
        pending, _, client_id = variables.get(PENDING, "").partition(" ")
        if self.is_stored:
            if client_id and client_id == variables.get(APP_CLIENT_ID):
                typer.echo(f"An earlier run created the App {pending}, and stored its key.")
                self._ask_about_installation(pending)
                return pending
            typer.echo(f"The key of an App is stored already, as {APP_KEY}.")
            if name := ask("Type that App's name as in its URL, or press Enter to do without it"):
                return name
        if not self.ownership.is_admin:
            why = f"Only an admin of {self.github.name} can set up a GitHub App."
            if is_wanted:
                raise UsageError(f"{why} Ask one to run this, or name an App that is installed with --identity.")
            typer.echo(f"{why} So GITHUB_TOKEN will write.")
            return None
        if pending:
            typer.echo(
                f"An earlier run stopped before it had stored an App's key, which GitHub gives only once. If it left "
                f"the App {pending} at {self._apps_url}, delete that: it cannot be used."
            )
        return self._create() if self._agrees(is_wanted) else None

    def _agrees(self, is_wanted: bool) -> bool:
        typer.echo(
            "With a GitHub App of its own, the pipeline's pull requests and merges start your workflows. "
            "Without one it uses GITHUB_TOKEN, whose merges start none."
        )
        if self.ownership.is_organization:
            typer.echo(f"Only an owner of {self.ownership.owner} can do this. If you are not one, answer no.")
        verb = "replace the stored" if APP_KEY in self.stored else "store its"
        if agrees(f"Create the App in your browser, and {verb} key in {self.github.name}?"):
            return True
        if is_wanted:
            raise UsageError("No App was created. Name one of your own with --identity, or leave out --auth app.")
        return False

    def _create(self) -> str:
        name = self._free_name()
        # This also shows that the token may write here, before there is a key to lose.
        app_setup.store_variable(self.github, PENDING, name)
        self.stored.add(PENDING)
        manifest = {
            "name": name,
            "url": f"{self.github.server}/{self.github.name}",
            "description": f"Patch Pipeline writes to {self.github.name} as this App.",
            "public": False,
            "default_permissions": {scope.replace("-", "_"): level for scope, level, _ in WRITE_PERMISSIONS},
        }
        with app_page.serving(f"{self._apps_url}/new", manifest) as page:
            typer.echo(f'Click "Create GitHub App" at {page.url}')
            open_browser(page.url, otherwise=self._without_a_browser(page.server_port))
            code = page.wait_for_code()
            app = self._fetch_and_store_key(code)
            page.next_url = self._installation_url(app.slug)
        typer.echo(f'Stored the key of {app.slug}. Now click "Install" at {page.next_url}')
        typer.echo("Waiting for that...")
        while (is_installed := app_setup.is_installed(self.github, app)) is False:
            time.sleep(POLL_SECONDS)
        if is_installed:
            typer.echo(f"{app.slug} is installed on {self.github.name}.")
        else:
            self._ask_about_installation(app.slug)
        return app.slug

    def _fetch_and_store_key(self, code: str) -> NewApp:
        """Exchange the code for the App's key, and store that.

        The key exists only in this process. So Ctrl-C waits until it is stored, and a failure can be tried again.
        """
        signals: list[int] = []
        with on_signals(lambda number, _: signals.append(number)):
            app = app_setup.convert_manifest(self.github, code)
            if app.owner.lower() != self.ownership.owner.lower():
                raise UsageError(
                    f"The App {app.slug} belongs to {app.owner}, so it cannot be installed on {self.github.name}. "
                    f"Delete it, sign in to GitHub as {self.ownership.owner}, and run `pipeline init` again."
                )
            failure = self._store(app)
        if signals:
            signal.raise_signal(signals[0])
        while failure:
            if not agrees(f"{failure}\nThe App's key is lost unless it is stored now. Try again?"):
                raise failure
            failure = self._store(app)
        return app

    def _store(self, app: NewApp) -> PipelineError | None:
        try:
            # A new key beside an earlier App's ID would pass for a finished set-up, so that ID is deleted.
            app_setup.store_variable(self.github, PENDING, f"{app.slug} {app.client_id}")
            app_setup.delete_variable(self.github, APP_CLIENT_ID)
            app_setup.store_secret(self.github, APP_KEY, app.private_key)
            app_setup.store_variable(self.github, APP_CLIENT_ID, app.client_id)
        except PipelineError as error:
            return error
        self.stored.update((APP_KEY, APP_CLIENT_ID))
        return None

    def _ask_about_installation(self, slug: str) -> None:
        """Ask whether the App is installed. Without its key, no request can tell."""
        typer.echo(f"Unless you have already, install it at {self._installation_url(slug)}")
        if not agrees(f"Is it installed on {self.github.name} now?"):
            raise UsageError("The App must be installed first. Run `pipeline init` again when it is.")

    def _free_name(self) -> str:
        """Return a name that no App on GitHub has. The person may change it on GitHub's page."""
        stem = re.sub(r"[^a-z0-9]+", "-", self.github.name.lower())
        stem = re.sub(r"^(github|gist)", "my-\\1", stem)  # GitHub keeps such names for itself.
        stem = stem[: MAX_NAME_LENGTH - len("-pipeline")].strip("-")
        is_taken = app_setup.app_exists(self.github, f"{stem}-pipeline")
        return f"{stem}-{secrets.token_hex(2)}" if is_taken else f"{stem}-pipeline"

    def _without_a_browser(self, port: int) -> str:
        return (
            "No browser could be started. Open that address yourself; from another machine, forward its port first: "
            f"ssh -L {port}:127.0.0.1:{port} THIS-MACHINE\n"
            "Only if you cannot open it, press Ctrl-C and make an App by hand. NAME stands for the name you give it.\n"
            f"  1. Create an App without a webhook at {self._apps_url}/new, and generate a private key for it.\n"
            f"  2. {app_by_hand('NAME')}\n"
            "  3. Run `pipeline init --auth app --identity NAME`.\n"
            "Waiting for you to open the address above..."
        )

    @property
    def _apps_url(self) -> str:
        owner = f"/organizations/{self.ownership.owner}" if self.ownership.is_organization else ""
        return f"{self.github.server}{owner}/settings/apps"

    def _installation_url(self, slug: str) -> str:
        # With the repository named, the page does not propose all of the owner's repositories.
        query = f"suggested_target_id={self.ownership.owner_id}&repository_ids[]={self.ownership.repository_id}"
        return f"{self.github.server}/apps/{slug}/installations/new/permissions?{query}"
