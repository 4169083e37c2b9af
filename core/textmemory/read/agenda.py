"""Dating facts and notes, and finding them by when they happen."""

from collections.abc import Sequence
from datetime import MAXYEAR, MINYEAR, UTC, date, datetime, time, timedelta, tzinfo
from itertools import islice
from operator import attrgetter

from textmemory.filters.tree import EVERYTHING, Field, Filter, Test, all_of, among
from textmemory.language.recurrence import recurrence
from textmemory.language.timing import LAST_MOMENT, happening, zone_of
from textmemory.read.search import searchable
from textmemory.records import Record
from textmemory.records.origins import Can, can, origins_that
from textmemory.scope import Scope
from textmemory.text.dates import Span

_UNDATED_PLAN_LASTS = timedelta(60)
_MOST_SPANS = 6
_NO_END = datetime(9999, 1, 1, tzinfo=UTC)  # for what comes round, so that a search by date always finds it


def dated(record: Record, zone: tzinfo | None) -> Record:
    """With `happens_at` and `happens_until`, if it is a fact or a note that names a date."""
    if record.happens_at is not None or not can(record, Can.RECONCILE) or _is_out_of_range(record.at):
        return record
    if recurrence(record):
        return next_time(record, record.at, zone).model_copy(update={"happens_until": _NO_END})
    when = happening(record, zone)
    return record.model_copy(update={"happens_at": when[0], "happens_until": when[1]}) if when else record


def next_time(record: Record, at: datetime, zone: tzinfo | None) -> Record:
    """A recurring record, dated to its first occurrence that has not ended by `at`. Any other is given as it is."""
    if _is_out_of_range(at) or _is_out_of_range(record.at):
        return record
    if not can(record, Can.RECONCILE) or (rule := recurrence(record)) is None:
        return record
    zone = zone_of(record, zone)
    today = datetime.combine(at.astimezone(zone), time())
    start = rule.replace(dtstart=datetime.combine(today, rule[0].time())).after(today, inc=True)
    if start is None:
        return record
    when = {"happens_at": start.replace(tzinfo=zone), "happens_until": datetime.combine(start, LAST_MOMENT, zone)}
    return record.model_copy(update=when)


class Agenda:
    """A collection's current facts and notes, by when they happen. `zone` is that of whoever asks."""

    def __init__(self, scope: Scope, where: Filter, zone: tzinfo | None) -> None:
        self._scope, self._zone = scope, zone
        self._where = searchable(all_of(among("origin", origins_that(Can.RECONCILE)), where))

    def ahead(self, at: datetime, until: datetime | None = None, *, most: int | None = None) -> list[Record]:
        """What has not ended, soonest first. What was told once it had begun counts only as a plan, or if it recurs."""
        found = [
            each
            for each in self._between(at, until, most)
            if each.happens_at and (each.happens_at > each.at or each.category in ("plan", None) or recurrence(each))
        ]
        return sorted(found, key=attrgetter("happens_at", "sequence"))

    def on(self, days: Sequence[Span], *, most: int) -> list[Record]:
        """What happens on any of the days, by its speaker's clock."""
        found = {
            each.id: each
            for first, last in days[:_MOST_SPANS]
            # In UTC, a day ends at 10:00 in the furthest east, and at 12:00 of the next in the furthest west.
            for each in self._between(_in_utc(first, time(9)), _in_utc(last, time(23)) + timedelta(hours=13), most)
            if each.happens_at and each.happens_until
            if each.happens_at.date() <= last and each.happens_until.date() >= first
        }
        return list(found.values())

    def undated_plans(self, at: datetime) -> list[Record]:
        recent = Test(Field("at"), "gt", at if _is_out_of_range(at) else at - _UNDATED_PLAN_LASTS)
        where = all_of(self._where, among("category", ["plan"]), among("happens_at", [None]), recent)
        return self._scope.records.select(where)

    def _between(self, start: datetime, end: datetime | None, most: int | None) -> list[Record]:
        starts = Test(Field("happens_at"), "lte", end) if end else EVERYTHING
        then = all_of(Test(Field("happens_until"), "gte", start), starts)
        stored = islice(self._scope.records.earliest(all_of(self._where, then), "happens_at"), most)
        return list(filter(then.matches, (next_time(each, start, self._zone) for each in stored)))


def _is_out_of_range(time: datetime) -> bool:
    """Whether it is in the calendar's first or last year, where adding days or changing zones may overflow."""
    return time.year in (MINYEAR, MAXYEAR)


def _in_utc(day: date, clock: time) -> datetime:
    return datetime.combine(min(max(day, date(1, 2, 1)), date(9999, 1, 1)), clock, UTC)
