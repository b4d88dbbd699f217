"""Reading settings, and lines that are joined, torn or oddly spaced."""

from dataclasses import dataclass

import polars as pl

from slicetime.damage import Damage, Flaw
from slicetime.reading.events import CHECKS, EventReader
from slicetime.reading.fields import BLANK, FIELD, WORD, key_values

WORTH_A_LOOK = "(?i)[ft]=|slicetime"
HEAD = rf"(?i)f=[-+]?[0-9]+{BLANK}+t="
RECORD = rf"(?i)^f=(?<frame>[-+]?[0-9]+){BLANK}+t=(?<t_us>[-+]?[0-9]+)(?<event_text>{BLANK}.*)"


@dataclass(frozen=True)
class Setting:
    line: int
    values: dict[str, str]


def read_odd_lines(
    lines: pl.DataFrame, events: EventReader, damage: Damage
) -> tuple[pl.DataFrame | None, list[Setting]]:
    """The records and the settings in rows of `_line` and `text`."""
    text = pl.col("text")
    start_lost = rf"(?i)(?:^|t=)[0-9]*{BLANK}(?:{events.vocabulary.pattern})$"
    lines = lines.filter(text.str.contains(WORTH_A_LOOK) | text.str.contains(start_lost))
    if lines.is_empty():
        return None, []

    before = text.shift()
    pieces = (
        lines.with_columns(text.str.replace_all(HEAD, "\n$0").str.split("\n"))
        .explode("text")
        .with_columns(
            text.str.extract_groups(RECORD).struct.unnest(),
            first=pl.col("_line").ne_missing(pl.col("_line").shift()),
            # The end of a word like `crf`, unless the word is the end of another record.
            glued=before.str.contains(r"[A-Za-z_]$")
            & ~before.str.contains(rf"{HEAD}[0-9]+{BLANK}+{WORD}(?:{BLANK}+{FIELD})*$"),
        )
    )
    meanings = events.read(pieces["event_text"])
    pieces = pieces.select("_line", "text", "frame", "t_us", "first", "glued").hstack(meanings)

    claims = ~pl.col("first") & (~pl.col("glued") | pl.col("_unmistakable").fill_null(False))
    whole = pl.col("_whole").fill_null(False)
    decimal = text.str.contains(rf"{HEAD}[0-9]+[.,][0-9]")
    cut_short = text.str.contains(rf"(?i)(?:^|[^\w])f=[0-9]*{BLANK}*t?\x01?$")
    remnant = pl.col("first") & (cut_short | text.str.contains(start_lost))
    damage.add(Flaw.DECIMAL, pieces.filter(claims & decimal)["_line"].to_list())
    damage.add(Flaw.TORN, pieces.filter(claims & ~whole & ~decimal | remnant)["_line"].to_list())

    numbers = pl.col("frame", "t_us").cast(pl.Int64, strict=False).fill_null(-1)
    records = (
        pieces.filter(claims & whole).with_columns(numbers).drop("text", "first", "glued", *CHECKS)
    )
    settings = pieces.select("_line", text.str.extract(rf"(?i)#{BLANK}*slicetime{BLANK}(.*)"))
    settings = settings.drop_nulls()
    found = [Setting(line, {}) for line in settings["_line"]]
    for index, key, value in key_values(settings["text"]).rows():
        found[index].values[key] = value
    return records, found
