"""The simulated GitHub's state, with the clock, history, permissions and look-ups that all operations use."""

import copy
import re
import time
from typing import Any

from .model import ROLES, Account, Change, Label, Pull, State, Thread, TimelineItem, Token
from .objects import Objects, Signature
from .wire import Refusal, not_found

ACTIONS_BOT = "github-actions[bot]"
ANONYMOUS = Token("")
NOT_FOR_INTEGRATIONS = "Resource not accessible by integration"


class Hub:
    def __init__(self, state: State, objects: Objects) -> None:
        self.state, self.objects = state, objects
        self._lags_seen: set[str] = set()

    @property
    def now(self) -> int:
        state = self.state
        return int((time.time() if state.frozen_at is None else state.frozen_at) + state.clock_offset)

    def new_id(self) -> int:
        self.state.last_id += 1
        return self.state.last_id

    def record(self, actor: str | None, action: str, thread: Thread | None = None, /, **data: Any) -> None:
        number, head = (thread.number, thread.pull.head if thread.pull else None) if thread else (None, None)
        self.state.history.append(Change(self.now, actor, action, number, head, copy.deepcopy(data)))

    def add_entry(self, thread: Thread, kind: str, actor: str | None, body: str = "", **data: Any) -> TimelineItem:
        entry = TimelineItem(kind, self.new_id(), actor, self.now, data, body)
        thread.timeline.append(entry)
        thread.updated = entry.at
        self.state.homes[entry.id] = thread.number
        self.record(actor, kind, thread, id=entry.id, **data, **({"body": body} if body else {}))
        return entry

    # Eventual consistency: after `lag(key, n)`, `lagging(key)` is true for the next n reads that ask.

    def lag(self, key: str, reads: int) -> None:
        if reads:
            self.state.lags[key] = reads

    def lagging(self, key: str) -> bool:
        if key in self.state.lags:
            self._lags_seen.add(key)
        return key in self.state.lags

    def end_request(self, was_read: bool) -> None:
        while self._lags_seen:
            key = self._lags_seen.pop()
            if was_read:
                self.lag(key, self.state.lags.pop(key, 1) - 1)

    # Who may do what.

    def role(self, login: str) -> str:
        account = self.state.accounts.get(login)
        return account.role if account and not account.deleted else "none"

    def has_role(self, login: str, role: str) -> bool:
        return ROLES.index(self.role(login)) >= ROLES.index(role)

    def may(self, who: Token, role: str, *permissions: str) -> bool:
        """Whether the token may act: a person needs the role, an installation write access to one permission."""
        if who.permissions is None:
            return who is not ANONYMOUS and self.has_role(who.login, role)
        return any(who.permissions.get(name) == "write" for name in permissions)

    def require(self, who: Token, role: str, *permissions: str, refusal: str = "") -> None:
        if self.may(who, role, *permissions):
            return
        if who.permissions is not None:
            raise Refusal(403, NOT_FOR_INTEGRATIONS)
        raise Refusal(403, refusal or f"Must have {'push' if role == 'write' else role} access to the repository.")

    def require_read(self, who: Token, *permissions: str) -> None:
        if who.permissions is not None and not any(name in who.permissions for name in permissions):
            raise Refusal(403, NOT_FOR_INTEGRATIONS)

    def repository(self, who: Token, name: str) -> str:
        """The repository's name in its own letter case. Raises 404 if the token cannot see it."""
        for known in self.state.refs:
            is_invited = self.has_role(who.login, "read") if who.permissions is None else known not in self.state.others
            if known.lower() == name.lower() and (is_invited or not self.is_private(known)):
                return known
        raise not_found()

    def is_private(self, repo: str) -> bool:
        return bool(self.state.others.get(repo, self.state.private))

    # Look-ups.

    def account(self, login: str | None) -> Account | None:
        accounts = self.state.accounts
        found = accounts.get(login or "") or next(
            (account for name, account in accounts.items() if name.lower() == (login or "").lower()), None
        )
        return found if found and not found.deleted else None

    def association(self, login: str | None) -> str:
        """Returns the login's author association. Membership of an organization is private, and does not show."""
        account = self.account(login)
        if account and account.role != "none" and not account.team:
            return "COLLABORATOR"
        return "CONTRIBUTOR" if any(pull.merged_at and each.actor == login for each, pull in self.pulls()) else "NONE"

    def signature(self, login: str) -> Signature:
        return Signature(login, f"{self.state.accounts[login].id}+{login}@users.noreply.github.com", self.now)

    def signer(self, signature: Signature) -> Account | None:
        match = re.fullmatch(r"(?:\d+\+)?(.+)@users\.noreply\.github\.com", signature.email)
        return self.account(match[1]) if match else None

    def thread(self, number: int) -> Thread:
        if number in self.state.threads:
            return self.state.threads[number]
        if number not in self.state.gone:
            raise not_found()
        if moved_to := self.state.gone[number]:
            raise Refusal(301, "Moved Permanently", location=f"/repos/{moved_to}")
        raise Refusal(410, "This issue was deleted")

    def pull(self, number: int) -> tuple[Thread, Pull]:
        thread = self.state.threads.get(number)
        if not thread or not thread.pull:
            raise not_found()
        return thread, thread.pull

    def pulls(self) -> list[tuple[Thread, Pull]]:
        return [(thread, thread.pull) for thread in self.state.threads.values() if thread.pull]

    def entry(self, kind: str, entry_id: int) -> tuple[Thread, TimelineItem]:
        if thread := self.state.threads.get(self.state.homes.get(entry_id, 0)):
            for entry in thread.entries(kind):
                if entry.id == entry_id:
                    return thread, entry
        raise not_found()

    def labels(self) -> list[Label]:
        live = (label for label in self.state.labels.values() if not label.deleted)
        return sorted(live, key=lambda label: label.name.lower())

    def label(self, name: str) -> Label | None:
        return next((label for label in self.labels() if label.name.lower() == name.lower()), None)

    def label_names(self, thread: Thread) -> set[str]:
        return {self.state.labels[label].name.lower() for label in thread.labels}

    def tip(self, branch: str, repo: str | None = None) -> str | None:
        return self.state.refs[repo or self.state.repo].get(f"refs/heads/{branch}")

    def has_commit(self, sha: str) -> bool:
        """Whether this commit was ever pushed here. The object store also holds those of the simulator's clones."""
        tips = self.state.tips
        return sha in tips or sha in self.objects.reachable(tips)

    def resolve(self, name: str, repo: str | None = None) -> str | None:
        """The commit that a branch, tag, ref or abbreviated SHA means."""
        refs = self.state.refs[repo or self.state.repo]
        name = self.state.default_branch if name == "HEAD" else name
        for prefix in ("", "refs/", "refs/heads/", "refs/tags/"):
            if prefix + name in refs:
                return self.objects.peel(refs[prefix + name])
        if not re.fullmatch(r"[0-9a-f]{7,40}", name := name.lower()):
            return None
        if len(name) == 40:
            return name if self.has_commit(name) else None
        known = self.objects.reachable(self.state.tips)
        return next((sha for sha in known if sha.startswith(name)), None)
