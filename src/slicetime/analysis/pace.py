"""How long each frame of a whole run took, and where its output stalled."""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from slicetime.tracking.run import NEIGHBOURS, Run, tables_of

# Of each part of a long run, the worst frames of this many stretches are kept.
POINTS_PER_PART, SLOWEST = 100, 10
COLUMNS = ("frame", "t_us", "life_us", "gap_us")
# A gap is a stall if it is this long, and this many times as long as nearly all others.
STALL_US, STALL_RATIO = 250_000, 3


@dataclass(frozen=True)
class Pace:
    frames: pl.DataFrame
    """In order of `t_us`, its end from the run's start: `frame`, `life_us`, and `gap_us` since the
    frame before. A long run has only its extremes."""
    count: int
    stalls: pl.DataFrame
    """The rows that end a stall, the longest first."""

    @property
    def middle(self) -> int:
        """The frame that ends the longest stall, or else the one in the middle."""
        frames = (
            self.stalls["frame"]
            if self.stalls.height
            else self.frames["frame"].sort()[self.frames.height // 2 :]
        )
        return int(frames[0])

    def slowest(self, count: int = 1) -> pl.DataFrame:
        return self.frames.sort("life_us", "frame", descending=[True, False]).head(count)


def pace_of(run: Run) -> Pace:
    kept, usual_us, count, last_us = [], [], 0, None
    for lives, is_whole in _lives(run):
        if lives.is_empty():
            continue
        end = pl.col("end_us") - run.start_us
        gap = end.diff().fill_null(0 if last_us is None else end.first() - last_us)
        frames = lives.sort("end_us").select(
            "frame", t_us=end, life_us=pl.col("end_us") - pl.col("start_us"), gap_us=gap
        )
        count, last_us = count + frames.height, frames["t_us"][-1]
        usual_us.append(frames["gap_us"].quantile(0.95, "lower") or 0)
        kept.append(frames if is_whole else _extremes(frames))
    frames = pl.concat(kept) if kept else pl.DataFrame(schema=dict.fromkeys(COLUMNS, pl.Int64))
    least_us = max(STALL_US, STALL_RATIO * statistics.median(usual_us or [0]))
    return Pace(
        frames, count, frames.filter(pl.col("gap_us") > least_us).sort("gap_us", descending=True)
    )


def _lives(run: Run) -> Iterator[tuple[pl.DataFrame, bool]]:
    """A frame near the end of a part may go on in the next, so it is given with that one."""
    waiting = None
    for part in run.parts():
        if part is run:
            yield tables_of(run).lives(), True
            return
        lives = tables_of(part).lives(finished_only=False)
        if waiting is not None:
            both = pl.concat([waiting, lives]).group_by("frame")
            lives = both.agg(pl.min("start_us"), pl.max("end_us"), pl.col("finished").any()).sort(
                "frame"
            )
        waiting = lives.tail(NEIGHBOURS)
        yield lives.head(-NEIGHBOURS).filter("finished"), False
    if waiting is not None:
        yield waiting.filter("finished"), False


def _extremes(frames: pl.DataFrame) -> pl.DataFrame:
    stretch = pl.int_range(pl.len()) * POINTS_PER_PART // pl.len()
    worst = [
        pl.col(name).is_first_distinct().over("stretch")
        & (pl.col(name) == pl.max(name).over("stretch"))
        for name in COLUMNS[2:]
    ]
    at_edge = pl.col("frame").is_in(pl.concat_list(pl.min("frame"), pl.max("frame")))
    slowest = pl.col("life_us").rank("ordinal", descending=True) <= SLOWEST
    return (
        frames.with_columns(stretch=stretch)
        .filter(pl.any_horizontal(*worst, slowest, at_edge))
        .drop("stretch")
    )
