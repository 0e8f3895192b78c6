"""Taking a table's rows into the nodes of a fitted model, with a search for the new ones alone.

Rows are known by their vectors. One that the model has seen goes to its old node, and any other becomes a
new node in its nearest cell. Nodes keep their order, so old lists of neighbours need only new numbers.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from fewlabel.core.arrays import Array, join, offsets, take
from fewlabel.core.blocks import Blocks, Output
from fewlabel.core.labelling import Labelling
from fewlabel.graph.arcs import hit_arcs
from fewlabel.graph.graph import Pairs
from fewlabel.kernels.hits import NOBODY, hit_nodes, hit_squares, merge_hits, renumbered
from fewlabel.models.neighbors import Known, Memory, NeighborModel, vote
from fewlabel.neighbors.cells import EVERY_CELL
from fewlabel.neighbors.index import Index, IndexBlock, send_home
from fewlabel.neighbors.search import Ask, search
from fewlabel.rows.lookup import HashLookup, Placed
from fewlabel.rows.nodes import NodeBlock, Nodes, Numbering, Parcel, Route, fetch, settle
from fewlabel.rows.rows import RowBlock, Rows

# A new node is offered to this many times k others, since it may be among their k nearest.
OFFERED = 6


class Change(NamedTuple):
    """Of one block, in its new numbers."""

    old: Array  # where each old node now is
    new: Array
    seeded: Array  # the nodes that have a seed which they had not
    corrected: int  # how many of them had another


@dataclass(frozen=True)
class Growth:
    model: NeighborModel  # as it was
    index: Index
    nodes: Nodes  # a node that no row of the table reached has no id
    changes: Blocks[Change]

    @classmethod
    def of(cls, model: NeighborModel, rows: Rows, codes: Array) -> Self:
        """`codes` gives each of the model's classes its code among the rows' seeds."""
        model, regions = model.moved_to(rows.blocks), model.index.regions
        assert model.memory

        def send(block: RowBlock, key: int) -> Output:
            sent = send_home(block, regions)
            # Every block hears from the first, so that each knows the type of the ids.
            some, none = next(iter(sent.mail.values())), np.empty(0, np.int64)
            silence = dict.fromkeys(
                range(0 if key else regions.count),
                Parcel(take(some.arrivals, none), none, some.seed_classes[:0]),
            )
            return Output(sent.block, silence | dict(sent.mail))

        def receive(block: IndexBlock, known: NodeBlock, parcels: dict[int, Parcel]) -> Output:
            grown, arrived, change = _grown(
                block, known._replace(seed_classes=codes[known.seed_classes]), parcels
            )
            return Output(grown, {block.key: (arrived, change)}, len(arrived.counts))

        routes, parcels, _ = rows.blocks.step(send, rows.blocks.scatter(range(rows.blocks.count)))
        blocks, kept, sizes = model.index.blocks.step(receive, model.memory.nodes, parcels)
        nodes, changes = (blocks.map(lambda block, own, at=at: own[block.key][at], kept) for at in (0, 1))
        numbering = Numbering(sizes)
        return cls(model, Index(blocks, regions, numbering), Nodes(nodes, numbering, routes), changes)

    @property
    def added(self) -> int:
        return self.index.numbering.count - self.model.index.numbering.count

    @cached_property
    def old_labelling(self) -> Blocks[Labelling]:
        """By the new numbers, with the new nodes blank."""

        def spaced(known: Known, change: Change) -> Labelling:
            blank = Labelling.blank(len(change.old) + len(change.new), known.labelling.classes.shape[1])
            return blank.replaced(change.old, known.labelling)

        return self.model.known.map(spaced, self.changes)

    def linked(self) -> tuple[Blocks[Array], Blocks[Labelling]]:
        """Every node's hits, and the old labels with a vote of its neighbours for each new node."""
        memory, labelling, n_classes = self.model.memory, self.old_labelling, self.model.n_classes
        assert memory
        if not self.added:
            return memory.hits, labelling
        asks, k = self.changes.map(lambda change: Ask(change.new)), memory.k
        effort = self.model.effort._replace(cells=min(2 * self.model.effort.cells, EVERY_CELL))
        found = search(self.index, OFFERED * k, effort, asks)
        hits = self._hits(memory, found)
        voters = min(self.model.voters, k)
        known = labelling.map(lambda own, lists: Known(own, hit_squares(lists[:, -1])), hits)
        wanted = found.map(lambda own: hit_nodes(own[:, :voters]).ravel() % NOBODY)

        def voted(own: Labelling, change: Change, lists: Array, around: Known) -> Labelling:
            return own.replaced(change.new, vote(hit_squares(lists[:, :voters]), around, n_classes))

        return hits, labelling.map(voted, self.changes, found, fetch(self.index.numbering, known, wanted))

    def _hits(self, memory: Memory, found: Blocks[Array]) -> Blocks[Array]:
        numbering, k = self.index.numbering, memory.k
        keys = found.scatter(range(numbering.blocks))

        def offer(key: int, change: Change, lists: Array) -> dict[int, Pairs]:
            arcs = hit_arcs(change.new + numbering.starts[key], lists)
            offers = renumbered(lists[hit_nodes(lists) != NOBODY], arcs.sources)
            return numbering.to_owners(arcs.targets, Pairs(arcs.targets, offers))

        def merge(
            key: int, change: Change, old: Array, numbers: Array, new: Array, offers: dict[int, Pairs]
        ) -> Array:
            hits = np.empty((len(old) + len(new), k), np.int64)
            hits[change.old] = renumbered(old, numbers.reshape(old.shape))
            hits[change.new] = 0  # which admits no offer
            for nodes, offered in offers.values():
                merge_hits(hits, nodes - numbering.starts[key], offered[:, None])
            hits[change.new] = new[:, :k]
            return hits

        numbers = fetch(
            self.model.index.numbering,
            keys.map(lambda key, change: change.old + numbering.starts[key], self.changes),
            memory.hits.map(lambda own: hit_nodes(own).ravel() % NOBODY),
        )
        return keys.map(
            merge, self.changes, memory.hits, numbers, found, keys.send(offer, self.changes, found)
        )


