"""Finding vectors by their hashes, and rows by their vectors or ids."""

from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabel.core.arrays import Array, id_order, join, take, to_arrow, to_numpy
from fewlabel.rows.rows import RowBlock, Rows


class HashLookup(NamedTuple):
    ascending: Array
    order: Array

    @classmethod
    def of(cls, hashes: Array) -> Self:
        order = np.argsort(hashes)
        return cls(hashes[order], order)

    def places(self, hashes: Array) -> Array:
        """Where each is among those that the lookup was made of, or −1."""
        at = np.searchsorted(self.ascending[:-1], hashes)
        return np.where(self.ascending[at] == hashes, self.order[at], -1)


class Placed(NamedTuple):
    places: Array
    ids: pa.Array

    def smallest(self, count: int) -> pa.Array:
        """The smallest id in each of `count` places; null where there is none."""
        order, chosen = id_order(self.ids)[::-1], np.full(count, -1)
        chosen[self.places[order]] = order
        return self.ids.take(to_arrow(chosen, chosen >= 0))


def first_ids(rows: Rows, hashes: Array) -> pa.Array:
    """For each of these distinct hashes, the smallest id among its rows."""
    lookup = HashLookup.of(hashes)

    def find(block: RowBlock) -> Placed:
        places = lookup.places(block.hashes)
        ids = take(Placed(places, block.ids), np.flatnonzero(block.valid & (places >= 0))).smallest(
            len(hashes)
        )
        return Placed(to_numpy(pc.indices_nonzero(ids.is_valid())).astype(np.int64), ids.drop_null())

    return join(rows.blocks.collect(find)).smallest(len(hashes))


def places_among(values: pa.Array, wanted: pa.Array) -> Array:
    """Where each value is among the wanted ones, or −1."""
    return to_numpy(pc.index_in(values, wanted).fill_null(-1)).astype(np.int64)
