"""Random walks on a neighbour graph that is held in one piece, and is rebuilt whenever the metric changes.

Arcs weigh exp(−3·(d² − d₁²)/(dₖ² − d₁²)). Two nodes that choose each other are joined by the geometric mean
of their arcs, and a one-way arc counts for little: those are what lead to hubs and across borders.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fewlabel.core.arrays import Array
from fewlabel.kernels.adjacency import Adjacency, adjacency, row_sums
from fewlabel.kernels.candidates import candidate_hits, returned_weights
from fewlabel.kernels.columns import MOST_COLUMNS, add_scaled, dots, laplacian, padded_width, safe_ratio
from fewlabel.kernels.hits import hit_nodes, hit_squares
from fewlabel.kernels.multigrid import Level, cycle, hierarchy
from fewlabel.kernels.union_find import roots

STEEPNESS = 3.0
ONE_WAY = 0.05
TOLERANCE, ROUNDING = 1e-3, 1e-6
MOST_ITERATIONS = 30


@dataclass(frozen=True)
class Walks:
    edges: Adjacency
    degrees: Array

    @classmethod
    def among(cls, points: Array, candidates: Array, k: int) -> Self:
        """Join each point to the nearest k of its candidates."""
        hits = np.sort(candidate_hits(points, candidates), axis=1)[:, :k]
        neighbors, squares = hit_nodes(hits).astype(np.int32), hit_squares(hits)
        beyond = squares - squares[:, :1]
        arcs = np.exp(-STEEPNESS * (beyond / (beyond[:, -1:] + 1e-3 * squares[:, -1:] + 1e-30)))
        halves = ((ONE_WAY * arcs + np.sqrt(arcs * returned_weights(neighbors, arcs))) / 2).ravel()
        ends = np.arange(len(points), dtype=np.int32).repeat(hits.shape[1]), neighbors.ravel()
        shape = len(points), len(points)
        edges = adjacency(np.concatenate(ends), np.concatenate(ends[::-1]), np.tile(halves, 2), shape)
        return cls(edges, row_sums(edges))

    def averaged(self, values: Array, leak: float) -> Array:
        """For each node, the mean of (n, m) `values` where a walk from it ends, after about 1/leak steps.

        That is the solution of (L + leak·D) X = leak·D·values.
        """
        shift = self.degrees * np.float32(leak)
        levels = hierarchy(self.edges, np.ones(len(shift), bool), shift)
        means = np.empty(values.shape, np.float32)
        for first in range(0, values.shape[1], MOST_COLUMNS):
            batch = values[:, first : first + MOST_COLUMNS]
            sides = np.zeros((len(batch), padded_width(batch.shape[1])), np.float32)
            sides[:, : batch.shape[1]] = batch * shift[:, None]
            means[:, first : first + MOST_COLUMNS] = self._solved(levels, shift, sides)[:, : batch.shape[1]]
        return means

    def components(self) -> Array:
        return roots(len(self.degrees), self.edges.rows, self.edges.columns)

    def _solved(self, levels: list[Level], shift: Array, residual: Array) -> Array:
        """Conjugate gradients with a multigrid cycle. The scores are pooled, so a rough solution does."""
        solution, direction = np.zeros_like(residual), cycle(levels, residual)
        energy = first_energy = dots(residual, direction)
        for _ in range(MOST_ITERATIONS):
            product = laplacian(self.edges, direction) + shift[:, None] * direction
            length = safe_ratio(energy, dots(direction, product))
            solution = add_scaled(solution, length, direction)
            residual = add_scaled(residual, -length, product)
            smoothed = cycle(levels, residual)
            before, energy = energy, dots(residual, smoothed)
            if (energy <= TOLERANCE**2 * first_energy).all():
                break
            # A column that is solved to rounding would only break down if it went on.
            energy[energy <= ROUNDING**2 * first_energy] = 0
            direction = add_scaled(smoothed, safe_ratio(energy, before), direction)
        return solution
