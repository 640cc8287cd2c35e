"""List the kernels that the warm-up calls, after one was added or its arguments changed.

python -m tools.research.kernel_list > kernels.json && mv kernels.json stream/
"""

import gc
import json
from typing import Any

from numba.core.registry import CPUDispatcher

from steertrack.online import Tracker
from steertrack.online.numerics.signatures import describe
from steertrack.online.warmup import FEATURES, warm_up
from steertrack.stream.kernels import Kernel, load_kernels


def called_kernels() -> list[Kernel]:
    """Needs a new process and a full cache: then kernels that only other kernels call stay out."""
    found: dict[object, Kernel] = {}
    for count, feature in enumerate((None, *FEATURES)):
        warm_up(Tracker, FEATURES[:count])
        dispatchers: list[Any] = [each for each in gc.get_objects() if type(each) is CPUDispatcher]
        for each in dispatchers:
            if each.__module__.startswith("steertrack."):
                name = f"{each.__module__}:{each.__name__}"
                for types in each.signatures:
                    size = each._cache.path(types, each.targetctx.codegen()).stat().st_size >> 10
                    kernel = Kernel(size, feature, name, list(map(describe, types)))
                    found.setdefault((name, types), kernel)
    return sorted(found.values(), key=lambda kernel: (-kernel.size, kernel.name))


if __name__ == "__main__":
    from multiprocessing import get_context

    filler = get_context("spawn").Process(target=load_kernels)
    filler.start()
    filler.join()
    print("[\n" + ",\n".join(map(json.dumps, called_kernels())) + "\n]")
