"""What counts as a stream's start-up. The recorder needs it too, so nothing is imported here."""

# It lasts until this long after the first frame, and excuses a pause of up to the second.
START_UP_US, START_UP_PAUSE_US = 500_000, 1_000_000
# The calls before a pause that tell whether pauses are long as a rule.
RECENT_CALLS = 6
