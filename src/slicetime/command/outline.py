"""A command's outline: its shape, with no path or free text, as those may be secret.

A value is kept only if it is known to be a number or one of ffmpeg's or x264's own words. Any
other becomes `HIDDEN`, so what reads an outline cannot take it for something that it understands.
"""

import re
from dataclasses import replace
from pathlib import PurePath

from slicetime.command.encoder import entries_in, option_in
from slicetime.command.ffmpeg import TIME, Ffmpeg, File, Option
from slicetime.command.filter_graph import Filter, graph_of

HIDDEN = "_"
# Stands as the extension of an MP4 in which a seek may not be exact.
UNUSUAL_MP4 = "oddmp4"
NAME = r"[a-z0-9][\w+-]{0,39}"
# The options whose values are kept, with the form that those must have.
KEPT_VALUES = {
    **dict.fromkeys(("ss", "t", "to", "hls_time", "seg_duration", "segment_time"), TIME.pattern),
    **dict.fromkeys(("r", "framerate", "loop", "stream_loop", "frames"), r"-?[\d./]{1,12}"),
    **dict.fromkeys(("c", "f", "pix_fmt", "movflags"), rf"\+?{NAME}"),
    **dict.fromkeys(("threads", "filter_threads", "filter_complex_threads"), r"\d{1,4}|auto"),
    "analyzeduration": r"[\d.]{1,12}[kKM]?",
    "map": r"-?\d{1,3}(:[vVasdt])?(:\d{1,3})?\??",
}
PROTOCOLS = "file pipe fd http https tcp udp rtp rtmp rtmps rtsp rtsps srt rist concat".split()
EXTENSIONS = """mp4 m4v mov mkv webm ts m2ts mts flv avi mxf nut y4m yuv h264 264 m3u8 mpd gif png
    jpg jpeg bmp tif tiff webp mp3 m4a aac wav flac ogg opus srt vtt ass""".split()
# These filters' options are kept if all their words are among the second. None of those stands for
# a time or a frame's number.
SIMPLE_FILTERS = """scale crop pad format fps trim setsar setdar transpose volume aresample
    aformat""".split()
FILTER_WORDS = re.compile(
    r"[\d.]{1,12}(x\d{1,5}|dB)?|(yuvj?4[24][024]p|gray)(1[02]le)?|nv12|rgb24|[io]?[wh]|[xya]|[sd]ar|"
    r"(in|out)_[wh]|width|height|flags|(fast_)?bilinear|bicubic|lanczos|spline|area|neighbor|black|"
    r"force_original_aspect_ratio|decrease|increase|force_divisible_by|trunc|ceil|floor|min|max|"
    r"color|pix_fmts|fps|start|end|duration|c?clock"
)
X264_OPTIONS = """8x8dct annexb aq-mode aq-strength asm aud b-adapt b-bias b-pyramid bff bframes
    bitrate bluray-compat cabac chroma-me chroma-qp-offset chromaloc colormatrix colorprim
    constrained-intra cplxblur cpu-independent cqm crf crf-max dct-decimate deadzone-inter
    deadzone-intra deblock deterministic direct fake-interlaced fast-pskip filler force-cfr fps
    fullrange interlaced intra-refresh ip-factor ipratio keyint keyint-min level level-idc
    lookahead-threads mbtree me me-range merange min-keyint mixed-refs mvrange mvrange-thread
    nal-hrd non-deterministic nr opencl open-gop overscan partitions pass pb-factor pbratio
    pic-struct preset profile psnr psy psy-rd qblur qcomp qp qp-max qp-min qp-step qpmax qpmin
    qpstep range ratetol rc-lookahead ref repeat-headers sar scenecut slice-max-mbs slice-max-size
    slice-min-mbs sliced-threads slices slices-max ssim stitchable subme sync-lookahead tff threads
    transfer trellis tune vbv-bufsize vbv-init vbv-maxrate videoformat weightb weightp""".split()
