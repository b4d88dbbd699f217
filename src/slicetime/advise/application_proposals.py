"""What to do when x264 waits for the application."""

from slicetime.advise.proposal import Proposal, ffmpeg_proposal
from slicetime.advise.shapes import ANY_COMMAND
from slicetime.command.edit import FileOption, FilterOption, Remove, Set
from slicetime.command.filter_graph import NO_WORK
from slicetime.model.diagnosis import Remedy
from slicetime.x264.measure.application_time import Split
from slicetime.x264.settings import Setup

FREE = "That costs the encode nothing."
QUICK_SCALING = "Scale the quick way"
DELIVER_THE_FORMAT = Remedy(
    change="Have the source deliver the encoder's pixel format, such as yuv420p or nv12", cost=FREE
)
GENERAL = {
    "audio": Remedy(
        change="Lighten the audio's filters or codec, or make the audio in a second command that "
        "runs beside this one",
        cost="The two must then be muxed: check their sync and length.",
    ),
    "video_filters": Remedy(
        change="Drop or lighten the slow video filter, or scale down before it",
        cost="That changes the picture.",
    ),
    "decode": Remedy(
        change="Decode in hardware, or from a format that is cheaper to decode",
        cost="The first needs a GPU, and the second another source.",
    ),
    "read": Remedy(
        change="Speed up the input: the disk, the network or the program that feeds it", cost=FREE
    ),
    "write": Remedy(
        change="Unblock the output: write to a local disk, or speed up what reads it", cost=FREE
    ),
}


def application_remedy(split: Split, setup: Setup) -> Remedy | None:
    """For the largest part of the wait, where no profile names the work."""
    part, given = split.largest, setup.given
    if part == "video_filters" and setup.only_converts:
        return DELIVER_THE_FORMAT
    if part == "video_filters" and given.filter_names - set(NO_WORK) == {"scale"}:
        return quicker_scaling(setup) or GENERAL[part]
    if part == "video_filters" and given.output_has("s") and not given.filter_names:
        return None
    if part == "decode" and given.inputs_with_few_threads:
        return more_decoder_threads(setup)
    return GENERAL.get(part)


def quicker_scaling(setup: Setup) -> Proposal | None:
    edits = [
        Set(FilterOption(place, "flags"), "bilinear")
        for place, each in enumerate(setup.given.ffmpeg.all_filters)
        if each.name == "scale"
        and not any(way in each.arguments for way in ("bilinear", "neighbor"))
    ]
    if not edits:
        return None
    return ffmpeg_proposal(
        setup,
        QUICK_SCALING,
        edits,
        safe_in=ANY_COMMAND,
        cost="The pictures get a little softer.",
        check="With flags=bilinear in a scale filter, its pictures get a little softer: look at "
        "each output.",
    )


def more_decoder_threads(setup: Setup) -> Proposal:
    return ffmpeg_proposal(
        setup,
        "Give the decoder more threads",
        [Remove(FileOption(file, "threads")) for file in setup.given.inputs_with_few_threads],
        safe_in=ANY_COMMAND,
        cost="It needs more memory, and some formats cannot use them.",
        check="The -threads before -i limits them. Without it, check that there is enough memory.",
    )
