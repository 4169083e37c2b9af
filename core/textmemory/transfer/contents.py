"""A store's contents as a stream of pages, and how to write such a stream to another store."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from textmemory.embedding.records import Progress
from textmemory.errors import InvalidInputError
from textmemory.filters.tree import EVERYTHING
from textmemory.links import targets
from textmemory.records.bookkeeping import changed
from textmemory.scope import Scope
from textmemory.stores.base import Entry, Model, Store
from textmemory.stores.marks import EXPORTED, LINKED_FROM, NEXT_POSITION, MarkKind
from textmemory.transfer.positions import Positions
from textmemory.write.commit import writing

PAGE = 500


class Page(NamedTuple):
    collection: str
    entries: list[Entry]
    marks: dict[tuple[MarkKind, str], str]


def read_pages(scope: Scope, *, whole: bool, progress: Progress | None) -> Iterator[Page]:
    """The whole store, or the scope's collection."""
    store, collections = scope.store, [scope.collection]
    if whole:  # also those with no records, as their marks still keep forgotten messages out
        collections = sorted({name for kind in (None, *EXPORTED) for name in store.collections(marked=kind)})
    total = sum(store.count(collection, EVERYTHING) for collection in collections)
    return with_progress(_pages(store, collections), total, progress)


def _pages(store: Store, collections: Iterable[str]) -> Iterator[Page]:
    for collection in collections:
        records = store.scan(collection, EVERYTHING)
        while ids := [record.id for record in islice(records, PAGE)]:
            entries = store.entries(collection, ids)
            yield Page(collection, [entries[id] for id in ids if id in entries], {})
        for kind in EXPORTED:
            if marks := store.marks(collection, kind):
                yield Page(collection, [], {(kind, key): value for key, value in marks.items()})


def with_progress(stream: Iterable[Page], total: int, progress: Progress | None) -> Iterator[Page]:
    done = 0
    for page in stream:
        yield page
        done += len(page.entries)
        if progress and page.entries:
            progress(done, max(done, total))


def write_pages(scope: Scope, model: Model | None, stream: Iterable[Page], *, rename: bool) -> int:
    """Store each record as it is, in the place of any with its id. With `rename`, in the scope's own collection."""
    count = 0
    positions: dict[str, Positions] = defaultdict(Positions)
    for name, entries, marks in stream:
        collection = scope.collection if rename else name
        with writing(scope.of(collection), model) as lineage:
            records, page = lineage.records, [entry.record for entry in entries]
            stored = records.get([record.id for record in page])
            position_of = positions[collection].fit(records, page, stored)
            edits = {r.id: (old, r) for r in page if (old := stored.get(r.id)) and old.text != r.text}
            lineage.reword({id: edit for id, edit in edits.items() if edit[0].origin == "turn"})
            stored = records.get(stored)
            records.marks(LINKED_FROM, set[str]().union(*map(targets, page)))  # one read for them all
            for record, vectors in entries:
                old = stored.get(record.id)
                sequence = old.sequence if old else records.take_sequence(at_least=record.sequence)
                stored[record.id] = changed(
                    record, sequence=sequence, position=position_of.get(record.id, record.position)
                )
                lineage.put(stored[record.id], vectors, old=old)
            ends = records.marks(NEXT_POSITION, [key for kind, key in marks if kind == NEXT_POSITION.kind])
            records.change.marks.update(marks)
            for session, end in ends.items():
                records.mark(NEXT_POSITION, session, max(end, int(marks[NEXT_POSITION.kind, session])))
        count += len(entries)
    return count


def copy(source: Scope, target: Scope, *, whole: bool, rename: bool, progress: Progress | None) -> int:
    """Copy the whole source store or its one collection. With `rename`, into the target's own collection."""
    if whole and rename:
        raise InvalidInputError("A whole store cannot be copied into one collection. Copy from a collection's handle.")
    pages = read_pages(source, whole=whole, progress=progress)
    return write_pages(target, source.store.model(), pages, rename=rename)
