"""The values that go in and come out."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from typing import Any, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from textmemory.support.display import html_table

Origin = Literal["note", "turn", "fact", "summary", "document", "item"]
Kind = Literal["semantic", "episodic", "procedural"]
Importance = Literal["low", "medium", "high"]


class Record(BaseModel):
    """One stored memory."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    id: str
    text: str
    description: str | None = None
    metadata: dict[str, Any] = Field(default_factory=dict)
    origin: Origin = "note"
    kind: Kind = "semantic"
    importance: Importance = "medium"
    category: str | None = None
    speaker: str | None = None
    role: str | None = None
    session: str | None = None
    sources: tuple[str, ...] = ()
    """The ids of the records that this one came from."""
    reply_to: tuple[str, ...] = Field(default=(), repr=False)
    """For a reply, the ids of the user's turns that it answers. For a user's turn, that of the turn before it."""
    at: AwareDatetime
    """When it was said."""
    created_at: AwareDatetime
    updated_at: AwareDatetime
    expires_at: AwareDatetime | None = None
    hidden_at: AwareDatetime | None = Field(default=None, repr=False)
    """When a request in the chat hid it. It also counts as expired, and so is in no read that feeds a prompt."""
    replaced_by: str | None = None
    edited: bool = Field(default=False, repr=False)
    """Whether `update` or `restore` has changed this fact, which extraction then leaves alone."""
    happens_at: AwareDatetime | None = None
    """When the thing that a fact or a note speaks of starts, in the speaker's time zone."""
    happens_until: AwareDatetime | None = None
    """The end of its last day or, for something that comes round, the year 9999."""
    utc_offset: int | None = Field(default=None, repr=False, gt=-86_400, lt=86_400)
    """The speaker's, in seconds, if it is known."""
    sequence: int = Field(default=0, repr=False)
    """Its place in the collection, which orders `list` and breaks ties in time."""
    position: int | None = Field(default=None, repr=False)
    """A turn's place in its session."""
    embedded: tuple[str, ...] | None = Field(default=None, repr=False)
    """The texts that are embedded in place of `text`. Empty for a record with no vector."""
    extra: dict[str, Any] = Field(default_factory=dict, repr=False)
    """The bookkeeping of an adapter or of the core, kept apart from `metadata`."""

    @property
    def local_at(self) -> datetime:
        """`at` on the speaker's own clock."""
        return self.at.astimezone(timezone(timedelta(seconds=self.utc_offset))) if self.utc_offset else self.at

    def _cells(self) -> dict[str, object]:
        return {
            "text": self.text,
            "origin": self.origin,
            "from": self.speaker or self.role,
            "at": self.local_at.date(),
            "happens": self.happens_at and self.happens_at.date(),
            "importance": self.importance,
            "category": self.category,
            "metadata": self.metadata,
            "id": _shortened(self.id),
            "replaced by": _shortened(self.replaced_by or ""),
        }

    def _repr_html_(self) -> str:
        return html_table([self._cells()])


@dataclass(frozen=True, slots=True)
class Hit:
    """A record that a query found."""

    record: Record
    similarity: float
    """The cosine of the query and the record's nearest passage."""
    score: float
    """From 0 to 1. Hits are sorted by it."""
    explanation: Mapping[str, float] | None = None
    """From `recall`: each signal's part in the score. The parts sum to the score's log-odds."""

    def _cells(self) -> dict[str, object]:
        return {"score": f"{self.score:.3f}", "similarity": f"{self.similarity:.2f}", **self.record._cells()}

    def _repr_html_(self) -> str:
        return html_table([self._cells()])


@dataclass(slots=True, kw_only=True)
class Draft:
    """A record to be stored with `TextMemory.put`. The fields are those of `Record`, and a ready `vector`."""

    text: str
    id: str | None = None
    origin: Literal["note", "document", "item"] = "note"
    metadata: Mapping[str, Any] | None = None
    description: str | None = None
    kind: Kind = "semantic"
    importance: Importance = "medium"
    category: str | None = None
    at: datetime | str | None = None
    expires_at: datetime | str | None = None
    vector: Any = None
    embedded: Sequence[str] | None = None
    extra: Mapping[str, Any] | None = None


def new_id() -> str:
    return os.urandom(16).hex()


def _shortened(id: str) -> str:
    return id if len(id) <= 16 else f"{id[:8]}…"