X264_WORDS = re.compile(
    r"-?[\d.]{1,10}|true|false|yes|no|auto|none|all|infinite|strict|normal|dia|hex|umh|t?esa|"
    r"spatial|temporal|[cv]br|[pbi][48]x[48]|flat|jvt|tv|pc|on|off|undef|bt\d+\w{0,2}(-1[02])?|"
    r"smpte\d+m?|baseline|main|high|zerolatency|film|animation|grain|stillimage|fastdecode|"
    r"(ultra|super|very)?fast(er)?|medium|(very)?slow(er)?|placebo"
)


def outline_of(ffmpeg: Ffmpeg) -> Ffmpeg:
    labels: dict[str, str] = {}

    def options(given: tuple[Option, ...]) -> tuple[Option, ...]:
        return tuple(_option(each, labels) for each in given)

    files = (File(options(f.options), _file_name(f.name), f.is_input) for f in ffmpeg.files)
    return Ffmpeg("ffmpeg", tuple(files), options(ffmpeg.trailing))


def plain_params(params: str) -> tuple[str, bool]:
    """The entries of a string of x264's options that may be kept, and whether those are all."""
    entries = entries_in(params)
    kept = [entry for entry in entries if _is_plain(*option_in(entry))]
    return ":".join(kept), kept == entries


def _is_plain(name: str, value: str) -> bool:
    words = re.split(r"\\?[,:/]", value)
    return name in X264_OPTIONS and all(map(X264_WORDS.fullmatch, words))


def _option(option: Option, labels: dict[str, str]) -> Option:
    name, _, specifier = option.flag.partition(":")
    flag = name if re.fullmatch(f"-/?{NAME}", name, re.ASCII) else f"-{HIDDEN}"
    if specifier:
        is_plain = re.fullmatch(r"[vVasdtg\d:]{1,12}", specifier)
        flag += f":{specifier if is_plain else HIDDEN}"
    return Option(flag, None if option.value is None else _value(option, option.value, labels))


def _value(option: Option, value: str, labels: dict[str, str]) -> str:
    if option.is_in_file:
        return HIDDEN
    if filters := option.filters:
        return graph_of([_filter(each, labels) for each in filters])
    if option.name == "map" and value.startswith("["):
        return f"[{_label(value.strip('[]'), labels)}]"
    form = KEPT_VALUES.get(option.name)
    return value if form and re.fullmatch(form, value, re.ASCII) else HIDDEN


def _filter(given: Filter, labels: dict[str, str]) -> Filter:
    arguments = re.sub(r"\s", "", given.arguments)
    words = filter(None, re.split(r"[-+*/()=:,'\\]", arguments))
    if arguments and not (given.name in SIMPLE_FILTERS and all(map(FILTER_WORDS.fullmatch, words))):
        arguments = HIDDEN
    return replace(
        given,
        text=f"{given.name}={arguments}" if arguments else given.name,
        inputs=tuple(_label(each, labels) for each in given.inputs),
        outputs=tuple(_label(each, labels) for each in given.outputs),
    )


def _label(label: str, labels: dict[str, str]) -> str:
    if label in ("in", "out") or re.fullmatch(KEPT_VALUES["map"], label, re.ASCII):
        return label
    return labels.setdefault(label, f"link{len(labels) + 1}")


def _file_name(name: str) -> str:
    """Its protocol, its extension, and whether it stands for a device or for numbered files."""
    if name == "-":
        return name
    if name.startswith("/dev/"):
        return "/dev/video" if name.startswith("/dev/video") else f"/dev/{HIDDEN}"
    prefix = ""
    if found := re.match(r"([a-zA-Z][\w+]+):", name):
        prefix = f"{found[1] if found[1] in PROTOCOLS else 'other'}://"
    stem = "%d" if not prefix and re.search(r"%\d*d|\*", name) else HIDDEN
    extension = PurePath(name.partition("?")[0] if prefix else name).suffix[1:].lower()
    return f"{prefix}{stem}.{extension}" if extension in EXTENSIONS else prefix + stem
