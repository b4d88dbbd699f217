"""Putting off the short runs of a trace that has thousands.

Following a run costs milliseconds however short it is, and a verdict looks closely at only a few.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

import polars as pl

from slicetime import limits
from slicetime.model.phase import spellings
from slicetime.model.pipeline import Pipeline
from slicetime.tracking.catalogue import Catalogue
from slicetime.tracking.clock import STEP_BACK_US, STRAY_US
from slicetime.tracking.spill import Spill, Spilled

# Each table on disk costs a write, and is read whole for any of its runs.
RUNS_KEPT_TOGETHER = 32
_TIME, _CODE = pl.col("t_us"), pl.col("_code")
# Only then is an encoder one run, which lasts from its first record to its last.
IS_REGULAR = (
    _TIME.diff().is_between(-STEP_BACK_US, STRAY_US).all()
    & (pl.col("frame").filter(_CODE.eq(_CODE.first())).diff() >= 0).all()
)
OUTLINE = (
    pl.col("_row"),
    pl.col("_order").first(),
    _TIME.first().alias("start_us"),
    _TIME.last().alias("end_us"),
    _CODE.unique().sort(),
)


@dataclass
class Postponed:
    """What is known of a run without following it."""

    encoder: str
    order: int
    start_us: int
    end_us: int
    pipeline: Pipeline
    events_seen: list[str]
    kept_in: Spilled
    number: int = 0
    settings: dict[str, str] = field(default_factory=dict)

    def records(self) -> pl.DataFrame:
        return self.kept_in.read().filter(enc=self.encoder).rechunk()


class Backlog:
    def __init__(self, catalogue: Catalogue) -> None:
        self.runs: dict[str, Postponed] = {}
        self._catalogue, self._spill = catalogue, Spill()
        self._kinds: dict[tuple[int, ...], tuple[Pipeline, list[str]]] = {}

    def sift(self, records: pl.DataFrame, followed: Collection[str | None]) -> pl.DataFrame:
        """The records to follow now. A run that goes on in a later batch is taken up again."""
        encoders = records["enc"].drop_nulls().unique(maintain_order=True)
        new = [each for each in encoders if each not in followed and each not in self.runs]
        resumed = [self.runs.pop(each).records() for each in encoders if each in self.runs]
        if spare := new[max(0, limits.FOLLOWED_AT_ONCE - len(followed)) :]:
            postponed = list(self._postpone(records.filter(pl.col("enc").is_in(spare))))
            records = records.filter(~pl.col("enc").is_in(postponed).fill_null(value=False))
        return pl.concat([*resumed, records], how="diagonal_relaxed", rechunk=True)

    def _postpone(self, records: pl.DataFrame) -> Iterator[str]:
        outlines = records.with_row_index("_row").group_by("enc", maintain_order=True)
        regular = outlines.agg(*OUTLINE, regular=IS_REGULAR).filter("regular").drop("regular")
        for some in regular.iter_slices(RUNS_KEPT_TOGETHER):
            kept = self._spill.keep(records[some["_row"].explode()])
            for encoder, order, start_us, end_us, codes in some.drop("_row").iter_rows():
                kind = self._kind(tuple(codes))
                self.runs[encoder] = Postponed(encoder, order, start_us, end_us, *kind, kept)
                yield encoder

    def _kind(self, codes: tuple[int, ...]) -> tuple[Pipeline, list[str]]:
        """The pipeline and the known events of a run with these codes."""
        if codes not in self._kinds:
            catalogue, vocabulary = self._catalogue, self._catalogue.vocabulary
            seen = [vocabulary.names[code] for code in codes if code != vocabulary.other]
            finished = {
                each.name: len(set(codes) & set(catalogue.codes(spellings(each.work), "stop")))
                for each in (*catalogue.pipelines, catalogue.own)
                if each
            }
            self._kinds[codes] = catalogue.choose(finished, seen), seen
        return self._kinds[codes]
