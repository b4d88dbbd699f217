"""Wrapping each hook function, so that a faulty plugin costs only its own results.

pluggy does the calling, in its usual order. By itself it would lose a whole call to one exception.
"""

import sys
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import wraps
from typing import Any
from weakref import WeakValueDictionary

import pluggy

from slicetime.errors import SlicetimeError, SlicetimeWarning


class Guard:
    def __init__(self) -> None:
        self.faults: dict[str, str] = {}
        self.bundled: set[str] = set()
        """A crash in one of these is our own fault, and is not caught."""
        self._authors: WeakValueDictionary[tuple[str, int], object] = WeakValueDictionary()

    def author_of(self, item: object) -> str:
        return next(plugin for (plugin, _), given in self._authors.items() if given is item)

    def warn(self, plugin: str, fault: str) -> None:
        if plugin not in self.faults:
            self.faults[plugin] = fault
            warnings.warn(f"plugin {plugin}: {fault}", SlicetimeWarning, stacklevel=2)

    @contextmanager
    def around(self, plugin: str, *, may_refuse: bool = False) -> Iterator[None]:
        try:
            # A plugin's debugging prints must not land inside JSON results.
            with redirect_stdout(sys.stderr):
                yield
        except (KeyboardInterrupt, GeneratorExit):
            raise
        except BaseException as error:  # Such as SystemExit, or a panic in polars.
            if may_refuse if isinstance(error, SlicetimeError) else plugin in self.bundled:
                raise
            reason = str(error).strip().partition("\n")[0]
            self.warn(plugin, f"{type(error).__name__}: {reason}")

    def protect(self, hook: pluggy.HookImpl, kinds: tuple[type, ...], *, single: bool) -> None:
        """A `single` hook gives one result, and may refuse its input. Others give lists."""
        function, plugin, old_style = hook.function, hook.plugin_name, hook.hookwrapper

        def checked(result: object, kept: list[Any]) -> Any:
            for item in [result] if single and result is not None else _items(result):
                if not isinstance(item, kinds):
                    expected = " or ".join(kind.__name__ for kind in kinds)
                    raise TypeError(f"expected {expected}, got {type(item).__name__}")
                if not single:
                    self._authors[plugin, id(item)] = item
                kept.append(item)
            return result if single else kept

        @wraps(function)
        def plain(*arguments: object, **options: object) -> object:
            kept: list[object] = []
            with self.around(plugin, may_refuse=single):
                return checked(function(*arguments, **options), kept)
            return None if single else kept

        @wraps(function)
        def wrapper(*arguments: object, **options: object) -> Generator[None, Any, object]:
            resume = None
            with self.around(plugin, may_refuse=single):
                resume = _started(function(*arguments, **options), old_style=old_style)
            try:
                result, refusal = (yield), None
            except SlicetimeError as error:
                result, refusal = None, error
            if resume is not None:
                with self.around(plugin, may_refuse=single):
                    changed = resume(result if single else list(map(list, result)), refusal)
                    return checked(changed, []) if single else [checked(changed, [])]
            if refusal:
                raise refusal
            return result

        wraps_others = hook.wrapper or hook.hookwrapper
        for name, value in {
            "function": wrapper if wraps_others else plain,
            "wrapper": wraps_others,
            "hookwrapper": False,
        }.items():
            setattr(hook, name, value)


def _items(result: object) -> Iterator[object]:
    if isinstance(result, Iterable) and not isinstance(result, str):
        for item in result:
            yield from _items(item) if isinstance(item, list | tuple | Generator) else [item]
    elif result is not None:
        yield result


def _started(generator: Any, *, old_style: bool) -> Callable[[Any, Exception | None], object]:
    """Run a wrapper up to its `yield`. Gives a function that runs the rest."""
    next(generator)

    def resume(result: Any, error: Exception | None) -> object:
        outcome = pluggy.Result(result, error)
        try:
            if old_style:
                generator.send(outcome)
            elif error:
                generator.throw(error)
            else:
                generator.send(result)
        except StopIteration as done:
            return outcome.get_result() if old_style else done.value
        raise RuntimeError("a wrapper must yield only once")

    return resume
