"""Cutting a message into the clauses that may each last, or change, alone."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from textmemory.language import ngrams
from textmemory.language.classifiers import classifiers
from textmemory.language.ngrams import Features
from textmemory.text.passages import sentences

_CONNECTIVES = "and|but|so|also|btw|because|since|und|aber|y|pero|et|mais|e|mas|ma"
_GAP = re.compile(
    rf"(?:[，、；：]\s*|[,;:]\s+|\s*[–—]\s*|\s+(?:-\s+)?)(?:(?:{_CONNECTIVES}),?\s+)*+(?=\S)", re.IGNORECASE
)
_STATEMENT = re.compile(r"\b(?:i(?:['’]?m|['’]ve)? \w+|my (?:\w+ ){1,2}(?:is|are|has) )", re.IGNORECASE)
_QUESTION = re.compile(r"(?:wh(?:at|ich|ere|en|y)|how|can|could|should|any)\b", re.IGNORECASE)
_GREETING = re.compile(r"(?:hi+|hey+|hello|hiya|yo)(?: there)?", re.IGNORECASE)
_INTRODUCTION = re.compile(r"(?:i.?m|i am|this is|my)\b", re.IGNORECASE)
_A_PERSON = re.compile(r"\b(?:and|but|so|that|when|because) my \w+$", re.IGNORECASE)
_A_NAME = re.compile(r"(?:[A-Z]\w+|[Mm]y \w+)$")
UNLIKELY = 0.12  # under this chance of lasting, a clause is not looked at again
LONGEST_ANSWER = 7  # words
FIRST_PERSON = re.compile(r"\b(?:i|my|mine|we|our)\b", re.IGNORECASE)
_SIDE = 120  # characters
_SURE = 0.4


def gaps(sentence: str) -> list[re.Match[str]]:
    """Where a sentence could be cut."""
    return [gap for gap in _GAP.finditer(sentence) if gap.start()]


def gap_features(sentence: str) -> Iterator[Features]:
    found = gaps(sentence)
    edges = [0, *(edge for gap in found for edge in gap.span()), len(sentence)]
    chunks = [sentence[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    words = ["^", "^", *map(ngrams.normalized, chunks), "$", "$"]
    for index, gap in enumerate(found):
        far, left, right, beyond, last = words[index + 1 : index + 6]
        link = ngrams.normalized(gap[0]) or " " * (chunks[index][-1:] > "\u2e80")
        names = {
            "link": "",
            "left": left,
            "right": right,
            "lefts": f"{far} {left}",
            "rights": f"{right} {beyond}",
            "beyond": beyond,
            "last": f"{beyond} {last}",
            "both": f"{left} {right}",
            "left end": left[-2:],
            "right start": right[:2],
            "right end": right[-2:],
            "beyond end": beyond[-2:],
            "opening": f"{words[2]} {right}",
            "distances": f"{min(index, 4)} {min(len(found) - index, 5)}",
            "capitals": f"{chunks[index][:1].isupper()} {chunks[index + 1][:1].isupper()} {sentence[-1] in '?？'}",
        }
        keys = (f"{kind} {name} {value}" for name, value in names.items() for kind in (link, bool(link)))
        features = [ngrams.bag(keys, 4)]
        if link:
            features += [
                ngrams.bag(words[max(index - 5, 1) : index + 3], 1, "earlier "),
                ngrams.bag(words[index + 3 : index + 11], 1, "later "),
                ngrams.bag([sentence[-1], f"{sentence[-1]} {link}"], 1, "ends "),
                _contrast(sentence[: gap.start()][-_SIDE:], sentence[gap.end() :][:_SIDE]),
            ]
        yield ngrams.joined(*features)


def _contrast(left: str, right: str) -> Features:
    """How the two sides would fare alone. A request beside a fact is cut off, and so is a fact of another kind."""
    models, sides = classifiers(), [next(in_context([side], "")) for side in (left, right)]
    one, other = (models["lasting"].chance(side) for side in sides)
    kinds = [models["category"].chances(side) for side in sides]
    alike = sum(chance * kinds[1][label] for label, chance in kinds[0].items()) ** 0.5
    values = {"left lasts": one, "right lasts": other, "both last": one * other, "one lasts": abs(one - other)}
    return ngrams.numbers(values | {"alike": alike, "both alike": one * other * alike})


def clauses(text: str) -> Iterator[str]:
    boundary = classifiers()["boundary"]
    for sentence in sentences(text):
        chances = zip(gaps(sentence), map(boundary.chance, gap_features(sentence)), strict=True)
        cuts = [gap.span() for gap, chance in chances if chance > _least_for_a_cut(sentence, gap)]
        yield from (sentence[start:end] for (_, start), (end, _) in pairwise([(0, 0), *cuts, (len(sentence), 0)]))


def _least_for_a_cut(sentence: str, gap: re.Match[str]) -> float:
    """In English, "and I" or a question ends a whole statement. After a name, "and I" does not."""
    before = sentence[: gap.start()][-_SIDE:]
    if _GREETING.fullmatch(before) and _INTRODUCTION.match(sentence, gap.end()):
        return 0
    if gap[0].isspace():
        return _SURE
    if "used to" in before and "but" in [*before.split()[-2:], *gap[0].split()]:  # either half would mislead alone
        return 1
    if not _STATEMENT.match(sentence, gap.end()):
        asks = sentence[-1] == "?" and _QUESTION.match(sentence, gap.end()) and _STATEMENT.match(before)
        return _SURE / 10 if asks else _SURE
    if _STATEMENT.search(before):
        return _SURE if _A_PERSON.search(before) else _SURE / 10
    return 1 if gap[0] == " and " and _A_NAME.search(before) else _SURE


def in_context(parts: list[str], question: str) -> Iterator[Features]:
    """Each clause of a message, with what is said around it and the question that the message follows."""
    words = [ngrams.tokens(part) for part in parts]
    for index, (part, own) in enumerate(zip(parts, words, strict=True)):
        before, after = (
            [word for some in words[:index] for word in some],
            [word for some in words[index + 1 :] for word in some],
        )
        shape = [
            f"length {min(len(own), 12) // 2}",
            f"first {index == 0} last {index == len(parts) - 1}",
            f"message {(len(before) + len(after)).bit_length()}",
            f"capitals {min(sum(word[:1].isupper() for word in part.split()[1:]), 2)}",
        ]
        features = [
            ngrams.of_text(part, 0.5 if question and not before and len(own) < 3 else 1),  # the question tells more
            ngrams.bag(shape, 0.6),
            ngrams.bag(before[:40] + before[40:][-20:], 0.7, "before "),
            ngrams.bag(before[-3:], 0.4, "just before "),
            ngrams.bag(after[:20] + after[20:][-20:], 0.6, "after "),
        ]
        if question and len(before) < 3:
            asked, brevity = ngrams.tokens(question), min(1, 4 / max(len(own), 1))
            answer = " ".join(own[:2]) if len(own) < 3 else own[0]
            features += [
                ngrams.of_text(question, 0.6 * brevity),
                ngrams.word_runs(asked, brevity, "asked "),
                ngrams.bag(["answers", f"answers {answer}", f"answers {answer} {asked[:1]}"], brevity),
            ]
        yield ngrams.joined(*features)


class Clause(NamedTuple):
    text: str
    features: Features
    question: str | None
    """What it answers, if it makes no sense alone."""
    chance: float
    """Of lasting, by its words alone."""

    @property
    def reading(self) -> str:
        return f"{self.question} {self.text}" if self.question else self.text


def read_clauses(parts: list[str], question: str) -> Iterator[Clause]:
    lasting = classifiers().get("lasting")  # which is missing only while it is being fitted
    for index, (part, features) in enumerate(zip(parts, in_context(parts, question), strict=True)):
        is_short = index <= 1 and len(ngrams.tokens(" ".join(parts[: index + 1]))) <= LONGEST_ANSWER
        answers = question if question and is_short and not FIRST_PERSON.search(part) else None
        yield Clause(part, features, answers, lasting.chance(features) if lasting else 0)
