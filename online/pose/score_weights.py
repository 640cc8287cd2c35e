"""Written by `python -m tools.fitting.joints`."""

SCORE_WEIGHTS = {
    "bias": -6.97,
    "error": 0.10,
    "body_error": -0.52,
    "confidence": 2.21,
    "body_confidence": 5.33,
    "visibility": -0.56,
    "innovation": -0.58,
    "occluded": -0.06,
    "misfit": -1.35,
    "body_covered": -0.49,
    "head": 0.07,
}
