"""Whether a later fact of one speaker makes an earlier one untrue. English only; in doubt, it does not.

Each clause is read as claims: that an attribute has a value, or that something holds or does not.
The old text is superseded only if every one of its clauses is contradicted.
"""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

from textmemory.facts.wording import LANGUAGES, PLACES, REGIONS, VERBS, plain
from textmemory.text.dates import MONTHS, WEEKDAYS
from textmemory.text.passages import sentences
from textmemory.text.terms import terms, vocabulary

_LONGEST = 600  # characters: a longer text says more than one thing

_PARTS = {
    "NAME": r"(?:the )?(?-i:[^\Wa-z\d_])\S*(?: (?:(?:de|of|&) )?(?-i:[^\Wa-z\d_])\S*)*",
    "JOB": r"""(?:\S+ ){0,2}(?:teacher|nurse|doctor|engineer|developer|programmer|manager|designer|lawyer|accountant
        |chef|waiter|waitress|barista|analyst|scientist|consultant|architect|pilot|driver|electrician|plumber|dentist
        |pharmacist|professor|journalist|librarian|mechanic|cashier|researcher|therapist|paramedic|director|intern
        |carpenter|firefighter|officer|assistant|receptionist|recruiter|editor|translator|vet|midwife|tester)""",
    "LANGUAGE": "|".join(sorted(LANGUAGES)),
    "ANSWER": r"(?:answers?|responses?|reply|replies|respond|explanations?)",
    "WISH": r"(?:(?:prefer|want|like|use|give(?: me)?|keep|make|be) )?(?:your |the |all )?",
    "MONTH": "|".join(MONTHS),
    "DAY": "|".join(WEEKDAYS),
    "VERB": "|".join(sorted(VERBS)),
}


def _form(pattern: str) -> re.Pattern[str]:
    filled = re.sub("|".join(_PARTS), lambda name: f"(?:{_PARTS[name[0]]})", pattern)
    return re.compile(re.sub(r"\n *", "", filled), re.I)


# A question, a condition, a plan, a quotation, or a statement that holds only in the setting that opens it.
_UNSURE = _form(
    r"""\?|\b(?:if|unless|when|whenever|might|(?-i:may)|maybe|perhaps|probably|possibly|could|would|should|(?-i:will)
    |wish|hope|hoping|think|thinking|guess(?! what)|suppose|imagine|pretend|dream\w*|kidding|joking|almost|nearly|trying
    |plan to|planning|going to|next|tomorrow|soon|said|says|told|wrote|temporarily|for now|this time|sometimes|except
    |until|then|only on)\b|^(?:on|in|at|as|during|for|before|with|once|originally)\b(?! (?:fact|of|the future)\b)"""
)
_BREAK = _form(
    r"(?: ,)? (?:but|so|because|since(?= i )|and(?= (?:i|we|my|now|VERB|is|have|joined|moved) )|[;—–-]) "
    r"| , (?=(?:i|we|my) )"
)
_NOISE = _form(
    r"""^(?:(?:oh|well|so|yes|yeah|no(?= ,)|ok|okay|hey|and|but|sorry|oops|wait|btw|fyi|by the way|update|correction
    |(?:big|good) news|guess what|it turns out|turns out|i meant|remember|note)(?: that)?(?: [,:]| |$) ?)+
    |(?:, )?\b(?:(?<!not )(?:just|really|always)|actually|currently|recently|finally|officially|now on|now(?! on)
    |from now on|right now|nowadays|these days|at the moment|anymore|any longer|again|after all|at all|please|still
    |absolutely|completely|totally|going forward|for good|in fact|instead(?! of)|yesterday|last (?:week|weekend|month
    |year|DAY|spring|summer|fall|winter|MONTH)|(?:a few|a couple of|\S+) (?:day|week|month)s? ago)\b(?: ,)?"""
)
_CHANGE = _form(
    r"""\b(?:now|nowadays|these days|anymore|no longer|again|new|moved|relocated|changed|switched|turned|became
    |promoted|joined|instead|correction|meant|actually)\b|, not """
)
# What is said may be a second value, or one from long ago.
_ASIDE = _form(
    r"\b(?:also|too|as well|second|another|side|part-time|both|years ago|back in|(?:in|on) (?:\S+ ){0,3}\d{4})\b"
)
_SUBJECT = _form(
    r"""(?:i|we|(?:my|our|the) (?:new |current )?(?P<who>\S+(?: \S+){0,3}?)(?= (?:is|have|do|no longer|never|can|was
    |got|went|turned|moved|changed|quit|stopped|left|sold|VERB(?! is ))\b)) (?P<rest>.+)"""
)
_PAST = _form(r"(?:have (?!\w+ed \w+s?$))?(?:was|were|had|did|went|got|left|quit|sold|gave|took|broke|\w+[^e]ed)\b")
# These can end an earlier fact, but stay true themselves whatever follows.
_HISTORY = _form(r"\b(?:used to|died|passed away|broke up|got (?:married|divorced))\b")
# An event stays the same whenever it was. A habit does not: "I work at the market on Saturday".
_WHEN = _form(r" (?:(?:in|on) (?:MONTH|DAY|\d{4})(?: \d+)?|this \w+|today|(?:a few|\S+) years? ago)$")

