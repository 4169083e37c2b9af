"""The English phrasings by which `changes` reads a fact. They match text in the form that `plain` gives it."""

import re
from collections.abc import Callable

from textmemory.language.wording import CHATTER, LANGUAGES, PLACES, VERBS
from textmemory.text.date_words import MONTHS, WEEKDAYS
from textmemory.text.terms import vocabulary

# In a pattern, each of these words in capitals stands for its own pattern.
_PARTS = {
    "NAME": r"(?:the )?(?-i:[^\Wa-z\d_])\S*(?: (?:(?:de|of|&) )?(?-i:[^\Wa-z\d_])\S*)*",
    "JOB": r"""(?:\S+ ){0,2}(?:teacher|nurse|doctor|engineer|developer|programmer|manager|designer|lawyer|accountant
        |chef|waiter|waitress|barista|analyst|scientist|consultant|architect|pilot|driver|electrician|plumber|dentist
        |pharmacist|professor|journalist|librarian|mechanic|cashier|researcher|therapist|paramedic|director|intern
        |carpenter|firefighter|officer|assistant|receptionist|recruiter|editor|translator|vet|midwife|tester)""",
    # A name typed in lower case, which only the words around it mark as an employer's.
    "FIRM": r"""(?!(?:home|night|weekend|reception|school|work|myself|free|fun|money|time|least|all|noon|dawn|hour|day
        |week|month|year|age|them|him|her|it|that|this|hq|office|checkout|scale|pace|tip)s?\b)[a-z]\w+""",
    "CHATTER": CHATTER,
    "PLACE": "|".join(sorted(PLACES)),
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
UNSURE = _form(
    r"""\?|\b(?:if|unless|when|whenever|might|(?-i:may)|maybe|perhaps|probably|possibly|could|would|should|(?-i:will)
    |wish|hope|hoping|think|thinking|guess(?! what)|suppose|imagine|pretend|dream\w*|kidding|joking|jk
    |almost|nearly|trying
    |plan to|planning|going to|next|tomorrow|soon|said|says|told|wrote|temporarily|for now|this time|sometimes|except
    |until|then|only on)\b|^(?:on|in|at|as|during|for|before|with|once|originally)\b(?! (?:fact|of|the future)\b)"""
)
BREAK = _form(
    r"(?: ,)? (?:but|so|because|since(?= i )|and(?= (?:i|we|my|now|VERB|is|have|joined|moved) )|[;—–-]) "
    r"| , (?=(?:i|we|my) )"
)
# What follows a comma may narrow a statement: "I don't drink coffee, late at night". It is taken for a mere remark
# if it has a subject of its own, or if the statement has already said that something changed.
REMARK = _form(
    r"""(?:(?P<news>[^,]*\b(?:anymore|no longer|now|stopped|quit|last (?:week|weekend|month))\b[^,]*) , (?=(?-i:[a-z]))
    (?!(?:PLACE|on|in|at|for|with|without|after|before|during|from|to|as|and|or|instead|rather|apart|other)\b)
    |(?P<statement>.+?) , (?=(?:he|she|they|the \w+ (?:came|was|were|showed)) ))
    (?!.*\b(?:not|only|just|least|mean)\b).+"""
)
NOISE = _form(
    r"""^(?:(?:oh|well|so|yes|yeah|no(?= ,)|ok|okay|hey|and|but|sorry|oops|wait|btw|fyi|by the way|update|correction
    |(?:big|good|bad|sad) news|(?:weird|sad|honest|unfortunate|lucki|happi)ly|typo|anyway
    |guess what|it turns out|turns out|i meant|remember|note)(?: that)?(?: [,:]| |$) ?)+
    |(?:, )?\b(?:(?<!not )(?:just|really|always)|actually|currently|recently|finally|officially|now on|now(?! on)
    |from now on|right now|nowadays|these days|at the moment|anymore|any longer|again|after all|at all|please|still
    |absolutely|completely|totally|going forward|for good|in fact|instead(?! of)|yesterday|last (?:week|weekend|month
    |year|DAY|spring|summer|fall|winter|MONTH)|(?:a few|a couple of|\S+) (?:day|week|month)s? ago|CHATTER)\b(?: ,)?
    |: [()]$|[\U0001f300-\U0001faff]+$"""
)
CHANGE = _form(
    r"""\b(?:now|nowadays|these days|anymore|no longer|again|new|moved|relocated|changed|switched|turned|became
    |promoted|joined|instead|correction|meant|actually)\b|, not """
)
# What is said may be a second value, or one from long ago.
ASIDE = _form(
    r"\b(?:also|too|as well|second|another|side|part-time|both|years ago|back in|(?:in|on) (?:\S+ ){0,3}\d{4})\b"
)
SUBJECT = _form(
    r"""(?:i|we|(?:my|our|the) (?:new |current )?(?P<who>\S+(?: \S+){0,3}?)(?= (?:is|have|do|no longer|never|can|was
    |got|went|turned|moved|changed|quit|stopped|left|sold|VERB(?! is ))\b)) (?P<rest>.+)"""
)
PAST = _form(r"(?:have (?!\w+ed \w+s?$))?(?:was|were|had|did|went|got|left|quit|sold|gave|took|broke|\w+[^e]ed)\b")
# These can end an earlier fact, but stay true themselves whatever follows.
HISTORY = _form(r"\b(?:used to|died|passed away|broke up|got (?:married|divorced))\b")
# An event stays the same whenever it was. A habit does not: "I work at the market on Saturday".
WHEN = _form(
    r" (?:(?:in|on) (?:MONTH|DAY|\d{4})(?: \d+)?|in (?:the )?(?:spring|summer|fall|winter)"
    r"|this \w+|today|(?:a few|\S+) years? ago)$"
)

# Attributes with one value, by the words that follow the subject.
ATTRIBUTES = [
    (key, _form(pattern))
    for key, pattern in [
        ("home", r"(?:live|reside|is (?:living|based)|have settled) in (?:a (?:flat|house|apartment) in )?"
                 r"(?P<value>NAME|\w+)(?: , NAME)?"),
        ("home", r"(?:have )?(?:moved|relocated) (?:back |house )?(?:from NAME )?to (?P<value>NAME|\w+)(?: , NAME)?"
                 r"(?: from NAME| for (?:work|a new job)| with my \w+)?"),
        ("address", r"(?:live at|(?:have )?moved to) (?P<value>\d+ NAME)"),
        ("employer", r"(?:work|is working|is employed|(?:have )?started working|(?:is|work as) a JOB) (?:at|for|by)"
                     r" (?P<value>NAME|FIRM)"),
        ("employer", r"(?:have )?(?:(?:started|got|took|have) a new job (?:at|with)|(?:changed|switched) jobs to"
                     r"|joined(?= NAME as a JOB$)) (?P<value>NAME|FIRM)(?: as a JOB)?"),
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
        ("length", r"WISH(?:ANSWER )?(?P<value>short|brief|concise|long|detailed)(?: (?:concise|detailed))?"
                   r"(?: ANSWER)?"),
        ("tone", r"WISH(?:a |ANSWER )?(?P<value>formal|informal|casual)(?: tone| language| ANSWER)?"),
        ("units", r"WISH(?P<value>metric|imperial)(?: units| system)?"),
        ("measures", r"WISH(?:(?:measurements|weights|quantities|recipes) in )?(?P<value>grams|ounces|cups)"),
        ("distances", r"WISH(?:distances in )?(?P<value>kilomet|mile)(?:er|re)?s"),
        ("degrees", r"WISH(?P<value>celsius|fahrenheit)"),
        ("theme", r"WISH(?P<value>dark|light) (?:mode|theme)"),
        ("seat", r"WISH(?:a )?(?P<value>window|aisle) seats?"),
        ("browser", r"(?:use|(?:have )?switched to) (?P<value>chrome|firefox|safari|edge|brave)"),
        ("indent", r"WISH(?P<value>tabs|spaces)(?: for indentation)?"),
    ]
]  # fmt: skip
BOTH_AT_ONCE = [
    vocabulary(group)
    for group in (
        "short brief concise", "long detailed", "informal casual", "single divorced widowed", "single separated",
        "married separated", "divorced separated", "divorced widowed engaged", "software developer engineer programmer",
    )
]  # fmt: skip

# "My X is Y" has one value if X ends in one of these, and both values are of the kind named here.
ONE_VALUE = {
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
MANY = vocabulary("friend colleague coworker cousin neighbour neighbor student client other")
SEVERAL = vocabulary("sister brother son daughter child aunt uncle dog cat")
# With these, another value may be a second one or a closer description, unless a change is stated.
NEEDS_CHANGE = SEVERAL | vocabulary("car phone laptop wife husband partner girlfriend boyfriend appointment flight")
COMMENT = _form(
    r"""(?:not|no|so|very|too|quite|pretty|on|in|at|by|from|out|when|what|about|that|this|it|also|always|expensive
    |cheap|great|good|bad|amazing|awesome|hard|easy|closed|open|back|over|gone|here|there|healthy|delicious|\w+ed)\b"""
)
MORE = _form(r" [,(:]|\b(?:and|or|with|who|which|where|while|although|though|as|named|called|for my|to \w+ my)\b")

# A clause that says the same in other words becomes the plainer one.
_MOVED = r"(?:(?:is|was|have|have been|got) )?(?:changed|moved|rescheduled|pushed|(?:went|gone) (?:up|down)) to "
REPHRASINGS: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (r"^(\w+) is my ((?:new|favorite) .+|boss|manager|landlord)$", lambda said: f"my {said[2]} is {said[1].title()}"),
    (r"^i (?:have )?(?:changed|switched|updated) my (.+?) (?:from .+ )?to ", r"my \1 is "),
    (rf"^((?:my|our|the) (?:\S+ )?(?:{'|'.join(sorted(ONE_VALUE['number']))})) {_MOVED}", r"\1 is "),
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
    (r"^(?!(?:i|we|he|she|it|they) )(\w+) (turned \d\d?)$", r"my \1 \2"),
    (r"^(?:my )?\w+ and i ", "we "),
    (r"^i have a (\w+) allergy$", r"i is allergic to \1"),
    (r"\b(is (?:not |no longer )?)a smoker$", r"\1smoking"),
    (r"^i bank with ", "my bank is "),
]

# How a predicate is denied, and the verb that is meant where none is said. "*", "%" and "$" are in `ANY_VERB`.
DENIALS = [
    (_form(pattern), verb)
    for pattern, verb in [
        (r"(?:hate|dislike|detest|can (?:not|no longer) stand|(?:have gone|went) off) ", "like "),
        (r"is (?:not|no longer) (?:a (?:big )?fan of|into) ", "like "),
        (r"(?:is (?:not|no longer)|no longer is) ", "is "),
        (r"can (?:not|no longer) ", "can "),
        (r"(?:do not|no longer|never|used to) (?!stop|quit|mind)", ""),
        (r"(?:have )?(?:quit my job|left my job|resigned|(?:got|was|been) (?:laid off|fired)) (?:at|from|by) ",
         "work "),
        (r"(?:have )?(?:(?:left|quit) (?=NAME$)|left (?=FIRM$))", "work "),
        (r"(?:have )?quit (?=FIRM$)", "% "),
        (r"(?:have )?(?:quit|stop|stopped(?= \w+ing)|gave up|given up|cut out) (?!on |to )", "* "),
        (r"(?:have )?(?:sold|got rid of|gave away|cancell?ed) (?=my |our |the )", "$ "),
        (r"(?:have )?(?:broke|broken|split) up with ", "is dating "),
        (r"(?:have )?moved (?:out of|away from) ", "live "),
    ]
]  # fmt: skip
SWITCH = _form(r"(?:have )?(?:switched|changed|migrated|moved) (?:from (.+) to \S+(?: NAME)?|to .+ from (.+))")
INSTEAD = _form(r"(.+?) (?:, not|instead of|rather than) (.+)")
LIKING = _form(r"^(?:love|enjoy|adore|is (?:a (?:big |huge )?fan of|into))\b")
_HABITS = vocabulary("use drink eat play drive ride take smoke practis practic studi learn attend do go")
ANY_VERB = {"*": _HABITS, "%": _HABITS | {"work"}, "$": vocabulary("have drive ride")}
EMPTY = vocabulary("is a the my our any to at for in as")
ADJUNCTS = _form(r"$|(?:everi|each|daili|on|at|in|for|twice|once|most|regular|often|a lot|about (?:a|\d+)|\d time)\b")
# What a new state rules out, besides its own opposite.
RULES_OUT = [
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

# Talk of work or home, whatever it says.
WORK = _form(r"\b(?:job|retired|unemployed|resigned|laid off|fired|work (?:at|for|as))\b|\b(?:left|quit) NAME")
HOME = _form(r"\b(?:live in|living in|moved (?:out|away))\b")

# What sort of thing a value is.
DATE = _form(r"\b(MONTH)\b|\b(DAY)")
SHAPES = _form(r"\d(?::| ?[ap]m)"), _form("[$€£]")
NAMED = _form(r"(?:a )?(?!(?:LANGUAGE|\w+(?:ish|ese|ican|dian|lian)|catholic|muslim)$)NAME(?: \d+)?")
