"""The tagger: one small network that marks the spans of a message that last, and says what kind each is.

It reads each word's hashed features and, where there are weights for the embedder, the word's vector from it. For each
word it gives the chance of every label, and whether a span starts there. `training/tagger.py` writes the weights, which
depend on every detail of `words_of` and `_features`.
"""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any, Literal, NamedTuple, TypeAlias
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from textmemory.language.classifiers import MODELS, classifiers
from textmemory.language.ngrams import normalized
from textmemory.records import Record
from textmemory.records.tags import Tag, stored_tags
from textmemory.support.runtime import load_session
from textmemory.support.vectors import Vectors
from textmemory.text.passages import located, passages, sentences
from textmemory.text.terms import vocabulary

Variant = Literal["default", "multilingual", "words"]
"""Whose token vectors the weights read. "words" reads none."""
Voice = Literal["user", "assistant", "lead"]
"""Whose words they are. A lead is read before them, and is not tagged."""
Spans: TypeAlias = NDArray[np.int64]

# training/README.md says what each label means.
FACT_LABELS = (
    *("name", "limit", "diet", "rule", "health", "people", "home", "work"),
    *("project", "like", "owns", "habit", "plan", "event", "about"),
)
LABELS = ("none", *FACT_LABELS, "quoted", "remember", "forget", "topic", "private", "settled")
STANDING_LABELS = (("name",), ("limit", "diet"), ("rule",))
"""The labels of a group have the same effect, so their chances add up."""
REQUEST_LABELS = ("forget", "private")
FLAGS = ("starts", "needs context", "changes")
LONGEST_STATEMENT = 500  # characters
BUCKETS, FEATURES_PER_WORD = 1 << 14, 6

_LONGEST_ANSWER = 160  # characters
_FAINTEST = 0.05  # the least chance of a tag
_WINDOW = 4  # passages
_OPENING = 200  # characters of a text with borrowed words, which are read before what follows it
_LETTERS = r"[^\W\u2e80-\U0003ffff]+"
_WORD = re.compile(rf"[\u2e80-\U0003ffff]|{_LETTERS}(?:['’]{_LETTERS})?|([^\w\s])\1*|(?<!\s\s\s)\n")
_SPEAKS = re.compile(
    r"(?i)\b(?:i|im|my|we|our|ich|mein\w*|mi|yo|soy|tengo|j|je|m[oa]n?|eu|meu|minha|sono|ho)\b|[我私僕]"
)
_DENIALS = vocabulary("not never dont doesnt didnt cant cannot wont isnt arent 不 没")
_FACTS = slice(1, 1 + len(FACT_LABELS))
_REQUESTS = slice(LABELS.index("remember"), LABELS.index("private") + 1)
_STANDING = np.array([[label in group for label in LABELS] for group in STANDING_LABELS], np.float32)


class Words(NamedTuple):
    """A text as the network reads it."""

    spans: Spans
    features: NDArray[np.int64]
    vectors: Vectors | None


class Reader(NamedTuple):
    """A set of weights, and the vectors that they read."""

    variant: Variant = "words"
    pooled: Callable[[str, Spans], Vectors] | None = None
    """The embedder's vector for each span of a passage."""


class Thresholds(NamedTuple):
    keep: float
    stand: float
    obey: float
    """From which a request to forget something, or not to keep it, is taken as one."""
    ask: float
    """From which an LLM is asked about a turn, with `ask_llm="likely"`."""


@cache
def thresholds(variant: Variant) -> Thresholds:
    return Thresholds(**json.loads((MODELS / f"tagger-{variant}.json").read_bytes()))


@cache
def _network(variant: Variant) -> Any:
    return load_session(MODELS / f"tagger-{variant}.onnx")


def load_models(variant: Variant) -> None:
    _network(variant), _network("words"), classifiers()


def lead_for(text: str, question: str, borrowed: str = "") -> str:
    """What is read before a user's message: the question that it may answer, if it is short.

    `borrowed` is their last message, if its words may not all be their own, as a role-play or a paste may go on.
    """
    return f"{borrowed[:_OPENING]} {question if len(text) <= _LONGEST_ANSWER else ''}".strip()


def tag(
    text: str, voice: Voice, lead: str, reader: Reader, embedded: Callable[[int], bool] = lambda _: True
) -> list[Tag]:
    """Tag a text of any length, a window at a time. The `lead` is read before it, and is not tagged.

    A window that starts where the text is not `embedded` is read by its words alone, if anyone speaks in it at all.
    """

    @cache  # a long text is often a log that repeats itself
    def read(reader: Reader, lead: str, parts: tuple[str, ...], window: str) -> list[Tag]:
        words = words_of(window, voice, reader, parts)
        return list(_tags(window, words.spans, chances(reader.variant, words_of(lead, "lead", reader), words)))

    spans = list(located(text, passages(text)))
    found: list[Tag] = []
    for first in range(0, len(spans), _WINDOW):
        window = spans[first : first + _WINDOW]
        start, end = window[0][0], window[-1][1]
        if embedded(start) or speaks_of_oneself(text[start:end]):
            parts = tuple(text[a:b] for a, b in window)
            tags = read(reader if embedded(start) else Reader(), lead, parts, text[start:end])
            found += [each._replace(start=start + each.start, end=start + each.end) for each in tags]
        if not first:  # a paste may go on, as from one message to the next
            lead = text[start:][:_OPENING] if may_borrow(found) else ""
    return found


def may_borrow(tags: Sequence[Tag]) -> bool:
    """Whether there is any sign of pasted or played words."""
    return any(each.label == "quoted" for each in tags)


