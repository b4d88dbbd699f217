"""The diagnosis of a sampled recording, from the shares of its threads' time."""

from dataclasses import replace

import polars as pl

from slicetime import Diagnosis, Run
from slicetime_plugins.x264.explain import evidence
from slicetime_plugins.x264.explain.advice import advice
from slicetime_plugins.x264.explain.application_remedies import application_remedies
from slicetime_plugins.x264.explain.verdict import judge
from slicetime_plugins.x264.measure.application_time import split_of
from slicetime_plugins.x264.measure.thread_use import Figures
from slicetime_plugins.x264.trace.settings import Setup

# Shorter than this, there are too few samples to tell one stage from another.
SHORTEST_US = 400_000
# A thread that runs for this much of the time never rests.
NEVER_RESTS = 0.85
FOR_MORE = (
    "Samples show no frames, latency or gains. For those, start the encode with 'slicetime record "
    "-o run.log -- COMMAND', with a C compiler and a program that is not fully static."
)
FOR_PERMISSION = "To see x264's waits, run slicetime as root, or let it start the encode."


def diagnose_sampled(run: Run) -> Diagnosis:
    setup = Setup.of(run.settings)
    if run.wall_us < SHORTEST_US:
        summary = "the recording is too short to judge"
        return Diagnosis(
            bottleneck="unknown", summary=summary, shares={"unknown": 1}, advice=[FOR_MORE]
        )
    figures, permitted = _figures(run, setup), setup.recording.probe == "samples"
    split = split_of(setup)
    if permitted and setup.x264.threads <= 1 and _rate(run, "caller_running") > 0.5:
        # One thread does both the application's work and x264's.
        permitted = False
    if not permitted:
        figures, split = replace(figures, shares={"unknown": 1.0}, in_slices=0), None
    bottleneck = judge(figures, setup, None).bottleneck
    summary = evidence.summary(bottleneck, figures, setup, None, split)
    if bottleneck == "unknown":
        bottleneck, summary = _from_busiest_thread(run)
    more = [FOR_PERMISSION] * (setup.recording.probe != "samples")
    is_application = bottleneck == "application"
    return Diagnosis(
        bottleneck=bottleneck,
        summary=summary,
        shares=figures.shares,
        evidence=list(evidence.evidence(figures, setup, {})),
        remedies=list(application_remedies(split, setup, None)) if split and is_application else [],
        advice=[*advice(bottleneck, figures, setup, None, split, paced=False), *more, FOR_MORE],
        tables={"the application's time": split.rows if split and is_application else []},
        details={"application": split and split.shares},
    )


def _rate(run: Run, *phases: str) -> float:
    return sum(int(run.phase(f"sampled_{p}")["duration_us"].sum()) for p in phases) / run.wall_us


def _figures(run: Run, setup: Setup) -> Figures:
    alone, in_x264 = setup.x264.threads <= 1, _rate(run, "caller_in_x264")
    amounts = {
        "application": _rate(run, "caller_asleep", "caller_running"),
        "lookahead": _rate(run, "caller_waits_for_lookahead"),
        "serial": 0 if alone else in_x264,
        "workers": in_x264 if alone else _rate(run, "caller_waits_for_workers"),
        "unknown": 1e-12,
    }
    waits, running = _rate(run, "worker_waits_for_reference"), _rate(run, "worker")
    used, waiting = setup.machine.cpu_used, setup.machine.cpu_waiting
    outside = _rate(
        run, "caller_running", "read", "decode", "video_filters", "audio", "write", "other"
    )
    inside = running + in_x264 + _rate(run, "lookahead", "helper")
    return Figures(
        start_us=0,
        end_us=run.wall_us,
        frames=0,
        shares={
            stage: round(amount / sum(amounts.values()), 6) for stage, amount in amounts.items()
        },
        has_workers=not alone,
        other_encoders=0,
        application_on_cpu=_rate(run, "caller_running"),
        process_cpu=used,
        encoder_cpu=used and used * inside / max(1e-9, inside + outside),
        in_slices=running + waits + _rate(run, "worker_waits_for_peer"),
        in_ref_waits=waits,
        waiting_for_cpu=waiting * running / max(1e-9, inside + outside),
        lookahead_busy=_rate(run, "lookahead") or None,
    )


def _from_busiest_thread(run: Run) -> tuple[str, str]:
    """Without x264's waits, only a thread that never rests, and whose name tells, is a sign."""
    awake = run.spans.filter(pl.col("phase") != "sampled_caller_asleep")
    threads = awake.group_by("tid", "phase").agg(share=pl.sum("duration_us") / run.wall_us)
    busy = threads.filter(pl.col("share") >= NEVER_RESTS)
    # x264's own threads inherit a video filter's name, so that name proves nothing.
    named = [f"sampled_{part}" for part in ("read", "decode", "audio", "write")]
    if busy.height == 1 and (phase := busy["phase"][0]) in named:
        return "application", f"its {phase.removeprefix('sampled_')} thread never rests"
    if busy.height == 1 and busy["phase"][0] == "sampled_caller_running":
        return "unknown", "the calling thread never rests, in the application or in x264"
    if busy.height == 1:
        return "unknown", f"thread {busy['tid'][0]} never rests, and its role cannot be seen"
    return "unknown", "the CPUs are not full, and x264's waits cannot be seen"
