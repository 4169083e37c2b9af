"""Fitting loaded turns into a collection that may have sessions of the same names."""

from collections.abc import Mapping, Sequence

from textmemory.filters.tree import turns_at
from textmemory.index.pool import NEIGHBOURS
from textmemory.records import Record
from textmemory.stores.collection import Transaction
from textmemory.stores.marks import NEXT_POSITION

_GAP = max(NEIGHBOURS)  # so that no turn of one chat passes for a neighbour of the other's


class Positions:
    """A turn that is there already keeps its position, and the others of its chat stay as far from it as they were.

    A chat that would run into another moves past that one's end.
    """

    def __init__(self) -> None:
        self._offsets: dict[str | None, int] = {}

    def fit(self, records: Transaction, page: Sequence[Record], stored: Mapping[str, Record]) -> dict[str, int | None]:
        """The position of each record of a page, by id."""
        turns = [record for record in page if record.origin == "turn" and record.position is not None]
        known = {turn.id: old.position for turn in turns if (old := stored.get(turn.id)) and _same_turn(turn, old)}
        for turn in (turn for turn in turns if turn.id in known):
            self._offsets.setdefault(turn.session, (known[turn.id] or 0) - (turn.position or 0))
        ends = records.marks(NEXT_POSITION, {turn.session or "" for turn in turns})
        wanted = [(turn.session, self._moved(turn)) for turn in turns if (turn.session or "") in ends]
        taken = {(turn.session, turn.position) for turn in records.select(turns_at(wanted))} if wanted else set()
        positions = dict(known)
        for turn in turns:
            end = ends.get(turn.session or "", 0)
            if turn.id in known:
                self._offsets[turn.session] = (known[turn.id] or 0) - (turn.position or 0)
                continue
            is_another_chat = end and turn.session not in self._offsets
            if is_another_chat or (turn.session, self._moved(turn)) in taken or self._moved(turn) < 0:
                self._offsets[turn.session] = end + _GAP - (turn.position or 0)
            self._offsets.setdefault(turn.session, 0)
            positions[turn.id] = position = self._moved(turn)
            taken.add((turn.session, position))
            ends[turn.session or ""] = max(end, position + 1)
            records.mark(NEXT_POSITION, turn.session or "", max(end, position + 1))
        return positions | self._of_facts(records, page, positions)

    def _of_facts(
        self, records: Transaction, page: Sequence[Record], positions: Mapping[str, int | None]
    ) -> dict[str, int | None]:
        """A fact has the position of its first turn."""
        facts = [each for each in page if each.origin == "fact" and each.position is not None and each.sources]
        earlier = records.get({fact.sources[0] for fact in facts} - positions.keys())
        found = {id: turn.position for id, turn in earlier.items()} | dict(positions)
        return {fact.id: found.get(fact.sources[0]) for fact in facts}

    def _moved(self, turn: Record) -> int:
        return (turn.position or 0) + self._offsets.get(turn.session, 0)


def _same_turn(turn: Record, old: Record) -> bool:
    return old.origin == "turn" and old.session == turn.session and old.position is not None
