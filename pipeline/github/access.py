"""Who has write access to the repository."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import timedelta
from typing import TypeVar
from urllib.parse import quote

from pipeline.github.failures import Rejected
from pipeline.github.transport import Transport
from pipeline.protocol.snapshot import Comment, Event, Login

FRESH_FOR = timedelta(seconds=60)
WHOLE_CHARACTERS = 4_000_000
CUT_CHARACTERS = 1_000

Entry = TypeVar("Entry", bound=Comment | Event)


def is_bot(login: Login) -> bool:
    return login is not None and login.endswith("[bot]")


class Access:
    def __init__(self, transport: Transport, repository: str) -> None:
        self._transport = transport
        self._path = f"/repos/{repository}/collaborators"
        self._known: dict[str, bool] = {}
        self._listed = False
        self._since = transport.now

    def writers(self, logins: Iterable[Login], *, crowd: bool = False) -> frozenset[str]:
        """Those who may write, in lower case. One person is looked up; more cost one list of all writers."""
        if not self._known or abs(self._transport.now - self._since) > FRESH_FOR:
            self._known, self._listed, self._since = {}, False, self._transport.now
        people = {login.lower() for login in logins if login and not is_bot(login)}
        unknown = set() if self._listed else people - self._known.keys()
        if unknown and (crowd or self._known or len(unknown) > 1):
            self._known = dict.fromkeys(unknown, False) | dict.fromkeys(self._list(), True)
            self._listed = True
        elif unknown:
            self._known = {login: self._look_up(login) for login in unknown}
        return frozenset(login for login in people if self._known.get(login))

    def is_stranger(self, login: Login) -> bool:
        return not is_bot(login) and not self.writers([login], crowd=True)

    def unflooded(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        """The same entries; but past a total size, strangers' comments are cut short to save memory."""
        characters = 0
        for entry in entries:
            if isinstance(entry, Comment):
                characters += len(entry.body)
                if characters > WHOLE_CHARACTERS and self.is_stranger(entry.actor):
                    entry = replace(entry, body=entry.body[:CUT_CHARACTERS])
            yield entry

    def _list(self) -> list[str]:
        people = self._transport.pages(f"{self._path}?permission=push")
        return [person["login"].lower() for person in people if person["permissions"]["push"]]

    def _look_up(self, login: str) -> bool:
        try:
            reply = self._transport.rest("GET", f"{self._path}/{quote(login, safe='')}/permission")
        except Rejected as error:
            if error.status == 404:
                return False
            raise
        return reply["permission"] in ("admin", "write")
