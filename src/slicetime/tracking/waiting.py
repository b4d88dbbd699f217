"""Settings wait for their encoder's next record, which may begin a new run."""

from collections.abc import Iterable
from sys import intern

from slicetime import limits
from slicetime.reading.settings import Settings


class WaitingSettings:
    def __init__(self) -> None:
        self._of_this_batch: dict[str | None, Settings] = {}
        self._earlier: dict[str | None, dict[str, str]] = {}

    @property
    def unnamed(self) -> dict[str, str]:
        """Those that name no encoder, and that no run has taken."""
        return self._earlier.get(None, {})

    def has_ended(self, encoder: str | None) -> bool:
        """Whether its recording is over, so that no record will come to take its settings."""
        return self._earlier.get(encoder, {}).get("whole") == "1"

    def begin_batch(self, settings: Iterable[Settings]) -> None:
        self._of_this_batch = {each.encoder: each for each in settings}

    def take(self, encoder: str | None, last_line: int | None = None) -> dict[str, str]:
        taken = self._earlier.pop(encoder, {})
        if encoder in self._of_this_batch:
            _, lines, keys, values = self._of_this_batch.pop(encoder)
            due = len(lines) if last_line is None else int(lines.searchsorted(last_line, "right"))
            # Thousands of runs have nearly the same settings, and share the strings.
            taken.update(zip(map(intern, keys[:due]), map(intern, values[:due]), strict=True))
            if due < len(lines):
                later = Settings(encoder, lines[due:], keys[due:], values[due:])
                self._of_this_batch[encoder] = later
        return taken

    def end_batch(self) -> None:
        for encoder in list(self._of_this_batch):
            self._earlier[encoder] = waiting = self.take(encoder)
            limits.check(len(waiting), limits.SETTINGS, "settings for one run")
            limits.check(len(self._earlier), limits.ENCODERS, "encoders")
