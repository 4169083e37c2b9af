"""The versions of a fact, which are linked by `replaced_by`."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from textmemory.errors import InvalidInputError
from textmemory.filters.tree import Field, Test
from textmemory.language.changes import topics
from textmemory.records import Record
from textmemory.scope import Scope, now
from textmemory.stores.base import Change
from textmemory.support import checks

REPLACED = Test(Field("replaced_by"), "exists")


def history(scope: Scope, id: str) -> list[Record]:
    versions = with_versions(scope, list(scope.store.get(scope.collection, [id]).values()))
    return sorted(versions, key=lambda record: (record.at, record.replaced_by is None, record.sequence))


def with_versions(scope: Scope, records: Sequence[Record]) -> list[Record]:
    """The records, with all that they replaced or were replaced by, however indirectly."""
    found = {record.id: record for record in records}
    if all(record.origin in ("turn", "document", "item") for record in records):
        return list(found.values())
    links = defaultdict(list)
    for record in scope.store.select(scope.collection, REPLACED):
        links[record.id].append(record.replaced_by or "")
        links[record.replaced_by or ""].append(record.id)
    reached, waiting = set(found), list(found)
    while waiting:
        new = [id for id in links.get(waiting.pop(), ()) if id not in reached]
        reached.update(new)
        waiting += new
    found |= scope.store.get(scope.collection, reached - found.keys())
    return list(found.values())


def restore(scope: Scope, record: Record) -> list[Record]:
    """Undo what replaced a record or, for a current one, what it replaced."""
    with scope.change() as change:
        replaced = {old.id: old for old in scope.store.select(scope.collection, REPLACED)}
        successor = replaced[record.id].replaced_by if record.id in replaced else record.id
        revived = [old for old in replaced.values() if old.replaced_by == successor]
        if record.id in replaced:
            merged = was_merged(replaced[record.id])
            revived = [old for old in revived if old.id == record.id or (merged and was_merged(old))]
        if not revived:
            raise InvalidInputError(
                f"{checks.brief(record.id)} is current and replaced nothing, so nothing was undone."
            )
        # A merged record only repeats its parts, so it goes when they return, unless it has a history of its own.
        heirs = [old for old in replaced.values() if old.replaced_by == successor and old not in revived]
        if successor and successor not in replaced and not heirs and all(map(was_merged, revived)):
            change.erase([successor])
        for old, vectors in scope.store.entries(scope.collection, [old.id for old in revived]).values():
            extra = {key: value for key, value in old.extra.items() if key != "merged"}
            change.put(old.model_copy(update={"replaced_by": None, "extra": extra, "updated_at": now()}), vectors)
        remark_outdated(change, revived, [old for old in replaced.values() if old.id not in change.entries])
    return [change.entries[old.id].record for old in revived]


def topics_of(text: str) -> dict[str, list[str]]:
    """For a fact's `extra`: the attributes that it speaks of, by which a later change finds it."""
    found = list(topics(text))
    return {"topics": found} if found else {}


def was_merged(record: Record) -> bool:
    """Whether it gave way to a record that says the same, rather than to a change."""
    return "merged" in record.extra


def remark_outdated(change: Change, revived: Iterable[Record], still_replaced: Iterable[Record]) -> None:
    """The turns behind facts that are current again are no longer outdated, unless another of their facts is."""
    outdated = {turn: fact.id for fact in still_replaced if not was_merged(fact) for turn in fact.sources}
    for turn in {turn for fact in revived for turn in fact.sources}:
        change.marks["outdated", turn] = outdated.get(turn)
