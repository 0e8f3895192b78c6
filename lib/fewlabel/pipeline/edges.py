"""Reading the columns of a user's edge table."""

import pyarrow as pa

from fewlabel.core.blocks import Blocks
from fewlabel.core.columns import matching_columns
from fewlabel.core.errors import FewlabelError, examples
from fewlabel.graph.edge_table import EdgeTable
from fewlabel.pipeline.tables import plain_type

# A table that `fewlabel graph` wrote says so in this column, which survives every file format.
GRAPH_FORMAT_COLUMN = "fewlabel_graph"
GRAPH_FORMAT = 1


def edge_table(
    tables: Blocks[pa.Table], schema: pa.Schema, rows: pa.Schema, id_column: str | None
) -> EdgeTable:
    """From src, dst and an optional weight or distance. A weight wins where there are both."""
    if id_column is None:
        raise FewlabelError("An edge table refers to rows by their ids. Name the id column.")
    id_type = rows.field(id_column).type
    found = {
        role: matches[0]
        for role in ("src", "dst", "weight", "distance")
        if (matches := matching_columns(role, schema.names))
    }
    if not {"src", "dst"} <= found.keys():
        raise FewlabelError(
            f"The edge table has the columns {examples(schema.names, 10)}. Name its two ends src and dst."
        )
    holds = next((role for role in ("weight", "distance") if role in found), None)
    kinds = {"src": plain_type(id_type), "dst": plain_type(id_type)} | (
        {holds: pa.float64()} if holds else {}
    )

    def cast(table: pa.Table, role: str) -> pa.ChunkedArray:
        try:
            return table[found[role]].cast(kinds[role])
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            wanted = "numbers, with a decimal point" if role == holds else f"ids of the table ({id_type})"
            raise FewlabelError(
                f'Column "{found[role]}" of the edge table must hold {wanted}: {error}.'
            ) from None

    def read(table: pa.Table) -> pa.Table:
        if GRAPH_FORMAT_COLUMN in table.column_names:
            _check_format(table[GRAPH_FORMAT_COLUMN].unique().drop_null().to_pylist())
        return pa.Table.from_arrays([cast(table, role) for role in kinds], list(kinds))

    return EdgeTable(tables.map(read), holds)


def neighbor_schema(rows: pa.Schema, id_column: str | None) -> pa.Schema:
    id_type = plain_type(rows.field(id_column).type) if id_column else pa.int64()
    return pa.schema([("src", id_type), ("dst", id_type), ("distance", pa.float64())])


def with_graph_format(table: pa.Table) -> pa.Table:
    return table.append_column(
        GRAPH_FORMAT_COLUMN, pa.repeat(pa.scalar(GRAPH_FORMAT, pa.int32()), len(table))
    )


def _check_format(versions: list[object]) -> None:
    for version in versions:
        if str(version).removesuffix(".0") != str(GRAPH_FORMAT):
            raise FewlabelError(
                f"The edge table has graph format {version}, and this fewlabel reads format {GRAPH_FORMAT}. "
                "Upgrade fewlabel, or build the graph again."
            )
