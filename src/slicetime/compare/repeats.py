"""Which recordings are repeats of one encode."""

import re
from collections.abc import Iterator, Mapping

from slicetime.analysis.stats import kbps_of
from slicetime.errors import SlicetimeError
from slicetime.tracking.run import Run

# These differ between any two recordings.
INCIDENTAL_SETTINGS = re.compile(
    "pid|cpu_(?!quota)|app_|before_|(opened|seen)_us$|"
    "(totals|closed|exit_status|left_open|attached|whole|kept|continued)$"
)
# Repeats of a live stream, or under VBV, differ a little in their length and size.
ALIKE = 1.15


def differing_settings(
    old: Mapping[str, str], new: Mapping[str, str]
) -> dict[str, tuple[str | None, str | None]]:
    keys = [key for key in {**old, **new} if not INCIDENTAL_SETTINGS.match(key)]
    return {key: (old.get(key), new.get(key)) for key in keys if old.get(key) != new.get(key)}


def check_alike(runs: Mapping[str, Run]) -> None:
    """They are given by the names of their traces."""
    (first, run), *others = runs.items()
    for name, other in others:
        if differences := list(_differences(run, other)):
            raise SlicetimeError(
                f"{first} and {name} are not repeats of one encode, as they differ in "
                f"{', '.join(differences[:3])}; give each command a folder of its own"
            )


def _differences(one: Run, other: Run) -> Iterator[str]:
    for key, (old, new) in differing_settings(one.settings, other.settings).items():
        if old and new and key != "affinity":
            # The command's own words are long, and in some traces hold a path.
            yield key if key.startswith("given_") else f"{key} ({old} and {new})"
    for name, sizes in (
        ("frames", [one.frame_count, other.frame_count]),
        ("bitrate", [kbps_of(one) or 0, kbps_of(other) or 0]),
    ):
        if max(sizes) > ALIKE * min(sizes) > 0:
            yield f"{name} ({sizes[0]:,.0f} and {sizes[1]:,.0f})"
