"""Blocks as bytes. These pickles pass only between the processes of one run, and are never stored."""

import io
import pickle
from typing import Any

import pyarrow as pa

from fewlabel.core.errors import FewlabelError


class CopyMissing(Exception):
    """The task ran on another machine than the one that made the block."""


# These travel to the driver as values, so that Spark neither retries them nor wraps them in a traceback.
CARRIED = (FewlabelError, CopyMissing)


class Pickled:
    """A value's pickle, and beside it the value's arrays, which are not yet copied."""

    def __init__(self, value: Any) -> None:
        self.value, sink, buffers = value, io.BytesIO(), list[pickle.PickleBuffer]()
        _Pickler(sink, protocol=5, buffer_callback=buffers.append).dump(value)
        self.pieces = [sink.getbuffer(), *(buffer.raw() for buffer in buffers)]
        self.size = sum(map(len, self.pieces))

    def __bytes__(self) -> bytes:
        return dumps(self.value)


def dumps(value: Any) -> bytes:
    sink = io.BytesIO()
    _Pickler(sink, protocol=5).dump(value)
    return sink.getvalue()


def loads(payload: Any) -> Any:
    value = pickle.loads(payload)
    if isinstance(value, CARRIED):
        raise value
    return value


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
