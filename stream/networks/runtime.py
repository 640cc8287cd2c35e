"""OpenVINO, kept silent and to the threads that it is given. Other modules take it from here."""

import hashlib
import io
import re
import sys
import threading
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from steertrack.online.types import InputError

from .cache import cache_directory, written_whole

# Importing openvino sends usage statistics unless this package cannot be imported.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino as ov  # noqa: E402
from openvino import opset13 as ops  # noqa: E402

__all__ = ["Hardware", "Network", "compile_graph", "constant", "core", "ops", "ov"]

core = ov.Core()

KEPT_VERSIONS, KEPT_BYTES = 4, 200 << 20
"""Compiled graphs of one name stay on disk up to this many, and more while they fit in this."""
MAX_SHAPES = 16
"""The most input shapes for which one network keeps a compiled graph."""

Shapes = tuple[tuple[int, ...], ...]
"""The shape of each input."""
Compiler = Callable[[Shapes | None], ov.CompiledModel]
"""Makes a copy of a graph for these shapes, or with None for any."""


@dataclass(frozen=True, slots=True)
class Hardware:
    """Where a network runs: up to `threads` threads work on it, `team` of them on each run."""

    device: str = "CPU"
    threads: int = 1
    team: int = 1

    def __post_init__(self) -> None:
        if self.device == "CPU":
            return  # listing the devices would load every driver
        present = core.available_devices
        known = {*present, *(name.partition(".")[0] for name in present)}
        named = re.sub(r"^AUTO(:|$)", "", self.device)
        if self.device != "AUTO" and not set(named.split(",")) <= known:
            raise InputError(
                f"there is no device {self.device!r}; OpenVINO finds {', '.join(present)}"
            )

    def options(self, exact: bool = False) -> dict[str, Any]:
        if self.device != "CPU":
            return {"PERFORMANCE_HINT": "LATENCY", "CACHE_DIR": str(cache_directory() / "compiled")}
        return {
            # One stream of one thread would swallow a failed run's error, return the previous
            # output, and crash at the next run. With no stream, the caller runs the graph itself.
            "NUM_STREAMS": 0 if self.team == 1 else 1,
            "INFERENCE_NUM_THREADS": self.team,
            "ENABLE_CPU_PINNING": False,
            # Each input size compiles some 4 MB of kernels, and by default thousands are kept.
            "CPU_RUNTIME_CACHE_CAPACITY": 500,
        } | ({"INFERENCE_PRECISION_HINT": "f32"} if exact else {})


ONE_THREAD = Hardware()


