"""Work on a spanning tree: mutual-reachability lengths, removing edges, and the tree as a table."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabel.core.arrays import Array, take, to_arrow, to_numpy
from fewlabel.core.blocks import Blocks
from fewlabel.graph.graph import Arcs, Graph, GraphBlock
from fewlabel.kernels.adjacency import Adjacency
from fewlabel.kernels.hits import NOBODY, hit_nodes, hit_squares
from fewlabel.rows.nodes import NodeBlock, Nodes, Numbering, fetch
from fewlabel.rows.rows import RowBlock, Rows


class Sided(NamedTuple):
    ids: pa.Array
    side: Array


def core_squares(nodes: Nodes, hits: Blocks[Array], min_samples: int) -> Blocks[Array]:
    """The squared distance within which each node has `min_samples` rows, its own included."""
    if min_samples == 1:
        return hits.map(lambda own: np.zeros(len(own), np.float32))

    def core(block: NodeBlock, own: Array, counts: Array) -> Array:
        gathered = np.cumsum(np.c_[block.counts, counts.reshape(own.shape)], axis=1)
        squares = np.c_[np.zeros(len(own), np.float32), np.nan_to_num(hit_squares(own), posinf=0)]
        return squares[np.arange(len(own)), np.minimum((gathered < min_samples).sum(axis=1), own.shape[1])]

    wanted = hits.map(lambda own: hit_nodes(own).ravel() % NOBODY)
    return nodes.blocks.map(
        core, hits, fetch(nodes.numbering, nodes.blocks.map(lambda block: block.counts), wanted)
    )


def with_floors(graph: Graph, floors: Blocks[Array]) -> Graph:
    """No edge is shorter than the floor of either end."""

    def raised(block: GraphBlock, every: Array) -> Adjacency:
        edges = block.edges
        return edges._replace(
            values=np.maximum(edges.values, np.maximum(every[edges.rows], every[edges.columns]))
        )

    return graph.map_edges(raised, floors)


def within_sides(graph: Graph, side: Blocks[Array]) -> Graph:
    return graph.map_edges(
        lambda block, every: block.edges.only(every[block.edges.rows] == every[block.edges.columns]), side
    )


def without_edges(graph: Graph, removed: Arcs) -> Graph:
    numbering = graph.numbering

    def code(a: Array, b: Array) -> Array:
        return np.minimum(a, b) << 32 | np.maximum(a, b)

    def cut(block: GraphBlock) -> GraphBlock:
        own = all_arcs(block, numbering)
        return block._replace(edges=block.edges.only(~np.isin(code(*own[:2]), code(*removed[:2]))))

    return replace(graph, blocks=graph.blocks.map(cut))


def all_arcs(block: GraphBlock, numbering: Numbering) -> Arcs:
    nodes = block.column_nodes(numbering)
    return Arcs(nodes[block.edges.rows], nodes[block.edges.columns], block.edges.values)


def edges_between(block: GraphBlock, group: Array, numbering: Numbering) -> Arcs:
    """Each edge between two groups, once."""
    arcs = all_arcs(block, numbering)
    return take(
        arcs,
        np.flatnonzero(
            (arcs.sources < arcs.targets) & (group[block.edges.rows] != group[block.edges.columns])
        ),
    )


def tree_table(
    tree: Graph, side: Blocks[Array], nodes: Nodes, rows: Rows, holds: str | None
) -> list[Blocks[pa.Table]]:
    """Tables of src, dst, distance and cut: edges between nodes, and from each copy to its node."""
    numbering, space = tree.numbering, rows.space

    def table(sources: pa.Array, targets: pa.Array, lengths: Array, is_cut: Array) -> pa.Table:
        distances = space.distances(lengths) if holds == "square" else lengths.astype(np.float64)
        columns = [sources, targets, to_arrow(distances), to_arrow(is_cut.astype(np.uint8)).cast(pa.bool_())]
        return pa.Table.from_arrays(columns, ["src", "dst", "distance", "cut"])

    def own_edges(block: GraphBlock, every: Array) -> tuple[Arcs, Array]:
        arcs = all_arcs(block, numbering)
        once = np.flatnonzero(arcs.sources < arcs.targets)
        return take(arcs, once), (every[block.edges.rows] != every[block.edges.columns])[once]

    def between_nodes(block: NodeBlock, own: tuple[Arcs, Array], targets: pa.Array) -> pa.Table:
        arcs, is_cut = own
        return table(
            take(block.ids, arcs.sources - numbering.starts[block.key]), targets, arcs.values, is_cut
        )

    def to_copies(node: Sided, valid: Array, block: RowBlock) -> pa.Table:
        own = take(block, np.flatnonzero(valid))
        copies = np.flatnonzero(to_numpy(pc.not_equal(node.ids, own.ids).cast(pa.uint8())))
        is_cut = (own.seeds >= 0) & (own.seeds != -1 - node.side)
        return table(take(node.ids, copies), take(own.ids, copies), np.zeros(len(copies)), is_cut[copies])

    edges, ids = (
        tree.map_halo(own_edges, side).moved_to(nodes.blocks),
        nodes.blocks.map(lambda block: block.ids),
    )
    targets = fetch(numbering, ids, edges.map(lambda own: own[0].targets))
    sided = ids.map(Sided, side.moved_to(nodes.blocks))
    return [nodes.blocks.map(between_nodes, edges, targets), nodes.to_rows(sided, to_copies, rows.outline)]
