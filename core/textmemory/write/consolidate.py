"""Merging near-duplicates. The parts stay in the history of what they were merged into."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import get_args

import numpy as np

from textmemory.embedding.records import embed_records
from textmemory.errors import ModelError
from textmemory.filters.tree import all_of, among, canonical, current
from textmemory.language.claims import Skipped
from textmemory.language.merge import Group, llm_groups, safe_groups
from textmemory.lineage import merged_sources
from textmemory.llm.adapt import LLM
from textmemory.records import Importance, Record, new_id
from textmemory.records.bookkeeping import bookkeeping, changed
from textmemory.records.origins import Can, origins_that
from textmemory.scope import Scope, now
from textmemory.stores.base import Entry
from textmemory.text.dates import spans
from textmemory.write.commit import writing
from textmemory.write.fields import screened
from textmemory.write.outcome import Failure

_LARGEST_CLUSTER = 10
_LONGEST_TEXT = 500  # characters, so that a cluster fits a small model's window
_BLOCK = 256


@dataclass(frozen=True, slots=True)
class Merge:
    record: Record
    parts: list[Record]


@dataclass(slots=True)
class Consolidation:
    """What `consolidate` did or, in a dry run, would do."""

    before: int
    """How many current facts and notes there were."""
    merges: list[Merge] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    failed: list[Failure] = field(default_factory=list)

    @property
    def clusters_merged(self) -> int:
        return len(self.merges)

    @property
    def after(self) -> int:
        return self.before - sum(len(merge.parts) - 1 for merge in self.merges)


def consolidate(scope: Scope, llm: LLM | None, *, threshold: float, dry_run: bool) -> Consolidation:
    records = scope.records.select(all_of(current(now()), among("origin", origins_that(Can.RECONCILE))))
    report = Consolidation(before=len(records))
    alike: dict[Hashable, list[str]] = defaultdict(list)
    for record in records:
        if len(record.text) <= _LONGEST_TEXT:
            alike[_must_agree(record)].append(record.id)
    for ids in alike.values():
        entries = scope.records.entries(ids) if len(ids) > 1 else {}
        for cluster in _clusters([entries[id] for id in ids if id in entries], threshold):
            for group in _groups(llm, cluster, report):
                parts = [cluster[index] for index in group.indexes]
                for merged in screened(scope, [_merged(parts, group.text)], report.skipped):
                    if stored := merged if dry_run else _store(scope, merged, parts, report):
                        report.merges.append(Merge(stored, parts))
    return report


def _must_agree(record: Record) -> Hashable:
    """Whatever a merge must not change, or a filter that found a part would no longer find it."""
    days = tuple(spans(record.text, record.local_at.date())[:1])
    return record.speaker, canonical(record.metadata), record.description, record.expires_at, days


def _clusters(entries: Sequence[Entry], threshold: float) -> Iterator[list[Record]]:
    """Each record with the nearest of those, not yet in a cluster, that are within the threshold."""
    vectors = np.array([entry.vectors[0] for entry in entries])
    free = np.ones(len(entries), bool)
    for start in range(0, len(entries), _BLOCK):
        for index, cosines in enumerate(vectors[start : start + _BLOCK] @ vectors.T, start):
            near = np.flatnonzero(free & (cosines >= threshold - 1e-6)) if free[index] else np.empty(0, int)
            near = np.sort(near[np.argsort(-cosines[near], kind="stable")[:_LARGEST_CLUSTER]])
            if len(near) > 1:
                free[near] = False
                yield [entries[other].record for other in near.tolist()]


def _groups(llm: LLM | None, cluster: Sequence[Record], report: Consolidation) -> list[Group]:
    texts = [record.text for record in cluster]
    if llm is None:
        return safe_groups(texts)
    try:
        groups, refusals = llm_groups(llm, texts)
    except ModelError as error:
        report.failed.append(Failure(str(error), tuple(record.id for record in cluster)))
        return []
    report.skipped += [Skipped(f"the LLM's merge was refused: {reason}", "") for reason in refusals]
    return groups


def _merged(parts: Sequence[Record], text: str) -> Record:
    lead, *_ = parts = sorted(parts, key=lambda part: part.origin != "fact")
    weightiest = max(parts, key=lambda part: get_args(Importance).index(part.importance))
    time = now()
    return changed(
        lead,
        extra={},
        id=new_id(),
        text=text,
        importance=weightiest.importance,
        category=weightiest.category or lead.category,
        sources=merged_sources(parts),
        at=max(part.at for part in parts),
        created_at=time,
        updated_at=time,
        by_llm=bookkeeping(lead).by_llm,
    )


def _store(scope: Scope, merged: Record, parts: Sequence[Record], report: Consolidation) -> Record | None:
    model = scope.embedder.check_embedder()
    (vectors,) = embed_records(scope.embedder, [merged])
    with writing(scope, model) as lineage:
        if lineage.records.get([part.id for part in parts]) == {part.id: part for part in parts}:
            return lineage.merge(sorted(parts, key=lambda part: part.origin != "fact"), merged, vectors)
    report.skipped.append(Skipped("one of its parts was changed or forgotten meanwhile", ""))
    return None
