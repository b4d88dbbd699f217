"""A command that hung, and where."""

from collections.abc import Iterator

import polars as pl

from slicetime import Cause, Command, Remedy, Run, hookimpl, stalls

# A hang lasts this long, in which the encoder's process uses no more of a CPU than this.
LEAST_US, IDLE = 1_500_000, 0.1
REMEDIES = {
    "write/stderr": "Read {}'s stderr while it runs, or send it to a file or /dev/null",
    "write/pipe": "Keep reading the pipe that {} writes to, and close it when you are done",
    "write/socket": "Check the server that {} sends to, and set a timeout (ffmpeg: -rw_timeout)",
    "read/socket": "Check the source that {} reads, and set a timeout (ffmpeg, for 5 s: "
    "-rw_timeout 5000000 before -i, but udp://...?timeout=5000000)",
    "read/pipe": "Close {}'s input after the last picture, or give ffmpeg -y if it asks to "
    "overwrite",
    "stopped": "Do not let {} read the terminal from the background (ffmpeg: -nostdin)",
}


@hookimpl
def slicetime_causes(command: Command) -> Iterator[Cause]:
    run = max(command.runs, key=lambda each: command.span_of(each)[1])
    start_us, end_us = command.pause_after(run)
    if command.was_killed and end_us - start_us < LEAST_US and run.pipeline.work:
        # The signal may have woken it, to flush the encoder.
        last = stalls(run).filter(pl.col("end_us") > start_us - LEAST_US).tail(1)
        start_us, end_us = last.row(0)[:2] if last.height else (start_us, end_us)
    # The first part may share a reading with the encoding before it.
    settled_us = (start_us + end_us) // 2
    process = command.process_of(run, settled_us, end_us)
    every = command.processes(settled_us, end_us)
    if not process and command.was_killed and sum(each.cpus for each in every) <= IDLE:
        # The encode is over, and a later step hangs.
        process = max(every, key=lambda each: (each.doing["alive"] > 0.5, each.pid), default=None)
    if end_us - start_us < LEAST_US or not process or process.cpus > IDLE:
        return
    waits = [what for what in REMEDIES if process.doing.get(what, 0) > 0.5]
    if command.was_killed or waits:
        unasked = "it was killed or gave up" if _is_unfinished(run) else "it ended"
        unasked = "the trace ends" if command.status is None else unasked
        ending = "it was killed" if command.was_killed else unasked
        change = REMEDIES[waits[0]] if waits else "Find what {} waits for, as with strace -f -p"
        yield Cause(
            name="stuck",
            summary=f"it hung for {(end_us - start_us) / 1e6:.1f} s until {ending}, while "
            f"{command.describe(settled_us, end_us)}",
            remedy=Remedy(
                change=change.format(process.name), arguments={"x264": None, "ffmpeg": None}
            ),
            time_us=end_us - start_us,
            saves="nothing",
        )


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
