"""How long each frame of a whole run took, and where its output stalled."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from slicetime.live.stalls import stalls_of
from slicetime.tracking.run import NEIGHBOURS, Run, tables_of

# Of each part of a long run, the worst frames of this many stretches are kept.
POINTS_PER_PART, SLOWEST = 100, 10
COLUMNS = ("frame", "t_us", "life_us", "gap_us")


@dataclass(frozen=True)
class Pace:
    frames: pl.DataFrame
    """In order of `t_us`, its end from the run's start: `frame`, `life_us`, and `gap_us` since the
    frame before. A long run has only its extremes."""
    count: int
    stalls: pl.DataFrame
    """The longest first: `start_us`, `end_us`, `duration_us`, and the next `frame` to end."""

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
    kept, count, last_us = [], 0, None
    for lives, is_whole in _lives(run):
        if lives.is_empty():
            continue
        end = pl.col("end_us") - run.start_us
        gap = end.diff().fill_null(0 if last_us is None else end.first() - last_us)
        frames = lives.sort("end_us").select(
            "frame", t_us=end, life_us=pl.col("end_us") - pl.col("start_us"), gap_us=gap
        )
        count, last_us = count + frames.height, frames["t_us"][-1]
        kept.append(frames if is_whole else _extremes(frames))
    frames = pl.concat(kept) if kept else pl.DataFrame(schema=dict.fromkeys(COLUMNS, pl.Int64))
    stalls = stalls_of(run).with_columns(pl.col("start_us", "end_us") - run.start_us)
    middles_us = (stalls["start_us"] + stalls["end_us"]) // 2
    after = frames["t_us"].sort().search_sorted(middles_us).clip(0, max(0, frames.height - 1))
    stalls = stalls.with_columns(frames.sort("t_us")["frame"][after]) if count else stalls.clear()
    return Pace(frames, count, stalls.sort("duration_us", descending=True))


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
