"""What can be told from the text of a GraphQL request, without the schema."""

from functools import lru_cache
from typing import Any

import graphql


@lru_cache(maxsize=512)
def parse(query: str) -> graphql.DocumentNode | graphql.GraphQLSyntaxError:
    """The query's document, or the error to answer with."""
    try:
        return graphql.parse(query)
    except graphql.GraphQLSyntaxError as error:
        return error


def fragments_in(document: graphql.DocumentNode) -> dict[str, graphql.FragmentDefinitionNode]:
    return {each.name.value: each for each in document.definitions if isinstance(each, graphql.FragmentDefinitionNode)}


def is_mutation(body: Any) -> bool:
    query = body.get("query") if isinstance(body, dict) else None
    document = parse(query) if isinstance(query, str) else None
    if not isinstance(document, graphql.DocumentNode):
        return False
    operation = graphql.get_operation_ast(document, body.get("operationName"))
    return operation is not None and operation.operation is graphql.OperationType.MUTATION
