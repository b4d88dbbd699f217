"""Known causes: a command that hung, and where."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from slicetime.advise.causes.scene import of_the_command
from slicetime.advise.proposal import Proposal, ffmpeg_proposal, x264_proposal
from slicetime.advise.shapes import ANY_COMMAND
from slicetime.command.edit import FileOption, Set
from slicetime.live.stalls import stalls_of
from slicetime.model.activity import BY_TERMINAL, STOPPED, Process, demand_of, main_wait
from slicetime.model.command import Cause, Command
from slicetime.model.diagnosis import Remedy
from slicetime.tracking.run import Run
from slicetime.words import counted
from slicetime.x264.measure.caller import Caller
from slicetime.x264.settings import Setup

# A hang lasts this long, in which the encoder's process wants no more of a CPU than this.
LEAST_US, IDLE = 1_500_000, 0.1
REMEDIES = {
    "write/stderr": "Read {}'s stderr while it runs, or send it to a file or /dev/null",
    "write/pipe": "Keep reading the pipe that {} writes to, and close it when you are done",
    "write/socket": "Check the server that {} sends to",
    "read/socket": "Check the source that {} reads",
    "read/pipe": "Close {}'s input after the last picture, or give ffmpeg -y if it asks to "
    "overwrite",
    **dict.fromkeys((BY_TERMINAL, STOPPED), "Do not let {} use the terminal from the background"),
}
# By protocol, the option that ends a wait for data. Each refuses or ignores the other one.
TIMEOUTS = {"tcp": "rw_timeout", "http": "rw_timeout", "udp": "timeout", "rtsp": "timeout"}
TIMEOUT_US = 5_000_000
READS_THE_NETWORK = replace(ANY_COMMAND, inputs=TIMEOUTS, several_inputs=False)


@of_the_command
def stuck(command: Command, runs: Sequence[Run]) -> Cause | None:
    run = max(runs, key=lambda each: command.span_of(each)[1])
    start_us, end_us = command.pause_after(run)
    explains = "after_last_frame"
    if command.was_killed and end_us - start_us < LEAST_US and run.pipeline.work:
        # The signal may have woken it, to flush the encoder.
        last = stalls_of(run).filter(pl.col("end_us") > start_us - LEAST_US).tail(1)
        if last.height:
            start_us, end_us, explains = last["start_us"][0], last["end_us"][0], "application"
    # The first part may share a reading with the encoding before it.
    settled_us = (start_us + end_us) // 2
    process = command.process_of(run, settled_us, end_us)
    every = command.processes(settled_us, end_us)
    if not process and command.was_killed and demand_of(every) <= IDLE:
        # The encode is over, and a later step hangs.
        process = max(every, key=lambda each: (each.doing["alive"] > 0.5, each.pid), default=None)
    if end_us - start_us < LEAST_US or not process or process.demand > IDLE:
        return None
    wait = _wait_of(process)
    if not (command.was_killed or wait):
        return None
    setup = Setup.of(run.settings)
    doing, remedy = command.describe(settled_us, end_us), _remedy(wait, process, every, setup)
    given, returned = _pictures_and_frames(run, settled_us)
    is_own = setup.recording.pid == str(process.pid)
    if is_own and given > returned and not any(map(main_wait, every)):
        doing = (
            f"every thread of {process.name} sleeps, and x264 holds "
            f"{counted(given - returned, 'picture')} and waits for more"
        )
        remedy = remedy if returned else _hold_none(setup)
    return Cause(
        name="stuck",
        summary=f"it hung for {(end_us - start_us) / 1e6:.1f} s until {_ending(command, run)}, "
        f"while {doing}",
        remedy=remedy,
        time_us=end_us - start_us,
        saves="nothing",
        explains=(explains,),
    )


def way_out(process: Process, every: Sequence[Process]) -> str:
    """What to do about this process, which hangs."""
    wait = _wait_of(process)
    peer = next((each for each in every if each.pid == process.peers.get(wait)), None)
    if peer and wait == "read/pipe" and peer.peers.get(main_wait(peer) or "") == process.pid:
        if main_wait(peer) == "write/pipe":
            return (
                f"Let {peer.name} feed each pipe from a thread of its own, as {process.name} "
                "waits for one while another is full"
            )
        return (
            f"Each waits for the other: close {process.name}'s input, or give ffmpeg -y, as it "
            "may be asking whether to overwrite"
        )
    return REMEDIES.get(wait, "Find what {} waits for, as with strace -f -p").format(process.name)


def _wait_of(process: Process) -> str:
    return next((what for what in REMEDIES if process.doing.get(what, 0) > 0.5), "")


def _remedy(wait: str, process: Process, every: Sequence[Process], setup: Setup) -> Remedy:
    change = way_out(process, every)
    is_our_ffmpeg = setup.recording.program == "ffmpeg" and setup.recording.pid == str(process.pid)
    if is_our_ffmpeg and wait == "read/socket":
        return _time_out(f"{change}, and let it give up when that is silent", setup)
    if is_our_ffmpeg and wait in (BY_TERMINAL, STOPPED):
        return ffmpeg_proposal(
            setup,
            change,
            [Set(FileOption(0, "nostdin"))],
            safe_in=ANY_COMMAND,
            cost="It then takes no keys, such as q.",
            check="With -nostdin it leaves the terminal alone, and takes no keys.",
        )
    return Remedy(change=change)


def _pictures_and_frames(run: Run, until_us: int) -> tuple[int, int]:
    """How many went into x264 and came out of it by then. A sampled run shows neither."""
    if not run.pipeline.work or not Setup.of(run.settings).recording.whole:
        return 0, 0
    given = returned = 0
    for part in run.parts():
        caller, within_us = Caller(part), until_us - part.start_us
        given += int((caller.pictures_us <= within_us).sum()) if caller.marks_pictures else 0
        returned += int((caller.times_of("encode_stop") <= within_us).sum())
    return given, returned


def _hold_none(setup: Setup) -> Proposal:
    """Something waits for x264's first frame before it gives the next picture."""
    return x264_proposal(
        setup,
        "Let x264 give each frame back at once",
        "It compresses less well. Or else let whatever waits for its first frame, such as the "
        f"queue of a tee's other branch, hold over {setup.x264.pictures_held} pictures.",
        {"tune": "zerolatency"},
    )