# Attributes with one value, by the words that follow the subject.
_ATTRIBUTES = [
    (key, _form(pattern))
    for key, pattern in [
        ("home", r"(?:live|reside|is (?:living|based)|have settled) in (?:a (?:flat|house|apartment) in )?"
                 r"(?P<value>NAME|\w+)(?: , NAME)?"),
        ("home", r"(?:have )?(?:moved|relocated) (?:back |house )?(?:from NAME )?to (?P<value>NAME|\w+)(?: , NAME)?"
                 r"(?: from NAME| for (?:work|a new job)| with my \w+)?"),
        ("address", r"(?:live at|(?:have )?moved to) (?P<value>\d+ NAME)"),
        ("employer", r"(?:work|is working|is employed|(?:have )?started working|(?:is|work as) a JOB) (?:at|for|by)"
                     r" (?P<value>NAME)"),
        ("employer", r"(?:have )?(?:(?:started|got|took|have) a new job (?:at|with)|(?:changed|switched) jobs to"
                     r"|joined(?= NAME as a JOB$)) (?P<value>NAME)(?: as a JOB)?"),
        ("job", r"(?:work as|is working as|is|became|(?:was |got |have been )?promoted to) (?:a )?(?P<value>JOB)"
                r"(?: at NAME)?"),
        ("job", r"(?:work as|is working as) a (?P<value>(?!volunteer)\w+)"),
        ("commute", r"(?P<value>cycle|walk|drive|take the \w+) to work"),
        ("age", r"(?:is|(?:have )?turned) (?P<value>\d\d?)(?: today)?"),
        ("weight", r"weigh (?P<value>\d\S*(?: \w+)?)"),
        ("car", r"drive a (?P<value>NAME(?: \d)?)"),
        ("marital", r"(?:is|got|have been) (?P<value>single|engaged|married|divorced|widowed|separated)(?: to NAME)?"),
        ("nickname", r"(?:call me|go by|prefer to be called|address me as) (?P<value>NAME)"),
        ("language", r"WISH(?:ANSWER|speak to me|talk to me|write to me)(?: to me| me| only)? in (?P<value>LANGUAGE)"),
        ("language", r"switch to (?P<value>LANGUAGE)"),
        ("length", r"WISH(?:ANSWER )?(?P<value>short|brief|concise|long|detailed)(?: ANSWER)?"),
        ("tone", r"WISH(?:a |ANSWER )?(?P<value>formal|informal|casual)(?: tone| language| ANSWER)?"),
        ("units", r"WISH(?P<value>metric|imperial)(?: units| system)?"),
        ("degrees", r"WISH(?P<value>celsius|fahrenheit)"),
        ("theme", r"WISH(?P<value>dark|light) (?:mode|theme)"),
        ("seat", r"WISH(?:a )?(?P<value>window|aisle) seats?"),
        ("browser", r"(?:use|(?:have )?switched to) (?P<value>chrome|firefox|safari|edge|brave)"),
        ("indent", r"WISH(?P<value>tabs|spaces)(?: for indentation)?"),
    ]
]  # fmt: skip
_BOTH_AT_ONCE = [
    vocabulary(group)
    for group in (
        "short brief concise", "long detailed", "informal casual", "single divorced widowed", "single separated",
        "married separated", "divorced separated", "divorced widowed engaged", "software developer engineer programmer",
    )
]  # fmt: skip

# "My X is Y" has one value if X ends in one of these, and both values are of the kind named here.
_ONE_VALUE = {
    "name": vocabulary(
        """name surname nickname manager supervisor lead landlord dentist doctor gp therapist wife husband partner
        girlfriend boyfriend bank timezone car phone laptop address editor"""
    ),
    "number": vocabulary(
        """number phone email address code postcode zip pin password budget rent salary weight height size desk office
        room seat locker extension birthday anniversary deadline appointment flight wedding standup limit id floor"""
    ),
    "word": vocabulary("major username handle pronouns title password type timezone"),
}
_MANY = vocabulary("friend colleague coworker cousin neighbour neighbor student client other")
_SEVERAL = vocabulary("sister brother son daughter child aunt uncle dog cat")
# With these, another value may be a second one or a closer description, unless a change is stated.
_NEEDS_CHANGE = _SEVERAL | vocabulary("car phone laptop wife husband partner girlfriend boyfriend appointment flight")
_COMMENT = _form(
    r"""(?:not|no|so|very|too|quite|pretty|on|in|at|by|from|out|when|what|about|that|this|it|also|always|expensive
    |cheap|great|good|bad|amazing|awesome|hard|easy|closed|open|back|over|gone|here|there|healthy|delicious|\w+ed)\b"""
)
_MORE = _form(r" [,(:]|\b(?:and|or|with|who|which|where|while|although|though|as|named|called|for my|to \w+ my)\b")

# A clause that says the same in other words becomes the plainer one.
_MOVED = r"(?:(?:is|was|have|have been|got) )?(?:changed|moved|rescheduled|pushed|(?:went|gone) (?:up|down)) to "
_REPHRASINGS: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (r"^(\w+) is my ((?:new|favorite) .+|boss|manager|landlord)$", lambda said: f"my {said[2]} is {said[1].title()}"),
    (r"^i (?:have )?(?:changed|switched|updated) my (.+?) (?:from .+ )?to ", r"my \1 is "),
    (rf"^((?:my|our|the) (?:\S+ )?(?:{'|'.join(sorted(_ONE_VALUE['number']))})) {_MOVED}", r"\1 is "),
    (r"^i report to ", "my manager is "),
    (r"\bmy (new )?boss\b", r"my \1manager"),
    (r"\be-?mail address\b", "email"),
    (r"\btime zone\b", "timezone"),
    (r"^my (?:job|profession|occupation) is (?:a )?", "i work as a "),
    (r"^my (?:new )?employer is ", "i work at "),
    (r"^my (?:new )?home is in ", "i live in "),
    (r"\bmade the move\b", "moved"),
    (r"^my age is ", "i is "),
    (r"^my (\w+) (?:died|passed away)$", r"i no longer have a \1"),
    (r"^(?:my )?\w+ and i ", "we "),
    (r"^i have a (\w+) allergy$", r"i is allergic to \1"),
    (r"\b(is (?:not |no longer )?)a smoker$", r"\1smoking"),
    (r"^i bank with ", "my bank is "),
]

# How a predicate is denied, and the verb that is meant where none is said. "*" and "$" are in `_ANY_VERB`.
_DENIALS = [
    (_form(pattern), verb)
    for pattern, verb in [
        (r"(?:hate|dislike|detest|can (?:not|no longer) stand|(?:have gone|went) off) ", "like "),
        (r"is (?:not|no longer) (?:a (?:big )?fan of|into) ", "like "),
        (r"(?:is (?:not|no longer)|no longer is) ", "is "),
        (r"can (?:not|no longer) ", "can "),
        (r"(?:do not|no longer|never|used to) (?!stop|quit|mind)", ""),
        (r"(?:have )?(?:quit my job|left my job|resigned|(?:got|was|been) (?:laid off|fired)) (?:at|from|by) ",
         "work "),
        (r"(?:have )?(?:left|quit) (?=NAME$)", "work "),
        (r"(?:have )?(?:quit|stop|stopped(?= \w+ing)|gave up|given up|cut out) (?!on |to )", "* "),
        (r"(?:have )?(?:sold|got rid of|gave away|cancell?ed) (?=my |our |the )", "$ "),
        (r"(?:have )?(?:broke|broken|split) up with ", "is dating "),
        (r"(?:have )?moved (?:out of|away from) ", "live "),
    ]
]  # fmt: skip
_SWITCH = _form(r"(?:have )?(?:switched|changed|migrated|moved) (?:from (.+) to \S+(?: NAME)?|to .+ from (.+))")
_INSTEAD = _form(r"(.+?) (?:, not|instead of|rather than) (.+)")
_LIKING = _form(r"^(?:love|enjoy|adore|is (?:a (?:big |huge )?fan of|into))\b")
_ANY_VERB = {
    "*": vocabulary("use drink eat play drive ride take smoke practis practic studi learn attend do go"),
    "$": vocabulary("have drive ride"),
}
_EMPTY = vocabulary("is a the my our any to at for in as")
_ADJUNCTS = _form(r"$|(?:everi|each|daili|on|at|in|for|twice|once|most|regular|often|a lot|\d time)\b")
# What a new state rules out, besides its own opposite.
_RULES_OUT = [
    (_form(new), _form(old))
    for new, old in [
        (r"(?:is |have )?retired|is unemployed|(?:have )?(?:quit|lost|left) my job", r"work (?:at|for) NAME"),
        (r"(?:is |have )?retired|is unemployed", r"work as a \S+(?: \S+)?"),
        (r"(?:have )?(?:started|got|found) a (?:new )?job(?: (?:at|as) .+)?", r"is unemployed"),
        (r"is single", r"have a (?:girlfriend|boyfriend|partner)|is dating NAME"),
        (r"(?:eat|(?:is|(?:have )?started) eating) (?:meat|chicken|beef)", r"is (?:a )?(?:vegan|vegetarian)"),
        (r"(?:is|became|went|have gone) (?:a )?(?:vegan|vegetarian)", r"eat (?:meat|chicken|beef|pork)"),
    ]
]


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
        if _WORK.search(clause.rest):
            keys += ["employer", "job"]
        if _HOME.search(clause.rest):
            keys.append("home")
        found += (f"my:{clause.who}" if key == "is" else f"{clause.who}:{key}".lstrip(":") for key in keys)
    return tuple(dict.fromkeys(found))


