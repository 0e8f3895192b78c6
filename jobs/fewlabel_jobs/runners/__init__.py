"""Where a run happens: the choice between the local engine and Spark, and the checks before either starts."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec

from fewlabel.core.errors import FewlabelError
from fewlabel.core.record import Record
from fewlabel.pipeline.placement import Placement, machine_memory
from fewlabel_jobs.files.formats import compression_of
from fewlabel_jobs.locations import Location, check_apart
from fewlabel_jobs.options import chosen
from fewlabel_jobs.runners.local import LocalRunner
from fewlabel_jobs.runners.runner import Runner
from fewlabel_jobs.startup import keep_arrow_from_pandas
lazy from fewlabel_jobs.runners.spark import SparkRunner, session

# The memory that a run takes for each byte of its files.
PLAIN_GROWTH, COMPRESSED_GROWTH = 6, 20


@contextmanager
def running(
    options: Namespace, inputs: Mapping[str, Location], outputs: Mapping[str, Location], record: Record
) -> Iterator[Runner]:
    """A runner that may write the outputs. The keys say what each location is to the user."""
    check_apart(inputs, outputs)
    placement, every = chosen(options, Placement), [*inputs.values(), *outputs.values()]
    engine = options.engine
    if engine == "auto":
        wants_spark = options.conf or placement.graph_engine != "auto" or _has_spark_already()
        engine = (
            "spark" if wants_spark or any(own.needs_spark for own in every) or _too_large(inputs) else "local"
        )
    record.facts["engine"] = engine
    with (_local if engine == "local" else _spark)(options, placement, every, record) as runner:
        for role, output in outputs.items():
            if not options.overwrite and runner.is_foreign(output):
                raise FewlabelError(
                    f'{role} "{output}" exists, and is not as fewlabel left it. '
                    "Pass --overwrite to replace it."
                )
        yield runner


def require_pyspark() -> None:
    if not find_spec("pyspark"):
        raise FewlabelError(
            "This run needs Spark, which is not installed. "
            'In a clone of fewlabel, run: pip install ".[spark]"'
        )


@contextmanager
def _local(
    options: Namespace, placement: Placement, every: list[Location], record: Record
) -> Iterator[Runner]:
    for location in every:
        if location.needs_spark:
            kind = (
                f"a {location.format.replace('delta', 'Delta')} table"
                if location.needs_delta
                else "not on this machine"
            )
            raise FewlabelError(
                f'"{location}" is {kind}. Use --engine spark, or a local file such as items.parquet.'
            )
    if placement.graph_engine in ("blocks", "graphframes"):
        raise FewlabelError(
            f"--graph-engine {placement.graph_engine} runs on Spark. Leave out --engine local."
        )
    if options.owns_process:
        keep_arrow_from_pandas()
    yield LocalRunner(placement, record, options.encoding)


@contextmanager
def _spark(
    options: Namespace, placement: Placement, every: list[Location], record: Record
) -> Iterator[Runner]:
    require_pyspark()
    with_delta = any(location.needs_delta for location in every)
    with session(dict(options.conf), with_delta, placement.graph_engine == "graphframes", record) as spark:
        yield SparkRunner(spark, placement, record, options.encoding)


def _has_spark_already() -> bool:
    """Under spark-submit, or in a notebook with a session."""
    sql = sys.modules.get("pyspark.sql")
    return "PYSPARK_GATEWAY_PORT" in os.environ or bool(sql and sql.SparkSession.getActiveSession())


def _too_large(inputs: Mapping[str, Location]) -> bool:
    needed = 0
    for location in inputs.values():
        assert location.path is not None
        is_compressed = location.format in ("parquet", "xlsx") or compression_of(location.path)
        files = (file for file in [location.path, *location.path.rglob("*")] if file.is_file())
        needed += sum(file.stat().st_size for file in files) * (
            COMPRESSED_GROWTH if is_compressed else PLAIN_GROWTH
        )
    return needed > machine_memory() and bool(find_spec("pyspark"))
