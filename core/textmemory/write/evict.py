"""Keeping a collection within `max_records` and `max_turns`."""

from collections.abc import Iterator
from datetime import datetime
from heapq import heappop, heappush
from itertools import chain, islice

from textmemory.filters.tree import Filter, all_of, among, current
from textmemory.lineage import Lineage
from textmemory.records import Record
from textmemory.records.origins import Can, origins_that
from textmemory.scope import Scope, now
from textmemory.stores.collection import Transaction
from textmemory.stores.marks import CLOSED, FAILED_TRIES, RECALLED_AT, Closed


def evict(scope: Scope, lineage: Lineage) -> list[Record]:
    records, turns = _surplus_records(scope, lineage.records), _surplus_turns(scope, lineage.records)
    lineage.erase([*lineage.versions(records), *turns])
    for turn in turns:  # if it were observed again, an old message would pass for the latest word
        lineage.records.mark(CLOSED, turn.id, Closed.OBSERVED)
    return [*records, *turns]


def save_recall_times(scope: Scope, records: Transaction) -> None:
    times = scope.recalled.pop(scope.collection, {})
    for id in records.get(list(times)):
        records.mark(RECALLED_AT, id, times[id])


def _surplus_records(scope: Scope, records: Transaction) -> list[Record]:
    most, policy = scope.options.max_records, scope.options.eviction
    counted = all_of(current(now()), among("origin", origins_that(Can.STAND)))
    if most is None or (surplus := records.count(counted) - most) <= 0:
        return []
    save_recall_times(scope, records)
    tiers = [["low"], ["medium"], ["high"]] if policy == "importance" else [["low", "medium"], ["high"]]
    in_order = (
        _least_recalled(records, where) if policy == "least_recalled" else records.earliest(where, "at")
        for where in (all_of(counted, among("importance", tier)) for tier in tiers)
    )
    return list(islice(chain.from_iterable(in_order), surplus))


def _least_recalled(records: Transaction, where: Filter) -> Iterator[Record]:
    """One that was never recalled counts from when it was made, and none was recalled before it was made."""
    waiting: list[tuple[datetime, int, str, Record]] = []
    made = records.earliest(where, "created_at")
    while page := list(islice(made, 16 + len(waiting))):
        recalled = records.marks(RECALLED_AT, [record.id for record in page])
        for record in page:
            heappush(waiting, (recalled.get(record.id, record.created_at), record.sequence, record.id, record))
        while waiting and waiting[0][:2] <= (page[-1].created_at, page[-1].sequence):
            yield heappop(waiting)[-1]
    yield from (record for *_, record in sorted(waiting))


def _surplus_turns(scope: Scope, records: Transaction) -> list[Record]:
    """The first to have been stored. One that has yet to be tried for facts stays until it has been."""
    most, turns = scope.options.max_turns, among("origin", ["turn"])
    if most is None or (surplus := records.count(turns) - most) <= 0:
        return []
    oldest = records.select(turns, limit=surplus)
    tries = records.marks(FAILED_TRIES, [turn.id for turn in oldest])
    return [turn for turn in oldest if tries.get(turn.id) != 0]
