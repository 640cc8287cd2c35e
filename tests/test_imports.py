"""The import rule: `online` stands alone, `stream` and `sinks` use only it, `tools` wires them."""

import ast
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MAY_IMPORT = {"online": {"online"}, "stream": {"online", "stream"}, "sinks": {"online", "sinks"}}
OUTSIDE_WORLD = {
    *("asyncio", "concurrent", "datetime", "multiprocessing", "socket", "subprocess"),
    *("threading", "time", "av", "openvino", "zmq"),
}


def imports(source, package):
    """The full name of all that `source` imports, inside functions too."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def is_allowed(folder, name):
    first, second, *_ = *name.split("."), ""
    if first == "steertrack":
        return second in MAY_IMPORT[folder]
    if first in (*MAY_IMPORT, "tools", "tests"):
        return False  # these work in a checkout, and not once installed
    return folder != "online" or first not in OUTSIDE_WORLD


def imports_by_file(sources=None):
    """`sources` maps a path to its text; by default they are the project's."""
    paths = (path for folder in (*MAY_IMPORT, "tools") for path in (ROOT / folder).rglob("*.py"))
    sources = sources or {path.relative_to(ROOT): path.read_bytes() for path in paths}
    return {
        path: list(imports(source, ".".join(("steertrack", *path.parent.parts))))
        for path, source in sources.items()
    }


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_each_folder_imports_only_what_it_may(folder):
    files = imports_by_file().items()
    found = [(path, name) for path, names in files if path.parts[0] == folder for name in names]
    assert found
    assert [(path, name) for path, name in found if not is_allowed(folder, name)] == []


@pytest.mark.parametrize(
    "breach",
    [
        "from ... import sinks",
        "def f(): from ...stream.api import track",
        "import tools",
        "import time",
    ],
)
def test_a_breach_would_be_found(breach):
    (name,) = imports(breach, "steertrack.online.pose")
    assert not is_allowed("online", name)


def circle(sources=None):
    """Modules that import each other in a ring, or None."""
    wanted = {
        ".".join(("steertrack", *path.with_suffix("").parts)).removesuffix(".__init__"): names
        for path, names in imports_by_file(sources).items()
    }
    graph = {
        module: {name if name in wanted else name.rpartition(".")[0] for name in names} - {module}
        for module, names in wanted.items()
    }
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1]
    return None


def test_there_is_no_import_circle():
    assert circle() is None


def test_a_circle_would_be_found_even_through_a_package_or_a_function():
    sources = {
        Path("online/a.py"): "from .parts import name",
        Path("online/parts/__init__.py"): "from . import b",
        Path("online/parts/b.py"): "def f(): import steertrack.online.a",
    }
    assert len(set(circle(sources))) == 3
    assert circle(sources | {Path("online/parts/b.py"): ""}) is None
