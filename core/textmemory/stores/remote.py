"""Recall on an engine that searches by itself.

The engine makes the searches that `gather` would: by meaning, by keywords, and among what was `said_on` the probe's
days. Their results and the `missing_turns` are a sample, from which `gather` then draws the same pool as on SQLite.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime

import numpy as np

from textmemory.filters.tree import Field, Filter, Test, all_of, any_of, turns_at
from textmemory.index.catalog import Catalog
from textmemory.index.gather import gather
from textmemory.index.keywords import CorpusStats
from textmemory.index.pool import NEIGHBOURS, SEEDS, Pool, Probe
from textmemory.stores.base import Entry, Match


def pool_of_sample(
    entries: Iterable[Entry], nearest: Sequence[Match], corpus: CorpusStats, probe: Probe, where: Filter
) -> Pool:
    sample = sorted(entries, key=lambda entry: entry.record.sequence)
    records = [entry.record for entry in sample]
    catalog = Catalog(len(probe.vector), lambda keys: [records[key] for key in keys])
    matrices = [np.empty((0, len(probe.vector)), np.float32), *(rows for _, rows in sample if len(rows))]
    catalog.extend(range(len(records)), records, [len(rows) for _, rows in sample], np.concatenate(matrices))
    beyond = nearest[-1].score if len(nearest) == probe.depth else -math.inf
    return replace(gather(catalog, probe, where, corpus), beyond=beyond)


def said_on(days: Iterable[tuple[int, int]]) -> Filter:
    def midnight(day: int) -> datetime:
        return datetime.fromordinal(min(max(day, 1), date.max.toordinal())).replace(tzinfo=UTC)

    at = Field("at")
    return any_of(*(all_of(Test(at, "gte", midnight(a)), Test(at, "lt", midnight(b + 1))) for a, b in days))


def missing_turns(nearest: Sequence[Match], matching: Sequence[Match], then: Sequence[Match] = ()) -> Filter:
    """The turns around the best matches and those behind the facts, unless they have been found."""
    found = [record for record, _ in (*nearest, *matching, *then)]
    wanted = {(record.session, record.position) for record in found if record.position is not None}
    for seed, _ in (*nearest[:SEEDS], *matching[:SEEDS]):
        if seed.position is not None:
            wanted.update((seed.session, seed.position + offset) for offset in NEIGHBOURS)
    return turns_at(wanted - {(record.session, record.position or 0) for record in found if record.origin == "turn"})
