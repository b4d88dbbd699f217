"""How each phase looks, in every chart. The hues are Okabe and Ito's and Paul Tol's."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, replace

from slicetime.analysis.timeline import View

INK, MUTED, GRID = "#222222", "#6b6b6b", "#e6e6e6"
SERIES = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#332288", "#999933")
CUSTOM = ("#332288", "#44AA99", "#999933", "#EE3377", "#117733", "#AA4499")
CUSTOM_GLYPHS = "123456789"
# A chart has one of the two.
IN_PROLOG = ("prolog", "prolog_rc")


@dataclass(frozen=True)
class Look:
    colour: str
    glyph: str
    meaning: str = ""
    inside: tuple[str, ...] = ()
    """The phases that this one is drawn over."""
    underline: int = 0
    """Which thin band below the bars it takes, if it would otherwise hide them."""
    slim: bool = False


# In order of drawing: a later phase covers an earlier one.
LOOKS = {
    "between_frames": Look("#9a9a9a", "a", "application"),
    "thread_create": Look("#CC79A7", "t", "until a worker starts"),
    "prolog": Look("#EE7733", "P", "copy, rate control, hand-over"),
    "prolog_cp": Look("#E69F00", "c", "picture copy"),
    "prolog_rc": Look("#D55E00", "r", "lookahead, rate control"),
    "prolog_etc": Look("#8C510A", "p", "hand-over"),
    "lookahead_wait": Look("#F0E442", "w", "caller waits for lookahead", IN_PROLOG),
    "filter_wait": Look("#FFC9A8", "f", "caller waits for filtering", IN_PROLOG),
    "lookahead": Look("#C2A83E", "L", "lookahead thread busy"),
    "idle": Look("#d9d9d9", ".", "done, not yet collected"),
    "slice": Look("#0072B2", "#", "encoding"),
    "ref_wait": Look("#9BD1F2", "~", "waits for a reference", ("slice",)),
    "peer_wait": Look("#B9B3E6", "^", "waits for another slice", ("slice",)),
    "join_first": Look("#882255", "j", "caller wakes"),
    "stop_first": Look("#661100", "s", "caller collects"),
    "join_wait": Look(INK, "-", "caller waits at the join", underline=1),
    "epilog": Look("#009E73", "e", "output"),
}


def looks_for(phases: Iterable[str], view: View) -> dict[str, Look]:
    """Give it all of a run's phases, so that a custom one keeps its colour from chart to chart."""
    looks = dict(LOOKS)
    if view == "thread":
        looks["join_wait"] = replace(looks["join_wait"], underline=0, slim=True)
    custom = [name for name in phases if name not in LOOKS]
    styles = zip(custom, itertools.cycle(CUSTOM), itertools.cycle(CUSTOM_GLYPHS))
    return looks | {name: Look(colour, glyph, underline=1) for name, colour, glyph in styles}


def looks_shown(phases: Iterable[str], shown: Iterable[str], view: View) -> dict[str, Look]:
    """The looks of the phases in one chart, with the thin bands numbered from 1."""
    present, band = set(shown), itertools.count(1)
    return {
        name: replace(look, underline=next(band)) if look.underline else look
        for name, look in looks_for(phases, view).items()
        if name in present
    }


def band_of(look: Look, looks: Iterable[Look]) -> tuple[float, float]:
    """The top and the height of a look's bars, as fractions of a row."""
    underlines = max(other.underline for other in looks)
    step = min(0.16, 0.45 / max(1, underlines))
    main = 0.8 - step * underlines
    if look.underline:
        return 0.1 + main + step * (look.underline - 0.75), step * 0.75
    return (0.1 + main * 0.42, main * 0.16) if look.slim else (0.1, main)
