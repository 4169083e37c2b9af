"""Erasing records, and whatever would bring their content back."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from textmemory.filters.tree import EVERYTHING, Field, Filter, Test, all_of, among
from textmemory.records import Record
from textmemory.scope import Scope
from textmemory.stores.base import Change
from textmemory.write.versions import REPLACED, remark_outdated, with_versions


def forget(scope: Scope, ids: Sequence[str], where: Filter) -> int:
    """Erase the records that have one of the ids and match the filter. With no ids, the filter alone decides."""
    store, collection = scope.store, scope.collection
    if not ids and where == EVERYTHING:
        return 0
    with scope.change() as change:
        found = store.get(collection, ids).values() if ids else store.scan(collection, where)
        named = list(filter(where.matches, found))
        named_turns = {record.id for record in named if record.origin == "turn"}
        # A filter that reaches a fact along with its turn, as one on a session does, takes back that statement alone.
        unsaid = {r.id: r for r in named if not ids and r.origin == "fact" and named_turns.intersection(r.sources)}
        unsaid_in = named_turns.intersection(source for fact in unsaid.values() for source in fact.sources)
        versions = with_versions(scope, [record for record in named if record.id not in unsaid])
        said = {source for record in versions if record.origin != "summary" for source in record.sources}
        said = said - {record.id for record in versions} | unsaid_in
        turns = named_turns | {turn.id for turn in _with_replies(scope, said)}

        change.erase([*unsaid, *(record.id for record in versions), *turns])
        if turns or said:
            erase_derived(scope, change, facts_of=named_turns - unsaid_in, summaries_of=turns | said)
        for id in turns | said:
            change.marks["closed", id] = "forgotten"
    store.scrub()  # even if nothing went, as this may repeat a call that was killed before it got here
    return len(change.erased)


def erase_derived(scope: Scope, change: Change, *, facts_of: Collection[str], summaries_of: Collection[str]) -> None:
    """Erase the facts that came only from some turns, and the summaries that draw on some turns."""
    linked = (among("origin", ["fact", "summary"]), REPLACED)
    derived = {record.id: record for where in linked for record in scope.store.select(scope.collection, where)}
    kept: dict[str, dict[str, object]] = defaultdict(dict)
    for record in derived.values():
        turns = [source for source in record.sources if source not in derived]
        gone = [turn for turn in turns if turn in (summaries_of if record.origin == "summary" else facts_of)]
        if gone and (record.origin == "summary" or (record.origin == "fact" and len(gone) == len(turns))):
            change.erase([record.id])
        elif gone:
            kept[record.id]["sources"] = tuple(source for source in record.sources if source not in gone)
    for record in derived.values():
        # A fact that an erased one had replaced is current again, unless that one was replaced in its turn.
        successor = record.replaced_by
        while successor in change.erased and successor in derived:
            successor = derived[successor].replaced_by
        if successor != record.replaced_by:
            kept[record.id]["replaced_by"] = successor
    for id, entry in scope.store.entries(scope.collection, kept.keys() - change.erased).items():
        change.put(entry.record.model_copy(update=kept[id]), entry.vectors)
    left = [change.entries[id].record if id in change.entries else derived[id] for id in derived.keys() - change.erased]
    relinked = [
        record
        for record in derived.values()
        if record.replaced_by and (record.id in kept or record.id in change.erased)
    ]
    remark_outdated(change, relinked, [record for record in left if record.replaced_by])


def _with_replies(scope: Scope, ids: Iterable[str]) -> list[Record]:
    turns = [record for record in scope.store.get(scope.collection, set(ids)).values() if record.origin == "turn"]
    for turn in list(turns):
        after = all_of(
            among("origin", ["turn"]), among("session", [turn.session]), Test(Field("sequence"), "gt", turn.sequence)
        )
        for place, later in enumerate(filter(after.matches, scope.store.scan(scope.collection, after)), 1):
            if later.role != "assistant" or later.position != (turn.position or 0) + place:
                break
            turns.append(later)
    return turns
