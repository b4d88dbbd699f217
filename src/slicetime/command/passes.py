"""Two passes of ffmpeg. The user gives the second, and the first follows from it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from slicetime.command.encoder import Encoder, options_in, with_options
from slicetime.command.ffmpeg import Ffmpeg, Option

STRINGS = ("x264-params", "x264opts")
# A first pass turns these down, but ffmpeg applies -x264-params after that.
ONLY_FOR_THE_SECOND = ("subme", "ref", "me", "trellis", "partitions", "8x8dct")


def in_pass(ffmpeg: Ffmpeg, number: int | None) -> Ffmpeg:
    """None makes it a single pass."""
    for place, file in enumerate(ffmpeg.files):
        ffmpeg = ffmpeg.with_options(place, options_in_pass(file.options, number))
    return ffmpeg


def options_in_pass(options: Iterable[Option], number: int | None) -> list[Option]:
    result = []
    for option in options:
        if _string_has(option, "pass"):
            result.append(replace(option, value=with_options(option.value or "", {"pass": number})))
        elif option.name != "pass":
            result.append(option)
        elif number:
            result.append(replace(option, value=str(number)))
    return result


def for_the_first_pass(options: Mapping[str, object], encoder: Encoder) -> dict[str, object]:
    """Of these new x264 options, those that the passes must share, or that it has already."""
    return {
        n: v for n, v in options.items() if n not in ONLY_FOR_THE_SECOND or n in encoder.in_strings
    }


def logging_to(options: Iterable[Option], stem: Path) -> list[Option]:
    """With every pass log moved to a name that begins so."""
    result = []
    for option in options:
        if _string_has(option, "pass") or _string_has(option, "stats"):
            path = re.sub(r"[\\:'=]", r"\\\g<0>", f"{stem}-{option.specifier}.log")
            result.append(replace(option, value=with_options(option.value or "", {"stats": path})))
        elif option.name != "passlogfile":
            result.append(option)
        if option.name == "pass":
            result.append(Option("-passlogfile", str(stem)))
    return result


def _string_has(option: Option, name: str) -> bool:
    return option.name in STRINGS and name in options_in(option.value or "")
