"""When things happen."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from textmemory.filters.tree import Filter, all_of, among
from textmemory.read.search import searchable
from textmemory.records import Record
from textmemory.records.origins import Can, can, origins_that
from textmemory.scope import Scope
from textmemory.text.dates import Span

_PLANS_LAST = timedelta(60)  # for one that names no date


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
    """A collection's current facts and notes, by when they happen. Those from format 1 are dated as they are read."""

    def __init__(self, scope: Scope, where: Filter) -> None:
        where = searchable(all_of(among("origin", origins_that(Can.RECONCILE)), where))
        self._records = dated(scope, scope.records.select(where))

    def ahead(self, at: datetime, until: datetime | None = None) -> list[Record]:
        """What has not ended, soonest first. What was told on its own day counts only as a plan."""
        found = [
            (each.happens_at, each.sequence, each)
            for each in self._records
            if each.happens_at and each.happens_until and each.happens_until >= at
            if until is None or each.happens_at <= until
            if each.happens_at > each.at or each.category in ("plan", None)
        ]
        return [record for *_, record in sorted(found, key=lambda each: each[:2])]

    def on(self, days: Sequence[Span]) -> list[Record]:
        """What happens on any of the days, the most exactly dated first."""
        found = [
            (each.happens_until.date() - each.happens_at.date(), each.happens_at, each.sequence, each)
            for each in self._records
            if each.happens_at and each.happens_until
            if any(each.happens_at.date() <= last and each.happens_until.date() >= first for first, last in days)
        ]
        return [record for *_, record in sorted(found, key=lambda each: each[:3])]

    def undated_plans(self, at: datetime) -> list[Record]:
        plans = (each for each in self._records if each.category == "plan" and not each.happens_at)
        return sorted((plan for plan in plans if at - plan.at < _PLANS_LAST), key=lambda plan: plan.at, reverse=True)
