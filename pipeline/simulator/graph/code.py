"""Nodes for accounts, git objects, refs and checks."""

import zlib
from functools import partial
from urllib.parse import quote

from .. import checks, diffs, refs
from ..hub import NOT_FOR_INTEGRATIONS, Hub
from ..model import Check, Json, Rules, Status, Token
from ..nodeids import node_id
from ..objects import TREE
from ..wire import iso
from ..workflows import workflow_id
from .paging import GraphQLRefusal, connection, paged

MAX_BLOB_TEXT = 512_000
ENTRY_TYPES = {TREE: "tree", "160000": "commit"}


class CodeNodes:
    def __init__(self, hub: Hub, who: Token, origin: str) -> None:
        self.hub, self.state, self.who, self.origin = hub, hub.state, who, origin
        self.html = f"{origin}/{hub.state.repo}"
        self._actors: dict[str | None, Json | None] = {None: None}

    def actor(self, login: str | None) -> Json | None:
        """An account's node. A bot's login lacks the `[bot]` that REST and `viewer` show."""
        if login not in self._actors:
            self._actors[login] = None
            if account := self.hub.account(login):
                kind = "Bot" if account.is_bot else "User"
                self._actors[login] = {
                    "__typename": kind,
                    "id": node_id(kind, account.id),
                    "databaseId": account.id,
                    "login": account.login.removesuffix("[bot]"),
                    "name": None,
                    "url": f"{self.origin}/{quote(account.login)}",
                }
        return self._actors[login]

    def unless_withheld(self, node: Json) -> Json | None:
        return None if node.get("databaseId") in self.state.withheld else node

    def ref(self, repo: str, name: str, prefix: str = "") -> Json | None:
        known = self.state.refs[repo]
        full = next((ref for ref in (name, f"refs/heads/{name}", f"refs/tags/{name}") if ref in known), None)
        if not full:
            return None
        prefix = prefix or "/".join(full.split("/")[:2]) + "/"
        sha, branch = self.hub.objects.peel(known[full]), full.removeprefix(refs.HEADS)
        rules = self.state.rules.get(branch) if repo == self.state.repo else None
        classic: Json | None = None
        # `refUpdateRule` shows only what binds the viewer: https://github.com/fpicalausa/remove-stale-branches/issues/76
        is_exempt = self.hub.has_role(self.who.login, "admin") and not self.state.admins_see_ref_update_rules
        if rules and rules.classic and not is_exempt:
            classic = {"pattern": branch, "requiredStatusCheckContexts": list(rules.checks)}
            classic |= {"requiredApprovingReviewCount": rules.reviews, "requiresCodeOwnerReviews": rules.code_owners}
            classic |= {"requiresConversationResolution": rules.conversations, "requiresLinearHistory": rules.linear}
            classic["requiresSignatures"] = rules.signatures
        return {
            "__typename": "Ref",
            "id": node_id("Ref", full),
            "name": full.removeprefix(prefix),
            "prefix": prefix,
            "target": lambda: self.commit(sha),
            "compare": lambda headRef: self._comparison(sha, headRef),
            "refUpdateRule": classic,
            "rules": paged(lambda: _ruleset(rules) if rules and not rules.classic else [], dict),
        }

    def _comparison(self, base: str, name: str) -> Json:
        if not (head := refs.resolve_across_forks(self.hub, name)):
            raise GraphQLRefusal("NOT_FOUND", f"Could not resolve head ref '{name}'.")
        status, ahead, behind = diffs.distance(self.hub.objects, base, head)
        return {"status": status.upper(), "aheadBy": len(ahead), "behindBy": behind}

    def git_object(self, repo: str, expression: str) -> Json | None:
        self.hub.require_read(self.who, "contents")
        revision, colon, path = expression.partition(":")
        commit = self.hub.resolve(revision, repo)
        if not commit or not colon:
            return self.commit(commit)
        found = self.hub.objects.find(commit, path)
        return self._content(*found) if found else None

    def _content(self, mode: str, sha: str) -> Json | None:
        if mode == TREE:
            return _identity("Tree", sha) | {"entries": lambda: self._entries(sha)}
        kind, content = self.hub.objects.read(sha)
        if kind != "blob":
            return None
        binary = b"\0" in content[:8000]
        return _identity("Blob", sha) | {
            "byteSize": len(content),
            "isBinary": binary,
            "isTruncated": len(content) > MAX_BLOB_TEXT,
            "text": None if binary else content[:MAX_BLOB_TEXT].decode(errors="replace"),
        }

    def _entries(self, tree: str) -> list[Json]:
        return [
            {"name": name, "type": ENTRY_TYPES.get(mode, "blob"), "mode": int(mode, 8), "oid": sha}
            | {"object": partial(self._content, mode, sha)}
            for name, (mode, sha) in self.hub.objects.tree(tree).items()
        ]

    def commit(self, sha: str | None) -> Json | None:
        return self._commit(sha) if sha else None

    def _commit(self, sha: str) -> Json:
        commit = self.hub.objects.commit(sha)
        return _identity("Commit", sha) | {
            "url": f"{self.html}/commit/{sha}",
            "message": commit.message,
            "messageHeadline": commit.message.partition("\n")[0],
            "authoredDate": iso(commit.author.at),
            "committedDate": iso(commit.committer.at),
            "author": vars(commit.author),
            "committer": vars(commit.committer),
            "tree": lambda: self._content(TREE, commit.tree),
            "parents": paged(lambda: commit.parents, self._commit),
            "history": paged(lambda: self.hub.objects.log(sha), self._commit),
            "statusCheckRollup": lambda: self.rollup(sha),
            "status": lambda: self._status(sha),
            "checkSuites": paged(lambda: [each[0] for each in checks.suites(self.hub, sha).values()], self.check_suite),
        }

    def _context(self, status: Status) -> Json:
        return {
            "__typename": "StatusContext",
            "id": node_id("StatusContext", status.id),
            "context": status.context,
            "state": status.state.upper(),
            "description": status.description,
            "targetUrl": status.target_url,
            "createdAt": iso(status.at),
            "creator": self.actor(status.actor),
        }

    def _status(self, sha: str) -> Json | None:
        self.hub.require_read(self.who, "statuses")
        if not (latest := checks.latest_statuses(self.hub, sha)):
            return None
        named = {status.context.lower(): self._context(status) for status in latest}
        state = checks.combined_state(latest).upper()
        return {
            "state": state,
            "contexts": list(named.values()),
            "context": lambda name: named.get(name.lower()),
        }

    def rollup(self, sha: str) -> Json | None:
        """A commit's StatusCheckRollup. Superseded runs stay in it, out of order, and count towards its state."""
        self.hub.require_read(self.who, "checks")
        self.hub.require_read(self.who, "statuses")
        listed = checks.rollup(self.hub, sha, (*checks.COUNTED_EVENTS, *checks.EVENTS_ON_THE_TIP))
        runs = sorted(listed, key=lambda check: (check.id % 2, -check.id))
        nodes = [*map(self._check_run, runs), *map(self._context, checks.latest_statuses(self.hub, sha))]
        if not nodes:
            return None
        outcomes = {(node.get("state") or node["conclusion"] or "PENDING").lower() for node in nodes}
        unsettled = outcomes.difference(checks.PASSING)
        state = "FAILURE" if unsettled - {"pending"} else "PENDING" if unsettled else "SUCCESS"
        return {"state": state, "contexts": lambda **arguments: connection(nodes, self.unless_withheld, arguments)}

    def _check_run(self, check: Check) -> Json:
        return {
            "__typename": "CheckRun",
            "id": node_id("CheckRun", check.id),
            "databaseId": check.id,
            "name": check.name,
            "status": check.status.upper(),
            "conclusion": check.conclusion and check.conclusion.upper(),
            "startedAt": None if check.status == "queued" else iso(check.at),
            "completedAt": iso(check.completed_at),
            "url": checks.page_url(self.html, check),
            "detailsUrl": check.details_url or checks.page_url(self.html, check),
            "title": check.title,
            "summary": check.summary,
            "checkSuite": lambda: self.check_suite(check),
        }

    def check_suite(self, check: Check) -> Json:
        """The suite that holds this check run. Its node id names the check run."""
        self.hub.require_read(self.who, "checks")
        return {
            "__typename": "CheckSuite",
            "id": node_id("CheckSuite", check.id),
            "databaseId": zlib.crc32(f"{check.app} {check.run} {check.sha}".encode()),
            "app": lambda: self._app(check.app),
            "workflowRun": lambda: self._workflow_run(check.run) if check.run else None,
            "checkRuns": paged(lambda: checks.suites(self.hub, check.sha)[check.app, check.run], self._check_run),
        }

    def _app(self, slug: str) -> Json:
        if slug in self.state.private_apps and self.who.permissions is not None:
            raise GraphQLRefusal("FORBIDDEN", NOT_FOR_INTEGRATIONS)
        return {"databaseId": checks.app_id(slug), "name": slug, "slug": slug}

    def _workflow_run(self, run_id: int) -> Json:
        self.hub.require_read(self.who, "actions")
        run = self.state.runs[run_id]
        workflow = {"databaseId": workflow_id(run.path), "name": run.name}
        return {
            "databaseId": run.id,
            "event": run.event,
            "url": f"{self.html}/actions/runs/{run.id}",
            "workflow": workflow,
        }


