"""Advice that no simulation can put a number on."""

from collections.abc import Iterator

from slicetime_plugins.x264.figures import Figures
from slicetime_plugins.x264.model import ASLEEP, Model
from slicetime_plugins.x264.setup import Setup
from slicetime_plugins.x264.words import counted

RECORD = "Record the encode to see more: slicetime record -o run.log -- COMMAND."
IN_PARALLEL = (
    "To use the idle CPUs, encode several files or segments at once (see predict's --jobs). "
    "That costs a keyframe at each cut, and does not suit a live stream."
)
# x264 runs 1.5 threads for each CPU. Beyond twice that, threads only add delay and memory.
OVERSUBSCRIBED = 3
WITHOUT_MODEL = {
    "lookahead": "If --b-adapt is 2, use --b-adapt 1 (ffmpeg: -x264-params b-adapt=1). "
    "B-frames are placed a little less well.",
    "threads": "If the machine has more than one CPU, use --threads auto "
    "(ffmpeg: -threads auto, after -i). Each thread adds a frame of latency.",
}


def advice(
    bottleneck: str, figures: Figures, setup: Setup, model: Model | None, *, paced: bool
) -> Iterator[str]:
    if bottleneck == "application":
        yield from _application(figures, paced=paced)
    elif model is None and bottleneck in WITHOUT_MODEL:
        yield WITHOUT_MODEL[bottleneck]
    elif bottleneck == "cpu" and not (model and model.recorded.machine.rivals):
        more = "a higher CPU quota" if setup.under_quota else "more CPUs"
        if setup.has_two_passes:
            yield "A faster preset must be given to both passes."
        yield f"At these settings only {more} will help: see 'slicetime predict --cpus N'."
    elif bottleneck in ("references", "serial", "workers") and model and not model.machine_is_full:
        yield IN_PARALLEL
    if setup.settings.get("probe") == "calls":
        yield "Only this x264's calls could be traced. Record a stock build to see its threads."
    elif figures.application_on_cpu is None:
        yield RECORD
    yield from _oversubscription(setup)


def _application(figures: Figures, *, paced: bool) -> Iterator[str]:
    if paced:
        yield (
            "Nothing needs to change for a live source. To encode a file at full speed, "
            "take away the pacing (ffmpeg: -re)."
        )
    elif figures.application_on_cpu is None:
        yield "Speed up the input, decoding or filters, unless the source is live."
    elif (figures.application_cpu or 0) >= max(ASLEEP, figures.shares["application"] / 2):
        yield "Make decoding and filters cheaper: drop or lighten a filter, or scale down first."
    else:
        yield (
            "The application sleeps between calls. Speed up what it waits for: the disk, "
            "the network, the program that feeds it, or the one that reads its output."
        )


def _oversubscription(setup: Setup) -> Iterator[str]:
    threads, capacity = setup.threads, setup.capacity
    if threads and capacity and threads > OVERSUBSCRIBED * max(1, capacity):
        limit, fitting = (
            counted(capacity, "CPU"),
            max(1, int(capacity * (1 if setup.sliced else 1.5))),
        )
        if setup.under_quota:
            limit = f"the container's quota of {limit}, which x264 does not see"
        yield (
            f"{threads} threads are far too many for {limit}. Use --threads {fitting} (ffmpeg: "
            f"-threads {fitting}): it saves memory and latency, and costs no quality."
        )
