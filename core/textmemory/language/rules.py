"""The default extractor: the user's lasting statements, in their own words, found with no model.

It knows English. In Spanish, French, German, Portuguese, Italian and Chinese it knows only the plain ways to state a
name, an allergy or diet, a home, a job and a liking.
"""

import re
from collections.abc import Iterator

from textmemory.language import lexicon
from textmemory.language.claims import MOST_FACTS, Claim, Exchange, Skipped
from textmemory.language.secrets import has_secret
from textmemory.text.passages import sentences
from textmemory.text.terms import words

_LONGEST_SENTENCE = 600
_LONGEST_TURN = 6000
_RANKS = {"high": 0, "medium": 1, "low": 2}

_FENCED = re.compile(r"""(```|~~~|\"\"\"|''').*?(?:\1|\Z)""", re.DOTALL)
_QUOTED = re.compile(r""""[^"]*+"|“[^“”]*+”|«[^«»]*+»|`[^`]*+`|(?<!\w)['‘](?:[^'‘’\n]|['’](?=\w)){1,300}+['’]""")
_PROPER_NOUN = re.compile(r" [A-Z][a-z]")
_CUT = "\ufffc"  # stands where someone else's words were


def extract(exchange: Exchange) -> list[Claim | Skipped]:
    """The facts in the user's turn, most important first, and then what was left out and why."""
    text = exchange.turn.text
    skipped: list[Skipped] = []
    if len(text) > _LONGEST_TURN:
        text = _ends(text)
        skipped.append(Skipped("the middle of a long turn is taken to be pasted text", ""))
    clauses = [lexicon.CLOSING.sub("", clause) for sentence in _own_sentences(text) for clause in _clauses(sentence)]
    told = [clause for clause in dict.fromkeys(clauses) if not has_secret(clause)]
    if len(told) < len(set(clauses)):
        skipped.append(Skipped("it holds a secret", ""))
    claims = sorted(_claims(told), key=lambda claim: _RANKS[claim.importance])
    if overflow := claims[MOST_FACTS:]:
        skipped.append(Skipped(f"more than {MOST_FACTS} facts in one turn", "\n".join(c.text for c in overflow)))
    return [*claims[:MOST_FACTS], *skipped]


