"""A store's contents as a stream of pages, and how to write_pages such a stream into another store."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple, get_args

from textmemory.embedding.records import Progress
from textmemory.errors import InvalidInputError
from textmemory.filters.tree import EVERYTHING
from textmemory.scope import Scope
from textmemory.stores.base import Entry, MarkKind, Model, Store

PAGE = 500


class Page(NamedTuple):
    collection: str
    entries: Sequence[Entry]
    marks: dict[tuple[MarkKind, str], str]


def every_collection(store: Store) -> list[str]:
    """Those with no records too, as their marks still keep forgotten messages out."""
    return sorted({name for kind in (None, *get_args(MarkKind)) for name in store.collections(marked=kind)})


def pages(store: Store, collections: Iterable[str]) -> Iterator[Page]:
    for collection in collections:
        records = store.scan(collection, EVERYTHING)
        while ids := [record.id for record in islice(records, PAGE)]:
            entries = store.entries(collection, ids)
            yield Page(collection, [entries[id] for id in ids if id in entries], {})
        for kind in get_args(MarkKind):
            if marks := store.marks(collection, kind):
                yield Page(collection, [], {(kind, key): value for key, value in marks.items()})


def reported(stream: Iterable[Page], total: int, progress: Progress | None) -> Iterator[Page]:
    done = 0
    for page in stream:
        yield page
        done += len(page.entries)
        if progress and page.entries:
            progress(done, max(done, total))


def write_pages(scope: Scope, model: Model | None, stream: Iterable[Page]) -> int:
    """Store each record as it is, in the place of any with its id. Pouring the same again changes nothing."""
    store, count = scope.store, 0
    for collection, entries, marks in stream:
        with store.change(collection) as change:
            if model and entries:
                scope.embedder.claim(model)
            stored = store.get(collection, [entry.record.id for entry in entries])
            for record, vectors in entries:
                old = stored.setdefault(record.id, record)
                sequence = change.take_sequence(at_least=record.sequence) if old is record else old.sequence
                stored[record.id] = record.model_copy(update={"sequence": sequence})
                change.put(stored[record.id], vectors)
            change.marks.update(marks)
            sessions = [key for kind, key in marks if kind == "session"]
            for session, position in store.marks(collection, "session", sessions).items():
                change.marks["session", session] = max(position, marks["session", session], key=int)
        count += len(entries)
    return count


def copy(source: Scope, target: Scope, *, whole: bool, rename: bool, progress: Progress | None) -> int:
    """Copy the whole source store or its one collection. With `rename`, into the target's own collection."""
    if whole and rename:
        raise InvalidInputError("A whole store cannot be copied into one collection. Copy from a collection's handle.")
    collections = every_collection(source.store) if whole else [source.collection]
    total = sum(source.store.count(collection, EVERYTHING) for collection in collections)
    stream = reported(pages(source.store, collections), total, progress)
    if rename:
        stream = (page._replace(collection=target.collection) for page in stream)
    return write_pages(target, source.store.model(), stream)
