"""Numbers as people write them: 1234.5, 1.234,5, $1,234.50, 12 %."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabel.features.cells import BLANKS, floats, matches, only, without

POINT, COMMA = "decimal-point", "decimal-comma"

_BARE = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_UNITS = r"^[$€£¥₹] ?| ?[$€£¥₹%]$"
# Western groups of three, or Indian groups of two before the last.
_GROUPED = r"^[+-]?[1-9]\d{{0,2}}(({0}\d{{3}})+|({0}\d\d)+{0}\d{{3}})({1}\d*)?$"


def bare_numbers(texts: pa.Array, spelling: str = POINT) -> np.ndarray | None:
    """The numbers, if every cell is blank or written as a program writes it. This is the fast path."""
    if spelling == COMMA:
        if pc.any(pc.match_substring(texts, ".")).as_py():
            return None
        texts = pc.replace_substring(texts, ",", ".")
    # A cast that fails is slow, so a few cells go first.
    if _cast(without(texts[:64], BLANKS)) is None:
        return None
    numbers = None if _cast(texts[:64]) is None else _cast(texts)
    return _cast(without(texts, BLANKS)) if numbers is None else numbers


def _cast(texts: pa.Array) -> np.ndarray | None:
    try:
        return floats(texts)
    except pa.ArrowInvalid:
        return None


def simple_numbers(texts: pa.Array) -> np.ndarray:
    """The cells that are digits around at most one point or comma; NaN for the rest."""
    return _where_bare(pc.replace_substring(texts, ",", ".", max_replacements=1))


def read_numbers(texts: pa.Array, spelling: str) -> np.ndarray:
    """Tidy text as numbers; NaN for a cell that is not one in this spelling."""
    if (numbers := bare_numbers(texts, spelling)) is not None:
        return numbers
    decimal, other = (",", ".") if spelling == COMMA else (".", ",")
    texts = pc.replace_substring(texts, "−", "-")
    texts = pc.replace_substring_regex(texts, r"^\((.*\d.*)\)$|^(.*\d)-$", r"-\1\2")  # as in ledgers
    texts = pc.replace_substring_regex(texts, r"^-([$€£¥₹])", r"\1-")
    texts = pc.replace_substring_regex(texts, _UNITS, "")
    separator = f"[{other} '’]"
    grouped = matches(texts, _GROUPED.format(separator, f"[{decimal}]"))
    texts = pc.if_else(grouped, pc.replace_substring_regex(texts, separator, ""), texts)
    texts = only(texts, pc.invert(pc.match_substring(texts, other)))
    return _where_bare(pc.replace_substring(texts, decimal, "."))


def has_leading_zero(texts: pa.Array) -> np.ndarray:
    """Where a cell starts as a code does, like 00042."""
    return np.asarray(pc.and_(pc.greater_equal(texts, "00"), pc.less(texts, "0:")).fill_null(False))


def _where_bare(texts: pa.Array) -> np.ndarray:
    return floats(only(texts, pc.match_substring_regex(texts, _BARE)))
