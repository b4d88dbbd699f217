"""Bounds on what one input may hold, each well above real use."""

from slicetime.errors import SlicetimeError

# x264 runs at most 128 threads, so no real start waits this many later ones for its end.
REMEMBERED = 4096
# A script may start an encoder for each of thousands of short files.
ENCODERS = RUNS = 10_000
# Beyond this many encoders, a short run is followed only when it is looked at.
FOLLOWED_AT_ONCE = 64

# These do not bind the summary.
EVENT_NAMES = 10_000
FIELD_NAMES = 64

# Runs are kept in parts. Beyond this many records those go to disk, and are worked on one by one.
RECORDS_IN_MEMORY, PART_RECORDS = 400_000, 120_000

SETTINGS = 1000
REPORT_BYTES = 256 << 20


def check(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise SlicetimeError(f"the trace has more than {limit:,} {what}; read a part of it")
