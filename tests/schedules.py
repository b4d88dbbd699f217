"""Random schedules of an encoder's threads, and a plain model of their summary."""

import re
from collections import defaultdict

LABELS = {
    "slice": "cpu per slice",
    **{name: name for name in ("prolog_cp", "prolog_rc", "prolog_etc", "prolog")},
    "create": "thread create",
    "join_first": "delay (join first)",
    "stop_first": "delay (stop first)",
    "idle": "idle before join",
    "epilog": "epilog",
    "between": "between frames",
}


def schedule(random, mode, frames, start_us, *, tids=False):
    """The lines of one encode, in order of time."""
    threads, events, stops = random.randint(2, 6), [], defaultdict(int)
    now = start_us

    def caller(frame, *names):
        nonlocal now
        for name in names:
            now += random.randint(1, 300)
            events.append((now, frame, name, 1))

    def work(frame, tid):
        start = now + random.randint(1, 100)
        stop = start + random.randint(1, 5000)
        events.extend([(start, frame, "slice_start", tid), (stop, frame, "slice_stop", tid)])
        stops[frame] = max(stops[frame], stop)

    def join(frame):
        nonlocal now
        caller(frame, "join?")
        early = mode == "sliced" and random.random() < 0.5
        now = max(now, max(t for t, *_ in events[-9:] if t <= now) if early else stops[frame])
        caller(frame, "join.", "encode_stop")

    for _ in range(random.randint(0, 4)):
        caller(0, "encode_start", "prolog_cp")
    for frame in range(frames):
        caller(frame, "encode_start", "prolog_cp", "prolog_rc")
        if mode == "single":
            caller(frame, "start", "stop", "encode_stop")
            continue
        caller(frame, "thread_create")
        for tid in range(threads) if mode == "sliced" else [frame % threads]:
            work(frame, tid + 2)
        if (oldest := frame if mode == "sliced" else frame - threads + 1) >= 0:
            join(oldest)
    for frame in range(max(0, frames - threads + 1), frames) if mode == "frame" else ():
        caller(frames, "encode_start")
        join(frame)
    events.sort(key=lambda event: event[0])
    return [f"f={f} t={t} {name}" + f" tid={tid}" * tids for t, f, name, tid in events]


def model_summary(lines):
    """One run's summary, a line at a time."""
    samples, own, latest, open_slices = defaultdict(list), {}, {}, defaultdict(list)
    times, finished = [], set()

    for line in lines:
        f, t, name, tid = re.match(r"f=(\d+) t=(\d+) (\S+)(.*)", line).groups()
        t, name = int(t), {"start": "slice_start", "stop": "slice_stop"}.get(name, name)
        stop, asked = own.get((f, "slice_stop")), own.get((f, "join?"))
        starts = {}
        if name == "encode_start":
            starts = {"between": latest.get("encode_stop")}
        elif name == "prolog_cp":
            starts = {"prolog_cp": latest.get("encode_start")}
        elif name == "prolog_rc":
            starts = {"prolog_rc": latest.get("prolog_cp")}
        elif name == "thread_create":
            starts = {"prolog_etc": latest.get("prolog_rc"), "prolog": latest.get("encode_start")}
        elif name == "slice_start":
            starts = {"create": own.get((f, "thread_create"), own.get((f, "encode_start")))}
            open_slices[f].append((tid, t))
        elif name == "slice_stop" and (mine := [s for s in open_slices[f] if s[0] == tid]):
            open_slices[f].remove(mine[0])
            starts = {"slice": mine[0][1]}
            finished.add(f)
        elif name == "join." and not open_slices[f] and None not in (stop, asked):
            starts = {"join_first": stop} if stop > asked else {"stop_first": asked}
            samples["idle"] += [asked - stop] * (stop <= asked)
        elif name == "encode_stop":
            starts = {"epilog": own.get((f, "join."), stop)}
        for phase, start in starts.items():
            samples[phase] += [] if start is None else [t - start]
        own[f, name] = latest[name] = t
        times.append(t)

    rows = [("wallclock per frame", times[-1] - times[0], len(finished))]
    for phase, label in LABELS.items():
        if samples["prolog"] or not phase.startswith("prolog"):
            per_frame = phase in ("prolog_cp", "prolog_rc") and samples[phase]
            rows.append(
                (label, sum(samples[phase]), len(samples["prolog" if per_frame else phase]))
            )
    return "".join(
        f"{f'avg {label}:':25}{total // count if count else 0:5} us ({count} samples)\n"
        for label, total, count in rows
    )
