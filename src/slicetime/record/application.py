"""What the application is doing while x264 waits for it, from its threads' names and states."""

import re
from collections.abc import Collection, Mapping

from slicetime.record.thread_states import State

AUDIO_CODECS = (
    r"aac|libfdk|e?ac3|mp[23]|libmp3|(?:lib)?opus|(?:lib)?vorbis|flac|alac|pcm|dca|truehd|wma"
)
# FFmpeg 7 and later name their threads. The first match counts.
PART_BY_NAME = {
    "audio": rf"af#|(?:dec|enc)[\d:]+(?:{AUDIO_CODECS})|av:(?:{AUDIO_CODECS})",
    "decode": r"dec\d|av:.*:[ds]f|dav1d",
    "video_filters": r"vf#",
    "graph": r"fc#?\d",
    "read": r"dmx\d",
    "write": r"mux\d",
}


def parts_by_thread(names: Mapping[int, str], graph: str) -> dict[int, str]:
    """One thread runs a whole complex graph, and counts as the part `graph`."""
    parts = {
        tid: next(
            (part for part, pattern in PART_BY_NAME.items() if re.match(pattern, name)), "other"
        )
        for tid, name in names.items()
    }
    return {tid: graph if part == "graph" else part for tid, part in parts.items()}


def blame(
    states: Mapping[int, State], parts: Mapping[int, str], readers: Collection[int]
) -> dict[str, float]:
    """One sample of the application's threads, shared among the parts.

    Many threads idle in a read, so that counts only for a demuxer and for the `readers`.
    """
    if "write" in states.values():
        return {"write": 1}
    running = [parts.get(tid, "other") for tid, state in states.items() if state == "running"]
    if running:
        return {part: running.count(part) / len(running) for part in running}
    reading = (tid for tid, state in states.items() if state in ("read", "poll"))
    return {
        "read" if any(tid in readers or parts.get(tid) == "read" for tid in reading) else "other": 1
    }
