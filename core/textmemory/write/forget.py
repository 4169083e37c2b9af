"""Erasing records, and whatever would bring their content back.

1. A turn takes with it the facts that came only from it, and the summaries that draw on it.
2. A fact or a note takes its whole history, the turns that said it and the replies to those. Their other facts stay.
3. Where a filter matches both a fact and a turn that said it, only that saying is taken back: the turn and the replies
   to it go, and the fact stays if it was also said somewhere that the filter does not match. So do its other versions.
4. No erased message can be observed again.
"""

from collections.abc import Iterator, Sequence

from textmemory.filters.tree import EVERYTHING, Field, Filter, Test, all_of, among, relax
from textmemory.lineage import Lineage, Links
from textmemory.read.mentions import mentions_of
from textmemory.records import Record
from textmemory.records.bookkeeping import changed, key_of
from textmemory.records.origins import Can, can
from textmemory.scope import Scope
from textmemory.stores.collection import Records
from textmemory.stores.marks import CLOSED, Closed
from textmemory.write.commit import writing
from textmemory.write.turns import replies_to

_REPEATED = all_of(among("origin", ["fact"]), Test(Field("extra", key_of("sayings")), "exists"))


def forget(scope: Scope, ids: Sequence[str], where: Filter, *, mentions: bool = False) -> int:
    """Erase the records that have one of the ids and match the filter. With no ids, the filter alone decides."""
    if not ids and where == EVERYTHING:
        return 0
    # Searching may take long, so it is done before the lock is taken. What it finds is read again under it.
    found = list(filter(where.matches, scope.records.get(ids).values())) if ids else scope.records.select(where)
    mentioning = mentions_of(Links(scope.records), found, where if ids else EVERYTHING) if mentions else []
    repeated = [] if ids else _repeated(scope.records, where)
    with writing(scope, compares=_may_revive_a_fact(Links(scope.records), found)) as lineage:
        records = lineage.records
        named = list(filter(where.matches, _reread(records, found)))
        others = _reread(records, mentioning)
        turns = {record.id for record in (*named, *others) if record.origin == "turn"}
        taken_back = {} if ids else dict(_matched_sayings(lineage, [*named, *_reread(records, repeated)], where))

        said_in = {turn for sources in taken_back.values() for turn in sources}
        _forget_statements(lineage, [record for record in named if record.id not in taken_back])
        _forget_turns(lineage, turns - said_in)
        _forget_sayings(lineage, said_in)
        rest = [*filter(where.matches, records.get(taken_back).values()), *others]
        _forget_sayings(lineage, _said_in(lineage, rest))  # or `relearn` would find them there again
        lineage.remove(rest)
    scope.store.scrub()  # even if nothing went, as this may repeat a call that was killed before it got here
    return len(records.change.erased)


def retract(scope: Scope, ids: Sequence[str]) -> int:
    if not (turns := [record for record in scope.records.get(ids).values() if record.origin == "turn"]):
        return 0
    with writing(scope, compares=_may_revive_a_fact(Links(scope.records), turns)) as lineage:
        lineage.retract([turn.id for turn in turns])
        lineage.erase(_reread(lineage.records, turns))
    scope.store.scrub()
    return len(lineage.records.change.erased)


def _reread(records: Records, found: Sequence[Record]) -> list[Record]:
    now = records.get([record.id for record in found])
    return [now[record.id] for record in found if record.id in now]


def _repeated(records: Records, where: Filter) -> list[Record]:
    """A repeated fact shows only one of its sessions and dates, so a filter on those may miss it."""
    anywhen = relax(where, lambda test: test.field.name not in ("session", "at"))
    return records.select(all_of(_REPEATED, anywhen)) if anywhen != where else []


def _may_revive_a_fact(links: Links, found: Sequence[Record]) -> bool:
    facts = links.dependants([record.id for record in found])
    return any(len(fact.sources) > 1 for fact in facts) or bool(links.dependants([fact.id for fact in facts]))


def _forget_turns(lineage: Lineage, ids: set[str], *, keep_facts: bool = False) -> None:
    lineage.retract(ids, keep_facts=keep_facts)
    lineage.erase(lineage.records.get(ids).values())
    for id in ids:
        lineage.records.mark(CLOSED, id, Closed.FORGOTTEN)


def _forget_statements(lineage: Lineage, named: Sequence[Record]) -> None:
    versions = lineage.versions((record for record in named if record.origin != "turn"), statements=True)
    said_in = _said_in(lineage, versions)
    lineage.erase(versions)
    _forget_sayings(lineage, said_in)


def _said_in(links: Links, records: Sequence[Record]) -> set[str]:
    statements = (record for record in records if can(record, Can.RECONCILE))
    return {saying.turn for record in statements for saying in links.sayings(record) if saying.turn}


def _forget_sayings(lineage: Lineage, turns: set[str]) -> None:
    """Erase turns for one thing that they said, with the replies, which may repeat it."""
    stored = lineage.records.get(turns).values()
    replies = {reply.id for turn in stored for reply in replies_to(lineage.records, turn)}
    _forget_turns(lineage, turns | replies, keep_facts=True)


def _matched_sayings(links: Links, named: Sequence[Record], where: Filter) -> Iterator[tuple[str, list[str]]]:
    """Each fact that a filter matches along with some of its turns, and those turns, stored or not."""
    facts = {record.id: record for record in named if record.origin == "fact"}
    stored = links.records.get({turn for fact in facts.values() for turn in fact.sources})
    for fact in facts.values():
        matched = []
        for turn, at, session in links.sayings(fact):
            then = changed(fact, at=at, session=session)
            if (
                turn
                and where.matches(then)
                and where.matches(stored.get(turn) or changed(then, id=turn, origin="turn"))
            ):
                matched.append(turn)
        if matched:
            yield fact.id, matched
