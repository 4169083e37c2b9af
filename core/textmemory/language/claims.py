"""What an extractor is given, and what it gives back."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TypeAlias

from textmemory.records import Importance, Kind, Record

HOLDS_A_SECRET = "it holds a secret"
MOST_FACTS = 5
"""From one turn, by default."""


@dataclass(frozen=True, slots=True)
class Exchange:
    """A user's turn, with what is needed to understand it."""

    turn: Record
    before: Record | None = None
    """The turn before it, which it may answer."""
    reply: Record | None = None
    """The assistant's answer to it."""
    known: tuple[Record, ...] = ()
    """The speaker's current facts that are nearest to it."""
    earlier: Record | None = None
    """The speaker's own previous turn, if it came just before."""


@dataclass(frozen=True, slots=True)
class Claim:
    """A fact that an extractor proposes."""

    text: str
    kind: Kind = "semantic"
    importance: Importance = "medium"
    category: str | None = None
    replaces: tuple[str, ...] = ()
    """The ids of known facts that cannot be true along with this one."""
    same_as: str | None = None
    """The id of a known fact that says the same."""
    question: str | None = None
    """What it answers or follows, if it makes no sense alone. It becomes the fact's `description`."""
    by_llm: bool = field(default=False, compare=False, repr=False)
    """Set by `LLMExtractor`. The built-in model never replaces such a fact."""
    llm_importance: Importance | None = field(default=None, compare=False, repr=False)
    """What the LLM itself said. `LLMExtractor` raises `importance` for a name, an instruction or a matter of health."""


@dataclass(frozen=True, slots=True)
class Skipped:
    """A message or a fact that was not stored, or a part of a model's reply that was not followed."""

    reason: str
    text: str
    id: str | None = None
    """The message's id or, for a duplicate, that of the fact that was there already."""


Extractor: TypeAlias = Callable[[Exchange], Iterable[Claim | Skipped | str]]
