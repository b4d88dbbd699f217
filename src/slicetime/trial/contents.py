"""What a trial wrote, and how that differs from what another wrote."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from fractions import Fraction
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from slicetime.arrays import Floats
from slicetime.trial.inputs import UNATTENDED
from slicetime.trial.running import Timer

WIDTH, HEIGHT, SOUND_RATE, SOUND_STEP = 48, 27, 8000, 400
# Times that differ by less than the first are the same. Sound comes in packets of the second.
SAME_S, SOUND_PACKET_S = 0.002, 0.05
# Of 255, by how much a picture in miniature may differ: on average, and in any one place.
MEAN_ERROR, LOCAL_ERROR = 5, 48
# Two encodes of one sound differ in loudness by less than this part, plus this floor.
LOUDNESS_ERROR, SILENCE = 0.25, 0.004
DESCRIBED = re.compile(
    r"(?m)^#(media_type|codec_id|dimensions|sar|sample_rate|channel_layout\w*) (\d+): (.*)"
)
PACKET = re.compile(r"(?m)^(\d+), +-?\d+, +(-?\d+), +(\d+), +\d+, (0x\w+)")


class Likeness(IntEnum):
    """From the worst."""

    BROKEN = 0
    OTHER_PICTURES = 1
    """The same streams, times and sound, with pictures that changed a little."""
    FEWER_REPEATS = 2
    OTHER_SOUND = 3
    """It sounds the same, as another encode of one source does."""
    OTHER_CODING = 4
    """x264 is given the same pictures, and may round its way to other bits."""
    IDENTICAL = 5


class Verdict(NamedTuple):
    likeness: Likeness
    why: str = ""


@dataclass(frozen=True)
class Stream:
    kind: str
    description: tuple[str, ...]
    times_s: Floats
    end_s: float
    sums: list[str]
    """Of its packets, or for video of its pictures."""
    miniatures: Floats
    """Of each picture, or the loudness of each twentieth of a second."""


Contents = list[list[Stream]]
"""By output."""


def contents_of(program: str, rate_mode: str, paths: Sequence[Path], timer: Timer) -> Contents:
    """It removes the files."""
    return [list(_streams(program, rate_mode, p, timer)) if p.exists() else [] for p in paths]


def compared(old: Contents, new: Contents, *, may_drop_repeats: bool = False) -> Verdict:
    if [[s.description for s in file] for file in old] != [[s.description for s in f] for f in new]:
        return Verdict(Likeness.BROKEN, "it has other streams or sizes")
    verdicts = [Verdict(Likeness.IDENTICAL)]
    for old_file, new_file in zip(old, new, strict=True):
        for before, after in zip(old_file, new_file, strict=True):
            if before.kind == "video":
                verdicts.append(_of_video(before, after, may_drop_repeats=may_drop_repeats))
            else:
                verdicts.append(_of_packets(before, after))
    return min(verdicts)


def repeats_in(stream: Stream) -> int:
    return len(stream.sums) - len(list(groupby(stream.sums)))


def _of_video(old: Stream, new: Stream, *, may_drop_repeats: bool) -> Verdict:
    if may_drop_repeats and len(new.sums) < len(old.sums) and _shows_the_same(old, new):
        return Verdict(Likeness.FEWER_REPEATS)
    if len(old.sums) != len(new.sums):
        return Verdict(Likeness.BROKEN, f"it has {len(new.sums)} frames for {len(old.sums)}")
    if not np.allclose(old.times_s, new.times_s, rtol=0, atol=SAME_S):
        return Verdict(Likeness.BROKEN, "its pictures come at other times")
    if old.sums == new.sums:
        return Verdict(Likeness.IDENTICAL)
    if repeats_in(new) > repeats_in(old) + len(old.sums) / 20:
        return Verdict(Likeness.BROKEN, "its pictures stand still")
    errors = abs(old.miniatures - new.miniatures)
    if errors.mean(axis=1).max() > MEAN_ERROR or errors.max() > LOCAL_ERROR or _is_late(old, new):
        return Verdict(Likeness.BROKEN, "its pictures differ too much")
    return Verdict(Likeness.OTHER_PICTURES)


def _is_late(old: Stream, new: Stream) -> bool:
    """Whether its changes between pictures fit the old ones better a frame later or sooner."""
    before, after = (np.diff(each.miniatures, axis=0) for each in (old, new))
    if len(before) < 3:
        return False
    shifted = min(abs(before[1:] - after[:-1]).mean(), abs(before[:-1] - after[1:]).mean())
    return bool(shifted < 0.8 * abs(before - after).mean())


def _shows_the_same(old: Stream, new: Stream) -> bool:
    """Whether the same pictures come, each when it first did, or within one picture's time."""
    changes = [
        [n for n, total in enumerate(each.sums) if not n or total != each.sums[n - 1]]
        for each in (old, new)
    ]
    if [old.sums[n] for n in changes[0]] != [new.sums[n] for n in changes[1]]:
        return False
    longest_s = float(np.diff(new.times_s).max(initial=0))
    errors_s = abs(old.times_s[changes[0]] - new.times_s[changes[1]])
    return bool(errors_s.max() <= longest_s / 2 and abs(old.end_s - new.end_s) <= 2 * longest_s)


