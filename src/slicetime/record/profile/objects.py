"""FFmpeg's objects, in another process's memory.

Each begins with a pointer to its class, which has a name and libavutil's version. The offsets here
are the same from FFmpeg 4 to 9, unless a version is given.
"""

import re
import struct
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from slicetime.model.cpu_profile import AUDIO, INSERTED, Work
from slicetime.record.profile.code_map import CodeMap
from slicetime.record.profile.stacks import Read

LIBAVUTIL_MAJORS = range(55, 70)
LOWEST, HIGHEST = 1 << 16, 1 << 47
NAME = re.compile(rb"[\w ,+-]{1,64}(?=\0)")
# AVClass: its name, its options and its version. AVOption: its name, its offset and its flags.
CLASS, OPTION = struct.Struct("Q8xQi"), struct.Struct("Q8xi28xi12x")
FOR_ENCODING, FOR_DECODING, MEDIA_AUDIO = 1, 2, 1
# AVFilterContext: its definition, name, inputs and outputs with counts, private context and graph.
FILTER = struct.Struct("8xQQ8xQI12xQI4xQQ")
# AVFilterGraph: its filters and their count.
GRAPH = struct.Struct("8xQI")
# AVFilterLink: its media type and size. libavutil 59 came with a new order.
LINK, NEWER_LINK = struct.Struct("32xiii"), struct.Struct("32xi4xii")
SLICED_FILTER = 24
MOST_FILTERS, MOST_OPTIONS, MOST_KNOWN = 2000, 200, 50_000
# A filter's private context points to its scaler or resampler within so many bytes.
PRIVATE_BYTES = 512
HELPERS = {"SWScaler": "libswscale", "SWResampler": "libswresample"}
SCALER_SIDES = ("srcw", "srch", "dstw", "dsth")
# These only hand frames on, and are on the stack of the others.
IDLE_FILTERS = {*"buffer abuffer buffersink abuffersink format aformat null anull".split()}


class _Class(NamedTuple):
    name: str
    options: int
    major: int


