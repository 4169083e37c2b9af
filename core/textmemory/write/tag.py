"""Tagging turns, with the pass of the embedder that their vectors need anyway."""

from collections.abc import Mapping, Sequence

from textmemory.embedding.records import HEAD, TAIL, Passes, embedded_part
from textmemory.language.claims import Exchange
from textmemory.language.statements import COMMITMENT, question_before
from textmemory.language.tagger import Reader, lead_for, tag, tags_of
from textmemory.records import Record
from textmemory.records.tags import Tag, with_tags
from textmemory.stores.collection import Records
from textmemory.text.passages import passages
from textmemory.write.turns import exchanges

_PAGE = 32  # turns whose token vectors are held at once


def tagged(passes: Passes, records: Records, turns: Sequence[Record]) -> list[Record]:
    said = {exchange.turn.id: exchange for exchange in exchanges(records, turns)}
    known, done = dict(passes.embedder.lately_tagged.copy()), dict[str, Record]()
    for start in range(0, len(turns), _PAGE):
        page = turns[start : start + _PAGE]
        with passes.reader([part for turn in page for part in passages(embedded_part(turn))]) as reader:
            for turn in page:
                lead = _lead(said[turn.id], done) if turn.role == "user" else ""
                tags = known.get((turn.text, lead)) if turn.role == "user" else None
                done[turn.id] = _marked(turn, _tags(turn, lead, reader) if tags is None else tags)
    return list(done.values())


def _lead(exchange: Exchange, done: Mapping[str, Record]) -> str:
    earlier = exchange.earlier and done.get(exchange.earlier.id, exchange.earlier)
    borrowed = earlier.text if earlier and any(tag.is_borrowed for tag in tags_of(earlier)) else ""
    return lead_for(exchange.turn.text, question_before(exchange.turn, exchange.before), borrowed)


def _tags(turn: Record, lead: str, reader: Reader) -> list[Tag]:
    def is_embedded(start: int) -> bool:
        return not HEAD <= start < len(turn.text) - TAIL

    if turn.role not in ("user", "assistant"):
        return []
    return tag(turn.text, "user" if turn.role == "user" else "assistant", lead, reader, is_embedded)


def _marked(turn: Record, tags: Sequence[Tag]) -> Record:
    """Only a reply can settle something, and it can do nothing else."""
    own = [each for each in tags if (each.label == "settled") != (turn.role == "user")]
    settles = any(each.label == "settled" and each.is_likely for each in own)
    return with_tags(turn.model_copy(update={"category": turn.category or (COMMITMENT if settles else None)}), own)
