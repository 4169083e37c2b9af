"""What the tagger marked in a turn. It is stored in `Record.extra`, as offsets and no words."""

import json
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from textmemory.records import Record
from textmemory.records.bookkeeping import RESERVED

_KEY = f"{RESERVED}tags"


class Tag(NamedTuple):
    """A span of a turn's text. All the numbers after the label are chances."""

    start: int
    end: int
    label: str
    chance: float
    """For a statement: that it lasts, under whichever label."""
    stands: float
    """That it is the user's name, a limit of health or diet, or a standing instruction."""
    needs_context: float
    """That it makes no sense without what came before it."""
    changes: float
    """That it makes something untrue that was said earlier."""

    @property
    def is_likely(self) -> bool:
        return self.chance > 0.5


def stored_tags(turn: Record) -> list[Tag] | None:
    """None for a turn that has not been tagged since it got its text."""
    stored = turn.extra.get(_KEY)
    return None if stored is None else list(_parsed(stored))


@lru_cache(maxsize=1024)
def _parsed(stored: str) -> tuple[Tag, ...]:
    return tuple(Tag(*fields) for fields in json.loads(stored))


def with_tags(turn: Record, tags: Iterable[Tag] | None) -> Record:
    extra = {key: value for key, value in turn.extra.items() if key != _KEY}
    if tags is not None:
        extra[_KEY] = json.dumps(list(tags), separators=(",", ":"))  # one string, as stores index every value
    return turn.model_copy(update={"extra": extra})
