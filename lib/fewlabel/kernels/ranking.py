"""Keeping each row's few best classes."""

import numpy as np

from fewlabel.core.arrays import Array
from fewlabel.kernels.compiler import inlined, kernel


@inlined
def _rank(classes: Array, scores: Array, row: int, code: int, score: float, tie: float) -> None:
    place = classes.shape[1]
    while place and (classes[row, place - 1] < 0 or score > scores[row, place - 1] + tie):
        place -= 1
        if place + 1 < classes.shape[1]:
            classes[row, place + 1], scores[row, place + 1] = classes[row, place], scores[row, place]
    if place < classes.shape[1]:
        classes[row, place], scores[row, place] = code, score


@kernel
def rank_columns(classes: Array, scores: Array, more: Array, first_class: int, tie: float) -> None:
    """Merge (n, m) scores, of the classes from `first_class` on, into the ranked (n, kept) arrays.

    Scores within `tie` of each other keep the order of their classes, so that rounding decides nothing.
    """
    for row in range(len(more)):
        for column in range(more.shape[1]):
            _rank(classes, scores, row, first_class + column, more[row, column], tie)


@kernel
def rank_votes(starts: Array, votes: Array, weights: Array, n_classes: int, kept: int) -> tuple[Array, Array]:
    """Each row's classes by their share of its weighted votes. Row i casts those from `starts[i]` on."""
    classes = np.full((len(starts) - 1, kept), -1, np.int32)
    shares = np.zeros(classes.shape, np.float32)
    tally = np.zeros(n_classes)
    for row in range(len(classes)):
        total = 0.0
        for vote in range(starts[row], starts[row + 1]):
            if votes[vote] >= 0:
                tally[votes[vote]] += weights[vote]
                total += weights[vote]
        for vote in range(starts[row], starts[row + 1]):
            code = votes[vote]
            if code >= 0 and tally[code] > 0:
                _rank(classes, shares, row, code, np.float32(tally[code] / total), 0.0)
                tally[code] = 0
    return classes, shares
