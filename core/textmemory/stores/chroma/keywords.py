"""Chroma ranks by no keywords, so a collection's records are indexed in RAM, without their vectors."""

import numpy as np
from more_itertools import chunked

from textmemory.index.catalog import Catalog
from textmemory.records import Record, codec
from textmemory.stores.chroma.table import ChromaTable
from textmemory.stores.points.fields import condition

_BYTES_PER_RECORD = 1800  # beyond its text


class Keywords:
    def __init__(self) -> None:
        records: list[Record] = []
        self.records = records
        self.catalog = Catalog(1, lambda keys: [records[key] for key in keys])
        self._held: dict[str, tuple[str, int]] = {}  # each point's revision and row
        self._record_bytes = 0

    @property
    def nbytes(self) -> int:
        return self.catalog.nbytes + self._record_bytes

    @property
    def needs_rebuilding(self) -> bool:
        return self.catalog.struck > max(len(self.catalog) // 3, 64)

    def catch_up(self, table: ChromaTable, collection: str) -> "Keywords":
        """Fetch the records that have changed, whoever changed them."""
        revisions = table.revisions(condition(collection))
        if gone := [id for id, (revision, _) in self._held.items() if revisions.get(id) != revision]:
            self.catalog.strike([self._held.pop(id)[1] for id in gone])
        for ids in chunked([id for id in revisions if id not in self._held], 1000):
            rows, start = table.fetch(ids), len(self.records)
            self.records += [codec.decode(row.body) for row in rows]
            self._held |= {row.id: (revisions[row.id], key) for key, row in enumerate(rows, start)}
            self._record_bytes += sum(_BYTES_PER_RECORD + 2 * len(row.body) for row in rows)
            keys = range(start, len(self.records))
            self.catalog.extend(keys, self.records[start:], [0] * len(keys), np.empty((0, 1), np.float32))
        return self
