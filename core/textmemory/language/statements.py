"""The built-in extractor: what lasts in a user's turn, in their own words."""

import re
from collections.abc import Sequence
from heapq import nlargest
from operator import itemgetter

from textmemory.language import ngrams
from textmemory.language.claims import MOST_FACTS, Claim, Exchange, Skipped
from textmemory.language.classifiers import Embed, classifiers, is_english
from textmemory.language.clauses import FIRST_PERSON, LONGEST_ANSWER, UNLIKELY, Clause, clauses, read_clauses
from textmemory.language.timing import names_a_day_ahead
from textmemory.language.voices import CUT, LONGEST_SENTENCE, borrowed_clauses, own_words, without_pastes
from textmemory.records import Importance, Kind, Record
from textmemory.support.vectors import Vectors
from textmemory.text.passages import last_question, sentences
from textmemory.text.secrets import MASK, has_secret

# The chance of lasting from which a clause is kept, and that for one with no "I" or "my" in a long message.
_LASTS, _LASTS_IF_LONG = 0.42, 0.75
_LASTS_IF_ASKED, _STANDS_IF_ASKED = 0.85, 0.6
_LASTS_IF_AHEAD, _MAY_BE_A_PLAN = 0.35, 0.1
_LONG = 250  # characters
_STANDS = 0.45
_IN_PASSING = 0.15  # more is needed in a message of several sentences
_LASTS_IF_PLAIN, _CERTAIN = 0.2, 0.95  # for a plain name or rule, if the model is that sure of its kind
_MOST_CANDIDATES = 12
_LIMIT = 0.35  # lower, as a missed allergy costs far more than a spare line
_LONGEST_TURN = 3000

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

_A_PERSON = re.compile(r"(?i:\b(?:im?|me|my|we|us|our|s?he|her|his|him)\b)|^[A-Z][a-z]+(?:.s| is| has| can| takes)\b")
_NAMING = re.compile(r"(?i)\b(?:i.?m|i am|it.?s|this is|names?|call(?:s|ed)?|go by|here|speaking|sign|address)\b")
_FOR_GOOD = re.compile(r"(?i)(?:(?:please|pls) )?(?:always|never|from now on)\b")
_ASKS = re.compile(
    r"(?i)(?:wh(?:at|ich|ere|y)|how|(?:do|does|did|can|could|will|would|should|is|are|have) (?:i|you|it|there|my))\b"
)
_SUPPOSED = re.compile(
    r"(?i)what if\b|if (?:i|we|my \w+) (?:were|was|had|\w+ed)\b|(?:suppose|imagine|pretend|(?:let.?s )?say) (?:i|we|my)"
)


def extract(exchanges: Sequence[Exchange], embed: Embed | None) -> list[list[Claim | Skipped]]:
    """For each user turn: its facts, most important first, and then what was left out and why."""
    read = list(map(_candidates, exchanges))
    readings = [clause.reading for found, _ in read for clause in found] if embed else []
    english = [text for text in dict.fromkeys(readings) if is_english(text)]
    vectors = dict(zip(english, embed(english), strict=True)) if embed and english else {}
    extracted: list[list[Claim | Skipped]] = []
    for exchange, (found, skipped) in zip(exchanges, read, strict=True):
        judged = (_claim(clause, vectors.get(clause.reading), exchange.turn) for clause in found)
        by_text = {claim.text: claim for claim in judged if claim}
        claims = sorted(by_text.values(), key=lambda claim: claim.importance != "high")
        if overflow := claims[MOST_FACTS:]:
            skipped.append(Skipped(f"more than {MOST_FACTS} facts in one turn", "\n".join(c.text for c in overflow)))
        extracted.append([*claims[:MOST_FACTS], *skipped])
    return extracted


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
    borrowed = borrowed_clauses(own, found)
    chances = ((each.chance, each) for each in told if any(map(str.isalnum, each.text)) and each.text not in borrowed)
    likely = {each.text for chance, each in nlargest(_MOST_CANDIDATES, chances, itemgetter(0)) if chance >= UNLIKELY}
    return [clause for clause in told if clause.text in likely], skipped


def _ends(text: str) -> str:
    """The whole sentences at either end, where people put their own words around what they paste."""
    head, tail = text[: _LONGEST_TURN // 2], text[-LONGEST_SENTENCE:]
    return "\n".join([*sentences(head + CUT)[:-1], *sentences(CUT + tail)[1:]])


def _claim(clause: Clause, vector: Vectors | None, turn: Record) -> Claim | None:
    features, is_long = ngrams.with_vector(clause.features, vector), len(turn.text) > _LONG
    chance, chances = classifiers()["lasting"].chance(features), classifiers()["category"].chances(features)
    label = "limit" if chances["limit"] > _LIMIT else max(chances, key=chances.__getitem__)
    if chances[label] > _CERTAIN and chance >= _LASTS_IF_PLAIN and _is_plain(clause, label):
        category, kind, importance = _LABELS[label]
        return Claim(clause.text, kind, importance, category, question=clause.question)
    is_personal = FIRST_PERSON.search(clause.text) and clause.text[-1] in ".!"
    least = _LASTS_IF_LONG if is_long and not is_personal else _LASTS
    if clause.text[-1] in "?？" or _ASKS.match(clause.text):
        least = max(least, _STANDS_IF_ASKED if label in ("rule", "limit") else _LASTS_IF_ASKED)
    elif chances["limit"] > 1 - _LIMIT and not (is_long or is_personal):
        least = _LIMIT
    elif chances["plan"] > _MAY_BE_A_PLAN and not is_long and names_a_day_ahead(clause.reading, turn.local_at.date()):
        chance, least = max(chance, clause.chance), _LASTS_IF_AHEAD  # it matters only briefly, but then very much
        label = "plan" if label in ("owns", "habit", "about") else label
    if chance < least or (label != "rule" and _SUPPOSED.match(clause.text)):
        return None
    category, kind, importance = _LABELS.get(label, (label, "semantic", "medium"))
    if importance == "high" and not _stands(clause, label, chance * chances[label], len(turn.text)):
        category, importance = "health" if category == "health" else "other", "medium"
    return Claim(clause.text, kind, importance, category, question=clause.question)


def _is_plain(clause: Clause, label: str) -> bool:
    """Whether its form alone is that of giving one's name, or of a rule for good."""
    if label == "name":
        return bool(clause.question or (_NAMING.match(clause.text) and 1 < len(clause.text.split()) <= 4))
    return label == "rule" and bool(_FOR_GOOD.match(clause.text))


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
    is_a_whole_sentence = len(words) > LONGEST_ANSWER and clause.text[-1] == "." and clause.text[0].isupper()
    return not is_a_whole_sentence or bool(_A_PERSON.search(clause.text))  # else it is from a textbook


def _tells_a_secret(clause: Clause, secret: list[str]) -> bool:
    """A secret may be cut off from its label, so its sentence has to hold it still without the clause."""
    rests = [sentence.replace(clause.text, "") for sentence in secret if clause.text in sentence]
    asked = clause.question and has_secret(f"{clause.question.rstrip('?？')}: {clause.text}")
    return bool(
        asked or MASK in clause.text or (rests and (has_secret(clause.text) or not all(map(has_secret, rests))))
    )
