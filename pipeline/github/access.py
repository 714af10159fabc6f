"""Who has write access to the repository."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from typing import TypeVar, cast
from urllib.parse import quote

from pipeline.github.failures import HttpError, Rejected
from pipeline.github.transport import Transport
from pipeline.protocol.snapshot import Comment, Event, Login

FRESH_FOR = timedelta(seconds=60)
WHOLE_CHARACTERS = 4_000_000
CUT_CHARACTERS = 1_000

T = TypeVar("T", bound=Comment | Event)


def is_bot(login: Login) -> bool:
    return login is not None and login.endswith("[bot]")


class Access:
    def __init__(self, transport: Transport, repository: str) -> None:
        self._transport = transport
        self._path = f"/repos/{repository}/collaborators"
        self._read_at: datetime | None = None
        self._listed: frozenset[str] | None = None
        self._looked_up: dict[str, bool] = {}

    def writers(self, logins: Iterable[Login]) -> frozenset[str]:
        """Those of `logins` who have write access, in lower case. One list of collaborators serves them all."""
        people = {login.lower() for login in logins if login and not is_bot(login)}
        if people and (self._read_at is None or abs(self._transport.now - self._read_at) > FRESH_FOR):
            self._listed, self._looked_up = self._list(), {}
            self._read_at = self._transport.now
        return frozenset(filter(self._may_write, people))

    def is_stranger(self, login: Login) -> bool:
        return not is_bot(login) and not self.writers([login])

    def truncate_spam(self, entries: Iterable[T]) -> Iterator[T]:
        """The entries, with strangers' texts cut short once the total size passes a limit, to save memory."""
        characters = 0

        def kept(comment: Comment) -> Comment:
            nonlocal characters
            characters += len(comment.body)
            is_spam = characters > WHOLE_CHARACTERS and self.is_stranger(comment.actor)
            return replace(comment, body=comment.body[:CUT_CHARACTERS]) if is_spam else comment

        for entry in entries:
            if isinstance(entry, Comment):
                yield cast(T, kept(entry))
            elif isinstance(entry, Event) and entry.comment:
                yield replace(entry, comment=kept(entry.comment))
            else:
                yield entry

    def _may_write(self, login: str) -> bool:
        if self._listed is not None:
            return login in self._listed
        if login not in self._looked_up:
            self._looked_up[login] = self._look_up(login)
        return self._looked_up[login]

    def _list(self) -> frozenset[str] | None:
        """Everyone with write access; None if this token may only ask about one person at a time."""
        try:
            people = self._transport.pages(f"{self._path}?permission=push")
            return frozenset(person["login"].lower() for person in people if person["permissions"]["push"])
        except HttpError as error:
            if error.status in (403, 404):
                return None
            raise

    def _look_up(self, login: str) -> bool:
        try:
            reply = self._transport.rest("GET", f"{self._path}/{quote(login, safe='')}/permission")
        except Rejected as error:
            if error.status == 404:
                return False
            raise
        return reply["permission"] in ("admin", "write")
