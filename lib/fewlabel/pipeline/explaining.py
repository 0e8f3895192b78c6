"""Explaining rows of a table by a fitted model. The table also lends its ids to the model's nodes."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabel.core.arrays import Array, join, take
from fewlabel.core.errors import FewlabelError, counted, examples
from fewlabel.core.record import Record
from fewlabel.graph.components import with_seed_nodes
from fewlabel.methods.earlier import Earlier
from fewlabel.methods.graph.diffusion import Diffusion
from fewlabel.methods.graph.neighborhood import Searched
from fewlabel.methods.method import Engine, Job
from fewlabel.models.growth import Growth
from fewlabel.neighbors.recall import Neighbors
from fewlabel.pipeline.cells import as_text
from fewlabel.pipeline.labeller import Labeller
from fewlabel.pipeline.roles import Roles
from fewlabel.pipeline.survey import Survey
from fewlabel.pipeline.tables import Table
from fewlabel.review.explanation import explanations
from fewlabel.rows.lookup import places_among
from fewlabel.rows.rows import RowBlock, Rows
from fewlabel.rows.seeding import row_nodes

MOST_ROWS = 1000


def explained_in_table(
    labeller: Labeller, table: Table, id_column: str | None, ids: list[object], engine: Engine, record: Record
) -> pa.Table:
    labeller.graph_model()
    survey = Survey.of(*table, Roles(id=id_column), record, fitted=labeller.preparation_for(table.schema))
    with record.stage("features"):
        rows = survey.pack(table.blocks, labeller.space)
    return explained(labeller, rows, ids, engine, record)


def explained(labeller: Labeller, rows: Rows, ids: list[object], engine: Engine, record: Record) -> pa.Table:
    """The rows must have no seeds."""
    if not 1 <= len(ids) <= MOST_ROWS:
        raise FewlabelError(f"Cannot explain {counted(len(ids), 'row')} at once. Name 1 to {MOST_ROWS:,}.")
    model, projection, calibration = labeller.graph_model()
    assert model.memory
    n_classes = model.n_classes
    with record.stage("match"):
        rows = projection.of_rows(rows) if projection else rows
        growth = Growth.of(model, rows, np.arange(n_classes, dtype=np.int32))
        found, nodes = _nodes_of(ids, growth, rows)
        hits, labelling = growth.linked()
    labelling = labelling.map(calibration.apply) if calibration else labelling
    labelling = growth.nodes.blocks.map(lambda block, own: with_seed_nodes(block, own, n_classes), labelling)
    settings = labeller.method if isinstance(labeller.method, Diffusion) else Diffusion()
    searched = Searched(growth.index, growth.nodes, Neighbors(hits, model.effort, 1.0), model.memory.k)
    searched = searched.nearest(settings.n_neighbors)
    earlier = Earlier({}, projection, model.voters, growth.changes, searched, None)
    job = Job(replace(rows, seed_counts=np.ones(n_classes)), record, engine, earlier=earlier)
    return explanations(
        job, replace(settings, n_neighbors=searched.k), labelling, labeller.labels, found, nodes
    )


def _nodes_of(ids: list[object], growth: Growth, rows: Rows) -> tuple[pa.Array, Array]:
    """Each id in the table's own type, and its node."""
    wanted = pc.unique(as_text(pa.array(list(map(str, ids)))))

    def find(nodes: Array, block: RowBlock) -> tuple[Array, pa.Array, Array]:
        places = places_among(as_text(block.ids), wanted)
        own = np.flatnonzero((places >= 0) & (nodes >= 0))
        return places[own], take(block.ids, own), nodes[own]

    places, found, nodes = map(join, zip(*row_nodes(growth.nodes).collect(find, rows.outline), strict=True))
    matches = np.bincount(places, minlength=len(wanted))
    if len(unclear := np.flatnonzero(matches != 1)):
        raise FewlabelError(
            f"The table has no single usable row with the id {examples(take(wanted, unclear).to_pylist())}. "
            "Check it; without an id column, rows are numbered from 0."
        )
    order = np.argsort(places)
    return take(found, order), nodes[order]
