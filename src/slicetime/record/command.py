"""What a remedy must know of the recorded command. The rest may hold secrets, and is not kept."""

import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from slicetime.record import ffmpeg_options
from slicetime.record.ffmpeg_options import options_in

# Options whose effect cannot be told from the settings in effect.
NOTED = ("lookahead-threads", "pass", "x264opts", "filter_threads")
# Each by its name, or by a library that it loads.
PROGRAMS = {
    "x264": ("x264", None),
    "ffmpeg": ("ffmpeg", None),
    "HandBrakeCLI": ("handbrake", None),
    "gstreamer": ("gst-launch", "libgstx264"),
    "pyav": ("pyav", "/av/codec/"),
}
OTHER_ENCODER = re.compile(
    r"(?i)(?!.*x264)(?:lib)?(?:x265|hevc|h26[46]|av1|aom|svt|rav1e|vp[x89]|vvenc|kvazaar|openh264|"
    r"xvid|theora|mpeg[124]|prores|dnxhd|mjpeg|ffv1)[\w-]{0,20}"
)


def uses_x264(command: Sequence[str]) -> bool:
    """Whether this process itself runs x264, going by its command alone."""
    program = _program(command, "")
    asks = any(
        re.fullmatch(r"(?:lib|--encoder=)?x264(?:enc|rgb|_10bit)?", word) for word in command[1:]
    )
    return program == "x264" or (program in PROGRAMS and asks)


def other_encoders(command: Sequence[str]) -> set[str]:
    """The video encoders beside x264 that it names."""
    program, given = _program(command, ""), options_in(command)
    named = {
        "ffmpeg": ffmpeg_options.codecs(command),
        "HandBrakeCLI": given.get("e", []) + given.get("encoder", []),
        "gstreamer": [word for word in command if word.endswith("enc")],
    }
    return set(filter(OTHER_ENCODER.fullmatch, named.get(program, [program])))


def asks_for_one_thread(command: Sequence[str]) -> bool:
    outputs = " ".join(ffmpeg_options.output_words(command))
    return bool(re.search(r"(?<![_a-z])(?<![a-z]-)threads(?::v)?[ =]1\b", outputs))


def graph_part(command: Sequence[str]) -> str:
    """What ffmpeg's complex filter graph works on, if not both video and audio."""
    kinds = {
        "audio" if ffmpeg_options.is_audio_filter(name) else "video_filters"
        for name in ffmpeg_options.filters(command, ("filter_complex", "lavfi"))
        if name not in ffmpeg_options.PLUMBING
    }
    return kinds.pop() if len(kinds) == 1 else "other" if kinds else "video_filters"


def _program(command: Sequence[str], libraries: str) -> str:
    name = Path(command[0]).name if command else ""
    known = (
        key
        for key, (names, library) in PROGRAMS.items()
        if re.match(names, name, re.I) or (library and library in libraries)
    )
    return next(known, name)


def command_settings(command: Sequence[str], libraries: str = "") -> dict[str, str]:
    """`libraries` is the process's memory map."""
    words = [
        part for word in command for part in (word.split("=", 1) if word[:2] == "--" else [word])
    ]
    given = options_in(words)
    noted = [
        name for name in NOTED if name in given or f"{name}=" in "".join(given.get("x264opts", []))
    ]
    settings = {"program": _program(command, libraries)}
    if settings["program"] == "ffmpeg":
        noted += ffmpeg_options.noted(words)
        settings |= ffmpeg_options.settings(words)
    settings["given_options"] = ",".join(noted)
    if re.search(r"zerolatency|sliced.threads($| |=1)|-thread_type slice", " ".join(words)):
        settings["given_slices"] = "1"
    # With several outputs, nothing tells which encoder an option was for.
    outputs = max(1, words.count("libx264"))
    given.setdefault("x264-params", given.get("encopts") or given.get("x") or [])
    given["x264-params"] += (
        w.partition("=")[2].strip("\"'") for w in words if w.startswith("option-string=")
    )
    given.setdefault("preset", given.get("encoder-preset", []))
    if "-i" in words and any(word.startswith("-threads") for word in words[: words.index("-i")]):
        settings["given_decoder_threads"] = "1"
    for name, option in (("given_params", "x264-params"), ("given_preset", "preset")):
        values = given.get(option, [])[-outputs:] if outputs == 1 else given.get(option, [])
        if len(set(values)) == 1 and len(values) == outputs:
            settings[name] = values[0]
    return {
        key: quote(value, safe="=:,/+", errors="replace")
        for key, value in settings.items()
        if value
    }
