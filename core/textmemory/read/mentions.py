"""Finding the other records that speak of the same thing."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from textmemory.filters.tree import Field, Filter, Test, all_of, among, any_of
from textmemory.language.repeats import echoes, has_most_of, key_words, rare_words
from textmemory.language.requests import ForgetRequest
from textmemory.links import Links, said_in
from textmemory.read.profile import LASTING
from textmemory.records import Record
from textmemory.records.bookkeeping import bookkeeping, text_of
from textmemory.records.origins import Can, origins_that
from textmemory.scope import Scope
from textmemory.stores.collection import Records
from textmemory.text.terms import stems, terms

_ALL = 1_000_000
_SPOKEN = among("origin", origins_that(Can.BE_ERASED_BY_A_MODEL))
_BY_MEANING = 12  # records that are looked at for a topic
# Chosen on the first half of benchmarks/data/forgetting.txt.
_ON_TOPIC, _AS_NEAR = 0.32, 0.85  # the least score of a record for a topic, and its least share of the best
_NAMES_IT, _BY_CATEGORY = 0.3, 0.15  # how near a topic is to a category that it names, and what that adds


def mentions_of(links: Links, named: Sequence[Record], where: Filter) -> list[Record]:
    """The records that have most of the key words of one of these, or of one of a turn's facts.

    A turn with no facts and few words, such as "Berlin?", says too little to be matched.
    """
    facts = links.facts_of([record.id for record in named if record.origin == "turn"])
    statements = (statement for record in named for statement in facts.get(record.id, [record]))
    found: dict[str, Record] = {}
    for text in {each.text for each in statements if each.origin != "turn" or len(key_words(each.text)) > 2}:
        wanted = key_words(text)
        matches = _with_a_word(links.records, text, where)
        found |= {each.id: each for each in matches if has_most_of(text_of(each), wanted)}
    own = {record.id for record in named}
    return sorted((record for id, record in found.items() if id not in own), key=lambda record: record.sequence)


def asked_to_forget(
    scope: Scope, request: ForgetRequest, speaker: str | None, at: datetime, just_said: Record | None
) -> list[Record]:
    """A speaker's statements on a request's topics, with the turns that told them and all that repeats them."""
    records, links = scope.records, Links(scope.records)
    theirs = any_of(among("speaker", [speaker]), among("role", ["assistant", "tool"]), among("origin", ["summary"]))
    where = all_of(theirs, Test(Field("at"), "lte", at))
    if request.topics:
        found = _on_its_topics(scope, request, where)
    else:
        found = [just_said, *links.facts_of([just_said.id]).get(just_said.id, ())] if just_said else []
    facts = links.wordings(filter(LASTING.matches, found))
    found += [*facts, *records.get(said_in(facts)).values(), *mentions_of(links, facts, where)]
    said = [each.text for each in facts] or [each.text for each in found if each.role == "user"]
    replies = links.replies({*said_in(facts), *(each.id for each in found if each.origin == "turn")})
    found += [reply for reply in replies if any(echoes(reply.text, text) for text in said)]
    for fact in facts:  # any later reply that has a name, or another rare word, of it
        later = all_of(where, among("role", ["assistant"]), Test(Field("at"), "gte", fact.at))
        if rare := rare_words(fact.text):
            found += [each for each in _with_a_word(records, fact.text, later) if rare & stems(each.text)]
    turns = {each.id for each in found if each.origin == "turn"}
    derived = links.dependants(turns)
    found += [each for each in derived if each.origin == "summary" or bookkeeping(each).asked_in in turns]
    return list({each.id: each for each in found}.values())


def _on_its_topics(scope: Scope, request: ForgetRequest, where: Filter) -> list[Record]:
    """The records that have a topic's words and, for a topic whose words none has, the user's nearest in meaning."""
    by_words = (each for topic in request.topics for each in _with_a_word(scope.records, topic, where))
    found = [each for each in by_words if request.is_about(text_of(each))]
    texts = [text_of(each) for each in found]
    users_own = all_of(where, any_of(LASTING, among("role", ["user"])))
    for topic in request.topics:
        if not any(has_most_of(text, key_words(topic)) for text in texts):
            found += _by_meaning(scope, topic, users_own)
    return found


def _with_a_word(records: Records, statement: str, where: Filter) -> Iterator[Record]:
    wanted = key_words(statement)
    words = sorted(term for term in set(terms(statement[:1000])) if wanted & {term, term[:5]})
    return (record for record, _ in (records.matching(words, _ALL, all_of(_SPOKEN, where)) if words else ()))


def _by_meaning(scope: Scope, topic: str, where: Filter) -> list[Record]:
    """A topic may have no word of what it means, as with "my address". A fact's category, "home", then helps."""
    vector, nearness = scope.embedder.query_vector(topic), scope.embedder.scale().nearness
    matches = scope.records.nearest(vector, _BY_MEANING, where)
    categories = sorted({record.category for record, _ in matches if record.category})
    cosines = (scope.embedder.embed(categories) @ vector).tolist()
    named = {name for name, cosine in zip(categories, cosines, strict=True) if nearness(cosine) >= _NAMES_IT}
    scores = [nearness(cosine) + _BY_CATEGORY * (record.category in named) for record, cosine in matches]
    least = max(_ON_TOPIC, _AS_NEAR * max(scores, default=0))
    found = [match.record for match, score in zip(matches, scores, strict=True) if score >= least]
    nearest_fact = {id: record for record, _ in reversed(matches) for id in record.sources}
    return found + [nearest_fact[turn.id] for turn in found if turn.id in nearest_fact]
