"""What the score knows of each candidate. The shipped weights depend on every feature, and on their order."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from textmemory.index.arrays import Rows, Scores, largest
from textmemory.language import ngrams
from textmemory.language.classifiers import classifiers
from textmemory.language.query import CUES
from textmemory.language.statements import category_of
from textmemory.language.tagger import FACT_LABELS, tags_of
from textmemory.language.traits import Trait, traits
from textmemory.read.agenda import next_time
from textmemory.read.candidates import Candidate
from textmemory.read.leads import Leads
from textmemory.read.profile import centrality
from textmemory.read.recall import Request
from textmemory.read.sessions import LONG_PAUSE
from textmemory.read.surroundings import Surroundings
from textmemory.records import Record
from textmemory.records.bookkeeping import updates_of
from textmemory.records.tags import Tag
from textmemory.text.terms import terms

_CATEGORIES = "name health instruction people home work project preference possession habit".split()  # noqa: SIM905
_SYNONYMS: dict[str | None, str] = {"place": "home"}  # as an LLM calls it
_TRAITS = (Trait.PERSONAL, Trait.PREFERENCE, Trait.TIME, Trait.PAST, Trait.ASKS, Trait.ADDRESSES)
_SHAPE = ("length", "digit", "a name", *(f"trait {trait.name}" for trait in _TRAITS), "chatter")
_SIGNALS = ("speaker", "date", "answer", "reply", "continuation", "nearby", "session", "echo")
_ANCHORS = 6  # the best matches, whose subject the others are compared with
_UNRANKED = -8  # the log-odds of a record that the ranker did not see
_LONGEST_CHATTER = 100  # characters
_A_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]")

Features = dict[str, Any]
"""By name: a number for each candidate, or one for them all."""


def features_of(found: Sequence[Candidate], request: Request, leads: Leads, around: Surroundings) -> Features:
    own = _of_the_candidates(found, request, around) | _of_the_times(found, request, leads)
    vectors = np.array([np.zeros_like(request.vector) if each.vector is None else each.vector for each in found])
    match = _of_the_match(found, vectors, request, leads, around)
    return _of_the_message(request, leads) | own | match | _of_the_subject(found, vectors, own | match)


def _of_the_message(request: Request, leads: Leads) -> Features:
    query, evidence = request.query, leads.hits[0].evidence
    return {
        **{f"asks {intent}": chance for intent, chance in query.intents.items()},
        **{f"cue {cue}": cue in query.cues for cue in CUES},
        "needs nothing": -np.log(1.001 - query.asks("general", "chatter")),
        "english": query.is_english,
        "follows up": len(query.topic) > len(query.text),
        "terms": np.log1p(len(query.terms)),
        "names a speaker": bool(query.speakers),
        "names a time": query.names_a_time,
        "speaks of oneself": bool(traits(query.text) & Trait.PERSONAL),
        "known words": evidence.term_shares @ evidence.pool.has_term.any(axis=1),
        "size": np.log(min(evidence.pool.collection_size, 1000) + 1),
    }


def _of_the_candidates(found: Sequence[Candidate], request: Request, around: Surroundings) -> Features:
    """What each one is, whatever the message."""
    records = [each.record for each in found]
    is_kept = np.array([record.origin in ("fact", "note") for record in records])
    tags = [max(each.tags, key=lambda tag: tag.chance, default=_as_stored(each.record)) for each in found]
    chances, labels = np.array([tag.chance for tag in tags]), np.array([tag.label for tag in tags])
    stored = [_SYNONYMS.get(record.category, record.category or "") for record in records]
    categories = np.where(is_kept, stored, [category_of(tag.label) for tag in tags])
    turns = [each.turn for each in found]
    asking = [around.before.get(turn.id, turn) if turn and turn.role == "assistant" else turn for turn in turns]
    features = {
        "kept": is_kept,
        "assistant": [record.role == "assistant" for record in records],
        "named": [bool(record.speaker) for record in records],
        "answers": [bool(each.question) for each in found],
        "lasting": chances * (is_kept | np.isin(labels, FACT_LABELS)),
        "borrowed": chances * (labels == "quoted"),
        "settled": chances * (labels == "settled"),
        "stands": [tag.stands for tag in tags],
        "changes": [tag.changes for tag in tags],
        "central": [centrality(each, request.at) if kept else 0 for each, kept in zip(records, is_kept, strict=True)],
        "outdated": [bool(each.outdated) for each in found],
        "updated": [bool(updates_of(record)) for record in records],
        "opens": [bool(each.span and each.span[0] < 3) for each in found],
        "turn lasting": [_likeliest(turn, quoted=False) if turn else 1 for turn in turns],
        "turn pastes": [_likeliest(turn, quoted=True) if turn else 0 for turn in asking],
        "turn length": np.log1p([min(len(turn.text), 4000) / 100 if turn else 0 for turn in turns]),
        **dict(zip(_SHAPE, np.array([_words(each.text).shape for each in found]).T, strict=True)),
        **{name: chances * (categories == name) for name in _CATEGORIES},
    }
    return {name: np.asarray(values, np.float32) for name, values in features.items()}


def _as_stored(record: Record) -> Tag:
    """A stand-in tag for a candidate that has none, made from its record's fields."""
    is_kept, stands = record.origin in ("fact", "note"), record.importance == "high"
    return Tag(0, 0, "none", chance=is_kept, stands=stands, needs_context=0, changes=0)


