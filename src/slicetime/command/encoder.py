"""The model that every program's command is read into: which options reach which x264 encoder."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

RATES = ("crf", "qp", "bitrate", "vbv-maxrate", "vbv-bufsize")
SYNONYMS = {"subq": "subme", "frameref": "ref", "analyse": "partitions", "qp-constant": "qp"}
SEPARATOR = re.compile(r"(?<!\\):")


@dataclass(frozen=True)
class Encoder:
    flags: Mapping[str, str] = field(default_factory=dict)
    """What the program's own options set, by x264's names and in its units."""
    params: str = ""
    """The string that goes to x264 as it was typed, such as `keyint=48:no-scenecut`."""
    hides_params: bool = False
    """Whether there may be such a string that cannot be seen, and so must not be replaced."""
    outputs: tuple[int, ...] = ()
    """Which of the command's outputs or elements it is, from 1. Empty if there is only one."""
    streams: tuple[int, ...] = ()
    """Which of that output's video streams, from 0. Empty if there is only one."""
    may_be_a_rung: bool = False
    """Whether it is one of several, and it is not known which."""
    size: tuple[str, ...] = ()
    """The width and the height, as typed."""

    @property
    def options(self) -> dict[str, str]:
        return {**self.flags, **options_in(self.params)}

    @property
    def in_strings(self) -> dict[str, str]:
        """What `-x264-params` and `-x264opts` set. They overrule ffmpeg's own options."""
        return options_in(f"{self.params}:{self.flags.get('x264opts', '')}")


def as_one(encoders: Sequence[Encoder]) -> Encoder | None:
    """What takes one set of new options for all of these, if any does."""
    outputs = tuple(sorted({n for each in encoders for n in each.outputs}))
    streams = tuple(sorted({n for each in encoders for n in each.streams}))
    is_named = (outputs or streams) and not any(each.may_be_a_rung for each in encoders)
    strings = {(each.params, each.hides_params, each.flags.get("x264opts")) for each in encoders}
    if not is_named or (outputs[1:] and streams) or len(strings) > 1:
        return None
    return replace(encoders[0], outputs=outputs, streams=streams)


def entries_in(params: str) -> list[str]:
    return [entry for entry in SEPARATOR.split(params) if entry]


def option_in(entry: str) -> tuple[str, str]:
    """Its name in x264's usual spelling, and its value."""
    name, has_value, value = entry.partition("=")
    name, value = name.strip().replace("_", "-"), value if has_value else "1"
    if negation := re.match("no(?!n-)-?", name):
        name, value = name[negation.end() :], str(int(value in ("0", "false", "no")))
    return SYNONYMS.get(name, name), value


def options_in(params: str) -> dict[str, str]:
    return dict(map(option_in, entries_in(params)))


def with_options(params: str, options: Mapping[str, object]) -> str:
    """None removes an entry. Every other one stays as it was typed."""
    entries = {option_in(entry)[0]: entry for entry in entries_in(params)}
    for name, value in options.items():
        if value is None:
            entries.pop(name, None)
        else:
            entries[name] = f"{name}={int(value) if isinstance(value, bool) else value}"
    return ":".join(entries.values())
