"""Taking a few new seeds into `auto`'s labels without learning again.

Each new seed adds its walk to its class's, and a class's odds follow its walk as they do in `extension`. The
old walk is taken to be in proportion to the old chances.

That leaves out what the seeds would teach about the metric. So a seed's *surprise*, one less the chance that
its class had, is summed over the updates, and past a small share of all the seeds `auto` learns again. It
always does where the sample holds every row, since that takes only seconds.
"""

from dataclasses import replace

import numpy as np

from fewlabel.core.arrays import Array, take
from fewlabel.core.blocks import Blocks
from fewlabel.core.labelling import Labelling, Source
from fewlabel.graph.components import seed_labelling, with_seed_nodes
from fewlabel.graph.fallback import with_fallback
from fewlabel.graph.scores import Scores, class_columns, class_scores
from fewlabel.methods.auto.extension import SETTINGS, TEMPER, SeedWalks
from fewlabel.methods.auto.members import WALK_FLOOR
from fewlabel.methods.auto.rounds import WALKS, WEIGHTS
from fewlabel.methods.earlier import Earlier
from fewlabel.methods.graph.neighborhood import Neighborhood
from fewlabel.methods.method import Fit, Job
from fewlabel.models.growth import Change
from fewlabel.models.projected import ProjectedModel
from fewlabel.rows.nodes import NodeBlock

MOST_SURPRISE = 0.05
TOLERANCE = 0.05
LEAST_CHANCE = np.float32(1e-4)


def revised(job: Job, earlier: Earlier, sample_size: int) -> Fit | None:
    """None if `auto` should learn again."""
    searched, labelling, n_classes = earlier.searched, earlier.labelling, job.rows.n_classes
    if not (searched and labelling and earlier.projection):
        return None
    nodes = searched.nodes.blocks
    seeds = nodes.map(lambda block, change: _new_seeds(block, change, n_classes), earlier.changes)
    count, surprise = seeds.sum(_surprise, labelling, earlier.changes)
    surprise = earlier.facts.get("surprise", 0) + surprise / job.rows.seed_counts.sum()
    if surprise > MOST_SURPRISE or (count and job.rows.count <= sample_size):
        return None
    job.record.facts["surprise"] = float(surprise)
    if "estimated_accuracy" in earlier.facts:
        job.record.facts["estimated_accuracy"] = earlier.facts["estimated_accuracy"]
    if count:
        nearest = replace(earlier, searched=searched.nearest(SETTINGS.n_neighbors))
        labelling = _walked(replace(job, earlier=nearest), labelling, seeds).moved_to(nodes)
    labelling = nodes.map(lambda block, own: with_seed_nodes(block, own, n_classes), labelling)
    labelling = with_fallback(searched.index, labelling, n_classes)
    model = ProjectedModel(earlier.projection, searched.model(labelling, n_classes, earlier.voters))
    return Fit(searched.nodes.label_rows(labelling), model, is_calibrated=True)


def _new_seeds(block: NodeBlock, change: Change, n_classes: int) -> Labelling:
    seeds = seed_labelling(block, n_classes)
    return Labelling.blank(*seeds.classes.shape).replaced(change.seeded, take(seeds, change.seeded))


def _surprise(seeds: Labelling, old: Labelling, change: Change) -> Array:
    """The seeds and their surprise. A correction, or a seed where none reached, is beyond any limit."""
    given, old = seeds.prediction[change.seeded], take(old, change.seeded)
    if change.corrected or (old.source >= Source.FALLBACK).any():
        return np.array([len(given), np.inf])
    return np.array([len(given), len(given) - old.chances[old.classes == given[:, None]].sum()])


def _walked(job: Job, labelling: Blocks[Labelling], seeds: Blocks[Labelling]) -> Blocks[Labelling]:
    n_classes, counts = job.rows.n_classes, job.rows.seed_counts
    graph = SETTINGS.weighted_graph(Neighborhood.of(job, SETTINGS))
    with job.record.stage("solve"):
        labelling, seeds = labelling.moved_to(graph.blocks), seeds.moved_to(graph.blocks)
        added = seeds.sum(lambda own: np.bincount(own.prediction + 1, minlength=n_classes + 1)[1:])
        walks, power = SeedWalks.on(graph, job, TOLERANCE), float(TEMPER * WEIGHTS[WALKS].sum())

        def solve(batch: range) -> Blocks[Array]:
            def odds(walked: Array, old: Labelling) -> Array:
                chances = class_columns(old, batch)[:, : len(batch)] + LEAST_CHANCE
                kept = (1 - added / counts)[batch].astype(np.float32)  # each class's walk keeps its mean
                before, more = n_classes * chances, np.maximum(walked[:, : len(batch)], 0)
                return chances * ((kept * before + more + WALK_FLOOR) / (before + WALK_FLOOR)) ** power

            return walks.walked(seeds, batch).map(odds, labelling)

        def labelled(scores: Scores, old: Labelling) -> Labelling:
            reached = np.flatnonzero(old.prediction >= 0)
            return old.replaced(reached, take(scores.labelling()._replace(source=old.source), reached))

        return class_scores(graph, n_classes, solve, 0.0).map(labelled, labelling)