_WORK = _form(r"\b(?:job|retired|unemployed|resigned|laid off|fired|work (?:at|for|as))\b|\b(?:left|quit) NAME")
_HOME = _form(r"\b(?:live in|living in|moved (?:out|away))\b")


def _read(text: str) -> tuple[_Clause | None, ...]:
    """The clauses of a text, with None for a sentence that asserts nothing for certain."""
    return _clauses(text) if len(text) <= _LONGEST else ()


@lru_cache(maxsize=4096)
def _clauses(text: str) -> tuple[_Clause | None, ...]:
    found: list[_Clause | None] = []
    for sentence in sentences(text):
        said = " ".join(plain(sentence))
        if _UNSURE.search(said):
            found.append(None)
            continue
        who = ""
        for part in _BREAK.split(said):
            if part := " ".join(_NOISE.sub(" ", part).split()):
                found.append(clause := _clause(part, said, who))
                # A clause with no subject goes on about the one before, who may be a stranger: "Ann left but ...".
                who = clause.who if _SUBJECT.match(part) or clause.values else "other"
    return tuple(found)


def _clause(said: str, sentence: str, who: str) -> _Clause:
    history = _HISTORY.search(said)
    for pattern, replacement in _REPHRASINGS:
        said = re.sub(pattern, replacement, said)
    subject = _SUBJECT.fullmatch(said)
    who, rest = ((subject["who"] or "").lower(), subject["rest"]) if subject else (who, said)
    if _PAST.match(rest):
        rest = _WHEN.sub("", rest)
    claims: list[_Claim] = []
    if instead := _INSTEAD.fullmatch(rest):
        rest = instead[1]
        claims += _replaced(rest, instead[2])
    claims += _claims(rest)
    values = tuple(_values(who, rest))
    single = not _MORE.search(re.sub(r"\b(?:work|working) as|up with|be called", "", rest))
    single = single or (bool(values) and values[0].key == "home" and not re.search(" with | for ", rest))
    changed, aside = bool(_CHANGE.search(sentence)), bool(_ASIDE.search(sentence))
    return _Clause(who, rest, values, tuple(claims), changed, aside, single and not history)


def _values(who: str, rest: str) -> Iterator[_Value]:
    for key, pattern in _ATTRIBUTES:
        found = pattern.fullmatch(rest)
        if found and not (key == "home" and found["value"].islower() and found["value"] not in PLACES):
            yield _Value(key, found["value"].lower().removeprefix("the "))
    if who and rest.startswith("is ") and (kind := _kind(who, rest[3:])):
        yield _Value(f"is/{kind}", rest[3:].lower())
    if found := re.fullmatch(r"have (\d+) (\w+?)(?:s|ren)?", rest):
        yield _Value(f"count:{found[2]}", found[1])


_DATE = _form(r"\b(MONTH)\b|\b(DAY)")
_SHAPES = _form(r"\d(?::| ?[ap]m)"), _form("[$€£]")
_NAMED = _form(r"(?:a )?(?!(?:LANGUAGE|\w+(?:ish|ese|ican|dian|lian)|catholic|muslim)$)NAME(?: \d+)?")


