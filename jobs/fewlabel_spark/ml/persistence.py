"""Saving and loading a fitted stage: its Params as Spark stores them, beside fewlabel's own data."""

from typing import Any, Self

from pyspark.ml.util import (
    DefaultParamsReader,
    DefaultParamsWriter,
    MLReadable,
    MLReader,
    MLWritable,
    MLWriter,
)
from pyspark.sql import SparkSession

from fewlabel.core.errors import FewlabelError
from fewlabel.pipeline.storage import SPARK_METADATA
from fewlabel_spark.ml.params import Declared
from fewlabel_spark.tables.paths import HadoopPath


class Stored(Declared, MLReadable, MLWritable):
    def write_data(self, spark: SparkSession, folder: str) -> None:
        raise NotImplementedError

    def read_data(self, folder: HadoopPath) -> None:
        raise NotImplementedError

    def write(self) -> MLWriter:
        return _Writer(self)

    @classmethod
    def read(cls) -> MLReader[Self]:
        return _Reader(cls)


class _Writer(MLWriter):
    def __init__(self, stage: Stored) -> None:
        super().__init__()
        self.stage = stage

    def save(self, path: str) -> None:
        """Unlike Spark's own writers, this keeps the old folder until the new one is complete."""
        folder = HadoopPath(self.sparkSession, str(path))
        if folder.exists() and not self.shouldOverwrite:
            raise FewlabelError(f'"{path}" exists. Use write().overwrite().save(), or choose another name.')
        with folder.replacing() as draft:
            self.stage.write_data(self.sparkSession, str(draft))
            DefaultParamsWriter(self.stage).saveImpl(str(draft))


class _Reader(MLReader[Any]):
    def __init__(self, kind: type[Stored]) -> None:
        super().__init__()
        self.kind = kind

    def load(self, path: str) -> Stored:
        folder = HadoopPath(self.sparkSession, str(path))
        has_params = (folder / SPARK_METADATA).exists()
        stage: Stored = DefaultParamsReader(self.kind).load(str(path)) if has_params else self.kind()  # type: ignore[type-var, arg-type]
        stage.read_data(folder)
        return stage
