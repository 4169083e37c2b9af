"""Whether a later fact of one speaker makes an earlier one untrue. English only; in doubt, it does not.

Each clause is read as claims: that an attribute has a value, or that something holds or does not.
The old text is superseded only if every one of its clauses is contradicted.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from textmemory.language import phrasings
from textmemory.language.wording import PLACES, REGIONS, plain
from textmemory.text.passages import sentences
from textmemory.text.terms import terms

_LONGEST = 600  # characters: a longer text says more than one thing


class _Value(NamedTuple):
    """An attribute that has one value at a time."""

    key: str
    value: str


class _Claim(NamedTuple):
    """A predicate that is said to hold, or not to."""

    holds: bool
    words: tuple[str, ...]


class _Clause(NamedTuple):
    who: str
    rest: str
    values: tuple[_Value, ...]
    claims: tuple[_Claim, ...]
    changed: bool  # its sentence says that something is different now
    aside: bool  # its sentence adds a value, or tells of long ago
    replaceable: bool  # it says one thing only, and of the present


def supersedes(old: str, new: str) -> bool:
    """Whether `new`, said later, clearly makes all of `old` untrue."""
    before, after = _read(old), _read(new)
    return bool(before) and all(
        earlier and earlier.replaceable and any(later and _contradicts(earlier, later) for later in after)
        for earlier in before
    )


def topics(text: str) -> tuple[str, ...]:
    """Short keys of the single-valued attributes that the text speaks of, such as "home" or "my:desk"."""
    found: list[str] = []
    for clause in filter(None, _read(text)):
        keys = [value.key.partition("/")[0] for value in clause.values]
        if phrasings.WORK.search(clause.rest):
            keys += ["employer", "job"]
        if phrasings.HOME.search(clause.rest):
            keys.append("home")
        found += (f"my:{clause.who}" if key == "is" else f"{clause.who}:{key}".lstrip(":") for key in keys)
    return tuple(dict.fromkeys(found))


def _read(text: str) -> tuple[_Clause | None, ...]:
    """The clauses of a text, with None for a remark, or a sentence that asserts nothing for certain."""
    return _clauses(text) if len(text) <= _LONGEST else ()


@lru_cache(maxsize=4096)
def _clauses(text: str) -> tuple[_Clause | None, ...]:
    found: list[_Clause | None] = []
    for sentence in sentences(text):
        said = " ".join(plain(sentence))
        if phrasings.UNSURE.search(said):
            found.append(None)
            continue
        who = ""
        for part in phrasings.BREAK.split(said):
            if remark := phrasings.REMARK.fullmatch(part):
                part = remark["news"] or remark["statement"]
                found.append(None)
            if part := " ".join(phrasings.NOISE.sub(" ", part).split()):
                found.append(clause := _clause(part, said, who))
                # A clause with no subject goes on about the one before, who may be a stranger: "Ann left but ...".
                who = clause.who if phrasings.SUBJECT.match(part) or clause.values else "other"
    return tuple(found)


def _clause(said: str, sentence: str, who: str) -> _Clause:
    history = phrasings.HISTORY.search(said)
    for pattern, replacement in phrasings.REPHRASINGS:
        said = re.sub(pattern, replacement, said)
    subject = phrasings.SUBJECT.fullmatch(said)
    who, rest = ((subject["who"] or "").lower(), subject["rest"]) if subject else (who, said)
    if phrasings.PAST.match(rest):
        rest = phrasings.WHEN.sub("", rest)
    claims: list[_Claim] = []
    if instead := phrasings.INSTEAD.fullmatch(rest):
        rest = instead[1]
        claims += _replaced(rest, instead[2])
    claims += _claims(rest)
    values = tuple(_values(who, rest))
    single = not phrasings.MORE.search(re.sub(r"\b(?:work|working) as|up with|be called", "", rest))
    single = single or (bool(values) and values[0].key == "home" and not re.search(" with | for ", rest))
    changed, aside = bool(phrasings.CHANGE.search(sentence)), bool(phrasings.ASIDE.search(sentence))
    return _Clause(who, rest, values, tuple(claims), changed, aside, single and not history)


def _values(who: str, rest: str) -> Iterator[_Value]:
    for key, pattern in phrasings.ATTRIBUTES:
        found = pattern.fullmatch(rest)
        if found and not (key == "home" and found["value"].islower() and found["value"] not in PLACES):
            yield _Value(key, found["value"].lower().removeprefix("the "))
    if who and rest.startswith("is ") and (kind := _kind(who, rest[3:])):
        yield _Value(f"is/{kind}", rest[3:].lower())
    if found := re.fullmatch(r"have (\d+) (\w+?)(?:s|ren)?", rest):
        yield _Value(f"count:{found[2]}", found[1])


def _kind(who: str, value: str) -> str:
    """What sort of value "my `who` is `value`" gives. Only two of one sort can conflict; "" is no value."""
    head = who.split()[-1]
    if head in phrasings.ONE_VALUE["number"] and not value.startswith("not "):
        if date := phrasings.DATE.search(value):
            return "date" if date[1] else "day"
        if "@" in value:
            return "email"
        if re.search(r"\d", value):
            units = terms(" ".join(word for word in value.split() if word.isalpha() and word.islower()))
            return f"number {' '.join(units)} {[bool(shape.search(value)) for shape in phrasings.SHAPES]}"
    if head in phrasings.ONE_VALUE["name"] and phrasings.NAMED.fullmatch(value):
        return "name"
    if (head in phrasings.ONE_VALUE["word"] or who.startswith("favorite ")) and not phrasings.COMMENT.match(value):
        return "name" if phrasings.NAMED.fullmatch(value) else "word" if len(value.split()) <= 3 else ""
    return ""


def _claims(rest: str) -> Iterator[_Claim]:
    if switch := phrasings.SWITCH.fullmatch(rest):
        yield from (_Claim(False, _predicate(f"{verb} {switch[1] or switch[2]}")) for verb in "*$")
        return
    for pattern, verb in phrasings.DENIALS:
        if denial := pattern.match(rest):
            yield _Claim(False, _predicate(verb + rest[denial.end() :]))
            return
    if not phrasings.PAST.match(rest := re.sub(r"^(?:have )?started (?=\w+ing)|^you (?:can|may) ", "", rest)):
        yield _Claim(True, _predicate(rest))


def _replaced(rest: str, former: str) -> Iterator[_Claim]:
    """ "Allergic to walnuts, not almonds" denies "allergic to almonds"."""
    words = rest.split()
    for kept in range(max(1, len(words) - 3), len(words)):
        yield _Claim(False, _predicate(" ".join([*words[:kept], former])))


def _predicate(rest: str) -> tuple[str, ...]:
    words = phrasings.LIKING.sub("like", rest).lower().replace("work as a ", "is a ").split()
    stems = (word if word in phrasings.EMPTY else next(iter(terms(word)), word) for word in words)
    return tuple({"own": "have"}.get(stem, stem) for stem in stems)


def _contradicts(old: _Clause, new: _Clause) -> bool:
    owners = old.who.replace("'s", "").split()
    by_name = (
        len(owners) == 2 and owners[0] in phrasings.SEVERAL and owners[1] == new.who
    )  # "my son Arjun", then "Arjun"
    if (old.who != new.who and not by_name) or not phrasings.MANY.isdisjoint(owners):
        return False
    if not new.changed and (not phrasings.SEVERAL.isdisjoint(owners) or old.who in phrasings.NEEDS_CHANGE):
        return False
    return (
        (bool(old.values) and all(any(_conflict(one, other, old, new) for other in new.values) for one in old.values))
        or any(_opposed(one, other, changed=new.changed) for one in old.claims[-1:] for other in new.claims)
        or any(later.fullmatch(new.rest) and earlier.fullmatch(old.rest) for later, earlier in phrasings.RULES_OUT)
        or _reversed(old.rest, new.rest)
    )


def _conflict(old: _Value, new: _Value, earlier: _Clause, later: _Clause) -> bool:
    if old.key != new.key or later.aside or re.sub(r"\W", "", old.value) == re.sub(r"\W", "", new.value):
        return False
    if old.key == "home":
        return _elsewhere(old.value, new.value, later)
    one, other = (
        {re.sub(r"\W", "", word) for word in value.value.split()} - phrasings.EMPTY - {""} for value in (old, new)
    )
    if one <= other or other <= one or any(one | other <= group for group in phrasings.BOTH_AT_ONCE):
        return False
    if old.key in ("job", "employer"):
        # "I work at Google" and "I work for Maria" can both hold, as can "I'm a doctor" and "I'm a professor".
        alike = later.rest.startswith("work") and earlier.rest.split()[:2] == later.rest.split()[:2]
        if old.key == "employer" and later.rest.islower():  # it may be no name at all
            return later.changed and (alike or "job" in later.rest)
        return later.changed or alike
    if old.key == "age" and later.who:
        return int(new.value) > int(old.value)  # a younger one is another child
    if old.key in ("car", "commute", "browser") or old.key.startswith("count:"):
        return later.changed
    return (old.value, new.value) != ("married", "engaged")


def _elsewhere(old: str, new: str, later: _Clause) -> bool:
    """An unknown place may lie within the other one, or be no place at all, so it needs more evidence."""
    if old in PLACES and new in PLACES:
        return old not in PLACES[new] and new not in PLACES[old]
    if f"from {old}" in later.rest.lower():
        return True
    if old in PLACES:
        return False
    if new in REGIONS:
        return bool(re.search("moved|relocated", later.rest))
    return later.changed and old not in new and new not in old


def _opposed(one: _Claim, other: _Claim, *, changed: bool) -> bool:
    """One denies what the other says, whatever the earlier adds about when and where."""
    if one.holds == other.holds:
        return False
    said, denied = (one.words, other.words) if one.holds else (other.words, one.words)
    core = [word for word in denied if word not in phrasings.EMPTY]
    content = [(place, word) for place, word in enumerate(said) if word not in phrasings.EMPTY]
    if core and core[0] in phrasings.ANY_VERB:
        verbs = phrasings.ANY_VERB[core.pop(0)]
        if not one.holds:
            return False
        if content and content[0][1] in verbs and content[0][1] not in core[:1]:
            content.pop(0)
    matched = content[: len(core)]
    if core in ([], ["have"], ["do"], ["know"]) or [word for _, word in matched] != core:
        return False
    after = " ".join(said[matched[-1][0] + 1 :])
    return bool(phrasings.ADJUNCTS.match(after)) and (one.holds or changed or not after)


def _reversed(old: str, new: str) -> bool:
    one, other = (re.fullmatch(r"prefer (.+) (?:to|over) (.+)", rest.lower()) for rest in (old, new))
    return bool(one and other and one[1] != one[2] and one.groups() == other.groups()[::-1])
