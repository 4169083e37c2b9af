"""Cutting records into what a block is made of: facts, notes, and single sentences."""

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np

from textmemory.embedding.records import HEAD, TAIL, texts_of
from textmemory.filters.tree import Filter
from textmemory.language.repeats import span_in
from textmemory.language.statements import question_before
from textmemory.language.tagger import FACT_LABELS, tags_of
from textmemory.links import has_expired
from textmemory.read.recall import Request
from textmemory.read.surroundings import Surroundings
from textmemory.records import Record
from textmemory.records.bookkeeping import question_of
from textmemory.records.tags import Tag
from textmemory.scope import now
from textmemory.support.vectors import NO_VECTORS, Vectors
from textmemory.text.cleaning import spoken
from textmemory.text.passages import PASSAGE_BYTES, located, passages, sentences
from textmemory.text.secrets import masked, masked_answer
from textmemory.text.terms import content_stems, stems, terms, words

_SENTENCE_BYTES = 220  # a longer one is cut
_PASSAGES = 3  # of a long text, the best are cut into sentences
_WORDS_WEIGHT = 0.4  # of cosine, for a passage that has all the words of the query
_BARE_ANSWER = 3  # words, in a turn that means nothing without the question before it
_UNCUT_LABELS = (*FACT_LABELS, "settled")
_MARKUP = re.compile(r"\A(?:[-*•#>\s,;:.]|\d{1,2}[.)]\s)+|[\s,;]+\Z")


@dataclass
class Candidate:
    record: Record
    """The fact or the note, or else what the sentence is cut from."""
    text: str
    """With any secret in a turn masked."""
    turn: Record | None = None
    span: tuple[int, int] | None = None
    """In the turn or, if there is none, in the record."""
    tags: Sequence[Tag] = ()
    """The turn's tags that overlap it by more than half."""
    question: str | None = None
    """What it answers, if it makes no sense alone."""
    outdated: Sequence[Record] = ()
    """The facts that it states or repeats, and that no longer hold."""
    vector: Vectors | None = None
    has_own_vector: bool = True
    """If not, it has that of its passage."""

    @cached_property
    def wording(self) -> Hashable:
        """The same words are shown once for each speaker, whatever their case and punctuation."""
        return self.record.speaker, self.question, self.record.happens_at, " ".join(words(self.text)) or self.text

    @property
    def is_borrowed(self) -> bool:
        """Whether its words are pasted, quoted or played, and so not the speaker's own."""
        return self.record.origin == "turn" and any(tag.label == "quoted" and tag.is_likely for tag in self.tags)


def candidates(around: Surroundings, where: Filter, request: Request) -> Iterator[Candidate]:
    """Of the records that pass the filter: facts and short notes whole, and other texts as sentences."""
    time = now()
    allowed = {id: each for id, each in around.records.items() if where.matches(each) and not has_expired(each, time)}
    for record in allowed.values():
        if record.origin == "turn":
            yield from _sentences_of_turn(around, record, request, allowed)
        elif record.origin == "fact" or len(record.text.encode()) <= PASSAGE_BYTES:
            yield as_candidate(around, record)
        else:
            yield from _sentences(around, record, request, [])


def as_candidate(around: Surroundings, record: Record) -> Candidate:
    """A record in one piece, or the first 2,000 bytes of a long one."""
    text = passages(record.text[:8000], 2000)[0]
    turn, rows = around.source_turn(record), around.vectors.get(record.id, NO_VECTORS)
    span = span_in(record, turn.text) if turn else None
    return Candidate(
        record,
        masked(text) if record.origin == "summary" else text,
        turn,
        span,
        tags=_overlapping(tags_of(turn), span) if turn and span else (),
        question=question_of(record),
        outdated=[record] if record.replaced_by else (),
        vector=rows[0] if len(rows) else None,
    )


def _sentences_of_turn(
    around: Surroundings, turn: Record, request: Request, allowed: dict[str, Record]
) -> list[Candidate]:
    """What the turn says besides its facts, which are candidates themselves."""
    facts, before = around.facts.get(turn.id, []), around.before.get(turn.id)
    shown = [fact for fact in facts if fact.id in allowed]
    quotes = {fact.id: span for fact in shown if (span := span_in(fact, turn.text))}
    question = question_before(turn, before) if turn.role == "user" else ""
    found = list(_sentences(around, turn, request, list(quotes.values()), question))
    if len(turn.text) > HEAD + TAIL:  # as it is found by its words, only the sentences that have one count
        found = [each for each in found if set(request.query.terms).intersection(terms(each.text))] or found

    if before and question and len(turn.text.split()) <= _BARE_ANSWER:
        if not facts and not around.outdated_facts(before):  # a yes or a no needs the offer before the question too
            question = " ".join(sentences(before.text[-1000:])[-2:])[-240:]
        for each in found:
            each.question = question

    # A sentence that repeats an outdated fact is outdated too. A reply repeats those of the turn that it answers.
    for fact in around.outdated_facts(before if before and turn.role == "assistant" else turn):
        if fact.id not in quotes:
            for each in _repeating(fact, around.updates(fact) or [], found, turn):
                each.outdated = [*each.outdated, fact]

    reworded = stems(" ".join(fact.text for fact in shown if fact.id not in quotes and not fact.replaced_by))
    return [each for each in found if not (reworded and _is_covered(each.text, reworded))]


