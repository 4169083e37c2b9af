"""Fixed-size stand-ins for names, terms and metadata. They are part of the stored format."""

from collections.abc import Hashable
from datetime import datetime
from functools import lru_cache
from hashlib import blake2b
from uuid import UUID

from textmemory.filters.tree import Field
from textmemory.index.columns import microseconds


def raw(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def key_of(name: str) -> UUID:
    return UUID(bytes=blake2b(raw(name), digest_size=16).digest())


@lru_cache(maxsize=50_000)
def term_code(term: str) -> int:
    return _code(term)


def field_tag(field: Field) -> int:
    """Stands for a key of `metadata` or `extra` being there."""
    return _code(ascii(tuple(field)))


def value_tag(field: Field, value: Hashable) -> int:
    """Stands for that key having a `canonical` value."""
    return _code(ascii(tuple(field)) + _as_text(value))


def _code(text: str) -> int:
    return int.from_bytes(blake2b(raw(text), digest_size=8).digest(), signed=True)


def _as_text(value: Hashable) -> str:
    """The same for values that are equal."""
    match value:
        case tuple():
            return f"({','.join(map(_as_text, value))})"
        case frozenset():
            return f"{{{','.join(sorted(map(_as_text, value)))}}}"
        case datetime():
            return f"@{microseconds(value)}"
        case str():
            return f"{len(value)}:" + value
        case int() | float():
            return "{:x}/{:x}".format(*value.as_integer_ratio()) if value - value == 0 else str(value)
    return repr(value)
