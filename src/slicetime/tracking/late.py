"""Following a postponed run when it is first looked at."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from slicetime import limits
from slicetime.errors import SlicetimeWarning
from slicetime.tracking.backlog import Postponed
from slicetime.tracking.collect import Store
from slicetime.tracking.follower import Follower, Stream
from slicetime.tracking.run import Contents, Origin, Run


def late_runs(postponed: Iterable[Postponed], stream: Stream, origin: Origin) -> list[Run]:
    return [
        Run(
            number=each.number,
            encoder=each.encoder,
            settings=each.settings,
            start_us=each.start_us,
            wall_us=max(0, each.end_us - each.start_us),
            pipeline=each.pipeline,
            _contents=_Late(each, stream),
            _origin=origin,
        )
        for each in postponed
    ]


@dataclass(frozen=True, eq=False)
class _Late:
    run: Postponed
    stream: Stream

    def opened(self) -> Contents:
        return _followed(self)

    def __reduce__(self) -> tuple[object, ...]:
        """Another process gets the contents themselves."""
        return Contents.opened, (self.opened(),)


# Only the latest stay in memory, for those who go through them all.
@lru_cache(maxsize=limits.FOLLOWED_AT_ONCE)
def _followed(late: _Late) -> Contents:
    run = late.run
    store = Store(follower := Follower(late.stream, run.encoder, run.order))
    follower.own_settings = run.settings
    for step in (*follower.feed(run.records()), *follower.finish()):
        store.add(step)
    if damage := follower.damage.describe(late.stream.place):
        message = f"run {run.number}: skipped {'; '.join(damage)}"
        warnings.warn(message, SlicetimeWarning, stacklevel=1)
    return store.contents([store.cut()])
