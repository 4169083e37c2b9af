"""One field of every record, laid out so that a filter on it costs an array operation."""

import sys
from collections.abc import Hashable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np

from textmemory.filters.tree import MISSING, ORDERINGS, Field, Test, canonical
from textmemory.index.arrays import Growing, Mask
from textmemory.records import Record

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_NEVER = np.iinfo(np.int64).min


def microseconds(when: datetime) -> int:
    return (when - _EPOCH) // _MICROSECOND


class Column:
    """Each row's value as a code into the list of distinct values. Code 0 is a missing value."""

    def __init__(self, field: Field) -> None:
        self._field = field
        self._codes = Growing(np.int32)
        self._distinct: list[Any] = [MISSING]
        self._code_of: dict[Hashable, int] = {MISSING: 0}
        self._value_bytes = 0

    def __len__(self) -> int:
        return len(self._codes.values)

    @property
    def nbytes(self) -> int:
        return self._codes.nbytes + self._value_bytes

    def extend(self, records: Sequence[Record | None]) -> None:
        self._codes.extend([self._encode(self._field.read(record)) if record else 0 for record in records])

    def mask(self, test: Test) -> Mask | bool:
        """The rows that pass, or one answer for all of them."""
        if test.operator == "exists":
            return len(self._distinct) > 1 and self._codes.values != 0
        if test.operator == "in":
            passing = [self._code_of[value] for value in test.operand if value in self._code_of]
        else:
            passing = [code for code, value in enumerate(self._distinct) if test.accepts(value)]
        if len(passing) <= 1:
            return bool(passing) and self._codes.values == passing[0]
        table = np.zeros(len(self._distinct), bool)
        table[passing] = True
        return table.take(self._codes.values)

    def _encode(self, value: Any) -> int:
        code = self._code_of.setdefault(value if isinstance(value, str) else canonical(value), len(self._distinct))
        if code == len(self._distinct):
            self._distinct.append(value)
            self._value_bytes += 100 + sys.getsizeof(value)
        return code


class TimeColumn:
    """Each row's time in microseconds."""

    def __init__(self, field: Field) -> None:
        self._field = field
        self.times = Growing(np.int64)
        self._has_times = False

    def __len__(self) -> int:
        return len(self.times.values)

    @property
    def nbytes(self) -> int:
        return self.times.nbytes

    def extend(self, records: Sequence[Record | None]) -> None:
        values = [getattr(record, self._field.name, None) for record in records]
        self._has_times = self._has_times or any(values)
        self.times.extend([microseconds(value) if value else _NEVER for value in values])

    def mask(self, test: Test) -> Mask | bool:
        if not self._has_times or test.operator == "contains":
            return False
        times = self.times.values
        if test.operator == "in":
            return np.isin(times, [microseconds(when) for when in test.operand])
        passing: Mask = times != _NEVER
        if test.operator != "exists":
            passing &= ORDERINGS[test.operator](times, microseconds(test.operand))
        return passing
