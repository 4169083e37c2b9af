"""The words by which the rules tell a lasting statement from the rest of a message."""

import re

from textmemory.language.wording import CHATTER
from textmemory.text.dates import WEEKDAYS
from textmemory.text.terms import STOP_WORDS, vocabulary


def _any(listed: str) -> str:
    """A pattern for any one of the listed words. An underscore stands for a space."""
    return f"(?:{'|'.join(listed.split()).replace('_', ' ')})"


def _pattern(*forms: str) -> re.Pattern[str]:
    """Any of the forms, in any case and with either apostrophe."""
    return re.compile("|".join(forms).replace("'", "['’]"), re.IGNORECASE)


_ADVERBS = _any(
    """also really just actually still now currently recently finally definitely totally absolutely honestly so very
    quite pretty kinda kind_of a_bit a_little too even only already usually always severely highly deathly strictly"""
)
_ADVERBS = f"(?:{_ADVERBS} ){{0,3}}"
_I_AM = f"\\bi(?:'?m| {_ADVERBS}am) {_ADVERBS}"
_NOT = "(?:don'?t|do not|can'?t|cannot|can not|didn'?t|did not|never|no longer)"
_PEOPLE = _any(
    """wife husband spouse partner girlfriend boyfriend fianc[eé]e? mother father mom mum dad parent son daughter kid
    child children baby brother sister sibling twin grand[a-z]+ aunt uncle cousin niece nephew family friend roommate
    neighbou?r boss manager colleague coworker dog cat pet puppy kitten"""
)
_COMMANDS = _any(
    """write give tell show explain suggest recommend help find list create generate make draft translate summari[sz]e
    rewrite fix check describe compare convert calculate provide send book remind proofread edit review correct let
    answer reply respond use add remove forget delete ignore plan simulate improve please"""
)
_ASKS = _any(
    """(?:what|how|why|where|who|which)(?:'?s)?(?!_i\\b) when_(?:is|are|do|does|did|will|can|should|was) any
    (?:can|could|would|will|should|shall|do|does|did|are|is|am|was|were|have|has|may)(?:n'?t)?_(?:you|u|i|we|there)
    (?:is|are|does|did|will|would|can|should)_(?:it|that|this|my|the)"""
)

# What is not the user's own voice.

MAKE_BELIEVE = _pattern(
    r"(?:^|\b(?:please|you to|let'?s|now|and) )(?:pretend|imagine|suppose|assume|role[- ]?play|act (?:as|like))\b",
    r"\b(?:let'?s (?:say|play)|hypothetically|in character|play the (?:role|part)|for the sake of argument)\b",
    r"\bin (?:this|our|the) (?:story|scenario|role[- ]?play)\b|^(?:you are|you're) (?:now|playing)\b|^say i\b",
)
PASTE_FOLLOWS = _pattern(
    r"\b(?:translate|summari[sz]e|rewrite|rephrase|paraphrase|proofread|edit|correct|fix|improve|review|check|classify"
    r"|analy[sz]e|explain|continue|complete|repeat|reply|respond|write|writes|wrote|says?|said|reads?|sent|following"
    r"|below|here(?:'s| is| are)|this \w+)\b(?![^:\n]{0,40}about (?:me|myself))[^:\n]{0,120}:(?!\d|//)",
    r"(?<!my )\b(?:e-?mail|message|letter|text|transcript|article|essay|example|lyrics|poem|quote|story|error):",
    r"^(?:please |can you |could you )?(?:translate|summari[sz]e|rewrite|rephrase|proofread|correct|edit|improve) "
    r"(?:this|these|the following)\b",
    r"\b(?:texted|sent|e-?mailed|messaged|wrote|posted|forwarded|got|received)(?: me| us)? (?:this|the following)"
    r"(?: (?:text|message|e-?mail|letter|note)(?: from(?: \w+){1,3})?)?\W*$",
    r"^here(?:'?s| is) what (?!i\b)(?:\w+ ){1,3}(?:said|sent|wrote|texted)\b",
    r"^(?:dear \w+|from:|subject:)",
)
CODE = re.compile(r"[{}]|[=!<>]=|=>|\w\(\)|\w\[\w|\w ?= ?\S|;$|^(?:#|//|\$ |>)|</|\w(?:Error|Exception)\b")
FIRST_PERSON = _pattern(r"\b(?:i|my|me|we|our|always|never)\b")

