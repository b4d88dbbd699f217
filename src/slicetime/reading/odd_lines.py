"""Reading lines that are joined, torn or oddly spaced."""

import polars as pl

from slicetime.damage import Damage, Flaw
from slicetime.reading.events import CHECKS, EventReader
from slicetime.reading.fields import BLANK, FIELD, WORD
from slicetime.reading.layouts import Layouts
from slicetime.reading.settings import Settings, read_settings

HEAD = rf"(?i)f=[-+]?[0-9]+{BLANK}+t="
RECORD = rf"(?i)^f=(?<frame>[-+]?[0-9]+){BLANK}+t=(?<t_us>[-+]?[0-9]+)(?<event_text>{BLANK}.*)"


def read_odd_lines(
    lines: pl.DataFrame, events: EventReader, damage: Damage
) -> tuple[pl.DataFrame | None, list[Settings]]:
    """The records and the settings in rows of `_line` and `text`."""
    text = lines["text"]
    start_lost = rf"(?i)(?:^|t=)[0-9]*{BLANK}(?:{events.vocabulary.pattern})$"
    # Most often there are only settings and other programs' messages.
    if not (worth_a_look := text.str.contains(f"(?i)f=|{start_lost}")).any():
        return None, read_settings(lines)
    lines = lines.with_columns(text.str.replace_all(HEAD, "\n$0").str.split("\n"))
    records = _records(lines.filter(worth_a_look).explode("text"), start_lost, events, damage)
    return records, read_settings(lines.explode("text"))


def _records(
    pieces: pl.DataFrame, start_lost: str, events: EventReader, damage: Damage
) -> pl.DataFrame:
    """Of lines that are cut before each record."""
    text = pl.col("text")
    before = text.shift()
    pieces = pieces.with_columns(
        text.str.extract_groups(RECORD).struct.unnest(),
        first=pl.col("_line").ne_missing(pl.col("_line").shift()),
        # The end of a word like `crf`, unless the word is the end of another record.
        glued=before.str.contains(r"[A-Za-z_]$")
        & ~before.str.contains(rf"{HEAD}[0-9]+{BLANK}+{WORD}(?:{BLANK}+{FIELD})*$"),
    )
    event_lines = pieces["event_text"].fill_null("").str.join("\n").item() + "\n"
    meanings = events.read(Layouts.of_lines(event_lines.encode()))
    pieces = pieces.select("_line", "text", "frame", "t_us", "first", "glued").hstack(meanings)

    claims = ~pl.col("first") & (~pl.col("glued") | pl.col("_unmistakable"))
    whole = pl.col("_whole")
    decimal = text.str.contains(rf"{HEAD}[0-9]+[.,][0-9]")
    cut_short = text.str.contains(rf"(?i)(?:^|[^\w])f=[0-9]*{BLANK}*t?\x01?$")
    remnant = pl.col("first") & (cut_short | text.str.contains(start_lost))
    damage.add(Flaw.DECIMAL, pieces.filter(claims & decimal)["_line"].to_list())
    damage.add(Flaw.TORN, pieces.filter(claims & ~whole & ~decimal | remnant)["_line"].to_list())

    numbers = pl.col("frame", "t_us").cast(pl.Int64, strict=False).fill_null(-1)
    return (
        pieces.filter(claims & whole).with_columns(numbers).drop("text", "first", "glued", *CHECKS)
    )
