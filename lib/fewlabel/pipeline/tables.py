"""Cutting Arrow tables into blocks."""

from collections.abc import Iterable, Iterator

import pyarrow as pa

from fewlabel.rows.rows import BLOCK_BYTES, MOST_BLOCK_ROWS, block_rows


def slices(table: pa.Table) -> list[pa.Table]:
    """At least one, so that an empty table keeps its columns."""
    size = block_rows(table.nbytes / max(len(table), 1))
    return [table.slice(start, size) for start in range(0, max(len(table), 1), size)]


def regrouped(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Small batches joined until they fill a block."""
    held: list[pa.RecordBatch] = []
    size = rows = 0
    for batch in batches:
        held.append(batch)
        size, rows = size + batch.nbytes, rows + len(batch)
        if size >= BLOCK_BYTES or rows >= MOST_BLOCK_ROWS:
            yield pa.Table.from_batches(held).combine_chunks()
            held, size, rows = [], 0, 0
    if rows:
        yield pa.Table.from_batches(held).combine_chunks()


def plain_column(table: pa.Table, name: str) -> pa.Array:
    """In one piece, and with its values in place of any dictionary codes."""
    column = table[name]
    return column.cast(plain_type(column.type)).combine_chunks()


def plain_type(kind: pa.DataType) -> pa.DataType:
    return kind.value_type if pa.types.is_dictionary(kind) else kind
