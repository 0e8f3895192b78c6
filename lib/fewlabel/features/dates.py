"""Dates as people write them, read as days since 1970 in UTC."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabel.features.cells import MOMENT, floats, matches, only

DAY_FIRST, MONTH_FIRST = "day-first", "month-first"

_MICROSECONDS_A_DAY = 86_400e6
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    spelling: number for number, name in enumerate(_MONTHS.split(), 1) for spelling in (name, name[:3])
} | {"sept": 9}
_DATE = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?P<first>\d{4}|\d\d?|[a-z]{3,9})(?:st|nd|rd|th)?(?P<gap>[-/ ]|\. ?)"
    r"(?P<second>\d\d?|[a-z]{3,9})(?:st|nd|rd|th)?(?:[-/ ]|[.,] ?)(?P<third>\d{4}|\d\d?)"
    r"(?:(?:t|,? )(?P<hour>\d\d?)(?::(?P<minute>\d\d))?(?::(?P<seconds>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt)?(?:(?P<sign>[+-])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?)?$"
)


def days(moments: pa.Array) -> np.ndarray:
    return floats(moments.cast(pa.int64())) / _MICROSECONDS_A_DAY


def iso_dates(texts: pa.Array) -> np.ndarray | None:
    """The dates, if every cell is null or in ISO 8601 with no zone. This is the fast path."""
    try:
        texts[:64].cast(MOMENT)
        return days(texts.cast(MOMENT))
    except pa.ArrowInvalid:
        return None


def read_dates(texts: pa.Array, spelling: str) -> np.ndarray:
    """Tidy text as days; NaN for a cell that is no date. `spelling` decides only the likes of 01/02/2024."""
    result = np.full(len(texts), np.nan)
    found = matches(texts, _DATE)
    if found.any():
        fields = pc.extract_regex(texts.filter(found), _DATE)
        parts = {field.name: part for field, part in zip(fields.type, fields.flatten(), strict=True)}
        result[found] = (_day(parts, spelling) * _MICROSECONDS_A_DAY + _time(parts)) / _MICROSECONDS_A_DAY
    return result


def _day(parts: dict[str, pa.Array], spelling: str) -> np.ndarray:
    first, second, third = (_digits_or_month(parts[name]) for name in ("first", "second", "third"))
    year_first = matches(parts["first"], r"^\d{4}")
    dotted = matches(parts["gap"], r"\.")
    day_is_certain = matches(parts["second"], "[a-z]") | dotted
    month_first = matches(parts["first"], "[a-z]") | ((spelling == MONTH_FIRST) & ~day_is_certain)
    year = np.where(year_first, first, third)
    has_long_year = year_first | matches(parts["third"], r"\d{4}")
    year = np.where(has_long_year, year, year + np.where(year < 69, 2000, 1900))  # as POSIX has it
    month = np.where(month_first & ~year_first, first, second)
    day = np.where(year_first, third, np.where(month_first, second, first))

    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    dates = months.astype("datetime64[D]") + (day - 1)
    exists = (month >= 1) & (month <= 12) & (dates.astype("datetime64[M]") == months)
    has_short_year = matches(parts["third"], r"\d\d") & (
        ~dotted | matches(parts["second"], "..")
    )  # not 1.2.10
    return np.where(exists & (has_long_year | has_short_year), dates.astype(np.float64), np.nan)


def _time(parts: dict[str, pa.Array]) -> np.ndarray:
    """Microseconds after midnight in UTC."""
    hour, minute, seconds, zone_hour, zone_minute = (
        np.nan_to_num(floats(only(parts[name], pc.not_equal(parts[name], ""))))
        for name in ("hour", "minute", "seconds", "zone_hour", "zone_minute")
    )
    hour = np.where(matches(parts["half"], "m"), hour % 12 + 12 * matches(parts["half"], "p"), hour)
    zone = np.where(matches(parts["sign"], "-"), -1, 1) * (zone_hour * 60 + zone_minute)
    exists = (hour <= 24) & (minute < 60) & (seconds < 61)
    return np.where(exists, (hour * 60 + minute - zone) * 60e6 + np.round(seconds * 1e6), np.nan)


def _digits_or_month(part: pa.Array) -> np.ndarray:
    coded = part.dictionary_encode()
    words = coded.dictionary.to_pylist()
    numbers = [int(word) if word.isdigit() else _MONTH_NUMBERS.get(word, 0) for word in words]
    return np.array(numbers)[np.asarray(coded.indices)]
