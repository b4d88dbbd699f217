"""Asking the plugins what limits a run."""

from slicetime.model.diagnosis import Diagnosis
from slicetime.tracking.run import Run, origin_of


def diagnosis_of(run: Run, **options: object) -> Diagnosis:
    origin = origin_of(run)
    others = [other for other in origin.runs if other is not run]
    return origin.plugins.diagnose(run, others, options) or Diagnosis(
        bottleneck="unknown",
        summary="no plugin has rules for this program",
        shares={"unknown": 1.0},
        advice=["'slicetime stats' and 'slicetime plot --by thread' show where its time goes."],
    )
