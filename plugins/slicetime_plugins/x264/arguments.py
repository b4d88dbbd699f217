"""x264's options, in the syntax of each program that uses it."""

from collections.abc import Mapping

from slicetime_plugins.x264.setup import Setup

Options = Mapping[str, object]

FFMPEG_OPTIONS = {
    "threads": "-threads",
    "preset": "-preset",
    "bframes": "-bf",
    "rc-lookahead": "-rc-lookahead",
}


def arguments_for(options: Options, setup: Setup) -> dict[str, list[str] | None]:
    return {"x264": _for_x264(options), "ffmpeg": _for_ffmpeg(options, setup)}


def _for_x264(options: Options) -> list[str]:
    words = []
    for name, value in options.items():
        is_switch = isinstance(value, bool)
        words += [f"--{'' if value else 'no-'}{name}"] if is_switch else [f"--{name}", str(value)]
    return words


def _for_ffmpeg(options: Options, setup: Setup) -> list[str]:
    """ffmpeg keeps only the last `-x264-params`, and applies it after its own options."""
    words, params = [], {}
    for name, value in options.items():
        overridden = name in setup.given_params or setup.was_given("x264opts")
        if name == "preset" or (name in FFMPEG_OPTIONS and not overridden):
            words += [FFMPEG_OPTIONS[name], str(value)]
        else:
            params[name] = value
    return words + (["-x264-params", _joined(setup.given_params | params)] if params else [])


def _joined(options: Options) -> str:
    return ":".join(f"{name}={int(v) if isinstance(v, bool) else v}" for name, v in options.items())
