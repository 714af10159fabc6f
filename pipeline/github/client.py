"""One repository on GitHub: read an item, answer a question, perform a write."""

import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any, cast
from urllib.parse import urlsplit

from pipeline.errors import PipelineError, UsageError
from pipeline.github.access import FRESH_FOR, Access
from pipeline.github.failures import whole_reply
from pipeline.github.graph import Graph
from pipeline.github.items import REPOSITORY_QUERIES, Items, gone
from pipeline.github.lookups import Lookup, lookup, pulls_query
from pipeline.github.rest_lookups import RestLookups
from pipeline.github.survey import SurveyResult, closed_since, survey
from pipeline.github.transport import Transport
from pipeline.github.writing import Writer
from pipeline.protocol import questions as q
from pipeline.protocol.snapshot import Repository, Snapshot
from pipeline.protocol.writes import Reply, Write

MAX_EXPECTED = 12  # More in one request might not be answered within GitHub's ten seconds.
_IMMUTABLE = (q.Contains, q.Folder, q.Workflows)


class GitHub:
    def __init__(self, name: str, server: str, token: str, transport: Transport) -> None:
        self.name = name
        self.server = server
        self.token = token
        self.transport = transport
        self.access = access = Access(transport, name)
        self._graph = Graph(transport, name)
        self._items = Items(self._graph, access)
        self._rest = RestLookups(transport, access, name)
        self._writer = Writer(self._items)
        self._cache: dict[object, tuple[datetime, object]] = {}

    def read(self, number: int, expect: Iterable[q.Question[Any]] = ()) -> Snapshot:
        """A complete snapshot of the item, with answers to the questions in `expect` that cost no further request."""
        item, expected = q.ItemByNumber(number), list(expect)
        answers = self.answers(item, expected, own=number)
        snapshot = cast(Snapshot | None, answers[item] if item in expected else answers.pop(item))
        if snapshot is None:
            raise gone(number)
        return replace(snapshot, answers={**answers, **snapshot.answers})

    def answer(self, question: q.Question[q.Answer]) -> q.Answer:
        return cast(q.Answer, self.answers(question)[question])

    def answers(
        self, question: q.Question[Any], also: Iterable[q.Question[Any]] = (), own: int | None = None
    ) -> dict[object, object]:
        """The answers to `question`, and to those of `also` that fit in the same request."""
        wanted = list(dict.fromkeys((question, *also)))
        answers: dict[object, object] = {each: self._cache[each][1] for each in wanted if self._is_cached(each)}
        if question in answers:
            return answers
        lookups = [
            (each, found) for each in wanted if each not in answers and (found := lookup(each, self._items, own))
        ]
        del lookups[1 + MAX_EXPECTED :]
        with whole_reply():
            if not lookups or lookups[0][0] != question:
                return {**answers, question: self._add_to_cache(question, self._rest.answer(question))}
            first, *others = self._ask([found for _, found in lookups])
            answers[question] = self._add_to_cache(question, first())
            for (each, _), parse in zip(lookups[1:], others, strict=True):
                with suppress(PipelineError), whole_reply():  # It matters only if a decision asks for it.
                    answers[each] = self._add_to_cache(each, parse())
        return answers

    def perform(self, write: Write) -> Reply:
        """Send the write once, and say how it went. Raises `RateLimited` if a rate limit kept it from happening."""
        return self._writer.perform(write)

    def survey(self) -> Iterator[SurveyResult]:
        """Open items, merged pull requests that may need a step, and closed issues labelled `in-work`."""
        return survey(self._items, self._rest.merged_pulls_with)

    def closed_since(self, since: datetime) -> Iterator[SurveyResult]:
        """Closed and merged items that have been updated since then."""
        return closed_since(self._items, since)

    def repository(self) -> Repository:
        with whole_reply():
            return self._items.repository(*self._graph.ask(*REPOSITORY_QUERIES))

    def pulls_at(self, sha: str) -> list[int]:
        """Open pull requests with this head. GitHub's own look-up by commit leaves out forks."""
        query = pulls_query("states: OPEN", "number headRefOid")
        with whole_reply():
            pulls = self._graph.nodes(query, self._graph.ask(query)[0], "pullRequests")
            return sorted(pull["number"] for pull in pulls if pull and pull["headRefOid"] == sha.lower())

    def merged_pulls_with(self, sha: str) -> list[int]:
        """The pull requests that brought this commit in. There are none for a commit that GitHub lacks."""
        with whole_reply():
            return self._rest.merged_pulls_with(sha)

    def active_runs(self, workflow_file: str) -> tuple[q.Run, ...]:
        """The runs of the last day that have not ended."""
        with whole_reply():
            return self._rest.active_runs(workflow_file)

    def _ask(self, lookups: list[Lookup]) -> list[Callable[[], object]]:
        """For each look-up, what gives its answer, from one request. A query that several share is sent once."""
        queries = []
        for query in (query for found in lookups for query in found.queries):
            if query not in queries:
                queries.append(query)
        replies, faults = self._graph.ask_in_part(*queries) if queries else ([], [])

        def parse(found: Lookup) -> object:
            places = [queries.index(query) for query in found.queries]
            if fault := next((each for each in faults if each.query in places), None):
                raise fault.error
            return found.parse(*(replies[place] for place in places))

        return [partial(parse, found) for found in lookups]

    def _add_to_cache(self, question: object, answer: object) -> object:
        if isinstance(question, (*_IMMUTABLE, q.RequiredChecks)):
            self._cache[question] = (self.transport.now, answer)
        return answer

    def _is_cached(self, question: object) -> bool:
        if question not in self._cache:
            return False
        return isinstance(question, _IMMUTABLE) or self.transport.now - self._cache[question][0] <= FRESH_FOR


def connect(environ: Mapping[str, str], *, sleep: Callable[[float], None] = time.sleep) -> GitHub:
    """The repository that the variables of GitHub Actions name. Nothing is sent yet."""
    name, token = (environ.get(variable, "").strip() for variable in ("GITHUB_REPOSITORY", "GITHUB_TOKEN"))
    if not re.fullmatch(r"[\w-]+/(?!\.+$)[\w.-]+", name, re.ASCII):
        found = f"is {name!r}" if name else "is not set"
        raise UsageError(f"GITHUB_REPOSITORY {found}. Set it to OWNER/NAME, such as octocat/hello-world.")
    if not re.fullmatch("[!-~]+", token):
        found = "holds a space or a character that no token has" if token else "is not set"
        raise UsageError(f"GITHUB_TOKEN {found}. Set it to a token for {name}, or log in with `gh auth login`.")
    server = _url(environ, "GITHUB_SERVER_URL", "https://github.com")
    # A token for another server must never go to github.com because a variable was left out.
    public = server.lower() == "https://github.com"
    api = _url(environ, "GITHUB_API_URL", "https://api.github.com" if public else f"{server}/api/v3")
    graphql = _url(environ, "GITHUB_GRAPHQL_URL", api.removesuffix("/v3") + "/graphql")
    return GitHub(name, server, token, Transport(api, graphql, token, sleep))


def _url(environ: Mapping[str, str], variable: str, default: str) -> str:
    url = environ.get(variable, "").strip().rstrip("/") or default
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    raise UsageError(f"{variable} is {url!r}, which is no web address. Set it to one like {default}.")
