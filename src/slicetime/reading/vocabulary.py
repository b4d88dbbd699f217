"""The event names that the phases use."""

from collections.abc import Iterable

import polars as pl


class Vocabulary:
    """Each name has a code, whatever its case. All other names share the last code."""

    def __init__(self, names: Iterable[str]) -> None:
        spelled = {name.lower(): name for name in reversed(list(names))}
        self.names = sorted(spelled.values(), key=lambda name: (-len(name), name))
        self.other = len(self.names)
        self.code_of = {name.lower(): code for code, name in enumerate(self.names)}
        self.pattern = "|".join(pl.escape_regex(name) for name in self.names)
        # `slice_st` is a cut name, but `slice` and `lookahead` could be somebody's events.
        self.stumps = [
            name[:end].lower()
            for name in self.names
            for end in range(1, len(name))
            if name[end] != "_" and name[:end].lower() not in self.code_of
        ]

    def codes(self, names: Iterable[str]) -> tuple[int, ...]:
        return tuple(self.code_of[name.lower()] for name in names)
