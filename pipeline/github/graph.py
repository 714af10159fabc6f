"""Puts several GraphQL queries into one request, and reads their lists to the last page."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.resources import files

from pipeline.errors import Unworkable, UsageError
from pipeline.github.failures import READ_PERMISSIONS, GraphError, Json
from pipeline.github.transport import MAX_PAGES, Transport

_REPOSITORY = "repository(owner: $owner, name: $name)"
_VARIABLE = re.compile(r"\$([a-z]+)(\d*)")
_TYPES = {"after": "String", "start": "String", "depth": "Int! = 100", "id": "ID!", "labels": "[ID!]!"}
_TYPES |= {"number": "Int!", "size": "Int!", "oid": "GitObjectID!"}  # All others are text.


@dataclass(frozen=True)
class Query:
    """A selection of fields of `root`. A list among them pages by `$start`; one inside a fragment, by `$after`."""

    fields: str
    variables: Mapping[str, Json] = field(default_factory=dict)
    root: str = _REPOSITORY


def item_query(number: int, fields: str) -> Query:
    return Query("item: issueOrPullRequest(number: $number) { " + fields + " }", {"number": number})


class Graph:
    def __init__(self, transport: Transport, repository: str) -> None:
        self.transport = transport
        self.repository = repository

    def ask(self, *queries: Query, retry: bool = True) -> list[Json]:
        """What each query selects, from one request. An `item` that does not exist is None."""
        try:
            data = self.transport.graphql(*self._request("query", queries), retry=retry)
        except GraphError as error:
            self._raise_unless_absence(error)  # gate: partial-reply
            data = error.data
        return [data[f"q{index}"] for index in range(len(queries))]

    def mutate(self, *mutations: Query) -> list[Json]:
        data = self.transport.graphql(*self._request("mutation", mutations))
        return [data[f"q{index}"] for index in range(len(mutations))]

    def nodes(self, query: Query, data: Json, *path: str, limit: int = MAX_PAGES * 100) -> Iterator[Json]:
        """The entries of the list at `path`: those in `data`, then those that `query` fetches."""
        cursor = "start" if "$start" in query.fields else "after"
        seen = 0
        for _ in range(MAX_PAGES):
            for step in path:
                data = data[step]
            seen += len(data["nodes"])
            yield from data["nodes"]
            if not data["pageInfo"]["hasNextPage"]:
                return
            if seen >= limit or data.get("filteredCount", 0) > limit:
                break
            variables = {**query.variables, cursor: data["pageInfo"]["endCursor"]}
            [data] = self.ask(replace(query, variables=variables))
        where = f"#{query.variables['number']}" if "number" in query.variables else self.repository
        raise Unworkable(f"{where} has more than the limit of {limit:,} {path[-1]}. Handle it by hand.")

    def _request(self, operation: str, queries: tuple[Query, ...]) -> tuple[str, dict[str, Json]]:
        owner, name = self.repository.split("/")
        values: dict[str, Json] = {"owner": owner, "name": name}
        parts = []
        for index, query in enumerate(queries):
            text = f"q{index}: {query.root} {{ {query.fields} }}"
            for variable, value in query.variables.items():
                # A query's own variables are numbered; those of fragments are shared by the request.
                text, own = re.subn(rf"\${variable}\b", f"${variable}{index}", text)
                values[f"{variable}{index}" if own else variable] = value
            parts.append(text)
        document, used = _document(operation, " ".join(parts))
        return document, {variable: value for variable, value in values.items() if variable in used}

    def _raise_unless_absence(self, failure: GraphError) -> None:
        for error in failure.errors:
            kind, path, message = error.get("type"), error.get("path") or [], str(error.get("message"))
            if kind == "NOT_FOUND" and path[1:] == ["item"]:
                continue
            if path[-1:] == ["rules"] and "upgrade to github" in message.lower():
                continue  # A private repository on the free plan can have no rulesets.
            if kind == "NOT_FOUND" and len(path) == 1 and "repository" in message.lower():
                raise UsageError(
                    f"GitHub has no repository {self.repository} that this token can see. "
                    "Correct GITHUB_REPOSITORY, or give the token access to it."
                )
            if kind in ("FORBIDDEN", "INSUFFICIENT_SCOPES"):
                where = ".".join(step for step in path[1:] if isinstance(step, str)) or self.repository
                raise UsageError(f"The token may not read {where} ({message}). Give it {READ_PERMISSIONS}.")
            raise failure


@cache
def _fragments() -> dict[str, str]:
    text = re.sub("#.*", "", files("pipeline.github").joinpath("fragments.graphql").read_text("utf-8"))
    definitions = (part.split() for part in re.split(r"(?m)^(?=fragment )", text) if part.strip())
    return {words[1]: " ".join(words) for words in definitions}


@cache
def _document(operation: str, selection: str) -> tuple[str, frozenset[str]]:
    """The document and its variables' names. It defines only what it uses: GitHub refuses anything more."""
    parts = [f"{{ {selection} }}"]
    for part in parts:  # It grows, as fragments use fragments.
        for name in re.findall(r"\.\.\.(\w+)", part):
            if _fragments()[name] not in parts:
                parts.append(_fragments()[name])
    text = "\n".join(parts)
    used = {name + index: _TYPES.get(name, "String!") for name, index in _VARIABLE.findall(text)}
    declared = ", ".join(f"${variable}: {kind}" for variable, kind in used.items())
    return f"{operation}({declared}) {text}", frozenset(used)
