"""A query's nearest nodes so far, as a sorted row of int64 *hits*.

A hit holds the float32 bits of a squared distance above a 32-bit node number, so comparing two hits
compares distances and breaks ties by node. An unused place holds the query's bound and `NOBODY`.
"""

import numpy as np

from fewlabel.core.arrays import Array
from fewlabel.kernels.compiler import inlined, kernel

NOBODY = 2**32 - 1


def no_hits(squared_bounds: Array, k: int) -> Array:
    """(n, k) unused places that admit nodes up to each bound."""
    empty = squared_bounds.astype(np.float32).view(np.int32).astype(np.int64) << 32 | NOBODY
    return np.repeat(empty[:, None], k, axis=1)


def hit_nodes(hits: Array) -> Array:
    return hits & NOBODY


def hit_squares(hits: Array) -> Array:
    return (hits >> 32).astype(np.int32).view(np.float32)


def renumbered(hits: Array, nodes: Array) -> Array:
    """The same distances to these other nodes. Unused places stay unused."""
    return np.where(hit_nodes(hits) == NOBODY, hits, hits & ~NOBODY | nodes)


@inlined
def as_hit(squared: float, node: int) -> np.int64:
    return np.int64(np.float32(squared).view(np.int32)) << 32 | node


@inlined
def worst_square(hits: Array, query: int) -> np.float32:
    return np.int32(hits[np.uint64(query), hits.shape[1] - 1] >> 32).view(np.float32)


@inlined
def admit(hits: Array, query: int, hit: int) -> None:
    """Insert in order and drop the worst. Without branches: they would mispredict on every call."""
    row, before = np.uint64(query), np.int64(0)
    for place in range(hits.shape[1]):
        held = hits[row, place]
        hits[row, place] = max(before, min(held, hit))
        before = held


@kernel
def merge_hits(hits: Array, queries: Array, more: Array) -> None:
    """Admit row i of `more` to row `queries[i]` of `hits`."""
    for row in range(len(queries)):
        for hit in more[row]:
            if hit >= hits[queries[row], -1] or hit & NOBODY == NOBODY:
                break
            admit(hits, queries[row], hit)
