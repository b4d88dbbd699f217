"""What to know or to try next. A change to the command is a proposal, and never a note."""

from collections.abc import Iterator

from slicetime.advise.case import Case
from slicetime.advise.live import live_notes
from slicetime.advise.simulated_proposals import MAKE_ROOM
from slicetime.words import counted
from slicetime.x264.measure.thread_use import ASLEEP
from slicetime.x264.settings import Setup

RECORD = "Record the encode to see more: slicetime record -o run.log -- COMMAND."
TUNE = (
    "To measure what lighter settings gain and cost on your own video, and get the finished "
    "command, run: slicetime tune -- COMMAND."
)
TUNE_THE_GRAPH = "To have such edits tried, and their output checked: slicetime tune -- COMMAND."
NO_PROFILE = (
    "This recording has no profile, so it cannot name the slow filter, codec or function. "
    "'slicetime record' takes one of a command that it starts, and with --pid --profile."
)
TOO_SHORT = "This encode is too short for the profile to be sure of a name. Record a longer one."
# With this share of the CPU time unnamed, the names that a verdict gives may miss the culprit.
MUCH_UNNAMED = 0.25
IN_PARALLEL = (
    "To use the idle CPUs, encode several files or segments at once (see predict's --jobs). "
    "That costs a keyframe at each cut."
)
FLUSH = (
    "At the end of the input, call the encoder without a picture until it has no frame left. "
    "With --tune zerolatency it holds none."
)
LOST_OUTPUT = (
    "slicetime cannot see whether each of tee's outputs arrived. With onfail=ignore, only "
    "a line with 'Slave muxer' in ffmpeg's log tells of a lost one."
)
CLOSED_SOURCE = (
    "slicetime cannot tell a source that closes early from one that has finished. Check the "
    "output's length."
)
CAN_CLOSE = ("pipe", "tcp", "http", "https", "rtmp", "rtmps", "rtsp", "rtsps", "srt")
# x264 runs 1.5 threads for each CPU. Beyond twice that, threads only add delay and memory.
OVERSUBSCRIBED = 3
# Without the options in effect, no edit can be proposed.
USUAL_REASONS = {
    "lookahead": "The usual reason is --b-adapt 2, which is far slower than --b-adapt 1.",
    "references": "B-frames let more frames run at once, as do several encodes.",
    "threads": "Unless it is told otherwise, x264 runs 1.5 threads for each CPU.",
    "cpu": "It needs more CPUs, or a faster preset.",
}


def notes_on(case: Case, *, is_late: bool = False) -> Iterator[str]:
    if case.held_by:
        yield f"Speed up run {case.held_by}. Nothing here needs to change."
        return
    if case.idles and case.live and (case.live.failures or is_late):
        yield from live_notes(case.live)
        return
    yield from _on_blind_spots(case)
    yield from _on_delivery(case)
    if case.bottleneck == "application":
        if not case.cause_of("application"):
            yield from _on_application(case)
    elif not (case.cause_of("encoder") or case.cause_of("cpu")):
        yield from _on_encoder(case)
    yield from _on_tuning(case)
    yield from _on_setup(case)


def _on_blind_spots(case: Case) -> Iterator[str]:
    setup = case.setup
    if setup.recording.probe == "calls":
        yield "Only this x264's calls could be traced. Record a stock build to see its threads."
    elif case.figures.application_on_cpu is None:
        yield RECORD
    if case.bottleneck != "application" or case.is_paced or case.cause_of("application"):
        return
    unnamed = [each for each in case.suspects.every if each.uses[0].kind == "unknown"]
    if _computes(case) and not case.suspects.every:
        yield TOO_SHORT if case.suspects.is_too_short or case.suspects.is_unclear else NO_PROFILE
    elif _computes(case) and unnamed and unnamed[0].share >= MUCH_UNNAMED:
        why = unnamed[0].uses[0].detail
        yield f"{unnamed[0].share:.0%} of the CPU time could not be named{': ' * bool(why)}{why}."


def _on_delivery(case: Case) -> list[str]:
    """How this live stream could fail without a sign in its encoder or its exit status."""
    ffmpeg, notes = case.setup.given.ffmpeg, []
    if any(output.format == "tee" for output in ffmpeg.outputs):
        notes.append(LOST_OUTPUT)
    if any(source.name == "-" or source.protocol in CAN_CLOSE for source in ffmpeg.inputs):
        notes.append(CLOSED_SOURCE)
    return notes if case.live else []


