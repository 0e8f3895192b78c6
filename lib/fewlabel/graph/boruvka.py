"""Borůvka's rounds: every component picks its lightest edge to another, and the picked edges join them.

Edges are ordered by (length, smaller node, larger node). No two are equal, so the picks form no cycle, and
each round at least halves the components that can still pick.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fewlabel.core.arrays import Array, join, take
from fewlabel.core.blocks import Blocks, Mail, Output
from fewlabel.core.record import Record
from fewlabel.graph.components import merged
from fewlabel.graph.graph import Arcs, Graph, GraphBlock, Pairs
from fewlabel.kernels.adjacency import SMALLEST, lightest_exits, lightest_of_groups
from fewlabel.rows.nodes import Numbering, unique_nodes


class Picks(NamedTuple):
    component: Array
    other: Array  # the component at the far end
    edge: Arcs


class Round(NamedTuple):
    picks: Blocks[Picks]  # one at most for each component, in the block of its smallest node
    picked: int


_NONE = np.empty(0, np.int64)
NO_PICKS = Picks(_NONE, _NONE, Arcs(_NONE, _NONE, np.empty(0, np.float32)))
Choose = Callable[[Blocks[Array]], Blocks[Array]]
Improve = Callable[[Blocks[Array], Round], Round]


def boruvka(
    graph: Graph,
    component: Blocks[Array],
    record: Record,
    choose: Choose | None = None,
    improve: Improve | None = None,
) -> tuple[Blocks[Array], list[Blocks[Picks]]]:
    """The components in which the rounds end, and each round's picks.

    Negative components never pick. `choose` says which nodes' components may, and `improve` may replace a
    round's picks by lighter edges that the graph lacks.
    """
    numbering = graph.numbering
    history: list[Blocks[Picks]] = []

    def propose(block: GraphBlock, every: Array, may_pick: Array | bool = True) -> Output:
        nodes = block.column_nodes(numbering)
        exits, lengths = lightest_exits(block.edges, nodes, every, (every[: block.size] >= 0) & may_pick)
        rows = np.flatnonzero(exits >= 0)
        edge = Arcs(nodes[rows], nodes[exits[rows]], lengths[rows])
        return Output(mail=to_components(numbering, Picks(every[rows], every[exits[rows]], edge)))

    while True:
        proposals = graph.step_halo(propose, component, *([choose(component)] if choose else [])).mail
        current = settled(component, proposals)
        picks, count = improve(component, current) if improve else current
        if not count:
            return component, history
        history.append(picks)
        record.progress(f"round {len(history)}, {count:,} components")
        component = merged(graph, component, picks.map(lambda own: Pairs(own.component, own.other)))


def lightest(picks: Picks) -> Picks:
    found, places = unique_nodes(picks.component)
    sources, targets, lengths = picks.edge
    return take(picks, lightest_of_groups(places.astype(np.int32), len(found), lengths, sources, targets))


def to_components(numbering: Numbering, candidates: Picks) -> dict[int, Picks]:
    best = lightest(candidates)
    return numbering.to_owners(best.component, best)


def settled(like: Blocks[Array], proposals: Mail, *earlier: Blocks[Picks]) -> Round:
    """Each component's lightest among its proposals and its earlier pick."""

    def decide(_: Array, inbox: dict[int, Picks], held: Picks = NO_PICKS) -> Output:
        picks = lightest(join([held, *inbox.values()]))
        return Output(picks, report=len(picks.component))

    picks, _, counts = like.step(decide, proposals, *earlier)
    return Round(picks, sum(counts))


def picked_edges(graph: Graph, history: list[Blocks[Picks]]) -> Graph:
    """The forest of all picks, on the graph's nodes and engine."""
    numbering = graph.numbering

    def send(_: int, *rounds: Picks) -> dict[int, Arcs]:
        edges = join([NO_PICKS, *rounds]).edge
        return numbering.to_owners(edges.sources, edges)

    keys = graph.blocks.scatter(range(numbering.blocks))
    arcs = keys.map(lambda _, inbox: join([NO_PICKS.edge, *inbox.values()]), keys.send(send, *history))
    return graph.from_arcs(graph.blocks, numbering, arcs, SMALLEST)
