"""`fewlabel suggest`: a sheet of the rows most worth labelling next."""

from argparse import ArgumentParser, Namespace

from fewlabel.pipeline.roles import DEFAULT_LABEL
from fewlabel.pipeline.sheets import Suggesting
from fewlabel_jobs import options as flags
from fewlabel_jobs import reviews


def declare(parser: ArgumentParser) -> None:
    reviews.declare(parser)
    parser.add_argument(
        "--rows", type=int, default=Suggesting.n_rows, metavar="N", help="by default %(default)s"
    )


def run(options: Namespace) -> None:
    flags.require(options, "input", "out")
    options.label, options.n_rows = options.label or DEFAULT_LABEL, options.rows
    reviews.write_sheet(options, flags.chosen(options, Suggesting), "Suggested", may_lack_label=True)
