"""Label propagation to the harmonic solution (Zhu, Ghahramani and Lafferty 2003).

With the seeds clamped, each class's score f minimises the smoothness fᵀLf, L = D − W. So every other node's
score is the weighted mean of its neighbours', which is the chance that a random walk from it meets that
class first:

    L_uu F_u = W_ul Y_l

The scores of a node that a seed reaches sum to 1. Where they do not, it hangs on edges too light for
float32 beside the rest; those nodes are solved again on their own, with their neighbours clamped.

On Spark the cost is the solver's: two steps an iteration, for each 16 classes.
"""

from dataclasses import dataclass

import numpy as np

from fewlabel.core.arrays import Array, take
from fewlabel.core.blocks import Blocks
from fewlabel.core.labelling import Labelling
from fewlabel.core.params import param
from fewlabel.graph.components import SEEDED, components, seed_labelling
from fewlabel.graph.graph import Graph, GraphBlock
from fewlabel.graph.scores import Scores, class_columns, class_scores
from fewlabel.graph.solver import Solver, System
from fewlabel.kernels.columns import laplacian
from fewlabel.methods.graph.diffusion import Diffusion
from fewlabel.methods.method import Job
from fewlabel.neighbors.row_graph import Search

MOST_SOLVES = 8
# Of its degree, what a node loses in the later solves. It scales the scores, and keeps their ratios.
LATER_LEAK = 1e-5
# An update solves only for the change, and on a large graph only roughly: the next one mends what is left.
ROUGH_NODES, ROUGH_TOLERANCE = 100_000, 0.2


@dataclass(frozen=True, kw_only=True)
class Propagation(Diffusion):
    """Label propagation: the smoothest scores over the neighbour graph that agree with the seeds."""

    name = "propagation"
    estimator = "LabelPropagation"

    # Each missed neighbour lets a farther one in, and the harmonic solution leaks along those.
    recall: float = param(0.97, Search.params()["recall"].help, above=0, most=1)

    def label(self, graph: Graph, job: Job) -> Blocks[Labelling]:
        n_classes = job.rows.n_classes
        seeds = graph.blocks.map(lambda block: seed_labelling(block, n_classes))
        return self.extension(graph, job, seeds, components(graph, join_seeds=True))

    def extension(
        self, graph: Graph, job: Job, known: Blocks[Labelling], component: Blocks[Array]
    ) -> Blocks[Labelling]:
        """`known`, extended harmonically to the rest of the `SEEDED` component."""
        for solves in range(MOST_SOLVES + 1):
            free = known.map(lambda own, reach: (reach == SEEDED) & (own.prediction < 0), component)
            if not free.sum(np.any):
                break
            if solves == MOST_SOLVES or not job.record.facts.get("converged", True):
                job.record.iterated(self.max_iter, converged=False)
                break
            known = self._extended(graph, job, known, free, LATER_LEAK if solves else 0.0)
        return known

    def _extended(
        self, graph: Graph, job: Job, known: Blocks[Labelling], free: Blocks[Array], leak: float
    ) -> Blocks[Labelling]:
        """`known`, and the harmonic scores of the free nodes that come out clear of rounding."""
        systems = graph.blocks.map(lambda block, own: System(own, block.degrees * np.float32(leak)), free)
        tol, start = self.tol, known
        if job.earlier and job.earlier.labelling and not leak:
            tol = max(tol, ROUGH_TOLERANCE) if graph.numbering.count > ROUGH_NODES else tol
            start = known.map(_with_guesses, job.earlier.labelling.moved_to(known), free)
        solver = Solver(graph, systems, tol, self.max_iter, job.record)

        def pull(block: GraphBlock, clamped: Array, own: Array) -> Array:
            return -laplacian(block.edges, clamped) * own[:, None]

        def solve(batch: range) -> Blocks[Array]:
            columns = start.map(lambda own: class_columns(own, batch))
            change = solver.solve(graph.map_halo(pull, columns, free))
            return change if start is known else change.map(np.add, columns)

        scores = class_scores(graph, job.rows.n_classes, solve, tie=0.0 if leak else self.tol / 10)
        least = max(scores.collect(lambda own: own.total.max(initial=0))) / 100 if leak else 0.5

        def accept(own: Labelling, new: Scores, is_free: Array) -> Labelling:
            rows = np.flatnonzero(is_free & (new.total > least))
            return own.replaced(rows, take(new, rows).labelling())

        return known.map(accept, scores, free)


def _with_guesses(known: Labelling, guesses: Labelling, free: Array) -> Labelling:
    return known.replaced(free, take(guesses, np.flatnonzero(free)))
