"""Why a row has its label: its neighbours, and the seeds that random walks from it meet first.

A seed's *share* is the chance that a walk from the row ends at it. One solve gives the shares of all seeds:
with L_uu g = 1 at the row and 0 elsewhere, seed s has Σ_u w_su g_u. For `propagation`, the shares of a
class's seeds add up to exactly its score.
"""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fewlabel.core.arrays import Array, join, take, to_arrow
from fewlabel.core.blocks import Blocks
from fewlabel.core.labelling import Labelling
from fewlabel.graph.components import SEEDED, components
from fewlabel.graph.graph import Graph, GraphBlock
from fewlabel.graph.solver import Solver, System
from fewlabel.kernels.columns import MOST_COLUMNS, laplacian, padded_width
from fewlabel.kernels.hits import NOBODY, hit_nodes, hit_squares
from fewlabel.methods.graph.diffusion import Diffusion
from fewlabel.methods.graph.neighborhood import Neighborhood
from fewlabel.methods.method import Job
from fewlabel.rows.nodes import fetch

SEEDS = 5
LEAST_SHARE = 1e-3
TOLERANCE = 1e-3


class Lines(NamedTuple):
    asked: Array  # which of the explained rows
    role: Array  # a place in ROLES
    nodes: Array
    values: Array  # a seed's share, or a neighbour's squared distance


ROLES = ["row", "seed", "neighbour"]
ROW, SEED, NEIGHBOR = range(3)


def explanations(
    job: Job, settings: Diffusion, labelling: Blocks[Labelling], labels: pa.Array, ids: pa.Array, nodes: Array
) -> pa.Table:
    """For the row of each id and node: a line for itself, then its seeds, then its neighbours."""
    neighborhood = Neighborhood.of(job, settings)
    searched, asked = neighborhood.searched, np.arange(len(nodes))
    assert searched

    def at(values: Blocks[Any], wanted: Array) -> Any:
        return next(iter(fetch(searched.nodes.numbering, values, values.scatter([wanted]))))

    hits = at(searched.neighbors.hits, nodes)
    owners, hits = np.nonzero(hit_nodes(hits) != NOBODY)[0], hits[hit_nodes(hits) != NOBODY]
    graph = settings.weighted_graph(neighborhood)
    with job.record.stage("solve"):
        lines = join(
            [
                Lines(asked, np.full(len(asked), ROW), nodes, np.zeros(len(asked))),
                *_seed_lines(graph, job, nodes),
                Lines(owners, np.full(len(hits), NEIGHBOR), hit_nodes(hits), hit_squares(hits)),
            ]
        )
    lines = take(lines, np.argsort(lines.asked, kind="stable"))
    found = at(labelling, lines.nodes)
    others = at(searched.nodes.blocks.map(lambda block: block.ids), lines.nodes)
    distances = job.rows.space.distances(np.where(lines.role == NEIGHBOR, lines.values, 0))
    columns = {
        "id": take(ids, lines.asked),
        "role": take(pa.array(ROLES), lines.role),
        "other": others.take(to_arrow(np.arange(len(others)), lines.role != ROW)),
        "label": labels.take(to_arrow(found.prediction, found.prediction >= 0)),
        "confidence": to_arrow(found.confidence.astype(np.float64).round(6)),
        "share": to_arrow(lines.values.round(6), lines.role == SEED),
        "distance": to_arrow(distances, lines.role == NEIGHBOR),
    }
    return pa.table(columns)


def _seed_lines(graph: Graph, job: Job, nodes: Array) -> list[Lines]:
    numbering = graph.numbering

    def system(block: GraphBlock, component: Array) -> System:
        free = component == SEEDED
        free[block.seed_nodes] = False
        return System(free, np.zeros(block.size, np.float32))

    systems = graph.blocks.map(system, components(graph, join_seeds=True))
    solver, lines = Solver(graph, systems, TOLERANCE, Diffusion.max_iter, job.record), []
    for first in range(0, len(nodes), MOST_COLUMNS):
        batch = nodes[first : first + MOST_COLUMNS]
        padded = np.pad(batch, (0, padded_width(len(batch)) - len(batch)), constant_values=-1)

        def starts(block: GraphBlock, padded: Array = padded) -> Array:
            return (numbering.of_block(block.key)[:, None] == padded).astype(np.float32)

        def ends(block: GraphBlock, visits: Array, own: Array) -> tuple[Array, Array]:
            seeds = np.unique(block.seed_nodes)
            shares = (own - laplacian(block.edges, visits))[seeds]  # a walk from a seed ends at once
            notable = shares.max(axis=1, initial=0) >= LEAST_SHARE
            return seeds[notable] + numbering.starts[block.key], shares[notable]

        sources = graph.blocks.map(starts)
        visits = solver.solve(sources.map(lambda own, system: own * system.free[:, None], systems))
        seeds, shares = map(join, zip(*graph.map_halo(ends, visits, sources), strict=True))
        for asked, own in enumerate(shares.T[: len(batch)], first):
            best = np.argsort(-own, kind="stable")[: min(SEEDS, (own >= LEAST_SHARE).sum())]
            lines.append(Lines(np.full(len(best), asked), np.full(len(best), SEED), seeds[best], own[best]))
    return lines
