"""What the core's rules for live streams need to know of an x264 run."""

import numpy as np
import polars as pl

from slicetime.model.live import Timing
from slicetime.model.many_runs import Span
from slicetime.tracking.run import Run
from slicetime.x264.measure.application_time import split_of
from slicetime.x264.measure.caller import Caller
from slicetime.x264.measure.delays import held_pictures
from slicetime.x264.measure.samples import rate
from slicetime.x264.measure.thread_use import ASLEEP
from slicetime.x264.settings import SPARE, Setup

# A source's clock and the trace's differ by less than this over a few seconds.
PACE_TOLERANCE = 0.04
# An encode that fills its CPUs may come that close by chance, so it must match this well overall.
EXACT_PACE = 0.01
# Pictures that are fewer than this apart say too little of a rate.
LEAST_APART = 8
# A process that has work to do, and uses less of a CPU than this, has been stopped.
STOPPED = 0.05
# The part of the time that a stream's caller sleeps, at least, if its source is too slow.
STARVED = 0.5
SAMPLED_CAUSES = {
    "sampled_caller_asleep": "application",
    "sampled_caller_running": "application",
    "sampled_caller_in_x264": "serial",
    "sampled_caller_waits_for_lookahead": "lookahead",
    "sampled_caller_waits_for_workers": "workers",
}
MEANINGS = {
    "application": "no picture came",
    "lookahead": "the lookahead was slow",
    "serial": "the caller's work in x264 was slow",
    "workers": "encoding was slow",
    "stopped": "the process got no CPU time",
}


def timing_of(run: Run, fps: float | None) -> Timing:
    caller = Caller(run)
    x264 = caller.setup.x264
    paced = is_paced(run, caller, fps or x264.fps)
    # Somebody who keeps the latest stretch of an encoder that mostly sleeps has a stream.
    whole = 0, max(1, run.wall_us)
    is_starved = "kept" in run.settings and _asleep_us(caller, *whole) >= STARVED * whole[1]
    return Timing(
        fps=x264.fps,
        timebase=x264.timebase,
        paced=paced,
        live=paced or caller.setup.seems_live or is_starved,
        held=sum(held_pictures(caller).values()),
        causes=_causes(caller),
        meanings=MEANINGS,
    )


def sampled_timing(run: Run, fps: float | None) -> Timing:
    setup = Setup.of(run.settings)
    fps = fps or setup.x264.fps
    asleep = rate(run, "caller_asleep") if run.wall_us else 0
    times_us = run.events.filter(event="sampled_frame")["t_us"].to_numpy()
    length = max(5, round(2 * (fps or 0)))
    speeds = (
        length * 1e6 / np.maximum(1, np.diff(times_us[::length]))
        if len(times_us) > length
        else np.array([run.fps or 0])
    )
    paced = bool(
        fps and asleep >= ASLEEP and np.mean(abs(speeds / fps - 1) <= PACE_TOLERANCE) >= 1 / 3
    )
    # Samples are too rough for an exact match, and full CPUs can give a file that speed by chance.
    if setup.given.reads_at_full_speed and _is_full(setup, setup.machine.cpu_used or 0):
        paced = False
    # Somebody who looks into a running encoder that mostly sleeps has a stream, and not a file.
    is_starved = (setup.recording.attached or "kept" in run.settings) and asleep >= STARVED
    spans = run.spans.filter(pl.col("phase").is_in(list(SAMPLED_CAUSES)))
    cause = pl.col("phase").cast(pl.String).replace(SAMPLED_CAUSES)
    return Timing(
        fps=setup.x264.fps,
        paced=paced,
        live=paced or setup.seems_live or is_starved,
        causes=spans.select(t_us="start_us", cause=cause),
        meanings=MEANINGS,
    )


