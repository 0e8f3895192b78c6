"""A new row takes the vote of its nearest fitted nodes. A fitted row finds itself, and keeps its label."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from fewlabel.core.arrays import Array, Vectors, join, take
from fewlabel.core.blocks import Blocks, Output
from fewlabel.core.labelling import Labelling, Source
from fewlabel.kernels.hits import hit_nodes, hit_squares
from fewlabel.kernels.ranking import rank_votes
from fewlabel.models.model import Model, State
from fewlabel.neighbors.index import Index, IndexBlock, send_home
from fewlabel.neighbors.search import Ask, Effort, search
from fewlabel.neighbors.stored import block_from_state, block_state, regions_from_state, regions_state
from fewlabel.rows.nodes import NodeBlock, Nodes, Numbering, Parcel, fetch, settle
from fewlabel.rows.rows import Rows


class Known(NamedTuple):
    labelling: Labelling
    surroundings: Array  # the squared distance to each node's farthest neighbour


class Memory(NamedTuple):
    """The graph and the seeds of the fit, for updates and explanations."""

    hits: Blocks[Array]
    nodes: Blocks[NodeBlock]  # of which only the counts and the seeds are stored
    k: int


@dataclass(frozen=True)
class NeighborModel(Model):
    kind = "neighbors"

    index: Index
    known: Blocks[Known]
    voters: int
    effort: Effort
    n_classes: int
    memory: Memory | None = None

    def moved_to(self, engine: Blocks[Any], with_memory: bool = True) -> Self:
        memory = self.memory if with_memory else None
        return replace(
            self,
            index=replace(self.index, blocks=self.index.blocks.moved_to(engine)),
            known=self.known.moved_to(engine),
            memory=memory and Memory(memory.hits.moved_to(engine), memory.nodes.moved_to(engine), memory.k),
        )

    def predict(self, rows: Rows) -> Blocks[Labelling]:
        here = self.moved_to(rows.blocks, with_memory=False)
        index = here.index
        nodes, asks = arrive(rows, index)
        hits = search(index, self.voters, self.effort, asks)
        voters = fetch(index.numbering, here.known, hits.map(lambda own: hit_nodes(own).ravel()))
        n_classes = self.n_classes
        return nodes.label_rows(hits.map(lambda own, known: vote(hit_squares(own), known, n_classes), voters))

    def state(self) -> tuple[State, Blocks[State]]:
        small = {
            "regions": regions_state(self.index.regions),
            "sizes": np.diff(self.index.numbering.starts),
            "voters": self.voters,
            "effort": self.effort._asdict(),
            "n_classes": self.n_classes,
            "k": self.memory and self.memory.k,
        }
        return small, self.index.blocks.map(_block_state, self.known, *(self.memory or ())[:2])

    @classmethod
    def from_state(cls, state: State, blocks: Blocks[State]) -> Self:
        shelves = blocks.map(lambda block: block_from_state(block["index"]))
        index = Index(shelves, regions_from_state(state["regions"]), Numbering(state["sizes"].tolist()))
        known = blocks.map(lambda block: Known(Labelling(**block["labelling"]), block["surroundings"]))
        model = cls(index, known, state["voters"], Effort(**state["effort"]), state["n_classes"])
        if not state.get("k"):
            return model
        nodes = blocks.map(lambda block: NodeBlock(block["index"]["key"], None, **block["nodes"], senders={}))
        return replace(model, memory=Memory(blocks.map(lambda block: block["hits"]), nodes, state["k"]))


def _block_state(block: IndexBlock, known: Known, hits: Array | None = None, nodes: Any = None) -> State:
    return {
        "index": block_state(block),
        "labelling": known.labelling._asdict(),
        "surroundings": known.surroundings,
        "hits": hits,
        "nodes": nodes and {name: getattr(nodes, name) for name in ("counts", "seed_nodes", "seed_classes")},
    }


def arrive(rows: Rows, index: Index) -> tuple[Nodes, Blocks[Ask]]:
    """Take new rows to their home blocks, as the queries of a search."""
    regions = index.regions

    def receive(key: int, parcels: dict[int, Parcel]) -> Output:
        if not parcels:
            none = np.empty(0, np.int64)
            return Output((NodeBlock(key, None, none, none, none, {}), Ask(nodes=none)), report=0)
        arrivals = join(parcel.arrivals for parcel in parcels.values())
        every = np.arange(len(arrivals.counts))
        outsiders: Vectors = arrivals.vectors
        return Output(
            (settle(key, parcels, arrivals, every, every), Ask(outsiders=outsiders)), report=len(every)
        )

    routes, parcels, _ = rows.blocks.step(lambda block: send_home(block, regions))
    both, _, sizes = rows.blocks.scatter(range(regions.count)).step(receive, parcels)
    return Nodes(both.map(lambda pair: pair[0]), Numbering(sizes), routes), both.map(lambda pair: pair[1])


def vote(squares: Array, voters: Known, n_classes: int) -> Labelling:
    """(n, k) squared distances, nearest first, and what is known of those n·k nodes → the rows' labels."""
    (count, k), kept = squares.shape, voters.labelling.classes.shape[1]
    nearest = take(voters, np.arange(count) * k)
    # Weights fall from the nearest voter to the farthest, so that they still differ far from all of them.
    beyond = squares - squares[:, :1]
    weights = np.exp(-4 * beyond / np.maximum(beyond[:, -1:], np.finfo(np.float32).tiny))
    votes = (voters.labelling.chances * weights.reshape(-1, 1)).ravel()
    mass = votes.reshape(count, k * kept).sum(axis=1) / weights.sum(axis=1)
    starts = np.arange(count + 1) * k * kept
    classes, shares = rank_votes(starts, voters.labelling.classes.ravel(), votes, max(n_classes, 1), kept)
    # Beyond its nearest voter's own neighbours a row is unlike anything fitted, and the odds tend to even.
    is_fitted = squares[:, 0] == 0
    trust = np.minimum(1, nearest.surroundings / np.where(is_fitted, 1, squares[:, 0]))[:, None]
    chances = trust * shares * mass[:, None] + (1 - trust) / max(n_classes, 1)
    voted = Labelling.inferred(classes, chances, nearest.labelling.cluster)
    voted = voted.replaced(is_fitted, take(nearest.labelling, np.flatnonzero(is_fitted))).marked(
        Source.INFERRED
    )
    voted.source[nearest.labelling.source == Source.FALLBACK] = Source.FALLBACK
    return voted
