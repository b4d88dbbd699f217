"""What a kept trace must know of the pictures that it lets go, to tell how late it is.

A stream is as late as it has fallen behind its best moment. Which moment that was depends on the
frame rate, which is chosen only later. But for any rate, it is a corner of the lower convex hull of
the pictures' times over their pts, and those corners are few.
"""

import math
import re
from collections import deque

from slicetime.live.start_up import RECENT_CALLS, START_UP_PAUSE_US, START_UP_US

RECORD = re.compile(rb"(?m)^f=(\d+) t=(\d+) (encode_start|encode_stop|sampled_frame)(.*)")
ENCODER, STAMP = re.compile(rb" enc=(\d+)"), re.compile(rb" (?:pts|pictures)=(-?\d+)")
MOST_CORNERS, MOST_ENCODERS = 64, 200
# A step in pts this many times the usual one, and not explained by a pause, is a new timeline.
JUMP = 300
Picture = tuple[int, int]


class Past:
    def __init__(self) -> None:
        self._streams: dict[bytes, _Stream] = {}

    def note(self, text: bytes) -> None:
        for frame, t_us, event, fields in RECORD.findall(text):
            if not (encoder := ENCODER.search(fields)):
                continue
            stream = self._streams[encoder[1]] = self._streams.pop(encoder[1], _Stream())
            if event != b"encode_start":
                stream.settled_us = min(stream.settled_us, int(t_us) + START_UP_US)
            if event == b"sampled_frame":
                stream.add(int(frame), int(t_us))
            elif event == b"encode_start" and (stamp := STAMP.search(fields)):
                stream.add(int(stamp[1]), int(t_us))
        for old in list(self._streams)[:-MOST_ENCODERS]:
            del self._streams[old]

    def lines(self) -> bytes:
        """The corners, and then the last few pictures."""
        return b"".join(
            b"# slicetime enc=%s before_pictures=%s\n"
            % (encoder, b",".join(b"%d:%d" % each for each in (*stream.corners, *stream.recent)))
            for encoder, stream in self._streams.items()
            if stream.recent
        )


class _Stream:
    def __init__(self) -> None:
        self.corners: list[Picture] = []
        self.recent: deque[Picture] = deque()
        self.settled_us = math.inf
        self._step, self._gap_us = 0, 1

    def add(self, pts: int, t_us: int) -> None:
        if self.recent:
            self._follow(pts - self.recent[-1][0], max(1, t_us - self.recent[-1][1]))
        self.recent.append((pts, t_us))
        if len(self.recent) <= RECENT_CALLS:
            return
        picture, corners = self.recent.popleft(), self.corners
        was_starting = len(corners) == 1 and corners[0][1] <= self.settled_us
        if was_starting and picture[1] - corners[0][1] < START_UP_PAUSE_US:
            corners.clear()
        while len(corners) > 1 and not _is_corner(corners[-2], corners[-1], picture):
            corners.pop()
        corners.append(picture)
        if len(corners) > MOST_CORNERS:
            del corners[1:-1:2]

    def _follow(self, step: int, gap_us: int) -> None:
        """After a jump, the earlier pictures move to the new timeline."""
        if step > 0 and not 0 < self._step * (JUMP + gap_us / self._gap_us) < step:
            self._step, self._gap_us = step, gap_us
            return
        shift = step - (self._step or 1)
        self.corners = [(pts + shift, t_us) for pts, t_us in self.corners]
        self.recent = deque((pts + shift, t_us) for pts, t_us in self.recent)


def _is_corner(before: Picture, middle: Picture, after: Picture) -> bool:
    """Whether it came sooner than on the line between its neighbours."""
    steps, us = after[0] - before[0], after[1] - before[1]
    return (middle[1] - before[1]) * steps < us * (middle[0] - before[0])
