"""The search, in three steps: at home, in the other blocks that are within reach, and merging the answers."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fewlabel.core.arrays import Array, Vectors, join, offsets, take
from fewlabel.core.blocks import Blocks, Output
from fewlabel.kernels.hits import NOBODY, hit_squares, merge_hits, no_hits
from fewlabel.neighbors.cells import EVERY_CELL
from fewlabel.neighbors.index import Index, IndexBlock
from fewlabel.neighbors.shelves import Marks, Queries, farthest
from fewlabel.rows.nodes import Numbering

OUTSIDER = -1


class Effort(NamedTuple):
    """How hard to search. The default is exact: it skips only what cannot hold a neighbour.

    A query scans its nearest `cells` at home, and in other blocks any cell that is as near as those. It
    visits the blocks within `slack` times the distance of the k-th neighbour that its own cell gave it.
    """

    cells: int = EVERY_CELL
    slack: float = 1.0


EXACT = Effort()


@dataclass(frozen=True)
class Ask:
    """One block's part in a search. By default each of its nodes asks for any nodes but itself."""

    nodes: Array | None = None  # which of the block's nodes ask
    outsiders: Vectors | None = None  # or else, vectors at home here that are not nodes
    bounds: Array | float = np.inf  # the largest squared distance of use to each query
    groups: Array | None = None  # of all the block's nodes
    floors: Array | None = None  # likewise

    def marks(self, block: IndexBlock, numbering: Numbering) -> Marks:
        own = numbering.of_block(block.key)
        groups = own if self.groups is None else self.groups.astype(np.int64)
        floors = np.zeros(len(own), np.float32) if self.floors is None else self.floors
        return Marks(groups, floors, int(numbering.starts[block.key]))

    def queries(self, block: IndexBlock, marks: Marks) -> tuple[Queries, Array | None]:
        if self.outsiders is not None:
            count = self.outsiders.shape[0]
            return Queries(self.outsiders, np.full(count, OUTSIDER), np.zeros(count, np.float32)), None
        every = Queries(block.shelf.vectors, marks.groups, marks.floors)
        return (
            (every, np.arange(len(marks.groups)))
            if self.nodes is None
            else (take(every, self.nodes), self.nodes)
        )


_EVERY_NODE = Ask()


class Visitors(NamedTuple):
    queries: Queries
    rows: Array  # in the hits at home
    ceilings: Array
    bounds: Array


def search(index: Index, k: int, effort: Effort = EXACT, asks: Blocks[Ask] | None = None) -> Blocks[Array]:
    """The (queries, k) hits of each block."""
    regions, numbering, beside = index.regions, index.numbering, [asks] if asks else []

    def at_home(block: IndexBlock, ask: Ask = _EVERY_NODE) -> Output:
        marks = ask.marks(block, numbering)
        queries, nodes = ask.queries(block, marks)
        hits = no_hits(np.broadcast_to(ask.bounds, len(queries.groups)), k)
        if not len(hits):
            return Output(hits)
        block.shelf.scan_own(queries, marks, hits, nodes)
        reach = np.float32(effort.slack) * farthest(hits)
        ceilings = block.shelf.scan_around(queries, marks, hits, effort.cells)
        visitors = Visitors(queries, np.arange(len(hits)), ceilings, hit_squares(hits[:, -1]))
        visits = regions.visits(queries.vectors, np.minimum(reach, farthest(hits)), block.key)
        return Output(hits, {key: take(visitors, rows) for key, rows in visits.items() if len(rows)})

    def abroad(
        block: IndexBlock, inbox: dict[int, Visitors], ask: Ask = _EVERY_NODE
    ) -> dict[int, tuple[Array, Array]]:
        if not inbox:
            return {}
        marks, visitors = ask.marks(block, numbering), join(inbox.values())
        hits = no_hits(visitors.bounds, k)
        block.shelf.scan_below(visitors.queries, marks, hits, visitors.ceilings)
        found = np.flatnonzero(hits[:, 0] & NOBODY != NOBODY)
        starts = np.searchsorted(found, offsets(len(sent.rows) for sent in inbox.values()))
        parts = zip(inbox, np.split(found, starts[1:-1]), strict=True)
        return {sender: (visitors.rows[rows], hits[rows]) for sender, rows in parts}

    def merge(hits: Array, answers: dict[int, tuple[Array, Array]]) -> Array:
        merged = hits.copy()
        for rows, more in answers.values():
            merge_hits(merged, rows, more)
        return merged

    hits, visitors, _ = index.blocks.step(at_home, *beside)
    if regions.count == 1:
        return hits
    return hits.map(merge, index.blocks.send(abroad, visitors, *beside))