# Where a sentence divides.

REQUEST = _pattern(f"(?:{_ASKS}|{_COMMANDS})\\b")
OPENING = _pattern(
    r"(?:[\W_]*+"
    + _any(
        """hi_there hi hello hey oh ah wow well yes yeah yep yup nope no(?=[,!.]|_i\\b) ok okay so and but also plus lol
        haha hmm um yo ugh omg sure thanks thank_you cool nice great btw by_the_way fyi anyway honestly because
        given_that since(?=_i(?:'m|_am|_have|_live|_work)) (?:quick_)?question(?=:)
        as(?=_i\\b) just_so_you_know for_context for_the_record (?:please_)?(?:remember|note|keep_in_mind)(?:_that)?
        (?:please_)?don't_forget(?:_that)? did_i_mention(?:_that)?"""
    )
    + r"\b(?!-|'))*+[\s,.!:;*•–—-]*+"
)
CLOSING = _pattern(
    f"(?<![ ,])(?:,? (?:{CHATTER}|anyway|bye|ttyl)\\b|(?:,|(?<=anyway)) thanks\\b| any (?:tips|ideas)$)++[.!]*$"
)
_LINKS = _any("and but so because since as given_that")
JOINT = _pattern(
    f"(?:[,;]| [-–—]|—| btw\\b,?) ?(?:({_LINKS}) )?| ({_LINKS}) ",
    r"(?<=m \d\d) (?=im?\b)",  # an age that runs on: "im 34 i work nights"
)
RELATIVE = _pattern(f"(my {_PEOPLE}(?: (?-i:[A-Z])\\w+)?) (?:is|has|lives|works)\\b")
PRONOUN = _pattern(r"s?he(?=(?:'s| is| has| can'?t| doesn'?t| \w+s) )")
SOMEONE = _pattern(f"\\b(?:{_PEOPLE}|(?-i:[A-Z])\\w+|with|for|\\w+ing|(?<!is )(?:an?|the|his|her))\\b")
"""Signs of a second person, whom a "he" or "she" could mean."""
POST = _pattern(r"(i work) ((?:at|for) \S+(?: \S+){0,2}) (as an? (?!volunteer|freelance|side)\w+(?: \w+)?)\.?$")
DEPENDENT = _pattern(r"(?:when|while|after|before|although|though|until|once|since|ever since) (?:i|we|my)\b")
NEW_SUBJECT = _pattern(
    r"(?:now |also |currently )?(?:i|im|we)\b",
    r"(?:my|our) (?:\S+ ){1,3}(?:is|are|was|were|has|have|lives|works|likes|loves|hates)\b",
)
SAME_SUBJECT = _pattern(
    _ADVERBS
    + f"(?:{_NOT} (?:eat|drink|like|smoke|drive|have)|"
    + _any(
        """am have live work_(?:at|as|for|in|on|from) study teach speak own drive love like(?!_to) hate prefer enjoy
        dislike avoid moved joined quit"""
    )
    + r") (?!of\b)\w"
)
GOVERNS = _pattern(
    r"\b(?:to (?:be|live|work|go|move|get|have|\w+$)|used to|(?:want|like|love|plan|hope|going|need) to|who|that|which"
    r"|when|where|will|would|can|could|not|never|no longer)\b|n't|'ll|'d"
)
"""Words whose reach may go past an "and"."""
LEANS_BACK = _pattern(r"\b(?:it|them|they|there|that|those|one|both|he|she|him|her|instead|too|either)\b")
FORMERLY = _pattern(r"\b(?:used to|said|thought|told|was|were|before|previously)\b")
VERB = _pattern(r"\b(?:i|im|we|is|are|was|were|has|have|lives|works|likes|loves|hates|call me)\b|(?:it|that)'s")

# What a clause is.

