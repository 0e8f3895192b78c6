"""The aggregates P that span the whole graph, and the products AP and PᵀAP that the solver needs."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fewlabel.core.arrays import Array, offsets
from fewlabel.core.blocks import Output
from fewlabel.graph.graph import GraphBlock
from fewlabel.kernels.adjacency import Adjacency, product_with_groups
from fewlabel.kernels.multigrid import LEAST_LEAK, Level


class Coarse(NamedTuple):
    system: Any
    prolong: Adjacency  # P
    product: Adjacency  # AP


def coarse_nodes(levels: list[Level], budget: int, first: int = 0) -> Array:
    """Each node's aggregate, from `first` on, at the finest level that has at most `budget`; −1 if fixed."""
    aggregate, count = levels[0].aggregate.astype(np.int64), levels[0].aggregates
    for level in levels[1:]:
        if count > budget:
            aggregate, count = np.append(level.aggregate, -1)[aggregate].astype(np.int64), level.aggregates
    # Parts of a block with no edge between them never merge, so they may have to share.
    return np.where(aggregate < 0, -1, first + aggregate * min(count, budget) // max(count, 1))


def coarse_block(starts: Array, block: GraphBlock, aggregate: Array, system: Any) -> Output:
    """Keeps this block's rows of P and AP, and reports its rows of PᵀAP."""
    own, count = aggregate[: block.size], int(starts[-1])
    rows = offsets(own >= 0), own[own >= 0].astype(np.int32)
    prolong = Adjacency(*rows, np.ones(len(rows[1]), np.float32))
    product, diagonal = product_with_groups(block.edges, system.shift, aggregate, count)
    left, right = (
        sparse.csr_array(matrix[::-1], (block.size, count), np.float64) for matrix in (prolong, product)
    )
    whole = left.T.tocsr() @ right + sparse.diags_array(LEAST_LEAK * (left.T @ diagonal))
    return Output(
        Coarse(system, prolong, product), report=whole.tocsr()[starts[block.key] : starts[block.key + 1]]
    )
