"""Known causes: encodes that ended or failed, which a script's own exit status hides."""

from collections.abc import Sequence

from slicetime.advise.causes.scene import of_the_command
from slicetime.live import endings
from slicetime.model.command import Cause, Command
from slicetime.model.diagnosis import Remedy
from slicetime.model.failures import CRASHED, failure_of, has_crashed
from slicetime.tracking.run import Run, origin_of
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
    crashes = len({run.settings.get("pid") for run in own if has_crashed(run.settings)})
    what_happened = {
        "it was not there at first": bool(late),
        f"{CRASHED} {counted(crashes, 'time')}": crashes,
        f"it was restarted {counted(restarts, 'time')}": restarts,
        f"{counted(len(command.failed_starts), 'start')} failed": command.failed_starts,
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
    failed = [run for run in runs if failure_of(run.settings)]
    starts = command.failed_starts
    if not (failed or starts) or command.status != 0 or off_the_air(command, runs):
        return None
    count = origin_of(runs[0]).ending.failed_encodes
    if failed:
        which = f"in run {failed[0].number}, {failure_of(failed[0].settings)}"
    else:
        when = lasting(max(0, starts[0].t_us - command.start_us))
        which = f"after {when}, one ended with status {starts[0].status} before its first picture"
    return Cause(
        name="failed_encode",
        summary=f"at least {counted(count, 'encode')} failed, though the command did not; {which}",
        remedy=Remedy(
            change="Read that encode's log, and check its output, which may be cut or missing"
        ),
        time_us=0,
        saves="nothing",
    )