class Objects:
    def __init__(self, read: Read, code_map: CodeMap) -> None:
        self._read, self.code_map = read, code_map
        self._classes: dict[int, _Class | None] = {}
        self._offsets: dict[int, dict[str, int]] = {}
        self._graphs: dict[int, int] = {}
        """Their libavutil's version, by address."""
        self._strays: set[int] = set()
        self._slicers: set[int] = set()
        self._scalers: dict[tuple[str, str], Work] = {}
        self._known: dict[int, Work | None] = {}
        """Contexts and what belongs to them, by address. Memory is reused, so it is forgotten."""
        self.may_read_files: set[Work] = set()
        """Sources, and filters that are still being set up."""

    def forget(self) -> None:
        self._strays.clear()
        self._slicers.clear()
        self._scalers.clear()
        self._known.clear()
        self.may_read_files.clear()

    def on(self, words: Iterable[int]) -> Iterator[Work]:
        """What these words point to, in their order."""
        if len(self._strays) > MOST_KNOWN:
            self.forget()
        for word in words:
            if word & 15 or not LOWEST < word < HIGHEST or word in self._strays:
                continue
            if word not in self._known and word not in self._slicers:
                self._identify(word)
            if word in self._slicers:
                yield from self.on([self._word(word + SLICED_FILTER)] * self._is_slicer(word))
            elif work := self._known.get(word):
                yield work

    def _identify(self, address: int) -> None:
        its_class = self._class_of(address)
        match its_class and its_class.name:
            case None if self._is_slicer(address):
                self._slicers.add(address)
            case None:
                self._strays.add(address)
            case "AVFilter" if its_class:
                self._learn_graph(self._unpack(FILTER, address)[-1], its_class.major)
                self._known.setdefault(address, None)
            case "AVFilterGraph" if its_class:
                self._learn_graph(address, its_class.major)
            case "AVCodecContext" if its_class:
                self._known[address] = self._codec(address, its_class)
            case "AVFormatContext":
                self._known[address] = self._format(address)
            case name if its_class and name in HELPERS:
                for graph, major in list(self._graphs.items()):
                    self._learn_graph(graph, major)
                owner = self._known.get(address) or self._scaler_like(address, its_class)
                self._known[address] = owner or Work("library", HELPERS[name])
            case _:
                self._known[address] = None

    def _is_slicer(self, address: int) -> bool:
        """What a graph's workers share: a function for slices, and the filter that it is of."""
        function, context = self._words(address + SLICED_FILTER - 8, 2)
        its_class = self._class_of(context) if self.code_map.code_at(function) else None
        return its_class is not None and its_class.name == "AVFilter"

    def _learn_graph(self, graph: int, major: int) -> None:
        """All its filters at once, as only their order tells two of one name apart."""
        if not ((its_class := self._class_of(graph)) and its_class.name == "AVFilterGraph"):
            self._graphs.pop(graph, None)
            return
        if graph in self._known:
            return
        self._graphs[graph], self._known[graph] = major, None
        first, count = self._unpack(GRAPH, graph)
        seen = Counter[str]()
        for address in self._words(first, min(count, MOST_FILTERS)):
            self._learn_filter(address, major, seen)

    def _learn_filter(self, address: int, major: int, seen: Counter[str]) -> None:
        definition, label, inputs, input_count, outputs, output_count, private, _ = self._unpack(
            FILTER, address
        )
        name = self._text(self._word(definition))
        if not name or name in IDLE_FILTERS:
            self._known[address] = self._known[private] = None
            return
        link = self._word(outputs) if output_count else 0
        detail = self._describe(link, major)
        if self._text(label).startswith("auto"):
            work = Work("filter", INSERTED.format(name), 0, AUDIO if detail == AUDIO else "")
        else:
            seen[name] += 1
            work = Work("filter", name, seen[name], detail)
        if not input_count or (output_count and not link):
            self.may_read_files.add(work)
        if name == "scale":
            self._scalers[self._describe(self._word(inputs), major), detail] = work
        for own in (address, private, *self._helpers_in(private)):
            self._known[own] = work

    def _scaler_like(self, address: int, its_class: _Class) -> Work | None:
        """The scalers that a filter's own one makes for slices and passes have its sizes."""
        if its_class.name != "SWScaler":
            return None
        sides = (self._option(address, its_class, name) for name in SCALER_SIDES)
        source, target = "{}x{} {}x{}".format(*sides).split()
        return self._scalers.get((source, target))

    def _helpers_in(self, private: int) -> Iterator[int]:
        for word in self._words(private, PRIVATE_BYTES // 8):
            its_class = self._class_of(word) if LOWEST < word < HIGHEST and not word & 15 else None
            if its_class and its_class.name in HELPERS:
                yield word

    def _describe(self, link: int, major: int) -> str:
        media, width, height = self._unpack(NEWER_LINK if major >= 59 else LINK, link)
        if media == MEDIA_AUDIO:
            return AUDIO
        return "" if media or min(width, height) <= 0 else f"{width}x{height}"

    def _codec(self, address: int, its_class: _Class) -> Work | None:
        name = self._text(self._word(self._word(address + 16)))
        # Freed memory may point at any class by now, and only a codec's name is in lower case.
        if not name or name != name.lower():
            return None
        detail = AUDIO if self._word(address + 8) >> 32 == MEDIA_AUDIO else ""
        private = self._class_of(self._word(address + 32))
        purposes = {
            flags & (FOR_ENCODING | FOR_DECODING) for _, _, flags in self._options(private)
        } - {0}
        if purposes in ({FOR_ENCODING}, {FOR_DECODING}):
            return Work("encoder" if FOR_ENCODING in purposes else "decoder", name, 0, detail)
        # An encoder must have a time base, and only a decoder is told that of its packets.
        own, of_packets = (
            self._option(address, its_class, field) for field in ("time_base", "pkt_timebase")
        )
        return Work("encoder" if own and not of_packets else "decoder", name, 0, detail)

    def _format(self, address: int) -> Work | None:
        reads, writes = self._word(address + 8), self._word(address + 16)
        name = self._text(self._word(reads or writes)).partition(",")[0]
        return Work("format", name, 0, "input" if reads else "output") if name else None

    def _option(self, address: int, its_class: _Class, name: str) -> int:
        if its_class.options not in self._offsets:
            self._offsets[its_class.options] = {
                self._text(option): offset for option, offset, _ in self._options(its_class)
            }
        offset = self._offsets[its_class.options].get(name)
        return int.from_bytes(self._read(address + offset, 4), "little") if offset else 0

    def _options(self, its_class: _Class | None) -> Iterator[tuple[int, ...]]:
        table = self._read(its_class.options, OPTION.size * MOST_OPTIONS * 3) if its_class else b""
        for option in OPTION.iter_unpack(table[: len(table) // OPTION.size * OPTION.size]):
            if not option[0]:
                return
            yield option

    def _class_of(self, address: int) -> _Class | None:
        pointer = self._word(address)
        if pointer not in self._classes:
            if not self.code_map.is_in_a_file(pointer):
                return None
            name, options, version = self._unpack(CLASS, pointer)
            text = self._text(name) if version >> 16 in LIBAVUTIL_MAJORS else ""
            self._classes[pointer] = _Class(text, options, version >> 16) if text else None
        return self._classes[pointer]

    def _text(self, address: int) -> str:
        found = NAME.match(self._read(address, 65))
        return found[0].decode() if found else ""

    def _word(self, address: int) -> int:
        return int.from_bytes(self._read(address, 8), "little")

    def _words(self, address: int, count: int) -> tuple[int, ...]:
        return self._unpack(struct.Struct(f"{count}Q"), address)

    def _unpack(self, layout: struct.Struct, address: int) -> tuple[int, ...]:
        return layout.unpack(self._read(address, layout.size).ljust(layout.size, b"\0"))
