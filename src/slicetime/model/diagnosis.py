"""What limits a run, and what to change."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from slicetime.model.checks import check_lists, check_text


@dataclass(frozen=True, kw_only=True)
class Remedy:
    """A change to make."""

    change: str
    cost: str = ""
    """What the user gives up."""

    def __post_init__(self) -> None:
        check_text(change=self.change, cost=self.cost)


@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    bottleneck: str
    summary: str
    shares: Mapping[str, float] = field(default_factory=dict)
    """Where the time goes, in fractions that add up to 1."""
    evidence: Sequence[str] = ()
    remedies: Sequence[Remedy] = ()
    advice: Sequence[str] = ()
    tables: Mapping[str, Sequence[Sequence[str]]] = field(default_factory=dict)
    """Further sections of the text: rows of cells, by title."""
    details: Mapping[str, object] = field(default_factory=dict)
    """Further keys of the JSON."""

    def __post_init__(self) -> None:
        check_text(bottleneck=self.bottleneck, summary=self.summary)
        check_lists(self, evidence=str, advice=str, remedies=Remedy)
        if not all(0 <= share <= 1.001 for share in self.shares.values()):
            raise ValueError("a share is a fraction from 0 to 1")
        if any(len(set(map(len, rows))) > 1 for rows in self.tables.values()):
            raise ValueError("a table's rows must be of one length")
