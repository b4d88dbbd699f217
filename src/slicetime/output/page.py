"""The HTML report: one file, with its script, styles and data inside."""

import base64
import io
from collections.abc import Sequence
from pathlib import Path

import jinja2

from slicetime.analysis.overview import Overview
from slicetime.output import stats_text, text
from slicetime.output.diagnosis_text import gain_text
from slicetime.output.files import replacing
from slicetime.output.page_data import packed_timeline
from slicetime.output.profile_text import profile_text
from slicetime.profiles import Profile

ASSETS = Path(__file__).with_name("assets")


def save_page(
    path: Path, title: str, runs: Sequence[Overview], run_count: int, profiles: Sequence[Profile]
) -> None:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(ASSETS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: text.printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters = (
        text.duration,
        text.number,
        text.percent,
        stats_text.run_title,
        gain_text,
        packed_timeline,
    )
    environment.filters |= {function.__name__: function for function in filters}
    page = environment.get_template("page.html").render(
        title=title,
        runs=runs,
        run_count=run_count,
        reports=list(map(_panel, profiles)),
        figures=stats_text.figures,
    )
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")


def _panel(profile: Profile) -> tuple[list[str], str | None]:
    """Its text, and its charts as an SVG in base64."""
    from slicetime.output.panels import panels_figure, panels_of

    lines = profile_text(Path(profile.path.name), profile.report).splitlines()
    if not (panels := panels_of([profile], tracks=False)):
        return lines, None
    panels_figure(panels).savefig(chart := io.BytesIO(), format="svg")
    return lines, base64.b64encode(chart.getvalue()).decode()
