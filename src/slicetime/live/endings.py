"""How a live encode ended, if nobody asked it to. A loop that restarts it hides its exit status."""

from slicetime.live.clock import open_until_us
from slicetime.model.activity import BUSY
from slicetime.model.command import STOPPED, Command
from slicetime.tracking.run import Run, origin_of
from slicetime.words import lasting

# A command that ends within this time of an encoder has ended with it.
ENDING_US = 3_000_000
# The next run is the same stream's if it has these settings in common with it.
ALIKE_IN = ("program", "given_command")


def death_of(run: Run, *, paced: bool) -> str:
    """Files that are encoded one after another are no restarts, so those need a `paced` run."""
    if not (command := origin_of(run).command):
        return ""
    end_us = max(open_until_us(run), run.start_us + run.wall_us)
    pause = _off_the_air(run, command) if paced else ""
    if command.status and command.end_us <= end_us + ENDING_US and not pause:
        if command.status in STOPPED:
            return ""
        if command.status in range(129, 160):
            return f"the command was killed by signal {command.status - 128}"
        return f"the command ended with status {command.status}"
    if _has_crashed(run):
        return ", and ".join(filter(None, ["ffmpeg crashed or was killed", pause]))
    return f"it ended, and {pause}" if pause else ""


def _has_crashed(run: Run) -> bool:
    """ffmpeg closes its encoders on any other way out. Not every program does."""
    return run.settings.get("program") == "ffmpeg" and "left_open" in run.settings


def _off_the_air(run: Run, command: Command) -> str:
    start_us, end_us = command.pause_after(run)
    if command.span_of(run)[1] < start_us:
        return ""  # Another encoder went on.
    later = (each for each in command.runs if each.start_us >= end_us)
    if following := next(later, None):
        is_alike = all(following.settings.get(key) == run.settings.get(key) for key in ALIKE_IN)
        return f"began again after {lasting(end_us - start_us)} off the air" if is_alike else ""
    is_idle = sum(each.cpus for each in command.processes(start_us, end_us)) < BUSY
    if is_idle and end_us - start_us > ENDING_US:
        return f"was off the air for the command's last {lasting(end_us - start_us)}"
    return ""