def _ends(text: str) -> str:
    """The whole sentences at either end, where people put their own words around what they paste."""
    plain = _FENCED.sub("\n", text)
    if len(plain) <= _LONGEST_TURN:
        return plain
    head, tail = plain[: _LONGEST_TURN // 2], plain[-_LONGEST_SENTENCE:]
    return "\n".join([*sentences(head + _CUT)[:-1], *sentences(_CUT + tail)[1:]])


def _own_sentences(text: str) -> Iterator[str]:
    """Sentences that are not code or quotation, up to where a paste or a make-believe begins."""
    text = _FENCED.sub("\n", text)
    text = _QUOTED.sub(lambda quote: _CUT if lexicon.FIRST_PERSON.search(quote[0]) else quote[0], text)
    for sentence in sentences(text):
        lead = sentence[:_LONGEST_SENTENCE]
        if end := lexicon.MAKE_BELIEVE.search(lead) or lexicon.PASTE_FOLLOWS.search(lead):
            *before, _ = _clauses(lead[: end.end()])
            yield from before
            return
        if sentence == lead and not lexicon.CODE.search(sentence):
            yield sentence


def _clauses(sentence: str) -> list[str]:
    """Cut a sentence between statements that can each stand, and change, alone."""
    sentence = _bare(sentence)
    if _foreign_category(sentence):
        return _foreign_clauses(sentence)
    if lexicon.INSTRUCTION.match(sentence):
        return [sentence]
    for joint in lexicon.JOINT.finditer(sentence):
        left, right = sentence[: joint.start()], sentence[joint.end() :]
        if rest := _second_clause(left, (joint[1] or joint[2] or "").lower(), right):
            return [*_job_apart(left), *_clauses(rest)]
    return _job_apart(sentence)


def _job_apart(clause: str) -> list[str]:
    """A job and an employer as two statements, as either can change alone."""
    post = lexicon.POST.match(clause)
    return [f"{post[1]} {post[2]}", f"{post[1]} {post[3]}"] if post else [clause]


def _second_clause(left: str, link: str, right: str) -> str | None:
    """`right` as a clause of its own, or None if the two belong together."""
    if lexicon.UNREAL.search(left) or lexicon.DEPENDENT.match(left):
        return None
    if lexicon.CALL_ME.match(right) or lexicon.INSTRUCTION.match(right):
        return right if _claim(left) else None
    if lexicon.REQUEST.match(right) and _asks(link, right):
        return right
    if lexicon.NEW_SUBJECT.match(right) and lexicon.REQUEST.match(left):
        # The question mark after a reason belongs to the request.
        return None if link == "and" else right.rstrip("?") if link else right
    if lexicon.NEW_SUBJECT.match(right):
        return right if lexicon.VERB.search(left) and _independent(left, link, right) else None
    relative, pronoun = lexicon.RELATIVE.match(left), lexicon.PRONOUN.match(right)
    if relative and pronoun and link in ("and", ""):
        rest = right[pronoun.end() :]
        unclear = lexicon.SOMEONE.search(left, relative.end()) or lexicon.LEANS_BACK.search(rest)
        return None if unclear else relative[1] + rest
    shares_subject = link in ("and", "but", "") and re.match(r"(?i)(?:\w+,? )?i\b", left) and len(left.split()) > 1
    if shares_subject and lexicon.SAME_SUBJECT.match(right) and not lexicon.GOVERNS.search(left):
        return f"I {right}" if _claim(left) and _independent(left, link, right) else None
    return None


def _asks(link: str, right: str) -> bool:
    """Whether it is a request, as "..., which I love" and "... and write novels" only seem to be."""
    return right.endswith("?") or (link in ("", "so") and not right.lower().startswith(("wh", "any", "how")))


def _independent(left: str, link: str, right: str) -> bool:
    if not _claim(left) or not _claim(right if lexicon.NEW_SUBJECT.match(right) else f"I {right}"):
        return True
    corrects = link == "but" and lexicon.FORMERLY.search(left)
    return link in ("", "and", "but", "so") and not corrects and not lexicon.LEANS_BACK.search(right)


def _foreign_clauses(sentence: str) -> list[str]:
    for joint in lexicon.FOREIGN_JOINT.finditer(sentence):
        left, right = sentence[: joint.start()], sentence[joint.end() :]
        if _foreign_category(left) and (_foreign_category(right) or right.endswith(("?", "？"))):
            return [left, *_foreign_clauses(right)]
    return [sentence]


def _bare(sentence: str) -> str:
    """Without the greeting or the filler that it opens with."""
    return sentence[opening.end() :] if (opening := lexicon.OPENING.match(sentence)) else sentence


def _claims(clauses: list[str]) -> Iterator[Claim]:
    for index, clause in enumerate(filter(None, clauses)):
        if claim := _claim(clause):
            yield claim
        elif index == 0 and lexicon.MILESTONE.match(clause) and not {"?", _CUT} & set(clause):
            yield Claim(clause, "episodic", "medium", "event")


def _claim(clause: str) -> Claim | None:
    if _CUT in clause:
        return None
    if lexicon.CALL_ME.match(clause):
        return Claim(clause, "procedural", "high", "name")
    if lexicon.INSTRUCTION.match(clause):
        return Claim(clause, "procedural", "high", "instruction")
    if clause.rstrip("!.) ").endswith("?") or lexicon.REQUEST.match(clause) or lexicon.FOREIGN_ASKS.search(clause):
        return None
    if category := _foreign_category(clause) or _vital_category(clause):
        return Claim(clause, "semantic", "high" if category in ("name", "health") else "medium", category)
    if not _lasts(clause):
        return None
    topic = next((topic for topic, signs in lexicon.TOPICS.items() if signs.search(clause)), None)
    if lexicon.EVENT.search(clause):
        return Claim(clause, "episodic", "medium", topic or "event")
    faint = not topic and not lexicon.NEW_SUBJECT.match(clause)
    return Claim(clause, "semantic", "low" if faint else "medium", topic or "other")


def _foreign_category(clause: str) -> str | None:
    return next((category for category, opening in lexicon.FOREIGN_OPENINGS.items() if opening.match(clause)), None)


def _vital_category(clause: str) -> str | None:
    """The category of a clause that gives the user's own name, or a limit that their health or diet sets."""
    for category, signs in (("name", lexicon.NAME), ("health", lexicon.HEALTH)):
        if (sign := signs.search(clause)) and not lexicon.UNREAL.search(clause, 0, sign.end()):
            return category
    introduced = lexicon.INTRODUCTION.match(clause)
    if introduced and not introduced[1].isupper() and introduced[1].lower() not in lexicon.NOT_NAMES:
        return None if lexicon.PASSING.match(clause) else "name"
    return None


def _lasts(clause: str) -> bool:
    """Whether it says something of the user that will still matter after this conversation."""
    if lexicon.MOMENTARY.search(clause):
        return False
    for subject in lexicon.SUBJECT.finditer(clause):
        if lexicon.UNREAL.search(clause, 0, subject.start()):
            return False
        if not lexicon.PASSING.match(clause, subject.start()):
            rest = clause[subject.end() :]
            return bool(_PROPER_NOUN.search(rest)) or not lexicon.FILLER.issuperset(words(rest))
    return False
