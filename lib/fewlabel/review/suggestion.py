"""The rows most worth labelling next: those typical of the most doubt that no seed is near.

Doubt is one less the margin between a row's two likeliest classes under `auto`. It is 1 where no seed
reaches, and everywhere until two classes have seeds, so the first rows are simply the most typical.
"""

import numpy as np
import pyarrow as pa

from fewlabel.core.arrays import Array, take, to_arrow
from fewlabel.core.errors import FewlabelError, counted, quoted
from fewlabel.core.labelling import Labelling
from fewlabel.core.record import Record
from fewlabel.methods.auto.learning import learned
from fewlabel.methods.auto.pooling import Shares
from fewlabel.methods.auto.sampled import Sampled
from fewlabel.review.coverage import covering
from fewlabel.rows.lookup import first_ids
from fewlabel.rows.rows import Rows

MOST_ROWS = 5000
# So that rows which look settled still count a little, in case a class is yet unseen.
LEAST_DOUBT = 0.02
DOUBTFUL = 0.5


def suggestions(rows: Rows, labels: pa.Array, count: int, record: Record) -> pa.Table:
    """The id, guess and reason of each row, best first."""
    sampled = Sampled.of(rows, record)
    with record.stage("learn"):
        study, labelled = sampled.study(), np.unique(sampled.behind.seeds >> 32)
        guesses = Labelling.blank(len(study.points), 2)
        if rows.n_classes > 1:
            guesses = learned(study, Shares.of_seeds(rows.seed_counts)).labelling
    with record.stage("choose"):
        part = study.walks.components()
        is_reached = np.isin(part, part[labelled])
        doubt = np.where(is_reached, 1 - guesses.chances[:, 0] + guesses.chances[:, 1], 1)
        weights = sampled.behind.counts * (doubt + LEAST_DOUBT)
        chosen = covering(study.smoothed, study.points, weights, part, labelled, count)
        if not len(chosen):
            raise FewlabelError(
                "Every row is labelled, or is nearly a copy of one that is. Use audit to check the labels."
            )
        ids = first_ids(rows, sampled.hashes[chosen])
    if len(chosen) < count:
        record.warnings.append(
            f"Found only {counted(len(chosen), 'row')}: the rest are labelled, or nearly copies of others."
        )
    guesses, names = take(guesses, chosen), labels.to_pylist()
    grounds = zip(guesses.classes, doubt[chosen], is_reached[chosen], strict=True)
    reasons = [_reason(*own, names) for own in grounds]
    guess = labels.take(to_arrow(guesses.prediction, guesses.prediction >= 0))
    return pa.table({"id": ids, "guess": guess, "reason": reasons})


def _reason(classes: Array, doubt: float, is_reached: bool, names: list[object]) -> str:
    if names and not is_reached:
        return "no seed reaches this region"
    if len(names) < 2:
        return "typical of many rows"
    if doubt < DOUBTFUL:
        return "typical of rows far from any seed"
    return f"in doubt between {quoted(names[classes[0]])} and {quoted(names[classes[1]])}"
