"""How a live encode ended, if nobody asked it to. A loop that restarts it hides its exit status."""

from bisect import bisect_left
from operator import attrgetter

from slicetime.live.clock import open_until_us, timing_of
from slicetime.model.activity import BUSY, is_computing
from slicetime.model.command import STOPPED, Command, job_span
from slicetime.model.failures import failure_of
from slicetime.model.many_runs import Span
from slicetime.tracking.run import Run, once_per_run, origin_of
from slicetime.words import lasting

# A command that ends within this time of an encoder has ended with it.
ENDING_US = 3_000_000


def death_of(run: Run, *, paced: bool) -> str:
    """Files that are encoded one after another are no restarts, so those need a `paced` run."""
    if not (command := origin_of(run).command):
        return ""
    end_us = max(open_until_us(run), run.start_us + run.wall_us)
    pause = off_the_air(run, command) if paced else None
    if command.status and command.end_us <= end_us + ENDING_US and not pause:
        if command.status in STOPPED:
            return ""
        if command.status in range(129, 160):
            return f"the command was killed by signal {command.status - 128}"
        return f"the command ended with status {command.status}"
    if not pause:
        wait = late_start(run, command) if paced else None
        late = f"it was off the air for the first {lasting(wait[1] - wait[0])}" if wait else ""
        return failure_of(run.settings) or late
    ending, length = failure_of(run.settings) or "it ended", lasting(pause[1] - pause[0])
    if pause[1] == command.end_us:
        return f"{ending}, and was off the air for the command's last {length}"
    return f"{ending}, and began again after {length} off the air"


def late_start(run: Run, command: Command) -> Span | None:
    """The time in which the command only idled before its first encode's process began."""
    start_us, end_us = command.start_us, job_span(command, run)[0]
    if run is not command.runs[0] or end_us - start_us <= ENDING_US:
        return None
    return (start_us, end_us) if _is_idle(command, start_us, end_us) else None


def _is_idle(command: Command, start_us: int, end_us: int) -> bool:
    """Trying again and again is no work, however much CPU time it takes."""
    if any(start_us < each.t_us <= end_us for each in command.failed_starts):
        return True
    every = command.processes(start_us, end_us)
    return sum(each.cpus for each in every) < BUSY and not any(map(is_computing, every))


def stream_of(run: Run) -> tuple[str | None, ...]:
    """Alike for all the runs of a stream that is restarted."""
    return run.settings.get("program"), run.settings.get("given_command")


def off_the_air(run: Run, command: Command) -> Span | None:
    """The pause after this run, if its stream then begins again, or the command only idles."""
    start_us, end_us = command.pause_after(run)
    if command.span_of(run)[1] < start_us:
        return None  # Another encoder went on.
    following = bisect_left(command.runs, end_us, key=attrgetter("start_us"))
    if following < len(command.runs):
        then = command.runs[following]
        # A playlist's items may differ in their commands.
        goes_on = stream_of(then) == stream_of(run) or is_paced(then)
        return (start_us, end_us) if goes_on else None
    is_gone = end_us - start_us > ENDING_US and _is_idle(command, start_us, end_us)
    return (start_us, end_us) if is_gone else None


@once_per_run
def is_paced(run: Run) -> bool:
    return timing_of(next(run.parts())).paced
