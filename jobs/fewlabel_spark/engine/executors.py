"""The check, before any work, that executors can run this code."""

import re
import sys
import weakref
from collections.abc import Iterable, Iterator
from importlib import import_module

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

import fewlabel
from fewlabel.core.errors import FewlabelError

_REMEDY = (
    f"Install fewlabel {fewlabel.__version__} on every executor under Python {sys.version_info[0]}."
    f"{sys.version_info[1]}, or ship an environment with --archives, and set PYSPARK_PYTHON to its python."
)
_checked: weakref.WeakKeyDictionary[SparkSession, bool] = weakref.WeakKeyDictionary()


def checked_cores(spark: SparkSession) -> int:
    """How many tasks the session runs at once, by its own default."""
    every_core = spark.range(1 << 14)
    if spark not in _checked:
        _check_workers(every_core)
        _checked[spark] = True
    return every_core.selectExpr("spark_partition_id()").tail(1)[0][0] + 1


def _check_workers(every_core: DataFrame) -> None:
    def version(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        # A nested function travels as code, so this runs where the package is missing.
        for _ in batches:
            pass
        import_module("fewlabel_spark.engine.worker")
        yield pa.RecordBatch.from_pydict({"version": [import_module("fewlabel").__version__]})

    try:
        versions = {row.version for row in every_core.mapInArrow(version, "version string").collect()}
    except Exception as error:
        causes = (
            r"No module named \S+|Cannot run program \S+|"
            r"Python in worker has different version.*?than that in driver:? \S+"
        )
        if cause := re.search(causes, str(error)):
            raise FewlabelError(
                f"The executors cannot run fewlabel ({cause[0].rstrip(',:')}). {_REMEDY}"
            ) from None
        raise
    if others := versions - {fewlabel.__version__}:
        raise FewlabelError(f"The executors have fewlabel {min(others)}. {_REMEDY}")
