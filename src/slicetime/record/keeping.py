"""Keeping only the latest stretch of a trace."""

import re
import time
from collections import deque

from slicetime.record.trace_file import TraceFile

SETTINGS = re.compile(rb"(?m)^# slicetime enc=(\d+) (\w+)=.*\n")
# The file is rewritten when it holds this much more than it must.
SLACK = 1.25
MAX_ENCODERS = 200


class Keeper:
    def __init__(self, file: TraceFile, seconds: float) -> None:
        self._file, self._seconds = file, seconds
        self._sizes: deque[tuple[float, int]] = deque()
        """When the file was how long."""
        self._settings: dict[bytes, dict[bytes, bytes]] = {}
        """By encoder, the latest line that begins with each key."""

    def note(self, text: bytes) -> None:
        """Call it with what was just written."""
        for found in SETTINGS.finditer(text):
            lines = self._settings[found[1]] = self._settings.pop(found[1], {})
            lines[found[2]] = found[0]
        for encoder in list(self._settings)[:-MAX_ENCODERS]:
            del self._settings[encoder]
        now_s = time.monotonic()
        if not self._sizes or now_s - self._sizes[-1][0] > self._seconds / 100:
            self._sizes.append((now_s, self._file.size))
        if now_s - self._sizes[0][0] > SLACK * self._seconds:
            self._shorten(now_s - self._seconds)

    def _shorten(self, since_s: float) -> None:
        while len(self._sizes) > 1 and self._sizes[1][0] <= since_s:
            self._sizes.popleft()
        offset = self._sizes[0][1]
        head = b"".join(
            b"".join(lines.values()) + b"# slicetime enc=%s kept=%g\n" % (encoder, self._seconds)
            for encoder, lines in self._settings.items()
        )
        self._file.keep_from(offset, head)
        self._sizes = deque(
            (max(at_s, since_s), size - offset + len(head)) for at_s, size in self._sizes
        )
