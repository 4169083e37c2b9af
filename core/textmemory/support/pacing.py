"""Long work that gives way to other threads' calls.

Python lets a busy thread keep the interpreter for 5 ms whenever another one lets go of it, as each SQL statement does.
Beside such a thread, a call of a hundred statements would take half a second.
"""

import threading
import time
from collections.abc import Collection, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

_LONG = 500  # items
_LATELY, _WORK, _REST = 0.25, 0.0002, 0.0008  # seconds
_calls: dict[int, float] = {}


def note_call() -> None:
    if len(_calls) > 256:
        _calls.clear()
    _calls[threading.get_ident()] = time.monotonic()


def paced(items: Collection[T]) -> Iterable[T]:
    """The items, with rests between them if they are many and another thread has just made a call."""
    own, since = threading.get_ident(), time.monotonic() - _LATELY
    is_shared = len(items) >= _LONG and any(at > since for thread, at in list(_calls.items()) if thread != own)
    return _with_rests(items) if is_shared else items


def _with_rests(items: Iterable[T]) -> Iterator[T]:
    started = time.monotonic()
    for item in items:
        yield item
        if time.monotonic() - started > _WORK:
            time.sleep(_REST)
            started = time.monotonic()
