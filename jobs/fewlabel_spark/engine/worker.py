"""What runs in Spark's Python workers: unpacking blocks, calling a function, and packing its output."""

import gc
import io
import pickle
import sys
import zipimport
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import pyarrow as pa

from fewlabel.core.errors import FewlabelError
from fewlabel_spark.engine.copies import Copier, CopyMissing

# These travel to the driver as values, so that Spark neither retries them nor wraps them in a traceback.
CARRIED = (FewlabelError, CopyMissing)


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """Arrow would pickle the whole buffer under a slice of a table."""
        if not isinstance(value, pa.Table):
            return NotImplemented
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, value.schema) as writer:
            writer.write_table(value)
        return _table_from_stream, (sink.getvalue(),)


def _table_from_stream(stream: pa.Buffer) -> pa.Table:
    return pa.ipc.open_stream(stream).read_all()


def dumps(value: Any) -> bytes:
    """These pickles pass only between the processes of one run, and are never stored."""
    sink = io.BytesIO()
    _Pickler(sink, protocol=5).dump(value)
    return sink.getvalue()


def loads(payload: Any) -> Any:
    value = pickle.loads(payload)
    if isinstance(value, CARRIED):
        raise value
    return value


@dataclass(frozen=True)
class Call:
    """A function of blocks, and where each argument comes from: the task's own list, or a row's next cell."""

    function: Callable[..., Any]
    listed: Sequence[Sequence[Any] | None]

    def __call__(self, key: int, cells: Sequence[Any]) -> Any:
        _settle_in()
        remaining = iter(cells)
        return self.function(
            *(_argument(next(remaining)) if own is None else own[key] for own in self.listed)
        )

    def over(self, batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[int, Any]]:
        """Each key beside its result, for rows of a key and its cells."""
        for batch in batches:
            for key, *cells in zip(*batch.columns, strict=True):
                values = [
                    cell.as_py() if isinstance(cell, pa.ListScalar) else cell.as_buffer() for cell in cells
                ]
                yield key.as_py(), self(key.as_py(), values)

    def stepped(self, key: int, cells: Sequence[Any], copier: Copier) -> list[bytes | None]:
        """The report with two sizes; the block or its stand-in; the block behind that; and the letters."""
        copier.sweep()
        try:
            output = self(key, cells)
        except CARRIED as error:
            return [dumps(error), None, None]
        block = dumps(output.block)
        letters = [letter(receiver, key, message) for receiver, message in output.mail.items()]
        report, stand_in = (
            dumps((output.report, len(block), sum(map(len, letters)))),
            copier.copied(key, block),
        )
        return [report, *((stand_in, block) if stand_in else (block, None)), *letters]


ADDRESS_BYTES = 8


def letter(receiver: int, sender: int, message: Any) -> bytes:
    """The receiver comes first, as digits that Spark can read."""
    return b"%0*d" % (ADDRESS_BYTES, receiver) + dumps((sender, message))


def _argument(cell: Any) -> Any:
    if isinstance(cell, bytes | bytearray | pa.Buffer):
        return loads(cell)
    opened = [loads(memoryview(sealed)[ADDRESS_BYTES:]) for sealed in (() if cell is None else cell)]
    return dict(sorted(opened, key=lambda pair: pair[0]))


def _settle_in() -> None:
    """Around each task a worker rereads Spark's zips and collects garbage: most of a small step's time."""
    for path, finder in list(sys.path_importer_cache.items()):
        if isinstance(finder, zipimport.zipimporter):
            del sys.path_importer_cache[path]
    _spare_from_collection(len(sys.modules))


@cache
def _spare_from_collection(imported_modules: int) -> None:
    gc.collect()
    gc.freeze()
