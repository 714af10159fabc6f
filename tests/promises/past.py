"""The judge's own reading of the simulator's history. It shares no code with the pipeline."""

import json
import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

import yaml

ENDS_EPOCH = (
    *("HeadRefForcePushedEvent", "HeadRefDeletedEvent", "HeadRefRestoredEvent", "BaseRefChangedEvent"),
    *("BaseRefForcePushedEvent", "BaseRefDeletedEvent", "AutomaticBaseChangeSucceededEvent"),
)
_RECORD = re.compile(r"<!-- pp:record v=1 kind=(\w+) item=\d+#(\d+) nonce=\w+ previous=(\w+) data=(\{.*\}) -->")
_UNSAID = re.compile(
    r"^ {0,3}(```|~~~).*?(^ {0,3}\1|\Z)|<!--.*?(-->|\Z)|<(details|blockquote|pre|code)\b.*?(</\4>|\Z)", re.S | re.M
)
_QUOTED = re.compile(r"^ {0,3}>.*(\n.*\S.*)*|(\A|\n\n)(    |\t).*", re.M)
_COMMAND = re.compile(r"/pipeline\s+(\S+)(.*)|pp:(fix)-decision.*|pp:(review)-again.*")
_SHA = re.compile(r"[0-9a-f]{7,40}")


@dataclass(frozen=True)
class Record:
    position: int  # Here and below: the index in the history.
    id: int
    at: int
    kind: str
    previous: int | None
    data: dict
    text: str


@dataclass(frozen=True)
class Command:
    """A maintainer's command, or their `ship` label."""

    position: int
    id: int
    at: int
    head: str | None
    name: str
    rest: tuple[str, ...] = ()
    is_label: bool = False

    @property
    def sha(self):
        return next(filter(_SHA.fullmatch, self.rest), None)


@lru_cache(maxsize=4096)
def commands_in(body):
    """The name and the arguments of each command that a reader sees in a comment."""
    text = re.sub(r"\r\n?", "\n", body).replace("\ufeff", "").replace("\u200b", "").lower()
    lines = _QUOTED.sub("", _UNSAID.sub("", text)).split("\n")
    found = filter(None, (_COMMAND.fullmatch(line.strip()) for line in lines))
    return [(m[1] or m[3] or m[4], tuple(re.findall(r"[^\s,`]+", m[2] or ""))) for m in found]


@lru_cache(maxsize=4096)
def record_in(body):
    """The kind, item, predecessor and data of the record in a comment. None if it holds no record."""
    if not (found := _RECORD.match(body)):
        return None
    try:
        return found[1], int(found[2]), int(found[3]) if found[3].isdigit() else None, json.loads(found[4])
    except ValueError:
        return None


@lru_cache(maxsize=64)
def _settings(text):
    try:
        found = yaml.safe_load(text)
    except yaml.YAMLError:
        return {}
    return _with_plain_keys(found) if isinstance(found, dict) else {}


def _with_plain_keys(value):
    """In the settings' keys letter case is ignored, and `_` is `-`."""
    if isinstance(value, dict):
        return {str(key).lower().replace("_", "-"): _with_plain_keys(inner) for key, inner in value.items()}
    return [_with_plain_keys(inner) for inner in value] if isinstance(value, list) else value


def _listed(value):
    return [value] if isinstance(value, str | dict) else value or []


def _entry(given):
    """Plain text is short for a workflow or a command."""
    if isinstance(given, dict):
        return given
    return {"workflow" if re.fullmatch(r"\S+\.ya?ml", given) else "run": given}


class Past:
    """The first `end` changes, less the comments that a lagging read did not show."""

    def __init__(self, sim, witness, end, unseen=()):
        self.sim, self.witness, self.git = sim, witness, sim.hub.objects
        self.changes = [
            (position, change)
            for position, change in enumerate(sim.history[:end])
            if not (unseen and change.action == "IssueComment" and change.data["id"] in unseen)
        ]
        self._items = {}

    def all(self, *actions):
        return [(position, change) for position, change in self.changes if change.action in actions]

    def item(self, number):
        if number not in self._items:
            self._items[number] = Item(self, number)
        return self._items[number]

    @cached_property
    def default_tip(self):
        ours = (self.sim.repo, f"refs/heads/{self.sim.state.default_branch}")
        moves = (c.data["after"] for _, c in reversed(self.all("RefMoved")) if (c.data["repo"], c.data["ref"]) == ours)
        return next(moves, None) or self.sim.tip()

    def setting(self, *path, default=None):
        found = self.git.find(self.default_tip, ".github/pipeline.yml")
        value = _settings(self.git.read(found[1])[1]) if found else {}
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        return default if value is None else value

    def workflows(self, stage):
        return [entry["workflow"] for entry in map(_entry, _listed(self.setting(stage))) if "workflow" in entry]

    def shell_commands(self, stage):
        return [entry["run"].strip() for entry in map(_entry, _listed(self.setting(stage))) if "run" in entry]

    @cached_property
    def identities(self):
        return {login.lower() for login in _listed(self.setting("identities", default="github-actions[bot]"))}

    @cached_property
    def maintainers(self):
        roles = {c.data["login"].lower(): c.data["role"] for _, c in self.all("RoleSet")}
        writers = {login for login, role in roles.items() if role in ("write", "maintain", "admin")}
        named = {login.lower() for login in _listed(self.setting("maintainers"))}
        return (named or writers) - {c.actor.lower() for _, c in self.all("AccountDeleted")}

    def by_identity(self, change):
        return (change.actor or "").lower() in self.identities

    def by_maintainer(self, position, change):
        """Whether a maintainer made this change. With a personal token, what the pipeline sent is not its owner's."""
        ours = self.by_identity(change) and (
            position in self.witness.sent or change.data.get("body", "").startswith("<!-- pp:record ")
        )
        return (change.actor or "").lower() in self.maintainers and not ours


