"""Changes to YOLOX's graph that save time and change no result."""

from collections.abc import Sequence

import numpy as np

from .crops import STRIDE
from .runtime import compile_graph, ops, ov


def cut_head(model: ov.Model, columns: Sequence[int]) -> ov.Model | None:
    """A copy that scores only these classes, or None if the head is not built as YOLOX's is."""
    model, wanted, levels = model.clone(), np.array(columns), []
    try:
        (joined, _) = _inputs(model.get_results()[0].input_value(0), "Transpose")
        for level in _inputs(joined, "Concat"):
            boxes, objects, classes = _inputs(_inputs(level, "Reshape")[0], "Concat")
            sums, bias = _inputs(_inputs(classes, "Sigmoid")[0], "Add")
            features, kernel = _inputs(sums, "Convolution")
            kernel, bias = ops.gather(kernel, wanted, 0), ops.gather(bias, wanted, 1)
            logits = ops.convolution(features, kernel, [1, 1], [0, 0], [0, 0], [1, 1]) + bias
            rows = ops.concat([boxes, objects, ops.sigmoid(logits)], 1)
            levels.append(ops.reshape(rows, [0, 0, -1], True))
    except ValueError:
        return None
    return ov.Model([ops.transpose(ops.concat(levels, 2), [0, 2, 1])], model.get_parameters())


def _inputs(value: ov.Output, kind: str) -> list[ov.Output]:
    if value.get_node().get_type_name() != kind:
        raise ValueError(f"expected a {kind}")
    return value.get_node().input_values()


def fold_focus(model: ov.Model) -> None:
    """Replace YOLOX's first layers by one convolution, which saves a seventh of Nano's time.

    They stack every other row and column into 12 channels and convolve those with 3x3 taps.
    That equals 6x6 taps at a stride of 2 on the picture itself.
    """
    first = next((op for op in model.get_ordered_ops() if op.type_info.name == "Convolution"), None)
    if first is None or first.input(1).get_partial_shape()[1:] != ov.PartialShape([12, 3, 3]):
        return
    picture = model.get_parameters()[0]
    stacking = ov.Model([first.input_value(0)], [picture]).clone()
    stacking.reshape([1, 3, STRIDE, STRIDE])
    ramp = np.arange(3 * STRIDE**2, dtype=np.float32).reshape(1, 3, STRIDE, STRIDE)
    expected = np.hstack([ramp[..., row::2, column::2] for column in (0, 1) for row in (0, 1)])
    attributes = first.get_attributes()
    plain = all(attributes[key] == [1, 1] for key in ("strides", "pads_begin", "pads_end"))
    if not plain or not np.array_equal(compile_graph(stacking, exact=True)(ramp)[0], expected):
        return
    kernel = ops.reshape(first.input_value(1), [-1, 2, 2, 3, 3, 3], False)
    kernel = ops.reshape(ops.transpose(kernel, [0, 3, 4, 2, 5, 1]), [-1, 3, 6, 6], False)
    folded = ops.convolution(picture, kernel, [2, 2], [2, 2], [2, 2], [1, 1])
    first.output(0).replace(folded.output(0))
