"""Limits that a scheduled run must meet before it publishes anything."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabel.core.arrays import Array, join, offsets, split_by, to_arrow
from fewlabel.core.blocks import Blocks
from fewlabel.core.errors import GateFailed, counted
from fewlabel.core.params import Parameters, param
from fewlabel.core.record import Record
from fewlabel.neighbors.index import MOST_BLOCK_NODES
from fewlabel.pipeline.cells import as_text, loosely
from fewlabel.rows.by_id import id_ranges

_OUTCOME = "Nothing was written."


@dataclass(frozen=True, kw_only=True)
class Gates(Parameters):
    min_accuracy: float | None = param(
        None, "Fail if the accuracy that held-out seeds estimate is below this share.", least=0, most=1
    )
    max_changed: float | None = param(
        None, "Fail if more than this share of the labels differ from the last output's.", least=0, most=1
    )

    def check_accuracy(self, record: Record) -> None:
        if self.min_accuracy is None:
            return
        if not (found := record.facts.get("estimated_accuracy")):
            raise GateFailed(
                f"--min-accuracy needs an estimate, and this run has none. {_OUTCOME} "
                "Label at least 10 rows in classes that have two or more, and leave calibrate on."
            )
        if found["estimate"] < self.min_accuracy:
            raise GateFailed(
                f"The estimated accuracy is {found['estimate']:.1%}, below --min-accuracy "
                f"{self.min_accuracy:g}. {_OUTCOME} Check the seeds with audit, or add some with suggest."
            )

    def check_changes(
        self, old: Blocks[pa.Table], new: Blocks[pa.Table], id_column: str | None, column: str, record: Record
    ) -> None:
        """Of the rows that both outputs have: by id, or else by position."""
        sizes = [own.collect(len) for own in (old, new)]
        if not id_column and sum(sizes[0]) != sum(sizes[1]):
            raise GateFailed(
                f"The last output has {counted(sum(sizes[0]), 'row')} and this one {sum(sizes[1]):,}, so "
                f"--max-changed cannot pair them. {_OUTCOME} Name a column of ids with --id."
            )
        before, after = (_keyed(*own, id_column, column) for own in zip((old, new), sizes, strict=True))
        shared, changed = _differences(before, after, sum(sizes[1])).tolist()
        record.facts["changed_share"] = share = changed / max(shared, 1)
        if self.max_changed is not None and share > self.max_changed:
            raise GateFailed(
                f"{changed:,} of {counted(shared, 'label')} ({share:.1%}) differ from the last output, over "
                f"--max-changed {self.max_changed:g}. {_OUTCOME} Check the input, or raise the limit."
            )


class Keyed(NamedTuple):
    ids: pa.Array
    labels: pa.Array


def _keyed(tables: Blocks[pa.Table], sizes: list[int], id_column: str | None, column: str) -> Blocks[Keyed]:
    """As text, since a file may not have kept the types."""

    def keyed(table: pa.Table, first: int) -> Keyed:
        ids = as_text(table[id_column]) if id_column else to_arrow(np.arange(first, first + len(table)))
        labels = as_text(table[column]).fill_null("").dictionary_encode()
        return Keyed(ids, loosely(labels.dictionary).take(labels.indices))

    return tables.map(keyed, tables.scatter(offsets(sizes)[:-1].tolist()))


def _differences(old: Blocks[Keyed], new: Blocks[Keyed], count: int) -> Array:
    """How many ids are in both, and how many of those have another label."""
    ranges = id_ranges(new, lambda own: own.ids, count, MOST_BLOCK_NODES)

    def compare(_: int, *inboxes: dict[int, Keyed]) -> Array:
        if not all(inboxes):
            return np.zeros(2, np.int64)
        before, after = (join(inbox.values()) for inbox in inboxes)
        differs = pc.not_equal(after.labels, before.labels.take(pc.index_in(after.ids, before.ids)))
        return np.array([len(differs) - differs.null_count, differs.true_count])

    mail = (side.send(lambda own: split_by(ranges.block_of(own.ids), own)) for side in (old, new))
    return new.scatter(range(len(ranges.lowest) + 1)).sum(compare, *mail)
