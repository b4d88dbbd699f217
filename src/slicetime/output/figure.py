"""What all matplotlib charts share."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib.style
from matplotlib.figure import Figure

from slicetime.output.files import replacing
from slicetime.output.palette import GRID, INK, MUTED

DPI = 120
STYLE = {
    "font.size": 9,
    "text.color": INK,
    # A `$` in a name is a dollar sign, and text in an SVG or a PDF can be searched.
    "text.parse_math": False,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
    "svg.hashsalt": "slicetime",
    "axes.edgecolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "axes.titlesize": 9,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-5, 10),
    "grid.color": GRID,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "legend.frameon": False,
    "legend.title_fontsize": 8,
}


@contextmanager
def chart_file(path: Path) -> Iterator[Figure]:
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="Glyph .* missing")
        figure = Figure(dpi=DPI, layout="constrained")
        yield figure
        with replacing(path) as draft:
            figure.savefig(draft)
