import ast
from pathlib import Path

import pytest

import pipeline.messages

SOURCE = Path(pipeline.messages.__file__).parent
# The card's snapshots are whole stories, in tests/stages/pull. Escaping holds no wording.
MODULES = sorted({file.stem for file in SOURCE.glob("*.py")} - {"__init__", "card", "escape"})


def public_names(source):
    for node in ast.parse(source).body:
        names = [node.name] if isinstance(node, ast.FunctionDef) else []
        if isinstance(node, ast.Assign | ast.AnnAssign) and not isinstance(getattr(node.value, "value", None), int):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            names = [name.id for target in targets for name in ast.walk(target) if isinstance(name, ast.Name)]
        yield from (name for name in names if not name.startswith("_"))


def without_snapshot(module, source, tests):
    compared = (node for node in ast.walk(ast.parse(tests)) if isinstance(node, ast.Compare))
    shown = (node.left for node in compared if ast.unparse(node.comparators[0]).startswith("snapshot("))
    named = {ast.unparse(node) for left in shown for node in ast.walk(left) if isinstance(node, ast.Attribute)}
    return [name for name in public_names(source) if f"{module}.{name}" not in named]


@pytest.mark.parametrize("module", MODULES)
def test_every_message_has_a_snapshot(module):
    tests = Path(__file__).with_name(f"test_{module}.py").read_text("utf-8")
    assert without_snapshot(module, (SOURCE / f"{module}.py").read_text("utf-8"), tests) == []


def test_the_guard_finds_what_has_none():
    source = "A = 'a'\nB: str = 'b'\nROOM = 5\n_C = 'c'\ndef d(): ...\ndef e(): ..."
    assert without_snapshot("m", source, "assert m.A == snapshot('a')\nassert m.d() == 'd'") == ["B", "d", "e"]
