"""Reading `# slicetime key=value` lines."""

from typing import NamedTuple

import polars as pl

from slicetime.arrays import Ints
from slicetime.reading.fields import BLANK, key_values

SETTINGS = rf"#{BLANK}*(?i:slicetime){BLANK}.*"


class Settings(NamedTuple):
    """The pairs that name one encoder, or none, in the order written."""

    encoder: str | None
    lines: Ints
    keys: list[str]
    values: list[str]


def read_settings(pieces: pl.DataFrame) -> list[Settings]:
    """Of rows of `_line` and `text`."""
    texts = pieces["text"].str.extract(SETTINGS, 0)
    if not texts.count():
        return []
    index, key, value = key_values(texts)
    named = key == "enc"
    encoders = texts.clear(len(texts)).scatter(index.filter(named), value.filter(named))
    pairs = pl.DataFrame([encoders[index].alias("enc"), pieces["_line"][index], key, value])
    return [
        Settings(encoder, own["_line"].to_numpy(), own["key"].to_list(), own["value"].to_list())
        for (encoder,), own in pairs.partition_by("enc", as_dict=True).items()
    ]
