"""Parquet: a file or a folder of files in, and one file out."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from fewlabel.core.errors import FewlabelError
from fewlabel_jobs.files.table import Dialect, LocalTable, check_names


def read(path: Path, encoding: str | None) -> LocalTable:
    try:
        if not path.is_dir():
            with pq.ParquetFile(path) as file:
                check_names(file.schema_arrow.names, path)
                return LocalTable(file.read())
        if (path / "_delta_log").exists():  # its files include rows that were since replaced
            raise FewlabelError(f'"{path}" is a Delta table. Give it a name with no suffix.')
        folder = pq.ParquetDataset(path)
        if not folder.files:
            raise FewlabelError(f'The folder "{path}" holds no Parquet files. Check the path.')
        check_names(folder.schema.names, path)
        return LocalTable(folder.read())
    except pa.ArrowException as error:
        raise FewlabelError(f'"{path}" does not read as Parquet ({error}). Export it again.') from None


def write(batches: pa.RecordBatchReader, path: Path, dialect: Dialect) -> None:
    with pq.ParquetWriter(path, batches.schema) as writer:
        for batch in batches:
            writer.write_batch(batch)
