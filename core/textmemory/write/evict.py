"""Keeping a collection within `max_records` and `max_turns`. Unlike forgetting, eviction follows no links."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import get_args

from textmemory.filters.tree import all_of, among, current
from textmemory.records import Importance, Record
from textmemory.scope import Scope, now
from textmemory.stores.base import Change, Model
from textmemory.write.versions import with_versions

logger = logging.getLogger("textmemory")


@contextmanager
def bounded_change(scope: Scope, model: Model | None) -> Iterator[Change]:
    """A write that may add records, and the eviction that makes room for them."""
    options = scope.options
    if options.max_records is None and options.max_turns is None:
        with scope.change(model) as change:
            yield change
        return
    with scope.store.atomic():
        with scope.change(model) as change:
            yield change
        save_recall_times(scope)
        evicted = _evict(scope)
    if evicted and options.on_evict:
        try:
            options.on_evict(evicted)
        except Exception:  # raising would report a write as failed that has happened
            logger.exception("on_evict failed.")


def save_recall_times(scope: Scope) -> None:
    if times := scope.recalled.pop(scope.collection, None):
        with scope.change() as change:
            for id in scope.store.get(scope.collection, list(times)):
                change.marks["recalled", id] = times[id].isoformat()


def _evict(scope: Scope) -> list[Record]:
    with scope.change() as change:
        evicted = [*_surplus_records(scope), *_surplus_turns(scope)]
        change.erase(record.id for record in with_versions(scope, evicted))
        # If it were observed again, an old message would pass for the latest word.
        change.marks.update(
            {("closed", record.id): "already observed" for record in evicted if record.origin == "turn"}
        )
    return evicted


def _surplus_records(scope: Scope) -> list[Record]:
    store, most, policy = scope.store, scope.options.max_records, scope.options.eviction
    counted = all_of(current(now()), among("origin", ["note", "fact", "summary"]))
    if most is None or (surplus := store.count(scope.collection, counted) - most) <= 0:
        return []
    recalled = store.marks(scope.collection, "recalled") if policy == "least_recalled" else {}

    def worth(record: Record) -> tuple[int, datetime, int]:
        rank = get_args(Importance).index(record.importance) if policy == "importance" else record.importance == "high"
        if record.id in recalled:
            return rank, datetime.fromisoformat(recalled[record.id]), record.sequence
        return rank, record.created_at if policy == "least_recalled" else record.at, record.sequence

    return sorted(store.select(scope.collection, counted), key=worth)[:surplus]


def _surplus_turns(scope: Scope) -> list[Record]:
    """The first to have been stored. One that is waiting for extraction stays until that is done."""
    store, most, turns = scope.store, scope.options.max_turns, among("origin", ["turn"])
    if most is None or (surplus := store.count(scope.collection, turns) - most) <= 0:
        return []
    oldest = store.select(scope.collection, turns, limit=surplus)
    pending = store.marks(scope.collection, "pending", [turn.id for turn in oldest])
    return [turn for turn in oldest if pending.get(turn.id) != "0"]
