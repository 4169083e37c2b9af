"""A write, with all that has to follow from it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from textmemory.filters.tree import Field, Test, all_of
from textmemory.lineage import Lineage
from textmemory.scope import Scope
from textmemory.stores.base import Model
from textmemory.write.evict import evict
from textmemory.write.reconcile import Reconciler

logger = logging.getLogger("textmemory")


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
