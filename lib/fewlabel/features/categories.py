"""Categories and booleans: any two values are about equally far apart, however many there are."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from fewlabel.features.encoder import Encoder
from fewlabel.features.keys import cell_keys, scramble
from fewlabel.features.profiles import Sample

MAX_AXES = 64
CODE_BITS = 32
LEVEL_LENGTH = 0.5**0.5  # two levels are then as far apart as one standard deviation of a number


@dataclass(frozen=True, eq=False)
class Category(Encoder):
    """Each level, blank included, has an axis, and a value not seen in the fit lies equally far from all.

    Past MAX_AXES levels only the commonest have axes. Every other value gets a code of signs from its key;
    such codes are nearly orthogonal, so rows that share a rare value are still nearer than rows that do not.
    """

    levels: np.ndarray  # sorted keys
    code_bits: int

    @classmethod
    def fit(cls, sample: Sample, kind: str) -> Self:
        levels, counts = np.unique(sample.keys, return_counts=True)
        if len(levels) <= MAX_AXES:
            return cls(sample.name, kind, levels, 0)
        commonest = np.argsort(-counts, kind="stable")[: MAX_AXES - CODE_BITS]
        return cls(sample.name, kind, np.sort(levels[commonest]), CODE_BITS)

    @property
    def width(self) -> int:
        return len(self.levels) + self.code_bits

    def fill(self, column: pa.ChunkedArray, out: np.ndarray) -> None:
        keys = cell_keys(self.plain_cells(column))
        axes = np.searchsorted(self.levels[:-1], keys)
        has_axis = self.levels[axes] == keys
        out[np.flatnonzero(has_axis), axes[has_axis]] = LEVEL_LENGTH
        if self.code_bits:
            octets = scramble(keys[~has_axis]).astype("<u8").view(np.uint8).reshape(-1, 8)
            step = np.float32(LEVEL_LENGTH / self.code_bits**0.5)
            bits = np.unpackbits(octets, axis=1, count=self.code_bits)
            out[~has_axis, len(self.levels) :] = np.where(bits, step, -step)
