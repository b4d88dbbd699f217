"""What a run's settings tell of a bad end."""

from collections.abc import Mapping

from slicetime.model.command import STOPPED

CRASHED = "ffmpeg crashed or was killed"


def failure_of(settings: Mapping[str, str]) -> str:
    """How an encoder's own process ended badly, whatever the command around it says."""
    status = settings.get("exit_status", "")
    if has_crashed(settings):
        return CRASHED
    has_failed = status.isdecimal() and len(status) <= 3 and int(status) not in (0, *STOPPED)
    return f"its process failed, with status {status}" if has_failed else ""


def has_crashed(settings: Mapping[str, str]) -> bool:
    """ffmpeg closes its encoders on any other way out. Not every program does."""
    return settings.get("program") == "ffmpeg" and "left_open" in settings
