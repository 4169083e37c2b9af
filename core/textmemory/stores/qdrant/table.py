"""A table as a Qdrant collection, laid out as Qdrant advises for many tenants."""

import uuid
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any
from zlib import crc32

import numpy as np
from more_itertools import chunked, constrained_batches
from qdrant_client import QdrantClient, models

from textmemory.filters.tree import And, Filter, Not, Or, Test, all_of
from textmemory.index.keywords import saturated
from textmemory.stores.points.fields import NUMBERS, one_of
from textmemory.stores.points.table import REQUEST_BYTES, Found, Guard, Point, Table
from textmemory.support.vectors import NO_VECTORS, Vectors, unit_rows
from textmemory.text.terms import terms

_DENSE, _SPARSE = "meaning", "keywords"
_TYPICAL_LENGTH = 20  # terms; only for the shortlist, which is scored again with the collection's own mean
_MOST_NUMBERS = (1 << 20) - 1  # in one multivector
_MOST_TALLIED = 10_000
_MOST_COUNTS = 6  # requests for one query
_PAGE = 1000
# One replica orders the writes to a point, so that the replicas cannot disagree.
_WRITE: dict[str, Any] = {"wait": True, "ordering": models.WriteOrdering.MEDIUM}


def _term_index(term: str) -> int:
    return crc32(term.encode())


class QdrantTable(Table):
    def __init__(self, client: QdrantClient, name: str, guard: Guard, layout: Mapping[str, Any] | None) -> None:
        """`layout` has a server's shard and replica settings. It is None in local mode, which has no indexes."""
        self._client, self._name, self._guard, self._layout = client, name, guard, layout

    def exists(self) -> bool:
        with self._guard():
            return self._client.collection_exists(self._name)

    def create(self, dimensions: int) -> None:
        passages = models.MultiVectorConfig(comparator=models.MultiVectorComparator.MAX_SIM)
        dense = models.VectorParams(size=dimensions, distance=models.Distance.DOT, multivector_config=passages)
        with self._guard():
            try:
                self._client.create_collection(
                    self._name,
                    vectors_config={_DENSE: dense},
                    sparse_vectors_config={_SPARSE: models.SparseVectorParams()},
                    hnsw_config=models.HnswConfigDiff(m=0, payload_m=16),  # a graph for each tenant, and none for all
                    on_disk_payload=True,
                    **(self._layout or {}),
                )
            except Exception:
                if not self._client.collection_exists(self._name):
                    raise
            for field, schema in () if self._layout is None else _indexes():
                self._client.create_payload_index(self._name, field, field_schema=schema, wait=True)

    def drop(self) -> None:
        with self._guard():
            if self._client.collection_exists(self._name):
                self._client.delete_collection(self._name)

    def put(self, points: Sequence[Point]) -> None:
        for batch in constrained_batches(points, REQUEST_BYTES, _PAGE, _size, strict=False):
            with self._guard():
                self._client.upsert(self._name, [_struct(point) for point in batch], **_WRITE)

    def add(self, point: Point) -> None:
        never = models.Filter(must_not=[models.HasIdCondition(has_id=[_uuid(point.id)])])
        with self._guard():
            self._client.upsert(self._name, [_struct(point)], update_filter=never, **_WRITE)

    def delete(self, ids: Collection[str]) -> None:
        for batch in chunked(ids, _PAGE):
            with self._guard():
                self._client.delete(self._name, models.PointIdsList(points=[*map(_uuid, batch)]), **_WRITE)

    def fetch(self, ids: Collection[str], *, vectors: bool = False) -> list[Point]:
        points: list[Point] = []
        for batch in chunked(map(_uuid, ids), _PAGE):
            with self._guard():
                found = self._client.retrieve(
                    self._name, batch, with_payload=["body"], with_vectors=[_DENSE] if vectors else False
                )
            points += map(_point, found)
        return points

    def ids(self, condition: Filter) -> list[str]:
        return [point.id for point in self._scroll(condition, None, payload=False)]

    def find(self, condition: Filter, limit: int | None = None) -> list[Point]:
        return list(self._scroll(condition, limit, payload=["body"]))

    def _scroll(self, condition: Filter, limit: int | None, *, payload: bool | list[str]) -> Iterator[Point]:
        offset = None
        while True:
            with self._guard():
                page, offset = self._client.scroll(
                    self._name, _filter(condition), limit=limit or _PAGE, offset=offset, with_payload=payload
                )
            yield from map(_point, page)
            if limit or offset is None:
                return

    def count(self, condition: Filter) -> int:
        with self._guard():
            return self._client.count(self._name, _filter(condition), exact=True).count

    def tally(self, field: str, condition: Filter) -> dict[Any, int]:
        """About how many points have each of a field's commonest values."""
        with self._guard():
            hits = self._client.facet(self._name, field, _filter(condition), limit=_MOST_TALLIED).hits
        return {hit.value: hit.count for hit in hits if hit.count}

    def holders(self, terms: Collection[str], condition: Filter) -> dict[str, int]:
        """How many of the points have each term."""
        indexes = {term: _term_index(term) for term in terms}
        if len(terms) <= _MOST_COUNTS:
            return {term: self.count(all_of(one_of("terms", [index]), condition)) for term, index in indexes.items()}
        # One request, which counts the other terms of their points too, and so may leave out the rarest.
        tallied = self.tally("terms", all_of(one_of("terms", indexes.values()), condition))
        rarest = int(len(tallied) == _MOST_TALLIED)
        return {term: tallied.get(index, rarest) for term, index in indexes.items()}

    def nearest(self, condition: Filter, vector: Vectors, limit: int, *, exact: bool) -> Found:
        is_exact = models.SearchParams(exact=True) if exact and self._layout is not None else None
        found = self._query(condition, [vector.tolist()], _DENSE, limit, is_exact)
        if found.complete and not exact and self._layout is not None:  # a graph can run dry under a filter
            return self.nearest(condition, vector, limit, exact=True)
        return found

    def matching(self, condition: Filter, weights: Mapping[str, float], limit: int) -> Found:
        by_index = {_term_index(term): weight for term, weight in weights.items()}
        query = models.SparseVector(indices=list(by_index), values=list(by_index.values()))
        return self._query(condition, query, _SPARSE, limit, None)

    def _query(self, condition: Filter, query: Any, using: str, limit: int, how: models.SearchParams | None) -> Found:
        if limit > 10 * _PAGE:  # a server sets aside room for as many as are asked for
            limit = min(limit, self.count(condition) + 1)
        with self._guard():
            points = self._client.query_points(
                self._name,
                query,
                using=using,
                query_filter=_filter(condition),
                search_params=how,
                limit=limit,
                with_payload=["body"],
            ).points
        return Found([(_point(point).body, point.score) for point in points], len(points) < limit)


