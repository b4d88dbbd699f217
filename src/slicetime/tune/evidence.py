"""What the recording of a sample shows: where its CPU time goes, and its known causes."""

from collections.abc import Sequence
from dataclasses import dataclass

from slicetime.model.command import Cause
from slicetime.model.cpu_profile import Use, is_clear
from slicetime.tracking.run import origin_of
from slicetime.trial.running import FailedError, Timer, profiled
from slicetime.tune.first_look import FirstLook

# Enough for some 200 samples.
PROFILE_S = 4


@dataclass(frozen=True)
class Evidence:
    uses: Sequence[Use] = ()
    """From the first picture to the last frame. Empty if they would be guesswork."""
    causes: Sequence[Cause] = ()


def evidence_of(look: FirstLook, timer: Timer) -> Evidence:
    timer.doing, job, footage = "profiling a sample", look.job, look.job.footage
    seconds = min(PROFILE_S, timer.seconds / 20)
    frames = min(footage.frames, max(12, round(seconds / look.pace.command_s)))
    start = (footage.frames - frames) // 2 if footage.can_seek else 0
    try:
        run = profiled(job.one_pass([], start, frames), job.scratch / "trace.log")
    except FailedError:
        return Evidence()
    origin = origin_of(run)
    uses = origin.command.uses(*origin.command.span_of(run)) if origin.command else []
    is_named = sum(use.share for use in uses if use.kind != "unknown") >= 0.5
    return Evidence(uses if is_named and is_clear(uses) else (), origin.causes)
