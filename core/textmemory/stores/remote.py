"""Recall on an engine that searches by itself. It sends a sample, and candidates are drawn from that."""

import math
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime
from typing import NamedTuple

import numpy as np

from textmemory.filters.tree import Field, Filter, Test, all_of, any_of, turns_at
from textmemory.index.catalog import Catalog
from textmemory.index.gather import gather
from textmemory.index.keywords import CorpusStats
from textmemory.index.pool import NEIGHBOURS, SEEDS, Pool, Probe
from textmemory.records import Record
from textmemory.stores.base import Entry, Store


class Sample(NamedTuple):
    entries: Sequence[Entry]
    corpus: CorpusStats
    beyond: float
    """As in `Pool`."""


class RemoteStore(Store):
    @abstractmethod
    def corpus_stats(self, collection: str, terms: Sequence[str]) -> CorpusStats:
        """Count the collection's records, leaving out the facts that quote their turns."""

    def sample(self, collection: str, probe: Probe, where: Filter) -> Sample:
        """The records that `gather` would pick. An engine may do the same in fewer round trips."""
        nearest = self.nearest(collection, probe.vector, probe.depth, where)
        matching = self.matching(collection, probe.terms, probe.depth, where) if probe.terms else []
        found = [match.record for match in (*nearest, *matching)]
        if probe.days:
            then = all_of(where, said_on(probe.days))
            found += [match.record for match in self.nearest(collection, probe.vector, probe.depth // 2, then)]
        seeds = [match.record for match in (*nearest[:SEEDS], *matching[:SEEDS])]
        found += self.select(collection, all_of(where, missing_turns(found, seeds)))
        entries = self.entries(collection, {record.id for record in found})
        beyond = nearest[-1].score if len(nearest) == probe.depth else -math.inf
        return Sample(list(entries.values()), self.corpus_stats(collection, probe.terms), beyond)

    def pool(self, collection: str, probe: Probe, where: Filter) -> Pool:
        entries, corpus, beyond = self.sample(collection, probe, where)
        records = [entry.record for entry in entries]
        catalog = Catalog(len(probe.vector), lambda keys: [records[key] for key in keys])
        matrices = [np.empty((0, len(probe.vector)), np.float32), *(rows for _, rows in entries if len(rows))]
        catalog.extend(range(len(records)), records, [len(rows) for _, rows in entries], np.concatenate(matrices))
        return replace(gather(catalog, probe, where, corpus), beyond=beyond)


def said_on(days: Iterable[tuple[int, int]]) -> Filter:
    def midnight(day: int) -> datetime:
        return datetime.fromordinal(min(max(day, 1), date.max.toordinal())).replace(tzinfo=UTC)

    at = Field("at")
    return any_of(*(all_of(Test(at, "gte", midnight(a)), Test(at, "lt", midnight(b + 1))) for a, b in days))


def missing_turns(found: Sequence[Record], seeds: Sequence[Record]) -> Filter:
    """The turns around the seeds and those behind the facts, unless they have been found."""
    wanted = {(record.session, record.position) for record in found if record.position is not None}
    for seed in seeds:
        if seed.position is not None:
            wanted.update((seed.session, seed.position + offset) for offset in NEIGHBOURS)
    return turns_at(wanted - {(record.session, record.position or 0) for record in found if record.origin == "turn"})
