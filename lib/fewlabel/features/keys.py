"""A 64-bit key for each cell's value, whatever its type or spelling: 1.5, "1.50" and "1,5" share one.

Keys choose the sample and name the levels of a category. Saved models hold them, so they must never change.
"""

from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_64_intdigest

from fewlabel.features.cells import MOMENT, TEXT, floats, once_each, tidy
from fewlabel.features.dates import DAY_FIRST, days, iso_dates, read_dates
from fewlabel.features.numerals import bare_numbers, has_leading_zero, simple_numbers

BLANK = np.uint64(0)
TRUE_WORDS, FALSE_WORDS = ("true", "yes"), ("false", "no", "No", "NO")
_EXACT_INTEGERS = 2.0**53


def scramble(keys: np.ndarray) -> np.ndarray:
    """The SplitMix64 step (Steele, Lea and Flood 2014): every input bit reaches every output bit."""
    keys = keys + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        keys ^= keys >> np.uint64(shift)
        keys *= np.uint64(factor)
    keys ^= keys >> np.uint64(31)
    return keys


def hash_texts(texts: Collection[str]) -> np.ndarray:
    return np.fromiter(map(xxh3_64_intdigest, map(str.encode, texts)), np.uint64, len(texts))


def hash_numbers(numbers: np.ndarray) -> np.ndarray:
    keys = scramble((numbers + 0.0).view(np.uint64))  # adding 0 turns -0 into 0
    keys[~np.isfinite(numbers)] = BLANK
    return keys


def cell_keys(cells: pa.Array) -> np.ndarray:
    """The key of each of these plain cells."""
    if cells.type == MOMENT:
        return hash_numbers(days(cells))
    if cells.type == pa.float64():
        return hash_numbers(floats(cells))
    numbers = bare_numbers(cells) if cells.type == TEXT else floats(cells)
    if numbers is not None and not _are_codes(cells, numbers).any() and not np.isinf(numbers).any():
        return hash_numbers(numbers)
    if cells.type == TEXT and (dates := iso_dates(cells)) is not None:
        return hash_numbers(dates)
    return once_each(cells.cast(TEXT), _text_keys)


def _are_codes(cells: pa.Array, numbers: np.ndarray) -> np.ndarray:
    """Where a float would lose something that tells two cells apart."""
    too_long = np.abs(numbers) >= _EXACT_INTEGERS
    return too_long | has_leading_zero(cells) if cells.type == TEXT else too_long


def _text_keys(texts: pa.Array) -> np.ndarray:
    texts = tidy(texts)
    numbers = simple_numbers(texts)
    numbers[_are_codes(texts, numbers)] = np.nan
    numbers = np.where(np.isnan(numbers), read_dates(texts, DAY_FIRST), numbers)
    for truth, words in enumerate((FALSE_WORDS, TRUE_WORDS)):
        numbers[np.asarray(pc.is_in(texts, pa.array(words, TEXT)))] = truth
    keys = hash_numbers(numbers)
    are_words = np.isnan(numbers) & np.asarray(texts.is_valid())
    keys[are_words] = hash_texts(texts.filter(are_words).to_pylist())
    return keys
