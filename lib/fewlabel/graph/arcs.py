"""From searches to arcs whose values are squared distances: the k nearest, or all within a radius."""

import numpy as np

from fewlabel.core.arrays import Array, join
from fewlabel.core.blocks import Blocks, Output
from fewlabel.core.errors import FewlabelError
from fewlabel.graph.graph import Arcs
from fewlabel.kernels.hits import NOBODY, hit_nodes, hit_squares
from fewlabel.neighbors.index import Index
from fewlabel.neighbors.search import Ask, search

MOST_IN_RADIUS = 2048
SCOUTS_PER_BLOCK = 8


def hit_arcs(nodes: Array, hits: Array) -> Arcs:
    arcs = Arcs(np.repeat(nodes, hits.shape[1]), hit_nodes(hits).ravel(), hit_squares(hits).ravel())
    found = arcs.targets != NOBODY
    return arcs if found.all() else Arcs(*(part[found] for part in arcs))


def nearest_arcs(index: Index, hits: Blocks[Array]) -> Blocks[Arcs]:
    numbering = index.numbering
    return hits.scatter(range(numbering.blocks)).map(
        lambda key, own: hit_arcs(numbering.of_block(key), own), hits
    )


def radius_arcs(index: Index, square: float, radius: float) -> Blocks[Arcs]:
    """Exact. The nodes whose list comes back full ask again with a longer one."""
    numbering = index.numbering
    keys, sizes = index.blocks.scatter(range(numbering.blocks)), np.diff(numbering.starts).tolist()
    # A pair at exactly the radius belongs, however its square was rounded.
    bound = min(square * (1 + 1e-6), float(np.finfo(np.float32).max))

    def sort_out(key: int, ask: Ask, hits: Array) -> Output:
        assert ask.nodes is not None
        is_full = hit_nodes(hits[:, -1]) != NOBODY
        arcs = hit_arcs(ask.nodes[~is_full] + numbering.starts[key], hits[~is_full])
        return Output((arcs, Ask(ask.nodes[is_full], bounds=bound)), report=int(is_full.sum()))

    def attempt(asks: Blocks[Ask], k: int) -> tuple[Blocks[tuple[Arcs, Ask]], bool]:
        outcome, _, full = keys.step(sort_out, asks, search(index, k, asks=asks))
        if any(full) and k > MOST_IN_RADIUS:
            raise FewlabelError(
                f"radius {radius:g} gives a row more than {MOST_IN_RADIUS:,} neighbours. "
                "Lower it, or leave it out to use n_neighbors."
            )
        return outcome, any(full)

    scouts = keys.map(
        lambda key: Ask(np.arange(0, sizes[key], -(-sizes[key] // SCOUTS_PER_BLOCK)), bounds=bound)
    )
    attempt(scouts, MOST_IN_RADIUS + 1)  # refuses dense data before the real search
    asks, outcomes = keys.map(lambda key: Ask(np.arange(sizes[key]), bounds=bound)), []
    for k in (32, 128, 512, MOST_IN_RADIUS + 1):
        outcome, unfinished = attempt(asks, k)
        outcomes.append(outcome)
        if not unfinished:
            break
        asks = outcome.map(lambda both: both[1])
    return keys.map(lambda _, *parts: join(arcs for arcs, _ in parts), *outcomes)
