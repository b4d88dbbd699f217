"""What x264's events mean."""

from typing import NamedTuple

# A single-threaded encoder uses the short spellings.
SLICE_START = ("slice_start", "start")
SLICE_STOP = ("slice_stop", "stop")
HAND_OVERS = ("thread_create", "join?", "join.")
# The phases that may be open when a trace ends.
EDGES = {
    "lookahead": ("lookahead_start", "lookahead_stop"),
    "slice": ("slice_start", "slice_stop"),
    "ref_wait": ("ref_wait?", "ref_wait."),
    "peer_wait": ("peer_wait?", "peer_wait."),
}


class Activity(NamedTuple):
    phase: str
    stage: str


def caller_activities(*, has_workers: bool) -> dict[str, Activity]:
    """What the calling thread is in, from each of its events to its next."""
    alone = dict.fromkeys(SLICE_START, Activity("slice", "workers"))
    alone |= dict.fromkeys(SLICE_STOP, Activity("epilog", "serial"))
    return {
        "encode_start": Activity("prolog_cp", "serial"),
        "prolog_cp": Activity("prolog_rc", "lookahead"),
        "lookahead_wait?": Activity("lookahead_wait", "lookahead"),
        "lookahead_wait.": Activity("prolog_rc", "lookahead"),
        "filter_wait?": Activity("filter_wait", "workers"),
        "filter_wait.": Activity("prolog_rc", "serial"),
        "prolog_rc": Activity("prolog_etc", "serial"),
        "thread_create": Activity("prolog_etc", "serial"),
        "join?": Activity("join_wait", "workers"),
        "join.": Activity("epilog", "serial"),
        "encode_stop": Activity("between_frames", "application"),
        "encode_empty": Activity("between_frames", "application"),
        **({} if has_workers else alone),
    }
