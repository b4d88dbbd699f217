"""The few names by which runs and frames are told apart. Pairing uses none of them."""

CALL = ("encode_start",)
WORK_START = ("slice_start", "start")
WORK_STOP = ("slice_stop", "stop")
RETURN = ("encode_stop",)
EVENTS = (*CALL, *WORK_START, *WORK_STOP, *RETURN)
# A frame counts as finished once it has a sample of this phase.
WORK_PHASE = "slice"
