"""Writing and reading a model's parts on the executors. `fewlabel.pipeline.storage` has the format."""

from collections.abc import Iterator
from contextlib import contextmanager

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from fewlabel.core.blocks import Blocks
from fewlabel.core.errors import FewlabelError
from fewlabel.pipeline.labeller import Labeller
from fewlabel.pipeline.storage import (
    DATA,
    HEADER,
    PARTS,
    SPARK_METADATA,
    from_parts,
    part_table,
    stored_parts,
)
from fewlabel_spark.engine.blocks import SparkBlocks, scattered
from fewlabel_spark.engine.frames import frame_of, keyed_blocks, spark_schema
from fewlabel_spark.engine.layout import Layout, settings
from fewlabel_spark.tables.paths import HadoopPath, explained

NUMBER, CONTENT = PARTS.names
# A part can be a large block, so few may be in memory at once.
_PART_BY_PART = {
    "parquet.page.size.row.check.min": "1",
    "parquet.page.size.row.check.max": "1",
    "parquet.block.size": str(32 << 20),
    "parquet.enable.dictionary": "false",
    "compression": "none",
}


def write_parts(spark: SparkSession, header: bytes, blocks: Blocks[bytes] | None, folder: str) -> None:
    layout = blocks.layout if isinstance(blocks, SparkBlocks) else Layout.of(spark)
    heading, schema = scattered(layout, [header]), spark_schema(PARTS)
    with layout.stepping():
        parts = frame_of(heading, schema, lambda part: part_table(HEADER, part))
        if blocks:
            blocks = blocks.moved_to(heading)
            parts = parts.union(frame_of(heading.scatter(range(blocks.count)), schema, part_table, blocks))
        parts.write.options(**_PART_BY_PART).parquet(f"{folder}/{DATA}")


def write_model(spark: SparkSession, labeller: Labeller, folder: str) -> None:
    write_parts(spark, *stored_parts(labeller), folder)


def read_header(folder: HadoopPath) -> bytes | None:
    with _reading(folder):
        first = _parts(folder).where(F.col(NUMBER) == HEADER).first()
    return bytes(first[CONTENT]) if first else None


def read_model(folder: HadoopPath) -> Labeller:
    header = read_header(folder)
    with _reading(folder):
        parts = _parts(folder)
        numbers = [row[NUMBER] for row in parts.select(NUMBER).collect()]
        return from_parts(
            numbers, header, lambda: keyed_blocks(parts.where(F.col(NUMBER) != HEADER)), str(folder)
        )


def is_model(folder: HadoopPath) -> bool:
    """Whether the folder holds a model and nothing else."""
    try:
        visible = {name for name in folder.names() if not name.startswith((".", "_"))}
        return visible <= {DATA, SPARK_METADATA} and read_header(folder) is not None
    except FewlabelError:
        return False


def _parts(folder: HadoopPath) -> DataFrame:
    return folder.spark.read.parquet((folder / DATA).pattern).select(NUMBER, CONTENT)


@contextmanager
def _reading(folder: HadoopPath) -> Iterator[None]:
    if not folder.exists():
        raise FewlabelError(f'There is no model folder "{folder}". Check the path.')
    with (
        explained(
            f'read "{folder}", which is damaged or is not a fewlabel model', "Restore it, or fit again."
        ),
        settings(folder.spark, {"spark.sql.parquet.columnarReaderBatchSize": "1"}),
    ):
        yield
