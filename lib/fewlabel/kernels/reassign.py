"""Nearest centres for rows that are asked again and again, and so are coded only once."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from fewlabel.core.arrays import Array, Vectors
from fewlabel.kernels.compiler import kernel
from fewlabel.kernels.distances import nearest_center
from fewlabel.kernels.shortlist import Coded, bounds, encode_four, encode_panels, four_from, new_room, slack
from fewlabel.kernels.simd import WIDE, load, repeat, store, where_less

MOST_ERROR = 0.02
STRETCH = 8  # panels that stay in the fastest cache while the centres pass


class CodedRows(NamedTuple):
    center: Array
    panels: Coded


def coded_rows(vectors: Vectors) -> CodedRows | None:
    return None if sparse.issparse(vectors) else _coded_rows(vectors)


def reassign(vectors: Vectors, coded: CodedRows | None, centers: Array) -> tuple[Array, Array]:
    """The same centres as `nearest_center`, with squared distances that may be 2% short."""
    if coded is None:
        return nearest_center(vectors, centers)
    nearest, squares, doubtful = _two_lowest(coded, np.ascontiguousarray(centers), len(vectors))
    nearest[doubtful], squares[doubtful] = nearest_center(vectors[doubtful], centers)
    return nearest, squares


@kernel
def _coded_rows(vectors: Array) -> CodedRows:
    room = new_room(vectors.shape[1])
    return CodedRows(room.center, encode_panels(room, vectors))


@kernel
def _two_lowest(coded: CodedRows, centers: Array, count: int) -> tuple[Array, Array, Array]:
    """Each row's lowest bound and its centre, and the rows whose second lowest leaves that in doubt."""
    room, panels, fours = new_room(centers.shape[1]), coded.panels, []
    room.center[:] = coded.center
    for first in range(0, len(centers), 4):
        encode_four(room, centers, four_from(first, len(centers)))
        fours.append(Coded(room.four.pairs.copy(), room.four.scales.copy(), room.four.lengths.copy()))
        fours[-1].lengths[len(centers) - first :] = np.inf
    places = len(panels.lengths)
    nearest, lowest = np.zeros(places, np.float32), np.full(places, np.inf, np.float32)
    second = lowest.copy()
    for stretch in range(0, len(panels.pairs), STRETCH):
        for at, four in enumerate(fours):
            for panel in range(stretch, min(stretch + STRETCH, len(panels.pairs))):
                low, start = bounds(panels, panel, four), panel * WIDE
                best, least, other = (
                    load(nearest, start, WIDE),
                    load(lowest, start, WIDE),
                    load(second, start, WIDE),
                )
                for member in range(4):
                    beaten = where_less(low[member], least, least, low[member])
                    other = where_less(beaten, other, beaten, other)
                    best = where_less(low[member], least, repeat(4 * at + member, WIDE), best)
                    least = where_less(low[member], least, low[member], least)
                store(nearest, start, best), store(lowest, start, least), store(second, start, other)
    # A bound is short by at most twice the slack of ‖x‖² + ‖c‖², and ‖c‖² ≤ 2‖x‖² + 2‖x − c‖².
    error = np.float32(7) * slack(centers.shape[1]) * (panels.lengths + np.abs(lowest))
    is_sure = (lowest + error < second) & (error < np.float32(MOST_ERROR) * lowest)
    return nearest[:count].astype(np.int32), lowest[:count], np.flatnonzero(~is_sure[:count])
