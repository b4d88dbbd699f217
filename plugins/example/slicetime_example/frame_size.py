from collections.abc import Iterator

import polars as pl

from slicetime import Metric, Run, Track, hookimpl


@hookimpl
def slicetime_metrics(run: Run) -> Iterator[Metric | Track]:
    sizes = run.frames.select("frame", value=pl.col("bytes") / 1000).drop_nulls()
    if sizes.height:
        yield Metric(name="largest_frame", value=sizes.select(pl.max("value")).item(), unit="kB")
        yield Track(name="frame_size", unit="kB", data=sizes)
