"""JMH's results with `-rf csv` or `-rf scsv`."""

import csv
import io
import re
from pathlib import Path

from slicetime import Report, SlicetimeError, hookimpl, read_text
from slicetime_plugins._benchmarks import Benchmark, benchmarks_report
from slicetime_plugins._columns import unplaced
from slicetime_plugins._reading import CUT_SHORT, number, without_unfinished_line

HEADER = re.compile(
    r"^(?=.{0,2000}Benchmark)(?=.{0,2000}Unit)(?=.{0,2000}Score)"
    r'[ "]*+\w[^"\n,;|\t]*+[ "]*+([,;\t|])',
    re.IGNORECASE | re.MULTILINE,
)
ERROR, PARAMETER = "score error", "param: "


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
        raise SlicetimeError("this JMH result has no row with a name, a score and a unit")
    warnings = [CUT_SHORT] * cut + unplaced(found.count(None))
    return benchmarks_report("JMH CSV", [], benchmarks, warnings)


def _benchmark(names: list[str], row: list[str]) -> Benchmark | None:
    if len(row) != len(names):
        return None
    pairs = [(name.strip(), cell.strip()) for name, cell in zip(names, row, strict=True)]
    cells = {
        ERROR if name.lower().startswith(ERROR) else name.lower(): cell for name, cell in pairs
    }
    # JMH gives NaN for the error of a single iteration.
    figures = cells.get("score"), (cells.get(ERROR) or "0").replace("NaN", "0")
    if None in map(number, figures) or not (cells.get("unit") and cells.get("benchmark")):
        return None
    params = (
        f"{name[len(PARAMETER) :]} = {cell}"
        for name, cell in pairs
        if name.lower().startswith(PARAMETER) and cell
    )
    return Benchmark(
        name=cells["benchmark"],
        mode=cells.get("mode", "").lower() or None,
        params=", ".join(params) or None,
        n=number(cells.get("samples")),
        score=number(cells["score"]),
        error=number(cells.get(ERROR)),
        unit=cells["unit"],
    )
