import jsonschema
import pytest
from pydantic import BaseModel, Field

from pipeline.agents.strict import strict_schema, without_nulls


class Finding(BaseModel):
    title: str = Field(max_length=80)
    line: int | None = None
    default: bool = False


class Review(BaseModel):
    first: Finding = Field(description="A reference with a description.")
    findings: list[Finding] = []


STRICT = strict_schema(Review.model_json_schema())
FINDING = {"title": "t", "line": None, "default": None}


def test_objects_are_closed_and_optional_properties_may_be_null():
    assert STRICT["properties"]["first"] == {"$ref": "#/$defs/Finding"}
    assert STRICT["$defs"]["Finding"] == {
        "type": "object",
        "properties": {
            "title": {"type": "string"},
            "line": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
            "default": {"anyOf": [{"type": "boolean"}, {"type": "null"}]},
        },
        "required": ["title", "line", "default"],
        "additionalProperties": False,
    }


@pytest.mark.parametrize("findings", [None, [], [FINDING, {"title": "", "line": 0, "default": False}]])
def test_an_answer_to_the_strict_form_answers_the_original(findings):
    answer = {"first": FINDING, "findings": findings}
    jsonschema.validate(answer, STRICT)
    jsonschema.validate(without_nulls(answer), Review.model_json_schema())
