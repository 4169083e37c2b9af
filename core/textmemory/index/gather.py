"""Drawing a pool of candidates from a catalog."""

import math

import numpy as np

from textmemory.filters.tree import Filter
from textmemory.index.arrays import Mask, Rows, Scores
from textmemory.index.catalog import Catalog
from textmemory.index.features import RecordFeatures
from textmemory.index.keywords import CorpusStats
from textmemory.index.pool import NEIGHBOURS, SEEDS, Pool, Probe
from textmemory.text.terms import terms


def gather(catalog: Catalog, probe: Probe, where: Filter, corpus: CorpusStats | None = None) -> Pool:
    """The best by meaning, by keywords and among those said on the probe's days, and the turns around the very best."""
    features, allowed = catalog.features(), catalog.allowed(where)
    table, sequences = features.table.values, catalog.sequences.values
    if probe.seen:
        seen = table["turn"] & np.isin(table["text"], np.fromiter(map(hash, probe.seen), np.int64))
        unseen = ~np.isin(table["turn_key"], table["turn_key"][seen])
        allowed = unseen if allowed is None else allowed & unseen
    keywords = features.keywords.match(probe.terms, catalog.alive, corpus)

    nearest, cosines = catalog.nearest(probe.vector, probe.depth, allowed)
    beyond = float(cosines[-1]) if len(nearest) == probe.depth else -math.inf
    # Keyword scores often tie, and then the latest record is the likeliest to be still true.
    matching, _ = catalog.best(keywords.scores, probe.depth, allowed, newest_first=True)
    seeds = np.concatenate([nearest[:SEEDS], matching[:SEEDS]])
    around = _turns_at(features, np.add.outer(table["turn_key"][seeds], NEIGHBOURS).ravel(), allowed)
    found = np.concatenate([nearest, matching, around[around >= 0], _said_then(catalog, probe, allowed)])

    # A fact whose turn is allowed is folded into that turn.
    facts = _in_order(found[(table["turn_key"][found] >= 0) & ~table["turn"][found]], sequences)
    turns = _turns_at(features, table["turn_key"][facts], allowed)
    facts, turns = facts[turns >= 0], turns[turns >= 0]
    rows = _in_order(np.concatenate([found, turns]), sequences)
    is_folded = np.zeros(len(table), bool)
    is_folded[facts] = True
    rows = rows[~is_folded[rows]]

    cosines = catalog.flat.similarities(probe.vector, np.concatenate([rows, facts]))
    cosines = np.fmin(np.fmax(cosines, -1), 1)  # a vector that was damaged on disk can give any number, or none
    own = cosines[: len(rows)]
    column = np.full(len(table), len(rows), np.int32)  # each row's place in the pool, or one spare place after it
    column[rows] = np.arange(len(rows))
    shown_similarity, shown = _fold(rows, own, column[turns], facts, cosines[len(rows) :])
    column[shown] = column[rows]
    return Pool(
        vector=probe.vector,
        features=table[rows],
        # A quote adds nothing to what its turn says. A fact in other words may.
        similarity=np.where(table["quote"][shown], own, shown_similarity),
        shown_similarity=shown_similarity,
        keywords=keywords.scores[rows],
        has_term=_holding(keywords.holders, column, len(rows)),
        rarities=keywords.rarities,
        lengths=features.keywords.lengths.values[rows],
        named=_named(features, rows, probe),
        sequences=sequences[rows],
        collection_size=keywords.size,
        beyond=beyond,
        records=lambda candidates: catalog.records(shown[candidates]),
    )


def _in_order(rows: Rows, sequences: Rows) -> Rows:
    """Each row once, by sequence. A row's number differs from store to store, and so must break no tie."""
    rows = np.sort(rows)
    rows = np.concatenate([rows[:1], rows[1:][rows[1:] != rows[:-1]]])  # faster than np.unique
    return rows[np.argsort(sequences[rows], kind="stable")]


def _turns_at(features: RecordFeatures, turn_keys: Rows, allowed: Mask | None) -> Rows:
    """The allowed turn with each key, or -1."""
    rows = np.array([features.turn_at.get(turn_key, -1) for turn_key in turn_keys.tolist()], np.int64)
    return rows if allowed is None else np.where(allowed[rows], rows, -1)


def _said_then(catalog: Catalog, probe: Probe, allowed: Mask | None) -> Rows:
    if not probe.days:
        return np.empty(0, np.int64)
    days = np.ascontiguousarray(catalog.features().table.values["day"])
    then = np.logical_or.reduce([(days >= first) & (days <= last) for first, last in probe.days])
    return catalog.nearest(probe.vector, probe.depth // 2, then if allowed is None else then & allowed)[0]


def _fold(rows: Rows, similarity: Scores, homes: Rows, facts: Rows, fact_similarity: Scores) -> tuple[Scores, Rows]:
    """Let each turn be shown by its nearest fact, if that is as near as the turn. Returns similarities and rows."""
    shown, similarity = rows.copy(), similarity.copy()
    order = np.argsort(fact_similarity, kind="stable")
    order = order[fact_similarity[order] >= similarity[homes[order]] - 1e-4]
    shown[homes[order]], similarity[homes[order]] = facts[order], fact_similarity[order]
    return similarity, shown


def _holding(holders: list[Rows], column: Rows, size: int) -> Mask:
    has_term = np.zeros((len(holders), size + 1), bool)
    for term, holding in enumerate(holders):
        has_term[term, column[holding]] = True
    return has_term[:, :-1]


def _named(features: RecordFeatures, rows: Rows, probe: Probe) -> Mask:
    speakers = features.table.values["speaker"][rows]
    named = np.zeros(len(rows), bool)
    for name in probe.speakers:
        named |= speakers == features.speakers.get(name, -1)
        if not speakers.all():
            for term in terms(name):
                named |= (speakers == 0) & np.isin(rows, features.keywords.holders(term, None)[0])
    return named
