"""Fit the linear models: a text's language, what a message asks for, and what one statement does to another."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

import pairs
import regression
from corpus import Chat, Request
from textmemory.language import classifiers, ngrams
from textmemory.language.ngrams import Features
from textmemory.language.pairs import THRESHOLDS_FILE

Examples = list[tuple[Features, Any]]

# The bits of a hash that are used, the ridge, and the least step between weights.
SETTINGS = {"foreign": (15, 0.1, 0.02), "intent": (17, 0.1, 0.05), "follow_up": (16, 0.3, 0.02)}


def both_ways(cases: Iterable[tuple[str, Any]]) -> Examples:
    """Each text by its words alone and, if it is English, again with the default embedder's vector."""
    examples: Examples = []
    for text, label in cases:
        examples.append((features := ngrams.of_text(text), label))
        if classifiers.is_english(text):
            examples.append((ngrams.with_vector(features, pairs.vector_of(text)), label))
    return examples


def fit(chats: Sequence[Chat], requests: Sequence[Request]) -> None:
    models: dict[Any, classifiers.Classifier] = classifiers.classifiers()
    models.clear()

    def refit(name: str, examples: Examples) -> None:
        bits, ridge, finest = SETTINGS[name]
        models[name] = regression.fit(examples, bits=bits, ridge=ridge, finest=finest)

    texts = [
        (c.language, m.text[k.start : k.end]) for c in chats for m in c.messages for k in m.marks if c.file == "chats"
    ]
    texts += [(each.language, each.text) for each in requests]
    refit("foreign", [(ngrams.of_text(text[:300]), language != "en") for language, text in texts])
    refit("intent", both_ways((each.text, each.intent) for each in requests))
    refit("follow_up", both_ways((each.text, each.follows_up) for each in requests))

    found = list(pairs.examples(chats))
    examples = pairs.labelled([each for each in found if not each.is_held_out])
    models["pairs"] = regression.fit_by_adagrad(examples, bits=20, rate=0.05, epochs=4)
    chosen = pairs.choose_thresholds(models["pairs"], [each for each in found if each.is_held_out])
    THRESHOLDS_FILE.write_text(json.dumps(chosen) + "\n")

    arrays = {name: model.weights for name, model in models.items()}
    for name, model in models.items():
        arrays |= {f"{name}.{field}": np.array(getattr(model, field)) for field in ("labels", "step", "bias")}
    np.savez_compressed(classifiers.WEIGHTS_FILE, **arrays)
