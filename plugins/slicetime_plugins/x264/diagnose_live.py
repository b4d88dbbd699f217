"""The live part of a diagnosis."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from slicetime import Incident, Remedy, Run
from slicetime_plugins.x264 import live_findings
from slicetime_plugins.x264.caller import Caller
from slicetime_plugins.x264.latency import delays, latency_remedy
from slicetime_plugins.x264.live import Stream, looks_paced
from slicetime_plugins.x264.model import Model
from slicetime_plugins.x264.setup import Setup
from slicetime_plugins.x264.survey import Survey
from slicetime_plugins.x264.words import counted

# A live encode that holds its pictures for longer than the first is shown how to reach the second.
LONG_DELAY_US, USUAL_BUDGET_US = 1_000_000, 250_000


@dataclass(frozen=True)
class Live:
    fps: float
    paced: bool
    failures: list[str]
    incidents: list[Incident]
    remedies: list[Remedy]
    advice: list[str]
    rows: list[list[str]]
    json: dict[str, object]


def diagnose_live(survey: Survey, model: Model | None, options: Mapping[str, Any]) -> Live | None:
    """None unless it is asked for, or the encode is paced or tuned for a live source."""
    run, setup, memory = survey.run, survey.setup, options.get("memory")
    fps, budget_us = (
        options.get("fps") or setup.number("fps"),
        (options.get("max_latency") or 0) * 1e6,
    )
    if not fps:
        return None
    waited = model is None or model.recorded.recorded_input
    paced = waited and looks_paced(survey.first.caller, fps)
    asked = options.get("fps") or budget_us or options.get("live") or (memory or {}).get("stream")
    if not (paced or asked or setup.is_tuned_for_live):
        return None
    stream = Stream(fps, run.start_us if memory is None else memory["start_us"])
    stream = stream if memory is None else memory.setdefault("stream", stream)
    if memory is not None:
        stream.latencies_ms.clear()
    for part in run.parts():
        stream.feed(part, survey.first.caller if part is run else Caller(part))

    # An encode that outran its clock shows less latency than it would have live.
    held_us = sum(delay.ms for delay in delays(survey.first, fps).values()) * 1000
    measured_us = stream.latency_us(0.95)
    latency_us = measured_us if paced and measured_us else max(held_us, measured_us or 0) or None
    failures = list(live_findings.failures(stream, latency_us, budget_us))
    keeps_up = not list(live_findings.failures(stream, None, None))
    if memory is not None:
        keeps_up = live_findings.is_on_time_now(stream) and not 0 < budget_us < (latency_us or 0)
    wanted_us = budget_us or (USUAL_BUDGET_US if paced and held_us > LONG_DELAY_US else 0)
    remedy = None
    if memory is None and latency_us and 0 < wanted_us < latency_us:
        remedy = latency_remedy(
            survey.first, model, fps, (paced and stream.latency_us(0.5)) or latency_us, wanted_us
        )
    reachable = min(survey.ceilings_fps.values(), default=None) if paced else survey.steady.fps
    headroom = None if reachable is None else reachable / fps - 1
    return Live(
        fps=fps,
        paced=paced,
        failures=failures,
        incidents=live_findings.incidents(stream),
        remedies=[remedy] if remedy else [],
        advice=list(live_findings.advice(stream)),
        rows=live_findings.live_rows(stream, latency_us, headroom, paced=paced),
        json=live_findings.live_json(stream, latency_us, headroom, paced=paced, keeps_up=keeps_up),
    )


def unflushed(run: Run, caller: Caller) -> Iterator[str]:
    """A sentence, if pictures went in that never came out, and no call asked for them."""
    calls, returned = caller.times_of("encode_start"), len(caller.times_of("encode_stop"))
    is_whole = (
        run.settings.get("whole") != "0" and caller.events.height and caller.events["frame"][0] == 0
    )
    held = len(caller.pictures_us) - returned
    has_returned = is_whole and caller.events["event"][-1] in ("encode_stop", "encode_empty")
    if (
        caller.marks_pictures
        and has_returned
        and held > 0
        and len(calls) == len(caller.pictures_us)
    ):
        needed = Setup(run.settings).pictures_held + 1 - held
        more = f" and needs about {needed} more before it gives one back" * (
            not returned and needed > 0
        )
        yield f"x264 holds {counted(held, 'picture')}{more}; it was never flushed"