def _computes(case: Case) -> bool:
    """Whether the application works, and does not sleep, while x264 waits for it."""
    waiting = case.figures.application_share
    return (case.figures.application_cpu or 0) >= max(ASLEEP, waiting / 2)


def _on_encoder(case: Case) -> Iterator[str]:
    bottleneck, model, machine = case.bottleneck, case.model, case.setup.machine
    if model is None:
        if bottleneck == "cpu" and machine.is_crowded and machine.rival in MAKE_ROOM:
            yield f"{MAKE_ROOM[machine.rival]}."
        elif bottleneck in USUAL_REASONS and not case.setup.x264.are_known:
            yield USUAL_REASONS[bottleneck]
    elif bottleneck == "cpu":
        if not model.recorded.machine.rivals:
            if case.setup.has_two_passes:
                yield "A faster preset must be given to both passes."
            more = "a higher CPU quota" if machine.under_quota else "more CPUs"
            yield f"To see what {more} would gain, run: slicetime predict --cpus N."
    elif not model.machine_is_full:
        if bottleneck in ("references", "serial", "workers") and not case.live:
            yield IN_PARALLEL
    elif machine.is_crowded:
        yield f"The remaining CPUs are taken by {machine.rival}, so more threads will not help."


def _on_application(case: Case) -> Iterator[str]:
    figures = case.figures
    if case.is_paced:
        # That is a word on the whole command, which any cause would contradict.
        is_failing = case.live and case.live.failures
        if not (case.causes or case.copy or is_failing or _on_delivery(case)):
            yield (
                "Nothing needs to change for a live source. To encode a file at full speed, "
                "take away the pacing (ffmpeg: -re)."
            )
    elif case.culprits or (case.split and case.split.largest != "other"):
        return
    elif figures.application_on_cpu is None:
        yield "Speed up the input, decoding or filters, unless the source is live."
    elif not (_computes(case) or figures.other_encoders):
        yield (
            "The application sleeps between calls. Unless a live source sets the pace, speed up "
            "what it waits for: the disk, the network, or a program at either end of a pipe."
        )


def _on_tuning(case: Case) -> Iterator[str]:
    is_in_x264 = case.bottleneck in ("cpu", "lookahead", "references", "workers")
    if case.is_paced or not _is_tunable(case):
        return
    is_in_graph = any(each.uses[0].kind == "filter" for each in case.culprits)
    if is_in_graph and not case.cause_of("application"):
        yield TUNE_THE_GRAPH
    elif is_in_x264 and not case.cause_of("encoder"):
        yield TUNE


def _is_tunable(case: Case) -> bool:
    """The recorder asks `tune`'s own rules. Without their answer, only a plain encode counts."""
    setup = case.setup
    if setup.given.is_tunable is not None:
        return setup.given.is_tunable
    is_plain = not (case.causes or case.figures.other_encoders or setup.has_two_passes)
    return is_plain and setup.recording.program in ("ffmpeg", "x264", "")


def _on_setup(case: Case) -> Iterator[str]:
    setup = case.setup
    if setup.x264.sliced_threads and setup.recording.program == "pyav" and not case.culprits:
        yield (
            'PyAV asks for sliced threads unless thread_type is "FRAME". '
            "Frame threads are faster, and compress better."
        )
    if setup.recording.program == "gstreamer" and setup.x264.rc_lookahead >= 40:
        yield (
            "By default x264enc holds about 1.5 s of video, which can fill the queues of other "
            "branches and stall the pipeline. With tune=zerolatency it holds none."
        )
    yield from _on_oversubscription(setup)


def _on_oversubscription(setup: Setup) -> Iterator[str]:
    threads, capacity = setup.x264.threads, setup.machine.capacity
    if threads and capacity and threads > OVERSUBSCRIBED * max(1, capacity):
        limit = counted(capacity, "CPU")
        if setup.machine.under_quota:
            limit = f"the container's quota of {limit}, which x264 does not see"
        fitting = max(1, int(capacity * (1 if setup.x264.sliced_threads else 1.5)))
        yield (
            f"{threads} threads are far too many for {limit}. With {fitting} it would need less "
            "memory and have less latency, at the same quality."
        )
