"""How many cores this process may use, in a container too."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath


def default_threads() -> int:
    """The cores that this process may run on, or its CPU quota if that is less."""
    if sys.platform != "linux":
        return os.cpu_count() or 1
    return min([len(os.sched_getaffinity(0)), *map(math.ceil, cpu_quotas())])


def cpu_quotas(root: Path = Path("/")) -> Iterator[float]:
    """The limits, in cores, of the process's control groups and their parents, version 1 or 2."""
    try:
        memberships = (root / "proc/self/cgroup").read_text("utf-8").splitlines()
    except OSError:
        return
    for line in memberships:
        _, controllers, name = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        mount = root / "sys/fs/cgroup" / ("cpu" if controllers else "")
        files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
        group = PurePosixPath(name.lstrip("/"))
        # A container sees its own group at the top of the mount, whatever the group is called.
        for folder in (group, *group.parents):
            with suppress(OSError, ValueError):  # no such group, or a quota of "max"
                text = " ".join((mount / folder / file).read_text("utf-8") for file in files)
                quota, period = map(int, text.split())
                if quota > 0:
                    yield quota / period
