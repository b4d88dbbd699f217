"""Known causes: what delays a live stream before x264 or after it."""

import numpy as np
import polars as pl

from slicetime.advise.causes.scene import Scene, of_a_run
from slicetime.advise.proposal import x264_proposal
from slicetime.model.activity import main_wait
from slicetime.model.command import Cause
from slicetime.model.diagnosis import Remedy

LONG_START_US = 1_500_000
# A viewer who joins should not wait longer than the first for a keyframe. The second is usual.
LONGEST_GROUP_S, USUAL_GROUP_S = 10.5, 2


@of_a_run
def input_analysis(scene: Scene) -> Cause | None:
    start_us, end_us = scene.before_first_picture
    fps = scene.setup.x264.fps
    if end_us - start_us < LONG_START_US or scene.setup.recording.program != "ffmpeg":
        return None
    process = scene.command.process_of(scene.run, start_us, end_us)
    if not (fps and process and scene.first) or process.demand > 0.3:
        return None
    if process.waiting_filter or main_wait(process) == "read/file":
        return None
    # A download or an upload that is slow also comes in a burst, and ends no sooner for less of it.
    given = scene.setup.given
    if not (given.has_live_input or given.reads_tcp or scene.is_paced):
        return None
    if given.most_analysed_us < LONG_START_US:
        return None  # It waited for something else, such as another input or its output.
    # What came in meanwhile reaches x264 in a burst. A source that only began late gives none, and
    # a file never stops running ahead.
    times_us = scene.first.caller.pictures_us
    ahead_us = float(np.max(np.arange(len(times_us)) * 1e6 / fps - times_us, initial=0))
    if not LONG_START_US / 2 < ahead_us < 1.2 * (end_us - start_us):
        return None
    # A short encode ends before it has used up what came in.
    is_all_burst = ahead_us > 0.7 * len(times_us) * 1e6 / fps
    waited_us = end_us - start_us if is_all_burst or 2 * ahead_us > end_us - start_us else ahead_us
    waited_us = min(waited_us, given.most_analysed_us)
    doing = "analyses its live input"
    if given.ffmpeg.inputs[1:] and waited_us < given.most_analysed_us:
        doing += " and opens the others, which cannot be timed apart"
    return Cause(
        name="input_analysis",
        summary=f"{waited_us / 1e6:.1f} s pass before the first picture, while ffmpeg {doing}",
        # Whether every track shows itself sooner depends on the stream, and not on the command.
        remedy=Remedy(
            change="Analyse less of it, with a smaller -analyzeduration before that -i",
            cost="It is in microseconds, and should cover one keyframe interval. With too little, "
            "ffmpeg can miss a track or guess the rate wrongly: check both in the output.",
        ),
        explains=("before_first_picture",),
        time_us=waited_us,
        saves="nothing",
        run=scene.run,
    )


@of_a_run
def distant_keyframes(scene: Scene) -> Cause | None:
    x264, given = scene.setup.x264, scene.setup.given
    segment_s, is_sent = given.segment_s, given.streams_to_network
    if not (x264.fps and (segment_s or is_sent)) or x264.intra_refresh:
        return None
    apart_s = _longest_group(scene) / x264.fps
    if apart_s <= (1.5 * segment_s or LONGEST_GROUP_S) or not (scene.is_paced or is_sent):
        return None
    frames = max(1, round((segment_s or USUAL_GROUP_S) * x264.fps))
    effect = (
        f"so a segment is published that seldom, not every {segment_s:g} s"
        if segment_s
        else "so a viewer who joins waits that long"
    )
    return Cause(
        name="distant_keyframes",
        summary=f"keyframes are up to {apart_s:.3g} s apart in a live stream, {effect}",
        remedy=x264_proposal(
            scene.setup,
            f"Put a keyframe every {frames / x264.fps:.3g} s",
            "It compresses a little less well.",
            {"keyint": frames},
        ),
        time_us=(apart_s - frames / x264.fps) * 1e6,
        saves="nothing",
        run=scene.run,
    )


def _longest_group(scene: Scene) -> int:
    """In frames: `keyint`, unless the keyframes that were seen, or are forced, come sooner."""
    keyint = scene.setup.x264.keyint
    if not (scene.first and "type" in scene.first.run.fields):
        return 0 if scene.setup.given.output_has("force_key_frames") else keyint or 0
    frames = scene.first.run.events.drop_nulls("type")
    keys = frames.filter(pl.col("type").is_in(["IDR", "I"]))["frame"].to_list()
    seen = int(np.diff([*(keys or [frames["frame"][0]]), frames["frame"][-1] + 1]).max())
    is_unfinished = len(keys) < 2 and not scene.setup.given.output_has("force_key_frames")
    return max(seen, keyint or 0) if is_unfinished else seen
