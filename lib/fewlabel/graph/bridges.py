"""Edges of the minimum spanning tree that the neighbour graph lacks, found by searching again.

A component with no edge left sends out a few scouts. The nodes that they find search back, which settles
on a close pair. For the exact tree, a pick is certain only if no member could have a shorter edge outside
its list of neighbours; the members that could search again, no farther than the pick's length.
"""

import numpy as np

from fewlabel.core.arrays import Array, join, run_starts
from fewlabel.core.blocks import Blocks
from fewlabel.graph.boruvka import Picks, Round, settled, to_components
from fewlabel.graph.graph import Arcs
from fewlabel.kernels.hits import NOBODY, hit_nodes, hit_squares
from fewlabel.neighbors.index import Index
from fewlabel.neighbors.search import Ask, search
from fewlabel.rows.nodes import fetch

SCOUTS_PER_BLOCK = 16
VOLLEYS = 3


class Bridges:
    """The `improve` of Borůvka's rounds. `listed` is how far each node's list of neighbours is complete."""

    def __init__(self, index: Index, floors: Blocks[Array], listed: Blocks[Array] | None) -> None:
        self.index, self.floors, self.listed = index, floors, listed
        self.keys = floors.scatter(range(index.numbering.blocks))

    def __call__(self, component: Blocks[Array], current: Round) -> Round:
        if current.picked and not self.listed:
            return current
        numbering = self.index.numbering
        graph_engine, component = component, component.moved_to(self.keys)
        count = self.keys.sum(lambda key, own: int((own == numbering.of_block(key)).sum()), component)
        if count == 1:
            return current
        current = current._replace(picks=current.picks.moved_to(self.keys))
        if current.picked < count:
            current = self._scout(component, current)
        if self.listed:
            current = self._certify(component, current, self.listed)
        return current._replace(picks=current.picks.moved_to(graph_engine))

    def _scout(self, component: Blocks[Array], current: Round) -> Round:
        numbering = self.index.numbering

        def scouts(own: Array, best: Array) -> Array:
            stranded = np.flatnonzero(np.isinf(best))
            stranded = stranded[np.argsort(own[stranded], kind="stable")]
            spaced = stranded[:: max(1, len(stranded) // SCOUTS_PER_BLOCK)]
            return np.union1d(spaced, stranded[run_starts(own[stranded])])

        def found_nodes(key: int, inbox: dict[int, Array]) -> Array:
            return np.unique(join([np.empty(0, np.int64), *inbox.values()])) - numbering.starts[key]

        askers = component.map(scouts, self._picked_lengths(component, current))
        for _ in range(VOLLEYS):
            asks = askers.map(
                lambda nodes, own, floors: Ask(nodes, groups=own, floors=floors), component, self.floors
            )
            current, hits = self._search(component, asks, current)
            found = hits.send(
                lambda own: numbering.to_owners(*[hit_nodes(own[hit_nodes(own) != NOBODY])] * 2)
            )
            askers = self.keys.map(found_nodes, found)
        return current

    def _certify(self, component: Blocks[Array], current: Round, listed: Blocks[Array]) -> Round:
        def doubtful(own: Array, floors: Array, complete: Array, best: Array) -> Ask:
            nodes = np.flatnonzero(complete <= best)
            return Ask(nodes, bounds=best[nodes], groups=own, floors=floors)

        def learned(complete: Array, ask: Ask, hits: Array) -> Array:
            # Components only grow, so nothing outside will ever be nearer than this search showed.
            complete = complete.copy()
            complete[ask.nodes] = hit_squares(hits[:, 0])
            return complete

        asks = component.map(doubtful, self.floors, listed, self._picked_lengths(component, current))
        current, hits = self._search(component, asks, current)
        self.listed = listed.map(learned, asks, hits)
        return current

    def _picked_lengths(self, component: Blocks[Array], current: Round) -> Blocks[Array]:
        """For each node, the length of its component's pick; infinite where there is none."""
        starts = self.index.numbering.starts

        def table(key: int, picks: Picks) -> Array:
            lengths = np.full(starts[key + 1] - starts[key], np.inf, np.float32)
            lengths[picks.component - starts[key]] = picks.edge.values
            return lengths

        return fetch(self.index.numbering, self.keys.map(table, current.picks), component)

    def _search(
        self, component: Blocks[Array], asks: Blocks[Ask], current: Round
    ) -> tuple[Round, Blocks[Array]]:
        numbering = self.index.numbering

        def propose(key: int, ask: Ask, hits: Array, others: Array) -> dict[int, Picks]:
            assert ask.nodes is not None and ask.groups is not None
            found = hit_nodes(hits[:, 0]) != NOBODY
            nodes, hits = ask.nodes[found], hits[found, 0]
            edge = Arcs(nodes + numbering.starts[key], hit_nodes(hits), hit_squares(hits))
            return to_components(numbering, Picks(ask.groups[nodes], others, edge))

        hits = search(self.index, 1, asks=asks)
        others = fetch(numbering, component, hits.map(lambda own: hit_nodes(own[hit_nodes(own) != NOBODY])))
        return settled(component, self.keys.send(propose, asks, hits, others), current.picks), hits
