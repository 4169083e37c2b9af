"""When things happen."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, time, timedelta
from itertools import islice

from textmemory.filters.tree import EVERYTHING, Field, Filter, Test, all_of, among
from textmemory.read.search import searchable
from textmemory.records import Record
from textmemory.records.origins import Can, can, origins_that
from textmemory.scope import Scope
from textmemory.text.dates import Span

_PLANS_LAST = timedelta(60)  # for one that names no date
_DATED_ON_READING = 200  # records
_MOST_SPANS = 6


def dated(scope: Scope, records: Sequence[Record]) -> list[Record]:
    """The records, with `happens_at` and `happens_until` on each fact or note that names a date."""
    undated = [record for record in records if record.happens_at is None and can(record, Can.RECONCILE)]
    found = dict(zip(map(id, undated), scope.options.understanding.happenings(undated), strict=True))
    return [
        record.model_copy(update={"happens_at": when[0], "happens_until": when[1]})
        if (when := found.get(id(record)))
        else record
        for record in records
    ]


class Agenda:
    """A collection's current facts and notes, by when they happen."""

    def __init__(self, scope: Scope, where: Filter) -> None:
        self._scope = scope
        self._where = searchable(all_of(among("origin", origins_that(Can.RECONCILE)), where))
        # Format 1 stored no dates, so its latest records are dated as they are read.
        latest = scope.records.select(self._where, limit=_DATED_ON_READING, newest_first=True)
        self._unstored = dated(scope, [record for record in latest if record.happens_at is None])

    def ahead(self, at: datetime, until: datetime | None = None, *, most: int | None = None) -> list[Record]:
        """What has not ended, soonest first. What was told on its own day counts only as a plan."""
        found = [
            (each.happens_at, each.sequence, each)
            for each in self._between(at, until, most)
            if each.happens_at and (each.happens_at > each.at or each.category in ("plan", None))
        ]
        return [record for *_, record in sorted(found, key=lambda each: each[:2])]

    def on(self, days: Sequence[Span], *, most: int) -> list[Record]:
        """What happens on any of the days, by its speaker's clock, the most exactly dated first."""
        found = {
            each.id: (each.happens_until.date() - each.happens_at.date(), each.happens_at, each.sequence, each)
            for first, last in days[:_MOST_SPANS]
            # In UTC, a day ends at 10:00 in the furthest east, and at 12:00 of the next in the furthest west.
            for each in self._between(_in_utc(first, time(9)), _in_utc(last, time(23)) + timedelta(hours=13), most)
            if each.happens_at and each.happens_until
            if each.happens_at.date() <= last and each.happens_until.date() >= first
        }
        return [record for *_, record in sorted(found.values(), key=lambda each: each[:3])]

    def undated_plans(self, at: datetime) -> list[Record]:
        recent = Test(Field("at"), "gt", at - _PLANS_LAST)
        where = all_of(self._where, among("category", ["plan"]), among("happens_at", [None]), recent)
        plans = dated(self._scope, list(self._scope.records.earliest(where, "at")))
        return [plan for plan in reversed(plans) if not plan.happens_at]

    def _between(self, start: datetime, end: datetime | None, most: int | None) -> list[Record]:
        starts = Test(Field("happens_at"), "lte", end) if end else EVERYTHING
        then = all_of(Test(Field("happens_until"), "gte", start), starts)
        stored = islice(self._scope.records.earliest(all_of(self._where, then), "happens_at"), most)
        return [*stored, *filter(then.matches, self._unstored)]


def _in_utc(day: date, clock: time) -> datetime:
    return datetime.combine(min(day, date(9999, 1, 1)), clock, UTC)
