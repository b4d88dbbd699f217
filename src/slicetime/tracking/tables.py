"""A run's records and samples as they are stored, and the tables that are built from them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import polars as pl

from slicetime.model.phase import Event, spellings
from slicetime.model.pipeline import Pipeline
from slicetime.reading.fields import OWN_COLUMNS
from slicetime.tracking.parts import RECORDS, Part, table_of


@dataclass(frozen=True)
class Tables:
    pipeline: Pipeline
    guests: Sequence[Pipeline]
    """Those that add their phases to it."""
    parts: Sequence[Part]
    phases: tuple[str, ...]
    foreign: frozenset[str]
    """Other pipelines' phases, which have no spans here."""
    stalls: dict[tuple[int, int], pl.DataFrame] = field(default_factory=dict)
    """Once found, by the run's start and length, which its excerpts share."""

    @property
    def records(self) -> pl.DataFrame:
        return self._own_records if len(self.parts) == 1 else table_of(self.parts, RECORDS)

    @cached_property
    def _own_records(self) -> pl.DataFrame:
        """One part's are small enough to keep."""
        return self.parts[0].table(RECORDS)

    def count(self, phase: str = RECORDS) -> int:
        return 0 if phase in self.foreign else sum(part.heights[phase] for part in self.parts)

    def spans(self, *phases: str) -> pl.DataFrame:
        own = [self._spans(name) for name in phases if name not in self.foreign]
        return (
            pl.concat(own)
            if own
            else replace(self, parts=self.parts[:1])._spans(self.phases[0]).clear()
        )

    def durations(self, phase: str) -> pl.Series:
        if not self.count(phase):
            return pl.Series(dtype=pl.Int64)
        return pl.concat(part.column(phase, "duration_us").cast(pl.Int64) for part in self.parts)

    def events(self) -> pl.DataFrame:
        records = self.records
        fields = sorted(c.name for c in records if c.name not in OWN_COLUMNS and c.count())
        return records.select(*OWN_COLUMNS, *fields).with_columns(
            pl.selectors.integer().cast(pl.Int64), pl.col("event").cast(pl.String)
        )

    def occurrences(self, *events: Event | None) -> pl.DataFrame:
        """The records of these events, with `pts` and `bytes` even if the trace has none."""
        wanted = pl.col("event").is_in([name for event in events for name in spellings(event)])
        if len(self.parts) > 1:
            return _occurrences(table_of(self.parts, RECORDS, wanted))
        return _occurrences(self.records).filter(wanted)

    def outputs(self) -> pl.DataFrame:
        """A row for each frame as it came out, or else as its work ended, in order of time."""
        left = self.occurrences(self.pipeline.leaves)
        if left.is_empty():
            left = _occurrences(
                self.spans(*spellings(self.pipeline.work)).select(
                    "frame", event="phase", t_us="end_us"
                )
            )
        return left.sort("t_us", maintain_order=True).unique(
            "frame", keep="last", maintain_order=True
        )

    def earlier(self) -> pl.DataFrame:
        """The last frames to go in before these records begin, as `occurrences` gives them."""
        return _occurrences(self.parts[0].earlier)

    def lives(self, *, finished_only: bool = True) -> pl.DataFrame:
        """`frame`, `start_us` and `end_us` of each finished frame, or of any if none finished.

        Or else of every frame, with whether it `finished`.
        """
        work = spellings(self.pipeline.work)
        phases = (any(map(self.count, work)) and self.pipeline.life) or self.phases
        spans = pl.concat(
            self.spans(name).lazy().select("frame", "start_us", "end_us", finished=name in work)
            for name in dict.fromkeys([*phases, *work])
        )
        table = spans.drop_nulls("frame").group_by("frame")
        lives = table.agg(pl.min("start_us"), pl.max("end_us"), pl.col("finished").any())
        if finished_only:
            lives = lives.filter(pl.col("finished") | ~pl.col("finished").any()).drop("finished")
        return lives.sort("frame").collect()

    def frames(self) -> pl.DataFrame:
        table = self.lives()
        for name in self.phases:
            totals = (
                self.spans(name).group_by("frame").agg(pl.sum("duration_us").alias(f"{name}_us"))
            )
            table = table.join(totals, "frame", "left", maintain_order="left")
        return table.join(self.pictures(), "frame", "left", maintain_order="left")

    def _spans(self, phase: str) -> pl.DataFrame:
        samples = table_of(self.parts, phase)
        start, duration = _wide(samples, "start_us"), _wide(samples, "duration_us")
        return samples.select(
            pl.lit(phase, pl.Enum(self.phases)).alias("phase"),
            _wide(samples if self.pipeline.work else samples.drop("frame"), "frame"),
            start,
            (start + duration).alias("end_us"),
            duration,
            _wide(samples, "tid"),
            _wide(samples, "cpu_us"),
        )

    def pictures(self) -> pl.DataFrame:
        """What each frame came out as, and how long after its picture went in."""
        records = self.records
        kind = pl.col("type") if "type" in records else pl.lit(None, pl.String)
        typed = records.lazy().select(_wide(records, "frame"), kind.alias("type"))
        typed = typed.drop_nulls().unique("frame", keep="last")
        given = pl.concat([self.earlier(), self.occurrences(self.pipeline.enters)])
        given_at = given.lazy().drop_nulls("pts")
        # A pts that was given twice matches no one picture.
        given_at = given_at.unique("pts", keep="none").select("pts", given_us="t_us")
        returned = self.occurrences(self.pipeline.leaves).lazy().unique("frame", keep="last")
        latency = pl.col("t_us") - pl.col("given_us")
        return (
            returned.join(typed, "frame", "full", coalesce=True)
            .join(given_at, "pts", "left")
            .select(
                "frame", "type", "pts", "bytes", pts_latency_us=pl.when(latency >= 0).then(latency)
            )
            .collect()
        )


def _occurrences(records: pl.DataFrame) -> pl.DataFrame:
    numbers = (_wide(records, name) for name in ("frame", "t_us", "pts", "bytes", "pictures"))
    return records.select("event", *numbers)


def _wide(table: pl.DataFrame, name: str) -> pl.Expr:
    return (
        (pl.col(name) if name in table else pl.lit(None)).cast(pl.Int64, strict=False).alias(name)
    )