def is_paced(run: Run, caller: Caller, fps: float | None) -> bool:
    """Whether it takes pictures at this rate, in many seconds or on the whole, and idles."""
    times_us, count = caller.pictures_us, len(caller.pictures_us) - 1
    if not fps or count < 1:
        return False
    # The first pictures may have been waiting, and so come faster.
    later_us, second = times_us[count // 3 :], min(count, max(5, round(fps)))
    is_full = _is_full(caller.setup, caller.process_cpu_us / max(1, run.wall_us))
    tolerance = EXACT_PACE if is_full else PACE_TOLERANCE
    if is_full:
        spans = _on_time(later_us, len(later_us) - 1, fps, tolerance)
    else:
        spans = _on_time(times_us, second, fps, tolerance)
        spans = spans or _on_time(times_us, count, fps, tolerance)
    if caller.setup.given.has_live_input:
        spans = spans or _on_time_despite_bursts(later_us, fps)
    if not (spans := spans or _on_time_despite_jitter(later_us, fps, tolerance)):
        return False
    asleep = sum(_asleep_us(caller, *each) for each in spans) / np.diff(spans).sum()
    is_unlikely = is_full and caller.setup.given.reads_at_full_speed
    return bool(asleep >= ASLEEP and _idle_part(run, caller, only_reads=is_unlikely) >= ASLEEP)


def _is_full(setup: Setup, used_cpus: float) -> bool:
    return setup.machine.is_crowded or used_cpus >= (1 - SPARE) * (setup.machine.capacity or np.inf)


def _on_time(arrivals_us: np.ndarray, length: int, fps: float, tolerance: float) -> list[Span]:
    """Some of the stretches of so many pictures that have this rate, if a third have."""
    edges_us = arrivals_us[::length]
    speeds = length * 1e6 / np.maximum(1, np.diff(edges_us))
    on_time = np.flatnonzero(abs(speeds / fps - 1) <= tolerance)
    # Pictures that had been waiting come in a burst, so steady seconds also count by time.
    steady = [at for at in on_time if _is_steady(arrivals_us[at * length :][: length + 1])]
    steady_part = np.diff(edges_us)[steady].sum() / max(1, edges_us[-1] - edges_us[0])
    if max(len(on_time) / len(speeds), steady_part) < 1 / 3:
        return []
    return [(edges_us[at], edges_us[at + 1]) for at in on_time[:: 1 + len(on_time) // 20]]


def _on_time_despite_jitter(arrivals_us: np.ndarray, fps: float, tolerance: float) -> list[Span]:
    """One early or late picture at either end can spoil the rate of a few seconds."""
    if (half := len(arrivals_us) // 2) < LEAST_APART:
        return []
    frames_apart = (arrivals_us[half:] - arrivals_us[:-half]) * fps / 1e6
    low, usual, high = np.quantile(frames_apart, [0.25, 0.5, 0.75])
    # A file's pictures come in bursts, and a source's jitter is less than a frame.
    has_the_rate = abs(usual / half - 1) <= tolerance and high - low < 1
    return [(arrivals_us[0], arrivals_us[-1])] if has_the_rate else []


def _on_time_despite_bursts(arrivals_us: np.ndarray, fps: float) -> list[Span]:
    """MPEG-TS comes in clumps, and catches up after a pause. But no picture comes before its time,
    so the earliest ones keep the source's pace."""
    if (half := len(arrivals_us) // 2) < max(LEAST_APART, fps):
        return []
    late_us = arrivals_us - np.arange(len(arrivals_us)) * 1e6 / fps
    drift_us = late_us[half:].min() - late_us[:half].min()
    has_the_rate = abs(drift_us) <= PACE_TOLERANCE * half * 1e6 / fps
    return [(arrivals_us[0], arrivals_us[-1])] if has_the_rate else []


def _is_steady(arrivals_us: np.ndarray) -> bool:
    """A stall among fast pictures can meet the rate by chance."""
    return bool(np.diff(arrivals_us).max() < np.ptp(arrivals_us) / 2)


def _asleep_us(caller: Caller, start_us: int, end_us: int) -> float:
    cpu_us = (caller.cpu_us(start_us, end_us) or {}).get("application", 0)
    return caller.elapsed_us(start_us, end_us)["application"] - cpu_us


def _idle_part(run: Run, caller: Caller, *, only_reads: bool) -> float:
    """Of the wait for the application. Slow decoding or output can meet the rate by chance."""
    share = caller.elapsed_us(0, run.wall_us)["application"] / max(1, run.wall_us)
    from_start = caller.events["frame"][0] == 0 or caller.setup.recording.app_since_us
    split = split_of(
        caller.setup, (lambda t_us: share * (t_us - run.start_us)) if from_start else None
    )
    if split is None:
        return 0 if only_reads else 1
    # The rest may be a sleep until a picture is due, or a wait for a decoder's threads.
    idle = split.shares["read"] + (0 if only_reads else split.shares["other"])
    return 0 if split.largest == "write" else share * idle


def _causes(caller: Caller) -> pl.DataFrame:
    steps = caller.events.with_columns(
        pl.col("t_us").cum_max(), cause=caller.stages.cast(pl.String)
    )
    if "process_cpu" in steps:
        readings = steps.drop_nulls("process_cpu")
        use = (pl.col("process_cpu").diff() / pl.col("t_us").diff()).shift(-1)
        steps = steps.join_asof(readings.select("t_us", use=use), on="t_us")
        is_stopped = (pl.col("use") < STOPPED) & (pl.col("cause") != "application")
        steps = steps.with_columns(
            cause=pl.when(is_stopped).then(pl.lit("stopped")).otherwise("cause")
        )
    return steps["t_us", "cause"]
