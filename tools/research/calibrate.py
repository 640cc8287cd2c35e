"""Measure the activation ranges of the int8 detector on a few frames of some videos.

    python -m tools.research.calibrate VIDEO... > stream/networks/detr_ranges.json

Each range is the median, over the frames, of the activation's largest value in a frame.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from safetensors.numpy import load_file

from steertrack.stream.networks import detr
from steertrack.stream.networks.detr_graph import DetrGraph
from steertrack.stream.networks.files import DETR, locate
from steertrack.stream.networks.runtime import compile_graph, ov

FRAMES = (0, 15)
FEED_FORWARD_MARGIN = 1.3
"""These layers are sparse: their few large values carry the meaning, and must not be clipped."""


def measure_ranges(videos: list[Path]) -> dict[str, float]:
    graph = DetrGraph(load_file(locate(DETR)), None)
    taps = ov.Model(list(graph.activations.values()), graph.model.get_parameters())
    network = compile_graph(taps, exact=True)
    peaks = [
        [activation.max() for activation in network(list(detr.inputs(image))).to_tuple()]
        for video in videos
        for image in _samples(video)
    ]
    return {
        name: round(float(peak) * (FEED_FORWARD_MARGIN if "coder" in name else 1), 2)
        for name, peak in zip(graph.activations, np.median(peaks, 0), strict=True)
    }


def _samples(video: Path) -> Iterator[np.ndarray]:
    with av.open(video) as container:
        for number, frame in zip(range(max(FRAMES) + 1), container.decode(video=0), strict=False):
            if number in FRAMES:
                yield frame.to_ndarray(format="bgr24")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    print(json.dumps(measure_ranges([Path(name) for name in sys.argv[1:]]), indent=2))
