"""The simulator with a shortcut for GraphQL reads, on which the general executor spends most of a story's time.

The answers still come from the simulator's own resolvers. Anything out of the ordinary takes the long way.
"""

from functools import cache

import graphql
from graphql.execution.collect_fields import collect_fields, collect_sub_fields
from graphql.execution.values import get_argument_values, get_variable_values

from pipeline.simulator import Reply, Simulator
from pipeline.simulator.graph.execute import schema
from pipeline.simulator.graph.roots import Roots
from pipeline.simulator.wire import Refusal

_PLAIN = {str, int, bool, type(None)}


class _Plan:
    """The fields of one selection for each type, worked out once."""

    def __init__(self, fragments, nodes, kind, fields=None):
        self.fragments, self.nodes, self.kind, self.by_type = fragments, nodes, kind, {}
        self.abstract = graphql.is_abstract_type(kind)
        if fields:
            self.by_type[kind.name] = self._compile(kind, fields)

    def _compile(self, kind, fields):
        compiled = []
        for alias, nodes in fields.items():
            name = nodes[0].name.value
            field = kind.fields.get(name)
            inner = _Plan(self.fragments, nodes, graphql.get_named_type(field.type)) if nodes[0].selection_set else None
            compiled.append((alias, name, field, nodes[0], inner))
        return compiled

    def run(self, source, variables):
        if type(source) is not dict:
            return None if source is None else [self.run(each, variables) for each in source]
        kind = source["__typename"] if self.abstract else self.kind.name
        if kind not in self.by_type:
            found = schema().type_map[kind]
            fields = collect_sub_fields(schema(), self.fragments, {}, found, self.nodes)
            self.by_type[kind] = self._compile(found, fields)
        result = {}
        for alias, name, field, node, inner in self.by_type[kind]:
            value = source[name] if field else kind
            if type(value) not in _PLAIN:
                if callable(value):
                    value = value(**get_argument_values(field, node, variables)) if field.args else value()
                if inner:
                    value = inner.run(value, variables)
            result[alias] = value
        return result


@cache
def _prepared(query):
    document = graphql.parse(query)
    assert not graphql.validate(schema(), document), query
    operation, root = graphql.get_operation_ast(document), schema().query_type
    fragments = {part.name.value: part for part in document.definitions if part is not operation}
    fields = collect_fields(schema(), fragments, {}, root, operation.selection_set)
    return operation.variable_definitions, _Plan(fragments, None, root, fields)


class QuickSimulator(Simulator):
    _answered = (0, None)  # The length of the history, and the answers that hold while it stays so.

    def _metered(self, who, request):
        if request.kind != "graphql" or request.write or self.state.rate_limits:
            return super()._metered(who, request)
        if self._answered[0] != len(self.history):
            self._answered = len(self.history), {}
        known, key = {} if self.state.lags else self._answered[1], (request.token, request.body)
        if key not in known:
            definitions, plan = _prepared(request.json["query"])
            variables = get_variable_values(schema(), definitions, request.json.get("variables") or {})
            try:
                known[key] = plan.run(Roots(self.hub, who, request.origin).query(1, 1), variables)
            except Refusal:
                return super()._metered(who, request)
        return Reply(200, {"data": known[key]})
