"""Written by `python -m steertrack.tools.fitting.parts`."""

PART_WEIGHTS = (
    -1.51,  # bias
    0.06,  # segmentability
    1.54,  # max_marginal
    -0.40,  # angle
    0.31,  # votes
)
