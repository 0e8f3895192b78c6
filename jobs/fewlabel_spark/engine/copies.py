"""Copies of large blocks on the disk of the executor that made them.

A block takes about seven copies to pass from the JVM to Python, and one to be read from the page cache. So
a step first tries the files. The JVM still holds every block, and a step that misses a file is run again
from those. The files lie in Spark's own scratch folder, which goes when the session ends.
"""

import os
import pickle
import shutil
import uuid
import weakref
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

LEAST_BYTES = 1 << 20
_THIS_DRIVER = f"fewlabel-{uuid.uuid4().hex}"
_in_use: set[str] = set()


class CopyMissing(Exception):
    """The task ran on another machine than the one that made the block."""


class Claim:
    """On the driver: keeps the copies of one collection for as long as it is referred to."""

    def __init__(self) -> None:
        self.name = uuid.uuid4().hex
        _in_use.add(self.name)
        weakref.finalize(self, _in_use.discard, self.name)


@dataclass(frozen=True)
class Copier:
    """What a task needs to know of the driver's claims."""

    driver: str
    in_use: frozenset[str]
    name: str | None

    @classmethod
    def of(cls, claim: Claim | None) -> "Copier":
        return cls(_THIS_DRIVER, frozenset(_in_use), claim.name if claim else None)

    def copied(self, key: int, payload: bytes) -> bytes | None:
        """A small pickle that stands for the payload, if a copy is worthwhile and could be written."""
        if self.name and len(payload) >= LEAST_BYTES and (folder := self._folder()):
            file = folder / self.name / f"{key}-{uuid.uuid4().hex}"  # a task may be run twice
            with suppress(OSError):
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(payload)
                return pickle.dumps(_StandIn(str(file)))
        return None

    def sweep(self) -> None:
        for collection in folder.glob("*") if (folder := self._folder()) else ():
            if collection.name not in self.in_use:
                shutil.rmtree(collection, ignore_errors=True)

    def _folder(self) -> Path | None:
        scratch = os.environ.get("SPARK_LOCAL_DIRS")
        return Path(scratch.split(",")[0], self.driver) if scratch else None


@dataclass(frozen=True)
class _StandIn:
    file: str

    def __reduce__(self) -> tuple[Any, ...]:
        return _read, (self.file,)


def _read(file: str) -> Any:
    try:
        with open(file, "rb") as copy:
            return pickle.load(copy)
    except OSError:
        raise CopyMissing from None
