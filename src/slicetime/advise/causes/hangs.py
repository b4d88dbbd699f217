"""Known causes: a command that hung, and where."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from slicetime.advise.causes.scene import Scene, of_a_run, of_the_command
from slicetime.advise.proposal import Proposal, ffmpeg_proposal, x264_proposal
from slicetime.advise.shapes import ANY_COMMAND
from slicetime.command.edit import FileOption, Set
from slicetime.live.stalls import stalls_of
from slicetime.model.activity import BY_TERMINAL, STOPPED, Process, demand_of, main_wait
from slicetime.model.command import PAUSED, Cause, Command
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
    "read/pipe": "Check what feeds {}, and close its input after the last picture",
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
    # A sampled run goes on through the hang, as a wait for its application.
    is_within = run.start_us + run.wall_us > (start_us + end_us) // 2
    explains = ("after_last_frame", "application") if is_within else ("after_last_frame",)
    if command.was_killed and end_us - start_us < LEAST_US and run.pipeline.work:
        # The signal may have woken it, to flush the encoder.
        last = stalls_of(run).filter(pl.col("end_us") > start_us - LEAST_US).tail(1)
        if last.height:
            start_us, end_us, explains = last["start_us"][0], last["end_us"][0], ("application",)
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
        explains=explains,
        # The other runs' waits have their own reasons.
        run=run if "application" in explains else None,
    )


@of_a_run
def paused(scene: Scene) -> Cause | None:
    """A live stream's pauses are among its incidents."""
    if not (process := scene.process) or scene.setup.given.has_live_input:
        return None
    start_us, end_us = scene.command.span_of(scene.run)
    sampled_us = (end_us - start_us) * _stopped_share(process)
    if not sampled_us or scene.is_paced:
        return None
    # Readings are up to two seconds apart, but the stalls that they fall in are timed exactly.
    stalls = stalls_of(scene.run).select("start_us", "end_us").iter_rows()
    paused_us = sum(
        end - start
        for start, end in stalls
        if _stopped_share(scene.command.process_of(scene.run, start, end))
    )
    if (paused_us := paused_us or round(sampled_us)) < LEAST_US:
        return None
    return Cause(
        name=PAUSED,
        summary=f"{process.name} was stopped for about {paused_us / 1e6:.1f} s while it encoded",
        remedy=Remedy(
            change=f"Find what stops {process.name}: Ctrl-Z, SIGSTOP, a debugger, or a service "
            "that throttles its jobs",
            cost="The other figures include the pause.",
        ),
        time_us=paused_us,
        explains=("application", "cpu"),
        run=scene.run,
    )


def _stopped_share(process: Process | None) -> float:
    return sum(process.doing.get(each, 0) for each in (STOPPED, BY_TERMINAL)) if process else 0


def way_out(process: Process, every: Sequence[Process], *, has_encoded: bool = False) -> str:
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
    change = REMEDIES.get(wait, "Find what {} waits for, as with strace -f -p").format(process.name)
    may_ask = wait == "read/pipe" and not has_encoded
    return change + ", or give ffmpeg -y if it asks to overwrite" * may_ask


def _wait_of(process: Process) -> str:
    return next((what for what in REMEDIES if process.doing.get(what, 0) > 0.5), "")


def _remedy(wait: str, process: Process, every: Sequence[Process], setup: Setup) -> Remedy:
    has_encoded = setup.recording.pid == str(process.pid)
    change = way_out(process, every, has_encoded=has_encoded)
    is_our_ffmpeg = has_encoded and setup.recording.program == "ffmpeg"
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