def _indexes() -> Iterator[tuple[str, Any]]:
    """Every field that is filtered on, as a server in strict mode demands."""
    keyword, integer = models.KeywordIndexType.KEYWORD, models.IntegerIndexType.INTEGER
    yield "tenant", models.KeywordIndexParams(type=keyword, is_tenant=True)
    for field in ("tags", "speaker"):
        yield field, models.KeywordIndexParams(type=keyword, enable_hnsw=False)
    for field in (*NUMBERS, "terms", "length"):
        yield field, models.IntegerIndexParams(type=integer, lookup=True, range=field in NUMBERS, enable_hnsw=False)


def _size(point: Point) -> int:
    return 1000 + 4 * len(point.body) + 22 * min(point.vectors.size, _MOST_NUMBERS)


def _within_the_limit(vectors: Vectors) -> Vectors:
    """Where a record has more passages than a multivector takes, neighbours share their mean."""
    most = _MOST_NUMBERS // vectors.shape[1]
    return vectors if len(vectors) <= most else unit_rows([run.mean(axis=0) for run in np.array_split(vectors, most)])


def _struct(point: Point) -> models.PointStruct:
    counts = Counter(map(_term_index, terms(point.text)))
    vectors: dict[str, Any] = {_DENSE: _within_the_limit(point.vectors).tolist()} if len(point.vectors) else {}
    if counts:
        weights = saturated(np.array([*counts.values()]), np.array([counts.total() / _TYPICAL_LENGTH], np.float32))
        vectors[_SPARSE] = models.SparseVector(indices=list(counts), values=weights.tolist())
    payload = {**point.fields, "body": point.body, "terms": list(counts), "length": counts.total()}
    return models.PointStruct(id=_uuid(point.id), vector=vectors, payload=payload)


def _point(point: models.Record | models.ScoredPoint) -> Point:
    dense = point.vector.get(_DENSE) if isinstance(point.vector, dict) else None
    body = (point.payload or {}).get("body", "")
    return Point(str(point.id).replace("-", ""), body, np.array(dense, np.float32) if dense else NO_VECTORS)


def _uuid(id: str) -> str:
    return str(uuid.UUID(id))


def _filter(condition: Filter) -> models.Filter:
    match condition:
        case And(parts):
            return models.Filter(must=[*map(_clause, parts)] or None)
        case Or(parts):
            return models.Filter(should=[*map(_clause, parts)])
        case Not(part):
            return models.Filter(must_not=[_clause(part)])
    return models.Filter(must=[_clause(condition)])


def _clause(condition: Filter) -> models.Condition:
    if not isinstance(condition, Test):
        return _filter(condition)
    key = condition.field.name
    if condition.operator != "in":
        return models.FieldCondition(key=key, range=models.Range(**{condition.operator: condition.operand}))
    values = sorted(condition.operand)
    match = models.MatchValue(value=values[0]) if len(values) == 1 else models.MatchAny(any=values)
    return models.FieldCondition(key=key, match=match)
