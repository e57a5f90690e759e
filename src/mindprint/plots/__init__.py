"""Every figure of the reports, as a function that returns a matplotlib figure.

Each draws from a result's tables, so it takes the result or the folder that it was saved in. A new
figure is 89 or 183 mm wide, and has what it shows as `numbers`. Given `ax`, it is drawn there, in
your own style.
"""

from mindprint.plots.brain import glass_brain
from mindprint.plots.cortex import surface
from mindprint.plots.flow import participants
from mindprint.plots.forests import score_means, targets
from mindprint.plots.groups import cloud, eigenvectors, elbow, rsa, subtype_map
from mindprint.plots.maps import write_brainnet, write_map
from mindprint.plots.matrices import (
    edge_matrix,
    group_differences,
    group_means,
    reliability,
    subtype_means,
)
from mindprint.plots.networks import chord, network_matrix, network_scores
from mindprint.plots.performance import (
    group_scores,
    learning_curve,
    permutations,
    relabellings,
    scores,
    time_course,
)
from mindprint.plots.predictions import confusion, curves, scatter
from mindprint.plots.reliance import beeswarm, deletion, fingerprint, region_ranking
from mindprint.plots.studies import claims, leaks

__all__ = [
    "beeswarm",
    "chord",
    "claims",
    "cloud",
    "confusion",
    "curves",
    "deletion",
    "edge_matrix",
    "eigenvectors",
    "elbow",
    "fingerprint",
    "glass_brain",
    "group_differences",
    "group_means",
    "group_scores",
    "leaks",
    "learning_curve",
    "network_matrix",
    "network_scores",
    "participants",
    "permutations",
    "region_ranking",
    "relabellings",
    "reliability",
    "rsa",
    "scatter",
    "score_means",
    "scores",
    "subtype_map",
    "subtype_means",
    "surface",
    "targets",
    "time_course",
    "write_brainnet",
    "write_map",
]  # fmt: skip
