"""What a record may do, by where it came from."""

from enum import Flag, auto
from functools import cache

from textmemory.records import Origin, Record


class Can(Flag):
    STAND = auto()
    """It is a memory in itself: it may be in every prompt, and it counts towards `max_records`."""
    RECONCILE = auto()
    """It may be repeated, replaced and merged."""
    LINK = auto()
    """It may point to other records."""
    BE_SEARCHED = auto()
    """A search finds it without being asked for its origin."""
    BE_PUT = auto()
    """A caller may store it as a `Draft`."""
    BE_A_CHUNK = auto()
    """Its owner has sized it, and chooses what is embedded. It may be blank."""
    GUARD_ITS_ID = auto()
    """A chunk of another origin cannot overwrite it."""
    BE_ERASED_BY_A_MODEL = auto()
    """The `forget` tool reaches it, and so does a search for mentions."""
    BE_A_DOCUMENT = auto()
    """The frameworks' vector stores read it."""


_MEMORY = Can.STAND | Can.LINK | Can.BE_SEARCHED | Can.BE_ERASED_BY_A_MODEL | Can.BE_A_DOCUMENT
_ABILITIES: dict[Origin, Can] = {
    "document": Can.BE_PUT | Can.BE_A_CHUNK | Can.BE_SEARCHED | Can.BE_A_DOCUMENT,
    "note": _MEMORY | Can.RECONCILE | Can.BE_PUT,
    "turn": Can.GUARD_ITS_ID | Can.BE_SEARCHED | Can.BE_ERASED_BY_A_MODEL,
    "fact": _MEMORY | Can.RECONCILE,
    "summary": _MEMORY,
    "item": Can.BE_PUT | Can.BE_A_CHUNK | Can.GUARD_ITS_ID,
}


@cache
def origins_that(ability: Can) -> tuple[Origin, ...]:
    return tuple(origin for origin, abilities in _ABILITIES.items() if ability in abilities)


def can(record: Record, ability: Can) -> bool:
    return record.origin in origins_that(ability)
