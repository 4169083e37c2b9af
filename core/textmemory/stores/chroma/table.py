"""A table as a Chroma collection.

A Chroma row has exactly one vector. A point is a head row, with the body and the first vector or a stand-in, and a
passage row for each further vector. Passages are named after the point's revision and written before its head, so
that a point changes in one step.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from hashlib import blake2b
from itertools import count
from typing import Any

import numpy as np
from chromadb.api import ClientAPI
from chromadb.errors import NotFoundError
from more_itertools import chunked, constrained_batches

from textmemory.filters.tree import And, Filter, Not, Or, Test, all_of
from textmemory.stores.points.fields import bound, one_of
from textmemory.stores.points.table import REQUEST_BYTES, Found, Guard, Point, Table
from textmemory.support.vectors import NO_VECTORS, Vectors

_BATCH = 250
_PAGE = 10_000  # Chroma cannot return more rows at once than SQLite takes variables
_LONGEST_GRAPH_SEARCH = 5000
_HEADS = one_of("passage", [0])
_WITH_VECTOR = bound("vectors", "gte", 1)


class ChromaTable(Table):
    def __init__(self, client: ClientAPI, name: str, guard: Guard) -> None:
        self._client, self._name, self._guard = client, name, guard
        self._collection: Any = None

    def _open(self) -> Any:
        if self._collection is None:
            self._collection = self._client.get_collection(self._name, embedding_function=None)
        return self._collection

    def _call(self, method: str, **arguments: Any) -> Any:
        with self._guard():
            try:
                return getattr(self._open(), method)(**arguments)
            except NotFoundError:  # it was dropped, and may have been made again under another id
                self._collection = None
                return getattr(self._open(), method)(**arguments)

    def exists(self) -> bool:
        self._collection = None
        with self._guard():
            try:
                return self._open() is not None
            except NotFoundError:
                return False

    def create(self, dimensions: int) -> None:
        with self._guard():
            # On unit vectors the inner product is the cosine, and Chroma then stores them unchanged.
            self._collection = self._client.get_or_create_collection(
                self._name,
                configuration={"hnsw": {"space": "ip", "ef_search": 200}},
                metadata={"dimensions": dimensions},
                embedding_function=None,
            )

    def drop(self) -> None:
        if self.exists():
            with self._guard():
                self._client.delete_collection(self._name)

    def put(self, points: Sequence[Point]) -> None:
        for batch in chunked(points, _BATCH):
            before = {id for head in self._heads([point.id for point in batch]).values() for id in _passage_ids(head)}
            rows = [row for point in batch for row in self._rows(point)]
            self._write("upsert", [row for row in rows if row[1]["passage"]])
            self._write("upsert", [row for row in rows if not row[1]["passage"]])
            for stale in chunked(before.difference(id for id, _, _ in rows), _BATCH):
                self._call("delete", ids=stale)

    def add(self, point: Point) -> None:
        self._write("add", list(self._rows(point)))

    def _rows(self, point: Point) -> Iterator[tuple[str, dict[str, Any], Vectors]]:
        revision = blake2b(point.body.encode() + point.vectors.tobytes(), digest_size=12).hexdigest()
        fields = {**point.fields, "head": point.id, "revision": revision, "vectors": len(point.vectors)}
        fields.pop("speaker", None)  # never filtered on, and an upsert would keep an old one
        first = point.vectors[0] if len(point.vectors) else self._stand_in(point.id)
        yield point.id, {**fields, "passage": 0, "body": point.body}, first
        for passage, id in enumerate(_passage_ids(fields), 1):
            yield id, {**fields, "passage": passage}, point.vectors[passage]

    def _stand_in(self, id: str) -> Vectors:
        """Without a vector, Chroma would fetch its own embedder. Equal ones would clog its graph."""
        with self._guard():
            dimensions = self._open().metadata["dimensions"]
        vector: Vectors = np.random.default_rng(int(id, 16)).standard_normal(dimensions, np.float32)
        return vector / np.float32(np.linalg.norm(vector))

    def _write(self, method: str, rows: Sequence[tuple[str, dict[str, Any], Vectors]]) -> None:
        for batch in constrained_batches(rows, REQUEST_BYTES, _BATCH, _size, strict=False):
            ids, fields, vectors = map(list, zip(*batch, strict=True))
            # The URI is the one field that can be read without the body, so it carries the revision too.
            uris = [row["revision"] for _, row, _ in batch]
            self._call(method, ids=ids, metadatas=fields, embeddings=np.array(vectors), uris=uris)

    def delete(self, ids: Collection[str]) -> None:
        for batch in chunked(ids, _BATCH):
            self._call("delete", where=_where(one_of("head", batch)))

    def _heads(self, ids: Collection[str]) -> dict[str, Any]:
        return self._column(ids, "metadatas")

    def _column(self, ids: Collection[str], name: str) -> dict[str, Any]:
        pages = (self._call("get", ids=batch, include=[name]) for batch in chunked(ids, 4 * _BATCH))
        return {id: value for page in pages for id, value in zip(page["ids"], page[name], strict=True)}

    def fetch(self, ids: Collection[str], *, vectors: bool = False) -> list[Point]:
        heads = self._heads(ids)
        parts = {id: [id, *_passage_ids(head)] for id, head in heads.items() if vectors and head["vectors"]}
        found = self._column([part for some in parts.values() for part in some], "embeddings")
        matrices = {id: [found[part] for part in some if part in found] for id, some in parts.items()}
        return [
            Point(id, head["body"], np.array(matrices[id], np.float32) if matrices.get(id) else NO_VECTORS)
            for id, head in heads.items()
        ]

    def ids(self, condition: Filter) -> list[str]:
        return list(self.revisions(condition))

    def revisions(self, condition: Filter) -> dict[str, str]:
        """For each point, a string that changes when it does."""
        return self._list(condition, None, "uris")

    def _list(self, condition: Filter, limit: int | None, column: str) -> dict[str, Any]:
        where = _where(all_of(condition, _HEADS)) if condition != And(()) else None
        found: dict[str, Any] = {}
        for offset in count(0, _PAGE):
            page = self._call("get", where=where, limit=limit or _PAGE, offset=offset, include=[column])
            found.update(zip(page["ids"], page[column], strict=True))
            if limit or len(page["ids"]) < _PAGE:
                break
        return found

    def find(self, condition: Filter, limit: int | None = None) -> list[Point]:
        if limit is None:
            return self.fetch(self.ids(condition))
        heads = self._list(condition, limit, "metadatas")
        return [Point(id, (head or {}).get("body", "")) for id, head in heads.items()]

    def count(self, condition: Filter) -> int:
        return len(self.ids(condition))

    def nearest(self, condition: Filter, vector: Vectors, limit: int, *, exact: bool) -> Found:
        condition = all_of(condition, _WITH_VECTOR)
        if not exact and limit <= _LONGEST_GRAPH_SEARCH:
            where, include = _where(condition), ["metadatas", "distances"]
            reply = self._call("query", query_embeddings=vector[None], where=where, n_results=limit, include=include)
            if len(reply["ids"][0]) == limit:  # with fewer, either there are few or the graph has run dry
                return Found(self._by_head(reply["metadatas"][0], reply["distances"][0]), False)
        return self._exactly(condition, vector, limit)

    def _by_head(self, rows: Sequence[Any], distances: Sequence[float]) -> list[tuple[str, float]]:
        hits = [(row, 1 - distance) for row, distance in zip(rows, distances, strict=True) if row]
        heads = {row["head"]: row for row, _ in hits if not row["passage"]}
        heads |= self._heads({row["head"] for row, _ in hits} - heads.keys())
        scores: dict[str, float] = {}
        for row, score in hits:
            if (head := heads.get(row["head"])) and head["revision"] == row["revision"]:
                scores.setdefault(head["body"], score)
        return list(scores.items())

    def _exactly(self, condition: Filter, vector: Vectors, limit: int) -> Found:
        """Chroma has no exact search, so it filters, and the vectors are compared here."""
        ids = self.ids(condition)
        scored: list[tuple[str, float]] = []
        for batch in chunked(ids, 4 * _BATCH):
            rows = self.fetch(batch, vectors=True)
            scored += [(row.body, float((row.vectors @ vector).max())) for row in rows if len(row.vectors)]
            scored = sorted(scored, key=lambda hit: -hit[1])[:limit]
        return Found(scored, len(ids) <= limit)


def _size(row: tuple[str, dict[str, Any], Vectors]) -> int:
    _, fields, vector = row
    return 1000 + 3 * len(fields.get("body", "")) + 30 * len(fields["tags"]) + 22 * vector.size


def _passage_ids(head: Mapping[str, Any]) -> list[str]:
    return [f"{head['head']}-{head['revision']}-{passage}" for passage in range(1, head["vectors"])]


def _where(condition: Filter) -> dict[str, Any]:
    match condition:
        case And(parts) | Or(parts):
            return _joined("$and" if isinstance(condition, And) else "$or", [*map(_where, parts)])
        case Test(field, "in", values) if field.name == "tags":
            return _joined("$or", [{"tags": {"$contains": tag}} for tag in sorted(values)])
        case Not(Test(field, "in", values)) if field.name == "tags":
            return _joined("$and", [{"tags": {"$not_contains": tag}} for tag in sorted(values)])
        case Test(field, "in", values):
            return {field.name: {"$in": sorted(values)}}
        case Not(Test(field, "in", values)):
            return {field.name: {"$nin": sorted(values)}}
        case Test(field, operator, value):
            return {field.name: {f"${operator}": value}}
    raise AssertionError(condition)


def _joined(operator: str, clauses: list[dict[str, Any]]) -> dict[str, Any]:
    return clauses[0] if len(clauses) == 1 else {operator: clauses}
