"""`fewlabel cluster`: as `label`, with a method that forms clusters and so needs no labels."""

from argparse import ArgumentParser, Namespace

from fewlabel.core.errors import FewlabelError, examples
from fewlabel.methods.catalogue import DEFAULT_CLUSTERER, METHODS, method_class
from fewlabel_jobs.commands import label
from fewlabel_jobs.options import require


def declare(parser: ArgumentParser) -> None:
    label.declare(parser, DEFAULT_CLUSTERER)


def run(options: Namespace) -> None:
    require(options, "input")
    if not method_class(options.method).forms_clusters:
        able = examples((name for name, method in METHODS.items() if method.forms_clusters), len(METHODS))
        raise FewlabelError(f"{options.method} forms no clusters. Choose from {able}, or use fewlabel label.")
    label.fit_and_write(options, "Clustered")
