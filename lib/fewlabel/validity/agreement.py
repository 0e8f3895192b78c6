"""How predictions agree with the truth, from the count of rows for each pair of the two."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fewlabel.core.arrays import Array
from fewlabel.core.errors import FewlabelError
from fewlabel.core.labels import UNLABELLED, Case, Classes


@dataclass(frozen=True)
class Agreement:
    """Counts for each class. A row without a truth is left out, and one without a prediction is wrong."""

    true: Array
    predicted: Array
    right: Array

    @classmethod
    def of(
        cls,
        pairs: Mapping[tuple[Any, Any], int],
        column: str,
        unlabelled: str | None = None,
        case: Case | None = None,
    ) -> Self:
        """Labels are matched as text, so the two columns may differ in type."""
        spellings: Counter[str | None] = Counter()
        for pair, count in pairs.items():
            for label in pair:
                spellings[_text(label)] += count
        classes = Classes.from_counts(spellings, column=column, unlabelled=unlabelled, case=case)
        codes = [[classes.codes.get(_text(label), UNLABELLED) for label in pair] for pair in pairs]
        (truth, guess), counts = np.reshape(codes, (-1, 2)).T, np.fromiter(pairs.values(), np.int64)
        if not (truth >= 0).any():
            raise FewlabelError(
                f'No row that is not a seed has a label in "{column}". Name the column of true labels.'
            )

        def by_class(codes: Array, counted: Array) -> Array:
            return np.bincount(codes[counted], counts[counted], len(classes.values))

        known = truth >= 0
        return cls(
            by_class(truth, known),
            by_class(guess, known & (guess >= 0)),
            by_class(truth, known & (truth == guess)),
        )

    @property
    def rows(self) -> int:
        return int(self.true.sum())

    @property
    def coverage(self) -> float:
        """The share of rows that have a prediction."""
        return float(self.predicted.sum() / self.rows)

    @property
    def accuracy(self) -> float:
        return float(self.right.sum() / self.rows)

    @property
    def macro_f1(self) -> float:
        """The mean, over the classes that are true or predicted for some row, of 2TP / (2TP + FP + FN)."""
        both = self.true + self.predicted
        return float(np.mean(2 * self.right[both > 0] / both[both > 0]))


def _text(label: Any) -> str | None:
    return None if label is None else str(label)
