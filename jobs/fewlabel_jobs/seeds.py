"""A command's seeds: the table's own label column, and the sheets of `--labels`."""

from argparse import ArgumentParser, Namespace

import pyarrow as pa

from fewlabel.pipeline.given_labels import Sheet, with_sheets
from fewlabel.pipeline.roles import Roles
from fewlabel.pipeline.tables import Table
from fewlabel_jobs.locations import Location
from fewlabel_jobs.options import add_label_spelling
from fewlabel_jobs.runners.runner import Runner


def add_seeds(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("labels")
    group.add_argument("--label", metavar="COLUMN", help="the labels; blank where a row has none")
    group.add_argument(
        "--labels",
        action="append",
        default=[],
        metavar="FILE",
        help="more labels, joined by --id; repeatable, and a later file corrects an earlier one",
    )
    add_label_spelling(group)


def sheets_of(options: Namespace) -> dict[str, Location]:
    return {f"--labels file {at}": Location.of_table(name) for at, name in enumerate(options.labels, 1)}


def seeded(
    table: Table, roles: Roles, options: Namespace, runner: Runner, kind: pa.DataType | None = None
) -> Table:
    """The table to learn from. If it has no label column, it gets one of that `kind`."""
    if roles.label and roles.label not in table.schema.names and not options.labels:
        runner.record.warnings.append(f'The table has no column "{roles.label}", so it brings no labels.')
    table = table.with_nulls(roles.label, kind or pa.string()) if roles.label else table
    sheets = [
        Sheet(str(file), runner.open(file).table(), file.is_delimited) for file in sheets_of(options).values()
    ]
    return with_sheets(table, roles, sheets, runner.record) if sheets else table
