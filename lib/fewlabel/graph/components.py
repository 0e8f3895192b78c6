"""Components, each known by its smallest node. A negative number joins nodes that share a seed's class."""

import numpy as np

from fewlabel.core.arrays import Array, join, take
from fewlabel.core.blocks import Blocks
from fewlabel.core.labelling import Labelling, kept_classes
from fewlabel.graph.graph import Graph, GraphBlock, Pairs
from fewlabel.kernels.ranking import rank_votes
from fewlabel.kernels.union_find import roots
from fewlabel.rows.nodes import NodeBlock, fetch, unique_nodes

SEEDED = -1


def seed_labelling(block: NodeBlock | GraphBlock, n_classes: int) -> Labelling:
    """Each node's classes by their share of its seeds. Only equal rows seeded differently give several."""
    starts = np.searchsorted(block.seed_nodes, np.arange(len(block.counts) + 1))
    votes = np.ones(len(block.seed_nodes), np.float32)
    return Labelling.inferred(
        *rank_votes(starts, block.seed_classes, votes, n_classes, kept_classes(n_classes))
    )


def with_seed_nodes(block: NodeBlock | GraphBlock, labelling: Labelling, n_classes: int) -> Labelling:
    """With the nodes that hold seeds labelled by those alone."""
    rows = np.unique(block.seed_nodes)
    return labelling.replaced(rows, take(seed_labelling(block, n_classes), rows))


def components(graph: Graph, join_seeds: bool = False) -> Blocks[Array]:
    """With `join_seeds`, every component that holds a seed is `SEEDED`."""
    numbering = graph.numbering

    def within(block: GraphBlock) -> Array:
        root = roots(block.size + len(block.halo), block.edges.rows, block.edges.columns)
        return root[: block.size] + numbering.starts[block.key]

    def across(block: GraphBlock, every: Array) -> Pairs:
        leaving = np.flatnonzero(block.edges.columns >= block.size)
        found, places = unique_nodes(every)
        codes = (
            places[block.edges.rows[leaving]].astype(np.int64) * len(found)
            + places[block.edges.columns[leaving]]
        )
        first, second = np.divmod(unique_nodes(codes)[0], max(len(found), 1))
        seeded = np.unique(every[block.seed_nodes]) if join_seeds else found[:0]
        return join([Pairs(found[first], found[second]), Pairs(seeded, np.full_like(seeded, SEEDED))])

    local = graph.blocks.map(within)
    return merged(graph, local, graph.map_halo(across, local))


def merged(graph: Graph, component: Blocks[Array], pairs: Blocks[Pairs]) -> Blocks[Array]:
    """The components after these pairs of them are joined."""
    numbering = graph.numbering

    def table(key: int, stars: Pairs) -> Array:
        root = numbering.of_block(key)
        root[stars.first - numbering.starts[key]] = stars.second
        return root

    tables = component.scatter(range(numbering.blocks)).map(table, graph.connect(pairs))
    renamed = fetch(numbering, tables, component.map(lambda own: np.maximum(own, 0)))
    return component.map(_renamed, renamed)


def _renamed(own: Array, root: Array) -> Array:
    return np.where(own < 0, own, root)


def component_totals(graph: Graph, component: Blocks[Array], values: Blocks[Array]) -> Blocks[Array]:
    """For each node, the sum of `values` over its component."""
    numbering = graph.numbering

    def send(own: Array, summands: Array) -> dict[int, Pairs]:
        found, places = unique_nodes(own)
        sums = np.zeros((len(found), *summands.shape[1:]))
        np.add.at(sums, places, summands)
        return numbering.to_owners(found, Pairs(found, sums))

    def add(key: int, summands: Array, inbox: dict[int, Pairs]) -> Array:
        totals = np.zeros(summands.shape)
        for found, sums in inbox.values():
            totals[found - numbering.starts[key]] += sums
        return totals

    totals = component.scatter(range(numbering.blocks)).map(add, values, component.send(send, values))
    return fetch(numbering, totals, component)