def _identity(kind: str, sha: str) -> Json:
    return {"__typename": kind, "id": node_id(kind, sha), "oid": sha, "abbreviatedOid": sha[:7]}


def _ruleset(rules: Rules) -> list[Json]:
    active: Json = {
        "PULL_REQUEST": {
            "__typename": "PullRequestParameters",
            "requiredApprovingReviewCount": rules.reviews,
            "requireCodeOwnerReview": rules.code_owners,
            "requireLastPushApproval": rules.last_push,
            "requiredReviewThreadResolution": rules.conversations,
        }
    }
    if rules.linear:
        active["REQUIRED_LINEAR_HISTORY"] = None
    if rules.checks or rules.strict:
        active["REQUIRED_STATUS_CHECKS"] = {
            "__typename": "RequiredStatusChecksParameters",
            "requiredStatusChecks": [{"context": name, "integrationId": None} for name in rules.checks],
            "strictRequiredStatusChecksPolicy": rules.strict,
        }
    if rules.queue:
        active["MERGE_QUEUE"] = {"__typename": "MergeQueueParameters", "maxEntriesToMerge": 1}
        active["MERGE_QUEUE"]["mergeMethod"] = "SQUASH"
    active["PULL_REQUEST"]["allowedMergeMethods"] = [method.upper() for method in rules.methods]
    if rules.signatures:
        active["REQUIRED_SIGNATURES"] = None
    return [{"type": kind, "parameters": parameters} for kind, parameters in active.items()]
