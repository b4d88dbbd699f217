"""JMH's results with `-rf csv` or `-rf scsv`."""

import csv
import io
import re
from pathlib import Path

from slicetime import Report, SlicetimeError, hookimpl, read_text
from slicetime_plugins._benchmarks import Benchmark, benchmarks_report
from slicetime_plugins._columns import unplaced
from slicetime_plugins._reading import CUT_SHORT, number, without_unfinished_line

HEADER = re.compile(r'"?Benchmark"?([,;\t|]) *"?Mode"?\1', re.IGNORECASE)
ERROR, PARAMETER = "score error (99.9%)", "param: "


@hookimpl
def slicetime_read_report(path: Path, head: str) -> Report | None:
    """JMH CSV"""
    if not (header := HEADER.search(head)):
        return None
    text = read_text(path)[header.start() :]
    finished, cut = without_unfinished_line(text)
    cut = cut and not text.rstrip().endswith(('"', "/op", "/s", "/ms", "/us", "/ns"))
    try:
        lines = io.StringIO(finished if cut else text)
        names, *rows = csv.reader(lines, delimiter=header[1], skipinitialspace=True)
    except csv.Error as error:
        raise SlicetimeError(f"this JMH result is damaged: {error}") from error
    found = [_benchmark(names, row) for row in rows if any(row) and row != names]
    benchmarks = [each for each in found if each]
    if all(":" in each.name for each in benchmarks):
        raise SlicetimeError("this JMH result has no whole row; copy more of it")
    warnings = [CUT_SHORT] * cut + unplaced(found.count(None))
    return benchmarks_report("JMH CSV", [], benchmarks, warnings)


def _benchmark(names: list[str], row: list[str]) -> Benchmark | None:
    if len(row) != len(names):
        return None
    pairs = [(name.strip(), cell.strip()) for name, cell in zip(names, row, strict=True)]
    cells = {name.lower(): cell for name, cell in pairs}
    if number(cells.get("score")) is None or not cells.get("unit"):
        return None
    params = (
        f"{name[len(PARAMETER) :]} = {cell}"
        for name, cell in pairs
        if name.lower().startswith(PARAMETER) and cell
    )
    return Benchmark(
        name=cells["benchmark"],
        mode=cells["mode"],
        params=", ".join(params) or None,
        n=number(cells.get("samples")),
        score=number(cells["score"]),
        error=number(cells.get(ERROR)),
        unit=cells["unit"],
    )
