"""Erasing one fact, and cutting its words out of the turns that have them."""

from collections.abc import Sequence

from textmemory.embedding.records import embed_records
from textmemory.errors import InvalidInputError, StoreError
from textmemory.language.repeats import GAP, echoes, key_words, stated_in, without
from textmemory.links import Links, said_in
from textmemory.records import Record
from textmemory.records.bookkeeping import FORMERLY, bookkeeping, changed
from textmemory.records.origins import Can, can
from textmemory.records.tags import with_tags
from textmemory.scope import Scope, now
from textmemory.stores.marks import CLOSED, Closed
from textmemory.support import checks
from textmemory.write.commit import writing
from textmemory.write.forget import erase_copies, erase_turns, unlinked_copies
from textmemory.write.notes import existing

_TRIES = 3


def redact(scope: Scope, id: str) -> list[Record]:
    """Returns the turns that were cut, as they now are."""
    for _ in range(_TRIES):
        if not can(fact := existing(scope.records, id), Can.RECONCILE):
            raise InvalidInputError(f"{checks.brief(id)} is a {fact.origin}. Redact a fact or a note, or forget this.")
        wordings, turns, cut = plan = _plan(Links(scope.records), fact)
        model = scope.embedder.check_embedder() if cut else None
        vectors, copies = embed_records(scope.embedder, cut), unlinked_copies(scope.records, wordings)
        with writing(scope, model) as lineage:
            if (now_stored := lineage.records.one(id)) is None or _plan(lineage, now_stored)[:2] != plan[:2]:
                continue
            lineage.remove(wordings)
            lineage.reword({turn.id: (turns[turn.id], turn) for turn in cut}, keep_paraphrases=True)
            for turn, rows in zip(cut, vectors, strict=True):
                lineage.put(turn, rows, old=turns[turn.id])
                lineage.records.mark(CLOSED, turn.id, Closed.FORGOTTEN)  # the chat still has its old text
            emptied = {turn.id for turn in cut if not any(map(str.isalnum, turn.text.replace(GAP, "")))}
            erase_turns(lineage, emptied | (said_in(wordings) - turns.keys()), keep_facts=True)
            erase_copies(lineage, copies, wordings)
        scope.store.scrub()
        return [turn for turn in cut if turn.id not in emptied]
    raise StoreError(f"{checks.brief(id)} or its turns kept changing, so nothing was redacted. Try again.")


def _plan(links: Links, fact: Record) -> tuple[list[Record], dict[str, Record], list[Record]]:
    """The fact in all its wordings, the turns that said or answered it, and those that change, with their new text."""
    wordings = sorted(links.wordings([fact]), key=lambda each: each.sequence)
    said = links.records.get(said_in(wordings))
    turns = said | {reply.id: reply for reply in links.replies(said_in(wordings))}
    others = [each for some in links.facts_of(said).values() for each in some if each not in wordings]
    shared = {word for other in others for word in key_words(other.text)}
    cut = (_cut(turn, wordings, shared) for turn in turns.values())
    return wordings, turns, [turn for turn in cut if turn.text != turns[turn.id].text]


def _cut(turn: Record, wordings: Sequence[Record], shared: set[str]) -> Record:
    """The statement goes, and its words where the rest repeats them, apart from those that other facts need."""
    own = [each for each in wordings if turn.id in each.sources]
    spoken = [each for each in own if not bookkeeping(each).corrected] or own
    text = without(turn.text, [part for each in spoken for part in stated_in(each, turn.text)], ())
    words = {word for each in wordings if echoes(text, each.text) for word in key_words(each.text)}
    extra = {key: value for key, value in turn.extra.items() if key != FORMERLY}
    return with_tags(changed(turn, text=without(text, (), words - shared), updated_at=now(), extra=extra), None)
