"""Damage to a trace: a count of what was left out, and where it began."""

from collections.abc import Callable, Iterable, Sequence
from enum import Enum


class Flaw(Enum):
    """Each value is the singular and the plural."""

    TORN = "cut or torn record", "cut or torn records"
    DECIMAL = "time with decimals", "times with decimals"
    OUT_OF_RANGE = "number out of range", "numbers out of range"
    REPEATED = "repeated record", "repeated records"
    STRAY_TIME = "record with a stray time", "records with a stray time"
    CLOCK_STEP = "clock step", "clock steps"
    BACKWARDS = "end before its start", "ends before their start"
    NO_START = "end without a start", "ends without a start"
    CUT_SHORT = "compressed file cut short", "compressed files cut short"


class Damage:
    def __init__(self) -> None:
        self._found: dict[Flaw, tuple[int, int]] = {}

    @staticmethod
    def sum(parts: Iterable["Damage"]) -> "Damage":
        total = Damage()
        for part in parts:
            total.merge(part)
        return total

    def __contains__(self, flaw: Flaw) -> bool:
        return flaw in self._found

    def add(self, flaw: Flaw, lines: Sequence[int]) -> None:
        if lines:
            self._count(flaw, len(lines), min(lines))

    def forget(self, flaw: Flaw) -> None:
        self._found.pop(flaw, None)

    def merge(self, other: "Damage", line_offset: int = 0) -> None:
        for flaw, (count, line) in other._found.items():
            self._count(flaw, count, line + line_offset)

    def describe(self, place: Callable[[int], str]) -> list[str]:
        messages = []
        for flaw in filter(self.__contains__, Flaw):
            count, line = self._found[flaw]
            where = "at" if count == 1 else "first at"
            messages.append(f"{count} {flaw.value[count > 1]} ({where} {place(line)})")
        return messages

    def _count(self, flaw: Flaw, count: int, line: int) -> None:
        earlier, first = self._found.get(flaw, (0, line))
        self._found[flaw] = earlier + count, min(first, line)
