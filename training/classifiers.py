"""Fit the linear models: what language a text is in, what a message asks for, and how two statements bear on each other."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np

import regression
from corpus import Chat, Mark, Request
from textmemory import OnnxEmbedder
from textmemory.embedding.scale import UNRELATED, CosineScale
from textmemory.language import bearing, classifiers, ngrams
from textmemory.language.classifiers import Classifier
from textmemory.language.ngrams import Features
from textmemory.language.tagger import FACT_LABELS
from textmemory.text.passages import last_question

Examples = list[tuple[Features, Any]]

FOLDS = 4
RIVALS = 12
# The bits of a hash that are used, the ridge, and the least step between weights.
SETTINGS = {
    "foreign": (15, 0.1, 0.02),
    "change": (17, 0.4, 0.02),
    "bearing": (18, 0.7, 0),
    "intent": (17, 0.1, 0.05),
    "follow_up": (16, 0.3, 0.02),
}


@cache
def vector_of(text: str) -> Any:
    return OnnxEmbedder().embed([text])[0]


def both_ways(cases: Iterable[tuple[str, Any]]) -> Examples:
    """Each text by its words alone and, if it is English, again with the default embedder's vector."""
    examples: Examples = []
    for text, label in cases:
        examples.append((features := ngrams.of_text(text), label))
        if classifiers.is_english(text):
            examples.append((ngrams.with_vector(features, vector_of(text)), label))
    return examples


def said(chat: Chat) -> list[tuple[str, Mark]]:
    """The chat's statements, a short answer with its question."""
    return [
        (f"{last_question(message.before) * mark.leans} {message.text[mark.start : mark.end]}".strip(), mark)
        for message in chat.messages
        for mark in message.marks
        if mark.label in FACT_LABELS
    ]


def changes(chats: Sequence[Chat]) -> Examples:
    return both_ways((text, mark.changes) for chat in chats for text, mark in said(chat))


def pairs(chats: Sequence[Chat]) -> Examples:
    """Each statement with the nearest earlier ones that still hold, as the reconciler would find them."""
    scale, examples = CosineScale.of(np.array(list(map(vector_of, UNRELATED)))), []
    for chat in chats:
        found = said(chat)
        if not any(mark.changes for _, mark in found):
            continue
        vectors, read = [vector_of(text) for text, _ in found], [bearing.Statement(text) for text, _ in found]
        holding: list[int] = []
        for new, (text, mark) in enumerate(found):
            later = bearing.Statement(text, vectors[new])
            kin = [old for old in holding if mark.changes and mark.key and found[old][1].key == mark.key]
            for old in sorted(holding, key=lambda old: -vectors[old] @ vectors[new])[:RIVALS]:
                if len(kin) == 1 or old not in kin:  # of several with one key, any may be the one that changed
                    nearness = scale.nearness(float(vectors[old] @ vectors[new]))
                    examples.append((bearing.features_of(read[old], later, nearness), old in kin))
            holding = [*(old for old in holding if old not in kin), new]
    return examples


def fit(chats: Sequence[Chat], requests: Sequence[Request]) -> None:
    chats, models = [chat for chat in chats if not chat.is_held_out], classifiers.classifiers()

    def refit(name: Any, examples: Examples) -> None:
        bits, ridge, finest = SETTINGS[name]
        models[name] = regression.fit(examples, bits=bits, ridge=ridge, finest=finest)

    texts = [(chat.language, text) for chat in chats for text, _ in said(chat)] + [
        (r.language, r.text) for r in requests
    ]
    refit("foreign", [(ngrams.of_text(text), language != "en") for language, text in texts])
    refit("intent", both_ways((each.text, each.intent) for each in requests))
    refit("follow_up", both_ways((each.text, each.follows_up) for each in requests))
    # The pair model listens to the change model, which must not have seen the statements that it is asked about.
    examples: Examples = []
    for fold in range(FOLDS):
        refit("change", changes([chat for index, chat in enumerate(chats) if index % FOLDS != fold]))
        examples += pairs(chats[fold::FOLDS])
    refit("bearing", examples)
    refit("change", changes(chats))
    _write(models)


def _write(models: dict[Any, Classifier]) -> None:
    arrays = {name: model.weights for name, model in models.items()}
    for name, model in models.items():
        arrays |= {f"{name}.{field}": np.array(getattr(model, field)) for field in ("labels", "step", "bias")}
    np.savez_compressed(classifiers.WEIGHTS_FILE, **arrays)
