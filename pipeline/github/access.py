"""Who has write access to the repository.

One list names most of them. But the list that a bot gets leaves out those whose access comes through a team
(https://github.com/actions/runner/issues/2519), so in an organization only a request about one person can say no.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import lru_cache
from typing import TypeVar, cast
from urllib.parse import quote

from pipeline.errors import UsageError
from pipeline.github.failures import Broken, Rejected, suppress_status, whole_reply
from pipeline.github.transport import Transport
from pipeline.journal.voices import Voice, Weight, people_in, voices
from pipeline.protocol.snapshot import Comment, Event, Login, Repository, Snapshot, is_bot
from pipeline.settings import parse_config

FRESH_FOR = timedelta(seconds=60)
MAX_UNCUT_CHARS = 4_000_000
MAX_SPAM_CHARS = 1_000
# How many look-ups may find a stranger. Those that find a maintainer are not counted.
MAX_STRANGERS_ON_AN_ITEM = 10
MAX_STRANGERS_IN_A_SWEEP = 30
MAX_STRANGERS_WHEN_SCARCE = 3

T = TypeVar("T", bound=Comment | Event)


class Access:
    """Who has write access, by GitHub's answers, each kept for a minute. Logins are in lower case."""

    def __init__(self, transport: Transport, repository: str) -> None:
        self.transport = transport
        self.answers: dict[str, bool] = {}
        self.has_list = False  # This token may be allowed to ask only about one person at a time.
        self._path = f"/repos/{repository}/collaborators"
        self._read_at: datetime | None = None
        self._is_kept = False
        self.repository: Repository | None = None  # As it was last read.

    @contextmanager
    def kept(self) -> Iterator[None]:
        """Keeps every answer for the length of the block. This is only for reads that lead to no write."""
        self._is_kept = True
        try:
            yield
        finally:
            self._is_kept = False

    def refresh(self) -> None:
        if self._read_at and (self._is_kept or abs(self.transport.now - self._read_at) <= FRESH_FOR):
            return
        listed = None
        with suppress_status(403, 404):
            people = self.transport.pages(f"{self._path}?permission=push")
            listed = {person["login"].lower(): True for person in people if person["permissions"]["push"]}
        self.answers, self.has_list = listed or {}, listed is not None
        self._read_at = self.transport.now

    def look_up(self, login: str) -> None:
        level = "none"
        with suppress_status(404), whole_reply():
            level = self.transport.rest("GET", f"{self._path}/{quote(login, safe='')}/permission")["permission"]
        self.answers[login] = level in ("admin", "maintain", "write")


class LookUps:
    """The look-ups for one read of an item, or for one sweep. They end once enough have found a stranger."""

    def __init__(self, access: Access, *, is_sweep: bool = False, is_linked: bool = False) -> None:
        """`is_linked` is for an item that is read for the sake of another."""
        self._access, self.is_sweep, self._is_linked = access, is_sweep, is_linked
        self._has_teams = not access.repository or access.repository.in_organization
        self._named, self._identities = _accounts_in(access.repository.settings if access.repository else None)
        self._strangers: set[str] = set()
        self._flooders: set[str] = set()  # Strangers with huge texts. They have a limit of their own.
        self._cut: set[str] = set()  # The node ids of the comments that were cut short.
        self._has_failed = False

    def with_writers(self, items: Sequence[Snapshot]) -> list[Snapshot]:
        """The items, with who has write access. The people whose word matters most are looked up first."""
        people = [{login for login in people_in(item) if not is_bot(login)} for item in items]
        if not any(people):
            return list(items)
        self._access.refresh()
        heard = [
            list(voices(item, self._identities, self._is_linked)) if self._list_is_incomplete else [] for item in items
        ]
        for voice in sorted((voice for each in heard for voice in each), key=lambda voice: voice.rank):
            is_free = voice.weight is Weight.ROLE or (voice.weight is Weight.AUTHOR and not self.is_sweep)
            self._ask(voice.login, None if is_free else self._strangers)
        return list(map(self._with_answers, items, people, heard))

    def is_stranger(self, login: Login) -> bool:
        """Whether the person is neither a maintainer nor a bot, as far as the look-ups have shown so far."""
        name = (login or "").lower()
        return not (is_bot(name) or name in self._named or name in self._identities or self._access.answers.get(name))

    def truncate_spam(self, entries: Iterable[T]) -> Iterator[T]:
        """The entries, with strangers' texts cut short once the total size passes a limit, to save memory."""
        characters = 0

        def kept(comment: Comment) -> Comment:
            nonlocal characters
            characters += len(comment.body)
            if characters <= MAX_UNCUT_CHARS or len(comment.body) <= MAX_SPAM_CHARS:
                return comment
            self._access.refresh()
            self._ask(comment.actor, self._flooders)
            if not self.is_stranger(comment.actor):
                return comment
            self._cut.add(comment.node)
            return replace(comment, body=comment.body[:MAX_SPAM_CHARS])

        for entry in entries:
            if isinstance(entry, Comment):
                yield cast(T, kept(entry))
            elif isinstance(entry, Event) and entry.comment:
                yield replace(entry, comment=kept(entry.comment))
            else:
                yield entry

    @property
    def _list_is_incomplete(self) -> bool:
        return not self._named and (self._has_teams or not self._access.has_list)  # gate: teams-looked-up

    def _needs_look_up(self, login: Login) -> bool:
        """Whether only a look-up can tell if this person has write access."""
        return bool(
            login and not is_bot(login) and self._list_is_incomplete and login.lower() not in self._access.answers
        )

    def _ask(self, login: Login, strangers: set[str] | None = None) -> None:
        """Looks the person up, unless `strangers` is full."""
        access, name = self._access, (login or "").lower()
        most = MAX_STRANGERS_IN_A_SWEEP if self.is_sweep else MAX_STRANGERS_ON_AN_ITEM
        has_room = len(strangers or ()) < (MAX_STRANGERS_WHEN_SCARCE if access.transport.is_scarce else most)
        if self._needs_look_up(name) and has_room and not self._has_failed:
            try:
                access.look_up(name)
            except (Broken, Rejected):
                if not self.is_sweep:  # A sweep only chooses items, and each is read again before any write.
                    raise
                self._has_failed = True
        if strangers is not None and access.answers.get(name) is False:
            strangers.add(name)

    def _with_answers(self, item: Snapshot, people: set[str], heard: list[Voice]) -> Snapshot:
        item = replace(item, writers=frozenset(filter(self._access.answers.get, people)))
        if self.is_sweep:
            return item
        left = [voice for voice in heard if self._needs_look_up(voice.login)]
        decisions = {voice.node for voice in left if voice.weight is Weight.DECISION}
        # What was cut off may have held a command.
        maybe_theirs = (
            voice for voice in heard if self._needs_look_up(voice.login) or not self.is_stranger(voice.login)
        )
        decisions |= self._cut.intersection(voice.node for voice in maybe_theirs)  # gate: cut-unasked
        talk = {voice.node for voice in left} - decisions
        return replace(item, unchecked_decisions=frozenset(decisions), unchecked_talk=frozenset(talk))


@lru_cache(maxsize=4)
def _accounts_in(settings: str | None) -> tuple[frozenset[str], frozenset[str]]:
    """The `maintainers` and the `identities`. Faulty settings are reported by whoever decides."""
    with suppress(UsageError):
        config = parse_config(settings or "")
        return frozenset(map(str.lower, config.maintainers)), frozenset(map(str.lower, config.identities))
    return frozenset(), frozenset()
