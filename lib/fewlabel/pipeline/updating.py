"""Updating a fitted model with the rows and the seeds of a table. Rows that it lacks stay in the model."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabel.confidence.rehearsal import calibrated_fit
from fewlabel.core.arrays import Array, take
from fewlabel.core.blocks import Blocks
from fewlabel.core.errors import FewlabelError
from fewlabel.core.labelling import Labelling
from fewlabel.core.labels import UNLABELLED
from fewlabel.core.record import Record
from fewlabel.methods.earlier import Earlier
from fewlabel.methods.graph.neighborhood import Searched
from fewlabel.methods.method import Engine, Job
from fewlabel.models.growth import Change, Growth, node_rows
from fewlabel.neighbors.recall import Neighbors
from fewlabel.neighbors.search import EXACT
from fewlabel.pipeline.fitting import check_classes
from fewlabel.pipeline.labeller import Labeller, kept_facts
from fewlabel.pipeline.roles import Roles
from fewlabel.pipeline.survey import Survey
from fewlabel.pipeline.tables import Table, plain_column
from fewlabel.rows.nodes import NodeBlock
from fewlabel.rows.rows import Rows

# Once this share of the nodes came after the last whole search, its cells and effort no longer suit them.
MOST_ADDED = 0.2


class Updated(NamedTuple):
    labelling: Blocks[Labelling]  # beside the table's rows
    labeller: Labeller


def updated_by_table(
    labeller: Labeller, table: Table, roles: Roles, engine: Engine, record: Record
) -> Updated:
    """The roles must name a label, whose column the table need not have."""
    memory, labels, column = labeller.graph_model().neighbors.memory, labeller.labels, roles.label
    assert memory and labels is not None and column

    def retyped(block: pa.Table) -> pa.Array:
        own = plain_column(block, column)
        try:
            return pc.if_else(own.is_null(nan_is_null=True), None, own).cast(labels.type)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise FewlabelError(
                f'The model\'s labels are {labels.type}, and one in column "{column}" does not fit '
                f"({error}). Correct it."
            ) from None

    table = table.with_nulls(column, labels.type)
    if table.schema.field(column).type != labels.type:
        table = table.with_column(column, labels.type, retyped)
    known = dict(zip(labels.to_pylist(), seed_counts(memory.nodes, len(labels)).tolist(), strict=True))
    survey = Survey.of(*table, roles, record, fitted=labeller.preparation_for(table.schema), known=known)
    assert survey.classes
    codes = np.array([survey.classes.codes.get(label, UNLABELLED) for label in known], np.int32)
    with record.stage("features"):
        rows = survey.pack(table.blocks, labeller.space)
    named = {role: value for role, value in roles.lasting().items() if value is not None}
    return updated(
        replace(labeller, roles=labeller.roles | named), rows, survey.labels, codes, engine, record
    )


def seed_counts(nodes: Blocks[NodeBlock], n_classes: int) -> Array:
    return nodes.sum(lambda own: np.bincount(own.seed_classes, minlength=n_classes))


def updated(
    labeller: Labeller, rows: Rows, labels: pa.Array, codes: Array, engine: Engine, record: Record
) -> Updated:
    """`labels` are the classes of the rows' seeds, and `codes` places the model's own among them."""
    model, projection, _ = labeller.graph_model()
    with record.stage("match"):
        rows = projection.of_rows(rows) if projection else rows
        growth = Growth.of(model, rows, codes)
        counts = seed_counts(growth.nodes.blocks, len(labels))
        # A class goes with its last seed.
        kept = np.flatnonzero(counts)
        final = np.append(np.where(counts > 0, np.cumsum(counts > 0) - 1, -1), -1).astype(np.int32)
        labels, codes = take(labels, kept), np.append(final[codes], -1)
        check_classes(labels.to_pylist(), counts[kept].tolist(), "The updated model")
        nodes = growth.nodes.blocks.map(lambda own: own._replace(seed_classes=final[own.seed_classes]))
        every, own_nodes = node_rows(growth.index, nodes, rows, counts[kept])

    earlier = Earlier(labeller.facts, projection, model.voters, growth.changes, None, None)
    added = labeller.facts.get("added_since_search", 0) + growth.added
    # Offers of new neighbours can miss, so an exact search is made again.
    if added <= MOST_ADDED * every.count and not (growth.added and model.effort == EXACT):
        assert model.memory
        with record.stage("neighbours"):
            hits, labelling = growth.linked()
        neighbors, k = Neighbors(hits, model.effort, labeller.facts["recall"]), model.memory.k
        record.facts.update(
            n_neighbors=labeller.facts["n_neighbors"], recall=neighbors.recall, added_since_search=added
        )
        has_same_classes = np.array_equal(codes[:-1], np.arange(len(labels)))
        searched = Searched(growth.index, own_nodes, neighbors, k)
        earlier = replace(earlier, searched=searched, labelling=labelling if has_same_classes else None)
    fit = calibrated_fit(labeller.method, Job(every, record, engine, earlier=earlier))

    with record.stage("labels"):
        by_node = nodes.map(_of_nodes, fit.labelling)
        new, changed, corrected = nodes.sum(
            lambda *parts: _differences(codes, *parts), growth.changes, growth.old_labelling, by_node
        ).tolist()
        by_row = growth.nodes.label_rows(by_node)
        by_row = by_row.map(lambda own, block: own.with_seeds(final[block.seeds]), rows.outline)
    seeds = dict(zip(map(str, labels.to_pylist()), counts[kept].tolist(), strict=True))
    record.facts.update(method=labeller.method.name, seeds=seeds, new_rows=new, changed_labels=changed)
    record.facts["corrected_seeds"] = corrected
    return Updated(by_row, replace(labeller, labels=labels, model=fit.model, facts=kept_facts(record)))


def _of_nodes(block: NodeBlock, of_rows: Labelling) -> Labelling:
    """A node whose rows were all seeds of one class gives a seed, though the table may no longer say so."""
    size, seeds = len(block.counts), np.full(len(block.counts), UNLABELLED)
    seeds[block.seed_nodes] = block.seed_classes
    agreeing = np.bincount(block.seed_nodes, block.seed_classes == seeds[block.seed_nodes], size)
    return take(of_rows, np.arange(size)).with_seeds(np.where(agreeing >= block.counts, seeds, UNLABELLED))


def _differences(codes: Array, block: NodeBlock, change: Change, old: Labelling, new: Labelling) -> Array:
    """How many rows are new, how many of the others have another label now, and how many seeds have."""
    differs = (codes[old.prediction] != new.prediction)[change.old]
    return np.array(
        [block.counts[change.new].sum(), block.counts[change.old][differs].sum(), change.corrected]
    )
