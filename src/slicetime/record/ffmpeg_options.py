"""The facts in an ffmpeg command that known causes need: names and numbers, and no path or text."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

VIDEO_GRAPHS = ("vf", "filter", "filter_complex", "lavfi")
OUTPUT_OPTIONS = ("pix_fmt", "profile", "r", "s", "force_key_frames", "shortest", "to")
SEGMENT_SECONDS = {
    "hls": ("hls_time", 2),
    "segment": ("segment_time", 2),
    "dash": ("seg_duration", 5),
}
# They only route pictures or sound, and cost nothing.
PLUMBING = ("split", "asplit", "null", "anull", "concat", "asetpts", "atrim")
AUDIO_FILTERS = re.compile(
    r"a(?!lpha|ss$|tadenoise|vgblur|mplify|ddroi)\w+|volume|\w+norm|pan|\w+pass|equalizer|compand|"
    r"sidechain\w+|channel\w+|ebur128|silence\w+|join|sine"
)
FILTER_NAME = re.compile(r"(?:^|[,;])\s*(?:\[[^\]]*\]\s*)*([a-z][a-z0-9_]*)")
TIME = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\d+(?:\.\d*)?)(s|ms|us)?", re.ASCII)


def options_in(words: Sequence[str]) -> dict[str, list[str]]:
    given: dict[str, list[str]] = {}
    for word, value in pairwise([*words, ""]):
        # An option may name a stream, as in `-preset:v`.
        name, _, stream = word.lstrip("-").partition(":")
        if word.startswith("-") and not stream.startswith(("a", "s")):
            given.setdefault(name, []).append(value)
    return given


def output_words(words: Sequence[str]) -> Sequence[str]:
    inputs = [at for at, word in enumerate(words) if word == "-i"]
    return words[inputs[-1] + 2 :] if inputs else words


def codecs(words: Sequence[str]) -> list[str]:
    outputs = options_in(output_words(words))
    return [name for option in ("c", "codec", "vcodec") for name in outputs.get(option, [])]


def filters(words: Sequence[str], options: Iterable[str] = VIDEO_GRAPHS) -> list[str]:
    given = options_in(words)
    graphs = (
        re.sub(r"\\.|'[^']*'", "", graph) for name in options for graph in given.get(name, [])
    )
    scripts = ["script" for name in given if re.match(r"/|filter\w*_script", name)]
    return list(
        dict.fromkeys([*(n for graph in graphs for n in FILTER_NAME.findall(graph)), *scripts])
    )


def is_audio_filter(name: str) -> bool:
    return bool(AUDIO_FILTERS.fullmatch(name))


def noted(words: Sequence[str]) -> list[str]:
    outputs = output_words(words)
    inputs, given = options_in(words[: len(words) - len(outputs)]), options_in(outputs)
    facts = {
        **{name: name in given for name in OUTPUT_OPTIONS},
        "rgb": "libx264rgb" in outputs,
        "seeks": "ss" in inputs or len(given.get("ss", [])) > 1,
        "inputs": len(inputs.get("i", [])) > 1,
        "loop": "1" in inputs.get("loop", []),
        "faststart": "faststart" in "".join(given.get("movflags", [])),
        "network": any(re.match(r"(rtmps?|rtsp|rtp|srt|udp|rist)://", word) for word in outputs),
    }
    return [name for name, holds in facts.items() if holds]


def settings(words: Sequence[str]) -> dict[str, str]:
    given, everywhere = options_in(output_words(words)), options_in(words)
    graphs = ",".join(graph for name in VIDEO_GRAPHS for graph in everywhere.get(name, []))
    trims = re.findall(r"\btrim=(?:start=)?([\d.]+)", graphs)
    muxers = [
        *given.get("f", []),
        *({".m3u8": "hls", ".mpd": "dash"}.get(w[w.rfind(".") :]) for w in output_words(words)),
    ]
    segments = [
        given.get(option, [str(usual)])[-1]
        for muxer, (option, usual) in SEGMENT_SECONDS.items()
        if muxer in muxers
    ]
    return {
        "given_filters": ",".join(filters(words)[:40]),
        "given_seek": _least_seconds(given.get("ss") or trims),
        "given_segment": _least_seconds(segments),
    }


def _least_seconds(times: Iterable[str]) -> str:
    def seconds(found: re.Match[str]) -> float:
        scale = {"ms": 1e-3, "us": 1e-6}.get(found[4], 1)
        return 3600 * int(found[1] or 0) + 60 * int(found[2] or 0) + float(found[3]) * scale

    known = [seconds(found) for found in map(TIME.fullmatch, times) if found]
    return f"{min(known):f}".rstrip("0").rstrip(".") if known else ""
