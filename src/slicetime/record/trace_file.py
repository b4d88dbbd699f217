"""A trace on disk, which never costs the user a file.

No search of a command's arguments finds all that it reads and writes. So the file itself is
watched: only a trace is replaced, and if the command writes there too, the command wins.
"""

import os
import re
import shutil
import time
import zlib
from contextlib import suppress
from pathlib import Path

from slicetime.errors import SlicetimeError
from slicetime.output.files import replacing

TRACE_START = re.compile(rb"# slicetime |f=\d+ t=\d+ \S")
BLOCK_BYTES = 1 << 20


class TakenError(Exception):
    """Another program has written to the trace's path."""


class TraceFile:
    """It exists at once, for `tail -f`, but an old trace stays until there is a new one."""

    def __init__(self, path: Path) -> None:
        self._path, self._created = path, not os.path.lexists(path)
        self._fd = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
        self._size = self._checksum = 0
        self._last_text = b""
        if reason := self._why_not_ours():
            os.close(self._fd)
            raise SlicetimeError(f"cannot write {path}: {reason}; choose another name")
        self._stamp = self._stamped() if self._created else _stamp_of(os.fstat(self._fd))

    def write(self, text: bytes) -> int:
        if self._is_taken():
            raise TakenError
        if not self._size:
            os.ftruncate(self._fd, 0)
        try:
            written = 0
            while written < len(text):
                written += os.pwrite(self._fd, text[written:], self._size + written)
            self._size += written
            self._checksum, self._last_text = zlib.crc32(text, self._checksum), text
        except OSError:
            # A full disk may have taken half a line.
            os.ftruncate(self._fd, self._size)
            raise
        finally:
            self._stamp = self._stamped()
        return written

    @property
    def size(self) -> int:
        return self._size

    def keep_from(self, offset: int, head: bytes) -> None:
        """Put a file with `head` and the text from `offset` on in this one's place, at once."""
        if self._is_taken():
            raise TakenError
        checksum, size = zlib.crc32(head), len(head) + self._size - offset
        with replacing(self._path) as draft, draft.open("wb") as shorter:
            shorter.write(head)
            while block := os.pread(self._fd, BLOCK_BYTES, offset):
                offset, checksum = offset + shorter.write(block), zlib.crc32(block, checksum)
        os.close(self._fd)
        self._fd, self._size, self._checksum = os.open(self._path, os.O_RDWR), size, checksum
        self._stamp = self._stamped()

    def close(self) -> None:
        try:
            if self._is_taken():
                self._withdraw()
                raise TakenError
            if self._created and not self._size:
                self._path.unlink()
        finally:
            os.close(self._fd)

    def _why_not_ours(self) -> str | None:
        head = os.pread(self._fd, 100, 0)
        if head and not TRACE_START.match(head):
            return "it exists, and is not a slicetime trace"
        # A file that the shell opened for the command, as in `> run.log`.
        for fd in set(map(int, os.listdir("/proc/self/fd"))) - {self._fd}:  # noqa: PTH208
            with suppress(OSError):
                if os.path.sameopenfile(fd, self._fd):
                    return "the command uses it"
        return None

    def _stamped(self) -> tuple[int, ...]:
        """File times are coarse. Set a little back, ours differs from that of any later write."""
        with suppress(OSError):
            os.utime(self._fd, ns=(time.time_ns(), time.time_ns() - 50_000_000))
        return _stamp_of(os.fstat(self._fd))

    def _is_taken(self) -> bool:
        # A trace that the user has renamed or deleted is still ours.
        replaced = self._path.exists() and self._path.stat().st_ino != self._stamp[0]
        return replaced or _stamp_of(os.fstat(self._fd)) != self._stamp

    def _withdraw(self) -> None:
        """Take our lines out of a file that the command did not empty first."""
        last = os.pread(self._fd, len(self._last_text), self._size - len(self._last_text))
        if not self._size or last != self._last_text or self._path.stat().st_ino != self._stamp[0]:
            return
        with self._path.open("rb") as mixed:
            checksum = 0
            while block := mixed.read(min(BLOCK_BYTES, self._size - mixed.tell())):
                checksum = zlib.crc32(block, checksum)
            if checksum != self._checksum:
                self._path.unlink()
                raise SlicetimeError(
                    f"the command wrote into the middle of the trace, so {self._path} is removed; "
                    "record again with another name"
                )
            with replacing(self._path) as draft, draft.open("wb") as theirs:
                shutil.copyfileobj(mixed, theirs)


def _stamp_of(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns
