"""A command's profile, as rows and as JSON."""

from collections.abc import Sequence

from slicetime.model.cpu_profile import Use
from slicetime.output.diagnosis_text import BAR_WIDTH
from slicetime.output.text import printable, table

KEYS = ("name", "kind", "process", "share", "share_low", "share_high")
LEAST_SHARE, LARGE_REST = 0.005, 0.1
FORMATS = {"input": "demuxer", "output": "muxer"}


def label_of(use: Use, uses: Sequence[Use]) -> str:
    """With its process, if the command has several that matter."""
    name = "not named" if use.kind == "unknown" else use.name.partition(" (")[0]
    processes = {each.process for each in uses if each.share >= LEAST_SHARE}
    return printable(f"{use.process}: {name}" if len(processes) > 1 else name, 40)


def kind_of(use: Use) -> str:
    match use.kind:
        case "filter" if use.is_inserted:
            return "a conversion that ffmpeg inserted"
        case "format":
            return FORMATS.get(use.detail, use.kind)
        case "python":
            return f"Python, in {use.detail}" if use.detail else "Python"
        case "unknown":
            return use.detail
    return ", ".join(filter(None, [use.kind, use.detail]))


def uses_table(uses: Sequence[Use], most: int | None) -> str:
    """If `most` rows leave much to the rest, it gets a few more."""
    if most and sum(use.share for use in uses[most:]) > LARGE_REST:
        most += 3
    shown = [use for use in uses[:most] if use.share >= LEAST_SHARE]
    rows = [
        [
            label_of(use, uses),
            f"{use.share:.0%}",
            _interval(use),
            "#" * round(use.share * BAR_WIDTH * 2 / 3),
            kind_of(use),
        ]
        for use in shown
    ]
    if shown and (rest := 1 - sum(use.share for use in shown)) >= LEAST_SHARE:
        rows.append(["the rest", f"{rest:.0%}", "", "", ""])
    return table(rows, left=(0, 2, 3, 4))


def _interval(use: Use) -> str:
    low, high = round(100 * use.share_low), round(100 * use.share_high)
    return f"({low} to {high})" if low < high else ""


def uses_json(uses: Sequence[Use]) -> list[dict[str, object]] | None:
    return [{key: getattr(use, key) for key in KEYS} for use in uses] or None
