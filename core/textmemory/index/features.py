"""What recall needs to know of each record, besides its vectors."""

from collections.abc import Sequence

from textmemory.index.arrays import Growing
from textmemory.index.keywords import KeywordIndex
from textmemory.index.pool import FEATURES, SESSION
from textmemory.language.traits import traits
from textmemory.records import Record
from textmemory.records.bookkeeping import is_quote
from textmemory.support.pacing import paced
from textmemory.text.terms import terms_of_each

_BYTES_PER_KEY = 120


class RecordFeatures:
    def __init__(self) -> None:
        self.keywords = KeywordIndex()
        self.table = Growing(FEATURES)
        self.speakers: dict[str, int] = {}
        self.turn_at: dict[int, int] = {}
        """The row of the turn with each key."""
        self._sessions: dict[str | None, int] = {}

    def __len__(self) -> int:
        return len(self.table.values)

    @property
    def nbytes(self) -> int:
        keys = len(self.speakers) + len(self.turn_at) + len(self._sessions)
        return self.keywords.nbytes + self.table.nbytes + _BYTES_PER_KEY * keys

    def extend(self, records: Sequence[Record | None]) -> None:
        # A quote's words are counted in its turn already.
        counted = [record is not None and not is_quote(record) for record in records]
        texts = [record.text if record else "" for record in records]
        self.keywords.extend(terms_of_each(paced(texts)), counted)
        self.table.extend([self._features(row, record) for row, record in enumerate(paced(records), len(self))])

    def _features(self, row: int, record: Record | None) -> tuple[int, ...]:
        turn_key = -(row + 1) * SESSION
        if record is None:
            return turn_key, 0, 0, 0, 0, False, False, False
        is_turn = record.origin == "turn"
        if record.position is not None:
            turn_key = self._sessions.setdefault(record.session, len(self._sessions)) * SESSION + record.position
            if is_turn:
                self.turn_at[turn_key] = row
        speaker = self.speakers.setdefault(record.speaker, len(self.speakers) + 1) if record.speaker else 0
        kinds = is_turn, record.role == "assistant", is_quote(record)
        return turn_key, record.at.toordinal(), speaker, hash(record.text), traits(record.text), *kinds
