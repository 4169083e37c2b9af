"""Finding the other records that speak of the same thing, by its words."""

from collections.abc import Sequence

from textmemory.filters.tree import Filter, all_of, among
from textmemory.lineage import Links
from textmemory.records import Record
from textmemory.records.origins import Can, origins_that
from textmemory.text.terms import stems, telling, terms

_SHARE = 0.6
_ALL = 1_000_000


def mentions_of(links: Links, named: Sequence[Record], where: Filter) -> list[Record]:
    """The records that have most of the telling words of one of these, or of one of a turn's facts.

    A turn with no facts and few words, such as "Berlin?", says too little to be matched.
    """
    facts = links.facts_of([record.id for record in named if record.origin == "turn"])
    where = all_of(among("origin", origins_that(Can.BE_ERASED_BY_A_MODEL)), where)
    found: dict[str, Record] = {}
    statements = (statement for record in named for statement in facts.get(record.id, [record]))
    for text in {each.text for each in statements if each.origin != "turn" or len(telling(each.text[:1000])) > 2}:
        wanted = telling(text[:1000])
        words = sorted(term for term in set(terms(text[:1000])) if wanted & {term, term[:5]})
        for record, _ in links.records.matching(words, _ALL, where) if words else ():
            if len(wanted & stems(record.text)) >= _SHARE * len(wanted):
                found[record.id] = record
    own = {record.id for record in named}
    return sorted((record for id, record in found.items() if id not in own), key=lambda record: record.sequence)
