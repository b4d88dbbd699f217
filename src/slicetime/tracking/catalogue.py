"""Everything that plugins and the user have declared about a trace."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from slicetime.model.phase import Phase, events_of, spellings
from slicetime.model.pipeline import Pipeline, events_around, phases_of
from slicetime.reading.events import Vocabulary

OWN = "own phases"


class Catalogue:
    def __init__(self, phases: Sequence[Phase], pipelines: Sequence[Pipeline]) -> None:
        self.phases = {phase.name: phase for phase in phases}
        self.pipelines = list(pipelines)
        self.owners = {name: each for each in pipelines[::-1] for name in phases_of(each)}
        self.loose = tuple(name for name in self.phases if name not in self.owners)
        """The phases of no pipeline. They count in every run, and make up a pipeline of their own
        where no other finishes a frame."""
        self.own = Pipeline(name=OWN, work=self.loose) if self.loose else None
        self.vocabulary = Vocabulary(
            [name for phase in phases for name in events_of(phase)]
            + [name for pipeline in pipelines for name in events_around(pipeline)]
        )

    def choose(self, finished: Mapping[str, int], seen: Collection[str]) -> Pipeline:
        """The pipeline of a run, from the frames that each has finished and the events seen."""
        seen = {name.lower() for name in seen}

        def known(pipeline: Pipeline) -> set[str]:
            phases = (self.phases[name] for name in phases_of(pipeline))
            return seen & {name.lower() for phase in phases for name in events_of(phase)}

        rivals = [each for each in self.pipelines if finished[each.name]]
        if not rivals and self.own and finished[OWN]:
            return self.own
        if rivals and seen & {name.lower() for name in spellings(rivals[0].enters)}:
            # A later pipeline only adds to it, unless it describes the whole program too.
            rivals = [each for each in rivals if known(each) >= known(rivals[0])]
        return max(rivals or self.pipelines, key=lambda each: len(known(each)))

    def guests(self, host: Pipeline, seen: Collection[str]) -> list[Pipeline]:
        """The later pipelines whose phases occur in a run of `host`, and so are added to it."""
        later = self.pipelines[self.pipelines.index(host) + 1 :] if host is not self.own else []
        codes = set(self.vocabulary.codes(seen))
        return [each for each in later if codes & set(self.codes(phases_of(each), "stop"))]

    def phases_in(self, *pipelines: Pipeline) -> list[str]:
        """Those that count in a run of these pipelines."""
        own = {name for each in pipelines for name in phases_of(each)}
        return [name for name in self.phases if name in own or name in self.loose]

    def summarised(self) -> list[Phase]:
        """All but those that no summary shows, and whose lack of a start would be no damage."""
        averages = [average for each in self.pipelines for average in each.summary]
        needed = {name for each in averages for name in (each.phase, each.per, each.only_with)}
        needed |= {
            name for each in self.pipelines for name in (*spellings(each.work), each.verbose)
        }
        needed |= {phase.unless_open for phase in self.phases.values()}
        return [
            phase
            for name, phase in self.phases.items()
            if name in needed
            or not (phase.optional and name in self.owners and self.owners[name].summary)
        ]

    def codes(self, phases: Iterable[str], edge: str) -> tuple[int, ...]:
        """The codes of the events at the `start` or the `stop` of these phases."""
        events = (getattr(self.phases[name], edge) for name in phases)
        return self.vocabulary.codes(name for event in events for name in spellings(event))
