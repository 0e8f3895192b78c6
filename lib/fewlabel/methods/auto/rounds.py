"""Labels give a metric, and a metric gives labels.

The first labels pool three learners in the starting space. Each round then takes the labels of all nodes as
true, and finds the metric that sets those classes apart (Fisher's discriminant). In it the graph is rebuilt
and the learners start again from the seeds alone, so an early mistake can bend the metric but is never
itself taken as a seed.
"""

from typing import NamedTuple

import numpy as np

from fewlabel.core.arrays import Array
from fewlabel.methods.auto.axes import whitening
from fewlabel.methods.auto.members import kernel_scores, linear_scores, shape_scores, softmax, walk_scores
from fewlabel.methods.auto.study import Seeds, Study, standardised
from fewlabel.methods.auto.walks import Walks
from fewlabel.methods.shares import matching_offsets

ROUNDS = 2
FIRST = 2.0, 3.0, 2.0, 0.3
LATER = 1.8, 3.0, 0.4, 0.6
HARDENING = 3
SHARES_CELLS, SHARES_SHARPNESS = 200_000, 1.0
WITHIN_RIDGE = 0.15
SHAPE_AXES = 48
GRAPH_MIX, KERNEL_MIX = 1.0, 0.5


class Shares(NamedTuple):
    values: Array  # in proportion to each class's rows
    are_known: bool  # or else they are those of the seeds, and only a hint

    def applied(self, scores: Array, counts: Array, hint: float) -> Array:
        if not self.are_known:
            return scores + np.float32(hint) * np.log(self.values, dtype=np.float32)
        every = slice(None, None, -(-scores.size // SHARES_CELLS))
        classes = np.broadcast_to(np.arange(len(self.values)), scores.shape)
        return scores + matching_offsets(
            classes[every], scores[every], counts[every], self.values, SHARES_SHARPNESS
        )


def learned_scores(study: Study, seeds: Seeds, shares: Shares) -> Array:
    """(nodes, classes) scores, whose softmax is a rough chance."""
    n_classes, points, smoothed = len(shares.values), study.points, study.smoothed
    scores = (
        FIRST[0] * walk_scores(study.walks, seeds, n_classes)
        + FIRST[1] * kernel_scores(smoothed, seeds, n_classes)
        + FIRST[2] * linear_scores(smoothed, seeds, n_classes)
    )
    scores = shares.applied(scores, study.counts, FIRST[3])
    for _ in range(ROUNDS):
        memberships = softmax(HARDENING * scores)
        memberships[seeds.nodes, seeds.classes] = 1
        rounding, parting = _discriminant(points, memberships)
        walks = Walks.among(_blend(points, parting, rounding, GRAPH_MIX), study.candidates, study.k)
        scores = (
            LATER[0] * walk_scores(walks, seeds, n_classes)
            + LATER[1] * kernel_scores(_blend(smoothed, parting, rounding, KERNEL_MIX), seeds, n_classes)
            + LATER[2] * shape_scores(points @ rounding[:, :SHAPE_AXES], memberships)
        )
        scores = shares.applied(scores, study.counts, LATER[3])
    return scores


def _discriminant(points: Array, memberships: Array) -> tuple[Array, Array]:
    """The map that makes classes round, widest axis first, and the one onto the axes that part their means."""
    memberships = memberships / memberships.sum(axis=1, keepdims=True)
    sizes = memberships.sum(axis=0, dtype=np.float64)
    means = memberships.T @ points / sizes[:, None]
    total = points.T @ points / len(points)
    rounding = whitening(total - (means.T * sizes) @ means / len(points), WITHIN_RIDGE)
    rounding = rounding @ np.linalg.eigh(rounding.T @ total @ rounding)[1][:, ::-1]
    _, gaps, axes = np.linalg.svd((means - means.mean(axis=0)) @ rounding, full_matrices=False)
    # An axis along which the means are closer than a class is wide is mostly noise.
    parting = rounding @ axes.T * (gaps / np.hypot(gaps, 1))
    return rounding.astype(np.float32), parting.astype(np.float32)


def _blend(points: Array, parting: Array, rounding: Array, mix: float) -> Array:
    return standardised(np.hstack([standardised(points @ parting), mix * standardised(points @ rounding)]))
