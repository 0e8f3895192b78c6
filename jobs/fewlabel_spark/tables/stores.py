"""The tables that Spark itself reads and writes. Old rows stay whole until the new ones are committed."""

import json
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass

from pyspark.sql import DataFrame, DataFrameWriter, SparkSession
lazy from delta import DeltaTable

from fewlabel.core.errors import FewlabelError
from fewlabel.pipeline.folders import marker_of
from fewlabel_spark.jars import DELTA
from fewlabel_spark.tables.paths import HadoopPath, explained

_NEEDS_COLUMN_MAPPING = re.compile(r"[ ,;{}()=\n\t]")
# These keep every row as it was.
_UPKEEP = ["OPTIMIZE", "VACUUM START", "VACUUM END", "SET TBLPROPERTIES", "UNSET TBLPROPERTIES"]


class Store(ABC):
    @abstractmethod
    def read(self) -> DataFrame: ...

    @abstractmethod
    def is_foreign(self) -> bool:
        """Whether something is there that fewlabel did not write."""

    @abstractmethod
    def write(self, rows: DataFrame, note: dict[str, object]) -> None:
        """Replace the table. `note` goes into its history, if it has one."""


@dataclass(frozen=True)
class ParquetFolder(Store):
    path: HadoopPath

    def read(self) -> DataFrame:
        if not self.path.exists():
            raise FewlabelError(f'There is no file "{self.path}". Check the path.')
        if (self.path / "_delta_log").exists():  # its files include rows that were since replaced
            raise FewlabelError(f'"{self.path}" is a Delta table. Give it a name with no suffix.')
        with explained(f'read "{self.path}" as Parquet', "Export it again."):
            return self.path.spark.read.parquet(self.path.pattern)

    def is_foreign(self) -> bool:
        names = self.path.names() if self.path.exists() else []
        return bool(names) and marker_of(names) not in names

    def write(self, rows: DataFrame, note: dict[str, object]) -> None:
        with self.path.replacing() as draft:
            rows.write.parquet(str(draft))
            (draft / marker_of(draft.names())).touch()


@dataclass(frozen=True)
class DeltaFolder(Store):
    path: HadoopPath

    def read(self) -> DataFrame:
        if not self._is_table():
            fault = "has no suffix but is not a Delta table" if self.path.exists() else "does not exist"
            raise FewlabelError(
                f'"{self.path}" {fault}. Check the path; a Parquet folder must end in .parquet.'
            )
        with explained(f'read the Delta table "{self.path}"', "Check the table."):
            return self.path.spark.read.format("delta").load(str(self.path))

    def is_foreign(self) -> bool:
        if not self._is_table():
            return self.path.exists() and bool(self.path.names())
        return not _last_written_by_us(DeltaTable.forPath(self.path.spark, str(self.path)).history())

    def write(self, rows: DataFrame, note: dict[str, object]) -> None:
        if self._is_table():
            with explained(f'write "{self.path}"', "The old table is unchanged."):
                _delta_writer(rows, note).save(str(self.path))
        else:
            with self.path.replacing() as draft:
                _delta_writer(rows, note).save(str(draft))

    def _is_table(self) -> bool:
        DELTA.require(self.path.spark)
        return (self.path / "_delta_log").exists()


@dataclass(frozen=True)
class CatalogueTable(Store):
    spark: SparkSession
    name: str

    def read(self) -> DataFrame:
        with explained(f'read the catalogue table "{self.name}"', _IF_A_FILE):
            return self.spark.table(self.name).select("*")

    def is_foreign(self) -> bool:
        DELTA.require(self.spark)
        with explained(f'look up the catalogue table "{self.name}"', _IF_A_FILE):
            if not self.spark.catalog.tableExists(self.name):
                self.spark.catalog.getDatabase(
                    self.name.rpartition(".")[0] or self.spark.catalog.currentDatabase()
                )
                return False
        try:
            with explained("read its history", ""):
                return not _last_written_by_us(DeltaTable.forName(self.spark, self.name).history())
        except FewlabelError:  # we write only Delta tables
            return True

    def write(self, rows: DataFrame, note: dict[str, object]) -> None:
        with explained(f'write the catalogue table "{self.name}"', "The old table is unchanged."):
            _delta_writer(rows, note).saveAsTable(self.name)


_IF_A_FILE = "Check the name. If it is a file, end it in .csv, .tsv, .jsonl, .xlsx or .parquet."


def _delta_writer(rows: DataFrame, note: dict[str, object]) -> DataFrameWriter:
    options = {
        "overwriteSchema": "true",
        "partitionOverwriteMode": "static",
        "userMetadata": json.dumps({"fewlabel": note}),
    }
    if any(map(_NEEDS_COLUMN_MAPPING.search, rows.columns)):
        options["delta.columnMapping.mode"] = "name"
    return rows.write.format("delta").mode("overwrite").options(**options)


def _last_written_by_us(history: DataFrame) -> bool:
    last = history.where(~history["operation"].isin(_UPKEEP)).orderBy("version", ascending=False).first()
    return bool(last and (last["userMetadata"] or "").startswith('{"fewlabel"'))
