"""The neighbour search among one block's sparse vectors: exact, through an index of their columns.

As for dense vectors, products only shortlist. Most of their terms come from a few common columns, such as
frequent words, so those are held dense and multiplied many nodes at a time.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from fewlabel.core.arrays import Array
from fewlabel.kernels.compiler import inlined, kernel
from fewlabel.kernels.hits import admit, as_hit, worst_square
from fewlabel.kernels.shortlist import LEAST_SQUARE
from fewlabel.kernels.simd import WIDE, at_most, load, lowest_bit, multiply_add, repeat, store

COMMON_SHARE, MOST_COMMON = 1 / 32, 64


class Compressed(NamedTuple):
    """The rows of a CSR matrix, or the columns of a CSC one."""

    starts: Array
    places: Array
    values: Array

    @classmethod
    def of(cls, matrix: sparse.sparray) -> Self:
        return cls(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data)


class Postings(NamedTuple):
    rows: Compressed
    columns: Compressed
    rank: Array  # each column's row in `common`, or −1
    common: Array
    lengths: Array  # squared; NaN, which passes no comparison, in spare places

    @classmethod
    def of(cls, vectors: sparse.csr_array) -> Self:
        count, by_column = vectors.shape[0], vectors.tocsc()
        sizes = np.diff(by_column.indptr)
        chosen = np.flatnonzero(sizes > COMMON_SHARE * count)
        chosen = chosen[np.argsort(-sizes[chosen])[:MOST_COMMON]]
        rank, spare = np.full(len(sizes), -1, np.int8), (0, -count % WIDE)
        rank[chosen] = np.arange(len(chosen))
        common = np.ascontiguousarray(np.pad(by_column[:, chosen].T.toarray(), [(0, 0), spare]))
        lengths = vectors.astype(np.float64).power(2).sum(axis=1).astype(np.float32)
        lengths = np.pad(lengths, spare, constant_values=np.nan)
        return cls(Compressed.of(vectors), Compressed.of(by_column), rank, common, lengths)


@inlined
def _pair_square(a: Compressed, row_a: int, b: Compressed, row_b: int) -> np.float32:
    at_a, end_a, at_b, end_b = a.starts[row_a], a.starts[row_a + 1], b.starts[row_b], b.starts[row_b + 1]
    square = 0.0
    while at_a < end_a and at_b < end_b:
        i, j = np.uint64(at_a), np.uint64(at_b)
        in_a, in_b = a.places[i] <= b.places[j], b.places[j] <= a.places[i]
        square += (np.float64(a.values[i]) * in_a - np.float64(b.values[j]) * in_b) ** 2
        at_a, at_b = at_a + in_a, at_b + in_b
    for entry in range(at_a, end_a):
        square += np.float64(a.values[entry]) ** 2
    for entry in range(at_b, end_b):
        square += np.float64(b.values[entry]) ** 2
    return np.float32(square)


@kernel
def scan_postings(
    postings: Postings,
    groups: Array,
    floors: Array,
    first_node: int,
    queries: Compressed,
    query_groups: Array,
    query_floors: Array,
    hits: Array,
) -> None:
    """As `scan_cells`, for all the nodes. The places in each row must ascend."""
    rows, columns, rank, common, lengths = postings
    products = np.zeros(len(lengths), np.float32)
    offsets, factors = np.empty(len(common), np.int64), np.empty(len(common), np.float32)
    for query in range(len(hits)):
        length, used = 0.0, 0
        for entry in range(queries.starts[query], queries.starts[query + 1]):
            column, value = queries.places[entry], queries.values[entry]
            length += np.float64(value) ** 2
            if rank[column] >= 0:
                offsets[used], factors[used], used = rank[column] * len(lengths), value, used + 1
            else:
                for posting in range(
                    np.uint64(columns.starts[column]), np.uint64(columns.starts[column + 1])
                ):
                    products[np.uint32(columns.places[posting])] += value * columns.values[posting]
        kept = 1 - (queries.starts[query + 1] - queries.starts[query] + 16) * 2.0**-22  # despite rounding
        own, share = repeat(length * kept - LEAST_SQUARE, WIDE), repeat(kept, WIDE)
        for start in range(0, len(lengths), WIDE):
            sums = load(products, start, WIDE)
            store(products, start, repeat(0, WIDE))
            for at in range(used):
                sums = multiply_add(repeat(factors[at], WIDE), load(common, offsets[at] + start, WIDE), sums)
            both = multiply_add(load(lengths, start, WIDE), share, own)
            bits = at_most(multiply_add(repeat(-2, WIDE), sums, both), worst_square(hits, query))
            while bits:
                node = start + lowest_bit(bits)
                bits &= bits - 1
                if groups[node] != query_groups[query]:
                    square = max(_pair_square(queries, query, rows, node), floors[node], query_floors[query])
                    admit(hits, query, as_hit(square, first_node + node))
