"""Small ONNX graphs with the inputs, outputs, heads and metadata of real exports."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

SIDE = 128
CELLS = 336


class Graph:
    """`graph.Add(a, b)` adds a node and gives its output's name. Arrays become constants."""

    def __init__(self):
        self._nodes, self._constants = [], []

    def __getattr__(self, operator):
        def add(*inputs, results=1, **attributes):
            names = [f"{operator}{len(self._nodes)}_{n}" for n in range(results)]
            self._nodes.append(
                helper.make_node(operator, map(self._name, inputs), names, **attributes)
            )
            return names if results > 1 else names[0]

        return add

    def _name(self, value):
        if isinstance(value, str):
            return value
        array = np.asarray(value)
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        self._constants.append(numpy_helper.from_array(array, f"constant{len(self._constants)}"))
        return self._constants[-1].name

    def red(self, picture, reduce="ReduceMax"):
        """One number from the first channel, through which a test sees what the graph was given."""
        return getattr(self, reduce)(self.Gather(picture, 0, axis=1), keepdims=0)

    def save(self, path, inputs, outputs, **metadata):
        def port(name, shape=None):
            whole = name == "orig_target_sizes" or (name == "labels" and "scores" in outputs)
            kind = TensorProto.INT64 if whole else TensorProto.FLOAT
            return helper.make_tensor_value_info(name, kind, shape)

        self._nodes += [helper.make_node("Identity", [v], [name]) for name, v in outputs.items()]
        ports = [port(*each) for each in inputs.items()], list(map(port, outputs))
        graph = helper.make_graph(self._nodes, "detector", *ports, self._constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
        helper.set_model_props(model, metadata)
        onnx.save(model, path)
        return str(path)


def export(folder, output, score_at=None, shape=(1, 3, SIDE, SIDE), reduce="ReduceMax", **metadata):
    """The graph gives `output`, plus 0.8 of the first channel's brightest pixel at `score_at`."""
    g, gain = Graph(), np.zeros(output.shape)
    if score_at:
        gain[(0, *score_at)] = 0.8
    result = g.Add(output.astype(float), g.Mul(g.red("images", reduce), gain))
    return g.save(folder / "model.onnx", {"images": shape}, {"output0": result}, **metadata)


def yolov8(folder):
    """A default export's head, with 8400 cells in its constants. Red cells are people."""
    g, levels, anchors = Graph(), [], []
    weights = np.zeros((144, 3, 1, 1))
    weights[64, 0], bias = 12, np.r_[np.tile(9 * np.eye(16)[1], 4), np.full(80, -9.0)]
    for stride in (8, 16, 32):
        pooled = g.AveragePool("images", kernel_shape=[stride] * 2, strides=[stride] * 2)
        level = g.Conv(pooled, weights * (stride == 32), bias)
        levels.append(g.Reshape(level, [1, 144, -1]))
        y, x = np.indices((640 // stride,) * 2).reshape(2, -1) + 0.5
        anchors.append([x, y, np.full_like(x, stride)])
    anchors = np.hstack(anchors)
    bins, logits = g.Split(g.Concat(*levels, axis=2), [64, 80], axis=1, results=2)
    bins = g.Softmax(g.Transpose(g.Reshape(bins, [1, 4, 16, 8400]), perm=[0, 2, 1, 3]), axis=1)
    reach = g.Reshape(g.Conv(bins, np.arange(16.0).reshape(1, 16, 1, 1)), [1, 4, 8400])
    before, after = g.Split(reach, [2, 2], axis=1, results=2)
    centres = g.Add(anchors[None, :2], g.Div(g.Sub(after, before), 2.0))
    boxes = g.Mul(g.Concat(centres, g.Add(before, after), axis=1), anchors[2:])
    names = str({number: f"class{number}" for number in range(80)} | {0: "person"})
    return g.save(
        folder / "yolov8n.onnx",
        {"images": (1, 3, 640, 640)},
        {"output0": g.Concat(boxes, g.Sigmoid(logits), axis=1)},
        **{"names": names, "task": "detect", "imgsz": "[640, 640]"},
    )


def _queries(g, picture, box, classes, column):
    """300 boxes and their logits. The first query's logit is the picture's least red value."""
    boxes, logits, gain = np.full((1, 300, 4), 0.1), *np.zeros((2, 1, 300, classes))
    boxes[0, 0], gain[0, 0, column] = box, 1
    return boxes, g.Add(logits - 9 * (1 - gain), g.Mul(g.red(picture, "ReduceMin"), gain))


def rt_detr(folder, corners, classes=80):
    """RT-DETR's and D-FINE's export: the best of all queries and classes, scaled to a size."""
    g = Graph()
    boxes, logits = _queries(g, "images", corners, classes, 0)
    scores, index = g.TopK(g.Flatten(g.Sigmoid(logits), axis=1), [300], results=2)
    query = g.Div(index, classes)
    sizes = g.Cast(g.Tile("orig_target_sizes", [1, 2]), to=TensorProto.FLOAT)
    scaled = g.Mul(g.Gather(boxes[0], query), g.Unsqueeze(sizes, [1]))
    return g.save(
        folder / "model.onnx",
        {"images": ("N", 3, 640, 480), "orig_target_sizes": ("N", 2)},
        {"labels": g.Sub(index, g.Mul(query, classes)), "boxes": scaled, "scores": scores},
    )


def rf_detr(folder, centre_and_size):
    g = Graph()
    boxes, logits = _queries(g, "input", centre_and_size, 91, 1)
    outputs = {"dets": g.Identity(boxes), "labels": logits}
    return g.save(folder / "inference_model.onnx", {"input": (1, 3, 560, 560)}, outputs)
