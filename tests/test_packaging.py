"""The wheel needs nothing that it leaves out, and declares just the packages that it imports."""

import re
import tomllib
from importlib.metadata import packages_distributions
from sys import stdlib_module_names

from tests.test_imports import ROOT, imports_by_file

CLONE_ONLY = tuple(f"steertrack.tools.{name}" for name in ("fitting", "research", "synthetic"))
# zoneinfo reads its data where the system has none.
NEVER_IMPORTED = {"tzdata"}


def shipped_imports():
    return {
        name
        for path, names in imports_by_file().items()
        if not ".".join(("steertrack", *path.parts)).startswith(CLONE_ONLY)
        for name in names
    }


def plain(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


def test_nothing_in_the_wheel_imports_what_stays_in_the_clone():
    assert not [name for name in shipped_imports() if name.startswith(CLONE_ONLY)]


def test_the_dependencies_are_those_that_the_wheel_imports():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    modules = {name.partition(".")[0] for name in shipped_imports()}
    modules -= {*stdlib_module_names, "steertrack", "ray"}  # Ray is the extra `fleet`
    providers = packages_distributions()
    needed = {plain(providers[module][0]) for module in modules}
    assert needed | NEVER_IMPORTED == set(map(plain, project["dependencies"]))
