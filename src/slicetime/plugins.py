"""Loading and calling plugins, one at a time, so that a faulty one costs only its own results."""

from __future__ import annotations

import importlib
import importlib.metadata
import importlib.util
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import pluggy

from slicetime import hooks
from slicetime.errors import SlicetimeError, SlicetimeWarning
from slicetime.model import Metric, Phase, Report, Track

if TYPE_CHECKING:
    from slicetime.timeline.run import Run

PluginSpec = str | os.PathLike[str] | ModuleType


@dataclass(frozen=True)
class Measurements:
    metrics: list[Metric]
    tracks: list[Track]


class Plugins:
    """The bundled plugins, the installed ones, and any in `extra`, in that order."""

    def __init__(self, extra: Iterable[PluginSpec] = (), *, readers: bool = True) -> None:
        """The bundled `readers` take a while to compile their patterns."""
        from slicetime_plugins import FOR_TRACES, READERS

        self._manager = pluggy.PluginManager("slicetime")
        self._manager.add_hookspecs(hooks)
        self.origins: dict[str, str] = {}
        self.faults: dict[str, str] = {}
        for name in FOR_TRACES + READERS * readers:
            self._load(name, "bundled", partial(_import, f"slicetime_plugins.{name}"))
        for entry in sorted(importlib.metadata.entry_points(group="slicetime"), key=str):
            self._load(entry.name, entry.dist.name if entry.dist else "installed", entry.load)
        for spec in dict.fromkeys(extra):
            name = spec.__name__ if isinstance(spec, ModuleType) else os.fspath(spec)
            self._load(name, "--plugin", partial(_import, spec))

    def hooks_of(self, name: str) -> list[str]:
        callers = self._manager.get_hookcallers(self._manager.get_plugin(name)) or []
        return sorted(caller.name for caller in callers)

    def phases(self, extra: Iterable[Phase] = ()) -> list[Phase]:
        phases: dict[str, Phase] = {}
        for plugin, phase in self._collect("slicetime_phases", (Phase,)):
            if fault := _conflict(phase, phases):
                self._warn(plugin, fault)
            else:
                phases[phase.name] = phase
        for phase in extra:
            if fault := _conflict(phase, phases):
                raise SlicetimeError(fault)
            phases[phase.name] = phase
        return list(phases.values())

    def measure(self, run: Run) -> Measurements:
        found: dict[type, dict[str, Any]] = {Metric: {}, Track: {}}
        for plugin, item in self._collect("slicetime_metrics", (Metric, Track), run=run):
            by_name = found[Metric if isinstance(item, Metric) else Track]
            if item.name in by_name:
                self._warn(plugin, f"the name {item.name!r} is taken; choose another")
            else:
                by_name[item.name] = item
        return Measurements(list(found[Metric].values()), list(found[Track].values()))

    def read_report(self, path: Path, head: str) -> Report | None:
        # Last first, so that a user's reader can take over a bundled format.
        for plugin, call in reversed(self._calls("slicetime_read_report", path=path, head=head)):
            with self._guard(plugin, passing=(SlicetimeError,)):
                report = call()
                if isinstance(report, Report):
                    return report
                if report is not None:
                    raise TypeError(f"expected a Report or None, got {type(report).__name__}")
        return None

    def report_formats(self) -> list[str]:
        """Each reader's name, or the first line of its hook's docstring if it has one."""
        return [
            (hook.function.__doc__ or hook.plugin_name).strip().splitlines()[0].rstrip(".")
            for hook in self._manager.hook.slicetime_read_report.get_hookimpls()
        ]

    def _load(self, name: str, origin: str, load: Callable[[], object]) -> None:
        if name in self.origins:
            name = f"{name} ({origin})"
        with self._guard(name):
            plugin = load()
            if self._manager.is_registered(plugin):
                return
            # A throwaway manager finds faults without leaving half a plugin registered.
            trial = pluggy.PluginManager("slicetime")
            trial.add_hookspecs(hooks)
            trial.register(plugin, name)
            trial.check_pending()
            if not trial.get_hookcallers(plugin):
                raise ValueError("it has no function marked @slicetime.hookimpl")
            self._manager.register(plugin, name)
        self.origins[name] = origin

    def _calls(self, hook_name: str, **arguments: object) -> list[tuple[str, Callable[[], object]]]:
        return [
            (hook.plugin_name, partial(hook.function, *(arguments[a] for a in hook.argnames)))
            for hook in getattr(self._manager.hook, hook_name).get_hookimpls()
        ]

    def _collect(
        self, hook_name: str, kinds: tuple[type, ...], **arguments: object
    ) -> list[tuple[str, Any]]:
        found = []
        for plugin, call in self._calls(hook_name, **arguments):
            with self._guard(plugin):
                result = call()
                if result is None:
                    continue
                for item in result if isinstance(result, Iterable) else [result]:
                    if not isinstance(item, kinds):
                        expected = " or ".join(kind.__name__ for kind in kinds)
                        raise TypeError(f"{hook_name} gave {type(item).__name__}, not {expected}")
                    found.append((plugin, item))
        return found

    @contextmanager
    def _guard(self, plugin: str, passing: tuple[type[Exception], ...] = ()) -> Iterator[None]:
        try:
            # A plugin's debugging prints must not land inside JSON results.
            with redirect_stdout(sys.stderr):
                yield
        except passing:
            raise
        except (Exception, SystemExit) as error:
            reason = str(error).strip().partition("\n")[0]
            self._warn(plugin, f"{type(error).__name__}: {reason}")

    def _warn(self, plugin: str, fault: str) -> None:
        if plugin not in self.faults:
            self.faults[plugin] = fault
            warnings.warn(f"plugin {plugin}: {fault}", SlicetimeWarning, stacklevel=2)


def _conflict(phase: Phase, declared: dict[str, Phase]) -> str | None:
    if phase.name in declared:
        return f"the phase name {phase.name!r} is taken; choose another"
    queues = [name for name, other in declared.items() if other.match == "queue"]
    if phase.unless_open not in (None, *queues):
        return f"unless_open of {phase.name!r} must name an earlier queue phase"
    return None


def _import(spec: PluginSpec) -> ModuleType:
    if isinstance(spec, ModuleType):
        return spec
    path = Path(spec)
    if path.suffix != ".py":
        return importlib.import_module(os.fspath(spec))
    found = importlib.util.spec_from_file_location(f"_slicetime_plugin_{path.stem}", path)
    assert found and found.loader, "every .py path has a loader"
    module = sys.modules[found.name] = importlib.util.module_from_spec(found)
    found.loader.exec_module(module)
    return module