def speaks_of_oneself(text: str) -> bool:
    return bool(_SPEAKS.search(text))


def tags_of(turn: Record) -> list[Tag]:
    """A turn that was stored without tags is tagged by its words alone."""
    stored = stored_tags(turn)
    return _by_words(turn.text[:2400], turn.role) if stored is None else stored


@lru_cache(maxsize=1024)
def _by_words(text: str, role: str | None) -> list[Tag]:
    return [] if role == "tool" else tag(text, "assistant" if role == "assistant" else "user", "", Reader())


@lru_cache(maxsize=1024)
def label_chances(statement: str) -> dict[str, float]:
    """If a text does state a fact: the chance of each label for it, by its words alone."""
    found = chances("words", words_of("", "lead", Reader()), words_of(statement, "user", Reader()))
    total = found[:, _FACTS].sum(axis=0) + 1e-9
    return dict(zip(FACT_LABELS, (total / total.sum()).tolist(), strict=True))


def words_of(text: str, voice: Voice, reader: Reader, parts: tuple[str, ...] = ()) -> Words:
    """`parts` are the passages in which the text is embedded, if there are several."""
    found = list(_WORD.finditer(text))
    spans = np.array([word.span() for word in found], np.int64).reshape(-1, 2)
    rows = [_features(word[0][:24], text[word.start() - 1 : word.start()].isspace(), voice) for word in found]
    vectors = None
    if reader.pooled and found:
        vectors = np.sum([reader.pooled(text[a:b], spans - a) for a, b in located(text, parts or [text])], axis=0)
    return Words(spans, np.array(rows, np.int64).reshape(-1, FEATURES_PER_WORD), vectors)


@lru_cache(maxsize=20_000)
def _features(word: str, is_spaced: bool, voice: Voice) -> tuple[int, ...]:
    plain, shape = normalized(word), (word[0].isupper(), word.isupper(), word.isalpha(), word.isdigit(), is_spaced)
    names = (f"word {plain}", f"stem {plain[:5]}", f"start {plain[:3]}", f"end {plain[-3:]}", str(shape), voice)
    return tuple(crc32(name.encode("utf-8", "replace")) % BUCKETS for name in names)


def chances(variant: Variant, lead: Words, words: Words) -> Vectors:
    """For each word, the chance of each of `LABELS` and then of `FLAGS`.

    The weights that go by the words alone always have a share, as they seldom make the same mistakes as the others.
    """
    if not len(words.spans):
        return np.empty((0, len(LABELS) + len(FLAGS)), np.float32)
    inputs: dict[str, Any] = {"features": np.concatenate([lead.features, words.features])}
    found: Vectors = _network("words").run(None, inputs)[0]
    if words.vectors is not None:
        inputs["vectors"] = np.concatenate([each.vectors for each in (lead, words) if each.vectors is not None])
        found = (found + 2 * _network(variant).run(None, inputs)[0]) / 3
    return found[len(lead.spans) :]


def _tags(text: str, spans: Spans, found: Vectors) -> Iterator[Tag]:
    """Cut the words into pieces, and judge each piece as a whole, so that no statement is kept in part."""
    if not len(spans):
        return
    lasting = found[:, _FACTS].sum(axis=1)
    edges = sorted({0, *_cuts(text, spans, found, lasting), len(spans)})
    for first, last in pairwise(sorted({*edges, *_run_ons(text, spans, edges)})):
        mean = np.average(found[first:last], axis=0, weights=lasting[first:last] + 0.1)
        labels, (_, needs_context, changes) = mean[: len(LABELS)], mean[len(LABELS) :]
        as_a_fact, standing = labels[_FACTS].sum(), _STANDING @ labels
        other = _FACTS.stop + int(labels[_FACTS.stop :].argmax())  # the likeliest label that is no fact's
        if labels[other] > as_a_fact:
            label, chance = LABELS[other], labels[other]
        elif standing.max() >= labels[_FACTS].max():
            label, chance = STANDING_LABELS[standing.argmax()][0], as_a_fact
        else:
            label, chance = FACT_LABELS[labels[_FACTS].argmax()], as_a_fact
        if chance >= _FAINTEST:
            rounded = (round(float(each), 2) for each in (chance, standing.max(), needs_context, changes))
            yield Tag(int(spans[first, 0]), int(spans[last - 1, 1]), label, *rounded)


def _cuts(text: str, spans: Spans, found: Vectors, lasting: Vectors) -> Iterator[int]:
    """The indexes of the words that start a piece: where the network says so, and around a request and its topic."""
    # A cut between two lasting words needs more evidence, as a fragment is worse than two statements in one.
    is_start = found[1:, len(LABELS)] > 0.5 + 0.3 * np.minimum(lasting[:-1], lasting[1:])
    in_request = found[:, _REQUESTS].sum(axis=1) > 0.5
    in_topic = in_request & (found[:, LABELS.index("topic")] > 0.5)
    for before in np.flatnonzero(is_start | np.diff(in_request) | np.diff(in_topic)).tolist():
        # Cut off from the word that denies it, a statement would say the opposite.
        yield before if normalized(text[slice(*spans[before])]) in _DENIALS else before + 1


def _run_ons(text: str, spans: Spans, edges: Sequence[int]) -> Iterator[int]:
    """A piece that is too long for a statement has run on into something else. It is cut after its first sentence."""
    for first, last in pairwise(edges):
        piece = text[spans[first, 0] : spans[last - 1, 1]]
        if len(piece) > LONGEST_STATEMENT and (found := sentences(piece)):
            yield int(np.searchsorted(spans[:, 0], spans[first, 0] + len(found[0])))
