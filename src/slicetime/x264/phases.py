"""The phases of an x264 encode."""

from slicetime.model.phase import Phase
from slicetime.x264.events import AFTER_HAND_OVER, SLICE_START, SLICE_STOP

RETURNS = ("encode_stop", "encode_empty")
# A call that has no frame for a worker only hands its picture to the lookahead.
HANDED_ON = ("prolog_cp", "thread_create")
PHASES = [
    Phase(name="slice", start=SLICE_START, stop=SLICE_STOP, match="queue"),
    Phase(name="prolog_cp", start="encode_start", stop="prolog_cp", match="latest"),
    Phase(name="prolog_rc", start="prolog_cp", stop="prolog_rc", match="latest"),
    Phase(name="prolog_etc", start="prolog_rc", stop="thread_create", match="latest"),
    Phase(name="prolog", start="encode_start", stop="thread_create", match="latest"),
    Phase(name="thread_create", start="thread_create", fallback="encode_start", stop=SLICE_START),
    # Sliced threads go on filtering after the join, so these three skip an open slice.
    Phase(
        name="join_first",
        start=SLICE_STOP,
        stop="join.",
        only_if=("join?", "<", SLICE_STOP),
        unless_open="slice",
    ),
    Phase(
        name="stop_first",
        start="join?",
        stop="join.",
        only_if=(SLICE_STOP, "<=", "join?"),
        unless_open="slice",
    ),
    Phase(
        name="idle",
        start=SLICE_STOP,
        stop="join?",
        at="join.",
        only_if=(SLICE_STOP, "<=", "join?"),
        unless_open="slice",
    ),
    Phase(name="epilog", start="join.", fallback=SLICE_STOP, stop="encode_stop"),
    Phase(
        name="between_frames",
        start="encode_stop",
        stop="encode_start",
        match="latest",
        optional=True,
    ),
    # The same, after a call that gave no frame. The summary leaves these out.
    Phase(
        name="filling",
        start=RETURNS,
        stop="encode_start",
        match="latest",
        only_if=(RETURNS, "<=", "encode_empty"),
        optional=True,
    ),
    Phase(
        name="before_join",
        start=HANDED_ON,
        stop=AFTER_HAND_OVER,
        match="latest",
        only_if=("encode_start", "<=", HANDED_ON),
        optional=True,
    ),
    Phase(name="join_wait", start="join?", stop="join."),
    Phase(name="ref_wait", start="ref_wait?", stop="ref_wait.", match="thread"),
    Phase(name="lookahead_wait", start="lookahead_wait?", stop="lookahead_wait.", match="thread"),
    Phase(name="peer_wait", start="peer_wait?", stop="peer_wait.", match="thread"),
    Phase(name="filter_wait", start="filter_wait?", stop="filter_wait.", match="thread"),
    Phase(name="lookahead", start="lookahead_start", stop="lookahead_stop", match="thread"),
]
