"""The accuracy on the unlabelled rows, as far as held-out seeds can tell it."""

from typing import NamedTuple, TypedDict

import numpy as np

from fewlabel.core.arrays import Array

Z = 1.96  # of a 95% interval


class Estimate(TypedDict):
    estimate: float
    low: float
    high: float
    seeds: int


class HeldOut(NamedTuple):
    """What became of each seed in the fit that did not see it."""

    classes: Array
    predictions: Array
    evidence: Array  # see `calibration.evidence`

    @property
    def right(self) -> Array:
        return self.classes == self.predictions

    def weights(self, predicted: Array) -> Array:
        """Weights that give each class its share of the `predicted` rows, since people label classes evenly.

        They sum to the number of equal seeds that would tell as much (Kish's effective sample size).
        """
        weights = (predicted[self.classes] + 1) / np.bincount(self.classes)[self.classes]
        return weights * weights.sum() / (np.square(weights).sum() or 1)

    def accuracy(self, predicted: Array) -> Estimate | None:
        """With Wilson's score interval. None if no seed could be held out."""
        if not len(self.classes):
            return None
        weights = self.weights(predicted)
        count, share = weights.sum(), float(np.average(self.right, weights=weights))
        middle = (count * share + Z**2 / 2) / (count + Z**2)
        half = Z * np.sqrt(count * share * (1 - share) + Z**2 / 4) / (count + Z**2)
        low, high = np.clip([middle - half, middle + half], [0, share], [share, 1]).tolist()
        return Estimate(estimate=share, low=low, high=high, seeds=len(weights))
