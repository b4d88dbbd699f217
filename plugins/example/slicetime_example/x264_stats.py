import re
from pathlib import Path

import polars as pl

from slicetime import Bars, Metric, Report, hookimpl, read_text

ROW = re.compile(r"frame ([IPB]):(\d+) +Avg QP: *(\d+\.\d+) +size: *(\d+)")


@hookimpl
def slicetime_read_report(path: Path, head: str) -> Report | None:
    """x264's closing statistics"""
    if not ROW.search(head):
        return None
    rows = [(t, int(n), float(qp), int(size)) for t, n, qp, size in ROW.findall(read_text(path))]
    types = pl.DataFrame(rows, ["type", "frames", "qp", "bytes"], orient="row")
    return Report(
        format="x264 statistics",
        tables={"frame types": types},
        metrics=[Metric(name="frames", value=types.select(pl.sum("frames")).item())],
        bars=[Bars(name="mean size", unit="bytes", data=types.select(label="type", value="bytes"))],
    )
