"""`auto` on a graph that the user brings, and the pooling of its labels with those from features.

Labels spread from the seeds, each class with the same total. Then every node becomes a source of its own
sharpened labels and they spread again, so that a whole community outvotes the one seed that lies nearest.
"""

from dataclasses import dataclass

import numpy as np

from fewlabel.core.arrays import Array
from fewlabel.core.blocks import Blocks
from fewlabel.core.labelling import Labelling, Source
from fewlabel.graph.components import components, seed_labelling, with_seed_nodes
from fewlabel.graph.graph import Graph, GraphBlock
from fewlabel.methods.graph.spreading import Spreading
from fewlabel.methods.method import Job
from fewlabel.methods.shares import KnownShares

ALPHA = 0.95


@dataclass(frozen=True, kw_only=True)
class EdgeWalks(Spreading, KnownShares):
    def label(self, graph: Graph, job: Job) -> Blocks[Labelling]:
        n_classes, component = job.rows.n_classes, components(graph, join_seeds=True)
        shares, counts = self.checked_shares(n_classes), np.maximum(job.rows.seed_counts, 1)
        strength = (1 / counts if shares is None else np.sqrt(shares) / counts).astype(np.float32)

        def balanced(block: GraphBlock) -> Labelling:
            seeds = seed_labelling(block, n_classes)
            return seeds._replace(chances=seeds.chances * strength[seeds.classes])

        def sharpened(block: GraphBlock, own: Labelling) -> Labelling:
            own = with_seed_nodes(block, own, n_classes)
            squares = np.square(own.chances)
            scale = np.sqrt(block.degrees) / np.maximum(squares.sum(axis=1), np.float32(1e-20))
            return own._replace(chances=squares * scale[:, None])

        first = self.spread(graph, job, graph.blocks.map(balanced), component)
        second = self.spread(graph, job, graph.blocks.map(sharpened, first), component)
        return graph.blocks.map(lambda block, own: with_seed_nodes(block, own, n_classes), second)


def pooled(by_edges: Labelling, by_features: Labelling, n_classes: int) -> Labelling:
    """The product of two calibrated chances, as for independent witnesses. One who knows nothing abstains."""
    kept = by_edges.classes.shape[1]
    repeats = (by_features.classes[:, :, None] == by_edges.classes[:, None]).any(axis=2)
    classes = np.hstack([by_edges.classes, np.where(repeats, -1, by_features.classes)])
    joint = (
        _chances(by_edges, classes, n_classes) * _chances(by_features, classes, n_classes) * (classes >= 0)
    )
    order = np.argsort(-joint, axis=1, kind="stable")[:, :kept]
    chances = np.take_along_axis(joint, order, 1) / np.maximum(joint.sum(axis=1), 1e-30)[:, None]
    both = Labelling.inferred(np.take_along_axis(classes, order, 1), chances)
    return both._replace(
        source=np.where(by_edges.prediction < 0, by_features.marked(Source.FALLBACK).source, both.source)
    )


def _chances(labelling: Labelling, classes: Array, n_classes: int) -> Array:
    matches = (classes[:, :, None] == labelling.classes[:, None]).astype(np.float32)
    unranked = np.maximum(n_classes - (labelling.classes >= 0).sum(axis=1), 1)
    rest = (1 - labelling.chances.sum(axis=1)) / unranked
    ranked = np.einsum("ijk,ik->ij", matches, labelling.chances)
    return np.maximum(np.where(matches.any(axis=2), ranked, rest[:, None]), 1e-6)
