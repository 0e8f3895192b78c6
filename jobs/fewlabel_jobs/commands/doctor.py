"""`fewlabel doctor`: try each thing that a run on Spark needs, and name the fix for the first that fails."""

import platform
from argparse import ArgumentParser, Namespace

import fewlabel
from fewlabel.core.record import Record
from fewlabel_jobs.options import add_pairs
from fewlabel_jobs.progress import show
from fewlabel_jobs.runners import require_pyspark
lazy from fewlabel_jobs.runners.spark import session
lazy from fewlabel_spark.engine.executors import checked_cores
lazy from fewlabel_spark.jars import DELTA, GRAPHFRAMES
lazy from fewlabel_spark.session import is_submitted, java_version


def declare(parser: ArgumentParser) -> None:
    add_pairs(parser, "--conf", "NAME=VALUE", "a Spark setting")


def run(options: Namespace) -> None:
    _passed(f"fewlabel {fewlabel.__version__} on Python {platform.python_version()}, enough to run locally")
    require_pyspark()
    if not is_submitted():
        _passed(f"Java {java_version()}")
    with session(dict(options.conf), with_delta=True, with_graphframes=True, record=Record()) as spark:
        _passed(f"Spark {spark.version}")
        for jar in (DELTA, GRAPHFRAMES):
            jar.require(spark)
            _passed(f"the {jar.name} jar")
        _passed(f"the executors run fewlabel, on {checked_cores(spark)} cores")


def _passed(check: str) -> None:
    show(f"ok  {check}")
