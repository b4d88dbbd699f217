"""A prediction, as text and as JSON."""

from typing import Any

from slicetime.model.diagnosis import Prediction
from slicetime.output.diagnosis_text import bullets
from slicetime.output.stats_text import headline, run_title
from slicetime.output.text import MISSING, duration, number, table
from slicetime.tracking.run import Run


def prediction_text(run: Run, prediction: Prediction) -> str:
    # Two counts may come to the same, as 12 and `auto` do on eight CPUs.
    results = prediction.results.unique(maintain_order=True)
    names = [name for name in results.columns if name == "fps" or results[name].count()]
    names = [name for name in names if name not in ("fps_low", "fps_high")]
    if results["jobs"].max() == 1:
        names.remove("jobs")
    heading = [name.removesuffix("_us").replace("_", " ") for name in names]
    rows = [[cell(name, row) for name in names] for row in results.iter_rows(named=True)]
    body = table([heading, *rows], left=[at for at, n in enumerate(names) if n == "bottleneck"])
    return f"{run_title(run)}: {headline(run)}\n\n{body}\n\n{bullets(prediction.notes)}"


def prediction_json(run: Run, prediction: Prediction) -> dict[str, object]:
    return {
        "run": run.number,
        "fit": {"measured_fps": prediction.measured_fps, "simulated_fps": prediction.simulated_fps},
        "results": prediction.results.to_dicts(),
        "notes": prediction.notes,
    }


def cell(name: str, row: dict[str, Any]) -> str:
    value = row[name]
    if value is None:
        return MISSING
    if name == "fps" and row.get("fps_low") is not None:
        return f"{row['fps_low']:,.0f} to {row['fps_high']:,.0f}"
    if name.endswith("_us"):
        return duration(value)
    return f"{value:,.1f}" if isinstance(value, float) else number(value)