def _likeliest(turn: Record, *, quoted: bool) -> float:
    return max((tag.chance for tag in tags_of(turn) if (tag.label == "quoted") == quoted), default=0)


def _of_the_times(found: Sequence[Candidate], request: Request, leads: Leads) -> Features:
    at, places = request.at, {id: place for place, id in enumerate(leads.in_its_sessions)}

    def days_to_go(record: Record) -> float:
        """NaN if it has no date, and -1 if it is over."""
        if record.happens_at is None:
            return np.nan
        record = next_time(record, at, at.tzinfo)
        start, end = record.happens_at, record.happens_until
        return max((start - at).days, 0) if start and end and end >= at else -1

    to_go = np.array([days_to_go(each.record) for each in found])
    ages = np.array([max((at - each.record.at).total_seconds(), 0) for each in found])
    place = np.array([places.get(each.turn.id, np.inf) if each.turn else np.inf for each in found])
    return {
        "lateness": 1 - (ages - ages.min()) / max(np.ptp(ages), 86_400),
        "latest": ages - ages.min() < LONG_PAUSE.total_seconds(),
        "ahead": to_go >= 0,
        "soon": np.where(to_go >= 0, np.exp(-np.abs(to_go) / 14), 0),
        "over": to_go < 0,
        "on its days": [each.record.id in leads.on_its_days for each in found],
        "on the agenda": [each.record.id in leads.ahead for each in found],
        "in its sessions": place < np.inf,
        "highlight": 3 / (3 + place),
    }


def _of_the_match(
    found: Sequence[Candidate], vectors: Scores, request: Request, leads: Leads, around: Surroundings
) -> Features:
    """How well the message is matched by each candidate, by its turn, and by the turn that this answers."""
    evidence, ranking = leads.hits[0].evidence, leads.hits[0].ranking
    scale, pool = evidence.scale, evidence.pool
    in_pool = {sequence: index for index, sequence in enumerate(pool.sequences.tolist())}
    nearest = {id: float(np.dot(rows, request.vector).max()) for id, rows in around.vectors.items() if len(rows)}

    def nearness(cosines: Any) -> Any:
        return np.clip((np.asarray(cosines) - scale.mean) / scale.spread, -2, 12)

    def of_pool(records: Sequence[Record | None], values: Any, missing: float = 0) -> Any:
        """Each record's value in one of the ranker's columns, or `missing` if the ranker did not see it."""
        indexes = [in_pool.get(record.sequence, -1) if record else -1 for record in records]
        return np.append(values, [missing])[indexes]

    wholes = [each.turn if each.turn and each.turn.sequence in in_pool else each.record for each in found]
    answered = [around.before.get(each.turn.id) if each.turn else None for each in found]
    shares = dict(zip(request.query.terms, evidence.term_shares.tolist(), strict=True))
    starts = {term[:4]: share for term, share in shares.items()}
    words = [_words(f"{each.question} {each.text}" if each.question else each.text) for each in found]
    meaning = nearness(np.einsum("ij,j->i", vectors, request.vector))
    coverage = np.array([sum(shares[term] for term in each.terms & shares.keys()) for each in words])
    odds = np.maximum(ranking.parts.sum(axis=0), _UNRANKED)
    ranked = of_pool(wholes, odds, _UNRANKED)
    parts = dict(zip(ranking.names, ranking.parts, strict=True))
    relevance = meaning + 6 * coverage
    _, turns = np.unique([(each.turn or each.record).id for each in found], return_inverse=True)
    # The coverage of the candidates before and after each, where they are of the same turn.
    beside = [np.where(np.roll(turns, by) == turns, np.roll(coverage, by), 0) for by in (-1, 1)]
    return {
        "meaning": meaning,
        "own vector": [each.has_own_vector for each in found],
        "best meaning": meaning.max(),
        "coverage": coverage,
        "near words": [sum(starts[start] for start in each.starts & starts.keys()) for each in words],
        "shared words": np.log1p([len(each.terms & shares.keys()) for each in words]),
        "relevance": relevance - relevance.max(),
        "relevance rank": np.log1p(_ranks(relevance, relevance)),
        "in its turn": relevance - best_in_group(relevance, turns),
        "beside": np.maximum(*beside) if len(found) > 1 else 0,
        "turn meaning": nearness([nearest.get(record.id, 0) for record in wholes]),
        "turn coverage": of_pool(wholes, evidence.coverage),
        "turn keywords": of_pool(wholes, evidence.bm25),
        "ranker": ranked,
        "best ranker": odds.max(),
        "ranker rank": np.log1p(np.minimum(_ranks(ranked, odds), 100)),
        "answered meaning": nearness([nearest.get(turn.id, 0) if turn else scale.mean for turn in answered]),
        "answered ranker": of_pool(answered, odds, _UNRANKED),
        **{name: of_pool(wholes, parts.get(name, np.zeros(len(pool)))) for name in _SIGNALS},
    }


