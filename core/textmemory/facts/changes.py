"""Whether a later fact of one speaker makes an earlier one untrue. English only; in doubt, it does not.

Each clause is read as claims: that an attribute has a value, or that something holds or does not.
The old text is superseded only if every one of its clauses is contradicted.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from textmemory.facts.wording import LANGUAGES, PLACES, VERBS, plain
from textmemory.text.dates import MONTHS, WEEKDAYS
from textmemory.text.passages import sentences
from textmemory.text.terms import terms, vocabulary

_LONGEST = 600  # characters: a longer text says more than one thing

_MONTH, _DAY = "|".join(MONTHS), "|".join(WEEKDAYS)
_PARTS = {
    "NAME": r"(?:the )?(?-i:[^\Wa-z\d_])\S*(?: (?:(?:de|of|&) )?(?-i:[^\Wa-z\d_])\S*)*",
    "JOB": r"""(?:\S+ ){0,2}(?:teacher|nurse|doctor|engineer|developer|programmer|manager|designer|lawyer|accountant
        |chef|waiter|waitress|barista|analyst|scientist|consultant|architect|pilot|driver|electrician|plumber|dentist
        |pharmacist|professor|journalist|librarian|mechanic|cashier|researcher|therapist|paramedic|director|intern
        |carpenter|firefighter|officer|assistant|receptionist|recruiter|editor|translator|vet|midwife|student)""",
    "LANGUAGE": "|".join(sorted(LANGUAGES)),
    "ANSWER": r"(?:answers?|responses?|reply|replies|respond|explanations?)",
    "WISH": r"(?:(?:prefer|want|like|use|give(?: me)?|keep|make|be) )?(?:your |the |all )?",
    "MONTH": _MONTH,
    "DAY": _DAY,
}


def _form(pattern: str) -> re.Pattern[str]:
    filled = re.sub("|".join(_PARTS), lambda name: f"(?:{_PARTS[name[0]]})", pattern)
    return re.compile(re.sub(r"\n *", "", filled), re.I)


_UNSURE = _form(
    r"""\?|\b(?:if|unless|when|whenever|might|(?-i:may)|maybe|perhaps|probably|possibly|could|would|should|(?-i:will)
    |wish|hope|hoping|think|thinking|guess|suppose|imagine|pretend|dream\w*|kidding|joking|almost|nearly|trying|plan
    |planning|going to|next|tomorrow|soon|said|says|told|temporarily|for now|this time|sometimes|except|until|then)\b"""
)
_BREAK = _form(r"(?: ,)? (?:but|so|because|since(?= i )|and(?= (?:i|we|my|now) )|[;—–-]) | , (?=(?:i|we|my) )")
_NOISE = _form(
    r"""^(?:(?:oh|well|so|yes|yeah|no(?= ,)|ok|okay|hey|and|but|sorry|oops|wait|btw|fyi|by the way|update|correction
    |(?:big|good) news|guess what|it turns out|turns out|i meant|remember|note)(?: that)?(?: [,:]| |$) ?)+
    |(?:, )?\b(?:(?<!not )(?:just|really|always)|actually|currently|recently|finally|officially|now on|now(?! on)
    |from now on|right now|nowadays|these days|at the moment|anymore|any longer|again|after all|at all|please|still
    |absolutely|completely|totally|going forward|for good|instead(?! of)|(?:last|this) (?:week|weekend|month|year|DAY
    |spring|summer|autumn|fall|winter|MONTH)|yesterday|(?:a few|a couple of|\S+) (?:day|week|month)s? ago)\b(?: ,)?"""
)
_CHANGE = _form(
    r"""\b(?:now|nowadays|these days|anymore|no longer|again|new|moved|relocated|changed|switched|turned|became
    |promoted|instead|correction|meant|actually)\b"""
)
_SUBJECT = _form(
    r"""(?:(?:i|we)|(?:my|our|the) (?:new |current )?(?P<who>\S+(?: \S+){0,3}?)
    (?= (?:is|have|do|no longer|never|can|was|got|went|turned|moved|changed|quit|stopped|left|sold|died|passed|"""
    + "|".join(sorted(VERBS))
    + r""") ?\b)) (?P<rest>.+)"""
)
_WHEN = r"(?: (?:in|since|on) (?:MONTH|DAY)(?: \d+)?)?"
_YEAR = _form(r" (?:in \d{4}|(?:a few|\S+) years? ago)$")

# A sentence that says the same in other words becomes the plainer one.
_REPHRASINGS = [
    (_form(pattern), replacement)
    for pattern, replacement in [
        (r"^(NAME|\w+) is my ((?:new|favorite) .+|boss|manager|landlord)$", r"my \2 is \1"),
        (r"^i (?:have )?(?:changed|switched|updated) my (.+?) (?:from .+ )?to ", r"my \1 is "),
        (r"^(my .+?) (?:(?:is|was|have|have been|got) )?(?:changed|rescheduled|went up|went down) to ", r"\1 is "),
        (r"^(my .*(?:desk|appointment|meeting|flight|office)) (?:was |have |have been |got )?moved to ", r"\1 is "),
        (r"^i report to ", "my manager is "),
        (r"\bmy (new )?boss\b", r"my \1manager"),
        (r"\be-?mail address\b", "email"),
        (r"\btime zone\b", "timezone"),
        (r"^my (?:job|profession|occupation) is (?:a )?", "i work as a "),
        (r"^my (?:new )?employer is ", "i work at "),
        (r"^my age is ", "i is "),
        (r"^my (\w+) (?:died|passed away)$", r"i no longer have a \1"),
        (r"^i have a (\w+) allergy$", r"i is allergic to \1"),
        (r"\b(is (?:not |no longer )?)a smoker$", r"\1smoking"),
    ]
]

# Attributes with one value, by the words that follow the subject.
_ATTRIBUTES = [
    (key, _form(pattern + _WHEN))
    for key, pattern in [
        ("home", r"(?:live|reside|is (?:living|based)|have settled) in (?P<value>NAME)(?: , NAME)?"),
        ("home", r"(?:have )?(?:moved|relocated) (?:back |house )?(?:from NAME )?to (?P<value>NAME)(?: , NAME)?"
                 r"(?: from NAME| for (?:work|a new job)| with my \w+)?"),
        ("address", r"(?:live at|(?:have )?moved to) (?P<value>\d+ NAME)"),
        ("employer", r"(?:work|is working|is employed|(?:have )?started working) (?:at|for|by) (?P<value>NAME)"),
        ("employer", r"(?:have )?(?:(?:started|got|took|have) a new job (?:at|with)|(?:changed|switched) jobs to)"
                     r" (?P<value>NAME)"),
        ("job", r"(?:work as|is working as|(?:was |got |have been )?promoted to) (?:a )?(?P<value>\S+(?: \S+){0,2})"),
        ("job", r"(?:is|became) a (?P<value>JOB)"),
        ("age", r"(?:is|(?:have )?turned) (?P<value>\d\d?)(?: today)?"),
        ("weight", r"weigh (?P<value>\d\S*(?: \w+)?)"),
        ("car", r"drive a (?P<value>NAME(?: \d)?)"),
        ("marital", r"(?:is|got|have been) (?P<value>single|engaged|married|divorced|widowed|separated)"),
        ("nickname", r"(?:call me|go by|prefer to be called|address me as) (?P<value>NAME)"),
        ("language", r"WISH(?:ANSWER|speak to me|talk to me|write to me)(?: to me| me| only)? in (?P<value>LANGUAGE)"),
        ("length", r"WISH(?:ANSWER )?(?P<value>short|brief|concise|long|detailed)(?: ANSWER)?"),
        ("tone", r"WISH(?:a |ANSWER )?(?P<value>formal|informal|casual)(?: tone| language| ANSWER)?"),
        ("units", r"WISH(?P<value>metric|imperial)(?: units| system)?"),
        ("degrees", r"WISH(?P<value>celsius|fahrenheit)"),
        ("theme", r"WISH(?P<value>dark|light) (?:mode|theme)"),
        ("indent", r"WISH(?P<value>tabs|spaces)(?: for indentation)?"),
    ]
]  # fmt: skip
_BOTH_AT_ONCE = [
    vocabulary(group)
    for group in (
        "short brief concise", "long detailed", "informal casual", "single divorced widowed", "single separated",
        "married separated", "divorced separated",
    )
]  # fmt: skip

# "My X is Y" has one value if X ends in one of these, and both values are of the kind named here.
_ONE_VALUE = {
    "name": vocabulary(
        """name surname nickname manager supervisor landlord dentist doctor gp therapist wife husband partner girlfriend
        boyfriend bank timezone car phone laptop address editor"""
    ),
    "number": vocabulary(
        """number phone email address code postcode zip pin password budget rent salary weight height size desk office
        room seat locker extension birthday anniversary deadline appointment flight wedding standup limit id floor"""
    ),
    "word": vocabulary("major username handle pronouns title password type timezone"),
}
_MANY = vocabulary("friend colleague coworker cousin neighbour neighbor student client other")
_SEVERAL = vocabulary("sister brother son daughter child aunt uncle dog cat")
_COMMENT = _form(
    r"""(?:not|no|so|very|too|quite|pretty|on|in|at|by|from|out|when|what|about|that|this|it|also|always|expensive
    |cheap|great|good|bad|amazing|awesome|hard|easy|closed|open|back|over|gone|here|there|healthy|delicious|\w+ed)\b"""
)
_MORE = _form(r"[,(:]|\b(?:and|or|with|who|which|where|while|although|though|as|named|called|to \w+ my)\b")

# How a predicate is denied, and the verb that is meant where none is said. "*" is any verb of habit or having.
_DENIALS = [
    (_form(pattern), verb)
    for pattern, verb in [
        (r"(?:hate|dislike|detest|can(?: not| no longer) stand|is (?:not|no longer) (?:a (?:big )?fan of|into)) ",
         "like "),
        (r"(?:is (?:not|no longer)|no longer is) ", "is "),
        (r"can (?:not|no longer) ", ""),
        (r"(?:do not|no longer|never|used to) (?!stop|quit|mind)", ""),
        (r"(?:have )?(?:quit my job|left my job|resigned|(?:got|was|been) (?:laid off|fired)) (?:at|from|by) ",
         "work "),
        (r"(?:have )?(?:left|quit) (?=NAME" + _WHEN + "$)", "work "),
        (r"(?:have )?(?:quit|stop|stopped(?= \w+ing)|gave up|given up|cut out) (?!on |to )", "* "),
        (r"(?:have )?(?:sold|got rid of|gave away|cancell?ed) (?=my |our |the )", "* "),
        (r"(?:have )?(?:broke|broken|split) up with ", "is dating "),
        (r"(?:have )?moved (?:out of|away from) ", "live "),
    ]
]  # fmt: skip
_SWITCH = _form(r"(?:have )?(?:switched|changed|migrated|moved) (?:from (.+) to \S+(?: NAME)?|to .+ from (.+))")
_INSTEAD = _form(r"(.+?) (?:, not|instead of|rather than) (.+)")
_LIKING = _form(r"^(?:love|enjoy|adore|is (?:a (?:big |huge )?fan of|into))\b")
_HABITS = frozenset(terms("use drink eat play drive ride own take smoke practise practice study learn attend")) | {
    "have", "own", "do", "go",
}  # fmt: skip
_EMPTY = vocabulary("is a the my our any to at for in")
_ADJUNCTS = vocabulary("every each daily on at in for twice once most regularly often a 2 3 4 5")
_PAST = _form(r"(?:was|were|had|did|went|\w+[^e]ed)\b")
# What a new state rules out, besides its own opposite.
_RULES_OUT = [
    (_form(new + _WHEN), _form(old))
    for new, old in [
        (r"(?:is |have )?retired|is unemployed|(?:have )?(?:quit|lost|left) my job", r"work (?:at|for) NAME"),
        (r"(?:is |have )?retired|is unemployed", r"work as a \S+(?: \S+)?"),
        (r"(?:have )?(?:started|got|found) a (?:new )?job(?: (?:at|as) .+)?", r"is unemployed"),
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
    dated: bool  # it tells of years ago
    single: bool  # it says one thing only


def supersedes(old: str, new: str) -> bool:
    """Whether `new`, said later, clearly makes all of `old` untrue."""
    before, after = _read(old), _read(new)
    return bool(before) and all(
        earlier and earlier.single and any(later and _contradicts(earlier, later) for later in after)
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
        parts = (" ".join(_NOISE.sub(" ", part).split()) for part in _BREAK.split(said))
        found += (_clause(part, changed=bool(_CHANGE.search(said))) for part in parts if part)
    return tuple(found)


def _clause(said: str, *, changed: bool) -> _Clause:
    said, dated = _YEAR.subn("", said)
    for pattern, replacement in _REPHRASINGS:
        said = pattern.sub(replacement, said)
    subject = _SUBJECT.fullmatch(said)
    who, rest = ((subject["who"] or "").lower(), subject["rest"]) if subject else ("", said)
    claims = []
    if instead := _INSTEAD.fullmatch(rest):
        rest = instead[1]
        claims += _replaced(rest, instead[2])
    claims += _claims(rest)
    values = tuple(_values(who, rest))
    single = not _MORE.search(re.sub(r"\b(?:work|working) as|up with|be called", "", rest))
    single = single or (bool(values) and values[0].key == "home" and not re.search(" with | for ", rest))
    return _Clause(who, rest, values, tuple(claims), changed, bool(dated), single)


def _values(who: str, rest: str) -> Iterator[_Value]:
    for key, pattern in _ATTRIBUTES:
        if found := pattern.fullmatch(rest):
            yield _Value(key, found["value"].lower().removeprefix("the "))
    if who and rest.startswith("is ") and (kind := _kind(who, rest[3:])):
        yield _Value(f"is/{kind}", rest[3:].lower())
    if found := re.fullmatch(r"have (\d+) (\w+?)s?", rest):
        yield _Value(f"count:{found[2]}", found[1])


_DATE = _form(r"\b(MONTH)\b|\b(DAY)")
_NAMED = _form(r"(?:a )?(?!LANGUAGE$)NAME(?: \d+)?")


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
            return f"number {' '.join(units)} {bool(re.search(r'[0-9](?::| ?[ap]m)', value))}"
    if head in _ONE_VALUE["name"] and _NAMED.fullmatch(value):
        return "name"
    if (head in _ONE_VALUE["word"] or who.startswith("favorite ")) and not _COMMENT.match(value):
        return "word" if len(value.split()) <= 3 or _NAMED.fullmatch(value) else ""
    return ""


def _claims(rest: str) -> Iterator[_Claim]:
    if switch := _SWITCH.fullmatch(rest):
        yield _Claim(False, _predicate(f"* {switch[1] or switch[2]}"))
        return
    for pattern, verb in _DENIALS:
        if denial := pattern.match(rest):
            yield _Claim(False, _predicate(verb + re.sub(_WHEN + "$", "", rest[denial.end() :], flags=re.I)))
            return
    if not _PAST.match(rest := re.sub(r"^(?:have )?started (?=\w+ing)|^can ", "", rest)):
        yield _Claim(True, _predicate(rest))


def _replaced(rest: str, former: str) -> Iterator[_Claim]:
    """ "Allergic to walnuts, not almonds" denies "allergic to almonds"."""
    words = rest.split()
    for kept in range(max(1, len(words) - 3), len(words)):
        yield _Claim(False, _predicate(" ".join([*words[:kept], former])))


def _predicate(rest: str) -> tuple[str, ...]:
    words = _LIKING.sub("like", rest).lower().split()
    stems = (word if word in _EMPTY else next(iter(terms(word)), word) for word in words)
    return tuple({"own": "have"}.get(stem, stem) for stem in stems)


def _contradicts(old: _Clause, new: _Clause) -> bool:
    if old.who != new.who or not _MANY.isdisjoint(owners := old.who.replace("'s", "").split()):
        return False
    if not _SEVERAL.isdisjoint(owners) and not new.changed:
        return False
    return (
        any(_conflict(one, other, new) for one in old.values for other in new.values if one.key == other.key)
        or any(_opposed(one, other) for one in old.claims[-1:] for other in new.claims)
        or any(later.fullmatch(new.rest) and earlier.fullmatch(old.rest) for later, earlier in _RULES_OUT)
        or _reversed(old.rest, new.rest)
    )


def _conflict(old: _Value, new: _Value, clause: _Clause) -> bool:
    one, other = ({re.sub(r"\W", "", word) for word in value.value.split()} - _EMPTY - {""} for value in (old, new))
    if clause.dated or one <= other or other <= one or re.sub(r"\W", "", old.value) == re.sub(r"\W", "", new.value):
        return False
    if old.key == "home":
        return _elsewhere(old.value, new.value, moved=clause.changed)
    if old.key in ("job", "car") or old.key.startswith("count:"):
        return clause.changed or (old.key == "job" and clause.rest.startswith("work"))
    if (old.value, new.value) == ("married", "engaged"):
        return False
    return not any(one | other <= group for group in _BOTH_AT_ONCE)


_NOT_PLACES = vocabulary(
    "linux windows mac macos android iphone python rust go java typescript postgres aws azure gmail marketing sales"
)


def _elsewhere(old: str, new: str, *, moved: bool) -> bool:
    """An unknown place may lie within the other, so it counts only after a move, and never against a whole region."""
    if old in PLACES and new in PLACES:
        return old not in PLACES[new] and new not in PLACES[old]
    region = any(old in around and place not in PLACES[old] for place, around in PLACES.items())
    return moved and not region and _NOT_PLACES.isdisjoint([old, new])


def _opposed(one: _Claim, other: _Claim) -> bool:
    """One denies what the other says, whatever the other adds about when and where."""
    if one.holds == other.holds:
        return False
    said, denied = (one.words, other.words) if one.holds else (other.words, one.words)
    core = [word for word in denied if word not in _EMPTY]
    content = [(place, word) for place, word in enumerate(said) if word not in _EMPTY]
    starts = [0]
    if core[:1] == ["*"]:
        if not one.holds:
            return False
        core = core[1:]
        starts += [1] * bool(content and content[0][1] in _HABITS)
    for start in starts:
        matched = content[start : start + len(core)]
        if core and [word for _, word in matched] == core:
            after = said[matched[-1][0] + 1 :]
            return not after or after[0] in _ADJUNCTS or after[0] == "everi"
    return False


def _reversed(old: str, new: str) -> bool:
    one, other = (re.fullmatch(r"prefer (.+) (?:to|over) (.+)", rest.lower()) for rest in (old, new))
    return bool(one and other and one[1] != one[2] and one.groups() == other.groups()[::-1])
