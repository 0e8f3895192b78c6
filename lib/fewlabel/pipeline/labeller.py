"""All that a fit leaves behind: how columns become vectors, the model, and the values of its classes."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from fewlabel.core.arrays import Vectors, to_arrow
from fewlabel.core.blocks import Blocks
from fewlabel.core.errors import FewlabelError
from fewlabel.core.labelling import Labelling
from fewlabel.core.labels import UNLABELLED
from fewlabel.features import Preparation
from fewlabel.features.given import GivenVector
from fewlabel.features.vectors import is_vector
from fewlabel.methods.method import Method
from fewlabel.models.model import Model
from fewlabel.rows.rows import Raw, Rows
from fewlabel.rows.space import Space


@dataclass(frozen=True)
class Labeller:
    method: Method
    preparation: Preparation | None  # None after a fit on bare vectors
    space: Space
    width: int
    labels: pa.Array | None  # None after a fit without seeds
    model: Model | None

    def checked_model(self) -> Model:
        if self.model is None:
            raise FewlabelError(
                "This fit rests on an edge table alone, so it cannot place new rows. "
                "Fit with labels and feature columns, or label the new rows together with their edges."
            )
        return self.model

    def label_tables(self, tables: Blocks[pa.Table], schema: pa.Schema) -> Blocks[Labelling]:
        preparation = self.preparation or self._lone_vector(schema)
        preparation.transform(schema.empty_table())  # names any missing column before work starts
        return self._label(
            Rows.pack(tables, lambda table: _unseeded(preparation.transform(table)), 0, self.space)
        )

    def label_vectors(self, vectors: Blocks[Vectors]) -> Blocks[Labelling]:
        return self._label(Rows.pack(vectors, _unseeded, 0, self.space))

    def _label(self, rows: Rows) -> Blocks[Labelling]:
        return self.checked_model().predict(rows)

    def _lone_vector(self, schema: pa.Schema) -> Preparation:
        names = [field.name for field in schema if is_vector(field.type)]
        if len(names) != 1:
            raise FewlabelError(
                f"The model was fitted on an array, and the table has {len(names)} vector columns. "
                f"Give it exactly one, of {self.width} numbers."
            )
        return Preparation([GivenVector(names[0], "vector", self.width, False, True, np.zeros(0), 1.0)], {})


def _unseeded(vectors: Vectors) -> Raw:
    count = vectors.shape[0]
    return Raw(vectors, np.full(count, UNLABELLED, np.int32), to_arrow(np.arange(count)))
