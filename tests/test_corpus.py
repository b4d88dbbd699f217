"""Real traces and other people's reports, with answers that were checked elsewhere."""

import json
import re
import subprocess

import pytest

from slicetime import SlicetimeError, load_report
from support import SLICETIME, corpus, metrics_of

INCOMPLETE = ("cut_at_both_ends", "no_encode_stop")
REFUSED = {"oprofile/opreport_diff_wrapped_header.txt": "differential"}


def test_every_trace_gives_its_summary_from_a_file_and_a_pipe(slicetime):
    folder = corpus("traces")
    cases = [(path, path.with_suffix(".expected")) for path in folder.glob("*.log")]
    cases += [(path, folder / "messy/clean.expected") for path in folder.glob("messy/*.log*")]
    assert len(cases) > 20
    for trace, expected in cases:
        outcome = slicetime(trace)
        piped = subprocess.run(SLICETIME, input=trace.read_bytes(), capture_output=True)
        assert outcome.out == piped.stdout.decode() == expected.read_text(), trace
        assert trace.stem in INCOMPLETE or (outcome.err, piped.stderr) == ("", b""), trace


def test_every_report_gives_its_facts():
    folder = corpus("reports")
    facts = json.loads((folder / "facts.json").read_text())
    assert set(facts) == {str(path.relative_to(folder)) for path in folder.glob("*/*")}
    for name, expected in facts.items():
        if name in REFUSED:
            with pytest.raises(SlicetimeError, match=REFUSED[name]):
                load_report(folder / name)
            continue
        report = load_report(folder / name)
        for key, value in expected.items():
            if key not in REMARKS:
                assert fact(report, key) == comparable(key, value), (name, key)


def comparable(key, value):
    if key == "first_result_as_printed":
        words = value.replace(",", ".").split()
        return (1e-7, None, words[-1]) if "10⁻⁷" in words else (*map(float, words[:3:2]), words[3])
    if "as printed" in key:
        return float(value)
    rounded = key in ("cpi", "pooled_cpi", "task_clock_ms_sum")
    return pytest.approx(value, rel=1e-4) if rounded else value


def fact(report, key):
    if cell := re.fullmatch(r"(.*) @ (.*) \(first occurrence, as printed\)", key):
        return likwid_cell(report, *cell.groups())
    return FACTS[key](report, report.tables, metrics_of(report))


def likwid_cell(report, name, column):
    rows = (row for table in report.tables.values() for row in table.rows(named=True))
    return next(row[column] for row in rows if name in row.values() and column in row)


def first(table, column):
    return lambda report, tables, metrics: tables[table][column][0]


def total(table, column):
    return lambda report, tables, metrics: tables[table][column].sum()


def metric(name):
    return lambda report, tables, metrics: metrics[name]


def height(*names):
    return lambda report, tables, metrics: next(tables[n].height for n in names if n in tables)


def iterations(*kinds):
    return lambda report, tables, metrics: tables["iterations"]["kind"].is_in(kinds).sum()


def measured_lines(report, tables, metrics):
    """A warm-up fork's iterations are printed like measurements, but follow its own warm-up."""
    rows = tables["iterations"]
    warm_up_forks = (rows["kind"] == "warm-up fork").sum() - (rows["kind"] == "warm-up").sum()
    return (rows["kind"] == "measurement").sum() + max(0, warm_up_forks)


def result_of(report, tables, metrics):
    row = tables["results"].row(0, named=True)
    return row["score"] or row["approximately"], row["error"], row["unit"]


def timed(tables):
    return tables["counts" if "counts" in tables else "intervals"]


REMARKS = ("cpi_is", "same_run_with_its_layout")
FACTS = {
    "event_rows": height("counts"),
    "data_rows": height("counts", "intervals"),
    "rows": height("symbols", "events"),
    "task_clock_ms": metric("task-clock"),
    "task_clock_ms_sum": metric("task-clock"),
    "context_switches": metric("context-switches"),
    "page_faults": metric("page-faults"),
    "elapsed_s": metric("elapsed"),
    "cpu_atom_cycles": metric("cpu_atom/cycles/"),
    "intervals": lambda r, t, m: t["counts"]["end_s"].n_unique(),
    "first_time_s": lambda r, t, m: timed(t)["end_s"][0],
    "last_time_s": lambda r, t, m: timed(t)["end_s"][-1],
    "not_supported_rows": lambda r, t, m: (t["counts"]["status"] == "not supported").sum(),
    "first_event": first("counts", "event"),
    "first_count": first("counts", "count"),
    "distinct_codes": lambda r, t, m: t["events"]["code"].n_unique(),
    "cpi": lambda r, t, m: {n.split()[0]: value for n, value in m.items() if n.endswith(" cpi")},
    "warmup_iterations": iterations("warm-up"),
    "iterations": iterations("measurement"),
    "iteration_lines_excluding_warmup_iterations": measured_lines,
    **{key: first("results", key) for key in ("n", "score", "error", "unit")},
    **{f"first_{key}": first("results", key) for key in ("benchmark", "score", "unit")},
    "first_score_error": first("results", "error"),
    "first_result_as_printed": result_of,
    "first_summary_Cnt": first("summary", "n"),
    "first_perfasm_cycles_events": first("profiled events", "count"),
    "p95": first("percentiles", "p95"),
    "hottest_method": lambda r, t, m: t["hottest methods"]["name"][0].partition(",")[0],
    "hottest_method_cycles_percent": first("hottest methods", "cycles_percent"),
    "entries": height("results"),
    "benchmark_blocks": height("results"),
    "blocks": lambda r, t, m: sum(name.endswith("events") for name in t),
    "stat_rows": lambda r, t, m: sum(rows.height for name, rows in t.items() if "STAT" in name),
    "cores": lambda r, t, m: m.get("cores") or r.notes[0].split()[-1].rstrip("."),
    "instructions": metric("instructions"),
    "pooled_cpi": metric("cpi"),
    "core_5_instructions": first("events", "Core 5"),
    "unweighted_mean_cpi_as_printed": lambda r, t, m: likwid_cell(r, "CPI STAT", "Avg"),
    "core_5_avg_stall_cycles": lambda r, t, m: t["metrics"]["Core 5"][-1],
    "values_per_row": lambda r, t, m: t["intervals"].drop("end_s", "group", "thread").width,
    "first_row_CPI": first("intervals", "CPI"),
    "metric_names": height("names"),
    "fourth_metric": lambda r, t, m: t["names"]["metric"][3],
    "symbol_rows": height("symbols"),
    "image_rows": height("symbols"),
    "event": lambda r, t, m: r.notes[0].split()[-1].rstrip("."),
    "event_count": metric("event_count"),
    "total_samples": metric("total_samples"),
    "top_symbol": first("symbols", "symbol"),
    "top_image": first("symbols", "symbol"),
    "top_samples": first("symbols", "samples"),
    "top_percent": first("symbols", "percent"),
    "top_first_column_percent": first("symbols", "percent"),
    "first_column_samples_sum": total("symbols", "samples"),
    "cycles_samples_sum": total("symbols", "samples"),
    "inst_samples_sum": total("symbols", "samples (inst_retired)"),
    "percentages_relative_to_listed_rows": lambda r, t, m: "total_samples" in m,
    "names_on_two_rows": lambda r, t, m: list(
        t["symbols"]
        .filter(t["symbols"]["symbol"].is_duplicated())["symbol"]
        .unique(maintain_order=True)
    ),
}