class Item:
    """An issue or a pull request."""

    def __init__(self, past, number):
        self.past, self.number = past, number
        self.changes = [(position, change) for position, change in past.changes if change.number == number]

    def all(self, *actions):
        return [(position, change) for position, change in self.changes if change.action in actions]

    def last(self, *actions):
        return max((position for position, _ in self.all(*actions)), default=-1)

    @property
    def is_open(self):
        return self.last("Opened", "ReopenedEvent") > self.last("ClosedEvent", "Deleted", "Transferred")

    @property
    def base(self):
        ever = (c for c in self.past.sim.history if c.number == self.number and "BaseRefChangedEvent" in c.action)
        now = [c.data["current"] for _, c in self.all("BaseRefChangedEvent", "AutomaticBaseChangeSucceededEvent")]
        return now[-1] if now else next((c.data["previous"] for c in ever), self.pull.base_ref)

    @property
    def pull(self):
        thread = self.past.sim.state.threads.get(self.number)
        return thread and thread.pull

    def labellings(self, label):
        return [(p, c) for p, c in self.all("LabeledEvent", "UnlabeledEvent") if c.data["label"].lower() == label]

    @property
    def held(self):
        """Whether it is on hold: by anyone's label, or by a maintainer's that someone else took off."""
        events = self.labellings("hold")
        own = [(position, change) for position, change in events if self.past.by_maintainer(position, change)]
        return any(change.action == "LabeledEvent" for _, change in events[-1:] + own[-1:])

    @cached_property
    def comments(self):
        """The comments that were neither edited nor deleted."""
        changed = {change.data["id"] for _, change in self.all("CommentEdited", "CommentDeleted")}
        return [(position, change) for position, change in self.all("IssueComment") if change.data["id"] not in changed]

    @cached_property
    def hidden(self):
        return {
            id for id, why in {c.data["id"]: c.data["reason"] for _, c in self.all("CommentMinimized")}.items() if why
        }

    @cached_property
    def written(self):
        """Every record, whether it won or lost."""
        return [
            Record(position, c.data["id"], c.at, found[0], found[2], found[3], c.data["body"].partition("\n")[2])
            for position, c in self.comments
            if self.past.by_identity(c) and (found := record_in(c.data["body"])) and found[1] == self.number
        ]

    @cached_property
    def winners(self):
        first = {}
        for record in self.written:
            first.setdefault(record.previous, record)
        return list(first.values())

    @cached_property
    def losers(self):
        won = {record.id for record in self.winners}
        return [record for record in self.written if record.id not in won]

    def records(self, kind, after=-1, **data):
        return [
            record
            for record in self.winners
            if record.kind == kind and record.position > after and all(record.data.get(k) == v for k, v in data.items())
        ]

    def began(self, record):
        """The position of the lease whose result this record is, or its own if it names none."""
        leases = (position for position, c in self.all("IssueComment") if c.data["id"] == record.data.get("ends"))
        return next(leases, record.position)

    @cached_property
    def typed(self):
        """Every command of a maintainer's."""
        return [
            Command(position, change.data["id"], change.at, change.head, name, rest)
            for position, change in self.comments
            if self.past.by_maintainer(position, change)
            for name, rest in commands_in(change.data["body"])
        ]

    def commands(self, *names, after=-1):
        """The maintainers' commands that were not refused with a reply."""
        refused = [record.data.get("cites", "").partition(":")[0] for record in self.records("replied")]
        accepted = (c for c in self.typed if refused.count(str(c.id)) < sum(other.id == c.id for other in self.typed))
        return [command for command in accepted if command.name in names and command.position > after]

    @cached_property
    def restart(self):
        """The position of the command that began the present chain."""
        roots = {record.previous for record in self.written}
        return max((command.position for command in self.typed if command.id in roots), default=-1)

    @property
    def damaged(self):
        """Whether GitHub shows an edited or deleted record. A deletion may leave only a gap in the chain."""
        ours = {
            c.data["id"] for _, c in self.all("IssueComment") if self.past.by_identity(c) and record_in(c.data["body"])
        }
        deleted = {change.data["id"] for _, change in self.all("CommentDeleted")}
        harm = [position for position, change in self.all("CommentEdited") if change.data["id"] in ours - deleted]
        for position, change in self.all("CommentDeletedEvent"):
            if change.data["author"] is None or change.data["author"].lower() in self.past.identities:
                harm.append(position)
        harm += (record.position for record in self.written if record.previous in deleted)
        return max(harm, default=-1) > self.restart
