"""Finding the other records that speak of the same thing, by its words."""

from collections.abc import Sequence

from textmemory.filters.tree import Filter, all_of, among
from textmemory.lineage import Links
from textmemory.records import Record
from textmemory.records.origins import Can, origins_that
from textmemory.text.terms import terms

# A statement's frame, which a mention may word in another way.
_FRAME = frozenset(terms("im ive user live move work like love hate use get name call really now actually diagnosed"))
_SHARE = 0.6
_STEM = 5  # letters, so that "allergic" meets "allergy"
_ALL = 1_000_000


def mentions_of(links: Links, named: Sequence[Record], where: Filter) -> list[Record]:
    """The records that have most of the telling words of one of these, or of one of a turn's facts."""
    facts = links.facts_of([record.id for record in named if record.origin == "turn"])
    where = all_of(among("origin", origins_that(Can.BE_ERASED_BY_A_MODEL)), where)
    found: dict[str, Record] = {}
    for text in {statement.text for record in named for statement in facts.get(record.id, [record])}:
        telling = sorted(set(terms(text[:1000])) - _FRAME)
        wanted = {term[:_STEM] if term.isalpha() else term for term in telling}
        for record, _ in links.records.matching(telling, _ALL, where) if telling else ():
            held = {term[:_STEM] if term.isalpha() else term for term in terms(record.text)}
            if len(wanted & held) >= _SHARE * len(wanted):
                found[record.id] = record
    own = {record.id for record in named}
    return sorted((record for id, record in found.items() if id not in own), key=lambda record: record.sequence)