def _of_the_subject(found: Sequence[Candidate], vectors: Scores, known: Features) -> Features:
    """What is on the subject of the best matches may be needed too, and most of all if it was said after them."""
    strength = known["relevance"] + 2 * known["lasting"] - 2 * known["assistant"] - 2 * known["borrowed"]
    anchors = largest(strength, _ANCHORS)
    weights = np.exp((strength[anchors] - strength.max()) / 3)[:, None]
    # `shared`, `near`, `same_kind` and the masks have a row for each anchor and a column for each candidate.
    words = [_words(each.text).terms for each in found]
    anchor_terms = sorted({term for anchor in anchors.tolist() for term in words[anchor]})
    has_term = np.array([[term in some for term in anchor_terms] for some in words], np.float32)
    shared = np.einsum("at,it->ai", has_term[anchors] / has_term.sum(axis=0), has_term)
    near = np.einsum("aj,ij->ai", vectors[anchors], vectors)
    near = np.maximum(near - np.median(near), 0)
    said = np.array([(each.turn or each.record).sequence for each in found])
    times = np.array([each.record.at.timestamp() for each in found])
    is_other = said != said[anchors, None]
    is_later = is_other & (times >= times[anchors, None]) & (known["assistant"] == 0)
    categories = np.array([known[name] for name in _CATEGORIES])
    same_kind = np.einsum("ca,ci->ai", categories[:, anchors], categories)
    updates = {id for anchor in anchors.tolist() for id in updates_of(found[anchor].record)}
    features: Features = {}
    for name, likeness in {"near": near, "shares words": np.minimum(shared, 1), "same kind": same_kind}.items():
        features[f"{name} as the best"] = (weights * likeness * is_other).max(axis=0)
        features[f"{name} and later"] = (weights * likeness * is_later).max(axis=0)
    return features | {"updates the best": [each.record.id in updates for each in found]}


class _Words(NamedTuple):
    terms: frozenset[str]
    starts: frozenset[str]
    shape: tuple[float, ...]
    """A number for each of `_SHAPE`."""


@lru_cache(maxsize=8192)
def _words(text: str) -> _Words:
    found, signs = frozenset(terms(text)), traits(text)
    has_traits = [bool(signs & trait) for trait in _TRAITS]
    chatter = classifiers()["intent"].chances(ngrams.of_text(text))["chatter"] if len(text) < _LONGEST_CHATTER else 0
    shape = (np.log1p(len(found)), any(map(str.isdigit, text)), bool(_A_NAME.search(text)), *has_traits, chatter)
    return _Words(found, frozenset(term[:4] for term in found), shape)


def _ranks(values: Any, among: Any) -> Any:
    """For each value, how many of `among` are greater."""
    return np.searchsorted(np.sort(-among), -values)


def best_in_group(values: Scores, groups: Rows) -> Scores:
    """For each value, the greatest in its group. Groups are numbered from 0."""
    best = np.full(len(values), -np.inf)
    np.maximum.at(best, groups, values)
    return best[groups]