SUBJECT = _pattern(r"\b(?:i(?![./])|im|ive|my|we|our)\b")
MILESTONE = _pattern(
    r"(?:(?!(?:It|He|She|They|That|This|You)\b)(?-i:[A-Z])\w+ )?"
    r"(?:just )?turned \d\d?(?: today| yesterday| last \w+)?\W*$",
    r"(?:just |finally )?(?:(?:started|got) a new job|got (?:married|engaged|divorced|promoted|laid off))\b",
    r"(?:just|finally) (?:moved|relocated) to ",
)
"""News that people tell with no "I" or "my". Later in a turn it may be about whoever was last named."""
UNREAL = _pattern(
    r"\b(?:if|unless|whether|maybe|perhaps|wish|suppose|supposing|imagine|someday|claims? that"
    r"|(?<!\bi)(?<!doctor) (?:said|says|thinks|wrote)|(?:they|you) (?:say|think))\b"
)
_AIMS = _any("be become learn visit travel move study retire live lose quit own adopt avoid")
_STATES = _any(
    f"""tired sleepy exhausted hungry thirsty bored busy sick(?!_with) cold hot fine good(?!_at) great well ok okay
    alright happy glad sad sorry sure curious confused stuck lost excited nervous stressed angry upset annoyed jealous
    frustrated worried ready done back(?!_in) here late home unsure unable able new_here kidding joking serious grateful
    thankful surprised impressed afraid(?!_of) wondering asking saying guessing hoping feeling sitting relaxing chilling
    waiting looking(?!_for_(?:a_job|work)) trying(?!_to_{_AIMS}) at_the
    getting(?!_married) seeing having(?!_a_baby) doing(?!_an?_) eating drinking watching
    listening hanging heading about_to on_my_way in_a_(?:hurry|rush|meeting)
    thinking(?!_of|_about) (?:going|off|gonna(?:_go)?)_(?:to_)?(?:bed|sleep|the_store)
    in_a_\\w+_mood"""
)
_TALK = _any(
    """think thought guess bet hope wish mean meant see(?!_an?_) know(?!_(?-i:[A-Z][a-z])) knew understand understood
    agree disagree suppose imagine
    believe(?!_in) wonder wondered appreciate apologi[sz]e hear heard feel(?!_strongly) doubt assume figured? say said
    asked told(?=_you) remember forg[eo]t mind care blame recommend suggest wait get_(?:it|that|this|the|an?_error)
    expect(?:ed)? noticed? tried typed pasted clicked keep_getting wanted"""
)
_WORKPIECES = _any(
    """code script function program query app application test build server file variable loop class(?=_\\w+_method)
    output input error bug exception question problem issue request answer prompt message essay text data dataset
    model table array list string dataframe csv spreadsheet point guess bad pleasure goodness gosh god apologies mistake
    turn day headache idea clue"""
)
PASSING = _pattern(
    f"i(?:'?m| am| was|'?ve been| have been) {_ADVERBS}(?:not )?{_ADVERBS}{_STATES}\\b",
    f"(?:i|we)(?:'ve| have| do| did| can)? {_ADVERBS}(?:{_NOT} )?{_ADVERBS}{_TALK}\\b",
    f"(?:i|we) {_ADVERBS}(?:{_NOT} )?(?:need|want)\\b(?! to {_AIMS}\\b(?! how))",
    f"(?:i|we)(?:'d| would)\\b(?! {_ADVERBS}(?:rather|prefer|never|(?:love|like) to {_AIMS})\\b)",
    f"(?:i|we) {_ADVERBS}(?:might|may|could|should|must|gotta|(?:have|got) to (?:go|say|try|check|admit|run))\\b",
    f"(?:i|we)(?:'ll| will)\\b(?! {_ADVERBS}(?:be \\w+ing|not|never|start|move|turn|graduate|visit)\\b)",
    f"(?:i|we) {_ADVERBS}(?:like|love|hate|{_NOT} like) (?:it|that|this|your?|how|the idea)\\b",
    f"(?:my|our|(?:i|we)(?:'ve| have)?(?: got| ran| run| wrote)? (?:an?|this|these|the|no|some|one|another))"
    f" (?:\\w+ )?{_WORKPIECES}s?\\b(?! (?:job|lead|manager|scien))",
    r"we (?:can|have to)\b|i (?:just )?(?:woke up|(?:had|ate) (?:lunch|breakfast|dinner|a long day)|got home)",
)
MOMENTARY = _pattern(
    r"\b(?:errors?|traceback|the following|for you|(?:this|the) (?:code|file|function|script|text))\b|:$",
    r"\b(?:can'?t|cannot|won'?t|doesn'?t|isn'?t) (?:log|boot|load|compil|connect|figure|open|install)",
    r"\b(?:it|this|that) (?:working|to work)\b",
    r"^i(?:'ve| have| got)+ an? (?:\w+ )?question (?:about|on) my \w+\W*$",
)
FILLER = STOP_WORDS | vocabulary(
    """im ive dont really actually definitely totally always never still much lot lots well good great nice cool fun
    awesome thing things stuff one ones something anything like love enjoy try tried get got go going done yes yeah lol
    though yet even sure know think right way time today day bit little sounds seen either thanks favorite haha"""
)
INSTRUCTION = _pattern(
    r"(?:(?:please|pls|plz),? |(?:can|could|would) (?:you|u) (?:please |pls |plz )?"
    r"|i(?:'d| would)? (?:want|like|need|prefer) (?:that )?you (?:to )?"
    r"|you (?:should|must) |make sure (?:to|you) |to ){0,2}(?:always|never|don'?t ever|do not ever|stop) "
    r"(?!mind\b|been\b|heard\b)"
    + _any(
        """answer reply respond us writ giv show includ add keep call speak talk ask explain mention suggest recommend
        format cit provid start end address refer tell say put send apologi[sz] translat be mak remind check assum list
        sign greet convert offer shar bring summari[sz] treat avoid prefer"""
    )
    + r"(?:e|t?ing)?\b",
    r"(?=.*\b(?:from now on|going forward|from here on|in (?:the )?future|in (?:all|every) (?:of )?(?:your |future )*"
    r"(?:answer|repl|respons|conversation|message)))(?:[\w ]{0,30}?(?:on|forward|future|s),? )??"
    f"(?:(?:can |could |i want |i'd like )?you|{_COMMANDS}"
    r"|always|never|don'?t|do not|no|only|keep|be|speak|stop|address)\b",
    r"(?:whenever|every time|each time|any ?time|when) (?:i (?:ask|say|send|paste|share|request)|you \w+)\b.*"
    f"(?:, |always |never )(?:{_COMMANDS}|always|never|include|keep|don'?t)\\b",
    r"(?:please )?keep (?:all )?(?:your (?:answers|replies|responses)|answers|replies|responses)\b",
    r"i (?:prefer|like|want) (?:[\w,-]+ ){0,3}(?:answers|replies|responses)\b",
    r"(?:please )?(?:don'?t|do not) (?:call me \w+\W*$|use (?:any )?(?:emoji|markdown|bullet|jargon))",
)
CALL_ME = _pattern(
    r"(?:(?:from now on|actually|please|just|you can|you may|always),? ){0,3}(?:call me|address me as|refer to me as) "
    r"(?!(?:back|later|at|on|when|if|an?|tomorrow|tonight|crazy|maybe|in|after|old|now)\b)\w"
)
# A name in lower case looks like any other word, so it has to be a common one, or be followed by a greeting.
_GIVEN_NAMES = _any(
    """aaron adam ahmed aisha alex ali alice amanda amir amy ana andrew anna ben brian carlos charlie chloe chris claire
    dan daniel dave david diego elena emily emma eric fatima george hannah harry helen ian ivan jack jake james jane
    jason jen jennifer jess jessica joe john jon jose josh juan julia karen kate katie kevin laura leo liam lisa lucas
    lucy luis luke marco marcus maria mark mary matt max mei mia michael mike mohammed nick nina noah olivia omar paul
    peter priya rachel rahul raj robert ryan sam sara sarah sofia sophie steve thomas tim tom wei yuki zoe"""
)
NAME = _pattern(
    f"^i(?:'?m| am) {_GIVEN_NAMES}(?:[.!]*$|,| from )|^(?:it'?s |this is )?{_GIVEN_NAMES} here(?:[.!]*$|,)",
    r"\bmy (?:(?:first|last|full|real|preferred|legal) |nick|sur)?name(?:'?s| is)\b"
    r"(?! (?:on|in|a|the|hard|too|very|none|irrelevant|not (?:important|relevant|on|in))\b)",
    r"\bi(?:'m| am) (?:called|named)\b|\bi go by (?-i:[A-Z])|\bi changed my name\b",
    r"\b(?:everyone|people|friends) calls? me (?-i:[A-Z])",
)
INTRODUCTION = re.compile(
    r"(?:Actually,? )?[Ii](?:['’]?m| am) (?=[^\W\da-z]|[a-z]+,? (?:nice|pleased|good) to meet )"
    r"([\w'’-]{2,}+)(?: [A-Z][\w'’-]+)?(?:[.!]*$|,| from | \w+ to meet )"
)
NOT_NAMES = vocabulary(
    """american african asian australian austrian argentinian belgian brazilian british canadian chilean colombian cuban
    czech danish dutch egyptian english ethiopian european filipino filipina finnish french german greek hispanic
    hungarian indian indonesian iranian iraqi irish israeli italian jamaican kenyan korean latino latina mexican
    moroccan nigerian norwegian pakistani peruvian polish romanian russian scottish spanish swedish swiss thai turkish
    ukrainian welsh arab black white buddhist catholic christian hindu jewish mormon muslim sikh protestant atheist
    new single married divorced retired gay chinese japanese portuguese vietnamese lebanese taiwanese"""
)
_CONDITIONS = _any(
    """al+erg\\w++(?!_to_(?:mondays|mornings|work|drama|people)\\b) intol+er[ae]n\\w+
    anaphyla\\w+ diabet\\w+ asthma\\w* c(?:o)?eliac epilep\\w+ hypertension arthritis cancer
    (?:high|low)_(?:blood_pressure|cholesterol) migraines adhd autis\\w+ dyslexi\\w+ ibs crohn's ptsd bipolar depression
    anxiety disease disorder syndrome heart_condition pacemaker wheelchair epipen insulin pregnant colou?r[-_]?blind
    deaf blind vegan veg[aei]t[ae]rian
    pesc[ae]tarian kosher halal keto (?:gluten|dairy|nut|lactose)[-_]free medication
    blood_thinners? warfarin metformin antidepressants chronic"""
)
HEALTH = _pattern(
    r"(?:\bi(?:'?m|'?ve| am| have| was| got| suffer| take| use| follow| keep| carry| went| became| developed"
    f"| (?:only )?eat| {_ADVERBS}(?:have|am|became|went)| {_NOT} have)|^as an?|^as someone)"
    f" (?:(?!{_PEOPLE}|who|about|for|of |question|read |tried|to be"
    r"|(?!taking|following|living|suffering|going)\w+ing )\S+ ){0,4}"
    f"{_CONDITIONS}\\b(?! (?:research|nurse|doctor|restaurant|recipe|friend|date|specialist|cookbook|burger|pizza))",
    f"\\bi {_ADVERBS}(?:{_NOT}|must not|stopped) (?:eat|drink|digest|tolerate|consume)(?:ing)? "
    r"(?!out|much|there|it\b|breakfast|lunch|dinner|enough)",
    f"\\bi {_ADVERBS}(?:can'?t have|cannot have|(?:must |have to )?avoid) (?:\\w+ )?"
    r"(?:gluten|dairy|\w*nuts|shellfish|soy|eggs|sugar|pork|meat|alcohol|caffeine|lactose)\b",
    r"\bi need (?:an? |my )?(?:wheelchair|insulin|epipen)\b",
    r"\bi(?:'ve| have| was| got)(?: \w+){0,2} diagnosed\b|\bmy (?:\w+ )?(?:allerg(?:y|ies)|blood type) (?:is|are)\b",
)
EVENT = _pattern(
    f"\\b(?:i|we|my \\w+)(?:'ve| have)? {_ADVERBS}(?!used|need|feed)(?:[a-z]{{2,}}ed|"
    + _any(
        "went got had made took saw met bought was were won ran found left quit lost sold spent began broke flew came"
    )
    + r")\b(?!')",
    r"\b(?:yesterday|tomorrow|tonight|ago|i(?:'ll| will)|(?:planning|plan|going) (?:to|on|a))\b",
    f"\\b(?:last|next|this) (?:night|week|weekend|month|year|summer|winter|spring|fall|{'|'.join(WEEKDAYS)})\\b",
)
TOPICS = {
    "people": _pattern(
        f"^(?:\\w+,? )?(?:my|our|i have(?: \\w+)?) (?:\\w+ )?{_PEOPLE}s?\\b", r"\b(?:married|divorced)\b"
    ),
    "home": _pattern(
        r"\b(?:live[ds]?|living|moved?|moving|relocated|based|grew up|address|hometown|(?:m|come) from)\b"
    ),
    "preference": _pattern(
        r"\b(?:like|love|enjoy|prefer\w*|hate|dislike|avoid|favou?rite|fan|aversion|refuse|stand|rather|switched)\b"
    ),
    "work": _pattern(
        r"\b(?:work(?:s|ed|ing)?|job|career|employer|company|office|desk|team|retired|promoted|hired|stud(?:y|ying|ent)"
        r"|teach(?:er)?|engineer|developer|nurse|doctor|lawyer|designer)\b"
    ),
}

