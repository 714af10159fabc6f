"""Asks for the model keys at a hidden prompt, and stores them as secrets."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import typer

from pipeline.github import GitHub
from pipeline.github.app_setup import store_secret
from pipeline.settings.clis import CLIS
from pipeline.tools.onboarding.asking import ask

# How the keys of each vendor start. The order is that in which the agents are preferred as the writer.
_KEY_PREFIXES = {"claude": r"sk-ant-(?!oat|admin)", "codex": r"sk-(?!ant-|or-|admin-)", "gemini": r"AIza|AQ\."}
_PASTED = re.compile(r"""((export )?[A-Z_]+_(KEY|TOKEN)=["']?)?(?P<key>[!-~]*)""")  # A key, or its line in a .env file.


def _cli_for(key: str) -> str | None:
    """Return the CLI that takes this key, or None if the key does not show that."""
    return next((cli for cli, start in _KEY_PREFIXES.items() if re.match(start, key)), None)


@dataclass(frozen=True)
class Keys:
    github: GitHub
    stored: set[str]  # The names of the secrets and variables. What is stored here is added.
    _asked: set[str] = field(default_factory=set)

    def choose_agents(self, writer: str | None, reviewer: str | None) -> tuple[str | None, str | None]:
        """Fill the roles that are not given with agents whose keys the person has. One key is enough for both."""
        given = [cli for cli in (writer, reviewer) if cli]
        self.ask_for(CLIS[cli].key for cli in given)
        if writer and reviewer:
            return writer, reviewer
        have = [*given, *(cli for cli in _KEY_PREFIXES if CLIS[cli].key in self.stored and cli not in given)][:2]
        for cli in have[len(given) :]:
            typer.echo(f"{CLIS[cli].key} is stored already, so {CLIS[cli].title} is one of the agents.")
        while len(have) < 2 and (new := self._ask_for_any(have)):
            have.append(new)
        if not have:
            return None, None
        return (have[-1], reviewer) if reviewer else (have[0], have[-1])

    def ask_for(self, names: Iterable[str]) -> None:
        """Ask once for each of these secrets that is missing."""
        for name in names:
            while name not in self.stored and name not in self._asked:
                key = _ask_hidden(f"Paste {name} to store it in {self.github.name}, or press Enter to skip it")
                vendor = _cli_for(key)
                # A key must not go to another vendor. One like OpenAI's may be a gateway's, so it is accepted.
                if vendor and vendor != "codex" and name not in (CLIS[vendor].key, CLIS["opencode"].key):
                    typer.echo(f"That is a key for {CLIS[vendor].title}, so it was not stored as {name}.")
                elif key:
                    self._store(name, key)
                else:
                    self._asked.add(name)

    def _ask_for_any(self, have: list[str]) -> str | None:
        """Store the key of an agent that is not in `have`, and return that agent."""
        wanted = [cli for cli in _KEY_PREFIXES if cli not in have]
        titles = f"{', '.join(CLIS[cli].title for cli in wanted[:-1])} or {CLIS[wanted[-1]].title}"
        skip = f"if {CLIS[have[0]].title} is to both write and review" if have else "to do that later"
        question = f"Paste an API key for {titles} to store it in {self.github.name}, or press Enter {skip}"
        while key := _ask_hidden(question):
            if (vendor := _cli_for(key)) in wanted:
                self._store(CLIS[vendor].key, key)
                return vendor
            typer.echo(f"That does not look like an API key for {titles}, so it was not stored.")
        if not have:  # The person will store keys later, so none is asked for by name.
            self._asked.update(cli.key for cli in CLIS.values())
        return None

    def _store(self, name: str, key: str) -> None:
        store_secret(self.github, name, key)
        self.stored.add(name)
        typer.echo(f"Stored {name}.")


def _ask_hidden(question: str) -> str:
    while not (found := _PASTED.fullmatch(ask(f"{question} (nothing is shown)", hidden=True))):
        typer.echo("That holds a space or a character that no key has, so it was not stored.")
    return found["key"]
