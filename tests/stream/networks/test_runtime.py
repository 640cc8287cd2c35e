"""Failed runs, devices, threads and memory."""

import subprocess
import sys

import numpy as np
import pytest

from steertrack.online import InputError
from steertrack.stream.networks import cores, default_threads, detr, load_detector, runtime
from steertrack.stream.networks.runtime import (
    Hardware,
    Network,
    compiler,
    constant,
    ops,
    ov,
    shape_compiler,
)
from steertrack.stream.reader import read_frames
from tests import needs

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def run_python(code, *arguments):
    return subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True
    )


@pytest.mark.parametrize("team", [1, 2])
def test_a_failed_run_raises_and_the_next_one_is_sound(team):
    x = ops.parameter([-1], ov.Type.f32)
    square = ov.Model([ops.relu(ops.reshape(ops.relu(x), [2, 2], False))], [x])
    hardware = Hardware(threads=team, team=team)
    network = Network(compiler(square, hardware), hardware)

    def total(count, value):
        with network.run(np.full(count, value, np.float32)) as (output,):
            return output.sum()

    assert total(4, 1) == 4
    with pytest.raises(RuntimeError, match="reshape"):
        total(5, 2)
    assert total(4, 3) == 12


def test_recurring_shapes_keep_a_bounded_number_of_graphs(monkeypatch):
    monkeypatch.setattr(runtime, "MAX_SHAPES", 2)
    x, compiled = ops.parameter([-1], ov.Type.f32), []
    compile_copy = compiler(ov.Model([ops.negative(x)], [x]), Hardware())
    network = Network(lambda shapes: compiled.append(shapes[0][0]) or compile_copy(shapes))
    for count in (1, 2, 1, 3, 1, 2):
        with network.run(np.ones(count, np.float32), recurring=True) as (output,):
            assert output.sum() == -count
    assert compiled == [1, 2, 3, 2]


def test_an_absent_device_is_refused_with_those_that_are_present():
    with pytest.raises(InputError, match=r"no device 'GPU\.9'; OpenVINO finds CPU"):
        load_detector("yolox-s", device="gpu.9")


def test_another_device_gets_graphs_of_fixed_shapes_and_finds_the_same(tmp_path, monkeypatch):
    """OpenVINO's AUTO device stands in for a GPU or an NPU."""
    monkeypatch.setenv("STEERTRACK_CACHE", str(tmp_path))
    frame = next(read_frames(needs.shared("clips/TUD-Stadtmitte/video.mp4")))
    nano, tile = str(needs.shared("models/yolox_nano.onnx")), (300, 40, 640, 360)
    expected = load_detector(nano).detect(frame, tile)
    compile_graph, compiled = runtime.compile_graph, []

    def watched(model, hardware, exact):
        compiled.append((hardware.device, model.is_dynamic()))
        return compile_graph(model, hardware, exact=exact)

    monkeypatch.setattr(runtime, "compile_graph", watched)
    found = load_detector(nano, device="auto:cpu").detect(frame, tile)
    assert set(compiled) == {("AUTO:CPU", False)}
    np.testing.assert_allclose(found.scores[:3], expected.scores[:3], atol=0.02)


@pytest.mark.parametrize(("machine", "integers"), [("x86_64", True), ("aarch64", False)])
def test_detr_uses_int8_on_x86_only(monkeypatch, machine, integers):
    class Built(Exception):
        pass

    def graph(_, ranges):
        raise Built(ranges is not None)

    monkeypatch.setattr("platform.machine", lambda: machine)
    monkeypatch.setattr(detr, "load_file", str)
    monkeypatch.setattr(detr, "DetrGraph", graph)
    monkeypatch.setattr(detr, "cached_compiler", lambda name, build, *_: build())
    with pytest.raises(Built, match=str(integers)):
        detr.Detr("weights")


@pytest.mark.parametrize(
    ("groups", "files", "quotas"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, [1.5]),
        ("0::/", {"cpu.max": "max 100000"}, []),
        ("0::/a/b", {"a/b/cpu.max": "max 100000", "a/cpu.max": "50000 100000"}, [0.5]),
        ("3:cpuset:/\n2:cpu,cpuacct:/docker/1", {"cpu/cpu.cfs_quota_us": "200000"}, [2]),
        ("2:cpu:/", {"cpu/cpu.cfs_quota_us": "-1"}, []),
    ],
)
def test_quotas_are_read_from_both_versions_of_control_groups(tmp_path, groups, files, quotas):
    files = files | {"cpu/cpu.cfs_period_us": "100000", "../../../proc/self/cgroup": groups}
    for name, text in files.items():
        path = (tmp_path / "sys/fs/cgroup" / name).resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text + "\n")
    assert list(cores.cpu_quotas(tmp_path)) == quotas


@on_linux
@pytest.mark.parametrize(("quotas", "threads"), [([], 64), ([100], 64), ([8, 1.5], 2), ([0.1], 1)])
def test_the_default_threads_keep_to_the_quota(monkeypatch, quotas, threads):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64))
    monkeypatch.setattr(cores, "cpu_quotas", lambda: quotas)
    assert default_threads() == threads


PRIORITIES = """
import os, sys, cv2, numpy as np
from steertrack.online.frames.images import frame_from_image
from steertrack.stream.plans import SharedNetworks

cv2.setNumThreads(1)
frame = frame_from_image(np.zeros((90, 160, 3), np.uint8), 1, 0)
before = set(os.listdir("/proc/self/task"))
networks = SharedNetworks(threads=2)
plan = networks.plan(sys.argv[1], None, None, False, ["person"])
networks.workers.submit("camera", "detect", plan.detector.detect, frame).result()
started = set(os.listdir("/proc/self/task")) - before
print(os.nice(0), *(os.getpriority(os.PRIO_PROCESS, int(each)) for each in started))
"""


@on_linux
def test_the_helper_threads_of_openvino_have_the_workers_priority():
    run = run_python(PRIORITIES, needs.shared("models/yolox_nano.onnx"))
    ours, *theirs = map(int, run.stdout.split())
    assert len(theirs) > 2
    assert set(theirs) == {min(ours + 3, 19)}


def test_a_detector_from_the_cache_finds_the_same_and_other_weights_miss_it(tmp_path, monkeypatch):
    monkeypatch.setenv("STEERTRACK_CACHE", str(tmp_path))
    source, ones = tmp_path / "model.xml", np.ones((1, 3), np.float32)
    source.touch()

    def run(weight):
        x = ops.parameter([1, -1], np.float32)
        model = ov.Model([ops.multiply(x, constant(weight))], [x])
        return shape_compiler(model, Hardware(), source, True)((ones.shape,))(ones)[0].sum()

    assert [run(2), run(2), run(5)] == [6, 6, 15]
    assert len(list(tmp_path.glob("compiled/*"))) == 2


LOW_MEMORY = """
import os, resource, sys, psutil
from steertrack.stream.networks import exported, load_detector

limit = psutil.Process().memory_info().vms + (int(sys.argv[2]) << 20)
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
try:
    load_detector(sys.argv[1])
except Exception as error:
    print(type(error).__name__, error, flush=True)
os._exit(0)
"""


@on_linux
@pytest.mark.parametrize("megabytes", [8, 60])
def test_low_memory_is_not_blamed_on_the_model(megabytes):
    run = run_python(LOW_MEMORY, needs.shared("models/yolox_nano.onnx"), megabytes)
    assert run.stdout.strip() == "OSError there is too little memory to load the detector"
