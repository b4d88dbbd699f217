"""Known causes: encodes that ended or failed, which a script's own exit status hides."""

from collections.abc import Sequence

from slicetime.advise.causes.scene import of_the_command
from slicetime.live import endings
from slicetime.model.command import Cause, Command
from slicetime.model.diagnosis import Remedy
from slicetime.tracking.run import Run
from slicetime.words import counted, lasting, listed

# Whether a stream is paced is slow to find out, so only the longest runs are asked.
MOST_ASKED = 8


@of_the_command
def off_the_air(command: Command, runs: Sequence[Run]) -> Cause | None:
    longest = sorted(runs, key=lambda run: -run.wall_us)[:MOST_ASKED]
    streams = {endings.stream_of(run) for run in longest if endings.is_paced(run)}
    own = [run for run in runs if endings.stream_of(run) in streams]
    gaps = {endings.off_the_air(run, command) for run in own}
    late = endings.late_start(own[0], command) if own else None
    if not (pauses := [each for each in (*gaps, late) if each]):
        return None
    off_us = sum(end_us - start_us for start_us, end_us in pauses)
    restarts = sum(end_us < command.end_us for _, end_us in filter(None, gaps))
    crashes = len({run.settings.get("pid") for run in own if endings.has_crashed(run.settings)})
    what_happened = {
        "it was not there at first": bool(late),
        f"{endings.CRASHED} {counted(crashes, 'time')}": crashes,
        f"it was restarted {counted(restarts, 'time')}": restarts,
        "it did not come back": any(end_us == command.end_us for _, end_us in pauses),
    }
    change = "Find why the stream stops: read the encoder's log, and check its source and server"
    if crashes:
        change = "Find what ends ffmpeg: its log, a watchdog, or a segfault or OOM kill in dmesg"
    elif restarts:
        change += ". If it plays files in turn, give them all to one ffmpeg with -f concat"
    share = off_us / command.wall_us
    return Cause(
        name="off_the_air",
        summary=f"the stream was off the air for {lasting(off_us)} ({share:.0%}): "
        + listed([words for words, count in what_happened.items() if count]),
        remedy=Remedy(change=change),
        time_us=off_us,
        saves="nothing",
        explains=("between_encodes", "after_last_frame", *["before_first_picture"] * bool(late)),
    )


@of_the_command
def failed_encode(command: Command, runs: Sequence[Run]) -> Cause | None:
    """A command that fails says so itself, and a stream's crashes are told with its restarts."""
    failed = [run for run in runs if endings.failure_of(run.settings)]
    if not failed or command.status != 0 or off_the_air(command, runs):
        return None
    first, processes = failed[0], {run.settings.get("pid") for run in failed}
    return Cause(
        name="failed_encode",
        summary=f"at least {counted(len(processes), 'encode')} failed, though the command did not; "
        f"in run {first.number}, {endings.failure_of(first.settings)}",
        remedy=Remedy(change="Read that encode's log, and check its output, which may be cut"),
        time_us=0,
        saves="nothing",
    )
