"""Conditions that fail a CI job."""

import operator
import re
from dataclasses import dataclass
from decimal import Decimal

from slicetime.analysis.stats import Distribution, Stats
from slicetime.errors import SlicetimeError

SYNTAX = re.compile(
    r"\s*(?P<subject>[^<>]*[^<>\s])\s*(?P<sign>[<>]=?)\s*(?P<limit>-?\d*\.?\d+)\s*(?P<unit>\S*)\s*"
)
COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
MICROSECONDS = {"us": 1, "µs": 1, "ms": 1000, "s": 1_000_000}
TIME_FIGURES = ("total", "mean", "min", "p50", "p95", "p99", "max")


@dataclass(frozen=True)
class Gate:
    text: str
    subject: str
    sign: str
    limit: Decimal
    unit: str

    @staticmethod
    def parse(text: str) -> "Gate":
        if not (found := SYNTAX.fullmatch(text)):
            raise SlicetimeError(
                f"cannot read the gate {text!r}; write 'latency.p99>40ms' or 'fps<30'"
            )
        return Gate(text, found["subject"], found["sign"], Decimal(found["limit"]), found["unit"])

    def failure(self, stats: Stats) -> str | None:
        """What to tell the user if the condition holds."""
        value, scale = self._measure(stats)
        if not COMPARISONS[self.sign](value, float(self.limit * scale)):
            return None
        return (
            f"{self.text}: {self.subject} is {value / scale:g}{self.unit} in run {stats.run.number}"
        )

    def _measure(self, stats: Stats) -> tuple[float, int]:
        numbers = {metric.name: (metric.value, metric.unit) for metric in stats.metrics}
        numbers |= {
            "fps": (stats.run.fps, "fps"),
            "frames": (stats.run.frame_count if stats.run.pipeline.work else None, ""),
        }
        if self.subject in numbers:
            value, unit = numbers[self.subject]
            if value is None:
                raise self._refusal(f"run {stats.run.number} gives no {self.subject}")
            return value, self._scale({"": 1, unit: 1})

        name, _, figure = self.subject.removesuffix("_us").rpartition(".")
        timed: dict[str, Distribution] = {"latency": stats.latency, **stats.phases}
        if name not in timed or figure not in (*TIME_FIGURES, "count"):
            raise self._refusal(
                f"name one of {', '.join(numbers)}, or PHASE.FIGURE with a phase of "
                f"{', '.join(timed)} and a figure of count, {', '.join(TIME_FIGURES)}"
            )
        if not timed[name].count:
            raise self._refusal(f"{name} has no samples in run {stats.run.number}")
        if figure == "count":
            return timed[name].count, self._scale({"": 1})
        units = {"": 1} if self.subject.endswith("_us") else MICROSECONDS
        return getattr(timed[name], f"{figure}_us"), self._scale(units)

    def _scale(self, units: dict[str, int]) -> int:
        if self.unit not in units:
            raise self._refusal(f"the unit must be {' or '.join(u or 'left out' for u in units)}")
        return units[self.unit]

    def _refusal(self, reason: str) -> SlicetimeError:
        return SlicetimeError(f"cannot check {self.text!r}: {reason}")
