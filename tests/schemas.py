"""Validators against the GraphQL and REST schemas that GitHub publishes. `.ci/tools` installs those.

Each `*_problems` gives a list of sentences, empty if all is well: `assert log_problems(sim.log) == []`.
"""

import functools
import json
import re
from urllib.parse import parse_qsl, urlsplit

import graphql
import jsonschema

from tests.tools import package

# The description has these path parameters as one segment, though they may hold slashes.
SPANNING = {"path", "ref", "branch", "basehead"}


@functools.cache
def github_graphql():
    introspection = json.loads((package("@octokit/graphql-schema") / "schema.json").read_bytes())
    return graphql.build_client_schema(introspection.get("data", introspection), assume_valid=True)


@functools.cache
def _validated(query):
    try:
        document = graphql.parse(query)
    except graphql.GraphQLSyntaxError as error:
        return None, (error.message,)
    errors = graphql.validate(github_graphql(), document, [*graphql.specified_rules, _PagesAreBounded])
    return document, tuple(error.message for error in errors)


class _PagesAreBounded(graphql.ValidationRule):
    def enter_field(self, node, *_):
        field = self.context.get_field_def()
        selected = node.selection_set.selections if node.selection_set else ()
        lists = any(getattr(item, "name", None) and item.name.value in ("nodes", "edges") for item in selected)
        sizes = [argument.value for argument in node.arguments if argument.name.value in ("first", "last")]
        in_range = all(1 <= int(size.value) <= 100 for size in sizes if isinstance(size, graphql.IntValueNode))
        if field and "first" in field.args and lists and not (len(sizes) == 1 and in_range):
            self.report_error(graphql.GraphQLError(f"`{node.name.value}` needs `first` or `last` in 1..100."))


def query_problems(query, variables=None):
    """Variables are checked when they are given."""
    document, problems = _validated(query)
    if problems or variables is None:
        return list(problems)
    definitions = graphql.get_operation_ast(document).variable_definitions
    coerced = graphql.get_variable_values(github_graphql(), definitions, variables)
    return [error.message for error in coerced] if isinstance(coerced, list) else []


def _allow_null(node):
    """OpenAPI 3.0's `nullable`, in the words of JSON Schema."""
    return {"anyOf": [node, {"type": "null"}]} if node.get("nullable") is True else node


@functools.cache
def github_rest():
    path = package("@octokit/openapi") / "generated" / "api.github.com.json"
    return json.loads(path.read_bytes(), object_hook=_allow_null)


def _follow(node):
    if "$ref" not in node:
        return node
    return functools.reduce(dict.get, node["$ref"].split("/")[1:], github_rest())


@functools.cache
def _templates(method):
    """The most literal first, so that `issues/comments` is not taken for an issue's number."""

    def pattern(template):
        return re.sub(r"\{([\w-]+)\}", lambda name: ".*" if name[1] in SPANNING else "[^/]+", template)

    known = [template for template, item in github_rest()["paths"].items() if method in item]
    known.sort(key=lambda template: -len(re.sub(r"\{.*?\}", "", template)))
    return [(re.compile(pattern(template)), template) for template in known]


def _operation(method, target):
    path = urlsplit(target).path.removeprefix("/api/v3")
    for pattern, template in _templates(method.lower()):
        if pattern.fullmatch(path):
            return github_rest()["paths"][template][method.lower()]
    return None


def _violations(schema, value):
    validator = jsonschema.Draft4Validator({"allOf": [schema], "components": github_rest()["components"]})
    errors = (jsonschema.exceptions.best_match([error]) for error in validator.iter_errors(value))
    return [f"{error.json_path}: {error.message[-200:]}" for error in errors]


def _property_names(schema):
    schema = _follow(schema)
    parts = [part for key in ("oneOf", "anyOf", "allOf") for part in schema.get(key, ())]
    return set(schema.get("properties", ())).union(*map(_property_names, parts))


def request_problems(method, target, body=None):
    """`target` is a path with its query. GitHub ignores unknown parameters; here they are problems."""
    operation = _operation(method, target)
    if not operation:
        return [f"{method} {target}: GitHub has no such route"]
    declared = {one["name"]: one for one in map(_follow, operation.get("parameters", ())) if one["in"] == "query"}
    problems = []
    for name, value in parse_qsl(urlsplit(target).query, keep_blank_values=True):
        if name not in declared:
            problems.append(f"unknown query parameter {name}")
        elif value not in _follow(declared[name]["schema"]).get("enum", [value]):
            problems.append(f"{name} cannot be {value}")
    expected = _follow(operation.get("requestBody", {}))
    schema = expected.get("content", {}).get("application/json", {}).get("schema", {})
    if body or expected.get("required"):
        problems += _violations(schema, body)
    if isinstance(body, dict):
        problems += [f"unknown field {name}" for name in sorted(body.keys() - _property_names(schema))]
    return [f"{method} {target}: {problem}" for problem in problems]


def reply_problems(method, target, status, body):
    """The description lists only some of a route's refusals, so a refusal only has to carry a message."""
    operation = _operation(method, target)
    if not operation:
        problems = ["GitHub has no such route"]
    elif status >= 400 or status == 301:
        problems = [] if isinstance(body, dict) and "message" in body else ["a refusal without a message"]
    elif str(status) not in operation["responses"]:
        problems = [] if status == 304 else ["GitHub does not answer with that status"]
    elif content := _follow(operation["responses"][str(status)]).get("content", {}).get("application/json"):
        problems = _violations(content["schema"], body)
    else:
        problems = [] if body is None else ["GitHub sends no body"]
    return [f"{method} {target} -> {status}: {problem}" for problem in problems]


def log_problems(log, *, tokens=None, replies=True):
    """Checks a simulator's request log, or the part of it that those tokens sent."""
    problems = []
    for line in log:
        request, reply = line.request, line.reply
        if tokens is not None and line.token not in tokens:
            continue
        if request.kind == "graphql":
            problems += query_problems(request.json["query"], request.json.get("variables") or {})
        elif request.kind == "rest":
            problems += request_problems(request.method, request.target, request.json)
            if replies and reply and reply.raw is None and reply.status < 500:
                problems += reply_problems(request.method, request.target, reply.status, reply.json)
    return list(dict.fromkeys(problems))
