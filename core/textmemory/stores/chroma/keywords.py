"""Chroma ranks by no keywords, so a collection's records are indexed in RAM, without their vectors."""

from collections.abc import Sequence

import numpy as np

from textmemory.filters.tree import Filter
from textmemory.index.catalog import Catalog
from textmemory.index.keywords import CorpusStats
from textmemory.records import Record, codec
from textmemory.stores.base import Match
from textmemory.stores.chroma.table import ChromaTable
from textmemory.stores.points.fields import condition
from textmemory.stores.points.table import batches

_BYTES_PER_RECORD = 1800  # beyond its text


class Keywords:
    def __init__(self) -> None:
        records: list[Record] = []
        self._records = records
        self._catalog = Catalog(1, lambda keys: [records[key] for key in keys])
        self._held: dict[str, tuple[str, int]] = {}  # each point's revision and row
        self._record_bytes = 0

    @property
    def nbytes(self) -> int:
        return self._catalog.nbytes + self._record_bytes

    @property
    def is_worn(self) -> bool:
        return self._catalog.struck > max(len(self._catalog) // 3, 64)

    def catch_up(self, table: ChromaTable, collection: str) -> "Keywords":
        """Fetch the records that have changed, whoever changed them."""
        revisions = table.revisions(condition(collection))
        if gone := [id for id, (revision, _) in self._held.items() if revisions.get(id) != revision]:
            self._catalog.strike([self._held.pop(id)[1] for id in gone])
        for ids in batches([id for id in revisions if id not in self._held], 1000):
            rows, start = table.fetch(ids), len(self._records)
            self._records += [codec.decode(row.body) for row in rows]
            self._held |= {row.id: (revisions[row.id], key) for key, row in enumerate(rows, start)}
            self._record_bytes += sum(_BYTES_PER_RECORD + 2 * len(row.body) for row in rows)
            keys = range(start, len(self._records))
            self._catalog.extend(keys, self._records[start:], [0] * len(keys), np.empty((0, 1), np.float32))
        return self

    def matching(self, terms: Sequence[str], k: int, where: Filter) -> list[Match]:
        rows, scores = self._catalog.matching(terms, k, where)
        # Copies, as callers may change the `metadata` of what they are given.
        records = (self._records[row].model_copy(deep=True) for row in rows.tolist())
        return list(map(Match, records, scores.tolist()))

    def speakers(self) -> tuple[str, ...]:
        return tuple(self._catalog.features().speakers)

    def corpus_stats(self, terms: Sequence[str]) -> CorpusStats:
        features, alive = self._catalog.features(), self._catalog.alive
        counted = ~features.table.values["quote"] if alive is None else ~features.table.values["quote"] & alive
        size = int(np.count_nonzero(counted))
        holders = {term: len(features.keywords.holders(term, counted)[0]) for term in terms}
        return CorpusStats(size, float(features.keywords.lengths.values[counted].sum()) / max(size, 1), holders)
