"""Connected components on one node."""

import numpy as np

from fewlabel.core.arrays import Array
from fewlabel.kernels.compiler import inlined, kernel


@inlined
def _find(parent: Array, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@kernel
def roots(count: int, first: Array, second: Array) -> Array:
    """For each of `count` nodes, the smallest node that the pairs (first[i], second[i]) connect it to."""
    parent = np.arange(count)
    for pair in range(len(first)):
        a, b = _find(parent, np.int64(first[pair])), _find(parent, np.int64(second[pair]))
        parent[max(a, b)] = min(a, b)
    for node in range(count):
        parent[node] = parent[parent[node]]
    return parent