def _repeating(fact: Record, updates: Sequence[Record], found: list[Candidate], turn: Record) -> list[Candidate]:
    """The sentences with a word of a fact's old value: in a reply all, in the user's turn those with the most."""
    old = content_stems(fact.text) - stems(" ".join(update.text for update in updates))
    shared = [len(old & stems(each.text)) for each in found]
    least = 1 if turn.role == "assistant" else max(shared, default=0)
    return [each for each, count in zip(found, shared, strict=True) if count >= least]


def _is_covered(sentence: str, reworded: set[str]) -> bool:
    """Whether facts in other words have most of a sentence, and all its names and numbers."""
    details = stems(" ".join(word for word in sentence.split()[1:] if not word.islower()))
    content = content_stems(sentence)
    return details <= reworded and len(content & reworded) > len(content) / 2


def _sentences(
    around: Surroundings, record: Record, request: Request, taken: Sequence[tuple[int, int]], question: str = ""
) -> Iterator[Candidate]:
    """The sentences of the record's best passages, without the spans that are `taken` by its facts."""
    texts, rows = texts_of(record), around.vectors.get(record.id, NO_VECTORS)
    vectors = dict(zip(texts, rows, strict=True)) if len(texts) == len(rows) else {}
    turn = record if record.origin == "turn" else None
    tags = tags_of(turn) if turn else []
    statements = [(tag.start, tag.end) for tag in tags if tag.chance > 0.2 and tag.label in _UNCUT_LABELS]
    for start, end in _best_passages(record.text, vectors, request):
        raw = record.text[start:end]
        shown = _shown(raw, record.role or "", question) if record.origin in ("turn", "summary") else raw
        whole = tuple(record.text[a:b] for a, b in statements if a < end and b > start)
        left_out = tuple(record.text[a:b] for a, b in taken if a < end and b > start)
        for first, last in _cut(shown, whole, left_out):
            text, span = shown[first:last], (start + first, start + last)
            yield Candidate(
                record,
                text,
                turn,
                span if shown == raw else None,
                _overlapping(tags, span),
                vector=vectors.get(text, vectors.get(raw, rows[0] if len(rows) else None)),
                has_own_vector=text in vectors or len(text) > 0.8 * len(raw),
            )


def _best_passages(text: str, vectors: dict[str, Vectors], request: Request) -> list[tuple[int, int]]:
    """The spans of the few passages that match best, by meaning and by words, in the text's order."""
    wanted = [term[: max(len(term) - 1, 4)] for term in request.query.terms]  # "happi" stands for "happy"
    spans = list(_passages(text[: HEAD + TAIL]))
    if len(text) > HEAD + TAIL:  # its middle has no vectors, and is read only around the query's words
        lower = text.lower()
        places = {min(at, len(text)) for term in wanted for at in (lower.find(term), lower.rfind(term)) if at > HEAD}
        for start in sorted({max(at - PASSAGE_BYTES, 0) for at in places} | {len(text) - TAIL}):
            spans += [(start + a, start + b) for a, b in _passages(text[start : start + TAIL])[1:]]

    def worth(span: tuple[int, int]) -> float:
        passage = text[slice(*span)]
        share = sum(map(passage.lower().__contains__, wanted)) / max(len(wanted), 1)
        cosine = float(np.dot(vectors[passage], request.vector)) if passage in vectors else 0
        return _WORDS_WEIGHT * share + cosine

    return spans if len(spans) <= _PASSAGES else sorted(sorted(spans, key=worth, reverse=True)[:_PASSAGES])


@lru_cache(maxsize=512)
def _passages(text: str) -> list[tuple[int, int]]:
    return list(located(text, passages(text)))


@lru_cache(maxsize=1024)
def _shown(passage: str, role: str, question: str) -> str:
    return masked_answer(spoken(passage, role), question or None)  # format 1 kept reasoning and data


@lru_cache(maxsize=1024)
def _cut(text: str, whole: tuple[str, ...], left_out: tuple[str, ...]) -> list[tuple[int, int]]:
    """The spans of a text's sentences. Each of `whole` stays in one piece, and each of `left_out` is skipped."""
    places = {part: (at, at + len(part)) for part in (*whole, *left_out) if (at := text.find(part)) >= 0}
    skipped = [places[part] for part in left_out if part in places]
    pieces = (piece for sentence in sentences(text) for piece in passages(sentence, _SENTENCE_BYTES))
    cuts = {start for start, _ in located(text, pieces) if not any(a < start < b for a, b in places.values())}
    cuts.update(*places.values(), [len(text)])
    found = []
    for start, end in pairwise(sorted(cuts)):
        piece = _MARKUP.sub("", text[start:end])
        is_filler = len(piece) < 12 and piece != text.strip() and not terms(piece)
        if any(map(str.isalnum, piece)) and not is_filler and not any(a <= start < b for a, b in skipped):
            first = text.index(piece, start)
            found.append((first, first + len(piece)))
    return found


def _overlapping(tags: Sequence[Tag], span: tuple[int, int]) -> list[Tag]:
    """The tags that share with the span more than half of whichever is shorter."""
    start, end = span
    return [t for t in tags if min(t.end, end) - max(t.start, start) > min(end - start, t.end - t.start) / 2]
