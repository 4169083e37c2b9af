"""Erasing records, and whatever would bring their content back.

1. A turn takes with it the facts that came only from it, the answers to its questions, and summaries that draw on it.
2. A fact or a note takes its whole history, the turns that said it and the replies to those. Their other facts stay.
3. Where a filter matches both a fact and a turn that said it, only that saying is taken back: the turn and the replies
   to it go, and the fact stays if it was also said somewhere that the filter does not match. So do its other versions.
4. No erased message can be observed again.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from textmemory.filters.tree import EVERYTHING, Field, Filter, Test, all_of, among, relax
from textmemory.language.episodes import quotes
from textmemory.language.repeats import key_words, tells
from textmemory.lineage import Lineage
from textmemory.links import Links, said_in, sayings
from textmemory.read.mentions import mentions_of
from textmemory.records import Record
from textmemory.records.bookkeeping import bookkeeping, changed, key_of, question_of
from textmemory.scope import Scope
from textmemory.stores.collection import Records, Transaction
from textmemory.stores.marks import CLOSED, Closed
from textmemory.write.commit import writing

_REPEATED = all_of(among("origin", ["fact"]), Test(Field("extra", key_of("sayings")), "exists"))
_ANSWERS = all_of(among("origin", ["fact"]), Test(Field("extra", key_of("asked_in")), "exists"))


class _Found(NamedTuple):
    """Searching may take long, so it is done before the lock is taken. What it finds is read again under it."""

    named: list[Record]
    mentioning: list[Record]
    repeated: list[Record]
    copies: list[Record]


def forget(scope: Scope, ids: Sequence[str], where: Filter, *, mentions: bool = False) -> int:
    """Erase the records that have one of the ids and match the filter. With no ids, the filter alone decides."""
    if not ids and where == EVERYTHING:
        return 0
    found = _search(scope.records, ids, where, mentions)
    with writing(scope, compares=_may_revive_a_fact(Links(scope.records), found.named)) as lineage:
        _forget(lineage, found, where, by_filter=not ids)
    scope.store.scrub()  # even if nothing went, as this may repeat a call that was killed before it got here
    return len(lineage.records.change.erased)


def would_forget(scope: Scope, ids: Sequence[str], where: Filter, *, mentions: bool = False) -> list[Record]:
    """The same work, on a transaction that is never committed."""
    if not ids and where == EVERYTHING:
        return []
    draft = Transaction(scope.store, scope.collection, 0)
    with scope.store.snapshot():
        _forget(Lineage(draft), _search(scope.records, ids, where, mentions), where, by_filter=not ids)
        return sorted(draft.erased_records(), key=lambda record: record.sequence)


def retract(scope: Scope, ids: Sequence[str]) -> int:
    if not (turns := [record for record in scope.records.get(ids).values() if record.origin == "turn"]):
        return 0
    copies = unlinked_copies(scope.records, turns)
    with writing(scope, compares=_may_revive_a_fact(Links(scope.records), turns)) as lineage:
        lineage.retract([turn.id for turn in turns], keep_corrections=True)
        lineage.erase(_reread(lineage.records, turns))
        erase_quoting(lineage, copies, turns)
    scope.store.scrub()
    return len(lineage.records.change.erased)


def erase_turns(lineage: Lineage, ids: set[str], *, keep_facts: bool = False) -> None:
    lineage.retract(ids, keep_facts=keep_facts)
    lineage.erase(lineage.records.get(ids).values())
    for id in ids:
        lineage.records.mark(CLOSED, id, Closed.FORGOTTEN)


def unlinked_copies(records: Records, named: Sequence[Record]) -> list[Record]:
    """Summaries of turns that are not stored and, if some facts' turns are not, answers that hold such a question.

    Only their words tie them to what is erased.
    """
    said = said_in(named)
    found = records.select(among("origin", ["summary"]))
    found += records.select(_ANSWERS) if said - records.get(said).keys() else []
    turns = {each.id: set(filter(None, [bookkeeping(each).asked_in])) or set(each.sources) for each in found}
    stored = records.get(set[str]().union(*turns.values()))
    return [each for each in found if not stored.keys() >= turns[each.id]]


def erase_quoting(lineage: Lineage, copies: Sequence[Record], erased: Iterable[Record]) -> None:
    said = [record.text for record in erased if record.origin in ("turn", "fact")] if copies else []
    lineage.remove(copy for copy in copies if _quotes(copy, said))


def _quotes(copy: Record, said: Sequence[str]) -> bool:
    if copy.origin == "summary":
        return quotes(copy.text, said)
    return any(tells(question_of(copy) or "", key_words(text)) for text in said)


def _search(records: Records, ids: Sequence[str], where: Filter, mentions: bool) -> _Found:
    named = list(filter(where.matches, records.get(ids).values())) if ids else records.select(where)
    mentioning = mentions_of(Links(records), named, where if ids else EVERYTHING) if mentions else []
    # A repeated fact shows only one of its sessions and dates, so a filter on those may miss it.
    anywhen = relax(where, lambda test: test.field.name not in ("session", "at"))
    repeated = records.select(all_of(_REPEATED, anywhen)) if anywhen != where and not ids else []
    is_spoken = any(record.origin in ("turn", "fact") for record in (*named, *mentioning, *repeated))
    return _Found(named, mentioning, repeated, unlinked_copies(records, named) if is_spoken else [])


def _forget(lineage: Lineage, found: _Found, where: Filter, *, by_filter: bool) -> None:
    records = lineage.records
    named = list(filter(where.matches, _reread(records, found.named)))
    others = _reread(records, found.mentioning)
    turns = {record.id for record in (*named, *others) if record.origin == "turn"}
    taken_back = (
        dict(_matched_sayings(records, [*named, *_reread(records, found.repeated)], where)) if by_filter else {}
    )
    matched = {turn for sources in taken_back.values() for turn in sources}

    statements = (record for record in named if record.id not in taken_back and record.origin != "turn")
    versions = lineage.versions(statements, statements=True)
    # The replies are looked up first, as erasing a turn cuts their links to it.
    replies = {reply.id for reply in lineage.replies(said_in([*versions, *others]) | matched)}
    lineage.erase(versions)
    erase_turns(lineage, said_in(versions), keep_facts=True)
    erase_turns(lineage, turns - matched)
    erase_turns(lineage, matched | replies, keep_facts=True)
    rest = [*filter(where.matches, records.get(taken_back).values()), *others]
    again = said_in(rest)  # or `relearn` would find them there
    erase_turns(lineage, again | {reply.id for reply in lineage.replies(again)}, keep_facts=True)
    lineage.remove(rest)
    erase_quoting(lineage, found.copies, records.erased_records() if found.copies else ())


def _reread(records: Records, found: Sequence[Record]) -> list[Record]:
    now = records.get([record.id for record in found])
    return [now[record.id] for record in found if record.id in now]


def _may_revive_a_fact(links: Links, found: Sequence[Record]) -> bool:
    facts = links.dependants([record.id for record in found])
    return any(len(fact.sources) > 1 for fact in facts) or bool(links.dependants([fact.id for fact in facts]))


def _matched_sayings(records: Records, named: Sequence[Record], where: Filter) -> Iterator[tuple[str, list[str]]]:
    """Each fact that a filter matches along with some of its turns, and those turns, stored or not."""
    facts = {record.id: record for record in named if record.origin == "fact"}
    stored = records.get({turn for fact in facts.values() for turn in fact.sources})
    for fact in facts.values():
        matched = []
        for turn, at, session in sayings(fact):
            then = changed(fact, at=at, session=session)
            if (
                turn
                and where.matches(then)
                and where.matches(stored.get(turn) or changed(then, id=turn, origin="turn"))
            ):
                matched.append(turn)
        if matched:
            yield fact.id, matched
