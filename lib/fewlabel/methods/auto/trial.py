"""Cross-validation of the whole of `auto`'s learning, metric and all, on the seeds of a study."""

from typing import NamedTuple

import numpy as np

from fewlabel.confidence.folds import NEVER, dealt_folds
from fewlabel.core.arrays import Array, join, take
from fewlabel.methods.auto.members import softmax
from fewlabel.methods.auto.rounds import Shares, learned_scores
from fewlabel.methods.auto.study import Seeds, Study
from fewlabel.reference import LocalBlocks

TRIAL_NODES = 12_000
DOUBT, LEAST_TRUST = 0.1, 0.1


class Trial(NamedTuple):
    places: Array  # of the seeds that were held out
    scores: Array  # (held out, classes)

    @classmethod
    def of(cls, study: Study, shares: Shares) -> "Trial":
        folds = dealt_folds(study.seeds.nodes, study.seeds.classes)
        none = cls(np.empty(0, np.int64), np.empty((0, len(shares.values)), np.float32))
        if folds.max() == NEVER:
            return none
        part = study.thinned(TRIAL_NODES)

        def hold_out(fold: int) -> Trial:
            scores = learned_scores(part, take(part.seeds, np.flatnonzero(folds != fold)), shares)
            return cls(np.flatnonzero(folds == fold), scores[part.seeds.nodes[folds == fold]])

        return join(LocalBlocks(range(folds.max() + 1)).map(hold_out))

    def doubted(self, seeds: Seeds) -> Seeds:
        """A seed that the others firmly put in another class may be a slip, and so counts for less."""
        chances = softmax(self.scores)[np.arange(len(self.places)), seeds.classes[self.places]]
        weights = seeds.weights.copy()
        weights[self.places] = np.maximum(chances / (chances + DOUBT / self.scores.shape[1]), LEAST_TRUST)
        return seeds._replace(weights=weights)
