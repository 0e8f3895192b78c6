"""Hashes of vectors. They order and sample rows, so that nothing depends on how rows arrive."""

import numpy as np
import pyarrow as pa
from scipy import sparse

from fewlabel.core.arrays import Array, Vectors, id_order
from fewlabel.kernels.compiler import inlined, kernel

_EXPONENT = 0x7F800000
_MAGNITUDE = 0x7FFFFFFF


@inlined
def _mix(value: np.uint64) -> np.uint64:
    """The finaliser of SplitMix64."""
    value = (value ^ value >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ value >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return value ^ value >> np.uint64(31)


@inlined
def _hash(bits: Array, columns: Array) -> np.uint64:
    # Exponents count from the row's largest, which goes in the lowest byte. Scaling a table by a power of
    # two then leaves the order of its hashes as it was.
    largest = np.uint32(0)
    for entry in range(len(bits)):
        largest = max(largest, np.uint32(bits[entry] & _EXPONENT))
    total = np.uint64(0)
    for entry in range(len(bits)):
        term = _mix(np.uint64(columns[entry] + 1) << np.uint64(32) | np.uint32(bits[entry] - largest))
        total += term if bits[entry] & _MAGNITUDE else np.uint64(0)
    return _mix(total + np.uint64(0x9E3779B97F4A7C15)) << np.uint64(8) | np.uint64(largest >> 23)


@kernel
def _dense_hashes(bits: Array) -> Array:
    hashes, columns = np.empty(len(bits), np.uint64), np.arange(bits.shape[1])
    for row in range(len(bits)):
        hashes[row] = _hash(bits[row], columns)
    return hashes


@kernel
def _sparse_hashes(starts: Array, columns: Array, bits: Array) -> Array:
    hashes = np.empty(len(starts) - 1, np.uint64)
    for row in range(len(hashes)):
        hashes[row] = _hash(bits[starts[row] : starts[row + 1]], columns[starts[row] : starts[row + 1]])
    return hashes


def vector_hashes(vectors: Vectors) -> Array:
    """One uint64 for each float32 vector."""
    if sparse.issparse(vectors):
        return _sparse_hashes(vectors.indptr, vectors.indices, vectors.data.view(np.uint32))
    return _dense_hashes(vectors.view(np.uint32))


def magnitudes(hashes: Array) -> Array:
    """The binary exponent of each hashed vector's largest value: −127 for zeros, 128 if one is not finite."""
    return hashes.astype(np.uint8).astype(np.int16) - 127


def distinct(
    vectors: Vectors, hashes: Array, ids: pa.Array | None = None, copies: int = 1
) -> tuple[Array, Array]:
    """Keep at most `copies` of each vector, those with the smallest ids.

    Returns the kept rows in the order of their hashes, and for every row its place among them: its own,
    or that of its first copy.
    """
    order = np.argsort(hashes)
    ordered = hashes[order]
    suspects = np.flatnonzero(ordered[1:] == ordered[:-1]) + 1
    if len(suspects) and ids is not None:
        by_id = id_order(ids)
        order = by_id[np.argsort(hashes[by_id], kind="stable")]
    is_first = np.ones(len(order), bool)
    is_first[suspects] = (vectors[order[suspects]] != vectors[order[suspects - 1]]).sum(axis=1) > 0
    position = np.arange(len(order))
    first = np.maximum.accumulate(np.where(is_first, position, 0))
    is_kept = position - first < copies
    place = np.empty(len(order), np.int64)
    place[order] = (np.cumsum(is_kept) - 1)[np.where(is_kept, position, first)]
    return order[is_kept], place
