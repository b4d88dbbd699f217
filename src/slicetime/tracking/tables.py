"""A run's records and samples as they are stored, and the tables that are built from them."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from slicetime.model.phase import Event, spellings
from slicetime.model.pipeline import Pipeline


@dataclass(frozen=True)
class Tables:
    pipeline: Pipeline
    # Both are stored in the narrowest types that fit, and widened when asked for.
    records: pl.DataFrame
    samples: Mapping[str, pl.DataFrame]
    foreign: frozenset[str]
    """Other pipelines' phases, which have no spans here."""

    def spans(self, *phases: str) -> pl.DataFrame:
        own = [self._spans(name) for name in phases if name not in self.foreign]
        return pl.concat(own) if own else self._spans(next(iter(self.samples))).clear()

    def events(self) -> pl.DataFrame:
        return self.records.with_columns(
            pl.selectors.integer().cast(pl.Int64), pl.col("event").cast(pl.String)
        )

    def occurrences(self, *events: Event | None) -> pl.DataFrame:
        """The records of these events, with `pts` and `bytes` even if the trace has none."""
        names = [name for event in events for name in spellings(event)]
        found = self.records.filter(pl.col("event").is_in(names))
        return found.select("event", *(_wide(found, c) for c in ("frame", "t_us", "pts", "bytes")))

    def lives(self) -> pl.DataFrame:
        """`frame`, `start_us` and `end_us` of each finished frame, or of any if none finished."""
        finished = self.spans(*spellings(self.pipeline.work))["frame"]
        phases = (len(finished) and self.pipeline.life) or self.samples
        table = pl.concat(self._spans(name).lazy() for name in phases)
        table = (
            table.drop_nulls("frame").group_by("frame").agg(pl.min("start_us"), pl.max("end_us"))
        )
        if len(finished):
            table = table.join(finished.to_frame().lazy(), "frame", how="semi")
        return table.sort("frame").collect()

    def frames(self) -> pl.DataFrame:
        table = self.lives()
        for name in self.samples:
            totals = (
                self.spans(name).group_by("frame").agg(pl.sum("duration_us").alias(f"{name}_us"))
            )
            table = table.join(totals, "frame", "left", maintain_order="left")
        return table.join(self._pictures(), "frame", "left", maintain_order="left")

    def _spans(self, phase: str) -> pl.DataFrame:
        samples = self.samples[phase]
        start, duration = _wide(samples, "start_us"), _wide(samples, "duration_us")
        return samples.select(
            pl.lit(phase, pl.Enum(list(self.samples))).alias("phase"),
            _wide(samples if self.pipeline.work else samples.drop("frame"), "frame"),
            start,
            (start + duration).alias("end_us"),
            duration,
            _wide(samples, "tid"),
            _wide(samples, "cpu_us"),
        )

    def _pictures(self) -> pl.DataFrame:
        """What each frame came out as, and how long after its picture went in."""
        records = self.records
        kind = pl.col("type") if "type" in records else pl.lit(None, pl.String)
        typed = records.lazy().select(_wide(records, "frame"), kind.alias("type"))
        typed = typed.drop_nulls().unique("frame", keep="last")
        given = self.occurrences(self.pipeline.enters).lazy().drop_nulls("pts")
        # A pts that was given twice matches no one picture.
        given = given.unique("pts", keep="none").select("pts", given_us="t_us")
        returned = self.occurrences(self.pipeline.leaves).lazy().unique("frame", keep="last")
        latency = pl.col("t_us") - pl.col("given_us")
        return (
            returned.join(typed, "frame", "full", coalesce=True)
            .join(given, "pts", "left")
            .select(
                "frame", "type", "pts", "bytes", pts_latency_us=pl.when(latency >= 0).then(latency)
            )
            .collect()
        )


def _wide(table: pl.DataFrame, name: str) -> pl.Expr:
    return (pl.col(name) if name in table else pl.lit(None)).cast(pl.Int64).alias(name)
