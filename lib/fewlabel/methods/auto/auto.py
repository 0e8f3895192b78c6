"""The default method: several learners pooled, in a metric that is learned along with the labels.

1. Choose a starting space without labels (`axes`).
2. Bring a bounded sample and the seeds to one node, and search its neighbours once (`study`).
3. Cross-validate the learning on the seeds (`trial`). That weighs the learners, which also
   calibrates their pooled chances. It finds doubtful seeds, and estimates the accuracy.
4. Learn from all the seeds (`rounds`, `members`, `pooling`).
5. If the sample is not all rows, carry its labels over the graph of them all (`extension`).

With an edge table, labels also spread along the edges, and the two results are pooled (`edges`).

On Spark a table that fits the sample costs about ten steps. A larger one adds a search and two solves.
"""

from dataclasses import dataclass, replace

import numpy as np

from fewlabel.confidence.accuracy import HeldOut
from fewlabel.confidence.calibration import evidence
from fewlabel.confidence.refits import Tally
from fewlabel.confidence.rehearsal import calibrated_fit
from fewlabel.core.arrays import Array, join, take
from fewlabel.core.blocks import Blocks
from fewlabel.core.labelling import Labelling, Source, kept_classes
from fewlabel.core.params import param
from fewlabel.core.record import Record
from fewlabel.graph.components import with_seed_nodes
from fewlabel.kernels.ranking import rank_columns
from fewlabel.methods.auto.axes import starting_space
from fewlabel.methods.auto.edges import ALPHA, EdgeWalks, pooled
from fewlabel.methods.auto.extension import Learned, extended
from fewlabel.methods.auto.members import softmax
from fewlabel.methods.auto.pooling import Shares, pool
from fewlabel.methods.auto.rounds import WALKS, opinions
from fewlabel.methods.auto.study import Study, search
from fewlabel.methods.auto.trial import Trial
from fewlabel.methods.graph.neighborhood import Neighborhood, Searched, report_conflicts
from fewlabel.methods.method import Fit, Job, Method
from fewlabel.methods.shares import KnownShares
from fewlabel.models.projected import ProjectedModel
from fewlabel.neighbors.row_graph import MOST_NEIGHBORS, Search
from fewlabel.rows.gathered import gathered
from fewlabel.rows.rows import RowBlock, Rows
from fewlabel.rows.seeding import row_nodes

SPACE_ROWS, SPACE_SEEDS = 4000, 500
# Rows × dimensions, and rows × classes, of the sample. This is what bounds the driver's memory.
MOST_CELLS = 8_000_000
MOST_SEEDS = 10_000
VOTERS = 8
# The share of rows whose class no learner could tell, so that no confidence is quite 1.
ODDITIES = 0.02


