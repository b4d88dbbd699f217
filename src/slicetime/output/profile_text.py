"""A profiler report, as text and as JSON."""

from pathlib import Path

import polars as pl

from slicetime.model.results import Report
from slicetime.output.text import number, printable, table

MAX_ROWS = 60
MAX_LETTERS = 72


def profile_text(path: Path, report: Report) -> str:
    sections = ["\n".join(map(printable, [f"{path}: {report.format}", *report.notes]))]
    if report.metrics:
        rows = [[m.name, number(m.value), m.unit] for m in report.metrics[:MAX_ROWS]]
        sections.append(table(rows, left=(0, 2)) + _rest(len(report.metrics)))
    for name, data in report.tables.items():
        data = data.select(column for column in data if column.count())
        if data.height:
            left = [place for place, kind in enumerate(data.dtypes) if kind == pl.String]
            rows = [
                [printable(number(c), MAX_LETTERS) for c in row] for row in data[:MAX_ROWS].rows()
            ]
            body = table([data.columns, *rows], left)
            sections.append(f"{printable(name)}:\n{body}{_rest(data.height)}")
    return "\n\n".join(sections)


def _rest(count: int) -> str:
    return f"\n({count - MAX_ROWS:,} more with --json)" if count > MAX_ROWS else ""


def profile_json(path: Path, report: Report) -> dict[str, object]:
    return {
        "path": str(path),
        "kind": report.format,
        "notes": list(report.notes),
        "warnings": list(report.warnings),
        "metrics": {m.name: {"value": m.value, "unit": m.unit} for m in report.metrics},
        "tables": {name: data.to_dicts() for name, data in report.tables.items()},
        "tracks": [
            {
                "name": t.name,
                "unit": t.unit,
                **t.data.select("t_us", "value").to_dict(as_series=False),
            }
            for t in report.tracks
        ],
        "spans": [] if report.spans is None else report.spans.to_dicts(),
    }
