"""Written by `python -m tools.fitting.joints`."""

SCORE_WEIGHTS = {
    "bias": -7.60,
    "error": 0.15,
    "body_error": -1.05,
    "confidence": 1.51,
    "body_confidence": 5.43,
    "visibility": -0.60,
    "innovation": -0.64,
    "occluded": -0.74,
    "misfit": -1.22,
    "body_covered": -0.61,
    "head": 0.12,
}
