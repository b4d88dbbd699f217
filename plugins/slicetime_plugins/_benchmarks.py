"""JMH's results as a report, whether they came from its log or its JSON."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import polars as pl

from slicetime import Bars, Report
from slicetime_plugins._reading import LONGEST_TIME_S, Number, Row, bars, measured, ratio, table

WARM_UP, MEASUREMENT, WARM_UP_FORK = "warm-up", "measurement", "warm-up fork"
SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "hr": 3600}
HOTTEST = 10
# A chart has no room for a method's package and compilation.
DETAIL = re.compile(r"^(?:[a-z]\w*+\.)++(?=[A-Z])|, version .*")


@dataclass(frozen=True)
class Iteration:
    fork: str
    kind: str
    score: Number
    length_s: Number


@dataclass
class Benchmark:
    name: str
    mode: str | None = None
    params: str | None = None
    n: Number = None
    score: Number = None
    error: Number = None
    unit: str | None = None
    approximately: Number = None
    """JMH prints only the power of ten of a tiny score."""
    percentiles: dict[str, Number] = field(default_factory=dict)
    iterations: list[Iteration] = field(default_factory=list)
    perfasm: dict[str, list[Row]] = field(default_factory=dict)

    def identity(self) -> Row:
        return {"benchmark": self.name, "mode": self.mode, "params": self.params}

    def result(self) -> Row:
        names = "n", "score", "error", "approximately", "unit"
        return self.identity() | {name: getattr(self, name) for name in names}

    def mean(self, kind: str) -> float | None:
        scores = [each.score for each in self.iterations if each.kind == kind]
        return None if None in scores else ratio(sum(filter(None, scores)), len(scores))


def seconds(text: str) -> Number:
    found = re.fullmatch(r"([0-9]{1,9}) (\w+)", text)
    return int(found[1]) * SECONDS[found[2]] if found and found[2] in SECONDS else None


def benchmarks_report(
    format: str, benchmarks: list[Benchmark], summary: list[Benchmark], warnings: list[str]
) -> Report:
    # A profiler's figures follow a result as rows such as `name:gc.alloc.rate`.
    secondary = [each for each in summary if ":" in each.name]
    summary = [each for each in summary if ":" not in each.name]
    results = benchmarks or summary
    labelled = list(zip(_labels(results), results, strict=True))
    tables: dict[str, list[Row]] = {
        "results": [
            b.result() | {"warm_up_mean": b.mean(WARM_UP), "measurement_mean": b.mean(MEASUREMENT)}
            for b in results
        ],
        "summary": [each.result() for each in summary if benchmarks],
        "secondary": [each.result() for each in secondary],
        "percentiles": [{"benchmark": n, **b.percentiles} for n, b in labelled if b.percentiles],
    }
    for label, each in labelled:
        owner: Row = {"benchmark": label} if len(results) > 1 else {}
        for name, rows in each.perfasm.items():
            tables.setdefault(name, []).extend(owner | row for row in rows)
    tables["iterations"] = [
        {"benchmark": label, "fork": i.fork, "kind": i.kind, "score": i.score, "unit": each.unit}
        for label, each in labelled
        for i in each.iterations
    ]

    metrics: dict[str, tuple[Number, str]] = {"benchmarks": (len(results), "")}
    if len(results) == 1:
        unit = results[0].unit or ""
        metrics |= {"score": (results[0].score, unit), "error": (results[0].error, unit)}
    notes = ["Errors are half of a 99.9% interval. In thrpt mode higher is better; else lower is."]
    if any(each.score is None and each.unit for each in results):
        notes.append("Some scores have no printed digits; run JMH with a smaller unit, as -tu ns.")
    schema = {"lane": pl.String, "name": pl.String, "start_us": pl.Int64, "end_us": pl.Int64}
    schema["value"] = pl.Float64
    return Report(
        format=format,
        tables={name: table(rows) for name, rows in tables.items() if rows},
        metrics=measured(metrics),
        bars=list(_charts(labelled)),
        spans=pl.DataFrame(list(_spans(labelled)), schema, orient="row"),
        spans_title="iterations and their scores, laid end to end",
        notes=notes,
        warnings=warnings,
    )


def _labels(benchmarks: list[Benchmark]) -> Iterator[str]:
    """Short, and with only the parts that tell the benchmarks apart."""
    modes = {each.mode for each in benchmarks}
    seen: dict[str, int] = {}
    for each in benchmarks:
        parts = each.name.rpartition(".")[2], each.params, each.mode if len(modes) > 1 else None
        label = ", ".join(filter(None, parts))
        seen[label] = seen.get(label, 0) + 1
        yield label if seen[label] == 1 else f"{label} #{seen[label]}"


def _spans(labelled: list[tuple[str, Benchmark]]) -> Iterator[tuple[str, str, int, int, Number]]:
    for label, benchmark in labelled:
        ends_s: dict[str, float] = {}
        forks = {each.fork for each in benchmark.iterations}
        for each in benchmark.iterations:
            if each.length_s and 0 < each.length_s < LONGEST_TIME_S:
                start_s = ends_s.get(each.fork, 0)
                end_s = ends_s[each.fork] = min(start_s + each.length_s, LONGEST_TIME_S)
                lane = f"{label}, fork {each.fork}" if len(forks) > 1 else label
                yield lane, each.kind, round(start_s * 1e6), round(end_s * 1e6), each.score


def _charts(labelled: list[tuple[str, Benchmark]]) -> Iterator[Bars]:
    scores: dict[tuple[str | None, str | None], list[tuple[str, Number, str]]] = {}
    for label, each in labelled:
        rows = [(label, each.mean(WARM_UP), WARM_UP), (label, each.score, MEASUREMENT)]
        scores.setdefault((each.mode, each.unit), []).extend(r for r in rows if r[1] is not None)
    for (mode, unit), rows in scores.items():
        better = "higher" if mode == "thrpt" else "lower"
        yield bars(f"mean score: {better} is better", unit or "", rows)
    for label, each in labelled:
        for name, column in (("hottest methods", "name"), ("by source", "source")):
            if hot := each.perfasm.get(name, [])[:HOTTEST]:
                event = next(iter(hot[0]))
                shares = [
                    (f"{n}. {DETAIL.sub('', str(row[column]))}", row[event])
                    for n, row in enumerate(hot, 1)
                ]
                yield bars(f"{label}: {name}", f"% of {event.removesuffix('_percent')}", shares)