def _kind(who: str, value: str) -> str:
    """What sort of value "my `who` is `value`" gives. Only two of one sort can conflict; "" is no value."""
    head = who.split()[-1]
    if head in _ONE_VALUE["number"] and not value.startswith("not "):
        if date := _DATE.search(value):
            return "date" if date[1] else "day"
        if "@" in value:
            return "email"
        if re.search(r"\d", value):
            units = terms(" ".join(word for word in value.split() if word.isalpha() and word.islower()))
            return f"number {' '.join(units)} {[bool(shape.search(value)) for shape in _SHAPES]}"
    if head in _ONE_VALUE["name"] and _NAMED.fullmatch(value):
        return "name"
    if (head in _ONE_VALUE["word"] or who.startswith("favorite ")) and not _COMMENT.match(value):
        return "name" if _NAMED.fullmatch(value) else "word" if len(value.split()) <= 3 else ""
    return ""


def _claims(rest: str) -> Iterator[_Claim]:
    if switch := _SWITCH.fullmatch(rest):
        yield from (_Claim(False, _predicate(f"{verb} {switch[1] or switch[2]}")) for verb in _ANY_VERB)
        return
    for pattern, verb in _DENIALS:
        if denial := pattern.match(rest):
            yield _Claim(False, _predicate(verb + rest[denial.end() :]))
            return
    if not _PAST.match(rest := re.sub(r"^(?:have )?started (?=\w+ing)|^you (?:can|may) ", "", rest)):
        yield _Claim(True, _predicate(rest))


def _replaced(rest: str, former: str) -> Iterator[_Claim]:
    """ "Allergic to walnuts, not almonds" denies "allergic to almonds"."""
    words = rest.split()
    for kept in range(max(1, len(words) - 3), len(words)):
        yield _Claim(False, _predicate(" ".join([*words[:kept], former])))


def _predicate(rest: str) -> tuple[str, ...]:
    words = _LIKING.sub("like", rest).lower().replace("work as a ", "is a ").split()
    stems = (word if word in _EMPTY else next(iter(terms(word)), word) for word in words)
    return tuple({"own": "have"}.get(stem, stem) for stem in stems)


def _contradicts(old: _Clause, new: _Clause) -> bool:
    owners = old.who.replace("'s", "").split()
    if old.who != new.who or not _MANY.isdisjoint(owners):
        return False
    if not new.changed and (not _SEVERAL.isdisjoint(owners) or old.who in _NEEDS_CHANGE):
        return False
    return (
        (bool(old.values) and all(any(_conflict(one, other, old, new) for other in new.values) for one in old.values))
        or any(_opposed(one, other, changed=new.changed) for one in old.claims[-1:] for other in new.claims)
        or any(later.fullmatch(new.rest) and earlier.fullmatch(old.rest) for later, earlier in _RULES_OUT)
        or _reversed(old.rest, new.rest)
    )


def _conflict(old: _Value, new: _Value, earlier: _Clause, later: _Clause) -> bool:
    if old.key != new.key or later.aside or re.sub(r"\W", "", old.value) == re.sub(r"\W", "", new.value):
        return False
    if old.key == "home":
        return _elsewhere(old.value, new.value, later)
    one, other = ({re.sub(r"\W", "", word) for word in value.value.split()} - _EMPTY - {""} for value in (old, new))
    if one <= other or other <= one or any(one | other <= group for group in _BOTH_AT_ONCE):
        return False
    if old.key in ("job", "employer"):
        # "I work at Google" and "I work for Maria" can both hold, as can "I'm a doctor" and "I'm a professor".
        return later.changed or (later.rest.startswith("work") and earlier.rest.split()[:2] == later.rest.split()[:2])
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
    core = [word for word in denied if word not in _EMPTY]
    content = [(place, word) for place, word in enumerate(said) if word not in _EMPTY]
    if core and core[0] in _ANY_VERB:
        verbs = _ANY_VERB[core.pop(0)]
        if not one.holds:
            return False
        if content and content[0][1] in verbs and content[0][1] not in core[:1]:
            content.pop(0)
    matched = content[: len(core)]
    if core in ([], ["have"], ["do"], ["know"]) or [word for _, word in matched] != core:
        return False
    after = " ".join(said[matched[-1][0] + 1 :])
    return bool(_ADJUNCTS.match(after)) and (one.holds or changed or not after)


def _reversed(old: str, new: str) -> bool:
    one, other = (re.fullmatch(r"prefer (.+) (?:to|over) (.+)", rest.lower()) for rest in (old, new))
    return bool(one and other and one[1] != one[2] and one.groups() == other.groups()[::-1])
