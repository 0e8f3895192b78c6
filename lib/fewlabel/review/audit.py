"""How likely each seed's label is wrong, by what `auto` makes of the row without that label.

With p the held-out chance of the given label, and a prior chance ε that a label is a slip to any of the
other C − 1 classes,

    suspicion = s / (s + (1 − ε) p),  s = ε (1 − p) / (C − 1)

A class's only seed cannot be held out, so it keeps the prior.
"""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from fewlabel.core.arrays import Array, id_order, join, positions_by, take, to_arrow
from fewlabel.core.errors import FewlabelError
from fewlabel.core.labelling import Labelling, kept_classes
from fewlabel.core.record import Record
from fewlabel.kernels.distances import squared_distances
from fewlabel.methods.auto.learning import VOTERS, learned, ranked
from fewlabel.methods.auto.pooling import Shares
from fewlabel.methods.auto.sampled import Sampled
from fewlabel.methods.auto.study import Study
from fewlabel.methods.auto.trial import Trial
from fewlabel.reference import LocalBlocks
from fewlabel.rows.lookup import HashLookup
from fewlabel.rows.rows import RowBlock, Rows, block_rows

MOST_SEEDS = 1_000_000
SLIPS = 0.1
WITNESSES = 3
CHUNK = 2048


def audited(rows: Rows, labels: pa.Array, record: Record) -> pa.Table:
    """Each seed's id, suspicion, suggested label and contradicting seeds, most doubtful first."""
    if rows.seed_counts.sum() > MOST_SEEDS:
        raise FewlabelError(
            f"There are {rows.seed_counts.sum():,} seeds, and an audit takes {MOST_SEEDS:,}. "
            "Audit a part of the table at a time."
        )
    sampled = Sampled.of(rows, record)
    with record.stage("audit"):
        seeds = join(sampled.rows.blocks.collect(lambda own: take(own, np.flatnonzero(own.seeds >= 0))))
        seeds = take(seeds, id_order(seeds.ids))
        study, n_classes = sampled.study(), rows.n_classes
        nodes = np.where(seeds.valid, HashLookup.of(sampled.hashes).places(seeds.hashes), -1)
        chance, rival = _held_out(sampled, study, seeds, nodes)
        slip = SLIPS * (1 - chance) / (n_classes - 1)
        suspicion = slip / (slip + (1 - SLIPS) * chance)
        witnesses = _witnesses(seeds, rival, np.isin(nodes, study.seeds.nodes))
    record.facts["suspect_seeds"] = int((suspicion > 0.5).sum())
    columns = {
        "id": seeds.ids,
        "suspicion": to_arrow(suspicion.astype(np.float64).round(6)),
        "suggested_label": labels.take(to_arrow(rival, rival >= 0)),
        "contradicted_by": witnesses,
    }
    return pa.table(columns).take(to_arrow(np.argsort(-suspicion.round(6), kind="stable")))


def _held_out(sampled: Sampled, study: Study, seeds: RowBlock, nodes: Array) -> tuple[Array, Array]:
    """The chance of each seed's label without it, and the class that leads then; −1 if nothing tells."""
    n_classes, shares = sampled.rows.n_classes, Shares.of_seeds(sampled.rows.seed_counts)
    trial = Trial.of(study, shares, least=1)
    by_node = Labelling.blank(len(study.points), kept_classes(n_classes))
    by_node = by_node.replaced(study.seeds.nodes[trial.places], ranked(trial.scores + np.log(shares.values)))
    found = take(by_node, nodes)
    found.classes[nodes < 0] = -1
    if len(unstudied := np.flatnonzero(seeds.valid & ~np.isin(nodes, study.seeds.nodes))):
        found = found.replaced(unstudied, _predicted(sampled, study, shares, take(seeds, unstudied)))
    is_given = found.classes == seeds.seeds[:, None]
    chance = np.where(is_given.any(axis=1), (found.chances * is_given).sum(axis=1), found.chances[:, -1])
    chance, rival = np.where(found.prediction < 0, 1 / n_classes, chance), found.prediction.copy()
    _with_disputes(seeds, chance, rival, n_classes)
    return chance, rival


def _predicted(sampled: Sampled, study: Study, shares: Shares, seeds: RowBlock) -> Labelling:
    """Seeds beyond those of the study are new rows to what it learns."""
    searched, labelling, count = sampled.searched, learned(study, shares).labelling, len(seeds.seeds)
    by_block = searched.nodes.blocks.map(
        lambda own: take(labelling, searched.nodes.numbering.of_block(own.key))
    )
    model = searched.model(by_block, len(shares.values), min(VOTERS, searched.k))
    parts = np.array_split(np.arange(count), -(-count // block_rows(4 * sampled.rows.width)))
    return join(model.predict(replace(sampled.rows, blocks=LocalBlocks([take(seeds, own) for own in parts]))))


def _with_disputes(seeds: RowBlock, chance: Array, rival: Array, n_classes: int) -> None:
    """Where equal rows are labelled differently, each is judged by the others."""
    valid = np.flatnonzero(seeds.valid)
    _, group, sizes = np.unique(seeds.hashes[valid], return_inverse=True, return_counts=True)
    repeated = np.flatnonzero(sizes[group] > 1)
    for at in positions_by(group[repeated]).values():
        twins = valid[repeated[at]]
        if np.ptp(given := seeds.seeds[twins]):
            votes = np.bincount(given)
            first, second = np.argsort(-votes, kind="stable")[:2]
            chance[twins] = (votes[given] - 1 + SLIPS / n_classes) / (len(twins) - 1 + SLIPS)
            rival[twins] = np.where((given == first) & (votes[first] == votes[second]), second, first)


def _witnesses(seeds: RowBlock, rival: Array, may_witness: Array) -> pa.Array:
    """For each seed that another class leads, the ids of that class's nearest seeds."""
    texts: list[str | None] = [None] * len(rival)
    names, disputed = seeds.ids.to_pylist(), np.flatnonzero((rival >= 0) & (rival != seeds.seeds))
    for code, at in positions_by(rival[disputed]).items():
        others = np.flatnonzero((seeds.seeds == code) & may_witness)
        others = others[np.sort(np.unique(seeds.hashes[others], return_index=True)[1])]
        for some in np.array_split(disputed[at], -(-len(at) // CHUNK)):
            squares = squared_distances(seeds.vectors[some], seeds.vectors[others])
            for seed, nearest in zip(some, np.argsort(squares, kind="stable")[:, :WITNESSES], strict=True):
                texts[seed] = "; ".join(str(names[other]) for other in others[nearest])
    return pa.array(texts, pa.string())
