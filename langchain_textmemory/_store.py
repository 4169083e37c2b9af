"""`TextMemoryStore`: LangGraph's long-term store."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, Literal, Self

from langgraph.store.base import (
    BaseStore,
    GetOp,
    IndexConfig,
    Item,
    ListNamespacesOp,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    TTLConfig,
    ensure_embeddings,
)

from langchain_textmemory import _store_items as items
from langchain_textmemory._binding import Closable
from langchain_textmemory._store_filters import fixed_prefix, meets, value_filter
from textmemory import InvalidInputError, NotFoundError, Record
from textmemory.adapters import Connection, EmbedderLike, Source, twin

_INDEX_KEYS = ("fields", "embed", "dims")
_TTL_KEYS = ("default_ttl", "refresh_on_read", "sweep_interval_minutes", "omit_expired")


class TextMemoryStore(Closable, BaseStore):
    """A durable LangGraph store with semantic search, filters and TTL. Any thread may call it.

    Args:
        memory: A `TextMemory`, a collection's handle or a location.
        index: LangGraph's `fields` to embed, by default the whole value, and its `embed`. With False, nothing is
            embedded and a search ignores its query.
        ttl: LangGraph's `default_ttl`, `refresh_on_read` and `sweep_interval_minutes`. An expired item is never read.
        embedder: The embedding model, unless `memory` is a `TextMemory`. By default all-MiniLM-L6-v2, run locally.
        collection: The collection to use in place of `memory`'s own.
    """

    supports_ttl = True

    def __init__(
        self,
        memory: Source,
        *,
        index: IndexConfig | Literal[False] | None = None,
        ttl: TTLConfig | None = None,
        embedder: EmbedderLike | None = None,
        collection: str | None = None,
    ) -> None:
        indexing = _config(None if index is False else index, "index", _INDEX_KEYS)
        expiring = _config(ttl, "ttl", _TTL_KEYS)
        items.expiry(expiring.get("default_ttl"))
        if indexing.get("embed") is not None:
            if embedder is not None:
                raise InvalidInputError("index['embed'] and embedder= are the same option. Pass only one of them.")
            embedder = ensure_embeddings(indexing["embed"])
        self.ttl_config = ttl
        self._fields = None if index is False else items.paths(indexing.get("fields") or ["$"])
        self._sweep_minutes = expiring.get("sweep_interval_minutes")
        self._next_sweep = items.expiry(self._sweep_minutes) and datetime.now(UTC)
        self._connection = Connection(memory, collection=collection, embedder=embedder)
        self.memory = self._connection.memory

    def __repr__(self) -> str:
        return f"TextMemoryStore({self.memory!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Answer the reads, then make the writes in one transaction. The last write to a key wins."""
        ops = list(ops)
        writes = {items.record_id(op.namespace, op.key): op for op in ops if isinstance(op, PutOp)}
        drafts = [items.as_draft(op, self._paths(op)) for op in writes.values() if op.value is not None]
        results = [None if isinstance(op, PutOp) else self._read(op) for op in ops]
        if writes:
            if self._next_sweep and self._next_sweep <= datetime.now(UTC):
                self._next_sweep = items.expiry(self._sweep_minutes)
                self.sweep_ttl()
            self.memory.put(drafts, erase=[id for id, op in writes.items() if op.value is None])
        return results

    def delete_namespace(self, prefix: tuple[str, ...]) -> int:
        """Erase the items in a namespace and in those below it, expired ones too. Returns how many went."""
        if not items.labels(prefix):
            raise InvalidInputError(
                "An empty prefix would erase every item. For that, call memory.forget(filter={'@origin': 'item'})."
            )
        return self.memory.forget(filter=items.stored_under(prefix))

    def sweep_ttl(self) -> int:
        """Erase the expired items, which are hidden until then. Returns how many went."""
        return self.memory.forget(filter={**items.under(()), "@expires_at": {"$lte": datetime.now(UTC)}})

    abatch = twin(batch)
    adelete_namespace = twin(delete_namespace)
    asweep_ttl = twin(sweep_ttl)

    def _paths(self, op: PutOp) -> list[str]:
        if self._fields is None or op.index is False:
            return []
        return self._fields if op.index is None else items.paths(op.index)

    def _read(self, op: Op) -> Result:
        match op:
            case GetOp():
                return self._get(op)
            case SearchOp():
                return self._search(op)
            case ListNamespacesOp():
                return self._namespaces(op)
        raise InvalidInputError(f"batch takes GetOp, PutOp, SearchOp and ListNamespacesOp, not {type(op).__name__}.")

    def _get(self, op: GetOp) -> Item | None:
        record = self.memory.get(items.record_id(op.namespace, op.key))
        if record is None or not items.is_live(record):
            return None
        return Item(**self._item(record, op))

    def _search(self, op: SearchOp) -> list[SearchItem]:
        page, values = _page(op), value_filter(op.filter)
        found: dict[str, tuple[Record, float | None]] = {}
        if op.query and op.query.strip() and self._fields is not None:
            hits = self.memory.search(op.query, page.stop, filter=items.under(op.namespace_prefix) | values)
            found = {hit.record.id: (hit.record, hit.similarity) for hit in hits}
        if len(found) < page.stop:  # items with no vector follow those that have a score
            for record in self.memory.list(filter=items.stored_under(op.namespace_prefix) | values, limit=page.stop):
                found.setdefault(record.id, (record, None))
        return [SearchItem(**self._item(record, op), score=score) for record, score in list(found.values())[page]]

    def _namespaces(self, op: ListNamespacesOp) -> list[tuple[str, ...]]:
        page, conditions = _page(op), tuple(op.match_conditions or ())
        records = self.memory.list(filter=items.stored_under(fixed_prefix(conditions)))
        names = {tuple(record.extra["namespace"]) for record in records}
        return sorted({name[: op.max_depth] for name in names if all(meets(name, each) for each in conditions)})[page]

    def _item(self, record: Record, op: GetOp | SearchOp) -> dict[str, Any]:
        """The fields of an item that is read, which renews its TTL."""
        # Another writer may have put the key again since it was read. Then its TTL, or its lack of one, is set back.
        applied, ttl = None, record.extra.get("ttl")
        with suppress(NotFoundError):
            while op.refresh_ttl and ttl != applied:
                applied, ttl = ttl, self.memory.update(record.id, expires_at=items.expiry(ttl)).extra.get("ttl")
        return items.item_fields(record)


def _config(config: object, name: str, keys: tuple[str, ...]) -> Mapping[str, Any]:
    if config is None:
        return {}
    if not isinstance(config, Mapping) or config.keys() - keys:
        given = list(config) if isinstance(config, Mapping) else type(config).__name__
        raise InvalidInputError(f"{name}= takes a dict with keys among {', '.join(keys)}, not {given}.")
    return config


def _page(op: SearchOp | ListNamespacesOp) -> slice:
    if not all(isinstance(number, int) and number >= 0 for number in (op.limit, op.offset)):
        raise InvalidInputError(f"limit and offset must be whole numbers from 0, not {op.limit!r} and {op.offset!r}.")
    return slice(op.offset, op.offset + op.limit)
