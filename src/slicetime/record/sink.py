"""Where the trace goes. Whatever happens there, the encode is not held up."""

import os
from collections.abc import Callable
from pathlib import Path

from slicetime.errors import SlicetimeError
from slicetime.output.files import is_stream
from slicetime.record.keeping import Keeper
from slicetime.record.trace_file import TakenError, TraceFile

# How far the reader of a pipe may fall behind.
MAX_BACKLOG_BYTES = 32 << 20


class Sink:
    def __init__(
        self, path: Path, warn: Callable[[str], None], keep_s: float | None = None
    ) -> None:
        self.path, self._warn = path, warn
        if path.is_block_device():
            raise SlicetimeError(f"cannot write {path}: it is a disk; name a file")
        if keep_s and is_stream(path):
            raise SlicetimeError(f"--keep needs a file, and {path} is a pipe or a device")
        try:
            self._target = _Stream(path) if is_stream(path) else TraceFile(path)
        except OSError as error:
            raise SlicetimeError(
                f"cannot write {path}: {error.strerror}; choose another place"
            ) from error
        self._keeper = (
            Keeper(self._target, keep_s) if keep_s and isinstance(self._target, TraceFile) else None
        )
        self.started = self.stopped = self.taken = False
        self._backlog = bytearray()

    @property
    def is_readable(self) -> bool:
        return isinstance(self._target, TraceFile) and self.started and not self.stopped

    def write(self, text: bytes) -> None:
        if self.stopped or not (text or self._backlog):
            return
        self.started = True
        self._backlog += text
        try:
            while self._backlog:
                del self._backlog[: self._target.write(bytes(self._backlog[: 1 << 22]))]
            if self._keeper:
                self._keeper.note(text)
        except BlockingIOError:
            if len(self._backlog) > MAX_BACKLOG_BYTES:
                self._stop("its reader is too slow")
        except OSError as error:
            self._stop(str(error.strerror))
        except SlicetimeError as error:
            self._stop(str(error))
        except TakenError:
            self.stopped = True

    def close(self) -> None:
        if isinstance(self._target, _Stream):
            os.set_blocking(self._target.fd, True)
            self.write(b"")
        try:
            self._target.close()
        except TakenError:
            self.stopped = self.taken = True

    def _stop(self, reason: str) -> None:
        self.stopped = True
        self._backlog.clear()
        self._warn(f"tracing stopped, cannot write {self.path}: {reason}; the command goes on")


class _Stream:
    """A pipe or a device."""

    def __init__(self, path: Path) -> None:
        self.fd = os.open(path, os.O_WRONLY)
        os.set_blocking(self.fd, False)

    def write(self, text: bytes) -> int:
        return os.write(self.fd, text)

    def close(self) -> None:
        os.close(self.fd)
