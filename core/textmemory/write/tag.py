"""Tagging turns, with the pass of the embedder that their vectors need anyway."""

from collections.abc import Mapping, Sequence

from textmemory.embedding.records import HEAD, TAIL, Passes, embedded_part
from textmemory.language.claims import Exchange
from textmemory.language.statements import COMMITMENT, question_before
from textmemory.language.tagger import Reader, Voice, lead_for, may_borrow, tag, tags_of
from textmemory.records import Record
from textmemory.records.tags import Tag, with_tags
from textmemory.scope import Scope
from textmemory.text.passages import passages
from textmemory.write.turns import exchanges

_PAGE = 32  # turns whose token vectors are held at once


def tagged(scope: Scope, passes: Passes, turns: Sequence[Record]) -> list[Record]:
    """The turns with their tags. A user's message that was just tagged for its block is not read again."""
    said = {exchange.turn.id: exchange for exchange in exchanges(scope.records, turns)}
    known = {(text, lead): tags for text, lead, tags in scope.lately_tagged.copy()}
    done: dict[str, Record] = {}
    for start in range(0, len(turns), _PAGE):
        page = turns[start : start + _PAGE]
        with passes.reader([part for turn in page for part in passages(embedded_part(turn))]) as reader:
            for turn in page:
                if turn.role == "user":
                    lead = _lead(said[turn.id], done)
                    tags = known[turn.text, lead] if (turn.text, lead) in known else _tags(turn, "user", lead, reader)
                else:
                    tags = _tags(turn, "assistant", "", reader) if turn.role == "assistant" else []
                done[turn.id] = _marked(turn, tags)
    return list(done.values())


def _lead(exchange: Exchange, done: Mapping[str, Record]) -> str:
    earlier = exchange.earlier and done.get(exchange.earlier.id, exchange.earlier)
    borrowed = earlier.text if earlier and may_borrow(tags_of(earlier)) else ""
    return lead_for(exchange.turn.text, question_before(exchange.turn, exchange.before), borrowed)


def _tags(turn: Record, voice: Voice, lead: str, reader: Reader) -> list[Tag]:
    middle = range(HEAD, len(turn.text) - TAIL)  # of a very long text, which is not embedded
    return tag(turn.text, voice, lead, reader, embedded=lambda start: start not in middle)


def _marked(turn: Record, tags: Sequence[Tag]) -> Record:
    """The turn with the tags that its role allows: "settled" for a reply, and all the others for the user."""
    own = [each for each in tags if (each.label == "settled") != (turn.role == "user")]
    settles = any(each.label == "settled" and each.is_likely for each in own)
    return with_tags(turn.model_copy(update={"category": turn.category or (COMMITMENT if settles else None)}), own)
