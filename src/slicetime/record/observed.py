"""One observed process: when its samples stand in for the probe, and the totals of its encoders."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Set
from dataclasses import dataclass

from slicetime import proc
from slicetime.command.programs import asks_for_one_thread
from slicetime.record.lines import now_us, settings_line
from slicetime.record.load import Load
from slicetime.record.sampler import SampledEncoder, Sampler
from slicetime.record.topology import core_settings

# How long samples wait for a better sight of their encoder: the probe's, or its pool.
GRACE_S = 10
# An encoder that only the command suggests may be far from open, as after a late -ss.
GUESS_GRACE_S = 120


@dataclass(frozen=True)
class Terms:
    """What holds for all the processes of a recording."""

    library: str
    is_attached: bool
    is_patient: bool
    command_settings: Callable[[int], Mapping[str, str]]


class Observed:
    def __init__(self, pid: int, terms: Terms, *, may_encode: bool) -> None:
        self._terms, self.sampler = terms, Sampler(pid, now_us(), may_encode=may_encode)
        # Kept, as the probe's lines may be read after the process has ended.
        self._inner_pid, self._namespace = proc.inner_id(pid), proc.pid_namespace(pid)
        self.load: Load | None = None
        self.probed: list[str] = []
        """The ids of the encoders that the probe follows."""
        self.announced: set[str] = set()
        """The ids of the sampled encoders that the trace has."""
        self.settings: dict[str, object] = {}
        self.first_seen_s: float | None = None
        self.is_static = False
        self._is_preloaded = self._has_shared_x264 = self._has_pool = False

    def is_known_as(self, inner_pid: int, namespace: int) -> bool:
        return self._inner_pid == inner_pid and self._namespace in (namespace, None)

    def has_encoder(self, closed: Set[str]) -> bool:
        return bool(set(self.probed) - closed if self.probed else self.sampler.encoders)

    def sampled_lines(self, command_us: int, *, final: bool) -> Iterator[str]:
        """`command_us` is the CPU time of all the command's processes so far."""
        sampler = self.sampler
        encoders = [] if self.probed else [*sampler.ended, *sampler.encoders]
        has_pool = any(each.x264 for each in encoders)
        if encoders and (self.first_seen_s is None or has_pool > self._has_pool):
            self._has_pool, self.first_seen_s = has_pool, time.monotonic()
            self._describe(command_us)
        age_s = math.inf if final else time.monotonic() - (self.first_seen_s or 0)
        for encoder in encoders:
            if self._is_refuted(encoder):
                encoder.lines.clear()
            elif age_s >= self._grace_s(encoder):
                yield from self._announcement(encoder)
                yield from encoder.lines
                encoder.lines.clear()
        for encoder in sampler.ended:
            if encoder.id in self.announced and not final:
                yield settings_line(encoder.id, {"whole": 1})
        sampler.ended = [each for each in sampler.ended if each.lines and encoders]

    def totals(
        self, command_us: int, calling: Set[str], closed: Set[str], *, final: bool
    ) -> Iterator[str]:
        """`calling` and `closed` are ids of encoders, from the probe's lines."""
        sampler = self.sampler
        sampled = {each.id for each in sampler.encoders} & self.announced
        active = set(self.probed) & calling if self.probed else sampled
        if self.load:
            is_guessed = bool(sampler.encoders) and not self.probed
            counts = bool(active) or is_guessed
            self.load.sample(command_us, counts=counts, is_stage=sampler.is_stage)
        totals = self.load.settings() if self.load else {}
        totals |= {f"app_{part}_samples": f"{n:.1f}" for part, n in sampler.application.items()}
        # The probe cannot see a static x264 close, but its threads end then.
        has_threads = not self.is_static or any(each.x264 for each in sampler.encoders)
        still_open = set(self.probed) - closed if has_threads else set()
        for encoder in sorted(active | still_open | (self.announced if final else set())):
            seen_us = sampler.sampled_us if encoder in still_open else 0
            is_counted = encoder in active or encoder in self.announced
            if is_counted and totals:
                yield settings_line(encoder, {"totals": 1, **totals})
            if seen_us and encoder not in active:
                yield settings_line(encoder, {"seen_us": seen_us})

    def _describe(self, command_us: int) -> None:
        pid, permitted = self.sampler.pid, self.sampler.threads.permitted
        self.load = load = Load(pid, command_us)
        is_alone = permitted and (len(load.cpus) == 1 or asks_for_one_thread(self.sampler.command))
        self.settings = {
            "pid": self._inner_pid,
            **({"cpus": len(load.cpus)} if load.cpus else {}),
            **core_settings(load.cpus),
            "cpu_quota": load.quota,
            "probe": "samples" if permitted else "states",
            **({"attached": 1} if self._terms.is_attached else {}),
            **self._terms.command_settings(pid),
            **({"threads": 1} if is_alone else {}),
        }
        maps, library = proc.text_of(f"/proc/{pid}/maps"), self._terms.library
        self._is_preloaded = bool(library) and library in maps
        self._has_shared_x264 = "/libx264" in maps and self.settings.get("program") != "x264"

    def _is_refuted(self, encoder: SampledEncoder) -> bool:
        if not encoder.x264 and self._is_preloaded and self._has_shared_x264:
            return True  # The probe would have seen it open.
        is_unproved = bool(encoder.proof_us) and encoder.id not in self.announced
        # When we attach, it may be the look that ends soon, and not the process.
        return is_unproved and encoder in self.sampler.ended and not self._terms.is_attached

    def _grace_s(self, encoder: SampledEncoder) -> float:
        if not (self.announced or proc.has_memory(self.sampler.pid)):
            # It is exiting, so its map was void, and its last lines from the probe may be unread.
            return math.inf
        if (encoder.x264 or not self.sampler.threads.permitted) and not self._is_preloaded:
            return 0
        if not self._terms.is_patient:
            return 1
        is_sure = encoder.x264 or self._terms.is_attached or self.settings.get("threads")
        return GRACE_S if is_sure else GUESS_GRACE_S

    def _announcement(self, encoder: SampledEncoder) -> Iterator[str]:
        if encoder.id not in self.announced:
            self.announced.add(encoder.id)
            own = encoder.x264.settings if encoder.x264 else {}
            yield settings_line(encoder.id, self.settings | own | {"whole": 0})
