"""Each piece of the tracks' state has one writer: the object that holds it."""

import ast
from pathlib import Path

import pytest

IDENTITY = Path(__file__).parents[3] / "online/identity"


def foreign_writes(source):
    """Assignments to an attribute, or into one, of anything but `self`."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store):
            target = node
            while isinstance(target, ast.Subscript):
                target = target.value
            if isinstance(target, ast.Attribute) and ast.unparse(target.value) != "self":
                yield ast.unparse(node)


def test_no_module_assigns_to_the_columns_of_another_object():
    found = {path.name: list(foreign_writes(path.read_bytes())) for path in IDENTITY.glob("*.py")}
    assert "table.py" in found
    assert {name: writes for name, writes in found.items() if writes} == {}


@pytest.mark.parametrize(
    ("source", "count"),
    [
        ("table.seen.hits[rows] += 1", 1),
        ("self._table.rows = rows", 1),
        ("a, seen.missing[rows][0] = 1, 2", 1),
        ("self.hits[table.rows] = own[0] = table.seen.hits", 0),
    ],
)
def test_such_a_write_would_be_found(source, count):
    assert len(list(foreign_writes(source))) == count
