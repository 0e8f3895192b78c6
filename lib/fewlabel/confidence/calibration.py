"""From a method's scores to the chance that its prediction is right.

A row's *evidence* is the log of its margin, log(p₁/p₂) between its two likeliest classes. Among C classes,

    confidence = 1/C + (1 − 1/C) · σ(intercept + slope · evidence)

which is Platt's scaling with a floor at guessing. Both numbers are fitted to held-out seeds under a
Gaussian prior, which decides alone when there are none.
"""

from typing import NamedTuple

import numpy as np

from fewlabel.core.arrays import Array
from fewlabel.core.labelling import Labelling, Source

MARGINS = 1e-4, 30.0
GRID = np.linspace(-4, 4, 41)  # in standard deviations of the prior
# Just under 1, so that the prediction stays a row's likeliest class.
RUNNER_UP = np.float32(0.999)


def evidence(chances: Array, n_classes: int) -> Array:
    """Of (n, kept) chances, likeliest first. Classes that are not ranked share what the others leave."""
    runner_up = np.maximum(chances[:, 1], (1 - chances[:, 0]) / (n_classes - 1))
    odds = chances[:, 0] / np.maximum(runner_up, np.float32(1e-20))
    return np.log(np.log(np.maximum(odds, 1)).clip(*MARGINS))


class Calibration(NamedTuple):
    intercept: float
    slope: float
    n_classes: int

    def confidence(self, evidence: Array) -> Array:
        return _confidence(self.intercept + self.slope * evidence, self.n_classes)

    def apply(self, labelling: Labelling) -> Labelling:
        """The other classes keep their ratios, and share what the confidence leaves."""
        raw, others = labelling.chances, labelling.chances[:, 1:]
        confidence = self.confidence(evidence(raw, self.n_classes)).astype(np.float32)
        left = np.maximum(others @ np.ones(others.shape[1], np.float32), 1 - raw[:, 0])
        chances = raw * ((1 - confidence) / np.maximum(left, np.float32(1e-30)))[:, None]
        chances[:, 0] = confidence
        crowded = np.flatnonzero(chances[:, 1] > RUNNER_UP * confidence)
        chances[crowded, 1:] = self._levelled(chances[crowded]) * (labelling.classes[crowded, 1:] >= 0)
        settled = (labelling.prediction < 0) | (labelling.source == Source.SEED)
        chances[settled] = raw[settled]
        return labelling._replace(chances=chances)

    def _levelled(self, chances: Array) -> Array:
        """The other classes' chances, drawn toward their mean until none passes the prediction's."""
        mean = (1 - chances[:, :1]) / (self.n_classes - 1)
        kept = RUNNER_UP * (chances[:, :1] - mean) / np.maximum(chances[:, 1:2] - mean, np.float32(1e-30))
        return mean + np.minimum(kept, 1) * (chances[:, 1:] - mean)


class Prior(NamedTuple):
    intercept: float
    slope: float
    intercept_deviation: float
    log_slope_deviation: float

    def fitted(self, evidence: Array, right: Array, weights: Array, n_classes: int) -> Calibration:
        """The posterior mean, summed over a grid."""
        across, down = (steps.reshape(-1, 1) for steps in np.meshgrid(GRID, GRID))
        intercepts = self.intercept + self.intercept_deviation * across
        slopes = self.slope * np.exp(self.log_slope_deviation * down)
        # Seeds of nearly equal evidence are summed first, which bounds the work.
        levels, level = np.unique(np.round(evidence, 1), return_inverse=True)
        hits, misses = (np.bincount(level, weights * wanted, len(levels)) for wanted in (right, ~right))
        chances = _confidence(intercepts + slopes * levels, n_classes)
        logs = np.log(chances) @ hits + np.log1p(-chances) @ misses - (across**2 + down**2)[:, 0] / 2
        posterior = np.exp(logs - logs.max())
        intercept, slope = (posterior @ np.c_[intercepts, slopes] / posterior.sum()).tolist()
        return Calibration(intercept, slope, n_classes)


def _confidence(logits: Array, n_classes: int) -> Array:
    skill = (1 + np.tanh(logits / 2)) / 2
    return (1 + (n_classes - 1) * skill.clip(0.01, 0.9999)) / n_classes
