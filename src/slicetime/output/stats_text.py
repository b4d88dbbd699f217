"""The summary and the statistics, as text and as JSON."""

from collections.abc import Sequence
from dataclasses import asdict

from slicetime.analysis.stats import Distribution, Stats
from slicetime.analysis.summary import Average
from slicetime.output.text import counted, duration, number, percent, printable, table
from slicetime.timeline.run import Run

FIGURES = ("count", "mean", "p50", "p95", "p99", "max")
SPLIT_LABELS = {
    "working_us": "working",
    "ref_wait_us": "waiting on references",
    "peer_wait_us": "waiting for other slices",
    "cpu_wait_us": "waiting for a CPU",
}


def summary_text(runs: Sequence[Sequence[Average]]) -> str:
    blocks = [
        "\n".join(f"{f'avg {a.label}:':<25}{a.mean_us:5} us ({a.count} samples)" for a in averages)
        for averages in runs
    ]
    if len(blocks) > 1:
        blocks = [f"run {place}:\n{block}" for place, block in enumerate(blocks, 1)]
    return "\n\n".join(blocks)


def headline(run: Run) -> str:
    rate = f", {run.fps:.1f} fps" if run.fps else ""
    return f"{counted(run.frame_count, 'frame')} in {duration(run.wall_us)}{rate}"


def describe_encoder(run: Run) -> str:
    """The settings that tell one run from another, if the trace has them."""
    settings = run.settings
    parts = [settings["resolution"]] if "resolution" in settings else []
    if "threads" in settings:
        kind = "sliced" if settings.get("sliced_threads") == "1" else "frame"
        threads = settings["threads"]
        parts.append("1 thread" if threads == "1" else f"{threads} {kind} threads")
    if "cpus" in settings:
        parts.append(f"{settings['cpus']} CPU{'' if settings['cpus'] == '1' else 's'}")
    return printable(", ".join(parts), 80)


def run_title(run: Run) -> str:
    encoder = describe_encoder(run) or (run.encoder and f"enc={printable(run.encoder, 40)}")
    return f"run {run.number}{f' ({encoder})' if encoder else ''}"


def figures(d: Distribution) -> list[str]:
    return [number(d.count), *map(duration, (d.mean_us, d.p50_us, d.p95_us, d.p99_us, d.max_us))]


def stats_text(stats: Stats, offset_us: int | None = None) -> str:
    run = stats.run
    since = "" if offset_us is None else f" from {offset_us / 1e6:g} s"
    timed = [
        [name, *figures(d), percent(stats.share(d))] for name, d in stats.phases.items() if d.count
    ]
    sections = [f"{run_title(run)}{since}: {headline(run)}"]
    if timed:
        sections.append(table([["phase", *FIGURES, "of wall"], *timed]))
    if stats.slice_split and (total := sum((split := asdict(stats.slice_split)).values())):
        rows = [
            [SPLIT_LABELS[key], duration(us), percent(us / total)]
            for key, us in split.items()
            if us or key != "peer_wait_us"
        ]
        sections.append(table([["slice time", "total", "share"], *rows]))
    delays = {"picture in to packet out": stats.latency, "one call": stats.call}
    for title, groups in (("latency", delays), ("slice by frame type", stats.frame_types)):
        if rows := [[name, *figures(d)] for name, d in groups.items() if d.count]:
            sections.append(table([[title, *FIGURES], *rows]))
    if stats.metrics:
        rows = [[metric.name, number(metric.value), metric.unit] for metric in stats.metrics]
        sections.append(table([["metric", "value", ""], *rows], left=(0, 2)))
    if "note" in run.settings:
        sections.append(f"note: {printable(run.settings['note'])}")
    return "\n\n".join(sections)


def stats_json(stats: Stats) -> dict[str, object]:
    run = stats.run
    return {
        "run": run.number,
        "encoder": run.encoder,
        "start_us": run.start_us,
        "frames": run.frame_count,
        "wall_us": run.wall_us,
        "fps": run.fps,
        "settings": dict(run.settings),
        "warnings": run.warnings,
        "metrics": {m.name: {"value": m.value, "unit": m.unit} for m in stats.metrics},
        "phases": {
            name: asdict(d) | {"wall_share": stats.share(d)} for name, d in stats.phases.items()
        },
        "slice_split": stats.slice_split and asdict(stats.slice_split),
        "latency": asdict(stats.latency) if stats.latency.count else None,
        "call": asdict(stats.call) if stats.call.count else None,
        "frame_types": {kind: asdict(d) for kind, d in stats.frame_types.items()},
    }
