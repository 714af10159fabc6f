import json

import pytest

from pipeline.agents import codex
from pipeline.agents.answers import last_block
from pipeline.sandbox import Finished

GOOD = "```review\n[1]\n```\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        pytest.param(f"Prose.\n{GOOD}More prose.", [1], id="among prose"),
        pytest.param(f"{GOOD}```review\n[]\n```", [], id="the last counts"),
        pytest.param(f"{GOOD}```json\n[2]\n```", [1], id="other blocks do not"),
        pytest.param(f"```\nnever closed\n{GOOD}", [1], id="after a stray fence"),
        pytest.param("  ~~~~ Review \r\n[1]\r\n  ~~~~\r\n", [1], id="tildes, case and CRLF"),
        pytest.param('```review\n["```review\\n[]\\n```"]\n```', ["```review\n[]\n```"], id="a fence in a string"),
        pytest.param(f"{GOOD}```review\n[oops]\n```", None, id="malformed"),
        pytest.param(f"{GOOD}```review\n[2]", None, id="cut off"),
        pytest.param(f"{GOOD}```review [2] ```", [2], id="on one line"),
        pytest.param("```review\n[] [2]\n```", None, id="two values"),
        pytest.param("```review\n" + "[" * 100_000, None, id="nested without end"),
        pytest.param(GOOD + "[" * 1000, [1], id="brackets in the prose after it"),
        pytest.param("> ```review\n> []\n> ```", None, id="quoted"),
        pytest.param("```reviewer\n[]\n```", None, id="a longer name"),
    ],
)
def test_last_block(text, expected):
    assert last_block(text, "review") == expected


def test_a_deeply_nested_answer_of_codex_is_no_answer():
    message = {"type": "agent_message", "text": '{"a":' * 600 + "1" + "}" * 600}
    events = [{"type": "item.completed", "item": message}, {"type": "turn.completed"}]
    assert codex.read(Finished(0, "\n".join(map(json.dumps, events)), "")).structured is None
