"""Erasing records, and whatever would bring their content back.

1. A turn takes with it the facts that came only from it, the answers to its questions, and summaries that draw on it.
2. A fact or a note takes its whole history, the turns that said it and the replies to those. Their other facts stay.
3. Where a filter matches both a fact and a turn that said it, only that turn and the replies to it go. The fact stays
   if it was also said somewhere that the filter does not match, and so do its other versions.
4. No erased message can be observed again.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from textmemory.filters.tree import EVERYTHING, Field, Filter, Test, all_of, among, relax
from textmemory.language.episodes import quotes
from textmemory.language.repeats import has_most_of, key_words
from textmemory.lineage import Lineage
from textmemory.links import Links, may_share_a_chat, occurrences, said_in
from textmemory.read.mentions import mentions_of
from textmemory.records import Record
from textmemory.records.bookkeeping import changed, key_of, question_of
from textmemory.scope import Scope
from textmemory.stores.collection import Records, Transaction
from textmemory.stores.marks import CLOSED, Closed
from textmemory.write.commit import writing

_REPEATED = all_of(among("origin", ["fact"]), Test(Field("extra", key_of("occurrences")), "exists"))
_ASKED_IN = key_of("asked_in")
_ANSWERS = all_of(among("origin", ["fact"]), Test(Field("extra", _ASKED_IN), "exists"))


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
        erase_copies(lineage, copies, turns)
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
    turns = {each.id: set(each.sources) if each.origin == "summary" else {each.extra[_ASKED_IN]} for each in found}
    stored = records.get(set[str]().union(*turns.values()))
    return [each for each in found if not stored.keys() >= turns[each.id]]


def erase_copies(lineage: Lineage, copies: Sequence[Record], erased: Iterable[Record]) -> None:
    """Erase those of the `unlinked_copies` that quote an erased turn or fact, or have its key words."""
    said = [(each, key_words(each.text)) for each in erased if copies and each.origin in ("turn", "fact")]

    def repeats(copy: Record) -> bool:
        if copy.origin != "summary":
            return has_most_of(question_of(copy) or "", *(words for _, words in said))
        facts = [words for each, words in said if each.origin == "fact" and may_share_a_chat(each, copy)]
        return has_most_of(copy.text, *facts) or quotes(copy.text, [each.text for each, _ in said])

    lineage.remove(filter(repeats, copies))


def _search(records: Records, ids: Sequence[str], where: Filter, mentions: bool) -> _Found:
    named = list(filter(where.matches, records.get(ids).values())) if ids else records.select(where)
    mentioning = mentions_of(Links(records), named, where if ids else EVERYTHING) if mentions else []
    # A repeated fact shows only one of its sessions and dates, so a filter on those may miss it.
    at_any_time = relax(where, lambda test: test.field.name not in ("session", "at"))
    repeated = records.select(all_of(_REPEATED, at_any_time)) if at_any_time != where and not ids else []
    is_spoken = any(record.origin in ("turn", "fact") for record in (*named, *mentioning, *repeated))
    return _Found(named, mentioning, repeated, unlinked_copies(records, named) if is_spoken else [])


def _forget(lineage: Lineage, found: _Found, where: Filter, *, by_filter: bool) -> None:
    records = lineage.records
    named = list(filter(where.matches, _reread(records, found.named)))
    others = _reread(records, found.mentioning)
    turns = {record.id for record in (*named, *others) if record.origin == "turn"}
    taken_back = _matched_sources(records, [*named, *_reread(records, found.repeated)], where) if by_filter else {}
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
    erase_copies(lineage, found.copies, records.erased_records() if found.copies else ())


def _reread(records: Records, found: Sequence[Record]) -> list[Record]:
    now = records.get([record.id for record in found])
    return [now[record.id] for record in found if record.id in now]


def _may_revive_a_fact(links: Links, found: Sequence[Record]) -> bool:
    facts = links.dependants([record.id for record in found])
    return any(len(fact.sources) > 1 for fact in facts) or bool(links.dependants([fact.id for fact in facts]))


def _matched_sources(records: Records, named: Sequence[Record], where: Filter) -> dict[str, list[str]]:
    """By the id of each fact that a filter matches along with some of its turns: those turns, stored or not."""
    facts = {record.id: record for record in named if record.origin == "fact"}
    stored = records.get({turn for fact in facts.values() for turn in fact.sources})
    matched: dict[str, list[str]] = {}
    for fact in facts.values():
        for id, at, session in occurrences(fact):
            as_said = changed(fact, at=at, session=session)
            if (
                id
                and where.matches(as_said)
                and where.matches(stored.get(id) or changed(as_said, id=id, origin="turn"))
            ):
                matched.setdefault(fact.id, []).append(id)
    return matched
