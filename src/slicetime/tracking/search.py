"""Vectorised searches among records, which are known here only by position and key."""

from collections.abc import Sequence

import numpy as np

from slicetime.arrays import Ints, Mask

NOWHERE = -1

# A key and a position share one integer, so that a plain sort orders by both.
POSITION_BITS = 28
POSITION_MASK = (1 << POSITION_BITS) - 1


def positions_of(code: Ints, wanted: Sequence[int]) -> Ints:
    found = np.zeros(len(code), bool)
    for each in wanted:
        found |= code == each
    return np.flatnonzero(found)


def as_keys(values: Ints) -> Ints:
    """Small numbers that are equal where `values` are."""
    highest = int(values.max())
    keys = highest - values
    # Only those far from the rest need sorting, such as a rare event's old frames.
    if len(far := np.flatnonzero(values < highest - len(values))):
        keys[far] = 0
        keys[far] = keys.max() + 1 + np.unique(values[far], return_inverse=True)[1]
    return keys


def _packed(keys: Ints, positions: Ints) -> Ints:
    return keys.take(positions) << POSITION_BITS | positions


def latest(starts: Ints, stops: Ints) -> Ints:
    """For each stop, the last start before it."""
    # Starts and stops usually take turns, and checking that is quicker than a search.
    turns = starts[max(0, np.searchsorted(starts, stops[:1]).sum() - 1) :][: len(stops) + 1]
    own, later = turns[: len(stops)], turns[1:]
    if len(own) == len(stops) and (own < stops).all() and (later >= stops[: len(later)]).all():
        return own.copy()
    return np.append(NOWHERE, starts).take(np.searchsorted(starts, stops))


def latest_with_key(starts: Ints, stops: Ints, keys: Ints) -> Ints:
    """For each stop, the last start before it that has the same key."""
    last_of_key = np.full(int(keys.max()) + 1, NOWHERE)
    last_of_key[keys.take(starts)] = starts
    found = last_of_key.take(keys.take(stops))
    # Only a stop that has a later start with its key needs a search.
    if len(unsure := np.flatnonzero(found >= stops)):
        wanted = _packed(keys, stops[unsure])
        before = latest(np.sort(_packed(keys, starts)), wanted)
        same_key = (before ^ wanted) >> POSITION_BITS == 0
        found[unsure] = np.where(same_key, before & POSITION_MASK, NOWHERE)
    return found


def count_with_key(items: Ints, queries: Ints, keys: Ints) -> Ints:
    """For each query, how many items before it have the same key."""
    counts = np.bincount(keys.take(items), minlength=int(keys.max()) + 1)
    with_lower_key = (np.cumsum(counts) - counts).take(keys.take(queries))
    return np.searchsorted(np.sort(_packed(keys, items)), _packed(keys, queries)) - with_lower_key


def all_closed(opened: Ints, closed: Ints, queries: Ints, keys: Ints) -> Mask:
    """For each query, whether as many with its key were closed before it as were opened."""
    size = int(keys.max()) + 1
    last_closed = np.full(size, NOWHERE)
    last_closed[keys.take(closed)] = closed
    balance = np.subtract(
        *(np.bincount(keys.take(each), minlength=size) for each in (opened, closed))
    )
    own = keys.take(queries)
    # Usually nothing more happens to a query's key, and then the totals tell.
    if ((last_closed.take(own) < queries) & (balance.take(own) == 0)).all():
        return np.ones(len(queries), bool)
    return np.equal(*(count_with_key(each, queries, keys) for each in (opened, closed)))


def oldest_open(starts: Ints, stops: Ints, keys: Ints) -> Ints:
    """For each stop, the oldest start with its key that no earlier stop has taken."""
    if all(np.bincount(keys.take(each)).max(initial=0) <= 1 for each in (starts, stops)):
        return latest_with_key(starts, stops, keys)
    queue = np.sort(_packed(keys, starts))
    takers = np.sort(_packed(keys, stops))
    key_start = takers & ~POSITION_MASK
    turn = np.arange(len(takers))
    # A stop takes the start after its predecessor's, but never one that came later than itself:
    # taken[i] = min(taken[i-1] + 1, available[i]), which unrolls to a running minimum.
    front = np.searchsorted(queue, key_start)
    first = np.diff(key_start, prepend=-1) != 0
    available = np.searchsorted(queue, takers)
    available = np.where(first, np.minimum(available, front + 1), available)
    # Each key's values are set below all earlier ones, so that the minimum starts afresh.
    drop = np.cumsum(first) << (POSITION_BITS + 1)
    taken = np.minimum.accumulate(available - turn - drop) + turn + drop
    served = taken > np.where(first, front, np.roll(taken, 1))

    found = np.full(len(keys), NOWHERE)
    found[takers[served] & POSITION_MASK] = queue[taken[served] - 1] & POSITION_MASK
    return found[stops]
