"""Which packages the wheel holds. All else is in pyproject.toml, which cannot express this."""

from setuptools import find_namespace_packages, setup

FOLDERS = ["online", "sinks", "stream", "tools"]
CLONE_ONLY = ["tools.fitting", "tools.research", "tools.synthetic"]

if __name__ == "__main__":
    found = find_namespace_packages(
        include=[*FOLDERS, *(f"{folder}.*" for folder in FOLDERS)],
        exclude=[f"{package}*" for package in CLONE_ONLY],
    )
    setup(
        packages=[f"steertrack.{package}" for package in found],
        package_dir={f"steertrack.{folder}": folder for folder in FOLDERS},
    )
