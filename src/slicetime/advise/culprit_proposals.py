"""What to do about the work that a profile names."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from slicetime.advise.application_proposals import (
    DELIVER_THE_FORMAT,
    GENERAL,
    QUICK_SCALING,
    more_decoder_threads,
    quicker_scaling,
)
from slicetime.advise.case import Case
from slicetime.advise.culprits import Culprit
from slicetime.advise.proposal import ffmpeg_proposal
from slicetime.advise.shapes import ANY_COMMAND
from slicetime.command.edit import FileOption, Remove
from slicetime.command.filter_graph import DEINTERLACERS, RESIZERS
from slicetime.command.outline import HIDDEN
from slicetime.model.cpu_profile import AUDIO, TOP_LEVEL, Use, area_in
from slicetime.model.diagnosis import Remedy
from slicetime.words import listed
from slicetime.x264.given import Given
from slicetime.x264.settings import SPARE

STILL_DECODERS = ("png", "mjpeg", "bmp", "tiff", "webp")
FILTER_THREADS = ("filter_threads", "filter_complex_threads")
# A filter's pictures are clearly larger or more than x264's from this ratio.
LARGER = 1.5
# Few sources are as slow as this.
LOW_FPS = 20
MOST_REMEDIES = 3
# Of its culprit's time, where a change cannot save it all. Bilinear takes 0.4 of Lanczos or more.
MOST_SAVED = {QUICK_SCALING: 0.6}
# In a change, it stands for all the culprits that have this remedy.
THEM = "{}"
KEEP_THE_FORMAT = Remedy(
    change="Keep to one pixel format from the source to x264, as far as the filters allow",
    cost="With -v verbose, ffmpeg says between which filters it converts.",
)
LIGHTEN_THE_OTHER = Remedy(
    change=f"Lighten the settings of {THEM}, or give it a command of its own",
    cost="That output then changes, or the input is decoded twice.",
)


def culprit_remedies(case: Case, most_gain: float | None) -> Iterator[Remedy]:
    """Each with the gain of all that it could save of that work, and never over `most_gain`."""
    # The CPUs that set the pace: all that it gets if they are full, and else one thread's at most.
    width = min(1, sum(each.cpus for each in case.suspects.outside))
    if case.bottleneck == "cpu":
        width = sum(each.cpus for each in case.suspects.every)
    alike: dict[str, tuple[Remedy, list[Culprit]]] = {}
    for culprit in case.culprits:
        if remedy := _remedy_for(culprit, case):
            alike.setdefault(remedy.change, (remedy, []))[1].append(culprit)
    for remedy, culprits in list(alike.values())[:MOST_REMEDIES]:
        saved = MOST_SAVED.get(remedy.change, 1) * sum(each.cpus for each in culprits) / width
        saved = min(0.99, saved)
        yield replace(
            remedy,
            change=remedy.change.replace(THEM, listed([each.words for each in culprits])),
            gain_at_most=min(saved / (1 - saved), most_gain or math.inf),
        )


def _remedy_for(culprit: Culprit, case: Case) -> Remedy | None:
    use, given = culprit.uses[0], case.setup.given
    is_one_still = any("%" not in given.ffmpeg.files[at].name for at in given.looped_inputs)
    if use.detail == AUDIO:
        return _for_sound(use, given)
    match use.kind:
        case "filter":
            return _for_filter(culprit, case)
        case "decoder" if use.name in STILL_DECODERS and is_one_still:
            return Remedy(
                change="Decode the still picture once, and not for every frame",
                cost="Take out its -loop 1. overlay repeats it by itself, without shortest=1; "
                "elsewhere put loop=-1:1 after its filters. Check the output's length.",
            )
        case "decoder" if given.inputs_with_few_threads:
            return more_decoder_threads(case.setup)
        case "decoder":
            change = f"Decode {use.name} in hardware, or start from a lighter source"
            # Few can, and every job must decode.
            return (
                replace(GENERAL["decode"], change=change) if culprit == case.culprits[0] else None
            )
        case "encoder":
            return LIGHTEN_THE_OTHER
        case "library" if _is_an_encoders(use, case):
            return LIGHTEN_THE_OTHER
        case "python":
            name = "the script's top level" if use.name == TOP_LEVEL else use.name
            instead = f"Speed up {use.detail} of {name}" if use.detail else f"Speed up {name}"
            if "." in use.detail:
                instead = f"Do without {use.detail} in {name}"
            return Remedy(change=f"{instead}, or run it in several processes")
        case "library" if case.setup.recording.program == "HandBrakeCLI" and use.name[:3] != "lib":
            return Remedy(
                change=f"Turn off the filter behind {THEM}, or give it a lighter preset",
                cost="That changes the picture. A --preset can turn filters on unasked.",
            )
        case "library" if use.name == "libswscale":
            return replace(DELIVER_THE_FORMAT, change=f"{DELIVER_THE_FORMAT.change}, and its size")
        case "library" if case.setup.recording.program == "ffmpeg":
            return None  # No option of ffmpeg's reaches a library by its name.
    return Remedy(change=f"Give {THEM} less to do, or run several jobs at once")


def _is_an_encoders(library: Use, case: Case) -> bool:
    """An encoder's own threads show only its library, as libvpx for libvpx-vp9."""
    uses = (each.uses[0] for each in case.suspects.outside)
    names = (use.name.partition("-")[0] for use in uses if use.kind == "encoder")
    return any(library.name.lower().startswith(name) for name in names)


