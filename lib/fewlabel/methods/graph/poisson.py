"""Poisson learning (Calder, Cook, Thorpe and Slepčev 2020).

With very few seeds the harmonic solution is flat but for a spike at each. Here a seed is not clamped, but is
a source of its own class and a sink of the others:

    L U = Y − Ȳ on the seeds and 0 elsewhere,  Σ dᵢ Uᵢ = 0

Ȳ and the sum are taken in each component, whose nodes can only get classes that have a seed in it. L is
singular, so one node of each component is held at 0, and the mean is taken off afterwards.

With `class_shares`, the paper's MBO scheme follows: diffuse the labels briefly, then round them to classes
that have those shares. The diffusion here is one implicit step where the paper takes 40 explicit ones.

On Spark the cost is the solver's: two steps an iteration, for each 16 classes and each MBO round.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from fewlabel.core.arrays import Array, join, take
from fewlabel.core.blocks import Blocks
from fewlabel.core.labelling import Labelling
from fewlabel.graph.components import component_totals, components, seed_labelling, with_seed_nodes
from fewlabel.graph.graph import Graph, GraphBlock
from fewlabel.graph.scores import Scores, class_columns, class_scores
from fewlabel.graph.solver import Solver, System
from fewlabel.methods.graph.diffusion import Diffusion
from fewlabel.methods.method import Job
from fewlabel.methods.shares import KnownShares, matching_offsets

MBO_ROUNDS = 8
MBO_STEPS = 10  # of a random walk, in one diffusion
SHARES_SAMPLE = 20_000
SHARES_SHARPNESS = 32


@dataclass(frozen=True, kw_only=True)
class Poisson(Diffusion, KnownShares):
    """Poisson learning: seeds are sources and sinks on the graph, which suits very few of them."""

    name = "poisson"
    estimator = "PoissonLearning"

    def label(self, graph: Graph, job: Job) -> Blocks[Labelling]:
        n_classes, starts, component = job.rows.n_classes, graph.numbering.starts, components(graph)
        shares = self.checked_shares(n_classes)
        seeds = graph.blocks.map(lambda block: seed_labelling(block, n_classes))
        sizes = graph.blocks.map(lambda block, own: np.c_[own.prediction >= 0, block.degrees], seeds)
        sizes = component_totals(graph, component, sizes)  # of each node's component: its seeds and volume

        def grounded(block: GraphBlock, own: Array, size: Array) -> System:
            is_first = own == starts[block.key] + np.arange(block.size)
            return System((size[:, 0] > 0) & ~is_first, np.zeros(block.size, np.float32))

        systems = graph.blocks.map(grounded, component, sizes)
        solver = Solver(graph, systems, self.tol, self.max_iter, job.record)

        def solve(batch: range) -> Blocks[Array]:
            given = seeds.map(lambda own: class_columns(own, batch))
            counts = component_totals(graph, component, given)
            solved = solver.solve(given.map(_sources, counts, seeds, sizes, systems))
            weighted = graph.blocks.map(lambda block, own: own * block.degrees[:, None], solved)
            return solved.map(_centered, component_totals(graph, component, weighted), counts, sizes)

        labelling = _rounded(graph, class_scores(graph, n_classes, solve, 0.0), shares, n_classes)
        return labelling if shares is None else self._refined(graph, job, labelling, shares)

    def _refined(
        self, graph: Graph, job: Job, labelling: Blocks[Labelling], shares: Array
    ) -> Blocks[Labelling]:
        def leaky(block: GraphBlock, own: Labelling) -> System:
            return System((own.prediction >= 0) & (block.degrees > 0), block.degrees / MBO_STEPS)

        systems = graph.blocks.map(leaky, labelling)
        solver = Solver(graph, systems, self.tol, self.max_iter, job.record)

        def diffuse(start: Blocks[Labelling], batch: range) -> Blocks[Array]:
            def sides(own: Labelling, system: System) -> Array:
                certain = Labelling(own.classes[:, :1], np.ones((len(own.source), 1)), own.source)
                return class_columns(certain, batch) * system.shift[:, None]

            diffused = solver.solve(start.map(sides, systems))
            return diffused.map(lambda own: np.where(own > 0, own, -np.inf))

        for _ in range(MBO_ROUNDS):
            scores = class_scores(graph, len(shares), partial(diffuse, labelling), 0.0)
            labelling = _rounded(graph, scores, shares, len(shares))
        return labelling


def _sources(given: Array, counts: Array, seeds: Labelling, sizes: Array, system: System) -> Array:
    sources, rows = np.zeros_like(given), np.flatnonzero((seeds.prediction >= 0) & system.free)
    sources[rows] = given[rows] - counts[rows] / sizes[rows, :1]
    return sources


def _centered(solved: Array, weighted: Array, counts: Array, sizes: Array) -> Array:
    centered = solved - weighted / np.maximum(sizes[:, 1:], np.finfo(np.float32).tiny)
    return np.where(counts > 0, centered, -np.inf).astype(np.float32)


def _rounded(graph: Graph, scores: Blocks[Scores], shares: Array | None, n_classes: int) -> Blocks[Labelling]:
    """Chances are the softmax of the scores, in units of the mean best score."""
    total, count = scores.sum(
        lambda own: np.array([np.maximum(own.scores[:, 0], 0).sum(dtype=float), len(own.total)])
    )
    unit = np.float32(total / count) or np.float32(1)
    offsets = np.zeros(n_classes, np.float32) if shares is None else _offsets(graph, scores, unit, shares)

    def rounded(block: GraphBlock, own: Scores) -> Labelling:
        classes, values = np.where(np.isinf(own.scores), -1, own.classes), own.scores / unit
        if shares is not None:
            values += offsets[classes]
            order = np.argsort(-values, axis=1, kind="stable")
            classes, values = np.take_along_axis(classes, order, 1), np.take_along_axis(values, order, 1)
        odds = np.exp(np.maximum(values - np.nan_to_num(values[:, :1], neginf=0), -30))
        return with_seed_nodes(
            block, Labelling.inferred(classes, odds / odds.sum(axis=1)[:, None]), n_classes
        )

    return graph.blocks.map(rounded, scores)


def _offsets(graph: Graph, scores: Blocks[Scores], unit: np.float32, shares: Array) -> Array:
    stride = -(-graph.numbering.count // SHARES_SAMPLE)

    def sampled(block: GraphBlock, own: Scores) -> tuple[Scores, Array]:
        rows = np.flatnonzero(np.isfinite(own.scores[:, 0]))[::stride]
        return take(own, rows), block.counts[rows]

    sample, counts = map(join, zip(*graph.blocks.collect(sampled, scores), strict=True))
    if not len(counts):
        return np.zeros(len(shares), np.float32)
    return matching_offsets(sample.classes, sample.scores / unit, counts, shares, SHARES_SHARPNESS)
