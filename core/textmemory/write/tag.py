"""Tagging turns, with the pass of the embedder that their vectors need anyway."""

from collections.abc import Sequence

from textmemory.embedding.records import HEAD, TAIL, Passes, embedded_part
from textmemory.language.statements import COMMITMENT, question_before
from textmemory.language.tagger import Reader, tag
from textmemory.records import Record
from textmemory.records.tags import with_tags
from textmemory.stores.collection import Records
from textmemory.text.passages import passages
from textmemory.write.turns import exchanges

_PAGE = 32  # turns whose token vectors are held at once


def tagged(passes: Passes, records: Records, turns: Sequence[Record]) -> list[Record]:
    before = {exchange.turn.id: exchange.before for exchange in exchanges(records, turns)}
    found: list[Record] = []
    for start in range(0, len(turns), _PAGE):
        page = turns[start : start + _PAGE]
        with passes.reader([part for turn in page for part in passages(embedded_part(turn))]) as reader:
            found += [_tagged(reader, turn, before.get(turn.id)) for turn in page]
    return found


def _tagged(reader: Reader, turn: Record, before: Record | None) -> Record:
    def embedded(start: int) -> bool:
        return not HEAD <= start < len(turn.text) - TAIL

    if turn.role == "user":
        found = tag(turn.text, "user", question_before(turn, before), reader, embedded)
        return with_tags(turn, [each for each in found if each.label != "settled"])
    found = tag(turn.text, "assistant", "", reader, embedded) if turn.role == "assistant" else []
    settled = [each for each in found if each.label == "settled"]
    category = turn.category or (COMMITMENT if any(each.is_likely for each in settled) else None)
    return with_tags(turn.model_copy(update={"category": category}), settled)
