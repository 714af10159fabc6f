"""Each way to disable a gate, on a line or two of code."""

import ast

import pytest

from tests.gates.disabling import in_python, in_template


def disabled(body, disable, operand=None):
    """A function with this body, without the gate that `#` marks."""
    source = f"def f():\n {body}"
    return in_python(source, source[: source.index("#")].count("\n") + 1, disable, operand)


@pytest.mark.parametrize(
    ("body", "disable", "operand", "expected"),
    [
        ("if a: #\n  b", "False", None, "if False: b"),
        ("if a: b\n elif c: #\n  d", "True", None, "if a: b\n elif True: d"),
        ("if a or (b and c): #\n  d", "False", 2, "if a or False: d"),
        ("return bool(a or b) #", "None", 1, "return bool(None or b)"),
        ("a = b #", "[]", None, "a = []"),
        ("g(\n a=b, #\n)", "[]", None, "g(a=[])"),
        ("{\n 'a': b, #\n}", "''", None, "{'a': ''}"),
        ("raise a #", "return []", None, "return []"),
        ("g(a) #", "drop", None, "pass"),
        ("g(\n a=b, #\n c=d)", "drop", None, "g(c=d)"),
        ("(\n (a, b), #\n c)", "drop", None, "(c,)"),
        ("a = filter(b, c) #", "bypass", None, "a = c"),
        ("return [a for a in b if c] #", "bypass", None, "return [a for a in b]"),
        ("if any(a <= b for a in c): #\n  d", "boundary", None, "if any(a < b for a in c): d"),
        ("return a > b #", "boundary", None, "return a >= b"),
    ],
)
def test_only_what_is_marked_changes(body, disable, operand, expected):
    assert disabled(body, disable, operand) == ast.unparse(ast.parse(f"def f():\n {expected}"))


@pytest.mark.parametrize(
    ("body", "disable", "operand", "why"),
    [
        ("g(a,\n ) #", "drop", None, "Nothing starts"),
        ("return True #", "True", None, "changes nothing"),
        ("return a == b #", "boundary", None, "changes nothing"),
        ("return a #", "bypass", None, "no call or comprehension"),
        ("return a #", "True", 1, "no BoolOp"),
        ("return a or b #", "True", 3, "no operand 3"),
        ("raise a #", "True", None, "does not fit"),
    ],
)
def test_a_way_that_does_not_fit_is_refused(body, disable, operand, why):
    with pytest.raises(ValueError, match=why):
        disabled(body, disable, operand)


def test_in_a_template_the_word_before_the_mark_changes():
    source = "a: read\nb: read{# gate: b +#}\n"
    assert in_template(source, 2, "write") == "a: read\nb: write{# gate: b +#}\n"
    with pytest.raises(ValueError, match="changes nothing"):
        in_template(source, 2, "read")
