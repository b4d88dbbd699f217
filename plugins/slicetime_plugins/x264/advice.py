"""What to change, given the verdict and the settings in effect, and what each change costs."""

from collections.abc import Iterator

from slicetime_plugins.x264 import verdict
from slicetime_plugins.x264.evidence import cpus
from slicetime_plugins.x264.measures import Measures
from slicetime_plugins.x264.setup import Setup

RECORD = "Record the encode to see more: slicetime record -o run.log -- COMMAND."
NO_MORE_THREADS = "More encoder threads will not help."
IN_PARALLEL = (
    "To use the idle CPUs, encode several files or segments at once. "
    "That costs a keyframe at each cut, and does not suit a live stream."
)
# x264 allows no more.
MAX_LOOKAHEAD_THREADS = 16


def advice(bottleneck: verdict.Bottleneck, m: Measures, setup: Setup) -> Iterator[str]:
    remedies = {
        "cpu": _cpu,
        "application": _application,
        "lookahead": _lookahead,
        "references": _references,
        "threads": _threads,
        "serial": _serial,
    }
    if bottleneck in remedies:
        yield from remedies[bottleneck](m, setup)
    elif setup.settings.get("probe") != "calls":
        yield RECORD
    else:
        yield "Only this x264's calls could be traced. Record a stock build to see its threads."
    yield from _oversubscription(setup)


def _option(name: str, value: object) -> str:
    in_ffmpeg = (
        f"-{name} {value}" if name in ("preset", "threads") else f"-x264-params {name}={value}"
    )
    return f"--{name} {value} (ffmpeg: {in_ffmpeg})"


def _cpu(m: Measures, setup: Setup) -> Iterator[str]:
    if not verdict.is_saturated(m, setup) and verdict.is_starved(m, setup):
        yield "Stop or move the other work on these CPUs. That costs the encode nothing."
    if preset := setup.faster_preset:
        yield f"Do less work with {_option('preset', preset)}. Equal quality takes more bits."
    else:
        yield "Encode fewer pixels or frames (ffmpeg: -vf scale or -r), at that cost in detail."
    more = "a higher CPU quota" if setup.under_quota else "more CPUs"
    yield f"{NO_MORE_THREADS} At these settings, only {more} will."


def _application(m: Measures, setup: Setup) -> Iterator[str]:
    if verdict.keeps_pace(m, setup.number("fps")):
        yield (
            "Nothing needs to change for a live source. To encode a file at full speed, "
            "take away the pacing (ffmpeg: -re)."
        )
    elif m.application_on_cpu is None:
        yield f"Speed up the input, decoding or filters, unless the source is live. {RECORD}"
    elif m.other_encoders and m.application_on_cpu < verdict.SPARE:
        yield "This encoder probably waits for another in its process. See that one's verdict."
    elif (verdict.application_cpu(m) or 0) >= verdict.MAJORITY * m.shares["application"]:
        yield (
            "Make decoding and filters cheaper: drop or lighten a filter, or scale down before it. "
            "That changes the picture."
        )
        if not verdict.is_saturated(m, setup):
            yield (
                "Or spread them over the idle CPUs, at no cost in quality: -filter_threads N and, "
                "before -i, -threads N in ffmpeg; or filter parts of the input in parallel."
            )
    else:
        yield (
            "The application sleeps between calls. Speed up what it waits for: the disk, "
            "the network, the program that feeds it, or the one that reads its output."
        )
    yield NO_MORE_THREADS


def _lookahead(m: Measures, setup: Setup) -> Iterator[str]:
    b_adapt, b_frames = setup.count("b_adapt"), setup.count("bframes")
    if b_adapt == 2 or not setup.settings:
        condition = "Use" if b_adapt else "If --b-adapt is 2, use"
        yield f"{condition} {_option('b-adapt', 1)}. B-frames are placed a little less well."
    if (b_frames or 0) > 3:
        yield f"Use {_option('bframes', 3)}. Still or animated scenes will need a few more bits."
    helpers = min(MAX_LOOKAHEAD_THREADS, int(setup.capacity or 1))
    if not setup.sliced and helpers > (setup.count("lookahead_threads") or helpers):
        yield (
            f"Share the lookahead's work with {_option('lookahead-threads', helpers)}. "
            "Its estimates get slightly coarser."
        )
    if (depth := setup.count("rc_lookahead") or 0) > 20:
        yield (
            f"Look less far ahead with {_option('rc-lookahead', depth // 2)}. "
            "That also cuts latency, and costs some compression."
        )
    if setup.count("lookahead_thread") == 0 and not setup.sliced and setup.count("mbtree"):
        yield (
            f"Give the lookahead its own thread with {_option('sync-lookahead', 4)}. "
            "It adds that many frames of latency, and has no effect in a second pass."
        )
    if setup.sliced:
        yield _frame_threads_instead()
    yield NO_MORE_THREADS if setup.settings else f"{NO_MORE_THREADS} {RECORD}"


def _references(m: Measures, setup: Setup) -> Iterator[str]:
    if setup.count("bframes") == 0:
        yield (
            f"Allow B-frames with {_option('bframes', 3)}: nothing waits for most of them. "
            "They add three frames of latency."
        )
    if (setup.macroblock_rows or 0) // 4 >= max(2, setup.capacity or 2):
        yield (
            "Split each frame with --sliced-threads (ffmpeg: -x264-params sliced-threads=1). "
            "Slices need more bits, and can miss a bitrate target with a small VBV buffer."
        )
    yield IN_PARALLEL
    yield f"{NO_MORE_THREADS} They would wait for the same references."


def _threads(m: Measures, setup: Setup) -> Iterator[str]:
    threads, fitting = setup.threads or 1, setup.fitting_threads
    if threads >= setup.most_threads:
        yield f"At this picture height x264 has no use for more threads. {IN_PARALLEL}"
        return
    wanted = min(setup.most_threads, max(fitting, threads + 1)) if fitting else "auto"
    cost = (
        "Each slice needs a few more bits."
        if setup.sliced
        else "Each thread adds a frame of latency, and hardly affects quality."
    )
    condition = "Use" if fitting else "If the machine has more than one CPU, use"
    yield f"{condition} --threads {wanted} (ffmpeg: -threads {wanted}, after -i). {cost}"


def _serial(m: Measures, setup: Setup) -> Iterator[str]:
    yield (
        "The caller copies each picture and runs rate control. Give it less to do: a smaller "
        f"picture, or {_option('aq-mode', 0)}, which costs quality in flat areas."
        if setup.count("aq") != 0
        else "The caller copies each picture. Only a smaller picture makes that cheaper."
    )
    if setup.sliced:
        yield _frame_threads_instead()
    yield IN_PARALLEL
    yield NO_MORE_THREADS


def _frame_threads_instead() -> str:
    return (
        "Let workers run meanwhile with --no-sliced-threads (ffmpeg: -x264-params "
        "sliced-threads=0). Each thread then adds a frame of latency."
    )


def _oversubscription(setup: Setup) -> Iterator[str]:
    threads, capacity, fitting = setup.threads, setup.capacity, setup.fitting_threads
    if threads and capacity and threads > verdict.OVERSUBSCRIBED * max(1, capacity):
        limit = cpus(capacity)
        if setup.under_quota:
            limit = f"the container's quota of {limit}, which x264 does not see"
        yield (
            f"{threads} threads are far too many for {limit}. Use {_option('threads', fitting)}: "
            "it saves memory and latency, and costs no quality."
        )
