"""An aggregation multigrid for (L + diag(leak)) z = r on one block: the local half of the preconditioner.

A Gauss–Seidel sweep removes the error that changes from node to node. What is left is smooth, so it is
solved on a graph of aggregates several times smaller, in the same way.
"""

from typing import NamedTuple

import numpy as np

from fewlabel.core.arrays import Array
from fewlabel.kernels.adjacency import Adjacency, adjacency
from fewlabel.kernels.columns import Width, for_each_width, gathered, node
from fewlabel.kernels.compiler import kernel
from fewlabel.kernels.simd import multiply_add, repeat, store

# An edge is strong from this share of its row's heaviest.
STRONG = 0.3
# A constant on each aggregate is steeper than the error that it stands for, and so falls short of it.
OVERCORRECTION = 1.4
# Of an aggregate's weight, the least that leaks out: below it, float32 noise would be amplified.
LEAST_LEAK = 1e-7


class Level(NamedTuple):
    weights: Adjacency
    middle: Array  # where each row passes the diagonal
    inverse_diagonal: Array  # 0 for a fixed node
    aggregate: Array  # each node's node on the next level; −1 for a fixed node
    aggregates: int


def hierarchy(weights: Adjacency, free: Array, shift: Array) -> list[Level]:
    """The levels for a block's free rows. Fixed rows, and columns outside the block, count as zero."""
    count = len(free)
    own = np.full(max(count, weights.columns.max(initial=0) + 1), -1, np.int32)
    own[:count][free] = np.flatnonzero(free)
    *entries, leak = _contract(weights, shift.astype(np.float64), own, count)
    weights = Adjacency(np.searchsorted(entries[0], np.arange(count + 1, dtype=np.int32)), *entries[1:])
    levels: list[Level] = []
    least: Array = np.zeros(count)
    while True:
        middle, degree = _middles_and_degrees(weights)
        diagonal = degree + np.maximum(leak, least)
        inverse = np.divide(1, diagonal, out=np.zeros(count), where=diagonal > 0).astype(np.float32)
        aggregate, aggregates = _aggregate(weights, diagonal > 0)
        levels.append(Level(weights, middle, inverse, aggregate, aggregates))
        if not len(weights.columns):
            return levels
        least = np.bincount(
            aggregate + 1, least if len(levels) > 1 else LEAST_LEAK * diagonal, aggregates + 1
        )[1:]
        *entries, leak = _contract(weights, leak, aggregate, aggregates)
        weights, count = adjacency(entries[0], entries[1], entries[2], (aggregates, aggregates)), aggregates


def cycle(levels: list[Level], residual: Array) -> Array:
    """One symmetric V-cycle from zero."""
    level, *coarser = levels
    values, coarse_residual = _sweep_down(level, residual)
    correction = cycle(coarser, coarse_residual) if coarser else np.zeros_like(coarse_residual)
    _sweep_up(level, residual, correction, values)
    return values


@kernel
def _contract(weights: Adjacency, leak: Array, aggregate: Array, count: int) -> tuple[Array, ...]:
    """The entries between different aggregates, and each aggregate's leak, with its edges to no aggregate."""
    rows, columns = np.empty_like(weights.columns), np.empty_like(weights.columns)
    values, leaks, kept = np.empty_like(weights.values), np.zeros(count), 0
    for row in range(len(leak)):
        own, lost = aggregate[row], leak[row]
        if own >= 0:
            for entry in range(np.uint64(weights.starts[row]), np.uint64(weights.starts[row + 1])):
                other = aggregate[np.uint32(weights.columns[entry])]
                rows[kept], columns[kept], values[kept] = own, other, weights.values[entry]
                kept += (other >= 0) & (other != own)
                lost += weights.values[entry] * (other < 0)
            leaks[own] += lost
    return rows[:kept], columns[:kept], values[:kept], leaks


@kernel
def _middles_and_degrees(weights: Adjacency) -> tuple[Array, Array]:
    middle, degree = weights.starts[:-1].copy(), np.zeros(len(weights.starts) - 1)
    for row in range(len(middle)):
        for entry in range(np.uint64(weights.starts[row]), np.uint64(weights.starts[row + 1])):
            middle[row] += weights.columns[entry] < row
            degree[row] += weights.values[entry]
    return middle, degree


@kernel
def _aggregate(weights: Adjacency, free: Array) -> tuple[Array, int]:
    """A node whose strong neighbours are all alone takes them; the rest join their heaviest neighbour."""
    starts, columns, values = weights
    aggregate, count = np.full(len(free), -1, np.int32), 0
    for row in range(len(free)):
        if aggregate[row] >= 0 or not free[row]:
            continue
        heaviest = heaviest_taken = np.float32(0)
        for entry in range(starts[row], starts[row + 1]):
            heaviest = max(heaviest, values[entry])
            heaviest_taken = max(heaviest_taken, values[entry] * np.float32(aggregate[columns[entry]] >= 0))
        if heaviest_taken <= STRONG * heaviest:
            aggregate[row] = count
            for entry in range(starts[row], starts[row + 1]):
                if values[entry] > STRONG * heaviest:
                    aggregate[columns[entry]] = count
            count += 1
    joined = aggregate.copy()
    for row in range(len(free)):
        if aggregate[row] < 0:
            heaviest = np.float32(0)
            for entry in range(starts[row], starts[row + 1]):
                if values[entry] > heaviest and aggregate[columns[entry]] >= 0:
                    heaviest, joined[row] = values[entry], aggregate[columns[entry]]
    return joined, count


@for_each_width
@kernel
def _sweep_down(level: Level, residual: Array, width: Width) -> tuple[Array, Array]:
    """A forward sweep from zero, and the residual that it leaves, summed over each aggregate."""
    weights, values = level.weights, np.empty_like(residual)
    for row in range(len(values)):
        total = gathered(
            weights, weights.starts[row], level.middle[row], values, node(residual, row, width), width
        )
        store(values, row * len(width), total * repeat(level.inverse_diagonal[row], width))
    left = np.zeros((level.aggregates, len(width)), np.float32)
    for row in range(len(values)):
        own = level.aggregate[row]
        if own >= 0:
            total = gathered(
                weights, level.middle[row], weights.starts[row + 1], values, repeat(0, width), width
            )
            store(left, own * len(width), node(left, own, width) + total)
    return values, left


@for_each_width
@kernel
def _sweep_up(level: Level, residual: Array, correction: Array, values: Array, width: Width) -> None:
    """Add the aggregates' correction, then sweep backward."""
    weights, boost = level.weights, repeat(OVERCORRECTION, width)
    for row in range(len(values)):
        own = level.aggregate[row]
        if own >= 0:
            store(
                values,
                row * len(width),
                multiply_add(boost, node(correction, own, width), node(values, row, width)),
            )
    for row in range(len(values) - 1, -1, -1):
        total = gathered(
            weights, weights.starts[row], weights.starts[row + 1], values, node(residual, row, width), width
        )
        store(values, row * len(width), total * repeat(level.inverse_diagonal[row], width))
