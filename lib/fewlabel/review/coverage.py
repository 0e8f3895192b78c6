"""Choosing the points that together stand for the most weight, by greedy facility location.

A point is covered as far as it is similar to its nearest labelled or chosen point. Each choice is the point
that adds most to Σ weight · cover, so it is typical of many points and unlike every earlier one.
"""

import heapq

import numpy as np

from fewlabel.core.arrays import Array
from fewlabel.kernels.distances import squared_distances

LEAST_POOL, MOST_POOL = 3000, 7500
# Of the median squared distance between points.
NEAR_COPY = 1e-4
CHUNK = 512


def covering(points: Array, plain: Array, weights: Array, part: Array, labelled: Array, count: int) -> Array:
    """Up to `count` points, best first. Those in different parts are unlike. `plain` tells near-copies."""
    is_open = np.ones(len(points), bool)
    is_open[labelled] = False
    pool, weights = _priority_sample(weights * is_open, int(np.clip(2 * count, LEAST_POOL, MOST_POOL)))
    if not len(pool):
        return pool
    near = NEAR_COPY * np.median(squared_distances(plain[pool], plain[pool[:: -(-len(pool) // CHUNK)]]))
    scale = _scale(points, len(labelled) + count)

    def similarity(others: Array) -> Array:
        alike = scale / (scale + squared_distances(points[others], points[pool]))
        return alike * (part[others, None] == part[pool])

    def is_near(others: Array) -> Array:
        return (squared_distances(plain[others], plain[pool]) <= near).any(axis=0)

    cover, is_barred = np.zeros(len(pool), np.float32), np.zeros(len(pool), bool)
    for first in range(0, len(labelled), CHUNK):
        some = labelled[first : first + CHUNK]
        cover, is_barred = np.maximum(cover, similarity(some).max(axis=0)), is_barred | is_near(some)

    # Gains only fall, so a point whose fresh gain still leads all the stale ones is the best.
    alike = [row for first in range(0, len(pool), CHUNK) for row in similarity(pool[first : first + CHUNK])]
    queue, chosen = [(-np.inf, at) for at in range(len(pool))], list[int]()
    while queue and len(chosen) < count:
        _, at = heapq.heappop(queue)
        if is_barred[at]:
            continue
        fresh = -float(np.maximum(alike[at] - cover, 0) @ weights), at
        if queue and fresh > queue[0]:
            heapq.heappush(queue, fresh)
        else:
            chosen.append(at)
            cover, is_barred = np.maximum(cover, alike[at]), is_barred | is_near(pool[[at]])
    return pool[chosen]


def _priority_sample(weights: Array, size: int) -> tuple[Array, Array]:
    """The likeliest points by weight, with weights that keep every sum unbiased (Duffield et al. 2007)."""
    priority = weights / (1 - np.random.default_rng(0).random(len(weights)))
    order = np.argsort(-priority, kind="stable")[: np.count_nonzero(weights)]
    threshold = priority[order[size]] if len(order) > size else 0
    return order[:size], np.maximum(weights[order[:size]], threshold).astype(np.float32)


def _scale(points: Array, labels: int) -> np.float32:
    """The squared distance within which a point has one label's share of the others."""
    some = points[:: -(-len(points) // LEAST_POOL)]
    squares = squared_distances(some[:: -(-len(some) // CHUNK)], some)
    return np.float32(np.quantile(squares[squares > 0], 1 / labels) if squares.any() else 1)
