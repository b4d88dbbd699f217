"""Bounds on what one input may hold, each well above real use."""

# x264 runs at most 128 threads, so no real start waits this many later ones for its end.
REMEMBERED = 4096
ENCODERS = 1000
RUNS = 10_000

# These bind only the commands that hold the whole trace.
EVENT_NAMES = 10_000
FIELD_NAMES = 64
HELD_RECORDS = 100_000_000

SETTINGS = 1000
REPORT_BYTES = 256 << 20
