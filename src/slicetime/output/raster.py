"""Reducing bars and series to columns, at a cost that drawing them one by one could not match."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from slicetime.analysis.timeline import Timeline

Floats = NDArray[np.float64]


def coverage(timeline: Timeline, rows: int, columns: int) -> dict[str, Floats]:
    """For each phase, how much of each cell it fills. Cells pool rows if there are too few."""
    scale = columns / (timeline.end_us - timeline.start_us)
    covered = {}
    for name in timeline.styles:
        bars = timeline.bars[name]
        row = bars["row"].to_numpy().astype(np.int64) * rows // len(timeline.rows)
        weight = 1 / bars["parts"].to_numpy()
        # Each edge changes the level from its own point on; a running sum gives every cell.
        changes = np.zeros(rows * (columns + 2))
        for edge, sign in (("start_us", weight), ("end_us", -weight)):
            x = np.clip((bars[edge].to_numpy() - timeline.start_us) * scale, 0, columns)
            column = x.astype(np.int64)
            cell, beyond = row * (columns + 2) + column, sign * (x - column)
            changes += np.bincount(cell, sign - beyond, len(changes))
            changes += np.bincount(cell + 1, beyond, len(changes))
        covered[name] = changes.reshape(rows, -1).cumsum(axis=1)[:, :columns]
    for name, style in timeline.styles.items():
        for outer in covered.keys() & style.look.inside:
            covered[outer] = covered[outer] - covered[name]
    return {name: np.where(cells > 1e-9, cells, 0) for name, cells in covered.items()}


def extremes(series: pl.DataFrame, start_us: int, end_us: int, columns: int) -> pl.DataFrame:
    """The `low`, `high` and `last` of a step series in each column that has a point."""
    first = max(0, series["t_us"].search_sorted(start_us, side="right") - 1)
    time = pl.col("t_us").clip(start_us)
    column = ((time - start_us) * (columns / (end_us - start_us))).floor()
    value = pl.col("value")
    return (
        series[first:]
        .filter(time <= end_us)
        .group_by(column.alias("column"), maintain_order=True)
        .agg(time.first(), low=value.min(), high=value.max(), last=value.last())
    )
