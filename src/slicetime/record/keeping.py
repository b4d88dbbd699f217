"""What a trace must carry on with when its beginning goes, and when `--keep` lets that go."""

import re
import time
from collections import deque

SETTINGS = re.compile(rb"(?m)^# slicetime enc=(\d+) (\w+)=.*\n")
TOTALS = re.compile(rb"(?m)^# slicetime enc=(\d+) ((totals|app_pictures)=.*)\n")
# The file is rewritten when it holds this much more than it must.
SLACK = 1.25
MAX_ENCODERS = 200


class LatestSettings:
    def __init__(self) -> None:
        self._lines: dict[bytes, dict[bytes, bytes]] = {}
        """By encoder, the latest line that begins with each key."""

    def note(self, text: bytes) -> None:
        for found in SETTINGS.finditer(text):
            lines = self._lines[found[1]] = self._lines.pop(found[1], {})
            lines[found[2]] = found[0]
        for encoder in list(self._lines)[:-MAX_ENCODERS]:
            del self._lines[encoder]

    def head(self, mark: str) -> bytes:
        """Those lines, and for each encoder the setting `mark`."""
        return b"".join(
            b"".join(lines.values()) + b"# slicetime enc=%s %s\n" % (encoder, mark.encode())
            for encoder, lines in self._lines.items()
        )


def first_totals(text: bytes) -> bytes:
    """Totals cover a process's whole life. Less the first ones of a stretch, they are its own."""
    first = {(found[1], found[3]): found[2] for found in reversed([*TOTALS.finditer(text)])}
    return b"".join(
        b"# slicetime enc=%s before_%s\n" % (encoder, pairs.replace(b" ", b" before_"))
        for (encoder, _), pairs in first.items()
    )


class Window:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._marks: deque[tuple[float, int]] = deque()
        """When how much had been written."""

    def advance(self, written: int) -> int | None:
        """How much of what was written may go, if it is time to shorten the file."""
        marks, now_s = self._marks, time.monotonic()
        if not marks or now_s - marks[-1][0] > self.seconds / 100:
            marks.append((now_s, written))
        if now_s - marks[0][0] <= SLACK * self.seconds:
            return None
        while len(marks) > 1 and marks[1][0] <= now_s - self.seconds:
            marks.popleft()
        marks[0] = now_s - self.seconds, marks[0][1]
        return marks[0][1]
