"""Solving (L + diag(shift)) X = B on the free nodes of a graph, by preconditioned conjugate gradients.

An iteration is two steps and one product with the graph, and on Spark the steps are what costs. So the
preconditioner does all it can without another: a multigrid cycle inside each block, then an exact solve
on the driver over a few thousand aggregates P, which carries information across the whole graph at once:

    z = M⁻¹r + P (PᵀAP)⁻¹ Pᵀ(r − A M⁻¹r)

This is variant A-DEF2 of Tang, Nabben, Vuik and Erlangga (2009).
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from fewlabel.core.arrays import Array, offsets
from fewlabel.core.blocks import Blocks, Output
from fewlabel.core.record import Record
from fewlabel.graph.coarse import Coarse, coarse_block, coarse_nodes
from fewlabel.graph.graph import Border, Graph, GraphBlock
from fewlabel.kernels.columns import (
    add_product,
    add_scaled,
    dots,
    on_free_rows,
    safe_ratio,
    transposed_product,
)
from fewlabel.kernels.multigrid import Level, cycle, hierarchy

COARSE_NODES = 3000


class System(NamedTuple):
    free: Array
    shift: Array


class Local(NamedTuple):
    key: int
    border: Border
    levels: list[Level]


# The state is in two parts, so that each step writes only what it changes.
class State(NamedTuple):
    solution: Array
    residual: Array
    smoothed: Array  # M⁻¹ @ residual


class Heading(NamedTuple):
    direction: Array
    product: Array  # A @ direction


class Solver:
    def __init__(
        self, graph: Graph, systems: Blocks[System], tol: float, max_iter: int, record: Record
    ) -> None:
        self.graph, self.tol, self.max_iter, self.record = graph, tol, max_iter, record
        budget = max(1, COARSE_NODES // graph.numbering.blocks)

        def prepare(block: GraphBlock, system: System) -> Output:
            levels = hierarchy(block.edges, *system)
            size = int(coarse_nodes(levels, budget).max(initial=-1)) + 1
            return Output(Local(block.key, block.border, levels), report=size)

        self.locals, _, sizes = graph.blocks.step(prepare, systems)
        self.starts = starts = offsets(sizes)
        aggregates = self.locals.map(lambda local: coarse_nodes(local.levels, budget, starts[local.key]))
        self.coarse, _, parts = graph.step_halo(partial(coarse_block, starts), aggregates, systems)
        upper = linalg.cholesky(np.vstack([part.toarray() for part in parts]), check_finite=False)
        self.factor = np.asfortranarray(upper), False  # or else LAPACK copies it at every solve

    def solve(self, sides: Blocks[Array]) -> Blocks[Array]:
        """The solution for (n, width) right-hand sides, which are 0 on the nodes that are not free."""
        graph, count = self.graph, int(self.starts[-1])
        states = sides.map(lambda side: State(nothing := np.zeros_like(side), side, nothing))
        headings = sides.map(lambda side: Heading(nothing := np.zeros_like(side), nothing))
        length: Any = None
        energy = first_energy = length
        # Iteration 0 solves on the aggregates alone: the start that this preconditioner requires.
        for iteration in range(self.max_iter + 2):
            smooth = partial(_advance_and_smooth, graph.offer, count, length)
            states, offers, reports = self.locals.step(smooth, self.coarse, states, headings)
            local_energy, restricted, smoothed_away, change = _combined(reports)
            correction = linalg.cho_solve(self.factor, restricted - smoothed_away, check_finite=False)
            before, energy = energy, local_energy + (correction * restricted).sum(axis=0)
            first_energy = energy if first_energy is None else np.maximum(first_energy, energy)
            error = max(
                np.sqrt(safe_ratio(np.abs(energy), first_energy).max()), self._change(change, correction)
            )
            self.record.progress(f"iteration {iteration}, error {error:.1e}")
            if (iteration and error <= self.tol) or iteration > self.max_iter:
                break
            keep = safe_ratio(energy, before) if iteration > 1 else np.zeros_like(energy)
            turn = partial(_turn, graph.laplacian, np.ascontiguousarray(correction, np.float32), keep)
            headings, _, curvatures = graph.blocks.step(
                turn, self.coarse, states, headings, graph.carry(offers, len(keep))
            )
            length = safe_ratio(energy, sum(curvatures))
        self.record.iterated(iteration - 1, bool(error <= self.tol))
        return states.map(lambda state: state.solution)

    @staticmethod
    def _change(change: Array, correction: Array) -> float:
        """The largest next correction, beside the largest value. Energy is blind to light edges."""
        step, size = change
        return float((step + np.abs(correction).max(initial=0)) / size) if size else float(step > 0)


def _advance_and_smooth(
    offer: Any, count: int, length: Array | None, local: Local, coarse: Coarse, state: State, heading: Heading
) -> Output:
    (solution, residual, smoothed), (direction, product) = state, heading
    if length is not None:
        solution, residual = add_scaled(solution, length, direction), add_scaled(residual, -length, product)
        smoothed = cycle(local.levels, residual)
    report = (
        dots(residual, smoothed),
        transposed_product(coarse.prolong, count, residual),
        transposed_product(coarse.product, count, smoothed),
        [max(values.max(initial=0), -values.min(initial=0)) for values in (smoothed, solution)],
    )
    return Output(
        State(solution, residual, smoothed),
        offer(local.key, local.border, smoothed),
        report,
    )


def _turn(
    laplacian: Any,
    correction: Array,
    keep: Array,
    block: GraphBlock,
    coarse: Coarse,
    state: State,
    heading: Heading,
    carried: Any,
) -> Output:
    pushed = on_free_rows(*coarse.system, state.smoothed, laplacian(block, state.smoothed, carried))
    direction = add_scaled(add_product(state.smoothed, coarse.prolong, correction), keep, heading.direction)
    product = add_scaled(add_product(pushed, coarse.product, correction), keep, heading.product)
    return Output(Heading(direction, product), report=dots(direction, product))


def _combined(reports: list[tuple[Array, ...]]) -> tuple[Any, ...]:
    *sums, changes = zip(*reports, strict=True)
    return *(np.sum(parts, axis=0, dtype=np.float64) for parts in sums), np.max(changes, axis=0)
