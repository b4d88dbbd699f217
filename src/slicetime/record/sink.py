"""The trace file. Whatever happens to it, the encode is not held up."""

import os
import stat
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from slicetime.errors import SlicetimeError

# How far the reader of a pipe may fall behind.
MAX_BACKLOG_BYTES = 32 << 20


class Sink:
    """The file exists at once, for `tail -f`, but an old trace stays until there is a new one."""

    def __init__(self, path: Path, warn: Callable[[str], None]) -> None:
        self._path, self._warn = path, warn
        self._created = not os.path.lexists(path)
        try:
            self._fd = os.open(path, os.O_WRONLY | os.O_CREAT, 0o666)
        except OSError as error:
            raise SlicetimeError(
                f"cannot write {path}: {error.strerror}; choose another place"
            ) from error
        os.set_blocking(self._fd, False)
        self.is_file = stat.S_ISREG(os.fstat(self._fd).st_mode)
        self.started = self.stopped = False
        self._backlog = bytearray()
        self._whole_bytes = self._written_bytes = 0

    def write(self, text: bytes) -> None:
        if self.stopped or not (text or self._backlog):
            return
        self._backlog += text
        try:
            self._flush()
        except BlockingIOError:
            if len(self._backlog) > MAX_BACKLOG_BYTES:
                self._stop("its reader is too slow")
        except OSError as error:
            self._stop(str(error.strerror))

    def close(self) -> None:
        os.set_blocking(self._fd, True)
        self.write(b"")
        os.close(self._fd)
        if self._created and not self.started:
            self._path.unlink(missing_ok=True)

    def _flush(self) -> None:
        first, self.started = not self.started, True
        if first and self.is_file:
            os.ftruncate(self._fd, 0)
        while self._backlog:
            count = os.write(self._fd, self._backlog)
            if whole := self._backlog.rfind(b"\n", 0, count) + 1:
                self._whole_bytes = self._written_bytes + whole
            self._written_bytes += count
            del self._backlog[:count]

    def _stop(self, reason: str) -> None:
        self.stopped = True
        self._backlog.clear()
        with suppress(OSError):
            os.ftruncate(self._fd, self._whole_bytes)
        self._warn(f"tracing stopped, cannot write {self._path}: {reason}; the command goes on")
