"""Long traces, made by repeating a real one with its frames and its clock running on."""

import lzma
import re
import sys
from pathlib import Path

import polars as pl

from repeating import repeated

SEED = Path(__file__).parents[2] / "sample_logs" / "frame_threads_2006.log"
RECORDING = SEED.with_name("live_60fps.log.xz")
SCRIPT = SEED.parent / "commands" / "many_short_encodes.log.xz"
RUNNING = ("f", "t", "cpu", "process_cpu", "helpers_cpu", "awaited", "pts")
SHAPES = ("clean", "prefixed", "fields", "recorded", "docker")
PROGRESS = "[41.7%] {}/3000000 frames, 212.35 fps, 1843.17 kb/s, eta 0:00:08  \r"


def write_trace(path, shape, line_count):
    seed = pl.DataFrame(
        [(int(f), int(t), e) for f, t, e in re.findall(r"f=(\d+) t=(\d+) (\S+)", SEED.read_text())],
        schema=["frame", "t", "event"],
        orient="row",
    )
    frames, first_us = seed["frame"].max() + 1, seed["t"][0]
    period_us = seed["t"][-1] - first_us + 1000
    line = pl.int_range(line_count)
    lap, row = line // seed.height, line % seed.height
    frame = pl.lit(seed["frame"]).gather(row) + lap * frames
    elapsed_us = pl.lit(seed["t"]).gather(row) - first_us + lap * period_us
    event = pl.lit(seed["event"]).gather(row)
    text = pl.format("f={} t={} {}", frame, first_us + elapsed_us, event)
    tid = pl.when(event.str.starts_with("slice")).then(4101 + frame % 3).otherwise(4100)
    if shape == "prefixed":
        # The clock is stretched so that it grows from 9 to 11 digits.
        stretch = max(1, 12_000_000_000 * seed.height // (line_count * period_us))
        noise = pl.when(line % 90 == 0).then(pl.format(PROGRESS, frame)).otherwise(pl.lit(""))
        time = 500_000_000 + elapsed_us * stretch
        text = pl.format("{}[libx264 @ 0x55d0c8a3f2c0] f={} t={} {}", noise, frame, time, event)
    elif shape == "fields":
        text = pl.format("{} tid={}", text, tid)
    elif shape == "recorded":
        text = pl.format("{} tid={} enc=41000000 cpu={}", text, tid, elapsed_us // 2)
    elif shape == "docker":
        time = pl.from_epoch(first_us + elapsed_us, "us").dt.to_string("%FT%T%.9fZ")
        text = '{"log":"' + text + '\\n","stream":"stderr","time":"' + time + '"}'
    pl.select(text).write_csv(path, include_header=False, quote_style="never")


def write_recording(path, _, frame_count):
    """A real recording, repeated with its frames, clocks and counters running on."""
    opening, *lines = lzma.decompress(RECORDING.read_bytes()).decode().splitlines()
    records = pl.DataFrame({"text": lines})
    numbers = {
        key: pl.col("text").str.extract(rf"(?:^| ){key}=(\d+)").cast(pl.Int64) for key in RUNNING
    }
    event = pl.col("text").str.extract(r"^\S+ \S+ (\S+)")
    tid = pl.col("text").str.extract(r" tid=(\d+)")
    rest = pl.col("text").str.replace_all(rf"^\S+ \S+ \S+| (?:{'|'.join(RUNNING)})=\d+", "")
    records = records.select("text", **numbers, event=event, tid=tid, rest=rest)
    spans = {key: pl.col(key).max() + 1000 for key in ("process_cpu", "helpers_cpu")}
    spans |= dict.fromkeys(
        ("f", "pts", "awaited"), pl.lit(records.filter(event="encode_stop").height)
    )
    spans |= {"t": pl.max("t") - pl.min("t") + 100, "cpu": pl.max("cpu").over("tid") + 10}
    with Path(path).open("wb") as file:
        file.write(f"{opening}\n".encode())
        laps = -(-frame_count // records.filter(event="encode_stop").height)
        records = records.with_columns(span.alias(f"{key}_span") for key, span in spans.items())
        for first in range(0, laps, 200):
            part = pl.DataFrame({"lap": range(first, min(laps, first + 200))}).join(
                records, how="cross", maintain_order="left_right"
            )
            value = {key: pl.col(key) + pl.col("lap") * pl.col(f"{key}_span") for key in RUNNING}
            fields = [pl.format(f" {key}={{}}", value[key]).fill_null("") for key in RUNNING[2:]]
            head = pl.format("f={} t={} {}", value["f"], value["t"], "event")
            ids, others = (
                pl.col("rest").str.extract(r"^( tid=\d+ enc=\d+)(.*)", n) for n in (1, 2)
            )
            # Settings have no frame, and stay as they are.
            text = pl.concat_str(head, ids, *fields, others).fill_null(pl.col("text"))
            part.select(text).write_csv(file, include_header=False, quote_style="never")


def write_encodes(path, _, count):
    text = lzma.decompress(SCRIPT.read_bytes()).decode()
    with Path(path).open("w") as file:
        file.writelines(repeated(text, -(-count // text.count(" probe="))))


def write_hostile(path, shape, size):
    if shape == "unending":
        text = pl.format("f={} t={} slice_start", pl.int_range(size), pl.int_range(size))
        pl.select(text).write_csv(path, include_header=False, quote_style="never")
        return
    with Path(path).open("wb") as file:
        for number in range(size // 1_000_000):
            file.write(f" f={number} t={number} encode_start ".encode().ljust(1_000_000, b"x"))


if __name__ == "__main__":
    path, shape, size = sys.argv[1:]
    writers = dict.fromkeys(SHAPES, write_trace) | {
        "recording": write_recording,
        "encodes": write_encodes,
    }
    writers.get(shape, write_hostile)(path, shape, int(size))
