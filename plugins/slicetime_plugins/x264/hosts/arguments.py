"""x264's options, in the syntax of each program that uses it."""

from collections.abc import Mapping

from slicetime import Remedy
from slicetime_plugins.x264.trace.settings import Setup

Options = Mapping[str, object]

FFMPEG_OPTIONS = {
    "threads": "-threads",
    "preset": "-preset",
    "bframes": "-bf",
    "keyint": "-g",
    "rc-lookahead": "-rc-lookahead",
}


GSTREAMER_PROPERTIES = {"preset": "speed-preset"} | {
    name: name
    for name in ("threads", "sliced-threads", "bframes", "rc-lookahead", "sync-lookahead")
}


def arguments_for(options: Options, setup: Setup) -> dict[str, list[str] | None]:
    """For the recorded program first, and always for x264 and ffmpeg."""
    writers = {
        "x264": _for_x264,
        "ffmpeg": _for_ffmpeg,
        "HandBrakeCLI": _for_handbrake,
        "gstreamer": _for_gstreamer,
        "pyav": _for_pyav,
    }
    names = [setup.recording.program, "x264", "ffmpeg"]
    return {name: writers[name](options, setup) for name in names if name in writers}


def ffmpeg_remedy(change: str, cost: str, *words: str) -> Remedy:
    """For a change that is no option of x264's."""
    return Remedy(change=change, cost=cost, arguments={"x264": None, "ffmpeg": list(words) or None})


def _for_x264(options: Options, _: Setup) -> list[str]:
    words = []
    for name, value in options.items():
        is_switch = isinstance(value, bool)
        words += [f"--{'' if value else 'no-'}{name}"] if is_switch else [f"--{name}", str(value)]
    return words


def _for_ffmpeg(options: Options, setup: Setup) -> list[str]:
    """ffmpeg keeps only the last `-x264-params`, and applies it after its own options."""
    words, params = [], {}
    for name, value in options.items():
        overridden = name in setup.given.x264_params or setup.given.has("x264opts")
        if name == "preset" or (name in FFMPEG_OPTIONS and not overridden):
            words += [FFMPEG_OPTIONS[name], str(value)]
        else:
            params[name] = value
    return words + (["-x264-params", _joined(setup.given.x264_params | params)] if params else [])


def _for_handbrake(options: Options, setup: Setup) -> list[str]:
    rest = {name: value for name, value in options.items() if name != "preset"}
    words = ["--encoder-preset", str(options["preset"])] if "preset" in options else []
    return words + (["--encopts", _joined(setup.given.x264_params | rest)] if rest else [])


def _for_gstreamer(options: Options, setup: Setup) -> list[str]:
    """Properties of `x264enc`. It applies `option-string` last."""
    own = [
        name
        for name in options
        if name in GSTREAMER_PROPERTIES and name not in setup.given.x264_params
    ]
    rest = {name: value for name, value in options.items() if name not in own}
    words = [f"{GSTREAMER_PROPERTIES[name]}={str(options[name]).lower()}" for name in own]
    return words + ([f"option-string={_joined(setup.given.x264_params | rest)}"] if rest else [])


def _for_pyav(options: Options, _: Setup) -> list[str]:
    """Statements about the stream, to go before its first frame."""
    rest, statements = dict(options), []
    if "sliced-threads" in rest:
        kind = "SLICE" if rest.pop("sliced-threads") else "FRAME"
        statements.append(f'stream.codec_context.thread_type = "{kind}"')
    if "threads" in rest:
        statements.append(f"stream.codec_context.thread_count = {rest.pop('threads')}")
    if "preset" in rest:
        statements.append(f'stream.codec_context.options["preset"] = "{rest.pop("preset")}"')
    if rest:
        statements.append(f'stream.codec_context.options["x264-params"] = "{_joined(rest)}"')
    return statements


def _joined(options: Options) -> str:
    return ":".join(f"{name}={int(v) if isinstance(v, bool) else v}" for name, v in options.items())
