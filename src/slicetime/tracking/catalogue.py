"""Everything that plugins and the user have declared about a trace."""

from collections.abc import Collection, Mapping, Sequence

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

        def fit(pipeline: Pipeline) -> int:
            phases = (self.phases[name] for name in phases_of(pipeline))
            known = {name.lower() for phase in phases for name in events_of(phase)}
            return sum(name.lower() in known for name in seen)

        finishing = [each for each in self.pipelines if finished[each.name]]
        if not finishing and self.own and finished[OWN]:
            return self.own
        return max(finishing or self.pipelines, key=fit)

    def phases_in(self, pipeline: Pipeline) -> list[str]:
        """Those that count in a run of this pipeline."""
        own = phases_of(pipeline)
        return [name for name in self.phases if name in own or name in self.loose]

    def work_codes(self, pipeline: Pipeline, edge: str) -> tuple[int, ...]:
        """The codes of the events at the `start` or the `stop` of the pipeline's work."""
        work = (self.phases[name] for name in spellings(pipeline.work))
        return self.vocabulary.codes(name for p in work for name in spellings(getattr(p, edge)))
