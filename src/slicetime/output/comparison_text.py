"""A comparison, as text and as JSON."""

from collections.abc import Callable
from dataclasses import asdict

from slicetime.experiment.comparison import Change, Comparison
from slicetime.output.stats_text import headline, run_title
from slicetime.output.text import MISSING, duration, number, table


def caveat(comparison: Comparison) -> str:
    if comparison.has_repeats:
        return "The intervals cover the variation between the repeats."
    return (
        "The intervals cover variation within these two runs. They cannot see run-to-run noise: "
        "compare folders of repeats before trusting a small change."
    )


def comparison_text(comparison: Comparison) -> str:
    runs = [
        [
            f"{side}:",
            f"{run_title(first)}: {f'{len(more) + 1} repeats' if more else headline(first)}",
        ]
        for side, (first, *more) in (("before", comparison.before), ("after", comparison.after))
    ]
    rows = [["mean", "before", "after", "change", "95% interval", ""]]
    rows.append(_row("fps", comparison.fps, number, ("slower", "faster")))
    for name, change in {
        "CPU per frame": comparison.cpu_us,
        "latency": comparison.latency_us,
        **comparison.phases_us,
    }.items():
        if (change.before, change.after) != (None, None):
            rows.append(_row(name, change, duration, ("shorter", "longer")))
    sections = [table(runs, left=(0, 1)), table(rows, left=(0, 5))]
    if comparison.settings and comparison.before[0].settings and comparison.after[0].settings:
        rows = [[key, *(v or MISSING for v in pair)] for key, pair in comparison.settings.items()]
        sections.append(table([["setting", "before", "after"], *rows], left=(0, 1, 2)))
    return "\n\n".join(sections)


def comparison_json(comparison: Comparison) -> dict[str, object]:
    return {
        "run": comparison.after[0].number,
        "repeats": {"before": len(comparison.before), "after": len(comparison.after)},
        "slowdown": comparison.frame_us.change,
        "cpu_us": asdict(comparison.cpu_us),
        "fps": asdict(comparison.fps),
        "latency_us": asdict(comparison.latency_us),
        "phases_us": {name: asdict(change) for name, change in comparison.phases_us.items()},
        "settings": {k: {"before": b, "after": a} for k, (b, a) in comparison.settings.items()},
    }


def _row(
    name: str, change: Change, show: Callable[[float | None], str], words: tuple[str, str]
) -> list[str]:
    relative = MISSING if change.change is None else f"{change.change:+.1%}"
    interval = word = ""
    if change.interval:
        interval = " to ".join(f"{bound:+.1%}" for bound in change.interval)
        word = words[change.interval[0] > 0] if change.is_clear else "no clear change"
    return [name, show(change.before), show(change.after), relative, interval or MISSING, word]
