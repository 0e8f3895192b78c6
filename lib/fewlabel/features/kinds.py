"""Decide from its sample what kind of column each is, and how its numbers or dates are spelled."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabel.core.errors import FewlabelError, hint, quoted
from fewlabel.features.cells import MOMENT, TEXT, matches
from fewlabel.features.dates import DAY_FIRST, MONTH_FIRST
from fewlabel.features.keys import FALSE_WORDS, TRUE_WORDS
from fewlabel.features.numerals import COMMA, POINT, has_leading_zero
from fewlabel.features.profiles import Sample
from fewlabel.features.quantities import SPELLINGS, measured, quantities, read_tidy
from fewlabel.features.vectors import WRITTEN_VECTOR

KINDS = ("number", "category", "boolean", "date", "text", "vector")

MOSTLY = 0.9  # of a column's distinct values; the rest are then mistakes, not another kind
FEW_VALUES = 20  # fewer than this can fit a pattern by chance
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid|key)$|^(index|unnamed: 0|__index_level_0__)$)|[a-z]I[dD]$")


@dataclass(frozen=True)
class Reading:
    kind: str
    spellings: tuple[str, ...] = ()  # those that fit a number or date best, the usual one first


def declared(sample: Sample, kind: str) -> Reading:
    """The reading that --type asks for. It names a kind, or a spelling of numbers or dates."""
    for quantity, spellings in SPELLINGS.items():
        if kind in spellings:
            return Reading(quantity, (kind,))
        if kind == quantity:
            return Reading(quantity, _best_spellings(sample, quantity)[0])
    if kind not in KINDS:
        choices = [*KINDS, POINT, COMMA, DAY_FIRST, MONTH_FIRST]
        raise FewlabelError(f'Column "{sample.name}" cannot have the type "{kind}". {hint(kind, choices)}')
    return Reading(kind)


def inferred(sample: Sample) -> Reading:
    if sample.cells.type != TEXT:
        kind = "date" if sample.cells.type == MOMENT else "number"
        return Reading(kind, SPELLINGS[kind])
    values = sample.distinct
    if pc.all(pc.is_in(values, pa.array(TRUE_WORDS + FALSE_WORDS, TEXT)), min_count=0).as_py():
        return Reading("boolean")
    if matches(values, WRITTEN_VECTOR).mean() >= MOSTLY:
        return Reading("vector")
    are_codes = has_leading_zero(values).any() and pc.all(pc.ascii_is_decimal(measured(values))).as_py()
    for kind in () if are_codes else SPELLINGS:
        spellings, share = _best_spellings(sample, kind)
        if share >= MOSTLY:
            return Reading(kind, spellings)
    return Reading("text" if _is_prose(sample) else "category")


def is_id_like(sample: Sample, kind: str, rows: int) -> bool:
    """Whether the column names its rows rather than describing them."""
    is_named_so = bool(_ID_NAME.search(sample.name.strip()))
    if kind == "category":
        return sample.distinct_share > (0.5 if is_named_so else 0.95)
    if kind != "number":
        return False
    numbers = quantities(sample.cells, POINT)[0]
    if not np.array_equal(numbers, np.round(numbers)):
        return False
    if is_named_so:
        return sample.distinct_share > 0.5
    return sample.distinct_share == 1 and rows >= FEW_VALUES and np.ptp(numbers) < 1.1 * rows


def settle_spelling(sample: Sample, reading: Reading, elsewhere: set[str]) -> str:
    """One of the spellings that fit. `elsewhere` holds those that other columns leave no doubt about."""
    usual, *others = reading.spellings
    if not others or sample.cells.type != TEXT:
        return usual
    if len(agreed := elsewhere.intersection(reading.spellings)) == 1:
        return agreed.pop()
    doubtful, certain = _in_doubt(sample.distinct, reading.kind)
    if not len(doubtful):
        return usual
    # Where all are like 1,234, either reading gives the same features. And 1.234 is a decimal, unless it
    # stands out among many whole numbers.
    if reading.kind == "number" and certain < (FEW_VALUES if matches(doubtful, r"\.").all() else 1):
        return usual
    raise FewlabelError(
        f'Column "{sample.name}" has {reading.kind}s such as {quoted(pc.min(doubtful).as_py())}, which can '
        f'be read in two ways. Pass --type "{sample.name}={usual}" or --type "{sample.name}={others[0]}".'
    )


def _best_spellings(sample: Sample, kind: str) -> tuple[tuple[str, ...], float]:
    """The spellings that read most of the distinct values, and the share that they read."""
    if sample.cells.type != TEXT:
        return SPELLINGS[kind], 1.0
    values = measured(sample.distinct).drop_null()
    read = {spelling: np.isfinite(read_tidy(values, spelling)).sum() for spelling in SPELLINGS[kind]}
    most = max(read.values())
    best = tuple(spelling for spelling in read if read[spelling] == most)
    if kind == "number" and most and len(best) > 1:
        # Many like 1,234 beside many like 567 are thousands: decimals would also come in other lengths.
        doubtful, certain = _in_doubt(values, kind)
        if min(len(doubtful), certain) >= FEW_VALUES:
            best = (POINT if matches(doubtful, ",").any() else COMMA,)
    return best, most / max(1, len(values))


def _in_doubt(values: pa.Array, kind: str) -> tuple[pa.Array, int]:
    """The values that the two spellings read differently, and how many they read alike."""
    one, another = (read_tidy(values, spelling) for spelling in SPELLINGS[kind])
    return values.filter((one != another) & ~np.isnan(one)), int((one == another).sum())


def _is_prose(sample: Sample) -> bool:
    """Phrases that seldom repeat, or many long ones. Some scripts put no space between words."""
    values = sample.distinct
    are_phrases = matches(values, r"\S\s+\S|[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{4}").mean() >= 0.5
    are_sentences = sample.levels > 50 and pc.mean(pc.utf8_length(values)).as_py() >= 30
    return are_phrases and (sample.distinct_share > 0.5 or are_sentences)
