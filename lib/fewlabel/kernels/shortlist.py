"""Lower bounds on squared distances, from int16 products: four times as quick as the distances themselves.

Vectors less a common centre are scaled to one length and rounded, so that their dot products fit an int32.
Then ‖a‖² + ‖b‖² − 2a·b, less all that rounding could have added, is a bound. Bounds only shortlist: a
distance that counts comes from `pair_square`, which is right however far the vectors are from the origin,
and has the same bits in either direction and in any block.
"""

from typing import Any, NamedTuple

import numpy as np

from fewlabel.core.arrays import Array
from fewlabel.kernels.compiler import inlined, kernel
from fewlabel.kernels.simd import (
    WIDE,
    add_products,
    as_floats,
    at_most,
    load,
    lowest_bit,
    multiply_add,
    no_products,
    repeat,
    smallest,
    store,
    store_rounded,
    total,
    where_less,
)

CODE_LENGTH = 32_000
CHUNK = 16
LEAST_SQUARE = 1e-30
# Where a bound may be off by more than a few percent, `nearest_of_row` puts the distance in its place.
ROUGH = 100


class Coded(NamedTuple):
    """Vectors as pairs of int16: in panels of `WIDE` vectors, or as four rows."""

    pairs: Array
    scales: Array  # from a code back to its vector
    lengths: Array  # squared, and lowered by the slack; NaN, which passes no comparison, in spare places


class Room(NamedTuple):
    center: Array
    centred: Array
    four: Coded
    codes: Array  # `four.pairs` as int16


@inlined
def slack(width: int) -> np.float32:
    """Of ‖a‖² + ‖b‖², the most that rounding to int16, and then in float32, can add."""
    return np.float32(np.sqrt(width) / CODE_LENGTH + (width + 16) * 2.0**-22)


@inlined
def pair_square(a: Array, row_a: int, b: Array, row_b: int) -> float:
    width, sums = a.shape[1], repeat(0, CHUNK)
    whole = width - width % CHUNK
    for column in range(0, whole, CHUNK):
        gaps = load(a, row_a * width + column, CHUNK) - load(b, row_b * width + column, CHUNK)
        sums = multiply_add(gaps, gaps, sums)
    square = total(sums)
    for column in range(np.uint64(whole), np.uint64(width)):
        gap = a[np.uint64(row_a), column] - b[np.uint64(row_b), column]
        square += gap * gap
    return square


