"""`fewlabel audit`: a sheet of the seeds, the most doubtful first."""

from argparse import ArgumentParser, Namespace

from fewlabel.pipeline.sheets import Auditing
from fewlabel_jobs import options as flags
from fewlabel_jobs import reviews


def declare(parser: ArgumentParser) -> None:
    reviews.declare(parser)


def run(options: Namespace) -> None:
    flags.require(options, "input", "label", "out")
    reviews.write_sheet(
        options, flags.chosen(options, Auditing), "Ranked", may_lack_label=bool(options.labels)
    )
