"""JSON Lines. Python parses it, since Arrow's reader rewrites dates and refuses a column of mixed types."""

import json
import math
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from fewlabel.core.errors import FewlabelError
from fewlabel_jobs.files.table import Dialect, LocalTable, as_text, check_width, typed_column
from fewlabel_jobs.files.text import read_text, write_text


def read(path: Path, encoding: str | None) -> LocalTable:
    text, dialect = read_text(path, encoding)
    lines = enumerate(re.split(r"\r\n?|\n", text), 1)
    rows = [_row(line, number, path) for number, line in lines if line.strip()]
    names = list(dict.fromkeys(name for row in rows for name in row))
    if not names:
        raise FewlabelError(f'"{path}" is empty. Give it one JSON object on each line.')
    check_width(len(names), path)
    columns, originals = {}, {}
    try:
        for name in names:
            columns[name], originals[name] = typed_column([row.get(name) for row in rows])
    except UnicodeError:
        raise FewlabelError(
            f'Column "{name}" of "{path}" has half of a \\u surrogate pair. Remove it.'
        ) from None
    return LocalTable(pa.table(columns), replace(dialect, originals=originals))


def write(batches: pa.RecordBatchReader, path: Path, dialect: Dialect) -> None:
    write_text((_lines(batch, dialect) for batch in batches), path, Dialect())  # JSON is always UTF-8


def _row(line: str, number: int, path: Path) -> dict[str, Any]:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError) as error:
        fault = f"is not JSON ({getattr(error, 'msg', error)})"
    else:
        if isinstance(row, dict):
            return row
        fault = "is not an object"
    raise FewlabelError(f'Line {number:,} of "{path}" {fault}. Write one whole {{…}} object on each line.')


def _lines(batch: pa.RecordBatch, dialect: Dialect) -> str:
    names = batch.schema.names
    columns = [dialect.cells(name, column) for name, column in zip(names, batch.columns, strict=True)]
    encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=as_text).encode
    lines = []
    for cells in zip(*columns, strict=True):
        row = dict(zip(names, cells, strict=True))
        try:
            lines.append(encode(row) + "\n")
        except ValueError:
            lines.append(encode(_finite(row)) + "\n")
    return "".join(lines)


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity: the first becomes null and the second text."""
    if isinstance(value, dict):
        return {name: _finite(inner) for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(inner) for inner in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value
