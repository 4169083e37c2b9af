"""Bringing records from an older format up to date, once, so that no other code has to read around them.

Format 1 had no marks of links, no list of the times that a fact was said, and no dates for plans. Neither it nor
format 2 stored what a turn responds to, or that a fact was edited.
"""

from collections.abc import Collection, Iterable, Mapping
from itertools import islice
from typing import Any

from textmemory.filters.tree import among
from textmemory.language.recurrence import recurrence
from textmemory.lineage import Lineage
from textmemory.links import occurrences, targets
from textmemory.read.agenda import dated
from textmemory.read.sessions import LONG_PAUSE
from textmemory.records import Record
from textmemory.records.bookkeeping import Occurrence, bookkeeping, changed, is_quote
from textmemory.records.origins import Can, can
from textmemory.scope import Scope
from textmemory.stores.marks import LINKED_FROM, OUTDATED_BY
from textmemory.write.turns import responded_to

_PAGE = 500


def upgrade_store(scope: Scope) -> None:
    """In one transaction, if the engine has them. If it is interrupted, the next opening does it again."""
    if scope.store.needs_upgrade():
        with scope.store.atomic():
            for collection in scope.store.collections():
                upgrade(scope.of(collection))
            scope.store.finish_upgrade()


def upgrade(scope: Scope, only: Collection[str] | None = None) -> None:
    """A collection or, after a load, those of its records that came from the older export."""
    stored = scope.records.scan(among("origin", ["turn", "fact", "note", "summary"]))
    records = (record for record in stored if only is None or record.id in only)
    last: dict[str | None, Record] = {}
    while ids := [record.id for record in islice(records, _PAGE)]:
        with scope.transaction() as transaction:
            lineage, found = Lineage(transaction), transaction.get(ids)
            page = [found[id] for id in ids if id in found]
            outdated = transaction.marks(OUTDATED_BY, {id for record in page for id in record.sources})
            transaction.marks(LINKED_FROM, set[str]().union(*map(targets, page)))  # one read for them all
            for record in page:
                if record.origin == "turn":
                    fields = _of_turn(lineage, record, last)
                else:
                    fields = _of_statement(scope, record, outdated) if can(record, Can.RECONCILE) else {}
                lineage.adopt(record, **(fields if changed(record, **fields) != record else {}))


def _of_turn(lineage: Lineage, turn: Record, last: dict[str | None, Record]) -> dict[str, Any]:
    """`last` has the latest turn of each session that is not a tool's."""
    before = last.get(turn.session)
    if before and turn.role == "user":
        is_next = (turn.position or 0) - (before.position or 0) == 1
        before = before if is_next and abs(turn.at - before.at) < LONG_PAUSE else None
    reply_to = turn.reply_to or responded_to(turn, before, lineage.records.one)
    if turn.role != "tool":
        last[turn.session] = changed(turn, reply_to=reply_to)
    return {"reply_to": reply_to}


def _of_statement(scope: Scope, record: Record, outdated: Mapping[str, str]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    notes = bookkeeping(record)
    if record.sources and not notes.occurrences and (said := list(_occurrences(scope, record))) != occurrences(record):
        fields["occurrences"] = said
    if record.origin == "fact":
        # Being repeated or replaced also changed a fact's time.
        edited = record.updated_at != record.created_at and len(record.sources) <= 1 and not record.replaced_by
        # In format 1, the one sign of a correction is that its turn is marked as outdated.
        is_marked = any(outdated.get(turn) == record.id or (edited and turn in outdated) for turn in record.sources)
        corrected = notes.corrected or (is_marked and not record.replaced_by and not is_quote(record))
        fields |= {"edited": record.edited or edited or corrected} | ({"corrected": True} if corrected else {})
    if record.happens_at is None or recurrence(record):
        when = dated(changed(record, happens_at=None), scope.options.context.timezone)
        fields |= {"happens_at": when.happens_at, "happens_until": when.happens_until} if when.happens_at else {}
    return fields


def _occurrences(scope: Scope, record: Record) -> Iterable[Occurrence]:
    """Format 1 also listed the parts of a merged record as its sources."""
    if record.origin == "fact" and len(record.sources) == 1:
        return occurrences(record)
    stored = scope.records.get(record.sources)
    sources = ((id, stored.get(id, record)) for id in record.sources)
    said = [Occurrence(id, each.at, each.session) for id, each in sources if each is record or each.origin == "turn"]
    return said if record.origin == "fact" else [*occurrences(record), *said]
