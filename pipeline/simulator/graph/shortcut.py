"""Answers an ordinary GraphQL read several times faster than graphql-core, by working out its fields only once.

It reports no errors. Whatever is out of the ordinary raises, and the caller then has the library answer.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import graphql
from graphql.execution.collect_fields import collect_fields, collect_sub_fields
from graphql.execution.values import get_argument_values
from graphql.language import ast

from ..graphql_syntax import fragments_in
from ..model import Json

PLAIN = frozenset({str, int, bool})
Reader = Callable[[Any, Json], Any]  # Takes a resolver's value and the variables, and gives that part of the reply.


class Shortcut:
    def __init__(self, schema: graphql.GraphQLSchema, document: ast.DocumentNode) -> None:
        """`document` must be valid, and have no directives."""
        self._schema, self._fragments = schema, fragments_in(document)
        operation, root = graphql.get_operation_ast(document), schema.query_type
        assert operation and root
        self.read = self._object(root, collect_fields(schema, self._fragments, {}, root, operation.selection_set))

    def _object(self, kind: graphql.GraphQLObjectType, selected: dict[str, list[ast.FieldNode]]) -> Reader:
        fields = [(alias, nodes[0].name.value, nodes) for alias, nodes in selected.items()]
        readers = {alias: self._field(kind.fields[name], nodes) for alias, name, nodes in fields if name[0] != "_"}

        def read(source: Json, variables: Json) -> Json:
            reply = {}
            for alias, name, _ in fields:
                value = kind.name if name == "__typename" else source[name]
                reply[alias] = value if type(value) in PLAIN else readers[alias](value, variables)
            return reply

        return read

    def _field(self, field: graphql.GraphQLField, nodes: list[ast.FieldNode]) -> Reader:
        read_value, is_required = self._value(field.type, nodes), graphql.is_non_null_type(field.type)

        def read(value: Any, variables: Json) -> Any:
            if value is None and not is_required:
                return None
            if callable(value):
                value = value(**get_argument_values(field, nodes[0], variables)) if field.args else value()
            return read_value(value, variables)

        return read

    def _value(self, kind: Any, nodes: list[ast.FieldNode]) -> Reader:
        is_required, kind = graphql.is_non_null_type(kind), graphql.get_nullable_type(kind)
        read_item = self._value(kind.of_type, nodes) if graphql.is_list_type(kind) else None
        is_leaf, is_abstract = graphql.is_leaf_type(kind), graphql.is_abstract_type(kind)

        @cache
        def reader_for(name: str) -> Reader:
            found = graphql.assert_object_type(self._schema.type_map[name])
            if is_abstract and not self._schema.is_sub_type(kind, found):
                raise TypeError(f"{name} is no {kind}.")
            return self._object(found, collect_sub_fields(self._schema, self._fragments, {}, found, nodes))

        def read(value: Any, variables: Json) -> Any:
            if value is None and is_required:
                raise TypeError(f"This {kind} must not be null.")
            if value is None:
                return None
            if read_item:
                return [read_item(item, variables) for item in value]
            if is_leaf:
                return kind.serialize(value)
            return reader_for(value["__typename"] if is_abstract else kind.name)(value, variables)

        return read
