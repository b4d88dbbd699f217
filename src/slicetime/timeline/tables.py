"""Building a run's public tables from what was stored."""

import polars as pl

from slicetime.timeline import landmarks
from slicetime.timeline.run import Run

# A frame's life runs from the call that dispatches it to the call that returns it.
LIFE = ("prolog", "thread_create", landmarks.WORK_PHASE, "join_wait", "epilog")


def _wide(table: pl.DataFrame, name: str) -> pl.Expr:
    return (pl.col(name) if name in table else pl.lit(None)).cast(pl.Int64).alias(name)


def spans(samples: pl.DataFrame, name: str, phases: tuple[str, ...]) -> pl.DataFrame:
    start, duration = _wide(samples, "start_us"), _wide(samples, "duration_us")
    return samples.select(
        pl.lit(name, pl.Enum(phases)).alias("phase"),
        _wide(samples, "frame"),
        start,
        (start + duration).alias("end_us"),
        duration,
        _wide(samples, "tid"),
        _wide(samples, "cpu_us"),
    )


def events(records: pl.DataFrame) -> pl.DataFrame:
    return records.with_columns(
        pl.selectors.integer().cast(pl.Int64), pl.col("event").cast(pl.String)
    )


def lives(run: Run) -> pl.DataFrame:
    """`frame`, `start_us` and `end_us` of each finished frame, or of any if none finished."""
    finished = run.phase(landmarks.WORK_PHASE)["frame"]
    parts = (run.phase(name).lazy() for name in (LIFE if len(finished) else run.phases))
    table = pl.concat(parts).group_by("frame").agg(pl.min("start_us"), pl.max("end_us"))
    if len(finished):
        table = table.join(finished.to_frame().lazy(), "frame", how="semi")
    return table.sort("frame").collect()


def frames(run: Run, records: pl.DataFrame) -> pl.DataFrame:
    table = lives(run)
    for name in run.phases:
        totals = run.phase(name).group_by("frame").agg(pl.sum("duration_us").alias(f"{name}_us"))
        table = table.join(totals, "frame", "left", maintain_order="left")
    return table.join(_pictures(records), "frame", "left", maintain_order="left")


def _pictures(records: pl.DataFrame) -> pl.DataFrame:
    """What each frame came out as, and how long after its picture went in."""
    kind = pl.col("type") if "type" in records else pl.lit(None, pl.String)
    columns = [_wide(records, name) for name in ("frame", "t_us", "pts", "bytes")]
    calls = records.lazy().select("event", *columns, kind.alias("type"))
    given = calls.filter(pl.col("event") == "encode_start", pl.col("pts").is_not_null())
    # A pts that was given twice matches no one picture.
    given = given.unique("pts", keep="none").select("pts", given_us="t_us")
    returned = calls.filter(pl.col("event") == "encode_stop").unique("frame", keep="last")
    typed = calls.drop_nulls("type").unique("frame", keep="last").select("frame", "type")
    latency = pl.col("t_us") - pl.col("given_us")
    return (
        returned.drop("type")
        .join(typed, "frame", "full", coalesce=True)
        .join(given, "pts", "left")
        .select("frame", "type", "pts", "bytes", pts_latency_us=pl.when(latency >= 0).then(latency))
        .collect()
    )
