"""Numbers and dates: one feature each, free of units and robust to skew and outliers."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabel.core.errors import FewlabelError, quoted
from fewlabel.features.cells import MOMENT, TEXT, floats, tidy, without
from fewlabel.features.dates import DAY_FIRST, MONTH_FIRST, days, iso_dates, read_dates
from fewlabel.features.encoder import Encoder
from fewlabel.features.numerals import COMMA, POINT, bare_numbers, read_numbers
from fewlabel.features.profiles import Sample

SPELLINGS = {"number": (POINT, COMMA), "date": (DAY_FIRST, MONTH_FIRST)}
# In a category these are values like any other.
_NOT_MEASURED = ("none", "unknown", "missing", "n.a.", "-", "--", "–", "—", ".", "0000-00-00")
_INFINITIES = tuple(sign + word for sign in ("", "+", "-") for word in ("inf", "infinity", "∞"))


def measured(texts: pa.Array) -> pa.Array:
    return without(texts, _NOT_MEASURED + _INFINITIES)


def read_tidy(texts: pa.Array, spelling: str) -> np.ndarray:
    return read_numbers(texts, spelling) if spelling in SPELLINGS["number"] else read_dates(texts, spelling)


def quantities(cells: pa.Array, spelling: str) -> tuple[np.ndarray, list[str]]:
    """Plain cells as numbers, with NaN for a blank; and the cells that are neither blank nor readable."""
    if cells.type != TEXT:
        return days(cells) if cells.type == MOMENT else floats(cells), []
    numbers = bare_numbers(cells, spelling) if spelling in SPELLINGS["number"] else iso_dates(cells)
    if numbers is not None:
        return numbers, []
    coded = pc.dictionary_encode(cells, null_encoding="encode")
    texts = measured(tidy(coded.dictionary))
    numbers = read_tidy(texts, spelling)
    strays = coded.dictionary.filter(np.isnan(numbers) & np.asarray(texts.is_valid()))
    return numbers[np.asarray(coded.indices)], strays.to_pylist()


@dataclass(frozen=True, eq=False)
class Quantity(Encoder):
    """asinh((x − median) / unit), standardised: linear amid the values and logarithmic in their tails."""

    spelling: str
    lenient: bool  # the user declared the kind, so a cell that does not read counts as blank
    median: float  # also stands in for a blank
    unit: float
    mean: float
    scale: float

    @classmethod
    def fit(cls, sample: Sample, kind: str, spelling: str, lenient: bool) -> Self:
        numbers, strays = quantities(sample.cells, spelling)
        numbers = np.sort(numbers[np.isfinite(numbers)])
        if strays and not (lenient and len(numbers)):
            raise _unreadable(sample.name, kind, min(strays), lenient)
        if not len(numbers) or numbers[0] == numbers[-1]:
            return cls(sample.name, kind, spelling, lenient, median=0.0, unit=1.0, mean=0.0, scale=0.0)
        lower, median, upper = np.quantile(numbers, [0.25, 0.5, 0.75]).tolist()
        # Either is about two standard deviations of normal data.
        unit = 1.5 * (upper - lower) or 2 * float(np.abs(numbers - median).mean())
        tamed = np.arcsinh((numbers - median) / unit)
        return cls(
            sample.name, kind, spelling, lenient, median, unit, tamed.mean().item(), 1 / tamed.std().item()
        )

    @property
    def width(self) -> int:
        return 1

    def fill(self, column: pa.ChunkedArray, out: np.ndarray) -> None:
        cells = self.plain_cells(column)
        numbers, strays = quantities(cells, self.spelling)
        if strays and not self.lenient:
            raise _unreadable(self.name, self.kind, strays[0], self.lenient)
        numbers[~np.isfinite(numbers)] = self.median
        out[:, 0] = self.scale * (np.arcsinh((numbers - self.median) / self.unit) - self.mean)


def _unreadable(name: str, kind: str, cell: str, declared: bool) -> FewlabelError:
    if declared:
        return FewlabelError(
            f'Column "{name}" has no {kind}s, only cells like {quoted(cell)}. Change its --type.'
        )
    return FewlabelError(
        f'Column "{name}" holds {kind}s, but {quoted(cell)} does not read as one. Correct it, or fit with '
        f'--type "{name}={kind}" to treat such cells as blank, or with --type "{name}=category".'
    )
