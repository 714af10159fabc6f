"""The simulator's Python interface: set-up, copies, and what GitHub, CI or a person at a terminal would do."""

import functools
import json
import pickle
import shutil
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from . import attachments, checks, issues, merging, refs, reviews, signatures, workflows
from .events import Trigger, Triggers
from .hub import ACTIONS_BOT, Hub
from .model import ROLES, Account, Change, RateLimits, Readings, Rules, State, Token
from .objects import Objects, git_env
from .service import Service

Files = Mapping[str, str | bytes | None]
PERMISSIONS = ("actions", "checks", "contents", "deployments", "issues", "pull_requests", "statuses")
FROZEN_AT = 1_798_761_600  # 2027-01-01T00:00:00Z
P = ParamSpec("P")
R = TypeVar("R")


def _locked(method: Callable[Concatenate["Simulator", P], R]) -> Callable[Concatenate["Simulator", P], R]:
    @functools.wraps(method)
    def locked(self: "Simulator", /, *args: P.args, **kwargs: P.kwargs) -> R:
        with self.lock:
            return method(self, *args, **kwargs)

    return locked


class Simulator(Service):
    """One repository and its forks. It copies the git repository `source`, or starts with `files` on `branch`."""

    def __init__(
        self,
        repo: str = "acme/demo",
        source: Path | str | None = None,
        *,
        files: Files | None = None,
        branch: str = "main",
        frozen: bool | int = False,
        readings: Readings | None = None,
        rate_limits: RateLimits | None = None,
    ) -> None:
        objects, known = Objects(), dict[str, str]()
        if source:
            branch, known = objects.start_from(Path(source).resolve())
        else:
            objects.start_empty()
        frozen_at = FROZEN_AT if frozen is True else frozen or None
        state = State(repo, branch, int(frozen_at or time.time()), frozen_at, rate_limits=rate_limits)
        state.readings, state.refs[repo] = readings or Readings(), known
        state.tips = {objects.peel(sha) for sha in known.values()}
        super().__init__(Hub(state, objects))
        state.accounts[ACTIONS_BOT] = Account(ACTIONS_BOT, 41898282)
        self.add_bot("bot")
        self.add_bot("reader", permissions=dict.fromkeys(PERMISSIONS, "read"))
        self.add_bot("app", "patch-pipeline[bot]", workflows=True)
        for login, role in (("maintainer", "admin"), ("triager", "triage"), ("outsider", "none")):
            self.add_person(login, role)
        if files or not source:
            self.commit(branch, files or {"README.md": f"# {repo}\n"}, "Start the project")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def state(self) -> State:
        return self.hub.state

    @property
    def repo(self) -> str:
        return self.state.repo

    @property
    def readings(self) -> Readings:
        return self.state.readings

    @property
    def history(self) -> list[Change]:
        return self.state.history

    @property
    def now(self) -> int:
        return self.hub.now

    def env(self, token: str = "bot") -> dict[str, str]:
        """The variables that point a program at the simulator."""
        urls = {
            "GITHUB_API_URL": self.api,
            "GITHUB_GRAPHQL_URL": self.graphql,
            "GITHUB_SERVER_URL": self.server,
        }
        return {"GITHUB_REPOSITORY": self.repo, "GITHUB_TOKEN": token, **urls}

    def git_url(self, token: str, repo: str | None = None) -> str:
        return self.server.replace("//", f"//x-access-token:{token}@") + f"/{repo or self.repo}.git"

    @_locked
    def advance(self, seconds: float) -> None:
        self.state.clock_offset += seconds

    def watch(self) -> Callable[[], list[Trigger]]:
        """Return a function that lists the events of Actions since it was last called. Call it after each write."""
        triggers, seen = Triggers(self.hub), len(self.history)

        def since() -> list[Trigger]:
            nonlocal seen
            with self.lock:
                changes, seen = self.history[seen:], len(self.history)
                return [trigger for change in changes for trigger in triggers.of(change)]

        return since

    # Copies.

    @classmethod
    def _around(cls, state: State, objects: Objects) -> Self:
        simulator = cls.__new__(cls)
        Service.__init__(simulator, Hub(state, objects))
        return simulator

    def clone(self) -> Self:
        """An independent copy, with an empty request log and no interceptor."""
        with self.lock:
            return self._around(pickle.loads(pickle.dumps(self.state)), self.hub.objects)

    @_locked
    def save(self, folder: Path) -> None:
        """Write state.json and git.bundle."""
        from pydantic import TypeAdapter

        folder.mkdir(parents=True, exist_ok=True)
        state = TypeAdapter(State).dump_python(self.state, mode="json")
        state["tips"].sort()
        (folder / "state.json").write_text(json.dumps({"now": self.now, "state": state}, indent=1) + "\n")
        kept = self.state.tips.union(*(known.values() for known in self.state.refs.values()))
        view = self.hub.objects.view({f"refs/tags/{sha}": sha for sha in sorted(kept)}, "none")
        command = ["git", "--git-dir", str(view), "bundle", "create", str(folder / "git.bundle"), "--tags"]
        subprocess.run(command, env=git_env(), capture_output=True, check=True)
        shutil.rmtree(view)

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Load the simulator that `save` wrote to `folder`. Its clock continues from the moment of saving."""
        from pydantic import TypeAdapter

        saved = json.loads((folder / "state.json").read_text())
        state, objects = TypeAdapter(State).validate_python(saved["state"]), Objects()
        objects.start_from((folder / "git.bundle").resolve())
        state.clock_offset = saved["now"] - (state.frozen_at or int(time.time()))
        return cls._around(state, objects)

    # Accounts.

    def _account(self, login: str) -> Account:
        return self.state.accounts.setdefault(login, Account(login, 1000 + len(self.state.accounts)))

    @_locked
    def add_person(self, login: str, role: str = "none", *, workflows: bool = True, team: str | None = None) -> None:
        """Add a person, or change their role, which may come through a team. Their token is their login."""
        if role not in ROLES:
            raise ValueError(f"The role must be one of {', '.join(ROLES)}, not {role!r}.")
        if team and not self.state.in_organization:
            raise ValueError("Only an organization has teams. Set `state.in_organization`.")
        account = self._account(login)
        account.role, account.team = role, team
        self.state.tokens[login] = Token(login, None, workflows)
        self.hub.record(None, "RoleSet", login=login, role=role, **({"team": team} if team else {}))

    @_locked
    def add_bot(
        self,
        token: str,
        login: str = ACTIONS_BOT,
        permissions: dict[str, str] | None = None,
        *,
        workflows: bool = False,
    ) -> None:
        """Add an installation's token; by default it may write everything but workflow files."""
        self._account(login)
        granted = dict.fromkeys(PERMISSIONS, "write") if permissions is None else permissions
        self.state.tokens[token] = Token(
            login, {name.replace("-", "_"): level for name, level in granted.items()}, workflows
        )

    @_locked
    def delete_account(self, login: str) -> None:
        self.state.accounts[login].deleted = True
        self.state.tokens = {name: token for name, token in self.state.tokens.items() if token.login != login}
        self.hub.record(login, "AccountDeleted")

    # Git.

    @_locked
    def commit(
        self,
        branch: str,
        files: Files,
        message: str = "Change files",
        *,
        by: str = "maintainer",
        repo: str | None = None,
        parent: str | None = None,
        age: int = 0,
        signed: bool = False,
    ) -> str:
        """Commit files (None deletes one) and push, whatever the rules. Returns the commit's SHA.

        A new branch starts from the default branch. `parent` can make it a force push; `age` backdates it.
        """
        hub, login = self.hub, self.state.tokens[by].login
        start = hub.resolve(parent, repo) if parent else hub.tip(branch, repo) or hub.resolve("HEAD", repo)
        if parent and not start:
            raise ValueError(f"There is no commit {parent!r}.")
        contents = {path: text.encode() if isinstance(text, str) else text for path, text in files.items()}
        sha = refs.commit_files(hub, login, start, contents, message, age)
        sha = signatures.sign(hub.objects, sha) if signed else sha
        refs.move(hub, login, repo or self.repo, refs.HEADS + branch, sha)
        return sha

    @_locked
    def set_branch(self, branch: str, sha: str | None, *, by: str = "maintainer", repo: str | None = None) -> None:
        """Force a branch to a commit, or with None delete it."""
        refs.move(self.hub, self.state.tokens[by].login, repo or self.repo, refs.HEADS + branch, sha)

    @_locked
    def tip(self, branch: str | None = None, repo: str | None = None) -> str | None:
        return self.hub.tip(branch or self.state.default_branch, repo)

    @_locked
    def head(self, number: int) -> str:
        """A pull request's true head, whatever the API shows."""
        return self.hub.pull(number)[1].head

    @_locked
    def read_file(self, path: str, ref: str = "HEAD") -> str | None:
        commit = self.hub.resolve(ref)
        found = self.hub.objects.find(commit, path) if commit else None
        return self.hub.objects.read(found[1])[1].decode() if found else None

    def fork(self, by: str = "outsider") -> str:
        return str(self.rest(by, "POST", "forks")["full_name"])

    @_locked
    def add_repository(self, name: str, files: Mapping[str, str], *, access: str | None = None) -> str:
        """Add an unrelated repository that can be read, such as one that holds actions. Returns its commit's SHA.

        With `access` it is private, and that says whose workflows may use it: `none`, `user` or `organization`.
        """
        contents = {path: text.encode() for path, text in files.items()}
        sha = refs.commit_files(self.hub, "maintainer", None, contents, "Start the project", 0)
        self.state.refs[name], self.state.others[name] = {refs.HEADS + self.state.default_branch: sha}, access
        self.state.tips.add(sha)
        return sha

    # CI.

    @_locked
    def add_check(
        self,
        /,
        sha: str,
        name: str,
        conclusion: str | None = "success",
        *,
        app: str = "other-ci",
        **fields: Any,
    ) -> int:
        """Add another CI's check run and return its id. None leaves it running. Fields: title, summary, details_url."""
        return checks.add_check(self.hub, sha, name, conclusion, app=app, **fields).id

    @_locked
    def finish_check(self, check: int, conclusion: str = "success") -> None:
        checks.set_check(self.hub, self.state.checks[check], conclusion)

    @_locked
    def add_run(
        self,
        sha: str,
        workflow: str = "ci.yml",
        conclusion: str | None = "success",
        *,
        jobs: Mapping[str, str | None] | Sequence[tuple[str, str | None]] | None = None,
        event: str = "pull_request",
        name: str | None = None,
        log: str = "",
        held: bool = False,
        by: str = "maintainer",
    ) -> int:
        """Add a workflow run and return its id. None leaves it running. A held run awaits approval, without jobs."""
        hub, path = self.hub, f"{refs.WORKFLOWS}/{workflow}"
        found = workflows.find(hub, path, sha)
        named = workflows.Workflow(path, name or (found.name if found else Path(workflow).stem), "", None, ())
        branches = (ref for known in self.state.refs.values() for ref in known if known[ref] == sha)
        branch = next((ref.removeprefix(refs.HEADS) for ref in branches if ref.startswith(refs.HEADS)), "")
        title = hub.objects.commit(sha).message.partition("\n")[0]
        run = workflows.start(hub, self.state.tokens[by].login, named, event, sha, branch, title, {})
        if held:
            workflows.set_status(hub, None, run, "completed", "action_required")
            return run.id
        if jobs is None:
            jobs = dict.fromkeys(workflows.job_names(hub, run), conclusion)
        for job, outcome in jobs.items() if isinstance(jobs, Mapping) else jobs:  # Pairs may repeat a name.
            workflows.add_job(hub, run, job, outcome, log)
        workflows.set_status(hub, None, run, "completed" if conclusion else "in_progress", conclusion)
        return run.id

    @_locked
    def finish_run(
        self, run: int, conclusion: str = "success", *, log: str = "", jobs: Mapping[str, str] | None = None
    ) -> None:
        workflows.finish(self.hub, self.state.runs[run], conclusion, log, jobs)

    @_locked
    def await_environment(self, run: int, waiting: bool = True) -> None:
        """Make a run wait for an environment's approval, or let it continue."""
        workflows.set_status(self.hub, None, self.state.runs[run], "waiting" if waiting else "in_progress")

    # What GitHub, or an admin in its web pages, would do.

    @_locked
    def expire_checks(self, days: int = 90) -> None:
        """Delete the checks, commit statuses and runs that are older than this, as the retention setting does."""
        checks.expire(self.hub, self.now - days * 86_400)

    @_locked
    def set_rules(self, rules: Rules | None, branch: str | None = None) -> None:
        branch = branch or self.state.default_branch
        self.state.rules.pop(branch, None)
        if rules:
            self.state.rules[branch] = rules
        self.hub.record(None, "RulesSet", branch=branch, **(vars(rules) if rules else {}))

    @_locked
    def advance_queue(self, method: str = "squash") -> str | None:
        """Merge the queue's first entry and return the new commit; None if a conflict evicted it."""
        return merging.advance_queue(self.hub, method)

    @_locked
    def evict(self, number: int, reason: str = "failed_checks") -> None:
        issues.leave_queue(self.hub, None, self.hub.thread(number), reason)

    @_locked
    def open_from_template(self, by: str, title: str, body: str, labels: list[str]) -> int:
        """Open an issue and return its number. A template applies its labels in the author's name, whoever that is."""
        thread = issues.open_thread(self.hub, self.state.tokens[by], title, body)
        issues.add_labels(self.hub, thread.actor, thread, labels)
        return thread.number

    @_locked
    def attach(self, name: str, data: bytes) -> str:
        """Store a file as dropping it into a text does, and return the address to paste."""
        return self.server + attachments.attach(self.hub, name, data)

    @_locked
    def reply_by_email(self, by: str, number: int, body: str, *, to: int | None = None) -> int:
        """Add a comment as a reply to a notification does, and return its id. `to` is an inline comment's id."""
        if to:
            return reviews.reply(self.hub, self.state.tokens[by], reviews.find_inline(self.hub, to), body, True).id
        return issues.add_comment(self.hub, self.state.tokens[by], self.hub.thread(number), body, by_email=True).id

    @_locked
    def withhold(self, key: int) -> None:
        """Have GraphQL list null in place of the item, timeline entry or check run with this id."""
        self.state.withheld.append(key)
        self.hub.record(None, "Withheld", id=key)

    @_locked
    def transfer(self, number: int, to: str = "acme/elsewhere") -> None:
        self.hub.record(None, "Transferred", self.state.threads.pop(number), to=to)
        self.state.gone[number] = f"{to}/issues/1"

    @_locked
    def delete_issue(self, number: int) -> None:
        self.hub.record(None, "Deleted", self.state.threads.pop(number))
        self.state.gone[number] = None
