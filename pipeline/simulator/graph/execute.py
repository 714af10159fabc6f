"""Validates a GraphQL request, works out its cost, and runs it."""

from contextlib import suppress
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

import graphql
from graphql.execution import ExecutionContext
from graphql.language import ast

from ..graphql_syntax import fragments_in, parse
from ..hub import Hub
from ..model import Json, Token
from ..wire import Refusal, Reply, Request
from .paging import GraphQLRefusal
from .roots import Roots
from .shortcut import PLAIN, Shortcut

MAX_NODES = 500_000
ERROR_TYPES = {403: "FORBIDDEN", 404: "NOT_FOUND"}


@cache
def schema() -> graphql.GraphQLSchema:
    text = files(__package__).joinpath("schema.graphql").read_text("utf-8")
    return graphql.build_schema(text, assume_valid=True, no_location=True)


@lru_cache(maxsize=512)
def _prepare(query: str) -> tuple[ast.DocumentNode | None, list[graphql.GraphQLError]]:
    parsed = parse(query)
    if isinstance(parsed, graphql.GraphQLSyntaxError):
        return None, [parsed]
    return parsed, graphql.validate(schema(), parsed)


@lru_cache(maxsize=512)
def _shortcut(query: str) -> Shortcut:
    document, _ = _prepare(query)
    assert document
    return Shortcut(schema(), document)


def _non_null_with_default(document: ast.DocumentNode) -> str | None:
    """graphql-ruby refused such a variable until July 2024: https://github.com/rmosolgo/graphql-ruby/issues/5029"""
    operations = (each for each in document.definitions if isinstance(each, ast.OperationDefinitionNode))
    variables = (each for operation in operations for each in operation.variable_definitions or ())
    refused = (each for each in variables if each.default_value and isinstance(each.type, ast.NonNullTypeNode))
    return next((each.variable.name.value for each in refused), None)


class _Context(ExecutionContext):
    def execute_field(self, parent_type: Any, source: Any, field_nodes: Any, path: Any) -> Any:
        """A field's value. Plain ones skip the library's checks, for speed and since GitHub sends Ints above 2^31."""
        name = field_nodes[0].name.value
        if name == "__typename":
            return parent_type.name
        if type(source) is dict and type(value := source.get(name)) in PLAIN:
            return value
        return super().execute_field(parent_type, source, field_nodes, path)


def _resolve(source: Json, info: graphql.GraphQLResolveInfo, **arguments: Any) -> Any:
    value = source[info.field_name]
    return value(**arguments) if callable(value) else value


def _page_size(field: ast.FieldNode, variables: Json) -> int | None:
    """How many nodes a connection asks for; None if the field lists none."""
    given = {argument.name.value: argument.value for argument in field.arguments}
    sizes = {
        name: graphql.value_from_ast_untyped(given[name], variables) for name in ("first", "last") if name in given
    }
    sizes = {name: size for name, size in sizes.items() if isinstance(size, int)}
    where = f"the `{field.name.value}` connection"
    if len(sizes) > 1:
        raise GraphQLRefusal(
            "INVALID_PAGINATION", f"Passing both `first` and `last` to paginate {where} is not supported."
        )
    for name, size in sizes.items():
        if not 1 <= size <= 100:
            raise GraphQLRefusal(
                "EXCESSIVE_PAGINATION",
                f"The `{name}` of {where} must be in 1..100, not {size}.",
            )
        return int(size)
    return None


