"""Everything that one collection is searched by."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Protocol, TypeVar

import numpy as np

from textmemory.filters.parse import TIME_FIELDS
from textmemory.filters.tree import And, Field, Filter, Not, Or, Predicate, Test, relax
from textmemory.index.arrays import Growing, Mask, Rows, Scores, largest
from textmemory.index.columns import Column, TimeColumn
from textmemory.index.features import RecordFeatures
from textmemory.index.flat import FlatIndex
from textmemory.records import Record
from textmemory.support.vectors import Vectors

_PAGE = 2000
_MOST_COLUMNS = 24
_ALWAYS_LOADED = tuple(map(Field, ("origin", "replaced_by", "expires_at", "importance", "speaker", "at")))
_TOO_BIG_FOR_A_COLUMN = ("id", "text", "description")


class _View(Protocol):
    def __len__(self) -> int: ...
    def extend(self, records: Sequence[Record | None]) -> None: ...


V = TypeVar("V", bound=_View)


class Catalog:
    """Rows are only added or struck out. Each has a key, by which `fetch` gets its record; keys ascend.

    RecordFeatures and most columns are built when first needed. The owner keeps other threads out.
    """

    def __init__(self, dimensions: int, fetch: Callable[[list[int]], Sequence[Record | None]]) -> None:
        self._fetch = fetch
        self.flat = FlatIndex(dimensions)
        self.keys = Growing(np.int64)
        self.sequences = Growing(np.int64)
        self.struck = 0
        self._alive = Growing(bool)
        self._columns = {field: _new_column(field) for field in _ALWAYS_LOADED}
        self._features = RecordFeatures()

    def __len__(self) -> int:
        return len(self.keys.values)

    @property
    def nbytes(self) -> int:
        arrays = (self.flat, self.keys, self.sequences, self._alive, self._features, *self._columns.values())
        return 4000 + sum(part.nbytes for part in arrays)

    def extend(
        self,
        keys: Sequence[int],
        records: Sequence[Record],
        counts: Sequence[int],
        vectors: Vectors,
        *,
        words: bool = False,
    ) -> None:
        """Add records, each with the next `count` rows of `vectors`. `words` indexes those now, to save a fetch."""
        if words and len(self._features) == len(self):
            self._features.extend(records)
        for field in _ALWAYS_LOADED:
            self._columns[field].extend(records)
        self.flat.extend(counts, vectors)
        self.keys.extend(keys)
        self.sequences.extend([record.sequence for record in records])
        self._alive.extend([True] * len(keys))

    def strike(self, keys: Sequence[int]) -> None:
        rows = np.searchsorted(self.keys.values, keys)
        known = rows < len(self)
        rows = rows[known][self.keys.values[rows[known]] == np.asarray(keys)[known]]
        self.struck += int(np.count_nonzero(self._alive.values[rows]))
        self._alive.values[rows] = False

    def features(self) -> RecordFeatures:
        return self._caught_up(self._features)

    def records(self, rows: Rows) -> Sequence[Record | None]:
        """The rows' records, with None for any that is gone. It is safe to call while the catalog changes."""
        return self._fetch(self.keys.values[rows].tolist())

    def nearest(self, query: Vectors, k: int, allowed: Mask | None, *, exact: bool = False) -> tuple[Rows, Scores]:
        return self._ranked(*self.flat.top(query, k, allowed, exact=exact), k)

    def matching(self, query: Sequence[str], k: int, where: Filter) -> tuple[Rows, Scores]:
        scores = self.features().keywords.match(query, self.alive).scores
        return self.best(scores, k, self.allowed(where))

    def best(self, scores: Scores, k: int, allowed: Mask | None, *, newest_first: bool = False) -> tuple[Rows, Scores]:
        """The k allowed rows that score most, and above 0. Equals go by sequence, as in every store."""
        rows = np.flatnonzero(scores if allowed is None else scores * allowed)
        if len(rows) > k:
            rows = rows[scores[rows] >= scores[rows[largest(scores[rows], k)]].min()]
        return self._ranked(rows, scores[rows], k, newest_first)

    @property
    def alive(self) -> Mask | None:
        """The rows that are not struck out, or None for all of them."""
        return self._alive.values if self.struck else None

    def allowed(self, where: Filter) -> Mask | None:
        """The live rows that may match the filter, or None for all of them."""
        mask = self._mask(where, unknown=True)
        if isinstance(mask, bool):
            return self.alive if mask else np.zeros(len(self), bool)
        mask = mask & self._alive.values if self.struck else mask
        return None if mask.all() else mask

    @staticmethod
    def always_knows(where: Filter) -> bool:
        """Whether `rows` is exact for the filter, and has nothing more to load."""
        return relax(where, lambda test: test.field in _ALWAYS_LOADED) == where

    def rows(self, where: Filter) -> Rows:
        allowed = self.allowed(where)
        return np.arange(len(self)) if allowed is None else np.flatnonzero(allowed)

    def earliest(self, where: Filter, field: Field, k: int) -> Rows:
        """The first k rows that may match, by one of their times and then by sequence."""
        rows, column = self.rows(where), self._column(field)
        assert isinstance(column, TimeColumn)
        for values in (column.times.values, self.sequences.values):
            if len(rows) > k:  # keep those that can still be among the first
                last = np.partition(values[rows], k - 1)[k - 1]
                rows = rows[values[rows] <= last]
                if values[rows].min() < last:
                    break
        return rows[np.lexsort((self.sequences.values[rows], column.times.values[rows]))[:k]]

    def _ranked(self, rows: Rows, scores: Scores, k: int, newest_first: bool = False) -> tuple[Rows, Scores]:
        order = np.lexsort((self.sequences.values[rows] * (-1 if newest_first else 1), -scores))[:k]
        return rows[order], scores[order]

    def _mask(self, where: Filter, *, unknown: bool) -> Mask | bool:
        match where:
            case Test() if where.field.name not in _TOO_BIG_FOR_A_COLUMN:
                return self._column(where.field).mask(where)
            case Test() | Predicate():
                return unknown
            case Not(part):
                mask = self._mask(part, unknown=not unknown)
                return not mask if isinstance(mask, bool) else ~mask
            case And(parts) | Or(parts):
                neutral = isinstance(where, And)
                masks = [mask for part in parts if (mask := self._mask(part, unknown=unknown)) is not neutral]
                if not masks or any(isinstance(mask, bool) for mask in masks):
                    return not neutral if masks else neutral
                return reduce(np.logical_and if neutral else np.logical_or, masks)

    def _column(self, field: Field) -> Column | TimeColumn:
        if field not in self._columns:
            if len(self._columns) >= _MOST_COLUMNS:
                del self._columns[list(self._columns)[len(_ALWAYS_LOADED)]]
            self._columns[field] = _new_column(field)
        return self._caught_up(self._columns[field])

    def _caught_up(self, view: V) -> V:
        while len(view) < len(self):
            view.extend(self._fetch(self.keys.values[len(view) : len(view) + _PAGE].tolist()))
        return view


def _new_column(field: Field) -> Column | TimeColumn:
    return TimeColumn(field) if field.name in TIME_FIELDS else Column(field)
