"""Squared Euclidean distances, four vectors against a panel of `WIDE` others at a time.

They are sums of squared differences, not ‖a‖² + ‖b‖² − 2a·b, so they are right far from the origin.
"""

from typing import Any

import numpy as np
from scipy import sparse

from fewlabel.core.arrays import Array, Vectors
from fewlabel.kernels.compiler import inlined, kernel
from fewlabel.kernels.shortlist import dense_nearest
from fewlabel.kernels.simd import WIDE, load, multiply_add, repeat, store


@inlined
def new_panels(rows: int, width: int) -> Array:
    """Room for `rows` vectors as (panels, width, WIDE). numba aligns to 32 bytes; a cache line is 64."""
    count = -(-rows // WIDE)
    room = np.empty(count * width * WIDE + 16, np.float32)
    skip = np.int64(-np.int64(room.ctypes.data) % 64 // 4)
    return room[skip : skip + count * width * WIDE].reshape(count, width, WIDE)


@kernel
def fill_panels(panels: Array, vectors: Array) -> None:
    """Transpose (n, width) vectors into panels. Spare lanes hold NaN, which passes no comparison."""
    count, width = vectors.shape
    for row in range(count):
        panel, lane = row // WIDE, row % WIDE
        for column in range(width):
            panels[panel, column, lane] = vectors[row, column]
    if count % WIDE:
        panels[count // WIDE, :, count % WIDE :] = np.nan


@inlined
def tile(panels: Array, panel: int, vectors: Array, a: int, b: int, c: int, d: int) -> tuple[Any, ...]:
    """The squared distances from rows a, b, c and d of `vectors` to one panel."""
    width = vectors.shape[1]
    row_a, row_b, row_c, row_d = np.uint64(a), np.uint64(b), np.uint64(c), np.uint64(d)
    sum_a = sum_b = sum_c = sum_d = repeat(0, WIDE)
    for column in range(width):
        others = load(panels, (panel * width + column) * WIDE, WIDE)
        gap_a = others - repeat(vectors[row_a, column], WIDE)
        gap_b = others - repeat(vectors[row_b, column], WIDE)
        gap_c = others - repeat(vectors[row_c, column], WIDE)
        gap_d = others - repeat(vectors[row_d, column], WIDE)
        sum_a = multiply_add(gap_a, gap_a, sum_a)
        sum_b = multiply_add(gap_b, gap_b, sum_b)
        sum_c = multiply_add(gap_c, gap_c, sum_c)
        sum_d = multiply_add(gap_d, gap_d, sum_d)
    return sum_a, sum_b, sum_c, sum_d


@inlined
def four_rows(panels: Array, vectors: Array, row: int, out: Array) -> None:
    """Fill (4, panels · WIDE) `out` for the rows from `row` on; past the end, the last row repeats."""
    last, stride = len(vectors) - 1, out.shape[1]
    for panel in range(len(panels)):
        sums = tile(panels, panel, vectors, row, min(row + 1, last), min(row + 2, last), min(row + 3, last))
        for member in range(4):
            store(out, member * stride + panel * WIDE, sums[member])


@kernel
def _dense_distances(vectors: Array, centers: Array) -> Array:
    panels = new_panels(len(centers), centers.shape[1])
    fill_panels(panels, centers)
    out = np.empty((len(vectors) + 3, len(panels) * WIDE), np.float32)
    for row in range(0, len(vectors), 4):
        four_rows(panels, vectors, row, out[row : row + 4])
    return out[: len(vectors), : len(centers)]


def squared_distances(vectors: Vectors, centers: Array) -> Array:
    """(n, width) vectors and (m, width) dense centres → (n, m)."""
    if not sparse.issparse(vectors):
        return _dense_distances(vectors, np.ascontiguousarray(centers, np.float32))
    exact, centers = vectors.astype(np.float64), centers.astype(np.float64)
    lengths = exact.multiply(exact).sum(axis=1)[:, None] + np.square(centers).sum(axis=1)
    return np.maximum(lengths - 2 * (exact @ centers.T), 0).astype(np.float32)


def nearest_center(vectors: Vectors, centers: Array) -> tuple[Array, Array]:
    """Each vector's nearest centre, the first among equals, and the squared distance to it."""
    if not sparse.issparse(vectors):
        return dense_nearest(
            np.ascontiguousarray(vectors, np.float32), np.ascontiguousarray(centers, np.float32)
        )
    squared = squared_distances(vectors, centers)
    return squared.argmin(axis=1).astype(np.int32), squared.min(axis=1)


@kernel
def _dense_sums(vectors: Array, cluster: Array, count: int) -> Array:
    sums = np.zeros((count, vectors.shape[1]))
    for row in range(len(vectors)):
        own = np.uint32(cluster[row])
        for column in range(vectors.shape[1]):
            sums[own, column] += vectors[row, column]
    return sums


def cluster_sums(vectors: Vectors, cluster: Array, count: int) -> Array:
    """The float64 sum of each cluster's vectors, as (count, width)."""
    if not sparse.issparse(vectors):
        return _dense_sums(vectors, cluster, count)
    rows = len(cluster)
    members = sparse.csr_array((np.ones(rows), (cluster, np.arange(rows))), shape=(count, rows))
    return (members @ vectors).toarray()
