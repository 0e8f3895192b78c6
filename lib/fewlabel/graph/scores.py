"""From a solver's columns to each node's likeliest classes, a few classes at a time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fewlabel.core.arrays import Array
from fewlabel.core.blocks import Blocks
from fewlabel.core.labelling import Labelling, kept_classes
from fewlabel.graph.graph import Graph
from fewlabel.kernels.columns import MOST_COLUMNS, padded_width
from fewlabel.kernels.ranking import rank_columns


class Scores(NamedTuple):
    classes: Array  # (n, kept), best first
    scores: Array
    total: Array  # of the positive scores of all classes

    def labelling(self) -> Labelling:
        """Each class's share of the total."""
        shares = np.clip(self.scores / np.maximum(self.total, np.finfo(np.float32).tiny)[:, None], 0, 1)
        return Labelling.inferred(self.classes, shares)


def class_scores(
    graph: Graph, n_classes: int, solve: Callable[[range], Blocks[Array]], tie: float
) -> Blocks[Scores]:
    """Rank the columns that `solve` gives for each batch of classes."""
    kept = kept_classes(n_classes)
    batch_size = padded_width(-(-n_classes // -(-n_classes // MOST_COLUMNS)))
    ranked: list[Blocks[Scores]] = []
    for first in range(0, n_classes, batch_size):
        batch = range(first, min(first + batch_size, n_classes))

        def rank(values: Array, before: Scores | None = None, batch: range = batch) -> Scores:
            more = np.ascontiguousarray(values[:, : len(batch)])
            start = before or Scores(
                *Labelling.blank(len(values), kept)[:2], np.zeros(len(values), np.float32)
            )
            classes, scores = start.classes.copy(), start.scores.copy()
            rank_columns(classes, scores, more, batch.start, tie)
            return Scores(
                classes, scores, start.total + np.maximum(more, 0) @ np.ones(len(batch), np.float32)
            )

        ranked = [solve(batch).map(rank, *ranked)]
    return ranked[0]


def class_columns(labelling: Labelling, batch: range) -> Array:
    """The chances of a batch of classes as the (n, width) columns that a solver takes."""
    columns = np.zeros((len(labelling.source), padded_width(len(batch))), np.float32)
    known = np.flatnonzero(labelling.prediction >= 0)
    classes = labelling.classes[known]
    rows, places = np.nonzero((classes >= batch.start) & (classes < batch.stop))
    columns[known[rows], classes[rows, places] - batch.start] = labelling.chances[known[rows], places]
    return columns
