"""Paths on any file system that Hadoop reaches."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from fewlabel.core.errors import FewlabelError


@contextmanager
def explained(action: str, remedy: str) -> Iterator[None]:
    """Spark's failure at a table or a file, cut down to its first cause."""
    try:
        yield
    except (Py4JJavaError, PySparkException) as error:
        lines = str(getattr(error, "java_exception", None) or error).splitlines()
        causes = [line.removeprefix("Caused by: ") for line in lines if line.startswith("Caused by: ")]
        cause = (causes or lines)[-1 if causes else 0].split(" SQLSTATE")[0].rstrip(".")
        raise FewlabelError(f"Cannot {action} ({cause[:300]}). {remedy}") from None


class HadoopPath:
    def __init__(self, spark: SparkSession, uri: str) -> None:
        self.spark, jvm = spark, spark._jvm
        self._new: Any = jvm.org.apache.hadoop.fs.Path  # type: ignore[union-attr]
        with explained(f'reach "{uri}"', "Check the address, and that Spark has the jars and keys for it."):
            self._system = self._new(uri).getFileSystem(spark._jsparkSession.sessionState().newHadoopConf())
        self._path = self._system.makeQualified(self._new(uri))

    def __str__(self) -> str:
        return self._path.toString()

    def __truediv__(self, name: str) -> Self:
        return type(self)(self.spark, f"{self}/{name}")

    @property
    def pattern(self) -> str:
        """This path for Spark's readers, which take it as a glob."""
        return "".join(f"\\{letter}" if letter in "*?[]{}\\" else letter for letter in str(self))

    def exists(self) -> bool:
        return self._system.exists(self._path)

    def is_file(self) -> bool:
        return self._system.isFile(self._path)

    def names(self) -> list[str]:
        return sorted(entry.getPath().getName() for entry in self._system.listStatus(self._path))

    def touch(self) -> None:
        self._system.create(self._path).close()

    def download(self, local: Path) -> None:
        self._system.copyToLocalFile(False, self._path, self._new(local.as_uri()), True)

    def upload(self, local: Path) -> None:
        self._system.copyFromLocalFile(self._new(local.as_uri()), self._path)

    @contextmanager
    def replacing(self) -> Iterator[Self]:
        """Yields a free name beside this path. What is written there takes its place, unless that fails."""
        scratch = type(self)(self.spark, f"{self._path.getParent().toString()}/.fewlabel-{uuid.uuid4().hex}")
        draft, old = scratch / "new", scratch / "old"
        with explained(f'write "{self}"', "Check the place's permissions and free space."):
            try:
                yield draft
                if self.exists():
                    self._move(old)
                draft._move(self)
            finally:
                if old.exists() and not self.exists():
                    old._move(self)
                self._system.delete(scratch._path, True)

    def _move(self, target: Self) -> None:
        if not self._system.rename(self._path, target._path):
            raise FewlabelError(f'Cannot move "{self}" to "{target}". Check the permissions of both.')
