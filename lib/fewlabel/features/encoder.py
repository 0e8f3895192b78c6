"""What every kind of column provides once it is fitted."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from fewlabel.core.errors import FewlabelError
from fewlabel.features.cells import plain


@dataclass(frozen=True, eq=False)
class Encoder(ABC):
    """Its fields are all that is saved, so each is a JSON value or a numeric array."""

    name: str
    kind: str

    @property
    @abstractmethod
    def width(self) -> int: ...

    @abstractmethod
    def fill(self, column: pa.ChunkedArray, out: np.ndarray) -> None:
        """Write each cell's features, which depend on that cell alone, into its row of zeros in `out`."""

    def plain_cells(self, column: pa.ChunkedArray) -> pa.Array:
        if (cells := plain(column)) is None:
            raise FewlabelError(
                f'Column "{self.name}" holds {column.type}, but was fitted as {self.kind}. Convert it.'
            )
        return cells


def scale_to(variance: float, vectors: np.ndarray) -> float:
    """The factor that gives these rows that total variance."""
    spread = float(vectors.var(axis=0, dtype=np.float64).sum()) if len(vectors) else 0.0
    return (variance / spread) ** 0.5 if spread > 0 else 1.0
