"""Reduce Arrow's many types to a few, and text to one spelling, so that equal cells compare equal."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

TEXT = pa.large_string()
MOMENT = pa.timestamp("us")

BLANKS = ("", "na", "NA", "n/a", "nan", "-nan", "+nan", "null", "<na>", "nat", "\\N", "?")
SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!")
SHORT_CODE = 2  # up to this length, letter case carries meaning: "a" and "A", "mW" and "MW"


def is_list(kind: pa.DataType) -> bool:
    return types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind)


def is_text(kind: pa.DataType) -> bool:
    return str(kind) in ("string", "large_string", "string_view")


def whole(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """The column as one array with no dictionary or extension type around it, copied only if need be."""
    if types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if is_text(column.type):
        column = column.cast(TEXT)
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return column.storage if isinstance(column, pa.ExtensionArray) else column


def plain(column: pa.Array | pa.ChunkedArray) -> pa.Array | None:
    """The column as int64, float64, MOMENT or TEXT; None if its type has no such reading."""
    cells = whole(column)
    kind = cells.type
    if is_text(kind) or types.is_boolean(kind) or types.is_null(kind):
        return cells.cast(TEXT)
    if types.is_decimal(kind) or types.is_uint64(kind):  # only text holds all their digits
        return cells.cast(TEXT)
    if types.is_integer(kind):
        return cells.cast(pa.int64())
    if types.is_floating(kind):
        return cells.cast(pa.float64())
    if types.is_timestamp(kind) or types.is_date(kind):
        return cells.cast(MOMENT, safe=False)
    if types.is_duration(kind) or types.is_time(kind):
        microseconds = pa.duration("us") if types.is_duration(kind) else pa.time64("us")
        return cells.cast(microseconds, safe=False).cast(pa.int64())
    if is_list(kind) and is_text(kind.value_type):
        return pc.binary_join(cells.cast(pa.large_list(TEXT)), pa.scalar(" ", TEXT))
    return None


def tidy(texts: pa.Array) -> pa.Array:
    """Trimmed, in lower case and in one Unicode form, with null for every spelling of a blank."""
    if not pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
        texts = pc.utf8_normalize(texts, "NFKD")
    texts = pc.utf8_trim(texts, " \t\r\n\0")
    texts = pc.if_else(pc.greater(pc.utf8_length(texts), SHORT_CODE), pc.utf8_lower(texts), texts)
    return without(texts, BLANKS + SPREADSHEET_ERRORS)


def without(texts: pa.Array, blanks: tuple[str, ...]) -> pa.Array:
    return only(texts, pc.invert(pc.is_in(texts, pa.array(blanks, texts.type))))


def only(cells: pa.Array, wanted: pa.Array) -> pa.Array:
    """The cells, with null in place of those not wanted."""
    return pc.if_else(wanted, cells, pa.scalar(None, cells.type))


def once_each(cells: pa.Array, read: Callable[[pa.Array], np.ndarray]) -> np.ndarray:
    """`read(cells)`, at the cost of reading each distinct cell once."""
    coded = pc.dictionary_encode(cells, null_encoding="encode")
    return read(coded.dictionary)[np.asarray(coded.indices)]


def matches(texts: pa.Array, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(texts, pattern).fill_null(False))


def floats(numbers: pa.Array) -> np.ndarray:
    """A new float64 array, with NaN for null."""
    return np.array(numbers.cast(pa.float64(), safe=False))
