"""Tell our own, untouched output from anybody else's file, with nothing added to it or beside it.

The mark is the fraction of a second in the file's modification time, which is set to a checksum of its size
and the whole seconds. Saving the file again resets that time. A mark inside the file would not do: Excel and
Arrow both carry a file's properties over into an edited version.
"""

import os
import zlib
from pathlib import Path

_SECOND = 10**9
_TICK = 100  # nanoseconds: the finest step that NTFS keeps


def stamp(path: Path) -> None:
    status = path.stat()
    seconds = status.st_mtime_ns // _SECOND
    if _marked_time(seconds, status.st_size) > status.st_mtime_ns:  # tools warn of a time in the future
        seconds -= 1
    os.utime(path, ns=(status.st_atime_ns, _marked_time(seconds, status.st_size)))


def written_by_fewlabel(path: Path) -> bool:
    """Whether `write` made this file, and nothing has changed it since."""
    if not path.is_file():
        return False
    status = path.stat()
    return status.st_mtime_ns == _marked_time(status.st_mtime_ns // _SECOND, status.st_size)


def _marked_time(seconds: int, size: int) -> int:
    checksum = zlib.crc32(f"fewlabel {seconds} {size}".encode())
    return seconds * _SECOND + _TICK * (1 + checksum % (_SECOND // _TICK - 1))
