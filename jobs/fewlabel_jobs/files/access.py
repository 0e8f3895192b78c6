"""Read and write a local file in the format that its suffix names."""

import os
import shutil
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType

import pyarrow as pa

from fewlabel.core.errors import FewlabelError
from fewlabel_jobs.files.formats import format_of
from fewlabel_jobs.files.stamp import stamp
from fewlabel_jobs.files.table import Dialect, LocalTable, check_cells

# Imported on use, so that a run pays only for the libraries of its own formats.
_MODULES = {
    "csv": "delimited",
    "tsv": "delimited",
    "jsonl": "json_lines",
    "xlsx": "workbook",
    "parquet": "parquet",
}


def read(path: Path, *, encoding: str | None = None) -> LocalTable:
    """The file's rows, in order, with every cell as it is."""
    module = _module_for(path)
    if not path.exists():
        raise FewlabelError(f'There is no file "{path}". Check the path.')
    try:
        found = module.read(path, encoding)
    except OSError as error:
        raise FewlabelError(
            f'Cannot read "{path}" ({_cause(error)}). Check the file and its suffix.'
        ) from None
    check_cells(found.table, path)
    return found


def write(batches: pa.RecordBatchReader, path: Path, *, dialect: Dialect | None = None) -> None:
    """Write one file, which takes the place of any old one only when it is complete."""
    module = _module_for(path)
    target = path.resolve()  # a link keeps pointing at the output
    if target.is_dir():
        raise FewlabelError(
            f'"{path}" is a folder, and the output is one file. Remove it, or choose another name.'
        )
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".fewlabel-", dir=target.parent) as scratch:
            draft = Path(scratch, path.name)
            module.write(batches, draft, dialect or Dialect())
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            with suppress(OSError):  # there may be no old file, and some mounts keep no modes
                shutil.copymode(target, draft)
            with suppress(OSError):  # or no times; a rerun then needs --overwrite
                stamp(draft)
            draft.replace(target)
    except OSError as error:
        raise FewlabelError(
            f'Cannot write "{path}" ({_cause(error)}). Close it in other programs, or choose another place.'
        ) from None


def _module_for(path: Path) -> ModuleType:
    if (format := format_of(path)) is None:
        raise FewlabelError(f'"{path}" has no suffix, so it is a Delta table. Use --engine spark.')
    return import_module(f"{__package__}.{_MODULES[format]}")


def _cause(error: OSError) -> str:
    return os.strerror(error.errno) if error.errno else str(error)
