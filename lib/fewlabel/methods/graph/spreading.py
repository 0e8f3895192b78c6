"""Label spreading (Zhou, Bousquet, Lal, Weston and Schölkopf 2004).

A node keeps the share 1 − α of its own label and takes the rest from its neighbours:

    (I − αS) F = Y,  S = D^−½ W D^−½

Scaling a row of F changes no label, so this is solved for U = α D^−½ F, as a Laplacian with a leak:

    (L + (1 − α)/α · D) U = D^½ Y

Scores fall exponentially with the distance from the seeds, and soon sink below the solver's error. Those
nodes are solved again on their own, with the rest clamped. Any still left after `MOST_SOLVES`, which is some
twenty powers of ten down, take the harmonic extension of the others.

On Spark the cost is the solver's: two steps an iteration, for each 16 classes and each solve.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from fewlabel.core.arrays import Array, take
from fewlabel.core.blocks import Blocks
from fewlabel.core.labelling import Labelling
from fewlabel.core.params import param
from fewlabel.graph.components import SEEDED, components, seed_labelling, with_seed_nodes
from fewlabel.graph.graph import Graph, GraphBlock
from fewlabel.graph.scores import Scores, class_columns, class_scores
from fewlabel.graph.solver import Solver, System
from fewlabel.kernels.columns import laplacian
from fewlabel.methods.graph.diffusion import Diffusion
from fewlabel.methods.graph.propagation import Propagation
from fewlabel.methods.method import Job

MOST_SOLVES = 8


@dataclass(frozen=True, kw_only=True)
class Spreading(Diffusion):
    """Label spreading: labels diffuse over the normalised graph, and fade with distance."""

    name = "spreading"
    estimator = "LabelSpreading"

    alpha: float = param(
        0.99, "The share of a row's scores that comes from its neighbours.", above=0, most=0.999999
    )

    def label(self, graph: Graph, job: Job) -> Blocks[Labelling]:
        n_classes = job.rows.n_classes

        def sources(block: GraphBlock) -> Labelling:
            seeds = seed_labelling(block, n_classes)
            return seeds._replace(chances=seeds.chances * np.sqrt(block.degrees)[:, None])

        spread = self.spread(graph, job, graph.blocks.map(sources), components(graph, join_seeds=True))
        return graph.blocks.map(lambda block, own: with_seed_nodes(block, own, n_classes), spread)

    def spread(
        self, graph: Graph, job: Job, sources: Blocks[Labelling], component: Blocks[Array]
    ) -> Blocks[Labelling]:
        """The labels that come of these right-hand sides, which are held as chances."""
        n_classes, leak = job.rows.n_classes, np.float32((1 - self.alpha) / self.alpha)
        clear = float(np.clip(10 * self.tol, 1e-3, 0.5))  # of the largest score, the least that is trusted
        free = graph.blocks.map(lambda block, reach: (reach == SEEDED) & (block.degrees > 0), component)
        known = sources.map(lambda own: Labelling.blank(*own.classes.shape))
        clamped, gain = known, 1.0  # the same with raw scores, which `gain` keeps in the range of float32
        for _ in range(MOST_SOLVES):
            systems = graph.blocks.map(lambda block, own: System(own, block.degrees * leak), free)
            solver = Solver(graph, systems, self.tol, self.max_iter, job.record)
            scores = class_scores(
                graph, n_classes, partial(_solved, solver, sources, clamped, free, gain), 0.0
            )
            least = clear * max(scores.collect(lambda own: own.total.max(initial=0)))
            accepted = known.map(partial(_accepted, least, gain), clamped, scores, free)
            known, clamped = accepted.map(lambda own: own[0]), accepted.map(lambda own: own[1])
            free = accepted.map(lambda own: own[2])
            if not free.sum(np.any):
                return known
            if least < 1e-20 or gain > 1e20 or not job.record.facts["converged"]:
                break
            gain /= clear
        known = graph.blocks.map(lambda block, own: with_seed_nodes(block, own, n_classes), known)
        return Propagation(tol=self.tol, max_iter=self.max_iter).extension(graph, job, known, component)


def _solved(
    solver: Solver,
    sources: Blocks[Labelling],
    clamped: Blocks[Labelling],
    free: Blocks[Array],
    gain: float,
    batch: range,
) -> Blocks[Array]:
    def sides(block: GraphBlock, around: Array, own: Labelling, is_free: Array) -> Array:
        return (
            (class_columns(own, batch) - laplacian(block.edges, around)) * is_free[:, None] * np.float32(gain)
        )

    columns = clamped.map(lambda own: class_columns(own, batch))
    return solver.solve(solver.graph.map_halo(sides, columns, sources, free))


def _accepted(
    least: float, gain: float, known: Labelling, clamped: Labelling, new: Scores, free: Array
) -> tuple[Labelling, Labelling, Array]:
    is_clear = free & (new.total > least)
    rows = np.flatnonzero(is_clear)
    found = take(new, rows)
    raw = Labelling.inferred(found.classes, found.scores / np.float32(gain))
    return known.replaced(rows, found.labelling()), clamped.replaced(rows, raw), free & ~is_clear
