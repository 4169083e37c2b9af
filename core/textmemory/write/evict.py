"""Keeping a collection within `max_records` and `max_turns`."""

from datetime import datetime
from typing import get_args

from textmemory.filters.tree import all_of, among, current
from textmemory.lineage import Lineage
from textmemory.records import Importance, Record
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
    recalled = records.marks(RECALLED_AT) if policy == "least_recalled" else {}

    def worth(record: Record) -> tuple[int, datetime, int]:
        rank = get_args(Importance).index(record.importance) if policy == "importance" else record.importance == "high"
        used = recalled.get(record.id, record.created_at) if policy == "least_recalled" else record.at
        return rank, used, record.sequence

    return sorted(records.scan(counted), key=worth)[:surplus]


def _surplus_turns(scope: Scope, records: Transaction) -> list[Record]:
    """The first to have been stored. One that has yet to be tried for facts stays until it has been."""
    most, turns = scope.options.max_turns, among("origin", ["turn"])
    if most is None or (surplus := records.count(turns) - most) <= 0:
        return []
    oldest = records.select(turns, limit=surplus)
    tries = records.marks(FAILED_TRIES, [turn.id for turn in oldest])
    return [turn for turn in oldest if tries.get(turn.id) != 0]
