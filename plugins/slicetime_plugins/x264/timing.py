"""How long frames are held, and whether they come out in time for a live stream."""

from dataclasses import dataclass

import numpy as np

from slicetime_plugins.x264.figures import Figures, Measurer
from slicetime_plugins.x264.model import keeps_pace
from slicetime_plugins.x264.words import counted, duration

WORST_FRAMES = 5
DELAYS = {
    "lookahead": "lookahead",
    "b_frames": "B-frames",
    "lookahead_and_b_frames": "lookahead and B-frames",
    "frame_threads": "frame threads",
}


@dataclass(frozen=True)
class Delay:
    frames: int
    ms: float


@dataclass(frozen=True)
class Stall:
    frame: int
    gap_us: int
    cause: str


@dataclass(frozen=True)
class Live:
    fps: float
    frames: int
    late_frames: int
    longest_burst: int
    max_backlog_frames: float
    max_backlog_us: int
    headroom: float | None
    """How much faster than `fps` the encode ran or, if it was paced, could run at most."""
    paced: bool
    worst: list[Stall]


def delays(measurer: Measurer, fps: float) -> dict[str, Delay]:
    """Counted from the calls that fill the encoder, so the trace must have its beginning."""
    caller, setup = measurer.caller, measurer.setup
    buffered = caller.pictures_held("thread_create", "start", "slice_start")
    if buffered is None or (total := caller.pictures_held("encode_stop")) is None:
        return {}
    if setup.count("bframes") is None:
        frames = {"lookahead_and_b_frames": buffered}
    else:
        b_frames = setup.b_frame_depth
        frames = {"lookahead": max(0, buffered - b_frames), "b_frames": min(buffered, b_frames)}
    frames["frame_threads"] = max(0, total - buffered)
    return {cause: Delay(count, count * 1000 / fps) for cause, count in frames.items()}


def live(measurer: Measurer, steady: Figures, ceilings_fps: dict[str, float], fps: float) -> Live:
    """A frame is late if the output is over a frame behind. Time gained cannot be saved up."""
    period_us, outputs_us = 1e6 / fps, measurer.outputs_us
    gaps_us = np.diff(outputs_us, prepend=outputs_us[0])
    behind_us = outputs_us - period_us * np.arange(len(outputs_us))
    backlog_us = behind_us - np.minimum.accumulate(behind_us)
    late = backlog_us > period_us
    edges = np.flatnonzero(np.diff(late, prepend=False, append=False))

    frames, worst = measurer.outputs["frame"], []
    for at in np.argsort(-gaps_us * late, kind="stable")[:WORST_FRAMES].tolist():
        if late[at] and gaps_us[at] > period_us:
            elapsed = measurer.caller.elapsed_us(int(outputs_us[at - 1]), int(outputs_us[at]))
            worst.append(Stall(frames[at], int(gaps_us[at]), max(elapsed, key=elapsed.__getitem__)))

    paced = keeps_pace(steady, fps)
    reachable = min(ceilings_fps.values(), default=None) if paced else steady.fps
    return Live(
        fps=fps,
        frames=len(outputs_us),
        late_frames=int(late.sum()),
        longest_burst=int(np.max(edges[1::2] - edges[::2], initial=0)),
        max_backlog_frames=float(backlog_us.max() / period_us),
        max_backlog_us=round(backlog_us.max()),
        headroom=None if reachable is None else reachable / fps - 1,
        paced=paced,
        worst=worst,
    )


def delay_rows(latency: dict[str, Delay]) -> list[list[str]]:
    return [
        [DELAYS[cause], counted(delay.frames, "frame"), f"{delay.ms:,.1f} ms"]
        for cause, delay in latency.items()
    ]


def live_rows(live: Live) -> list[list[str]]:
    if live.headroom is None:
        headroom = "not measurable, as the input is paced"
    else:
        headroom = f"{'at most ' if live.paced else ''}{live.headroom:+.0%}"
    return [
        ["late frames", f"{live.late_frames:,} of {live.frames:,}"],
        ["longest burst", counted(live.longest_burst, "frame")],
        ["worst backlog", f"{live.max_backlog_frames:.1f} frames, {duration(live.max_backlog_us)}"],
        ["headroom", headroom],
        *(
            [f"frame {stall.frame}", f"took {duration(stall.gap_us)}, mostly in: {stall.cause}"]
            for stall in live.worst
        ),
    ]
