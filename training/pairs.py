"""Examples for the model that says what a later statement does to an earlier one, and the choice of its thresholds."""

import random
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from corpus import HERE, Chat
from textmemory import HashEmbedder, OnnxEmbedder
from textmemory.embedding.scale import UNRELATED, CosineScale
from textmemory.language import pairs
from textmemory.language.classifiers import Classifier
from textmemory.language.duplicates import same
from textmemory.language.ngrams import Features
from textmemory.language.tagger import FACT_LABELS
from textmemory.text.passages import last_question

RIVALS = 8
UNRELATED_SHARE = 0.35
PER_FORM = 20
RELATED = (
    {"home", "address"},
    {"move", "address"},
    {"move", "home"},
    {"employer", "job"},
    {"employer", "manager"},
)  # a change of one may change the other
# The share that must be right, in the held-out chats and in the held-out pairs, which are written to be hard.
PRECISION = {"replace": (0.95, 0.9), "link": (0.5, 0.5), "link_to_limit": (0.8, 0.5)}


class Example(NamedTuple):
    label: str
    old: str
    new: str
    is_held_out: bool
    is_from_a_chat: bool


@cache
def vector_of(text: str, embedder: type = OnnxEmbedder) -> Any:
    vector = np.asarray(embedder().embed([text])[0], np.float32)
    return vector / max(np.linalg.norm(vector), 1e-9)


@cache
def _scale(embedder: type) -> CosineScale:
    return CosineScale.of(np.array([vector_of(text, embedder) for text in UNRELATED]))


def examples(chats: Sequence[Chat]) -> Iterator[Example]:
    """Some written pairs have the form of a plain change, and only a map says otherwise: a town, then its district.

    The model cannot learn those, and would learn to doubt every move. They are left out.
    """

    def form(example: Example) -> str:
        return str([pairs.statement(text).form for text in (example.old, example.new)])

    yield from (made := list(_of_the_forms()))
    plain = {form(each) for each in made if each.label == "changed"}
    for label, old, new in (line.split("\t") for line in (HERE / "other/pairs.tsv").read_text("utf-8").splitlines()):
        written = Example("both" if label == "same" else label, old, new, crc32(old.encode()) % 5 == 0, False)
        if label == "changed" or form(written) not in plain:
            yield written
    for chat in chats:
        yield from _of_a_chat(chat)


def _of_the_forms() -> Iterator[Example]:
    """The plainest changes and their look-alikes, with every wording of one side against those of the other."""
    rng, subjects = random.Random(0), []
    for block in (HERE / "other/pair-forms.txt").read_text("utf-8").split("# ")[1:]:
        title, *lines = block.splitlines()
        subjects.append({"title": title.split()} | {k: v.split(" | ") for k, _, v in (x.partition(" ") for x in lines)})

    def typed(form: str, value: str, old: str) -> str:
        text = form.format(value, old=old)
        text = text[0].upper() + text[1:] + "." * (text[-1] < "\u2e80")
        return rng.choice([text, text, text, text.rstrip("."), text.lower().rstrip(".")])

    for subject in subjects:
        others = [each for each in subjects if each["title"][0] == subject["title"][0] and each is not subject]
        others = [each for each in others if {each["title"][1], subject["title"][1]} not in RELATED]
        for label, forms in (("changed", "becomes"), ("both", "stays"), ("unrelated", "becomes")):
            for _ in range(PER_FORM * len(subject[forms]) * (label != "unrelated" or bool(others))):
                source = rng.choice(others) if label == "unrelated" else subject
                old, new = rng.sample(subject["values"], 2)
                earlier = typed(rng.choice(subject["is"]), old, old)
                old, new = (old, new) if source is subject else rng.sample(source["values"], 2)
                yield Example(label, earlier, typed(rng.choice(source[forms]), new, old), False, False)


def _of_a_chat(chat: Chat) -> Iterator[Example]:
    """Each statement with the nearest earlier ones that still hold, as the reconciler would find them."""
    said = [
        (f"{last_question(message.before) * mark.needs_context} {message.text[mark.start : mark.end]}".strip(), mark)
        for message in chat.messages
        for mark in message.marks
        if mark.label in FACT_LABELS
    ]
    holding: list[int] = []
    for new, (text, mark) in enumerate(said if any(mark.changes for _, mark in said) else ()):
        kin = [old for old in holding if mark.changes and mark.key and said[old][1].key == mark.key]
        nearest = sorted(holding, key=lambda old, text=text: -vector_of(said[old][0]) @ vector_of(text))[:RIVALS]
        for old in sorted({*nearest, *kin}):
            if same(said[old][0], text):
                continue
            if old not in kin or old == kin[-1]:  # the earlier ones with its key may have changed too
                label = "both" if mark.key and said[old][1].key == mark.key else "unrelated"
                label = label if old not in kin else "partly" if mark.needs_context else "changed"
                yield Example(label, said[old][0], text, chat.is_held_out, True)
        holding = [*(old for old in holding if old not in kin[-1:]), new]


def features(example: Example, embedder: type | None = None) -> Features:
    """As the default embedder gives them or, if one is named, as any other would: a cosine, and no known vectors."""
    old, new = (vector_of(text, embedder or OnnxEmbedder) for text in (example.old, example.new))
    nearness = _scale(embedder or OnnxEmbedder).nearness(float(old @ new))
    sides = pairs.statement(example.old), pairs.statement(example.new)
    return pairs.features(*sides, nearness, None if embedder else (old, new))


def labelled(found: Sequence[Example]) -> list[tuple[Features, str]]:
    """Each for both kinds of embedder, apart from the unrelated ones, of which there are many."""
    rng = random.Random(0)
    return [
        (features(each, embedder), each.label)
        for each in found
        if each.label != "unrelated" or rng.random() < UNRELATED_SHARE
        for embedder in rng.sample(
            [None, rng.choice([HashEmbedder, HashEmbedder, OnnxEmbedder])], 1 + (each.label != "unrelated")
        )
    ]


def choose_thresholds(model: Classifier, held_out: Sequence[Example]) -> dict[str, float]:
    """The lowest from which enough of the replacements, or of the links, are right."""
    both_ways = [
        (each, model.chances(features(each, embedder))) for each in held_out for embedder in (None, HashEmbedder)
    ]
    labels = np.array([each.label for each, _ in both_ways])
    in_chats = np.array([each.is_from_a_chat for each, _ in both_ways])
    changed, partly = (np.array([chances[label] for _, chances in both_ways]) for label in ("changed", "partly"))
    tasks = {
        "replace": (changed, labels == "changed"),
        "link": (changed + partly, np.isin(labels, ["changed", "partly"])),
    }
    tasks["link_to_limit"] = tasks["link"]
    chosen, levels = {}, (1 / (1 + np.exp(-np.arange(-3, 8, 0.1)))).round(4)
    for name, (chances, right) in tasks.items():
        found, groups = chances >= levels[:, None], zip((in_chats, ~in_chats), PRECISION[name], strict=True)
        best = int(
            np.all(
                [(found & right & some).sum(1) >= share * (found & some).sum(1) for some, share in groups], 0
            ).argmax()
        )
        chosen[name] = float(levels[best])
        for title, group in (("chats", in_chats), ("pairs", ~in_chats)):
            hit, true = found[best][group], right[group]
            counts = f"{(hit & true).sum()} of {true.sum()} found, and {(hit & ~true).sum()} others"
            print(f"{name} from {chosen[name]}, held-out {title}: {counts}")
    return chosen