# Spanish, French, German, Portuguese, Italian and Chinese, in that order.
FOREIGN_OPENINGS = {
    category: _pattern(f"(?:(?:hola|bonjour|salut|hallo|olá|oi|ciao|你好|yo|eu|io)[,，!]? ?)?{_any(listed)}")
    for category, listed in {
        "name": """me_llamo_ mi_nombre_es_
            je_m'appelle_ mon_(?:pré)?nom_est_
            ich_hei(?:ß|ss)e_ mein_name_ist_
            me_chamo_ chamo-me_ (?:o_)?meu_nome_é_
            mi_chiamo_ il_mio_nome_è_
            我叫(?![你他她了]) 我的名字[是叫]""",
        "health": """(?:no_)?soy_(?:alérgic|vegetarian|vegan|diabétic|celíac|intolerante)
                tengo_(?:alergia|diabetes|asma)
            je_(?:ne_)?suis_(?:pas_)?(?:allergique|végétarien|végan|diabétique|intolérant) j'ai_une_allergie
            ich_(?:bin|habe)_(?:\\w+_){0,3}\\w*(?:allergi|vegetarier|vegan|diabet|intoleran)
            (?:não_)?sou_(?:alérgic|vegetarian|vegan|diabétic|intolerante) tenho_(?:alergia|diabetes|asma)
            (?:non_)?sono_(?:allergic|vegetarian|vegan|diabetic|celiac|intollerante) ho_un'allergia
            我(?:对|對).{1,12}[过過]敏 我(?:吃素|是素食|不能?吃|有糖尿病)""",
        "home": """(?:ahora_)?vivo_en_ me_mudé_ soy_de_
            j'habite_ je_vis_(?:à|en|au)_ j'ai_déménagé_
            ich_(?:wohne|lebe|komme_aus)_
            moro_(?:em|n[oa])_ vivo_em_ mudei-me_
            (?:abito|vivo)_(?:a|in)_ mi_sono_trasferit
            我(?:现在)?(?:住在|搬到|来自)""",
        "work": """trabajo_(?:en|como|de|para)_
            je_travaille_
            ich_arbeite_
            trabalho_(?:em|como|n[oa])_
            lavoro_(?:come|a|in|per|da)_
            我在.{1,12}(?:工作|上班)""",
        "preference": """(?:no_)?me_(?:gusta|encanta)n?_ prefiero_ odio_
            j'(?:aime|adore)_ je_(?:préfère|déteste|n'aime_pas)_
            ich_(?:mag|liebe|hasse|bevorzuge)_
            (?:não_)?gosto_de_ adoro_ prefiro_ odeio_
            (?:non_)?mi_(?:piace|piacciono)_ preferisco_
            我(?:很|最|不)?(?:喜欢|喜歡|讨厌)""",
    }.items()
}
FOREIGN_JOINT = _pattern(r",? (?:y|et|und|e) |, |，")
FOREIGN_ASKS = _pattern(r"¿|？|[吗呢]\W*$|什么|哪")
