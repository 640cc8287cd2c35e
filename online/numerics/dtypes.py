"""Casts for kernels. Narrow numbers fill more lanes, and an unsigned index is never wrapped round.

They are untyped because numba unifies these types with Python's own, and mypy does not.
"""

from typing import Any

import numpy as np

f32: Any = np.float32
i32: Any = np.int32
u32: Any = np.uint32
