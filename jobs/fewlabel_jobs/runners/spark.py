"""Runs on Spark. Text files and workbooks pass through the driver, so both engines read them alike."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import reduce
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

import pyarrow as pa
from pyspark.sql import SparkSession

from fewlabel.core.blocks import Blocks
from fewlabel.core.record import Record
from fewlabel.pipeline.labeller import Labeller
from fewlabel.pipeline.placement import Placement
from fewlabel_jobs.locations import CATALOGUE, DELTA, MODEL, Location
from fewlabel_jobs.runners.local import LocalRunner
from fewlabel_jobs.runners.runner import Runner, Source
from fewlabel_spark import jars
from fewlabel_spark.engine.blocks import SparkBlocks, scattered
from fewlabel_spark.engine.frames import arrow_schema, column, frame_of, spark_schema, table_blocks
from fewlabel_spark.engine.graphs import SparkEngine
from fewlabel_spark.engine.layout import Layout
from fewlabel_spark.session import start_session
from fewlabel_spark.tables.models import is_model, read_model, write_model
from fewlabel_spark.tables.paths import HadoopPath, explained
from fewlabel_spark.tables.stores import CatalogueTable, DeltaFolder, ParquetFolder, Store


@contextmanager
def session(
    conf: dict[str, str], with_delta: bool, with_graphframes: bool, record: Record
) -> Iterator[SparkSession]:
    """Only a session that starts here is stopped here."""
    was_running = SparkSession.getActiveSession() is not None
    with record.stage("start Spark"):
        spark = start_session(conf, [jars.DELTA] * with_delta + [jars.GRAPHFRAMES] * with_graphframes)
    try:
        yield spark
    finally:
        if not was_running:
            spark.stop()


class SparkRunner(Runner):
    def __init__(
        self, spark: SparkSession, placement: Placement, record: Record, encoding: str | None
    ) -> None:
        self.spark, self.record, self.engine = spark, record, SparkEngine.of(spark, placement)
        self.on_driver = LocalRunner(placement, record, encoding)
        with record.stage("start Spark"):
            self.layout = Layout.of(spark)

    def open(self, table: Location) -> Source:
        if not (store := self._store(table)):
            with self._local_twin(table) as (twin, remote):
                if remote:
                    with explained(f'read "{table}"', "Check the address."):
                        remote.download(Path(twin.name))
                found = self.on_driver.open(twin)
            return replace(found, blocks=lambda names: scattered(self.layout, list(found.blocks(names))))
        with self.record.stage("read"):
            rows = store.read()

        def blocks(names: Sequence[str]) -> Blocks[pa.Table]:
            with self.record.stage("read"), explained(f'read "{table}"', "Check the table."):
                return table_blocks(rows.select(*map(column, names)))

        return Source(arrow_schema(rows), blocks, spark_schema=rows.schema)

    def write(
        self, parts: Sequence[Blocks[pa.Table]], schema: pa.Schema, table: Location, like: Source | None
    ) -> None:
        if store := self._store(table):
            first, kinds = parts[0], spark_schema(schema, like.spark_schema if like else None)
            assert isinstance(first, SparkBlocks)
            with first.layout.stepping():
                frames = (frame_of(part, kinds, ordered=True) for part in parts)
                store.write(reduce(lambda left, right: left.union(right), frames), self.record.summary())
            return
        with self._local_twin(table) as (twin, remote):
            self.on_driver.write(parts, schema, twin, like)
            if remote:
                with remote.replacing() as draft:
                    draft.upload(Path(twin.name))

    def exists(self, table: Location) -> bool:
        if table.format == CATALOGUE:
            return self.spark.catalog.tableExists(table.name)
        if table.path and not self._store(table):
            return self.on_driver.exists(table)
        path = self._path(table)
        return path.exists() and bool(path.names())

    def is_foreign(self, output: Location) -> bool:
        if output.format == CATALOGUE:
            return CatalogueTable(self.spark, output.name).is_foreign()
        path, store = self._path(output), self._store(output)
        if output.format == MODEL:
            return path.exists() and bool(path.names()) and not is_model(path)
        if output.path and (output.path.is_file() or not store):
            return self.on_driver.is_foreign(output)
        return store.is_foreign() if store else path.exists()

    def load(self, model: Location) -> Labeller:
        return read_model(self._path(model))

    @contextmanager
    def saving(self, labeller: Labeller, model: Location) -> Iterator[None]:
        with self._path(model).replacing() as draft:
            with self.record.stage("model"):
                write_model(self.spark, labeller, str(draft))
            yield

    def _path(self, location: Location) -> HadoopPath:
        return HadoopPath(self.spark, location.name)

    def _store(self, table: Location) -> Store | None:
        if table.format == CATALOGUE:
            return CatalogueTable(self.spark, table.name)
        if table.format == DELTA:
            return DeltaFolder(self._path(table))
        return ParquetFolder(self._path(table)) if table.format == "parquet" else None

    @contextmanager
    def _local_twin(self, file: Location) -> Iterator[tuple[Location, HadoopPath | None]]:
        """A local file stands for itself, and a scratch file for a remote one."""
        if file.path:
            yield file, None
            return
        with TemporaryDirectory(prefix="fewlabel-") as scratch:
            yield replace(file, name=str(Path(scratch, PurePosixPath(file.name).name))), self._path(file)