class Network:
    """A graph that several threads may run at once. Copies of it are compiled when first needed."""

    def __init__(self, compile_copy: Compiler, hardware: Hardware = ONE_THREAD) -> None:
        self._compile, self._on_cpu = compile_copy, hardware.device == "CPU"
        self._turns = threading.Semaphore(max(1, hardware.threads // hardware.team))
        self._idle: dict[Shapes | None, list[ov.InferRequest]] = {}
        self._lock = threading.Lock()

    def prepare(self, *shapes: tuple[int, ...]) -> None:
        """Compile now for inputs of these shapes, so that the first run need not."""
        key = None if self._on_cpu else shapes
        self._put_back(key, self._take(key))

    @contextmanager
    def run(self, *inputs: np.ndarray, recurring: bool = False) -> Iterator[tuple[np.ndarray, ...]]:
        """Give the outputs as views, which are valid inside the `with` block only.

        `recurring` shapes get a graph of their own: it runs faster, and a shared graph spends
        milliseconds on each change of shape. Off the CPU all shapes do, as NPUs take no others.
        """
        key = tuple(each.shape for each in inputs) if recurring or not self._on_cpu else None
        with self._turns:
            request = self._take(key)
            yield request.infer(list(inputs), share_inputs=True, share_outputs=True).to_tuple()
            self._put_back(key, request)  # not after a failure, which later runs would repeat

    def _take(self, key: Shapes | None) -> ov.InferRequest:
        with self._lock:
            if self._idle.get(key):
                return self._idle[key].pop()
        return self._compile(key).create_infer_request()

    def _put_back(self, key: Shapes | None, request: ov.InferRequest) -> None:
        with self._lock:
            self._idle[key] = [*self._idle.pop(key, ()), request]
            if len(self._idle) > MAX_SHAPES:
                del self._idle[next(iter(self._idle))]  # the one used longest ago


def constant(value: np.ndarray | float) -> ov.Node:
    return ops.constant(np.asarray(value, np.float32, order="C"))


def compile_graph(
    model: ov.Model, hardware: Hardware = ONE_THREAD, *, exact: bool = False
) -> ov.CompiledModel:
    """`exact` keeps to 32-bit floats on processors that would otherwise use 16."""
    return core.compile_model(model, hardware.device, hardware.options(exact))


def compiler(model: ov.Model, hardware: Hardware, *, exact: bool = False) -> Compiler:
    return lambda shapes: compile_graph(_reshaped(model, shapes), hardware, exact=exact)


def shape_compiler(model: ov.Model, hardware: Hardware, source: Path, exact: bool) -> Compiler:
    """For a graph from `source` that runs at many sizes. Loading one takes a quarter as long."""
    if hardware.device != "CPU":
        return compiler(model, hardware, exact=exact)
    content = hashlib.sha256(source.read_bytes())
    for node in model.get_ordered_ops():
        is_constant = node.get_type_name() == "Constant"
        content.update(node.data.tobytes() if is_constant else repr(node.get_attributes()).encode())

    def copy(shapes: Shapes | None) -> ov.CompiledModel:
        recipe = [content.digest(), repr((shapes, exact)).encode()]
        return _cached("detector", partial(_reshaped, model, shapes), recipe, hardware, exact)(None)

    return copy


def _reshaped(model: ov.Model, shapes: Shapes | None) -> ov.Model:
    copy = model.clone()
    if shapes and copy.is_dynamic():
        copy.reshape({number: list(shape) for number, shape in enumerate(shapes)})
    return copy


def cached_compiler(
    name: str, build: Callable[[], ov.Model], recipe: Sequence[Path], hardware: Hardware
) -> Compiler:
    """Copies of a graph that share its weights.

    The graph is compiled once per processor, OpenVINO version and content of the `recipe` files.
    """
    if hardware.device != "CPU":
        return compiler(build(), hardware)
    return _cached(name, build, [path.read_bytes() for path in recipe], hardware, False)


def _cached(
    name: str, build: Callable[[], ov.Model], recipe: list[bytes], hardware: Hardware, exact: bool
) -> Compiler:
    facts = [core.get_property("CPU", p) for p in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")]
    key = hashlib.sha256(repr((facts, ov.__version__, *recipe)).encode())
    path = cache_directory() / "compiled" / f"{name}-{key.hexdigest()[:16]}.zip"
    try:
        # The zip file is there for its checksum: a damaged graph would run, and be wrong.
        with zipfile.ZipFile(path) as archive:
            compiled = archive.read(name)
    except OSError, KeyError, zipfile.BadZipFile:
        exported = io.BytesIO()
        compile_graph(build(), exact=exact).export_model(exported)
        compiled = exported.getvalue()
        with suppress(OSError):  # without a writable cache, every start compiles
            _keep(path, name, compiled)
    shared = ov.Tensor(np.frombuffer(compiled, np.uint8))
    return lambda _: core.import_model(shared, "CPU", hardware.options(exact))


def _keep(path: Path, name: str, compiled: bytes) -> None:
    with written_whole(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        archive.writestr(name, compiled)
    versions = sorted(path.parent.glob(f"{name}-*.zip"), key=lambda each: each.stat().st_mtime)
    room = KEPT_BYTES
    for newer, version in enumerate(reversed(versions)):
        room -= version.stat().st_size
        if room < 0 and newer >= KEPT_VERSIONS:
            version.unlink()
