"""Plain text for a terminal: safe strings, numbers, tables and JSON."""

import json
import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

JSON_FORMAT = 1
MISSING = "-"
# Controls, lone surrogates, and the marks that reverse or break a line.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: object, limit: int | None = None) -> str:
    """Text that can only be shown, never obeyed."""
    shown = UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(text))
    return shown if limit is None or len(shown) <= limit else shown[: limit - 3] + "..."


def duration(us: float | None) -> str:
    if us is None:
        return MISSING
    if abs(us) < 999.5:
        return f"{us:.0f} us"
    return f"{us / 1e3:.2f} ms" if abs(us) < 999_995 else f"{us / 1e6:.2f} s"


def clock_time(us: float) -> str:
    """A moment of a run."""
    minutes, seconds = divmod(round(us / 1e6), 60)
    return (
        f"{minutes // 60}:{minutes % 60:02}:{seconds:02}" if minutes >= 2 else f"{us / 1e6:.1f} s"
    )


def percent(fraction: float | None) -> str:
    return MISSING if fraction is None else f"{fraction:.1%}"


def number(value: object) -> str:
    if isinstance(value, float):
        if not math.isfinite(value):
            return MISSING
        return f"{value:,.0f}" if 999.95 <= abs(value) < 1e15 else f"{value:.4g}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return MISSING if value is None else str(value)


def table(rows: Iterable[Sequence[str]], left: Sequence[int] = (0,)) -> str:
    """Aligned columns: those in `left` to the left, the rest to the right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]

    def padded(column: int, cell: str) -> str:
        padding = " " * (widths[column] - _width(cell))
        return cell + padding if column in left else padding + cell

    return "\n".join("  ".join(padded(*cell) for cell in enumerate(row)).rstrip() for row in cells)


def as_json(document: Mapping[str, object], indent: int | None = 2) -> str:
    return json.dumps(_finite({"format": JSON_FORMAT, **document}), indent=indent, default=str)


def _finite(value: object) -> object:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _width(text: str) -> int:
    return len(text) + sum(unicodedata.east_asian_width(letter) in "WF" for letter in text)