def _time_out(change: str, setup: Setup) -> Proposal:
    edits = [
        Set(FileOption(place, TIMEOUTS[file.protocol]), TIMEOUT_US)
        for place, file in enumerate(setup.given.ffmpeg.files)
        if file.is_input and file.protocol in TIMEOUTS
    ]
    options = {option.name for option in setup.given.ffmpeg.options}
    return ffmpeg_proposal(
        setup,
        change,
        edits,
        safe_in=READS_THE_NETWORK,
        cost=f"A pause of {TIMEOUT_US / 1e6:g} s then ends the encode.",
        check="Each protocol has a timeout option of its own (see ffmpeg-protocols). Check that "
        "ffmpeg accepts it, and exits when the source stops.",
        # For a listener, a timeout is also the wait for a caller.
        doubt="it listens for its source" if options & {"listen", "rtsp_flags"} else "",
    )


def _ending(command: Command, run: Run) -> str:
    if command.was_killed:
        return "it was killed"
    if command.status is None:
        return "the trace ends"
    return "it was killed or gave up" if _is_unfinished(run) else "it ended"


def _is_unfinished(run: Run) -> bool:
    """Whether a picture went in whose frame never came out."""
    *_, last = run.parts()
    enters = run.pipeline.enters or ()
    calls = last.events.filter(
        pl.col("event").is_in([enters] if isinstance(enters, str) else enters)
    )
    marks = [name for name in ("pts", "pictures") if name in calls]
    ends_with_picture = bool(marks) and calls[marks[0]].tail(1).count() > 0
    return ends_with_picture and (last is not run or calls.height > run.frame_count)
