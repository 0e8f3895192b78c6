"""Linear algebra on a few right-hand sides at once.

Values are (n, width) float32 with a width of 4, 8, 12 or 16. A node's values sit together and move as one
set of lanes, because these loops are bound by memory and not by arithmetic.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from fewlabel.core.arrays import Array
from fewlabel.kernels.adjacency import Adjacency
from fewlabel.kernels.compiler import inlined, kernel
from fewlabel.kernels.simd import load, multiply_add, prefetch, repeat, store

MOST_COLUMNS = 16
ENTRIES_AHEAD = 32
Width = tuple[int, ...]


def padded_width(columns: int) -> int:
    return -(-columns // 4) * 4


def safe_ratio(above: Array, below: Any) -> Array:
    """0 for a column that is already solved."""
    return np.divide(above, below, out=np.zeros_like(above), where=below > 0)


def for_each_width(compiled: Callable[..., Any]) -> Callable[..., Any]:
    """Pass the width of the last argument as a tuple, so that numba compiles for each one."""
    return lambda *arguments: compiled(*arguments, (0,) * arguments[-1].shape[1])


@inlined
def node(values: Array, row: int, width: Width) -> Any:
    return load(values, np.int64(row) * len(width), width)


@inlined
def look_ahead(matrix: Adjacency, entry: int, values: Array, width: Width) -> None:
    """Rows are short, so the processor guesses wrong at their ends, and does not load far ahead by itself."""
    ahead = min(int(np.int64(entry)) + ENTRIES_AHEAD, len(matrix.columns) - 1)
    first = np.int64(matrix.columns[np.uint64(ahead)]) * len(width)
    prefetch(values, first)
    prefetch(values, first + len(width) - 1)


@inlined
def gathered(matrix: Adjacency, begin: int, end: int, values: Array, total: Any, width: Width) -> Any:
    """`total` plus the products of the matrix's entries from `begin` to `end`."""
    for entry in range(np.uint64(begin), np.uint64(end)):
        total = multiply_add(
            repeat(matrix.values[entry], width), node(values, matrix.columns[entry], width), total
        )
    return total


@kernel
def _add_scaled(a: Array, scales: Array, b: Array, width: Width) -> Array:
    out, factors = np.empty_like(a), load(scales.astype(np.float32), 0, width)
    for row in range(len(a)):
        store(out, row * len(width), multiply_add(factors, node(b, row, width), node(a, row, width)))
    return out


@kernel
def _dots(a: Array, b: Array, width: Width) -> Array:
    totals = np.zeros(len(width))
    for row in range(len(a)):
        for column in range(len(width)):
            totals[column] += np.float64(a[row, column]) * b[row, column]
    return totals


@kernel
def _add_product(base: Array, matrix: Adjacency, values: Array, width: Width) -> Array:
    out = np.empty_like(base)
    for row in range(len(base)):
        total = gathered(
            matrix, matrix.starts[row], matrix.starts[row + 1], values, node(base, row, width), width
        )
        store(out, row * len(width), total)
    return out


@kernel
def _transposed_product(matrix: Adjacency, height: int, values: Array, width: Width) -> Array:
    out = np.zeros((height, len(width)), np.float32)
    for row in range(len(values)):
        own = node(values, row, width)
        for entry in range(np.uint64(matrix.starts[row]), np.uint64(matrix.starts[row + 1])):
            column = matrix.columns[entry]
            total = multiply_add(repeat(matrix.values[entry], width), own, node(out, column, width))
            store(out, column * len(width), total)
    return out


@kernel
def _laplacian(weights: Adjacency, values: Array, width: Width) -> Array:
    out = np.empty((len(weights.starts) - 1, len(width)), np.float32)
    for row in range(len(out)):
        own, total = node(values, row, width), repeat(0, width)
        for entry in range(np.uint64(weights.starts[row]), np.uint64(weights.starts[row + 1])):
            look_ahead(weights, entry, values, width)
            # Differences first: d·x − Σ w·x would cancel away the small slopes that decide labels.
            slope = own - node(values, weights.columns[entry], width)
            total = multiply_add(repeat(weights.values[entry], width), slope, total)
        store(out, row * len(width), total)
    return out


@kernel
def _on_free_rows(free: Array, shift: Array, values: Array, product: Array, width: Width) -> Array:
    out = np.empty_like(product)
    for row in range(len(out)):
        total = multiply_add(repeat(shift[row], width), node(values, row, width), node(product, row, width))
        store(out, row * len(width), total if free[row] else repeat(0, width))
    return out


add_scaled = for_each_width(_add_scaled)  # a + scales·b, with one scale a column
dots = for_each_width(_dots)  # each column's a·b, in float64
add_product = for_each_width(_add_product)  # base + matrix @ values
transposed_product = for_each_width(_transposed_product)  # matrixᵀ @ values, with `height` rows
laplacian = for_each_width(_laplacian)  # Σ_j w_ij (x_i − x_j); `values` covers all columns
on_free_rows = for_each_width(_on_free_rows)  # product + shift·values on the free rows, and 0 elsewhere
