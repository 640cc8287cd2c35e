"""Reading an exported detector, ONNX or OpenVINO IR: its graph, class names and input size."""

import ast
from pathlib import Path

import numpy as np
import yaml

from steertrack.online.types import InputError

from .crops import STRIDE
from .runtime import compile_graph, core, ops, ov

DEFAULT_SIDE = 640
MAX_SIDE = 4096
MAX_METADATA_BYTES = 1 << 20
METADATA_KEYS = ("names", "imgsz", "task", "head")

Size = tuple[int, int]
"""Height and width."""


class ModelFile:
    """`graph` has one input, a picture as [1, 3, height, width]."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.graph_file = graph_file = _graph_file(path)
        self.graph = _read(graph_file)
        self._ports = f"takes {_shapes(self.graph.inputs)} and gives {_shapes(self.graph.outputs)}"
        self.metadata = _metadata(self.graph, graph_file)
        self.names = _names(self.metadata, path)
        pictures = [each for each in self.graph.get_parameters() if not _is_target_size(each)]
        if len(pictures) != 1:
            raise self.unknown()
        self.size = self._input_size(pictures[0].partial_shape)
        for each in filter(_is_target_size, self.graph.get_parameters()):
            # The graph scales its boxes to this width and height: have them in the input's pixels.
            size = ops.constant(np.array([self.size[::-1]]), each.element_type)
            each.output(0).replace(size.output(0))
            self.graph.remove_parameter(each)

    def at(self, size: Size) -> ov.Model | None:
        """A copy of the graph for one input size, or None if it cannot take that size."""
        copy = self.graph.clone()
        try:
            copy.reshape([1, 3, *size])
        except RuntimeError:
            return None
        return copy

    def run_on_grey(self, size: Size) -> np.ndarray | None:
        """The first output for a blank picture, or None if the graph cannot take that size."""
        copy = self.at(size)
        if copy is None:
            return None
        grey = np.full((1, 3, *size), 0.5, copy.input().element_type.to_dtype())
        return compile_graph(copy, exact=True)(grey)[0]

    def unknown(self, hint: str = "") -> InputError:
        hint = hint or "expected an export of YOLOX, Ultralytics, RT-DETR, D-FINE or RF-DETR"
        return InputError(f"{self.path} is not a known detector: it {self._ports}; {hint}")

    def _input_size(self, shape: ov.PartialShape) -> Size:
        if not shape.compatible(ov.PartialShape([1, 3, -1, -1])):
            raise self.unknown("expected one picture, as [1,3,height,width]")
        if shape.rank.is_static and shape[2].is_static and shape[3].is_static:
            sides = [shape[2].get_length(), shape[3].get_length()]
        else:
            stated = self.metadata.get("imgsz", "").strip("[]()").split(",")
            sides = [int(side) for side in stated if side.strip().isdecimal()] or [DEFAULT_SIDE]
        if not STRIDE <= min(sides) <= max(sides) <= MAX_SIDE:
            raise InputError(
                f"{self.path} takes {sides} pixels; sides must be {STRIDE} to {MAX_SIDE}"
            )
        return sides[0], sides[-1]


def _graph_file(path: Path) -> Path:
    if not path.is_dir():
        return path
    graphs = [each for each in path.glob("*.xml") if not each.name.startswith(".")]
    if len(graphs) != 1:
        raise InputError(
            f"{path} holds {len(graphs)} .xml files; name an ONNX file, or an OpenVINO model's "
            "folder or .xml file"
        )
    return graphs[0]


def _read(path: Path) -> ov.Model:
    kind = {".onnx": "ONNX", ".xml": "IR"}.get(path.suffix.lower())
    if kind is None:
        raise InputError(f"{path} is not an .onnx or .xml file; export the detector to ONNX")
    parts = [path, path.with_suffix(".bin")] if kind == "IR" else [path]
    for part in parts:
        if not part.is_file():
            raise InputError(f"{part} is missing; it holds the weights of {path.name}")
        part.open("rb").close()  # OpenVINO would not say that the file is unreadable
    try:
        return core.read_model(*parts)
    except RuntimeError as error:
        raise InputError(f"{path} is not an {kind} model that OpenVINO can read") from error


def _metadata(graph: ov.Model, path: Path) -> dict[str, str]:
    """Ultralytics writes it into an ONNX file, and for IR into a YAML file beside the graph."""
    found = {
        key: graph.get_rt_info(["framework", key]).astype(str)
        for key in METADATA_KEYS
        if graph.has_rt_info(["framework", key])
    }
    if graph.has_rt_info(["model_info", "labels"]):
        labels = graph.get_rt_info(["model_info", "labels"]).astype(str)
        found.setdefault("names", str(labels.split()))
    beside = path.with_name("metadata.yaml")
    if path.suffix.lower() == ".xml" and beside.is_file():
        if beside.stat().st_size > MAX_METADATA_BYTES:
            raise InputError(f"{beside} is larger than {MAX_METADATA_BYTES} bytes")
        try:
            stated = yaml.safe_load(beside.read_bytes())
            found |= {key: str(stated[key]) for key in METADATA_KEYS if key in stated.keys()}  # noqa: SIM118
        except yaml.YAMLError, AttributeError:
            raise InputError(f"{beside} is not a YAML table, as Ultralytics writes") from None
    return found


def _names(metadata: dict[str, str], path: Path) -> list[str]:
    """The class names, from the text of a Python dictionary or list."""
    try:
        names = ast.literal_eval(metadata.get("names", "[]"))
        return [str(names[number]) for number in range(len(names))]
    except ValueError, SyntaxError, LookupError, TypeError:
        raise InputError(f"the class names in {path} are not like {{0: 'person'}}") from None


def _is_target_size(parameter: ov.Node) -> bool:
    return "orig_target_sizes" in parameter.output(0).names


def _shapes(ports: list[ov.Output]) -> str:
    return " and ".join(str(port.partial_shape) for port in ports) or "nothing"