def _estimate_cost(
    selections: ast.SelectionSetNode, fragments: Json, variables: Json, parent: str, paged: bool
) -> tuple[int, int]:
    """The fetches and nodes that a selection needs for each parent, assuming full pages."""
    fetches = nodes = 0
    for item in selections.selections:
        if isinstance(item, ast.FieldNode):
            if item.name.value == "nodes" and not paged:
                message = f"You must provide a `first` or `last` value to paginate the `{parent}` connection."
                raise GraphQLRefusal("MISSING_PAGINATION_BOUNDARIES", message)
            if not item.selection_set:
                continue
            size = _page_size(item, variables)
            more = _estimate_cost(item.selection_set, fragments, variables, item.name.value, bool(size))
            more = (1 + size * more[0], size + size * more[1]) if size else more
        else:
            fragment: Any = fragments[item.name.value] if isinstance(item, ast.FragmentSpreadNode) else item
            more = _estimate_cost(fragment.selection_set, fragments, variables, parent, paged)
        fetches, nodes = fetches + more[0], nodes + more[1]
    return fetches, nodes


@lru_cache(maxsize=4096)
def _cost(query: str, operation: str | None, numbers: tuple[tuple[str, int], ...]) -> tuple[int, int]:
    """The fetches and nodes that a query needs. Only a variable that is a number can be the size of a page."""
    document, _ = _prepare(query)
    chosen = document and graphql.get_operation_ast(document, operation)
    assert document and chosen
    return _estimate_cost(chosen.selection_set, fragments_in(document), dict(numbers), "", False)


def _error(error: graphql.GraphQLError | Refusal) -> Json:
    cause = error if isinstance(error, Refusal) else error.original_error
    shown: Json = {} if isinstance(error, Refusal) else dict(error.formatted)
    if isinstance(cause, Refusal):
        kind = cause.kind if isinstance(cause, GraphQLRefusal) else ERROR_TYPES.get(cause.status, "UNPROCESSABLE")
        details = [one["message"] for one in cause.errors if isinstance(one, dict) and "message" in one]
        return shown | {"type": kind, "message": details[0] if details else cause.message}
    if cause and shown.get("path"):
        raise cause  # A fault of ours, which must not pass for GitHub's answer.
    return shown


def answer(hub: Hub, who: Token, request: Request) -> Reply:
    body = request.json if isinstance(request.json, dict) else {}
    query, variables = body.get("query"), body.get("variables") or {}
    if not isinstance(query, str) or not isinstance(variables, dict):
        return Reply(200, {"errors": [{"message": "A query attribute must be specified and must be a string."}]})
    document, errors = _prepare(query)
    if not document or errors:
        return Reply(200, {"errors": list(map(_error, errors))})
    if not hub.state.readings.non_null_variables_take_defaults and (name := _non_null_with_default(document)):
        return Reply(200, {"errors": [{"message": f"Non-null variable ${name} can't have a default value"}]})
    context = _Context.build(
        schema(),
        document,
        None,
        None,
        variables,
        body.get("operationName"),
        _resolve,
        is_awaitable=lambda _: False,
    )
    if isinstance(context, list):
        return Reply(200, {"errors": list(map(_error, context))})
    numbers = tuple((name, value) for name, value in context.variable_values.items() if isinstance(value, int))
    try:
        fetches, nodes = _cost(query, body.get("operationName"), numbers)
        if nodes > MAX_NODES:
            raise GraphQLRefusal(
                "MAX_NODE_LIMIT_EXCEEDED",
                f"This query requests up to {nodes:,} possible nodes; the limit is 500,000.",
            )
    except GraphQLRefusal as problem:
        return Reply(200, {"errors": [_error(problem)]})
    cost, roots = max(1, (fetches + 50) // 100), Roots(hub, who, request.origin)
    if not request.write and "@" not in query:
        with suppress(Exception):  # graphql-core then meets the same error, and reports it properly.
            data = _shortcut(query).read(roots.query(cost, nodes), context.variable_values)
            return Reply(200, {"data": data}, points=cost)
    result = graphql.execute_sync(
        schema(),
        document,
        roots.mutation() if request.write else roots.query(cost, nodes),
        variable_values=variables,
        operation_name=body.get("operationName"),
        field_resolver=_resolve,
        execution_context_class=_Context,
    )
    failures = {"errors": list(map(_error, result.errors))} if result.errors else {}
    return Reply(200, {"data": result.data, **failures}, points=cost)