def _grown(
    block: IndexBlock, known: NodeBlock, parcels: dict[int, Parcel]
) -> tuple[IndexBlock, NodeBlock, Change]:
    assert block.hashes is not None
    size, sent = len(known.counts), [parcel.arrivals for parcel in parcels.values()]
    arrivals = join(own._replace(vectors=None) for own in sent)
    hashes = np.asarray(arrivals.hashes)
    places = HashLookup.of(block.hashes).places(hashes)
    is_new = np.split(places < 0, offsets(len(own.counts) for own in sent)[1:-1])
    vectors = join(take(own.vectors, np.flatnonzero(new)) for own, new in zip(sent, is_new, strict=True))
    new_hashes, first, repeats = np.unique(hashes[places < 0], return_index=True, return_inverse=True)
    places[places < 0] = size + repeats

    shelf, order = block.shelf.with_more(take(vectors, first))
    position = np.argsort(order, kind="stable")
    arrived = settle(block.key, parcels, arrivals, order[:0], position[places])
    counts = np.pad(arrived.counts, (0, len(order) - len(arrived.counts)))
    counts[position[:size]] = np.maximum(counts[position[:size]], known.counts)
    ids = Placed(position[places], arrivals.ids).smallest(len(order))
    nodes, seeded, corrected = _with_old_seeds(arrived._replace(ids=ids, counts=counts), known, position)
    grown = IndexBlock(block.key, shelf, join([block.hashes, new_hashes])[order])
    return grown, nodes, Change(position[:size], position[size:], seeded, corrected)


def _with_old_seeds(arrived: NodeBlock, known: NodeBlock, position: Array) -> tuple[NodeBlock, Array, int]:
    """A node keeps its old seeds unless it is given others."""
    old = (position[known.seed_nodes] << 32 | known.seed_classes)[known.seed_classes >= 0]
    given = arrived.seed_nodes << 32 | arrived.seed_classes
    nodes, classes = np.divmod(np.sort(join([old[~np.isin(old >> 32, given >> 32)], given])), 1 << 32)
    seeded = np.unique(np.setdiff1d(given, old) >> 32)
    block = arrived._replace(seed_nodes=nodes, seed_classes=classes.astype(np.int32))
    return block, seeded, int(np.isin(seeded, old >> 32).sum())


def node_rows(index: Index, nodes: Blocks[NodeBlock], like: Rows, seed_counts: Array) -> tuple[Rows, Nodes]:
    """The nodes as rows to fit a method to, in the same blocks. Further seeds follow as copies."""

    def with_copies(block: NodeBlock) -> NodeBlock:
        further = block.seed_nodes[1:][np.diff(block.seed_nodes) == 0]
        return block._replace(senders={block.key: np.r_[np.arange(len(block.counts)), further]})

    def as_rows(block: IndexBlock, own: NodeBlock) -> RowBlock:
        members, size = own.senders[own.key], len(own.counts)
        is_first = np.diff(own.seed_nodes, prepend=-1) > 0
        seeds = np.r_[np.full(size, -1, np.int32), own.seed_classes[~is_first]]
        seeds[own.seed_nodes[is_first]] = own.seed_classes[is_first]
        vectors = block.shelf.vectors if len(members) == size else take(block.shelf.vectors, members)
        hashes, counts = np.asarray(block.hashes)[members], np.pad(own.counts, (0, len(members) - size))
        return RowBlock(vectors, hashes, np.ones(len(members), bool), seeds, take(own.ids, members), counts)

    nodes = nodes.map(with_copies)
    blocks = index.blocks.map(as_rows, nodes)
    outline = blocks.map(lambda block: block._replace(vectors=None, hashes=None))
    routes = outline.map(lambda block: Route(block.valid, np.arange(len(block.valid))))
    rows = replace(like, blocks=blocks, outline=outline, count=index.numbering.count, invalid=0)
    return replace(rows, seed_counts=seed_counts), Nodes(nodes, index.numbering, routes)
