"""Nodes: rows regrouped into blocks that suit a graph, numbered 0, 1, 2…, and the way back to the rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fewlabel.core.arrays import Array, join, offsets, positions_by, split_by, take
from fewlabel.core.blocks import Blocks, Output
from fewlabel.core.labelling import Labelling


class Numbering:
    """Block b holds the nodes from `starts[b]` to `starts[b + 1]`."""

    def __init__(self, sizes: list[int]) -> None:
        self.starts = offsets(sizes)
        self.count = int(self.starts[-1])
        self.blocks = len(sizes)

    def owner(self, nodes: Array) -> Array:
        """Negative numbers, which stand for classes, belong to the first block."""
        return np.searchsorted(self.starts[1:-1], nodes, "right")

    def to_owners(self, nodes: Array, values: Any) -> dict[int, Any]:
        """Mail that takes each row of `values` to the block of its node."""
        return split_by(self.owner(nodes), values)

    def of_block(self, key: int) -> Array:
        return np.arange(self.starts[key], self.starts[key + 1])


class Arrivals(NamedTuple):
    """Rows on their way to becoming nodes. Copies of a vector may already travel as one."""

    ids: pa.Array
    counts: Array
    vectors: Any = None
    hashes: Array | None = None


class Parcel(NamedTuple):
    arrivals: Arrivals
    seed_places: Array  # for each seed, its place among the arrivals
    seed_classes: Array


class Route(NamedTuple):
    """How a block of rows finds its nodes' values among the replies."""

    valid: Array
    places: Array


class NodeBlock(NamedTuple):
    key: int
    ids: pa.Array  # of each node's first row
    counts: Array  # the rows that each node stands for
    seed_nodes: Array  # one entry for each seed row, ascending
    seed_classes: Array
    senders: dict[int, Array]  # for each block of rows, the nodes that it sent


def depart(arrivals: Arrivals, places: Array, destination: Array, valid: Array, seeds: Array) -> Output:
    """Send each arrival to its block. `places` gives the arrival that stands for each valid row."""
    # A block without valid rows still writes, so that its reply has the right shape.
    sent = positions_by(destination) or {0: np.empty(0, np.int64)}
    position = np.empty(len(destination), np.int64)
    position[np.concatenate(list(sent.values()))] = np.arange(len(destination))
    classes = seeds[valid]
    seeded, classes = places[classes >= 0], classes[classes >= 0]
    seeds_sent, none = positions_by(destination[seeded]), np.empty(0, np.int64)
    mail = {}
    for key, members in sent.items():
        own = seeds_sent.get(key, none)
        mail[key] = Parcel(take(arrivals, members), np.searchsorted(members, seeded[own]), classes[own])
    return Output(Route(valid, position[places]), mail)


def settle(key: int, parcels: dict[int, Parcel], arrivals: Arrivals, kept: Array, places: Array) -> NodeBlock:
    """The block whose nodes are the `kept` arrivals. `places` gives every arrival's node."""
    starts = offsets(len(parcel.arrivals.counts) for parcel in parcels.values())
    senders = {sender: places[starts[at] : starts[at + 1]] for at, sender in enumerate(parcels)}
    seed_nodes = join(senders[sender][parcel.seed_places] for sender, parcel in parcels.items())
    seed_classes = join(parcel.seed_classes for parcel in parcels.values())
    order = np.lexsort((seed_classes, seed_nodes))
    counts = np.bincount(places, arrivals.counts, len(kept)).astype(np.int64)
    return NodeBlock(key, take(arrivals.ids, kept), counts, seed_nodes[order], seed_classes[order], senders)


@dataclass(frozen=True)
class Nodes:
    blocks: Blocks[NodeBlock]
    numbering: Numbering
    routes: Blocks[Route]

    def to_rows(self, values: Blocks[Any], finish: Callable[..., Any], *beside: Blocks[Any]) -> Blocks[Any]:
        """Give each valid row its node's values, and keep `finish(values, valid, *beside)` for each block."""

        def reply(block: NodeBlock, own: Any) -> dict[int, Any]:
            return {sender: take(own, nodes) for sender, nodes in block.senders.items()}

        def receive(route: Route, replies: dict[int, Any], *others: Any) -> Any:
            return finish(take(join(replies.values()), route.places), route.valid, *others)

        return self.routes.map(receive, self.blocks.send(reply, values), *beside)

    def label_rows(self, labelling: Blocks[Labelling]) -> Blocks[Labelling]:
        return self.to_rows(labelling, Labelling.among)


def fetch(numbering: Numbering, values: Blocks[Any], wanted: Blocks[Array]) -> Blocks[Any]:
    """For each block of `wanted` nodes, their rows of `values`, wherever those are."""

    def request(nodes: Array) -> Output:
        asked, places = unique_nodes(nodes)
        owner = numbering.owner(asked)
        local = asked - numbering.starts[owner]
        return Output(places, split_by(owner, local) or {0: local})

    def reply(own: Any, requests: dict[int, Array]) -> dict[int, Any]:
        return {sender: take(own, nodes) for sender, nodes in requests.items()}

    places, requests, _ = wanted.step(request)
    return places.map(lambda own, replies: take(join(replies.values()), own), values.send(reply, requests))


def unique_nodes(nodes: Array) -> tuple[Array, Array]:
    """As `np.unique` with its inverse, without sorting where a table of the range is cheaper."""
    if not len(nodes) or np.ptp(nodes) > 64 * len(nodes):
        unique, places = np.unique(nodes, return_inverse=True)
        return unique, places
    lowest = nodes.min()
    shifted = nodes - lowest
    seen = np.zeros(shifted.max() + 1, bool)
    seen[shifted] = True
    unique = np.flatnonzero(seen)
    table = np.empty(len(seen), np.int32)
    table[unique] = np.arange(len(unique), dtype=np.int32)
    return unique + lowest, table[shifted]
