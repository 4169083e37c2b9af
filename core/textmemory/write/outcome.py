"""What `observe` reports."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field

from textmemory.language.claims import Skipped
from textmemory.records import Record
from textmemory.support.display import RecordList


@dataclass(frozen=True, slots=True)
class Failure:
    """Work that could not be done, such as extracting a turn's facts. The records that it was on are as they were."""

    reason: str
    ids: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Outcome:
    turns: list[Record] = field(default_factory=RecordList)
    """The turns that were stored."""
    added: list[Record] = field(default_factory=RecordList)
    """The new facts."""
    replaced: list[Record] = field(default_factory=RecordList)
    """The facts that newer ones took the place of."""
    skipped: list[Skipped] = field(default_factory=list)
    failed: list[Failure] = field(default_factory=list)
    hidden: list[Record] = field(default_factory=RecordList)
    """What a request in the chat has hidden, the request and its reply included."""
    erased: list[Record] = field(default_factory=RecordList)
    """What a request has erased, with `on_forget_request="erase"`."""

    def extend(self, *others: "Outcome") -> None:
        for name in self.__slots__:
            getattr(self, name).extend(each for other in others for each in getattr(other, name))


class Observation:
    """The turns are stored. Extracting their facts may still be under way."""

    def __init__(self, outcome: Outcome | Future[Outcome], turns: Sequence[Record] = ()) -> None:
        self._outcome = outcome
        self.turns = outcome.turns if isinstance(outcome, Outcome) else turns

    def __repr__(self) -> str:
        return f"Observation({self.result() if self.done() else 'extracting'})"

    def done(self) -> bool:
        return isinstance(self._outcome, Outcome) or self._outcome.done()

    def result(self, timeout: float | None = None) -> Outcome:
        """Wait for extraction to end. Raises the built-in TimeoutError after `timeout` seconds."""
        return self._outcome if isinstance(self._outcome, Outcome) else self._outcome.result(timeout)

    async def aresult(self) -> Outcome:
        if isinstance(self._outcome, Outcome):
            return self._outcome
        return await asyncio.shield(asyncio.wrap_future(self._outcome))
