"""Opens the pull request with the files that `init` wrote, or adds to the one that is open."""

import re
from contextlib import suppress
from dataclasses import dataclass

import typer

from pipeline.errors import UsageError
from pipeline.git import GitFailed
from pipeline.git.own_checkout import OwnCheckout
from pipeline.github import GitHub, app_setup
from pipeline.protocol.questions import BranchByName
from pipeline.protocol.snapshot import Repository
from pipeline.settings import SETTINGS_PATH, WORKFLOWS_FOLDER, Config
from pipeline.tools.onboarding.asking import agrees, show_diff
from pipeline.tools.onboarding.proposal import Proposal
from pipeline.tools.onboarding.render import ALL_CALLED, WORKFLOWS

BRANCH_PREFIX = "pipeline-init-"
PATHS = (SETTINGS_PATH, *(f"{WORKFLOWS_FOLDER}/{file}" for file in (*WORKFLOWS, *ALL_CALLED)))
BODY = (
    f"`pipeline init` wrote these files. Before you merge, check `setup` and `fix.verify` in `{SETTINGS_PATH}`: "
    "they install the project and run its tests, and `pipeline doctor --run` tries them.\n\n"
    "Once this is merged, the label `approved` on an issue starts an agent."
)


@dataclass(frozen=True)
class SetupPull:
    github: GitHub
    repository: Repository
    checkout: OwnCheckout

    def require_current_checkout(self) -> None:
        """Refuse a checkout with outdated files. It would undo a colleague's set-up, or make a second App."""
        branch = self.repository.default_branch
        if not self.repository.settings:
            return
        if outdated := self.checkout.outdated(self.checkout.fetch(branch), PATHS):
            raise UsageError(
                f"{branch} on GitHub has a newer {outdated[0]} than this checkout. "
                "Run `git pull`, and then `pipeline init` again."
            )

    def offer(self, proposal: Proposal, *, is_agreed: bool) -> list[str] | None:
        """Offer the pull request, and return the steps that get it merged. None if the person has to commit instead."""
        base, title = self.repository.default_branch, self._title(proposal.config)
        paths = [change.path for change in proposal.changes]
        url, branch = app_setup.open_pull_from(self.github, BRANCH_PREFIX, base) or ("", "")
        try:
            parent = self.checkout.fetch(branch or base)
            if self.checkout.differing(parent, paths):
                tree = self.checkout.tree(parent, paths)
                if url:  # Somebody may have edited the files there.
                    show_diff(self.checkout.diff(parent, tree))
                question = f"Add this change to {url}?" if url else "Open a pull request with these files?"
                if (url or not is_agreed) and not agrees(question):
                    return None
                # The name follows from the files, so a branch that has it is from a run that was stopped.
                branch = branch or f"{BRANCH_PREFIX}{tree[:7]}"
                is_pushed = not url and self.github.answer(BranchByName(branch))
                if not is_pushed and not self._push(proposal, parent, tree, branch):
                    return None
                url = url or app_setup.open_pull(self.github, branch, base, title, BODY)
        except GitFailed as error:
            typer.echo(f"The files could not be pushed. {error}")
            if "`workflow` scope" in str(error):
                return ["Run `gh auth refresh --scopes workflow`, and then `pipeline init` again for the pull request."]
            return None
        if not url:
            return []
        with suppress(GitFailed):  # `git pull` refuses to replace files that are not staged, even with the same text.
            self.checkout.stage(paths)
        return [
            f"Review and merge {url}\n     To change the files first, edit them here and run `pipeline init` again."
        ]

    def _push(self, proposal: Proposal, parent: str, tree: str, branch: str) -> bool:
        """Commit the tree and push it. Return False if the person declines a sign-off that is required."""
        sign_off = bool(proposal.config.fix.sign_off)
        if sign_off and not agrees("This repository asks for a sign-off. Add one in your name?"):
            return False
        title, login = self._title(proposal.config), self.repository.viewer
        commit = self.checkout.commit(parent, tree, title, login, sign=proposal.needs_signatures, sign_off=sign_off)
        self.checkout.push(commit, branch)
        return True

    def _title(self, config: Config) -> str:
        """Return the first of some usual titles that fits `fix.title-pattern`."""
        plain = f"{'Update' if self.repository.settings else 'Set up'} Patch Pipeline"
        typed = (f"{kind}: {plain[0].lower()}{plain[1:]}" for kind in ("ci", "chore", "build", "feat"))
        return next((each for each in (plain, *typed) if re.search(config.fix.title_pattern or "", each)), plain)
