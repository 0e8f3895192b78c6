"""Materialised rows, which cut a plan's lineage and are freed with their last reference."""

import weakref
from contextlib import suppress
from typing import Any

from py4j.protocol import Py4JError
from pyspark.sql import DataFrame


class Checkpoint:
    """The rows are computed by the first action on `frame`, unless `eager`."""

    def __init__(self, rows: DataFrame, eager: bool = True) -> None:
        self.frame = rows.localCheckpoint(eager)
        # Spark Connect frees a checkpoint by itself; a classic session waits for the JVM's collector.
        if is_classic(rows):
            cached = self.frame._jdf.queryExecution().analyzed().rdd()  # type: ignore[attr-defined]
            weakref.finalize(self, _free, cached.context(), cached.id()).atexit = False


def is_classic(spark_object: object) -> bool:
    return ".connect." not in type(spark_object).__module__


def _free(context: Any, cached: int) -> None:
    with suppress(Py4JError, OSError):  # the session may have stopped
        context.unpersistRDD(cached, False)
