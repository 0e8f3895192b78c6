"""A vector column as features: as given where it stands alone, rescaled where it has company."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa

from fewlabel.features.encoder import Encoder, scale_to
from fewlabel.features.vectors import Matrix, Vectors, VectorShape, two_lengths


@dataclass(frozen=True, eq=False)
class GivenVector(Encoder):
    length: int
    sparse: bool
    double: bool
    centre: np.ndarray  # empty for sparse vectors, which centring would fill
    scale: float

    @classmethod
    def alone(cls, name: str, shape: VectorShape) -> Self:
        return cls(name, "vector", shape.width(name), shape.sparse, shape.double, np.zeros(0), 1.0)

    def rescaled(self, sample: pa.Array, variance: float) -> Self:
        matrix = self.matrix(sample).astype(np.float64)
        matrix = matrix[np.flatnonzero(np.isfinite(matrix.sum(axis=1)))]
        rows = max(1, matrix.shape[0])
        mean = matrix.sum(axis=0) / rows
        if not self.sparse:
            return replace(self, centre=mean, scale=scale_to(variance, matrix))
        spread = np.square(matrix.data).sum() / rows - mean @ mean
        return replace(self, scale=float(variance / spread) ** 0.5 if spread > 0 else 1.0)

    @property
    def width(self) -> int:
        return self.length

    def matrix(self, column: pa.Array | pa.ChunkedArray) -> Matrix:
        vectors = Vectors.of(column, self.name)
        for seen in VectorShape.of(vectors).extremes:
            if seen.length != self.length:
                another = f"{seen.length:,} (the row with {seen.beginning})"
                raise two_lengths(self.name, f"{self.length:,} (as fitted)", another)
        return vectors.matrix(self.length, np.float64 if self.double else np.float32, self.sparse)

    def fill(self, column: pa.ChunkedArray, out: np.ndarray) -> None:
        out[:] = (self.matrix(column) - self.centre) * self.scale
