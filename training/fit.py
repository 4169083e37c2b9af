"""Fit the built-in language model on the data in this folder, and write its weights into the package.

With --check, every fifth chat and message is held out and scored, and nothing is written.
"""

import argparse
import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

import corpus
import regression
from corpus import Chat, Mark, Message, Request
from textmemory import OnnxEmbedder
from textmemory.embedding.scale import UNRELATED, CosineScale
from textmemory.language import bearing, classifiers, clauses, ngrams, voices
from textmemory.language.classifiers import Classifier
from textmemory.language.ngrams import Features
from textmemory.text.passages import last_question, sentences

Examples = list[tuple[Features, Any]]

FOLDS = 4
RIVALS = 12
# The bits of a hash that are used, the ridge, and the least step between weights.
SETTINGS = {
    "foreign": (15, 0.1, 0.02),
    "lasting": (19, 0.4, 0.02),
    "category": (18, 0.35, 0.03),
    "boundary": (17, 0.7, 0.02),
    "borrowed": (17, 0.5, 0.02),
    "other_voice": (17, 0.2, 0.02),
    "change": (17, 0.4, 0.02),
    "bearing": (18, 0.7, 0),
    "intent": (17, 0.1, 0.05),
    "follow_up": (16, 0.3, 0.02),
}
models: dict[Any, Classifier] = {}


def fit(name: str, examples: Examples) -> None:
    bits, ridge, finest = SETTINGS[name]
    models[name] = regression.fit(examples, bits=bits, ridge=ridge, finest=finest)


@cache
def vector_of(text: str) -> Any:
    return OnnxEmbedder().embed([text])[0]


def both_ways(cases: Iterable[tuple[Features, str, Any]]) -> Examples:
    """Each case by its words alone and, if its text is English, again with the default embedder's vector."""
    examples: Examples = []
    for features, text, label in cases:
        examples.append((features, label))
        if classifiers.is_english(text):
            examples.append((ngrams.with_vector(features, vector_of(text)), label))
    return examples


def spans(text: str, parts: Sequence[str]) -> Iterator[tuple[str, int, int]]:
    """Where each part lies in the text. One that has a quotation cut out of it is given no width."""
    end = 0
    for part in parts:
        start = text.find(part, end)
        end = end if start < 0 else start + len(part)
        yield part, end if start < 0 else start, end


def cuts(message: Message, sentence: str, offset: int) -> list[tuple[tuple[int, int], bool]]:
    edges = [edge - offset for mark in message.marks if mark.label != "quoted" for edge in (mark.start, mark.end)]
    return [(gap.span(), any(gap.start() <= edge <= gap.end() for edge in edges)) for gap in clauses.gaps(sentence)]


def boundaries(messages: Sequence[Message]) -> Examples:
    return [
        (features, is_cut)
        for message in messages
        if any(mark.label != "quoted" for mark in message.marks)
        for sentence, start, _ in spans(message.text, sentences(message.text))
        for features, (_, is_cut) in zip(clauses.gap_features(sentence), cuts(message, sentence, start), strict=True)
    ]


def mark_of(message: Message, start: int, end: int) -> Mark | None:
    """The marked statement that is most of a clause, or most of which is in it."""
    for mark in sorted(message.marks, key=lambda mark: (mark.label == "quoted", mark.label != "limit")):
        overlap = min(end, mark.end) - max(start, mark.start)
        if overlap > min(end - start, mark.end - mark.start) / 2:
            return mark
    return None


def labelled_clauses(messages: Sequence[Message]) -> Iterator[tuple[clauses.Clause, Mark | None]]:
    """Each message as its marks cut it, and by whole sentences."""
    rng = random.Random(0)
    asked = [question for message in messages if not message.marks and (question := last_question(message.before))]
    for message in messages:
        own = voices.own_words(message.text)
        marked = []
        for sentence, offset, _ in spans(message.text, sentences(own)):
            edges = [
                (0, 0),
                *(gap for gap, is_cut in cuts(message, sentence, offset) if is_cut),
                (len(sentence), 0),
            ]
            marked += [sentence[start:end] for (_, start), (end, _) in pairwise(edges)]
        # Assistants often end with a question that the user passes over.
        question = last_question(message.before) or (rng.choice(asked) if rng.random() < 0.15 else "")
        for parts in dict.fromkeys(map(tuple, (marked, sentences(own)))):
            found = zip(spans(message.text, parts), clauses.read_clauses(list(parts), question), strict=True)
            yield from ((each, mark_of(message, *span)) for (part, *span), each in found if voices.CUT not in part)


def _is_own(mark: Mark | None) -> bool:
    """Borrowed statements read just like true ones, and would teach that such words do not last."""
    return mark is None or mark.label != "quoted"


def frames(messages: Sequence[Message]) -> Iterator[tuple[Features, bool]]:
    """What is said around each statement, and whether that makes it someone else's."""
    for message in messages:
        own = voices.own_words(message.text)
        parts = list(clauses.clauses(own)) if message.marks else []
        found = list(clauses.read_clauses(parts, "")) if len(parts) > 1 else []
        for index, (_, *span) in enumerate(spans(message.text, [clause.text for clause in found])):
            if (mark := mark_of(message, *span)) and voices.CUT not in found[index].text:
                yield voices.frame_features(own, found, index), mark.label == "quoted"


