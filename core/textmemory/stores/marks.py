"""Marks are a collection's small notes to itself. A store keeps each as a string, under a kind and a key."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any, Generic, Literal, TypeVar

T = TypeVar("T")

MarkKind = Literal["closed", "kept out", "linked", "outdated", "pending", "recalled", "session"]


@dataclass(frozen=True, slots=True)
class Mark(Generic[T]):
    kind: MarkKind
    read: Callable[[str], T]
    write: Callable[[T], str] = str


class Closed(StrEnum):
    FORGOTTEN = "forgotten"
    OBSERVED = "already observed"


CLOSED = Mark("closed", Closed)
"""By message id: why it must not be observed again."""
KEPT_OUT: Mark[tuple[str, int]] = Mark("kept out", json.loads, json.dumps)
"""By session: the id of the last message that asked not to be kept, and the position that it would have had."""
FAILED_TRIES = Mark("pending", int)
"""By the id of a turn whose facts have yet to be extracted."""
RECALLED_AT = Mark("recalled", datetime.fromisoformat, datetime.isoformat)
"""By record id."""
NEXT_POSITION = Mark("session", int)
"""By session, which is the empty string for turns that have none."""
LINKED_FROM: Mark[list[str]] = Mark("linked", json.loads, json.dumps)
"""By record id: the records that point to it. It is derived from them, and so is not exported."""
OUTDATED_BY = Mark("outdated", str)
"""Only read, to upgrade from format 1. By turn id: one of its facts that was replaced or corrected."""

_EXPORTED: tuple[Mark[Any], ...] = (CLOSED, OUTDATED_BY, FAILED_TRIES, RECALLED_AT, NEXT_POSITION)
EXPORTED = {mark.kind: mark for mark in _EXPORTED}
