"""Getting the tracker's kernels ready. At a first start, several processes compile them.

numba compiles one kernel at a time in a process, and learns its types from a call. So the kernels
and their types are listed in a file, and helper processes share the list and fill the cache. The
warm-up then loads them, and compiles whatever the helpers did not.
"""

import gc
import json
import logging
import os
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from steertrack import online
from steertrack.online import Extras, Settings
from steertrack.online.warmup import FEATURES, warm_up

from .networks import cache_directory, default_threads

KERNEL_LIST = Path(__file__).with_name("kernels.json")
"""Written by `python -m tools.research.kernel_list`."""
MAX_HELPERS = 4
HELPER_BYTES = 500 << 20
PROGRESS_INTERVAL = 4.0

log = logging.getLogger("steertrack")
_in_background = threading.Lock()


class Kernel(NamedTuple):
    size: int
    """Kilobytes once compiled: a guide to how long that takes."""
    feature: str | None
    """Which of `FEATURES` needs it; None if every run does."""
    name: str
    arguments: list[Any]

    def resolve(self) -> tuple[Any, tuple[Any, ...]]:
        """Its numba dispatcher and signature."""
        from steertrack.online.numerics.signatures import find, rebuild

        return find(self.name), tuple(map(rebuild, self.arguments))


def features_for(settings: Settings, poses: bool, masks: bool, stereo: bool) -> set[str]:
    used = zip(FEATURES, (poses, masks, stereo, settings.motion_only), strict=True)
    return {feature for feature, wanted in used if wanted}


def listed_kernels() -> list[Kernel]:
    """The largest first."""
    return [Kernel(*row) for row in json.loads(KERNEL_LIST.read_bytes())]


def load_kernels(features: Collection[str] = FEATURES, *, masks_later: bool = False) -> None:
    """Load or compile the kernels for `features`, so that no live frame has to wait for them.

    `masks_later` is for masks that nobody wants yet. Their kernels are a third of all: they are
    loaded now if they are cached, and otherwise compiled in the background.
    """
    if not os.access(Path(online.__file__).parent, os.W_OK):
        os.environ.setdefault("NUMBA_CACHE_DIR", str(cache_directory() / "kernels"))
    everything = {*features, "masks"} if masks_later else features
    missing = [
        each
        for each in listed_kernels()
        if each.feature in (None, *everything) and _is_missing(each)
    ]
    later = [each for each in missing if each.feature not in (None, *features)]
    compile_in_helpers([each for each in missing if each not in later])
    warm_up(online.Tracker, features if later else everything)

    def finish() -> None:
        try:
            compile_in_helpers(later, "the kernels for masks")
            warm_up(online.Tracker, everything)
        finally:
            _in_background.release()

    if later and _in_background.acquire(blocking=False):
        threading.Thread(target=finish, name="kernels", daemon=True).start()


def without_waiting(extras: Extras) -> Extras:
    """What a live frame can have of `extras` while the masks' kernels are still being compiled."""
    return Extras(trails=extras.trails) if _in_background.locked() else extras


def _is_missing(kernel: Kernel) -> bool:
    from steertrack.online.numerics.jit import awaits_caching

    try:
        return awaits_caching(*kernel.resolve())
    except ImportError, AttributeError, TypeError:  # the list is older than the source
        return False


def compile_in_helpers(kernels: list[Kernel], what: str = "kernels") -> None:
    waiting, done = deque(kernels), list[Kernel]()
    room = max(1, psutil.virtual_memory().available // HELPER_BYTES)
    count = min(default_threads(), MAX_HELPERS, room, len(kernels))
    # Large kernels call each other, so one helper takes those and the others start with the small.
    helpers = [
        threading.Thread(
            target=_feed_helper,
            args=(waiting.pop if number else waiting.popleft, done),
            daemon=True,
        )
        for number in range(count)
    ]
    for helper in helpers:
        helper.start()
    for helper in helpers:
        helper.join(PROGRESS_INTERVAL)
        while helper.is_alive():
            share = sum(each.size for each in done) / sum(each.size for each in kernels)
            log.info("Compiling %s, at this start only: %.0f%%", what, 100 * share)
            helper.join(PROGRESS_INTERVAL)


def _feed_helper(take: Callable[[], Kernel], done: list[Kernel]) -> None:
    # Not multiprocessing, which would run the caller's main script again.
    command = [sys.executable, "-P", "-c", f"import {__name__} as kernels; kernels.serve()"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
    with (
        suppress(OSError, IndexError),  # the helper has gone, or the work has
        subprocess.Popen(
            command, env=environment, stdin=pipe, stdout=pipe, stderr=nowhere
        ) as helper,
    ):
        assert helper.stdin and helper.stdout
        while True:
            kernel = take()
            helper.stdin.write(json.dumps(kernel).encode() + b"\n")
            helper.stdin.flush()
            if not helper.stdout.readline():
                return
            done.append(kernel)


def serve() -> None:
    """A helper process: compile each line's kernel into the cache, and answer with a line."""
    gc.set_threshold(200_000)  # the compiler makes millions of objects, and keeps most
    for line in sys.stdin:
        with suppress(Exception):  # the warm-up will meet the error again, and show it
            dispatcher, signature = Kernel(*json.loads(line)).resolve()
            dispatcher.compile(signature)
        print(flush=True)
    os._exit(0)  # freeing all that takes a second
