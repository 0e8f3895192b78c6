"""Replacing a local folder only once its successor is complete, and knowing our own folders."""

import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from fewlabel.core.errors import FewlabelError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a free name beside `path`. What is written there takes its place, unless that fails."""
    target = path.resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".fewlabel-", dir=target.parent) as scratch:
            draft, old = Path(scratch, target.name), Path(scratch, f"{target.name}.old")
            yield draft
            if target.exists():
                target.rename(old)
            try:
                draft.rename(target)
            finally:
                if old.exists() and not target.exists():
                    old.rename(target)
    except OSError as error:
        raise FewlabelError(
            f'Cannot write "{path}" ({error.strerror or error}). Choose another place.'
        ) from None


def marker_of(names: Iterable[str]) -> str:
    """The name of an empty file which shows that fewlabel wrote exactly these others."""
    visible = sorted(name for name in names if not name.startswith((".", "_")))
    return f"_fewlabel-{zlib.crc32(' '.join(visible).encode()):08x}"
