"""Byte strings that can really be erased.

When SQLite rebalances a table it can leave stale copies of rows in the unused part of a page, where `secure_delete`
never looks. So text and vectors live in a table that is only appended to and overwritten in place, which is never
rebalanced. An erased slot is zeroed, and later takes another value of its size.
"""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Sequence


def padded(json: bytes) -> bytes:
    """Add spaces up to one of few sizes, so that the slot is likely to be used again. It wastes at most an eighth."""
    step = max(32, 1 << len(json).bit_length() >> 4)
    return json.ljust(-(-len(json) // step) * step)


def fill(db: sqlite3.Connection, values: Sequence[bytes]) -> list[int | None]:
    """Store each value and return its slot. An empty value takes none."""
    free: dict[int, list[int]] = {}
    for size, count in Counter(map(len, values)).items():
        found = db.execute("SELECT slot FROM free_slots WHERE size = ? LIMIT ?", (size, count))
        free[size] = [slot for (slot,) in found]
        db.executemany("DELETE FROM free_slots WHERE size = ? AND slot = ?", [(size, slot) for slot in free[size]])

    (last,) = db.execute("SELECT coalesce(max(slot), 0) FROM slots").fetchone()
    slots: list[int | None] = []
    reused, appended = [], []
    for value in values:
        if not value:
            slots.append(None)
        elif free[len(value)]:
            slots.append(free[len(value)].pop())
            reused.append((value, slots[-1]))
        else:
            last += 1
            slots.append(last)
            appended.append((last, value))
    db.executemany("UPDATE slots SET data = ? WHERE slot = ?", reused)
    db.executemany("INSERT INTO slots VALUES (?, ?)", appended)
    return slots


def erase(db: sqlite3.Connection, slots: Iterable[int | None]) -> None:
    used = [(slot,) for slot in slots if slot is not None]
    db.executemany("UPDATE slots SET data = zeroblob(length(data)) WHERE slot = ?", used)
    db.executemany("INSERT INTO free_slots SELECT length(data), slot FROM slots WHERE slot = ?", used)