@dataclass(frozen=True, kw_only=True)
class Auto(Method, KnownShares):
    """Pools graph, kernel and class-shape learners in a metric that it learns. Needs no tuning."""

    name = "auto"
    estimator = "AutoLabeller"
    takes_edges = True

    n_neighbors: int = param(
        14, "Neighbours of each row, not counting itself.", least=1, most=MOST_NEIGHBORS // 4
    )
    sample_size: int = param(
        100_000, "Most distinct rows to learn on, beside the seeds. Fewer if they are wide.", least=100
    )

    def fit(self, job: Job) -> Fit:
        return self._by_edges(job) if job.edges else self._by_features(job)

    def _by_features(self, job: Job) -> Fit:
        rows, record, n_classes = job.rows, job.record, job.rows.n_classes
        known = self.checked_shares(n_classes)
        shares = Shares(
            rows.seed_counts / rows.seed_counts.sum() if known is None else known, known is not None
        )
        with record.stage("sample"):
            few = gathered(rows, SPACE_ROWS, SPACE_SEEDS)
            projection = starting_space(join(block.vectors for block in few.blocks))
            projected = projection.of_rows(rows)
            size = min(self.sample_size, MOST_CELLS // max(projected.width, n_classes))
            sample = gathered(projected, size, MOST_SEEDS)
        searched = search(sample, self.n_neighbors, record)
        with record.stage("learn"):
            counts = _copies(projected, sample, searched) if shares.are_known else None
            labelling, held, weights = _learned(Study.of(searched, self.n_neighbors, counts), shares)
            by_node = _by_block(labelling, searched, n_classes)
            learned = Learned.of(join(block.shelf.vectors for block in searched.index.blocks), join(by_node))
            labelled = projected.blocks.map(learned.label_rows)
        if labelled.sum(lambda own: (own.source == Source.UNREACHED).any()):
            # Walks would undo shares that the sample was made to meet.
            walk_weight = 0.0 if shares.are_known else float(weights[WALKS].sum())
            labelled, model = extended(replace(job, rows=projected, searches=None), learned, walk_weight)
        else:
            model = searched.model(by_node, n_classes, min(VOTERS, searched.k))
            record.facts["n_neighbors"] = min(self.n_neighbors, searched.k)
            report_conflicts(job, searched.nodes)
        if self.calibrate:
            predicted = Tally.of(labelled, rows.outline, n_classes).predicted
            record.facts["estimated_accuracy"] = held.accuracy(held.class_shares(predicted))
        record.facts["learned_on_rows"] = sample.count
        return Fit(labelled, ProjectedModel(projection, model), is_calibrated=True)

    def _by_edges(self, job: Job) -> Fit:
        rows, n_classes = job.rows, job.rows.n_classes
        has_features = rows.width and rows.seed_counts.all()
        walks = EdgeWalks(alpha=ALPHA, class_shares=self.class_shares, calibrate=self.calibrate)
        by_edges = calibrated_fit(walks, replace(job, rows=replace(rows, width=0)) if has_features else job)
        if not has_features:
            return by_edges
        aside = Job(rows, Record(seconds=job.record.seconds, warnings=job.record.warnings), job.engine)
        by_features = self._by_features(aside).labelling
        both = by_edges.labelling.map(lambda own, other: pooled(own, other, n_classes), by_features)
        if estimates := list(
            filter(None, (own.record.facts.get("estimated_accuracy") for own in (job, aside)))
        ):
            job.record.facts["estimated_accuracy"] = max(estimates, key=lambda own: own["estimate"])
        if not job.wants_model:
            return Fit(both, None, is_calibrated=True)
        both = both.map(lambda own, block: own.with_seeds(block.seeds), rows.outline)
        return Fit(*Neighborhood.of(job, Search()).with_features(both, None), is_calibrated=True)


def _learned(study: Study, shares: Shares) -> tuple[Labelling, HeldOut, Array]:
    """The nodes' labels, the held-out seeds' and the members' weights."""
    trial = Trial.of(study, shares)
    scores = pool(opinions(study, trial.doubted(study.seeds), shares), trial.weights)
    offsets = shares.offsets(scores, study.counts)
    labelling, tried = _ranked(scores + offsets), _ranked(trial.scores + offsets)
    labelling.source[~study.walks.reached_from(study.seeds.nodes)] = Source.FALLBACK
    margins = evidence(tried.chances, len(offsets))
    return labelling, HeldOut(study.seeds.classes[trial.places], tried.prediction, margins), trial.weights


def _ranked(scores: Array) -> Labelling:
    classes, chances = Labelling.blank(len(scores), kept_classes(scores.shape[1]))[:2]
    rank_columns(classes, chances, np.ascontiguousarray(softmax(scores), np.float32), 0, 0.0)
    return Labelling.inferred(classes, (1 - ODDITIES) * chances + ODDITIES / scores.shape[1])


def _by_block(labelling: Labelling, searched: Searched, n_classes: int) -> Blocks[Labelling]:
    of_block = searched.nodes.numbering.of_block
    return searched.nodes.blocks.map(
        lambda block: with_seed_nodes(block, take(labelling, of_block(block.key)), n_classes)
    )


def _copies(rows: Rows, sample: Rows, searched: Searched) -> Array:
    """How many rows each node stands for."""
    hashes, first = np.unique(join(block.hashes for block in sample.blocks), return_index=True)

    def count(block: RowBlock) -> Array:
        places = np.searchsorted(hashes[:-1], block.hashes)
        return np.bincount(places[hashes[places] == block.hashes], minlength=len(hashes))

    return np.bincount(join(row_nodes(searched.nodes))[first], rows.blocks.sum(count))
