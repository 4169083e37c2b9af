"""Turns that stated a fact which has since been replaced."""

from collections.abc import Iterable

from textmemory.records import Record
from textmemory.scope import Scope


def replaced_facts(scope: Scope, records: Iterable[Record]) -> dict[str, str]:
    """For each outdated turn among the records, the id of its fact that was replaced."""
    ids = [record.id for record in records if record.origin == "turn"]
    return scope.store.marks(scope.collection, "outdated", ids) if ids else {}


def latest_version(scope: Scope, id: str) -> Record | None:
    passed = set()
    while id not in passed and (record := scope.store.get(scope.collection, [id]).get(id)):
        if record.replaced_by is None:
            return record
        passed.add(id)
        id = record.replaced_by
    return None
