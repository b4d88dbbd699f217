"""What x264 waits for when it waits for the application, and what to do about that."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from slicetime import Remedy
from slicetime_plugins.x264.setup import Setup

PARTS = {
    "decode": "decoding",
    "video_filters": "video filters",
    "audio": "audio",
    "read": "reading the input",
    "write": "writing the output",
    "other": "something else",
}
# Fewer samples than this are chance.
MIN_SAMPLES = 5


@dataclass(frozen=True)
class Split:
    shares: dict[str, float]

    @property
    def largest(self) -> str:
        return max(self.shares, key=self.shares.__getitem__)

    @property
    def words(self) -> str:
        part = self.largest
        return "" if part == "other" else f", {self.shares[part]:.0%} of that for {PARTS[part]}"

    @property
    def rows(self) -> list[list[str]]:
        ordered = sorted(self.shares.items(), key=lambda item: -item[1])
        return [[PARTS[part], f"{share:.1%}"] for part, share in ordered if share >= 0.005]


def split_of(setup: Setup, waited_until: Callable[[int], float] | None = None) -> Split | None:
    """`waited_until` gives the caller's time in the application up to a moment of the trace."""
    sampled = {part: setup.number(f"app_{part}_samples") or 0 for part in PARTS}
    amounts = sampled if sum(sampled.values()) >= MIN_SAMPLES else {}
    if waited_until and (until_us := setup.count("app_until_us")):
        # The probe timed FFmpeg's libraries on the caller's own thread, which is exact.
        amounts = {part: setup.number(f"app_{part}_us") or 0 for part in PARTS}
        amounts["other"] = max(0, waited_until(until_us) - sum(amounts.values()))
    total = sum(amounts.values())
    return Split({part: amount / total for part, amount in amounts.items()}) if total else None


def application_remedies(
    split: Split, setup: Setup, gain_at_most: float | None
) -> Iterator[Remedy]:
    def remedy(change: str, cost: str, ffmpeg: list[str] | None = None) -> Remedy:
        arguments = {
            "x264": None,
            "ffmpeg": ffmpeg if setup.settings.get("program") == "ffmpeg" else None,
        }
        return Remedy(change=change, cost=cost, gain_at_most=gain_at_most, arguments=arguments)

    match split.largest:
        case "audio":
            cost = "The output then has none: make it with a second command, and mux the two."
            yield remedy("Take the audio out of this command", cost, ["-an"])
        case "video_filters":
            yield remedy(
                "Drop or lighten the slow video filter, or scale down before it",
                "That changes the picture.",
            )
        case "decode" if setup.settings.get("given_decoder_threads"):
            yield remedy(
                "Give the decoder more threads: take out the -threads before -i",
                "It needs more memory, and some formats cannot use them.",
            )
        case "decode":
            cost = "The first needs a GPU, and the second another source."
            yield remedy("Decode in hardware, or from a format that is cheaper to decode", cost)
        case "read":
            yield remedy(
                "Speed up the input: the disk, the network or the program that feeds it",
                "That costs the encode nothing.",
            )
        case "write":
            yield remedy(
                "Unblock the output: write to a local disk, or speed up what reads it",
                "That costs the encode nothing.",
            )
