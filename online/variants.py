"""The papers' ablations: the only place that knows their names."""

from typing import Literal, NamedTuple

Method = Literal[
    "full",
    "figure-unaware",
    "no-steering",
    "co-embedding",
    "bottom-up",
    "detectlets",
    "trajectory-classification",
    "no-appearance",
]


class Variant(NamedTuple):
    cut: bool = True
    """Without the cut, each trajectory goes with its strongest claim."""
    steering: bool = True
    co_embedding: bool = False
    """Detectlets are nodes of the graph, in place of steering it (equation 4.13)."""
    all_points: bool = False
    """Every trajectory is cut, whether or not a detectlet claims it."""
    follow_clusters: bool = True
    """Otherwise boxes go on at their velocity between detections."""
    figure_aware: bool = True
    appearance: bool = True


VARIANTS: dict[Method, Variant] = {
    "full": Variant(),
    "figure-unaware": Variant(figure_aware=False),
    "no-steering": Variant(steering=False),
    "co-embedding": Variant(co_embedding=True),
    "bottom-up": Variant(steering=False, all_points=True),
    "detectlets": Variant(cut=False, follow_clusters=False),
    "trajectory-classification": Variant(cut=False),
    "no-appearance": Variant(appearance=False),
}
