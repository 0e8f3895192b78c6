"""Which cells a query should scan."""

import numpy as np

from fewlabel.core.arrays import Array
from fewlabel.kernels.compiler import inlined, kernel
from fewlabel.kernels.shortlist import ROUGH, bound_four, encode_panels, nearest_of_row, new_room, slack
from fewlabel.kernels.simd import WIDE, at_most, count_bits, load, lowest_bit, multiply_add, repeat

# Relative error allowed for in a float32 squared distance, so that rounding never prunes a true neighbour.
ROUNDING = 1e-4


@inlined
def _ceiling(squares: Array, smallest: float, count: int) -> np.float32:
    """A value that admits the `count` smallest squares, by bisection on the bits of a float32."""
    low, high = np.int64(np.float32(smallest).view(np.int32)) - 1, np.int64(np.float32(np.inf).view(np.int32))
    middle = min(low + (1 << 24), high)  # four times the smallest is usually above it
    while high - low > 1:
        admitted = 0
        for start in range(0, len(squares), WIDE):
            admitted += count_bits(at_most(load(squares, start, WIDE), np.int32(middle).view(np.float32)))
        low, high = (middle, high) if admitted < count else (low, middle)
        if admitted == count:
            break
        middle = (low + high) // 2
    return np.int32(high).view(np.float32)


@kernel
def probes(
    queries: Array,
    reach: Array,
    ceilings: Array,
    most: int,
    with_own: bool,
    centers: Array,
    apart: Array,
    radius: Array,
) -> tuple[Array, Array]:
    """The (query, cell) pairs in which the cell may hold a node within the query's `reach`.

    A cell lies inside the ball of `radius` around its centre c. It also lies beyond the plane halfway to the
    query's nearest centre o, which is (‖q − c‖² − ‖q − o‖²) / 2‖c − o‖ from the query q. `apart` holds
    2‖c − o‖, with `WIDE` spare columns.

    Cells with ‖q − c‖² above the query's ceiling are left out. With fewer than all cells as `most`, the
    ceilings are first set so that each admits that many.
    """
    room = new_room(centers.shape[1])
    panels, rough = encode_panels(room, centers), np.float32(ROUGH) * slack(centers.shape[1])
    four = np.empty((4, len(panels.lengths)), np.float32)
    pairs, count = np.empty((8 * (len(queries) + len(centers)), 2), np.int32), 0
    for first in range(0, len(queries), 4):
        bound_four(room, panels, queries, first, four)
        if count + 4 * len(centers) >= len(pairs):
            pairs = np.concatenate((pairs, pairs))
        for query in range(first, min(first + 4, len(queries))):
            squares, slope = four[query - first], repeat(-reach[query], WIDE)
            own = nearest_of_row(
                queries, query, centers, four, query - first, rough * room.four.lengths[query - first]
            )
            if most < len(centers):
                ceilings[query] = _ceiling(squares, squares[own], most)
            for start in range(0, len(centers), WIDE):
                near, planes = load(squares, start, WIDE), load(apart, own * apart.shape[1] + start, WIDE)
                excess = multiply_add(slope, planes, near * repeat(1 - ROUNDING, WIDE))
                bits = at_most(excess, squares[own]) & at_most(near, ceilings[query])
                while bits:
                    cell = start + lowest_bit(bits)
                    bits &= bits - 1
                    in_reach = np.sqrt(squares[cell]) * (1 - ROUNDING) - radius[cell] <= reach[query]
                    pairs[count, 0], pairs[count, 1] = query, cell
                    count += in_reach & (with_own | (cell != own))
    return pairs[:count, 0].copy(), pairs[:count, 1].copy()
