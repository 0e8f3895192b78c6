"""CSV and TSV. Every cell is read as text, and an empty one as null, so that each comes out as it went in."""

import csv
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from fewlabel.core.errors import FewlabelError, counted
from fewlabel_jobs.files.formats import format_of
from fewlabel_jobs.files.grid import HEAD_ROWS, header_row, is_filled, named_table
from fewlabel_jobs.files.table import MAX_CELL_BYTES, Dialect, LocalTable, as_text, check_width
from fewlabel_jobs.files.text import read_text, write_text

_DELIMITERS = "\t;,|"
_SNIFFED_CHARACTERS = 1 << 20
_QUOTED = re.compile(r'(?<!\w)"[^"]*("|$)')
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


def read(path: Path, encoding: str | None) -> LocalTable:
    text, dialect = read_text(path, encoding)
    is_tsv = format_of(path) == "tsv"
    delimiter = "\t" if is_tsv else _delimiter(text)
    data = text.encode()
    is_standard = _is_well_quoted(data, delimiter)
    style: dict[str, Any] = {
        "delimiter": delimiter,
        "skipinitialspace": not is_standard and delimiter != "\t",
    }
    if not is_standard and delimiter == "\t":  # many programs write tabs with no quoting at all
        style["quoting"] = csv.QUOTE_NONE

    numbered_head = list(islice(_rows(text, style, path), HEAD_ROWS))
    head = [row for _, row in numbered_head]
    at = header_row(head, path)
    width = len(head[at])
    check_width(width, path)
    up_to_body = "".join(islice(_lines(text), numbered_head[at][0]))
    body = pa.py_buffer(data)[len(up_to_body.encode()) :]

    columns = _regular_columns(body, delimiter, width) if is_standard else None
    notes: list[str] = []
    if columns is None:
        columns, notes = _irregular_columns(islice(_rows(text, style, path), at + 1, None), width, path)
    has_decimal_commas = delimiter != "," and any(re.fullmatch(r"-?\d+,\d+", cell) for cell in chain(*head))
    dialect = replace(
        dialect,
        delimiter=None if is_tsv else delimiter,
        decimal="," if has_decimal_commas else ".",
        line_end="\r\n" if up_to_body.endswith("\r\n") else "\n",
    )
    found = named_table(head, at, columns, dialect, path)
    return replace(found, notes=found.notes + notes)


def write(batches: pa.RecordBatchReader, path: Path, dialect: Dialect) -> None:
    delimiter = "\t" if format_of(path) == "tsv" else dialect.delimiter or ","
    header = [pa.array([name]) for name in dialect.header(batches.schema.names)]
    rows = chain([header], (batch.columns for batch in batches if len(batch)))
    write_text((_joined(columns, delimiter, dialect) for columns in rows), path, dialect)


def _delimiter(text: str) -> str:
    """Sniffed from the header alone, as the commas of titles, prose and decimals mislead a sniffer."""
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    lines = _lines(_QUOTED.sub("", text[:_SNIFFED_CHARACTERS]))
    for upper, lower in pairwise(islice(lines, HEAD_ROWS)):
        if candidates := "".join(mark for mark in _DELIMITERS if mark in upper and mark in lower):
            return sniffer.sniff(upper.strip("\r\n"), candidates).delimiter
    return ","


def _is_well_quoted(data: bytes, delimiter: str) -> bool:
    """Arrow forgives a stray quote by dropping it, or by swallowing the rows that follow."""
    if b'"' not in data:
        return True
    end = rf"[{delimiter}\r\n]"
    cell = rf'("([^"]|"")*"| *([^" {delimiter}\r\n][^{delimiter}\r\n]*)?)'
    whole_file = pa.array([data], pa.large_binary())
    return pc.match_substring_regex(whole_file, rf"^({cell}{end})*{cell}$")[0].as_py()


def _lines(text: str) -> Iterator[str]:
    return (line.group() for line in _LINE.finditer(text))


def _rows(text: str, style: dict[str, Any], path: Path) -> Iterator[tuple[int, list[str]]]:
    """Each row, after the number of its last line."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    reader, line = csv.reader(_lines(text), strict=True, **style), 0
    try:
        for row in reader:
            line = reader.line_num
            yield line, row
    except csv.Error:
        raise FewlabelError(
            f'Line {line + 1:,} of "{path}" has a quote that does not close at the end of its cell. '
            'Put the whole cell in quotes, and write each quote inside it twice ("").'
        ) from None


def _regular_columns(body: pa.Buffer, delimiter: str, width: int) -> list[pa.ChunkedArray] | None:
    """The columns, if every row has the header's width. This is the fast path."""
    names = list(map(str, range(width)))
    try:
        return pyarrow.csv.read_csv(
            body,
            pyarrow.csv.ReadOptions(column_names=names, block_size=MAX_CELL_BYTES),
            pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
            ),
        ).columns
    except pa.ArrowInvalid:
        return None


def _irregular_columns(
    rows: Iterator[tuple[int, list[str]]], width: int, path: Path
) -> tuple[list[pa.Array], list[str]]:
    """The columns of rows that may stop early or end in spare delimiters, and a note on the former."""
    padded, short_lines = [], []
    for line, row in rows:
        if any(map(is_filled, row[width:])):
            raise FewlabelError(
                f'Line {line:,} of "{path}" has {len(row):,} cells, but the header has {width:,}. '
                "Put quotes around any cell that holds the delimiter, or name the extra column."
            )
        if len(row) < width and any(map(is_filled, row)):
            short_lines.append(line)
        padded.append(row + [""] * (width - len(row)))
    columns = [pa.array([row[place] or None for row in padded], pa.string()) for place in range(width)]
    if not short_lines:
        return columns, []
    rows_found = counted(len(short_lines), "short row")
    return columns, [f"Took the last cells of {rows_found} as blank (the first is line {short_lines[0]:,})."]


def _joined(columns: list[pa.Array], delimiter: str, dialect: Dialect) -> str:
    """The lines of these columns. Arrow's own writer would put quotes around every text."""
    decimal = "." if delimiter == "," else dialect.decimal
    cells = [_quoted(_texts(column, decimal), delimiter) for column in columns]
    lines = pc.binary_join_element_wise(*cells, delimiter, null_handling="replace")
    return dialect.line_end.join(lines.to_pylist()) + dialect.line_end


def _texts(column: pa.Array, decimal: str) -> pa.Array:
    if pa.types.is_nested(column.type) or "binary" in str(column.type) or "extension" in str(column.type):
        return pa.array([None if cell is None else as_text(cell) for cell in column.to_pylist()], pa.string())
    texts = column.cast(pa.string())
    return pc.replace_substring(texts, ".", decimal) if pa.types.is_floating(column.type) else texts


def _quoted(texts: pa.Array, delimiter: str) -> pa.Array:
    needs_quotes = pc.match_substring_regex(texts, rf'["{delimiter}\r\n]')
    if not pc.any(needs_quotes).as_py():
        return texts
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
    return pc.if_else(needs_quotes, quoted, texts)
