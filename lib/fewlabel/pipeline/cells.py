"""Cells as text, on their way through a spreadsheet and back."""

import pyarrow as pa
import pyarrow.compute as pc

from fewlabel.pipeline.tables import plain_type

_FORMULA = r"^('*\s*[=+\-@]|'*[\t\r])"
_NUMBER = r"^[+-]?\d+([.,]\d+)?([eE][+-]?\d+)?$"


def as_text(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    texts = pc.utf8_trim_whitespace(column.cast(plain_type(column.type)).cast(pa.string()))
    return texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts


def loosely(texts: pa.Array) -> pa.Array:
    """Without what a spreadsheet loses: a number's idle zeros, and the case of true and false."""
    for idle, rest in ((r"^(\d+\.\d*?)0+$", r"\1"), (r"^0*(\d+)\.?$|^0*(\d+\.\d+)$", r"\1\2")):
        texts = pc.replace_substring_regex(texts, idle, rest)
    return pc.if_else(pc.match_substring_regex(texts, "(?i)^(true|false)$"), pc.utf8_lower(texts), texts)


def guarded(texts: pa.Array) -> pa.Array:
    """With an apostrophe before each text that a spreadsheet would run as a formula."""
    is_risky = pc.and_not(pc.match_substring_regex(texts, _FORMULA), pc.match_substring_regex(texts, _NUMBER))
    return pc.if_else(is_risky, pc.replace_substring_regex(texts, "^", "'", max_replacements=1), texts)


def unguarded(texts: pa.Array) -> pa.Array:
    is_guarded = pc.and_(pc.starts_with(texts, "'"), pc.match_substring_regex(texts, _FORMULA))
    return pc.if_else(is_guarded, pc.utf8_slice_codeunits(texts, 1), texts)


def with_guards(table: pa.Table) -> pa.Table:
    """For a text file, whose cells have no types. The header counts too."""

    def safe(column: pa.ChunkedArray) -> pa.ChunkedArray:
        is_text = "string" in str(plain_type(column.type)) and not pa.types.is_nested(plain_type(column.type))
        return guarded(column.cast(pa.string())) if is_text else column

    return pa.table(list(map(safe, table.columns)), guarded(pa.array(table.column_names)).to_pylist())