def _of_packets(old: Stream, new: Stream) -> Verdict:
    if old.sums == new.sums and np.allclose(old.times_s, new.times_s, rtol=0, atol=SAME_S):
        return Verdict(Likeness.IDENTICAL)
    if old.kind != "audio":
        return Verdict(Likeness.BROKEN, f"its {old.kind}s differ")
    if not (len(old.sums) and len(new.sums)) or abs(old.end_s - new.end_s) > SOUND_PACKET_S:
        return Verdict(Likeness.BROKEN, "its sound has another length")
    if abs(old.times_s[0] - new.times_s[0]) > SOUND_PACKET_S:
        return Verdict(Likeness.BROKEN, "its sound is out of sync")
    # The first and the last step may be cut differently.
    steps = min(len(old.miniatures), len(new.miniatures)) - 1
    before, after = old.miniatures[1:steps], new.miniatures[1:steps]
    is_off = abs(before - after) > LOUDNESS_ERROR * np.maximum(before, after) + SILENCE
    if is_off.sum() > 0.02 * steps:
        return Verdict(Likeness.BROKEN, "it sounds different")
    return Verdict(Likeness.OTHER_SOUND)


def _streams(program: str, rate_mode: str, path: Path, timer: Timer) -> Iterator[Stream]:
    reading = [program, *UNATTENDED, "-v", "error", "-copyts", "-i", str(path)]
    maps = "-map 0:v? -map 0:a? -map 0:s?".split()
    listing = timer.timed(
        [*reading, *maps, "-c", "copy", "-f", "framecrc", "-"], may_fail=True
    ).text
    facts, raw = DESCRIBED.findall(listing), path.with_suffix(".raw")
    kinds = [value for name, _, value in facts if name == "media_type"]
    for number, kind in enumerate(kinds):
        times_s, end_s, sums = _packets(listing, number)
        own = ["-map", f"0:{kind[0]}:{kinds[:number].count(kind)}"]
        miniatures: Floats = np.empty(0)
        if kind == "video" and sums:
            each = [*own, rate_mode, "passthrough"]
            small = ["-s", f"{WIDTH}x{HEIGHT}", "-sws_flags", "area", "-pix_fmt", "gray"]
            words = [*each, *small, "-f", "rawvideo", str(raw), *each, "-f", "framecrc", "-"]
            sums = _packets(timer.timed([*reading, *words]).text, 0)[2]
            miniatures = np.fromfile(raw, np.uint8).reshape(-1, WIDTH * HEIGHT).astype(np.float32)
        elif kind == "audio" and sums:
            timer.timed([*reading, *own, *f"-ac 1 -ar {SOUND_RATE} -f f32le".split(), str(raw)])
            sound = np.fromfile(raw, np.float32)
            steps = sound[: len(sound) // SOUND_STEP * SOUND_STEP].reshape(-1, SOUND_STEP)
            miniatures = abs(steps).mean(axis=1)
        description = tuple(value for _, own_number, value in facts if int(own_number) == number)
        yield Stream(kind, description, times_s, end_s, sums, miniatures)
    raw.unlink(missing_ok=True)
    path.unlink()


def _packets(listing: str, stream: int) -> tuple[Floats, float, list[str]]:
    """Their times, the last one's end, and their checksums."""
    found = re.search(rf"#tb {stream}: (\d+/\d+)", listing)
    unit_s = float(Fraction(found[1])) if found else 0
    own = [row[1:] for row in PACKET.findall(listing) if int(row[0]) == stream]
    own.sort(key=lambda row: int(row[0]))
    end_s = unit_s * max((int(time) + int(length) for time, length, _ in own), default=0)
    return unit_s * np.array([row[0] for row in own], float), end_s, [row[2] for row in own]