@inlined
def new_room(width: int) -> Room:
    padded = -(-width // CHUNK) * CHUNK
    codes = np.zeros((4, padded), np.int16)
    four = Coded(codes.view(np.int32), np.zeros(4, np.float32), np.zeros(4, np.float32))
    return Room(np.zeros(padded, np.float32), np.zeros(4 * padded, np.float32), four, codes)


@inlined
def encode_four(room: Room, vectors: Array, rows: tuple[int, int, int, int]) -> None:
    """Four at once, so that their square roots and divisions overlap."""
    center, centred, four, codes = room
    width, padded = vectors.shape[1], len(center)
    whole, kept = width - width % CHUNK, np.float32(1) - slack(width)
    for member in range(4):
        row, sums = np.int64(rows[member]), repeat(0, CHUNK)
        for column in range(0, whole, CHUNK):
            gaps = load(vectors, row * width + column, CHUNK) - load(center, column, CHUNK)
            store(centred, member * padded + column, gaps)
            sums = multiply_add(gaps, gaps, sums)
        length = total(sums)
        for column in range(np.uint64(whole), np.uint64(width)):
            gap = vectors[np.uint64(row), column] - center[column]
            centred[np.uint64(member * padded) + column] = gap
            length += gap * gap
        four.lengths[member] = length * kept - np.float32(LEAST_SQUARE)
        four.scales[member] = np.sqrt(length + np.float32(LEAST_SQUARE)) * np.float32(1 / CODE_LENGTH)
    for member in range(4):
        factor = repeat(np.float32(1) / four.scales[member], CHUNK)
        for at in range(member * padded, (member + 1) * padded, CHUNK):
            store_rounded(codes, at, load(centred, at, CHUNK) * factor)


@inlined
def four_from(first: int, count: int) -> tuple[int, int, int, int]:
    """Past the end, the last repeats."""
    return first, min(first + 1, count - 1), min(first + 2, count - 1), min(first + 3, count - 1)


@kernel
def encode_panels(room: Room, vectors: Array) -> Coded:
    """Centre the room on these vectors, and code them."""
    (count, width), four = vectors.shape, room.four
    room.center[:] = 0
    for row in range(0, count, 4):  # any centre is right, and one amid the vectors gives close bounds
        for column in range(width):
            room.center[column] += vectors[row, column]
    room.center[:] /= -(-count // 4)
    places, pairs = -(-count // WIDE) * WIDE, -(-width // 2)
    spare = np.zeros(places * pairs + 16, np.int32)
    skip = np.int64(-np.int64(spare.ctypes.data) % 64 // 4)  # to the start of a cache line
    panels = spare[skip : skip + places * pairs].reshape(places // WIDE, pairs, WIDE)
    scales, lengths = np.zeros(places, np.float32), np.full(places, np.nan, np.float32)
    for first in range(0, count, 4):
        encode_four(room, vectors, four_from(first, count))
        for member in range(min(4, count - first)):
            row = first + member
            scales[row], lengths[row] = -2 * four.scales[member], four.lengths[member]
            for pair in range(pairs):
                panels[row // WIDE, pair, row % WIDE] = four.pairs[member, pair]
    return Coded(panels, scales, lengths)


@inlined
def bounds(panels: Coded, panel: int, four: Coded) -> tuple[Any, ...]:
    """From each of four rows to the vectors of one panel."""
    pairs = panels.pairs.shape[1]
    a = b = c = d = no_products()
    for pair in range(pairs):
        at = (panel * pairs + pair) * WIDE
        a = add_products(a, panels.pairs, at, four.pairs[0, pair])
        b = add_products(b, panels.pairs, at, four.pairs[1, pair])
        c = add_products(c, panels.pairs, at, four.pairs[2, pair])
        d = add_products(d, panels.pairs, at, four.pairs[3, pair])
    scales, lengths = load(panels.scales, panel * WIDE, WIDE), load(panels.lengths, panel * WIDE, WIDE)
    return (
        _bound(a, scales, lengths, four, 0),
        _bound(b, scales, lengths, four, 1),
        _bound(c, scales, lengths, four, 2),
        _bound(d, scales, lengths, four, 3),
    )


@inlined
def _bound(products: Any, scales: Any, lengths: Any, four: Coded, member: int) -> Any:
    both = lengths + repeat(four.lengths[member], WIDE)
    return multiply_add(as_floats(products) * scales, repeat(four.scales[member], WIDE), both)


@inlined
def bound_four(room: Room, panels: Coded, vectors: Array, first: int, squares: Array) -> None:
    """Fill (4, places) `squares` with the bounds of the rows from `first` on."""
    encode_four(room, vectors, four_from(first, len(vectors)))
    for panel in range(len(panels.pairs)):
        a, b, c, d = bounds(panels, panel, room.four)
        store(squares, panel * WIDE, a)
        store(squares, squares.shape[1] + panel * WIDE, b)
        store(squares, 2 * squares.shape[1] + panel * WIDE, c)
        store(squares, 3 * squares.shape[1] + panel * WIDE, d)


@inlined
def nearest_of_row(
    vectors: Array, row: int, centers: Array, squares: Array, member: int, rough: float
) -> int:
    """The nearest centre, the first among equals. Its bound, and any below `rough`, become distances."""
    places, first = squares.shape[1], member * squares.shape[1]
    least = repeat(np.inf, WIDE)
    for start in range(first, first + places, WIDE):
        least = where_less(load(squares, start, WIDE), least, load(squares, start, WIDE), least)
    lowest, guess = smallest(least), 0
    for start in range(0, places, WIDE):
        bits = at_most(load(squares, first + start, WIDE), lowest)
        guess = start + lowest_bit(bits) if bits else guess
    best, square = guess, pair_square(vectors, row, centers, guess)
    squares[member, guess], limit = np.nan, max(square, rough)
    guessed = square
    for start in range(0, places, WIDE):
        bits = at_most(load(squares, first + start, WIDE), limit)
        while bits:
            center = start + lowest_bit(bits)
            bits &= bits - 1
            squares[member, center] = exact = pair_square(vectors, row, centers, center)
            if exact < square or (exact == square and center < best):
                best, square = center, exact
    squares[member, guess] = guessed
    return best


@kernel
def dense_nearest(vectors: Array, centers: Array) -> tuple[Array, Array]:
    nearest, squared = np.empty(len(vectors), np.int32), np.empty(len(vectors), np.float32)
    room = new_room(vectors.shape[1])
    panels = encode_panels(room, centers)
    squares = np.empty((4, len(panels.lengths)), np.float32)
    for first in range(0, len(vectors), 4):
        bound_four(room, panels, vectors, first, squares)
        for row in range(first, min(first + 4, len(vectors))):
            nearest[row] = best = nearest_of_row(vectors, row, centers, squares, row - first, np.float32(0))
            squared[row] = squares[row - first, best]
    return nearest, squared
