"""Storing a conversation as episodes."""

import hashlib
import json
from dataclasses import dataclass, field

from textmemory.embedding.records import embed_records
from textmemory.errors import ModelError
from textmemory.filters.tree import all_of, among
from textmemory.language import episodes
from textmemory.language.claims import Skipped
from textmemory.links import UNOBSERVED, message_hash
from textmemory.llm.adapt import LLM
from textmemory.records import Record
from textmemory.records.bookkeeping import changed
from textmemory.scope import Scope
from textmemory.stores.collection import Records
from textmemory.stores.marks import CLOSED, Closed
from textmemory.text.terms import terms, words
from textmemory.write.commit import writing
from textmemory.write.fields import checked_fields, screened
from textmemory.write.outcome import Failure

_MOST_ALIKE = 10_000


@dataclass(frozen=True, slots=True)
class Summary:
    """What `summarize` made."""

    exchanges: int
    """How many user turns the conversation had."""
    episodes: list[Record] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    failed: list[Failure] = field(default_factory=list)


def summarize(scope: Scope, llm: LLM | None, turns: list[Record], skipped: list[Skipped]) -> Summary:
    turns = _as_stored(scope.records, screened(scope, turns, skipped))
    forgotten = _forgotten(scope.records, turns)
    skipped += [Skipped("forgotten", "", id) for id in forgotten]
    turns = [turn for turn in turns if turn.id not in forgotten]
    summary = Summary(exchanges=sum(turn.role == "user" for turn in turns), skipped=skipped)
    records: list[Record] = []
    for part in episodes.parts(turns):
        try:
            records += map(_record, episodes.written(llm, part) if llm else episodes.selected(part))
        except ModelError as error:
            summary.failed.append(Failure(str(error), tuple(dict.fromkeys(line.turn.id for line in part))))
    records = screened(scope, list({record.id: record for record in records}.values()), skipped)
    if not records:
        return summary
    model, matrices = scope.embedder.check_embedder(), embed_records(scope.embedder, records)
    observed = [turn.id for turn in _as_stored(scope.records, turns)]  # more may have come while the LLM worked
    with writing(scope, model, adds=True) as lineage:
        stored, forgotten = lineage.records.get([each.id for each in records]), _forgotten(lineage.records, turns)
        for record, vectors in zip(records, matrices, strict=True):
            if record.id in stored or not forgotten.isdisjoint(record.sources):
                skipped.append(Skipped("duplicate" if record.id in stored else "forgotten", "", record.id))
            else:
                lineage.add(record, vectors)
        lineage.link_summaries(list(lineage.records.get(observed).values()))
        summary.episodes.extend(lineage.records.get([each.id for each in records if each.id not in stored]).values())
    return summary


def _as_stored(records: Records, turns: list[Record]) -> list[Record]:
    """A message that was observed under another id, as when it has none, gets the id of the latest turn like it."""
    known = records.get([turn.id for turn in turns])
    wanted = {(turn.role, turn.text) for turn in turns if turn.id not in known}
    longest = {term for _, text in wanted for term in sorted(terms(text[:400]), key=len)[-2:]}
    alike = all_of(among("origin", ["turn"]), among("text", [text for _, text in wanted]))
    found = records.matching(sorted(longest), _MOST_ALIKE, alike) if longest else []
    ids = {(turn.role, turn.text): turn.id for turn, _ in sorted(found, key=lambda match: match.record.sequence)}
    return [turn if turn.id in known else changed(turn, id=ids.get((turn.role, turn.text), turn.id)) for turn in turns]


def _forgotten(records: Records, turns: list[Record]) -> set[str]:
    """The ids of those that have been forgotten or hidden."""
    ids = [turn.id for turn in turns]
    hidden = {id for id, turn in records.get(ids).items() if turn.hidden_at}
    return hidden | {id for id, reason in records.marks(CLOSED, ids).items() if reason is Closed.FORGOTTEN}


def _record(episode: episodes.Episode) -> Record:
    """Its id follows from its content, so that summarizing a conversation again adds nothing."""
    last = episode.turns[-1]
    # A message as short as "thank you" may well come again in another chat, so it ties a summary to nothing.
    long = (turn for turn in episode.turns if len(words(turn.text[:100])) > 2 or len(terms(turn.text[:100])) > 2)
    shared = {"session", "metadata", "at", "utc_offset", "created_at", "updated_at"}
    return Record(
        id=hashlib.sha256(json.dumps([episode.text, last.session, str(last.at.date())]).encode()).hexdigest()[:32],
        origin="summary",
        kind="episodic",
        sources=tuple(dict.fromkeys(turn.id for turn in episode.turns)),
        extra={UNOBSERVED: sorted(set(map(message_hash, long)))},
        **checked_fields({"text": episode.text}),
        **{name: getattr(last, name) for name in shared},
    )
