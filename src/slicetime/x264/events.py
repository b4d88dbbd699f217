"""What x264's events mean."""

from typing import NamedTuple

# A single-threaded encoder uses the short spellings.
SLICE_START = ("slice_start", "start")
SLICE_STOP = ("slice_stop", "stop")
AFTER_HAND_OVER = ("join?", "encode_empty")
HAND_OVERS = ("thread_create", "join?", "join.")
# The phases that may be open when a trace ends.
EDGES = {
    "lookahead": ("lookahead_start", "lookahead_stop"),
    "slice": ("slice_start", "slice_stop"),
    "ref_wait": ("ref_wait?", "ref_wait."),
    "peer_wait": ("peer_wait?", "peer_wait."),
}


class CallerActivity(NamedTuple):
    phase: str
    stage: str


def caller_activities(*, has_workers: bool) -> dict[str, CallerActivity]:
    """What the calling thread is in, from each of its events to its next."""
    alone = dict.fromkeys(SLICE_START, CallerActivity("slice", "workers"))
    alone |= dict.fromkeys(SLICE_STOP, CallerActivity("epilog", "serial"))
    return {
        "encode_start": CallerActivity("prolog_cp", "serial"),
        "prolog_cp": CallerActivity("prolog_rc", "lookahead"),
        "lookahead_wait?": CallerActivity("lookahead_wait", "lookahead"),
        "lookahead_wait.": CallerActivity("prolog_rc", "lookahead"),
        "filter_wait?": CallerActivity("filter_wait", "workers"),
        "filter_wait.": CallerActivity("prolog_rc", "serial"),
        "prolog_rc": CallerActivity("prolog_etc", "serial"),
        "thread_create": CallerActivity("before_join", "serial"),
        "join?": CallerActivity("join_wait", "workers"),
        "join.": CallerActivity("epilog", "serial"),
        "encode_stop": CallerActivity("between_frames", "application"),
        "encode_empty": CallerActivity("filling", "application"),
        **({} if has_workers else alone),
    }