def self_portraits(chats: Sequence[Chat]) -> Iterator[Message]:
    """Several of one user's statements in one message. Without these, only pasted text would be that dense."""
    rng = random.Random(0)
    for chat in chats:
        own = [(m.text[k.start : k.end], k) for m in chat.messages for k in m.marks if _is_own(k) and not m.before]
        own = [(words, mark) for words, mark in own if len(ngrams.tokens(words)) > 2]
        if len(own) < 2:
            continue
        remarks = [m.text for m in chat.messages if not (m.marks or m.before) and len(m.text) < 60]
        text, marks = "", []
        for words, mark in rng.sample(own, min(len(own), rng.randint(2, 7))):
            marks.append(mark._replace(start=len(text), end=len(text) + len(words)))
            text += words + (" " if words[-1] in ".!?。！" else ". ")
        yield Message((text + rng.choice(["", rng.choice(remarks or [""])])).strip(), "", marks)


def other_answers(chats: Sequence[Chat]) -> Iterator[Message]:
    """Each question that got a bare, lasting answer, with others of that kind: any name or town would do."""
    rng, kinds = random.Random(0), defaultdict(list)
    for chat in chats:
        for message in chat.messages:
            if last_question(message.before) and len(message.marks) == 1 and len(ngrams.tokens(message.text)) < 3:
                kinds[chat.language, message.marks[0].label].append(message)
    for answers in kinds.values():
        yield from (rng.choice(answers)._replace(before=each.before) for each in answers * 2)


def said(chat: Chat) -> list[tuple[str, Mark]]:
    """The chat's statements, a short answer with its question."""
    found = []
    for message in chat.messages:
        for mark in (mark for mark in message.marks if mark.label != "quoted"):
            question = last_question(message.before) if len(message.text[: mark.end].split()) <= 6 else ""
            found.append((f"{question} {message.text[mark.start : mark.end]}".strip(), mark))
    return found


def changes(chats: Sequence[Chat]) -> Examples:
    return both_ways((ngrams.of_text(text), text, mark.changes) for chat in chats for text, mark in said(chat))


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


def examples_of(name: str, chats: Sequence[Chat], requests: Sequence[Request]) -> Examples:
    messages = [message for chat in chats for message in chat.messages]
    if name == "boundary":
        return boundaries(messages)
    if name in ("lasting", "borrowed", "other_voice"):
        messages += self_portraits(chats)
    if name == "lasting":
        asking = [Message(each.text, "", []) for each in requests if each.intent not in ("remark", "personal")]
        found = labelled_clauses([*messages, *asking, *other_answers(chats)])
        return both_ways((c.features, c.reading, mark is not None) for c, mark in found if _is_own(mark))
    if name == "borrowed":
        return list(frames(messages))
    if name == "other_voice":
        return [(voices.voice_features(m.text[:600]), any(k.label == "quoted" for k in m.marks)) for m in messages]
    if name == "category":
        return both_ways(
            (c.features, c.reading, mark.label)
            for c, mark in labelled_clauses(messages)
            if mark and mark.label != "quoted"
        )
    if name == "foreign":
        texts = [(chat.file, text) for chat in chats for text, _ in said(chat)] + [(r.file, r.text) for r in requests]
        return [(ngrams.of_text(text), not file.startswith("en")) for file, text in texts]
    if name in ("intent", "follow_up"):
        return both_ways(
            (ngrams.of_text(r.text), r.text, r.intent if name == "intent" else r.follows_up) for r in requests
        )
    return changes(chats) if name == "change" else pairs(chats)


def unseen_pairs(chats: Sequence[Chat]) -> Examples:
    """The pair model listens to the change model, which must not have seen the statements that it is asked about."""
    whole, examples = models["change"], []
    for fold in range(FOLDS):
        fit("change", changes([chat for index, chat in enumerate(chats) if index % FOLDS != fold]))
        examples += pairs(chats[fold::FOLDS])
    models["change"] = whole
    return examples


def report(name: str, examples: Examples) -> None:
    model, wanted = models[name], np.array([label for _, label in examples])
    if model.labels:
        found = np.array([model.labels[model.logits(features).argmax()] for features, _ in examples])
        recalls = (f"{label} {100 * (found == label)[wanted == label].mean():.0f}" for label in model.labels)
        print(f"{name}: {100 * (found == wanted).mean():.1f}% right. Recall:", ", ".join(recalls))
        return
    chances = np.array([model.chance(features) for features, _ in examples])
    for least in (0.01, 0.3, 0.5, 0.7):
        found = chances >= least
        print(
            f"{name} from {least}: recall {100 * found[wanted].mean():.1f}, precision {100 * wanted[found].mean():.1f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    check = parser.parse_args().check
    chats, requests = defaultdict(list), defaultdict(list)
    for held_out, everything in ((chats, corpus.chats()), (requests, corpus.requests())):
        for index, each in enumerate(everything):
            held_out[check and index % 5 == 0].append(each)
    for module in (bearing, classifiers, clauses):  # later models are fitted on what the earlier ones make of the text
        module.classifiers = lambda: models
    for name in SETTINGS:
        fit(name, unseen_pairs(chats[False]) if name == "bearing" else examples_of(name, chats[False], requests[False]))
        if check:
            report(name, examples_of(name, chats[True], requests[True]))
    if not check:
        arrays = {name: model.weights for name, model in models.items()}
        for name, model in models.items():
            arrays |= {f"{name}.{field}": np.array(getattr(model, field)) for field in ("labels", "step", "bias")}
        np.savez_compressed(classifiers.WEIGHTS_FILE, **arrays)
        print(f"Wrote {classifiers.WEIGHTS_FILE.stat().st_size:,} bytes.")


if __name__ == "__main__":
    main()
