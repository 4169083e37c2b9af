"""Searches as SQL. Each gives the key, sequence and score of its best records, so that several fit in one statement.

Records are joined to vectors by subqueries that look up a whole key. That leaves the planner no slow choice, however
little it knows of a collection.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple
from uuid import UUID

from textmemory.filters.tree import Filter
from textmemory.index.keywords import LENGTH_WEIGHT, SATURATION, CorpusStats, rarity
from textmemory.stores.base import Entry, Match, Model
from textmemory.stores.postgres import rows
from textmemory.stores.postgres.conditions import condition
from textmemory.stores.postgres.database import Database
from textmemory.stores.postgres.digests import term_code
from textmemory.support.vectors import Vectors

_COSINE = f"(SELECT -min(embedding <#> %(vector)s::vector) FROM {rows.OWN_VECTORS})"
_OVERVIEW = """
    SELECT size, counted, length, generation, model,
           EXISTS (SELECT FROM pg_index WHERE indexrelid = to_regclass(%(prefix)s || generation) AND indisvalid),
           ARRAY(SELECT ARRAY[term, count(*)] FROM records, unnest(terms) AS term
                 WHERE collection = %(collection)s AND counted AND cardinality(%(terms)s::bigint[]) > 0
                   AND terms && %(terms)s::bigint[] AND term = ANY(%(terms)s::bigint[]) GROUP BY term)
    FROM collections, store WHERE collection = %(collection)s"""


class Graph(NamedTuple):
    """An HNSW index of one collection's vectors."""

    collection: UUID
    generation: int
    dimensions: int
    is_built: bool

    @property
    def name(self) -> str:
        return f"{index_prefix(self.collection)}{self.generation}"

    @property
    def covers(self) -> str:
        return f"collection = '{self.collection}' AND generation = {self.generation}"

    def halved(self, vector: str) -> str:
        return f"{vector}::halfvec({self.dimensions})"


class Overview(NamedTuple):
    """What must be known of a collection to search it."""

    size: int
    corpus: CorpusStats
    graph: Graph | None
    """None if the store has no model yet."""


class Search(NamedTuple):
    sql: str
    parameters: dict[str, Any]
    k: int
    exact_sql: str | None = None
    """For a search through a graph, which may find fewer than there are: what to run if it finds fewer than k."""
    newest_first: bool = False
    """Among records with equal scores."""


def index_prefix(collection: UUID) -> str:
    return f"large_{collection.hex}_"


def overview(database: Database, collection: UUID, terms: Sequence[str] = ()) -> Overview:
    codes = {term_code(term): term for term in terms}
    parameters = {"collection": collection, "prefix": index_prefix(collection), "terms": list(codes)}
    for size, counted, length, generation, model, is_built, holders in database.fetch(_OVERVIEW, parameters):
        corpus = CorpusStats(counted, length / max(counted, 1), {codes[code]: count for code, count in holders})
        graph = Graph(collection, generation, Model.from_json(model).dimensions, is_built) if model else None
        return Overview(size, corpus, graph)
    return Overview(0, CorpusStats(0, 0, {}), None)


def by_meaning(vector: Vectors, k: int, where: Filter, graph: Graph | None = None, *, name: str = "near") -> Search:
    """Exact unless there is a graph that has been built. `name` keeps two searches' parameters apart."""
    allowed, parameters, _ = condition(where, name)
    parameters |= {name: k, "vector": str(vector.tolist())}

    def scored(candidates: str) -> str:
        return f"""SELECT key, sequence, {_COSINE} AS score FROM ({candidates}) AS r
                   ORDER BY score DESC NULLS LAST, sequence LIMIT %({name})s"""

    exact = scored(f"SELECT key, sequence FROM records WHERE collection = %(collection)s AND {allowed}")
    if not (graph and graph.is_built):
        return Search(exact, parameters, k)
    candidates = f"""
        SELECT DISTINCT key, sequence FROM (
            SELECT r.key, r.sequence FROM (SELECT key AS owner, embedding FROM vectors WHERE {graph.covers}) AS v,
                LATERAL (SELECT * FROM records WHERE collection = %(collection)s AND key = owner OFFSET 0) AS r
            WHERE {allowed} ORDER BY {graph.halved("embedding")} <#> {graph.halved("%(vector)s::vector")}
            LIMIT %({name})s::bigint * 4) AS passages"""
    return Search(scored(candidates), parameters, k, exact)


def by_keywords(
    terms: Sequence[str], k: int, where: Filter, corpus: CorpusStats, *, newest_first: bool = False
) -> Search:
    """BM25, as `KeywordIndex` scores it."""
    allowed, parameters, _ = condition(where)
    rarities = {term_code(term): rarity(corpus.holders.get(term, 0), corpus.size) for term in terms}
    norm = f"{SATURATION}::float8 * ({1 - LENGTH_WEIGHT} + {LENGTH_WEIGHT}::float8 * length / %(mean_length)s)"
    text = f"""
        SELECT key, sequence, (
            SELECT sum((%(rarities)s::float8[])[place] * counts[own] * {SATURATION + 1} / (counts[own] + {norm}))
            FROM generate_series(1, {len(rarities)}) AS place,
                 array_position(terms, (%(terms)s::bigint[])[place]) AS own) AS score
        FROM records WHERE collection = %(collection)s AND terms && %(terms)s::bigint[] AND {allowed}
        ORDER BY score DESC, sequence {"DESC" if newest_first else ""} LIMIT %(matches)s"""
    weights = {"terms": list(rarities), "rarities": list(rarities.values()), "mean_length": max(corpus.mean_length, 1)}
    return Search(text, {**parameters, **weights, "matches": k}, k, newest_first=newest_first)


def run(
    database: Database, collection: UUID, *searches: Search, entries: dict[str, Entry] | None = None
) -> list[list[Match]]:
    """What each search finds, best first, in one round trip. `entries` gets those records with their vectors."""
    union = " UNION ALL ".join(f"SELECT {n} AS search, * FROM ({each.sql}) AS s" for n, each in enumerate(searches))
    query = f"""
        SELECT searches, scores, {"r.body, NULL" if entries is None else rows.ENTRY}
        FROM (SELECT key, array_agg(search) AS searches, array_agg(score) AS scores FROM ({union}) AS u GROUP BY key)
            AS found, LATERAL (
                SELECT key, body FROM records WHERE collection = %(collection)s AND key = found.key OFFSET 0) AS r"""
    parameters = {name: value for search in searches for name, value in search.parameters.items()}
    results: list[list[Match]] = [[] for _ in searches]
    for finders, scores, body, passages in database.fetch(query, {**parameters, "collection": collection}):
        entry = rows.entry(body, passages)
        if entries is not None:
            entries[entry.record.id] = entry
        for finder, score in zip(finders, scores, strict=True):
            if score is not None:  # else it has no vector
                results[finder].append(Match(entry.record, score))
    for search, found in zip(searches, results, strict=True):
        if search.exact_sql and len(found) < search.k:
            exact = Search(search.exact_sql, search.parameters, search.k)
            found[:] = run(database, collection, exact, entries=entries)[0]
        found.sort(key=lambda match: match.record.sequence, reverse=search.newest_first)
        found.sort(key=lambda match: -match.score)
    return results
