"""The HTML report: one file, with its script, styles and data inside."""

import base64
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import jinja2
import numpy as np
import polars as pl

from slicetime.analysis.stats import Stats
from slicetime.analysis.timeline import select_frames
from slicetime.diagnosis.diagnose import Diagnosis
from slicetime.model import Report, Track
from slicetime.output import stats_text, text
from slicetime.output.diagnosis_text import STAGES
from slicetime.output.files import replacing
from slicetime.output.page_data import held_frames, packed_timeline
from slicetime.output.palette import looks_for
from slicetime.output.report_text import report_text

ASSETS = Path(__file__).with_name("assets")
MAX_RUNS = 50
SLOWEST = 10
BINS = 32
STAGE_PHASES = {
    "application": "between_frames",
    "lookahead": "lookahead",
    "serial": "prolog_cp",
    "workers": "slice",
    "unknown": "idle",
}
# The parts of a frame's life, none of which holds another.
PARTS = ("prolog", "thread_create", "slice", "idle", "epilog")


@dataclass(frozen=True)
class RunResults:
    stats: Stats
    diagnosis: Diagnosis
    tracks: Sequence[Track]


def save_page(
    path: Path,
    title: str,
    results: Sequence[RunResults],
    run_count: int,
    frames: range | None,
    reports: Sequence[tuple[Path, Report]],
) -> None:
    if frames is not None:
        select_frames(pl.concat(each.stats.run.frames.select("frame") for each in results), frames)
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(ASSETS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: text.printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {f.__name__: f for f in (text.duration, text.number, text.percent)}
    page = environment.get_template("page.html").render(
        title=title,
        runs=[_section(each, frames, len(results)) for each in results],
        run_count=run_count,
        reports=[_panel(Path(path.name), report) for path, report in reports],
        figures=stats_text.figures,
        stages=STAGES,
        stage_phases=STAGE_PHASES,
        split_labels=stats_text.SPLIT_LABELS,
    )
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")


def _section(results: RunResults, frames: range | None, run_count: int) -> dict[str, object]:
    stats, run = results.stats, results.stats.run
    held = held_frames(run, frames, run_count)
    looks = looks_for(run.phases, "frame")
    return {
        "run": run,
        "title": stats_text.run_title(run),
        "stats": stats,
        "diagnosis": results.diagnosis,
        "split": stats.slice_split and asdict(stats.slice_split),
        "colours": {name: looks[name].colour for name in run.phases},
        "histograms": {name: _histogram(run.phase(name)["duration_us"]) for name in run.phases},
        "held": held["frame"],
        "data": packed_timeline(run, held, results.tracks) if held.height else None,
        "slowest": _slowest(held),
    }


def _histogram(durations_us: pl.Series) -> list[float]:
    """From the least to the greatest, with square-root heights so that one outlier shows."""
    counts = np.sqrt(np.histogram(durations_us.to_numpy().astype(float), BINS)[0])
    return [max(0.08, round(n / counts.max(), 2)) if n else 0 for n in counts.tolist()]


def _slowest(frames: pl.DataFrame) -> list[dict[str, object]]:
    life = pl.col("end_us") - pl.col("start_us")
    slowest = frames.with_columns(life_us=life).sort("life_us", "frame", descending=[True, False])
    return [
        row | {"longest": max(PARTS, key=lambda part: row[f"{part}_us"] or 0)}
        for row in slowest.head(SLOWEST).iter_rows(named=True)
    ]


def _panel(name: Path, report: Report) -> tuple[list[str], str | None]:
    """Its text, and its charts as an SVG in base64."""
    from slicetime.output.panels import panels_of, save_panels

    lines = report_text(name, report).splitlines()
    if not (panels := panels_of([(name, report)], tracks=False)):
        return lines, None
    with tempfile.TemporaryDirectory(prefix="slicetime-") as folder:
        save_panels(Path(folder, "chart.svg"), panels)
        return lines, base64.b64encode(Path(folder, "chart.svg").read_bytes()).decode()
