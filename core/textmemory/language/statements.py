"""The built-in extractor: what lasts in a user's turn, in their own words."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from heapq import nlargest
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from textmemory.language import ngrams
from textmemory.language.claims import MOST_FACTS, Claim, Exchange, Skipped
from textmemory.language.classifiers import Embed, classifiers, is_english
from textmemory.language.clauses import clauses, in_context
from textmemory.language.ngrams import Features
from textmemory.records import Importance, Kind
from textmemory.support.vectors import Vectors
from textmemory.text.passages import last_question, sentences
from textmemory.text.secrets import MASK, has_secret

# The chance of lasting from which a clause is kept, and that for one with no "I" or "my" in a long message.
_LASTS, _LASTS_IF_LONG = 0.42, 0.75
_LASTS_IF_ASKED, _STANDS_IF_ASKED = 0.85, 0.6
_LONG = 250  # characters
_STANDS = 0.45
_IN_PASSING = 0.15  # more is needed in a message of several sentences
_MAY_BE_BORROWED = 0.05  # for a whole message, from which its clauses are looked at
_BESIDE_BORROWED = -3  # log-odds from which a statement is borrowed, if it adjoins one that surely is
_UNLIKELY = 0.12
_MOST_CANDIDATES = 12
_LIMIT = 0.35  # lower, as a missed allergy costs far more than a spare line
_LONGEST_SENTENCE = 600
_LONGEST_TURN = 3000
_LONGEST_ANSWER = 7  # words

# By the model's label: the category, kind and importance.
_LABELS: dict[str, tuple[str, Kind, Importance]] = {
    "name": ("name", "semantic", "high"),
    "limit": ("health", "semantic", "high"),
    "diet": ("health", "semantic", "high"),
    "rule": ("instruction", "procedural", "high"),
    "like": ("preference", "semantic", "medium"),
    "owns": ("possession", "semantic", "medium"),
    "plan": ("plan", "episodic", "medium"),
    "event": ("event", "episodic", "medium"),
    "about": ("other", "semantic", "medium"),
}

# What is set apart by its form, in any language: fences, tags such as <attached_file>, quoted lines and quotations.
_SET_APART = re.compile(
    r"""(```|~~~|\"\"\"|\'\'\').*?(?:\1|\Z)
    | <([a-z][\w-]{2,40})(?:\ [^<>]{0,200})?>\s*+[^<]{20}.*?(?:</\2>|\Z) | ^>[^\n]*""",
    re.DOTALL | re.MULTILINE | re.VERBOSE | re.IGNORECASE,
)
_QUOTED = re.compile(
    r""""[^"]*+"|[“„][^“”„]*+[”“]|«[^«»]*+»|「[^「」]*+」|(?<!\w)['‘](?:[^'‘’\n]|['’](?=\w)){1,300}+['’]"""
)
_CODE = re.compile(r"[{}]|[=!<>]=|=>|\w\(\)|\w\[\w|\w = \S|;$|^(?:#|//|\$ )|</|\w(?:Error|Exception)\b")
_FIRST_PERSON = re.compile(r"\b(?:i|my|mine|we|our)\b", re.IGNORECASE)
_A_PERSON = re.compile(r"(?i:\b(?:im?|me|my|we|us|our|s?he|her|his|him)\b)|^[A-Z][a-z]+(?:.s| is| has| can| takes)\b")
_NAMING = re.compile(r"(?i)\b(?:i.?m|i am|it.?s|this is|names?|call(?:s|ed)?|go by|here|speaking|sign|address)\b")
_ASKS = re.compile(
    r"(?i)(?:wh(?:at|ich|ere|y)|how|(?:do|does|did|can|could|will|would|should|is|are|have) (?:i|you|it|there|my))\b"
)
_SUPPOSED = re.compile(
    r"(?i)what if\b|if (?:i|we|my \w+) (?:were|was|had|\w+ed)\b|(?:suppose|imagine|pretend|(?:let.?s )?say) (?:i|we|my)"
)
_ORDER = re.compile(r".(?:always|never)\b", re.IGNORECASE)
_LONGEST_TITLE = 7  # words
CUT = "\ufffc"
"""Stands where someone else's words were."""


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


def extract(exchanges: Sequence[Exchange], embed: Embed | None) -> list[list[Claim | Skipped]]:
    """For each user turn: its facts, most important first, and then what was left out and why."""
    read = list(map(_candidates, exchanges))
    readings = [clause.reading for found, _ in read for clause in found] if embed else []
    english = [text for text in dict.fromkeys(readings) if is_english(text)]
    vectors = dict(zip(english, embed(english), strict=True)) if embed and english else {}
    extracted: list[list[Claim | Skipped]] = []
    for exchange, (found, skipped) in zip(exchanges, read, strict=True):
        length = len(exchange.turn.text)
        by_text = {
            clause.text: claim for clause in found if (claim := _claim(clause, vectors.get(clause.reading), length))
        }
        claims = sorted(by_text.values(), key=lambda claim: claim.importance != "high")
        if overflow := claims[MOST_FACTS:]:
            skipped.append(Skipped(f"more than {MOST_FACTS} facts in one turn", "\n".join(c.text for c in overflow)))
        extracted.append([*claims[:MOST_FACTS], *skipped])
    return extracted


def read_clauses(parts: list[str], question: str) -> Iterator[Clause]:
    lasting = classifiers().get("lasting")  # which is missing only while it is being fitted
    for index, (part, features) in enumerate(zip(parts, in_context(parts, question), strict=True)):
        is_short = index <= 1 and len(ngrams.tokens(" ".join(parts[: index + 1]))) <= _LONGEST_ANSWER
        answers = question if question and is_short and not _FIRST_PERSON.search(part) else None
        yield Clause(part, features, answers, lasting.chance(features) if lasting else 0)


def frame_features(text: str, found: Sequence[Clause], index: int) -> Features:
    """What is said around a clause, apart from other statements. Borrowed words are like any others in themselves."""
    start = text.find(found[index].text)
    features = [ngrams.bag([f"colon {bool(re.search('[:：]', text[: max(start, 0)]))}"], 1)]
    for side, around in (("before ", found[:index][::-1]), ("after ", found[index + 1 :])):
        frames = [each for each in around if each.chance < 0.8][:3]
        for distance, frame in enumerate(frames):
            weight, words = (1 - frame.chance) * 0.8**distance, ngrams.tokens(frame.text)[:30]
            features += [ngrams.word_runs(words, 2 * weight, side), ngrams.of_text(frame.text[:200], weight)]
            features += [ngrams.bag({word[:5] for word in words}, 0.4 * weight * len(words) ** 0.5, "stem ")]
    return ngrams.joined(*features)


def _borrowed(text: str, found: Sequence[Clause]) -> set[str]:
    """The statements that are someone else's, going both by the message as a whole and by the words around each."""
    likely = [index for index, clause in enumerate(found) if clause.chance >= _UNLIKELY][: 4 * _MOST_CANDIDATES]
    if not likely or len(found) == 1 or all(_FIRST_PERSON.match(clause.text) for clause in found):
        return set()  # nothing introduces them as another's
    whole, model = classifiers()["other_voice"].logits(voice_features(text[:600]))[0], classifiers()["borrowed"]
    odds = {index: whole + model.logits(frame_features(text, found, index))[0] for index in likely}
    runs = ([*run] for is_likely, run in groupby(range(len(found)), odds.__contains__) if is_likely)
    return {found[i].text for run in runs if max(odds[i] for i in run) > 0 for i in run if odds[i] > _BESIDE_BORROWED}


def _candidates(exchange: Exchange) -> tuple[list[Clause], list[Skipped]]:
    """The clauses that are worth a closer look, by their words alone."""
    turn, before, skipped = exchange.turn, exchange.before, []
    if len(text := turn.text) > _LONGEST_TURN and len(text := without_pastes(text)) > _LONGEST_TURN:
        text = _ends(text)
        skipped.append(Skipped("the middle of a long turn is taken to be pasted text", ""))
    own = own_words(text)
    question = (
        last_question(before.text) if before and (before.role, before.speaker) != (turn.role, turn.speaker) else ""
    )
    found = [each for each in read_clauses(list(clauses(own)), question) if CUT not in each.text]
    secret = [sentence for sentence in sentences(text) if has_secret(sentence)]
    told = [clause for clause in found if not _tells_a_secret(clause, secret)]
    if secret or len(told) < len(found):
        skipped.append(Skipped("it holds a secret", ""))
    borrowed = _borrowed(own, found)
    chances = ((each.chance, each) for each in told if any(map(str.isalnum, each.text)) and each.text not in borrowed)
    likely = {each.text for chance, each in nlargest(_MOST_CANDIDATES, chances, itemgetter(0)) if chance >= _UNLIKELY}
    return [clause for clause in told if clause.text in likely], skipped


@lru_cache(maxsize=1024)
def framing(text: str) -> str | None:
    """If a message speaks in someone else's voice, as a paste or a role-play does: the user's own words around that."""
    chance = classifiers()["other_voice"].chance(voice_features(text))
    if (own := _QUOTED.sub(" ", without_pastes(text))) != text and chance >= _MAY_BE_BORROWED:
        return own if chance >= 0.5 or CUT in own_words(text) else None
    found = list(read_clauses(list(clauses(text)), "")) if chance >= _MAY_BE_BORROWED else []
    if borrowed := _borrowed(text, found):
        runs = groupby((clause.text for clause in found), borrowed.__contains__)
        return next((" ".join(run) for is_borrowed, run in runs if not is_borrowed), "")
    is_all_borrowed = chance >= 0.5 and all(clause.chance < 0.5 for clause in found)
    return " ".join(re.split("[:：\n]", text)[0].split()[:6]) if is_all_borrowed else None


def voice_features(text: str) -> Features:
    quotations = [quote[0] for quote in _QUOTED.finditer(text)]
    shapes = [
        f"quotation {len(ngrams.tokens(quote)).bit_length()} {bool(_FIRST_PERSON.search(quote))}"
        for quote in quotations
    ]
    return ngrams.joined(
        ngrams.of_text(text), ngrams.word_runs(ngrams.tokens(text)[:6], 1, "opens "), ngrams.bag(shapes)
    )


def without_pastes(text: str) -> str:
    return _SET_APART.sub("\n", text)


def own_words(text: str) -> str:
    """Without code, and with a `CUT` for each quotation that is more than a title."""

    def unquoted(quote: re.Match[str]) -> str:
        is_speech = (
            _FIRST_PERSON.search(quote[0])
            or _ORDER.match(quote[0])
            or len(ngrams.tokens(quote[0])) > _LONGEST_TITLE + 2
        )
        return CUT if is_speech else quote[0]

    text = _QUOTED.sub(unquoted, without_pastes(text))
    return "\n".join(each for each in sentences(text) if len(each) <= _LONGEST_SENTENCE and not _CODE.search(each))


def _ends(text: str) -> str:
    """The whole sentences at either end, where people put their own words around what they paste."""
    head, tail = text[: _LONGEST_TURN // 2], text[-_LONGEST_SENTENCE:]
    return "\n".join([*sentences(head + CUT)[:-1], *sentences(CUT + tail)[1:]])


def _claim(clause: Clause, vector: Vectors | None, length: int) -> Claim | None:
    """`length` is that of the whole message."""
    features, is_long = ngrams.with_vector(clause.features, vector), length > _LONG
    chance, chances = classifiers()["lasting"].chance(features), classifiers()["category"].chances(features)
    label = "limit" if chances["limit"] > _LIMIT else max(chances, key=chances.__getitem__)
    is_personal = _FIRST_PERSON.search(clause.text) and clause.text[-1] in ".!"
    least = _LASTS_IF_LONG if is_long and not is_personal else _LASTS
    if clause.text[-1] in "?？" or _ASKS.match(clause.text):
        least = max(least, _STANDS_IF_ASKED if label in ("rule", "limit") else _LASTS_IF_ASKED)
    elif chances["limit"] > 1 - _LIMIT and not (is_long or is_personal):
        least = _LIMIT
    if chance < least or (label != "rule" and _SUPPOSED.match(clause.text)):
        return None
    category, kind, importance = _LABELS.get(label, (label, "semantic", "medium"))
    if importance == "high" and not _stands(clause, label, chance * chances[label], length):
        category, importance = "health" if category == "health" else "other", "medium"
    return Claim(clause.text, kind, importance, category, question=clause.question)


def _stands(clause: Clause, label: str, chance: float, length: int) -> bool:
    """A wrong standing fact is in every prompt. So the words alone must agree with the vector, and name someone."""
    by_words = clause.chance * classifiers()["category"].chances(clause.features)[label]
    least = (_LIMIT if label == "limit" else _STANDS) + _IN_PASSING * (length > _LONG / 2)
    if (chance + by_words) / 2 < least:
        return False
    if label == "rule" or clause.question or not is_english(clause.text):
        return True
    words = clause.text.split()
    if label == "name":
        return len(words) > 1 and bool(_NAMING.search(clause.text))
    is_a_whole_sentence = len(words) > _LONGEST_ANSWER and clause.text[-1] == "." and clause.text[0].isupper()
    return not is_a_whole_sentence or bool(_A_PERSON.search(clause.text))  # else it is from a textbook


def _tells_a_secret(clause: Clause, secret: list[str]) -> bool:
    """A secret may be cut off from its label, so its sentence has to hold it still without the clause."""
    rests = [sentence.replace(clause.text, "") for sentence in secret if clause.text in sentence]
    asked = clause.question and has_secret(f"{clause.question.rstrip('?？')}: {clause.text}")
    return bool(
        asked or MASK in clause.text or (rests and (has_secret(clause.text) or not all(map(has_secret, rests))))
    )
