"""Find the table in a grid of cells, below any title and without empty rows and columns."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from statistics import median_low
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fewlabel.core.errors import FewlabelError, counted
from fewlabel_jobs.files.table import Dialect, LocalTable, check_names

HEAD_ROWS = 50

_WORD = re.compile(r"[^\W\d]")
_TOTAL = re.compile(r"\s*((grand )?totals?|sum):?\s*", re.IGNORECASE)


def is_filled(cell: Any) -> bool:
    return cell is not None and bool(str(cell).strip())


def header_row(head: Sequence[Sequence[Any]], path: Path) -> int:
    """Which of the first rows names the columns. A title, or details of the export, fill fewer cells."""
    filled = [sum(map(is_filled, row)) for row in head]
    if not any(filled):
        raise FewlabelError(f'"{path}" is empty. Give it a row of column names, and rows below that.')
    usual = median_low(count for count in filled if count)
    first = next(at for at, count in enumerate(filled) if count)
    for at, row in enumerate(head):
        names_all_but_an_index = filled[at] == len(row) - 1 and not is_filled(row[0])
        if filled[at] and (2 * filled[at] > max(usual, 2) or names_all_but_an_index):
            break
    else:
        return first
    # Pairs like "Exported, today" can be over half as wide as a narrow table; an empty row sets them apart.
    if filled[at] == 2 and 0 in filled[at:-1]:
        below_gap = filled.index(0, at) + 1
        if filled[below_gap] > max(filled[:below_gap]) and _are_names(head[below_gap]):
            return below_gap
    return at if any(isinstance(cell, str) and _WORD.search(cell) for cell in head[at]) else first


def _are_names(row: Sequence[Any]) -> bool:
    return all(isinstance(cell, str) and _WORD.match(cell.strip()) for cell in filter(is_filled, row))


def named_table(
    head: Sequence[Sequence[Any]], at: int, columns: Sequence[Any], dialect: Dialect, path: Path
) -> LocalTable:
    """The table of the columns that lie below the header, which is row `at` of the head."""
    names, kept, unnamed = [], [], set()
    for place, column in enumerate(columns):
        name = column_name(head[at], place)
        if place >= len(head[at]) or not is_filled(head[at][place]):
            if column.null_count == len(column):
                continue
            unnamed.add(name)
        names.append(name)
        kept.append(column)
    check_names(names, path)

    table = pa.table(kept, names=names)
    if all(column.null_count for column in kept[1:]):
        table = table.filter(reduce(pc.or_, map(_holds_something, kept)))
    notes = []
    if above := sum(any(map(is_filled, row)) for row in head[:at]):
        notes.append(f"Skipped {counted(above, 'row')} above the header, which is row {at + 1}.")
    if len(table) and _TOTAL.fullmatch(str(table.column(0)[-1].as_py())):
        notes.append("The last row looks like a total, and is treated as data. Delete it if it is one.")
    return LocalTable(table, replace(dialect, unnamed=frozenset(unnamed)), notes)


def column_name(header: Sequence[Any], place: int) -> str:
    return str(header[place]) if place < len(header) and is_filled(header[place]) else f"column_{place + 1}"


def _holds_something(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    if column.type != pa.string():
        return column.is_valid()
    return pc.invert(pc.utf8_is_space(column)).fill_null(False)
