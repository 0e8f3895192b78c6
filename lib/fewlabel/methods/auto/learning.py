"""The labels of a study's nodes, from all its seeds."""

from typing import NamedTuple

import numpy as np

from fewlabel.confidence.accuracy import HeldOut
from fewlabel.confidence.calibration import evidence
from fewlabel.core.arrays import Array
from fewlabel.core.labelling import Labelling, Source, kept_classes
from fewlabel.kernels.ranking import rank_columns
from fewlabel.methods.auto.members import softmax
from fewlabel.methods.auto.pooling import Shares, pool
from fewlabel.methods.auto.rounds import opinions
from fewlabel.methods.auto.study import Study
from fewlabel.methods.auto.trial import Trial

VOTERS = 8
# The share of rows whose class no learner could tell, so that no confidence is quite 1.
ODDITIES = 0.02


class Lesson(NamedTuple):
    labelling: Labelling
    held: HeldOut
    weights: Array  # of the members


def learned(study: Study, shares: Shares) -> Lesson:
    trial = Trial.of(study, shares)
    scores = pool(opinions(study, trial.doubted(study.seeds), shares), trial.weights)
    offsets = shares.offsets(scores, study.counts)
    labelling, tried = ranked(scores + offsets), ranked(trial.scores + offsets)
    part = study.walks.components()
    labelling.source[~np.isin(part, part[study.seeds.nodes])] = Source.FALLBACK
    held = HeldOut(study.seeds.classes[trial.places], tried.prediction, evidence(tried.chances, len(offsets)))
    return Lesson(labelling, held, trial.weights)


def ranked(scores: Array) -> Labelling:
    classes, chances = Labelling.blank(len(scores), kept_classes(scores.shape[1]))[:2]
    rank_columns(classes, chances, np.ascontiguousarray(softmax(scores), np.float32), 0, 0.0)
    return Labelling.inferred(classes, (1 - ODDITIES) * chances + ODDITIES / scores.shape[1])
