"""A write, with all that has to follow from it."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from textmemory.filters.tree import Field, Test, all_of
from textmemory.lineage import Lineage
from textmemory.scope import Scope
from textmemory.stores.base import Model
from textmemory.stores.collection import Transaction
from textmemory.write.evict import evict
from textmemory.write.reconcile import Reconciler

logger = logging.getLogger("textmemory")

T = TypeVar("T")

_DRAFTS = 2


@contextmanager
def writing(
    scope: Scope, model: Model | None = None, *, adds: bool = False, compares: bool = False
) -> Iterator[Lineage]:
    """One transaction. Facts whose links were undone are compared again and, if it `adds` records, room is made.

    If it is known to compare facts, what that needs is loaded before the lock is taken.
    """
    if compares or (adds and scope.options.max_records is not None):
        by_age = Test(Field("created_at" if scope.options.eviction == "least_recalled" else "at"), "exists")
        scope.store.prepare(scope.collection, all_of(by_age, Test(Field("category"), "exists")))
    with scope.transaction(model) as transaction:
        yield (lineage := Lineage(transaction))
        Reconciler(scope, lineage).settle_again()
        evicted = evict(scope, lineage) if adds else []
    if evicted and scope.options.on_evict:
        try:
            scope.options.on_evict(evicted)
        except Exception:  # raising would report a write as failed that has happened
            logger.exception("on_evict failed.")


def write(scope: Scope, model: Model | None, work: Callable[[Lineage], T], *, compares: bool) -> T:
    """One transaction that adds records. Comparing facts is slow, so it is done on a draft, with no lock held.

    If the collection changes meanwhile, the work is done again, and in the end under the lock.
    """
    for _ in range(_DRAFTS if compares else 0):
        with scope.store.lock(scope.collection) as next_sequence:
            draft = Lineage(Transaction(scope.store, scope.collection, next_sequence))
        try:
            result = work(draft)
            Reconciler(scope, draft).settle_again()
        except KeyError:  # a record has gone since it was read
            continue
        with writing(scope, model, adds=True) as lineage:
            if lineage.records.take_over(draft.records):
                return result
    with writing(scope, model, adds=True, compares=compares) as lineage:
        return work(lineage)
