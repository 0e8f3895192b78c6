"""Class shares that the user knows, and the offsets to the classes' scores that bring them about."""

from dataclasses import dataclass

import numpy as np

from fewlabel.core.arrays import Array
from fewlabel.core.errors import FewlabelError
from fewlabel.core.params import Parameters, param

MOST_STEPS, TOLERANCE = 50, 0.005


@dataclass(frozen=True, kw_only=True)
class KnownShares(Parameters):
    class_shares: np.ndarray | None = param(
        None, "Each class's share of all rows, in the order of the classes, if you know them."
    )

    def checked_shares(self, n_classes: int) -> Array | None:
        if self.class_shares is None:
            return None
        shares = np.asarray(self.class_shares)
        if shares.shape != (n_classes,) or shares.dtype.kind not in "iuf" or not _all_positive(shares):
            raise FewlabelError(
                f"class_shares is {shares.tolist()}. Give one above 0 for each of the {n_classes} classes."
            )
        return shares / shares.sum()


def matching_offsets(classes: Array, scores: Array, counts: Array, shares: Array, sharpness: float) -> Array:
    """Offsets under which softmax(sharpness · (scores + offsets)) has these shares, by Sinkhorn's scaling.

    `classes` and `scores` are (n, kept), with −1 for no class, and row i stands for `counts[i]` rows.
    """
    offsets, scores = np.zeros(len(shares)), np.where(classes < 0, -np.inf, scores)
    # A sharp softmax moves slowly, so it is approached from blunt ones.
    for sharp in sharpness / np.array([8, 4, 2, 1]):
        for _ in range(MOST_STEPS):
            shifted = sharp * (scores + offsets[classes])
            odds = np.exp(shifted - shifted.max(axis=1, keepdims=True))
            odds *= (counts / odds.sum(axis=1))[:, None]
            found = np.bincount(classes.ravel() + 1, odds.ravel(), len(shares) + 1)[1:] / counts.sum()
            offsets += np.log(shares / np.maximum(found, shares / 100)) / sharp
            if np.abs(found / shares - 1).max() < TOLERANCE:
                break
    return offsets.astype(np.float32)


def _all_positive(numbers: Array) -> bool:
    return bool((np.isfinite(numbers) & (numbers > 0)).all())
