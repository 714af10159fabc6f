"""How a gate is disabled.

A mark stands for the longest statement, argument or element that starts on its line. The *value* of that is the test of
an `if`, what is assigned, returned or passed, or else the thing itself. With `operand = N`, it is the Nth operand of
the value's outermost `and` or `or`. A row's `disable` is one of these:

    drop        The statement, argument or element is left out.
    bypass      The value, a call, gives way to its last argument. Or, a comprehension, it loses its `if`.
    boundary    In the value's outermost comparison, `<` and `<=` change places, as do `>` and `>=`.
    False, []   Any other expression takes the place of the value, and a statement that of the statement.

In a template, `disable` takes the place of the word before the mark.
"""

import ast
import re

_ACROSS_THE_BOUNDARY = {ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt}


def in_python(source, line, disable, operand=None):
    """The source without the gate on that line. Raises ValueError if it cannot be disabled so, or nothing changes."""
    tree = ast.parse(source)
    intact = ast.dump(tree)
    starting = [n for n in ast.walk(tree) if isinstance(n, ast.stmt | ast.expr | ast.keyword) and n.lineno == line]
    if not starting:
        raise ValueError("Nothing starts on the line of its mark.")
    marked = max(starting, key=lambda node: (node.end_lineno, node.end_col_offset))
    _Swap(*_change(marked, disable, operand)).visit(tree)
    try:
        compile(ast.fix_missing_locations(tree), "<disabled>", "exec")
    except (SyntaxError, TypeError) as error:
        raise ValueError(f"`{disable}` does not fit there: {error}") from None
    if ast.dump(tree) == intact:
        raise ValueError("It changes nothing.")
    return ast.unparse(tree)


def in_template(source, line, disable):
    lines = source.split("\n")
    lines[line - 1] = re.sub(r"\w+(?=\{# gate:)", disable, lines[line - 1])
    if lines == source.split("\n"):
        raise ValueError("It changes nothing.")
    return "\n".join(lines)


def _change(marked, disable, operand):
    """The node to take out, and the one to put in its place."""
    if disable == "drop":
        return marked, ast.Pass() if isinstance(marked, ast.stmt) else None
    if disable == "bypass":
        return _bypass(_value(marked, operand))
    if disable == "boundary":
        sign = _outermost(ast.Compare, _value(marked, operand))
        moved = [_ACROSS_THE_BOUNDARY.get(type(op), type(op))() for op in sign.ops]
        return sign, ast.Compare(sign.left, moved, sign.comparators)
    [new] = ast.parse(disable).body
    return (_value(marked, operand), new.value) if isinstance(new, ast.Expr) else (marked, new)


def _value(marked, operand):
    match marked:
        case ast.If(test=value) | ast.Assign(value=value) | ast.Return(value=value) | ast.keyword(value=value):
            pass
        case _:
            value = marked
    if operand is None:
        return value
    operands = _outermost(ast.BoolOp, value).values
    if not 1 <= operand <= len(operands):
        raise ValueError(f"It has no operand {operand}.")
    return operands[operand - 1]


def _bypass(value):
    match value:
        case ast.Call(args=[*_, last]):
            return value, last
        case ast.ListComp(generators=[loop]) | ast.GeneratorExp(generators=[loop]):
            return loop, ast.comprehension(loop.target, loop.iter, [], loop.is_async)
    raise ValueError("It has no call or comprehension to bypass.")


def _outermost(kind, value):
    for node in ast.walk(value):
        if isinstance(node, kind):
            return node
    raise ValueError(f"It has no {kind.__name__}.")


class _Swap(ast.NodeTransformer):
    def __init__(self, old, new):
        self.old, self.new = old, new

    def visit(self, node):
        return self.new if node is self.old else self.generic_visit(node)
