"""The output of `label`, `cluster` and `predict`: the input's own columns, and the new ones."""

from argparse import ArgumentParser
from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import pyarrow as pa

from fewlabel.core.blocks import Blocks
from fewlabel.core.columns import find_column
from fewlabel.core.labelling import Labelling
from fewlabel.pipeline.labeller import Labeller
from fewlabel.pipeline.results import Results
from fewlabel_jobs.locations import Location
from fewlabel_jobs.options import add_parameters, names
from fewlabel_jobs.runners.runner import Runner, Source


def add_result_flags(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("output")
    group.add_argument("--keep", type=names, metavar="A,B", help="the input columns to write; by default all")
    add_parameters(group, Results)


@dataclass(frozen=True)
class Output:
    source: Source
    kept: list[str]
    results: Results

    @classmethod
    def of(
        cls, source: Source, keep: list[str] | None, results: Results, labelled: bool, clustered: bool
    ) -> Self:
        every = source.schema.names
        kept = every if keep is None else list(dict.fromkeys(find_column(name, every) for name in keep))
        results.check_free(kept, labelled, clustered, "--prefix")
        return cls(source, kept, results)

    def read(self, needed: Collection[str]) -> Blocks[pa.Table]:
        wanted = {*needed, *self.kept}
        return self.source.blocks([name for name in self.source.schema.names if name in wanted])

    def write(
        self,
        runner: Runner,
        tables: Blocks[pa.Table],
        labelling: Blocks[Labelling],
        labeller: Labeller,
        out: Location,
    ) -> None:
        schema = self.results.schema(
            self.source.narrowed(self.kept), labeller.labels, labeller.method.forms_clusters
        )
        with runner.record.stage("write"):
            labelled = self.results.appended(tables, self.kept, labelling, labeller.labels, runner.record)
            runner.write([labelled], schema, out, self.source)
