"""A trace repeats the same few texts, so each is read once and then looked up."""

from collections.abc import Callable

import polars as pl

MAX_TEXTS, MAX_BYTES = 20_000, 8 << 20


class Memo:
    def __init__(self, read: Callable[[pl.Series], pl.DataFrame]) -> None:
        """`read` gives a row for each text."""
        self._read = read
        # One attribute for all, so that the parsing threads never see half an update.
        self._known: tuple[dict[str, int], pl.DataFrame, int] = {}, pl.DataFrame(), 0

    def __call__(self, texts: pl.Series) -> pl.DataFrame:
        if len(texts) > MAX_TEXTS:
            return self._read(texts)
        row_of, table, size = self._known
        if len(row_of) > MAX_TEXTS or size > MAX_BYTES:
            row_of, table, size = {}, pl.DataFrame(), 0
        wanted = texts.to_list()
        if (new := set(wanted) - row_of.keys()) or not row_of:
            more = self._read(pl.Series(list(new), dtype=pl.String))
            row_of = row_of | {text: row for row, text in enumerate(new, len(row_of))}
            table = pl.concat([table, more], how="diagonal", rechunk=True)
            self._known = row_of, table, size + sum(map(len, filter(None, new)))
        return table[pl.Series([row_of[text] for text in wanted], dtype=pl.UInt32)]
