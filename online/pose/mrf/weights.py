"""Written by `python -m tools.fitting.parts`."""

PART_WEIGHTS = {
    "bias": -1.51,
    "segmentability": 0.06,
    "max_marginal": 1.54,
    "angle": -0.40,
    "votes": 0.31,
}
