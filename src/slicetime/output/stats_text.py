"""The summary and the statistics, as text and as JSON."""

from collections.abc import Sequence
from dataclasses import asdict

from slicetime import hooks
from slicetime.analysis.stats import Distribution, Stats
from slicetime.analysis.summary import Line
from slicetime.output.text import duration, number, percent, printable, table
from slicetime.tracking.run import Run, origin_of
from slicetime.words import counted

FIGURES = ("count", "mean", "p50", "p95", "p99", "max")


def summary_text(runs: Sequence[Sequence[Line]]) -> str:
    blocks = [
        "\n".join(
            f"{f'avg {printable(a.label)}:':<24} {a.mean_us:5} us ({a.count} samples)"
            for a in lines
        )
        for lines in runs
    ]
    if len(blocks) > 1:
        blocks = [f"run {place}:\n{block}" for place, block in enumerate(blocks, 1)]
    return "\n\n".join(blocks)


def frame_count(run: Run) -> int | None:
    return run.frame_count if run.pipeline.work or run.frame_count else None


def headline(run: Run) -> str:
    if frame_count(run) is None:
        return f"{duration(run.wall_us)} of its threads"
    rate = f", {run.fps:.1f} fps" if run.fps else ""
    return f"{counted(run.frame_count, 'frame')} in {duration(run.wall_us)}{rate}"


def describe_encoder(run: Run) -> str:
    """The settings that tell one run from another, if the trace has them."""
    return printable(origin_of(run).plugins.ask(hooks.slicetime_describe, run=run) or "", 80)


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
    if stats.work_split and stats.work_split["working"].share is not None:
        rare = list(run.pipeline.waits)[1:]
        parts = [p for name, p in stats.work_split.items() if p.total_us or name not in rare]
        rows = [[part.label, duration(part.total_us), percent(part.share)] for part in parts]
        sections.append(table([[f"{stats.work_name} time", "total", "share"], *rows]))
    delays = {"picture in to packet out": stats.latency, "one call": stats.call}
    for title, groups in (
        ("latency", delays),
        (f"{stats.work_name} by frame type", stats.frame_types),
    ):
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
        "frames": frame_count(run),
        "wall_us": run.wall_us,
        "fps": run.fps,
        "settings": dict(run.settings),
        "warnings": run.warnings,
        "metrics": {m.name: {"value": m.value, "unit": m.unit} for m in stats.metrics},
        "phases": {
            name: asdict(d) | {"wall_share": stats.share(d)} for name, d in stats.phases.items()
        },
        "slice_split": stats.work_split
        and {f"{name}_us": part.total_us for name, part in stats.work_split.items()},
        "latency": asdict(stats.latency) if stats.latency.count else None,
        "call": asdict(stats.call) if stats.call.count else None,
        "frame_types": {kind: asdict(d) for kind, d in stats.frame_types.items()},
    }
