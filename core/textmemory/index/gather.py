"""Drawing a pool of candidates from a catalog."""

import math

import numpy as np

from textmemory.filters.tree import Filter
from textmemory.index.arrays import Mask, Rows, Scores, largest
from textmemory.index.catalog import Catalog
from textmemory.index.features import RecordFeatures
from textmemory.index.keywords import CorpusStats
from textmemory.index.pool import NEIGHBOURS, SEEDS, Pool, Probe
from textmemory.text.terms import terms


def gather(catalog: Catalog, probe: Probe, where: Filter, corpus: CorpusStats | None = None) -> Pool:
    """The best by meaning, by keywords and among those said on the probe's days, and the turns around the very best."""
    features, allowed = catalog.features(), catalog.allowed(where)
    if probe.seen:
        table = features.table.values
        seen = table["turn"] & np.isin(table["text"], np.fromiter(map(hash, probe.seen), np.int64))
        unseen = ~np.isin(table["turn_key"], table["turn_key"][seen])
        allowed = unseen if allowed is None else allowed & unseen
    keywords = features.keywords.match(probe.terms, catalog.alive, corpus)

    nearest, cosines = catalog.nearest(probe.vector, probe.depth, allowed)
    beyond = float(cosines[-1]) if len(nearest) == probe.depth else -math.inf
    matching = np.flatnonzero(keywords.scores > 0 if allowed is None else (keywords.scores > 0) & allowed)
    matching = matching[largest(keywords.scores[matching], probe.depth)]
    seeds = np.concatenate([nearest[:SEEDS], matching[largest(keywords.scores[matching], SEEDS)]])
    around = _turns_at(features, np.add.outer(features.table.values["turn_key"][seeds], NEIGHBOURS).ravel(), allowed)
    found = _distinct(nearest, matching, around[around >= 0], _said_then(catalog, probe, allowed))

    table = features.table.values
    folded = found[(table["turn_key"][found] >= 0) & ~table["turn"][found]]
    turns = _turns_at(features, table["turn_key"][folded], allowed)
    folded, turns = folded[turns >= 0], turns[turns >= 0]
    rows = _distinct(found, turns)
    rows = np.delete(rows, np.searchsorted(rows, folded))

    cosines = catalog.flat.similarities(probe.vector, np.concatenate([rows, folded]))
    own = cosines[: len(rows)]
    shown_similarity, shown = _fold(rows, own.copy(), np.searchsorted(rows, turns), folded, cosines[len(rows) :])
    return Pool(
        vector=probe.vector,
        features=table[rows],
        # A quote adds nothing to what its turn says. A fact in other words may.
        similarity=np.where(table["quote"][shown], own, shown_similarity),
        shown_similarity=shown_similarity,
        keywords=keywords.scores[rows],
        has_term=_holding(keywords.holders, rows, shown, len(table)),
        rarities=keywords.rarities,
        lengths=features.keywords.lengths.values[rows],
        named=_named(features, rows, probe),
        sequences=catalog.sequences.values[rows],
        collection_size=keywords.size,
        beyond=beyond,
        records=lambda candidates: catalog.records(shown[candidates]),
    )


def _distinct(*groups: Rows) -> Rows:
    rows = np.sort(np.concatenate(groups))
    return np.concatenate([rows[:1], rows[1:][rows[1:] != rows[:-1]]])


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
    shown = rows.copy()
    order = np.argsort(fact_similarity)
    order = order[fact_similarity[order] >= similarity[homes[order]] - 1e-4]
    shown[homes[order]], similarity[homes[order]] = facts[order], fact_similarity[order]
    return similarity, shown


def _holding(holders: list[Rows], rows: Rows, shown: Rows, size: int) -> Mask:
    column = np.full(size, len(rows), np.int32)  # rows outside the pool all go to one spare column
    column[shown] = column[rows] = np.arange(len(rows))
    has_term = np.zeros((len(holders), len(rows) + 1), bool)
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