def _for_sound(use: Use, given: Given) -> Remedy | None:
    options = {option.name for option in given.ffmpeg.options}
    if any(each.name == "loudnorm" for each in given.ffmpeg.all_filters) and "ar" not in options:
        return Remedy(
            change="Give the output its sample rate, such as -ar 48000",
            cost="Without it, loudnorm leaves the sound at up to 192 kHz.",
        )
    change = f"Lighten {THEM}, or make the audio in a second command beside this one"
    return None if use.is_inserted else replace(GENERAL["audio"], change=change)


def _for_filter(culprit: Culprit, case: Case) -> Remedy:
    use, setup = culprit.uses[0], case.setup
    name = use.plain_name
    if use.is_inserted:
        return DELIVER_THE_FORMAT if setup.only_converts else KEEP_THE_FORMAT
    if wasted := _more_filter_threads(case) or _filter_once(name, case):
        return wasted
    if name not in DEINTERLACERS and (dropping := _drop_first(case)):
        return dropping
    if name == "scale" and (quicker := quicker_scaling(setup)):
        return quicker
    if name in DEINTERLACERS:
        return Remedy(
            change=f"Leave out {name} unless the source is interlaced",
            cost="ffmpeg's idet filter tells whether it is. If so, keep it before any scaling.",
        )
    is_only_resizing = name in RESIZERS and not culprit.uses[1:]
    width, height = case.largest_size
    # Another output may need the large pictures.
    is_all_for_x264 = all(video.is_x264 for video in setup.given.ffmpeg.videos)
    if (
        not is_only_resizing
        and is_all_for_x264
        and area_in(use.detail) >= LARGER * width * height > 0
    ):
        return Remedy(
            change=f"Scale down or crop before {THEM}, from {use.detail} to {width}x{height}",
            cost="The pictures change a little, and sizes and places in pixels must be scaled too.",
        )
    return Remedy(
        change=f"Drop or lighten {THEM}, or run several parts of the video at once",
        cost="The first changes the picture, and the second adds a keyframe at each cut.",
    )


def _more_filter_threads(case: Case) -> Remedy | None:
    capacity, files = case.setup.machine.capacity or 1, case.setup.given.ffmpeg.files
    edits = [
        Remove(FileOption(place, name))
        for place, file in enumerate(files)
        for name in FILTER_THREADS
        if file.value(name) == "1"
    ]
    if not edits or (case.figures.process_cpu or 0) >= (1 - SPARE) * capacity:
        return None
    return ffmpeg_proposal(
        case.setup,
        "Let the filters use several threads",
        edits,
        safe_in=ANY_COMMAND,
        cost="Some filters can use only one.",
        check="Take out -filter_threads and -filter_complex_threads.",
    )


def _drop_first(case: Case) -> Remedy | None:
    """An output's -r drops pictures only after all the filters have worked on them."""
    given, counts = case.setup.given, case.setup.recording
    rates = set(given.output_values("r"))
    # With under two decoded pictures, a filter makes them.
    drops_none = 1 < counts.app_decoded < LARGER * counts.app_pictures
    if len(rates) != 1 or drops_none or "fps" in given.filter_names:
        return None
    if not counts.app_decoded and (case.setup.x264.fps or math.inf) > LOW_FPS:
        return None
    return Remedy(
        change=f"Give {THEM} only the pictures that -r keeps, with fps={rates.pop()} before",
        cost="It gains only if they get more now. Keep a deinterlacer first.",
    )


def _filter_once(name: str, case: Case) -> Remedy | None:
    graphs = Counter(case.setup.given.output_values("filter"))
    if not any(n > 1 and HIDDEN not in graph and name in graph for graph, n in graphs.items()):
        return None
    return Remedy(
        change=f"Run {THEM} once for all outputs, in a -filter_complex that ends in split",
        cost="Each output then needs a -map for its video and its audio.",
    )
