"""Which seeds are hidden together."""

import numpy as np

from fewlabel.core.arrays import Array

FOLDS = 5
NEVER = -1
# With fewer held-out seeds than this, an estimate says nothing.
LEAST_HELD_OUT = 10


def ranks_in_class(classes: Array) -> Array:
    """How many earlier seeds share each seed's class."""
    order, ranks = np.argsort(classes, kind="stable"), np.empty(len(classes), np.int64)
    ranks[order] = np.arange(len(classes)) - np.searchsorted(classes[order], classes[order])
    return ranks


def dealt_folds(keys: Array, classes: Array, least: int = LEAST_HELD_OUT) -> Array:
    """Each seed's fold, dealt class by class in the order of the keys. No (key, class) pair may repeat.

    Never hidden are a class's only seed, seeds that share a key, and all of them if too few are left.
    """
    _, key, repeats = np.unique(keys, return_inverse=True, return_counts=True)
    can_hide = np.flatnonzero((repeats[key] == 1) & (np.bincount(classes)[classes] > 1))
    folds = np.full(len(keys), NEVER)
    if len(can_hide) >= least:
        folds[can_hide[np.lexsort((keys[can_hide], classes[can_hide]))]] = np.arange(len(can_hide)) % FOLDS
    return folds
