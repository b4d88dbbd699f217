"""The few names by which runs and frames are told apart. Pairing uses none of them."""

CALL = ("encode_start",)
WORK_START = ("slice_start", "start")
WORK_STOP = ("slice_stop", "stop")
# A frame counts as finished once it has a sample of this phase.
WORK_PHASE = "slice"
