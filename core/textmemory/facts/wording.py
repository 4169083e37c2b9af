"""One plain form for the many ways to word an English fact, and the word lists for reading it."""

import re
import unicodedata

from textmemory.text.terms import vocabulary

_UNITS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBERS = {word: n for n, word in enumerate(_UNITS.split())} | {w: 10 * n for n, w in enumerate(_TENS.split(), 2)}
_NUMBER = re.compile(rf"\b(?:({_TENS.replace(' ', '|')})[- ](?=\w))?({'|'.join(_NUMBERS)})\b", re.I)

# Verbs that open a note with no subject ("Lives in Berlin"). They lose their third-person ending everywhere.
VERBS = vocabulary(
    """live reside work like love enjoy adore hate dislike detest prefer eat drink smoke vape play drive ride own use
    take speak study go run cycle commute walk swim weigh earn wear teach want need keep collect avoid attend follow
    watch read write cook practise practice volunteer rent report manage pay bank train sleep listen support"""
)
_FORMS = {verb + "s": verb for verb in VERBS} | {
    **{"goes": "go", "studies": "study", "teaches": "teach", "watches": "watch", "has": "have", "does": "do"},
    **{"am": "is", "are": "is", "an": "a", "favourite": "favorite", "fave": "favorite", "colour": "color"},
    **{"mum": "mother", "mom": "mother", "dad": "father", "kids": "children", "fav": "favorite"},
}
_REWRITES = [
    (re.compile(pattern, re.I), replacement)
    for pattern, replacement in [
        (r"^(?:the )?user's\b|\bthe user's\b", "my"),
        (r"^(?:the )?user\b(?! (?:id|name)\b)|\bthe user\b", "i"),
        (r"\b(?:can'?t|cannot)\b", "can not"),
        (r"\bwon't\b", "will not"),
        (r"n't\b|(?:(?<=\bdo)|(?<=\bdoes)|(?<=\bdid)|(?<=\bis))nt\b", " not"),
        (r"(?<=\bi)'?m\b|'re\b|(?:(?<=\bit)|(?<=\bname)|(?<=\bthat)|(?<=he))'s\b", " is"),
        (r"'ve\b|(?<=\bi)ve\b", " have"),
        (r"'ll\b", " will"),
        (r"(?<=\w)'d\b", " would"),
        (r"\b(have|has) got\b", r"\1"),
        (r"\bany more\b", "anymore"),
        (r"(?<=\d) years? old\b", ""),
    ]
]
_NO_SUBJECT = re.compile(
    r"(?:(?:now|no longer|never|currently|recently|just|also|still) )?"
    rf"(?:(?:{'|'.join(VERBS)})e?s|studies|is|has|does|can|used to|moved|relocated|quit|stopped|switched|sold|left"
    r"|gave|got|started|turned)\b(?! (?:is|are)\b)",
    re.I,
)
_TOKEN = re.compile(r"(?<!\w)[-+](?=\d)|\w++(?:[-.@/:'+]\w++|(?<=\d),\d{3})*+[+#]*+|[^\s\"'“”.!]")


def plain(text: str) -> list[str]:
    """The words and signs of a text, in the first person, uncontracted and with numbers as digits.

    Names keep their capitals. The first word is in lower case, as its capital says nothing.
    """
    text = " ".join(unicodedata.normalize("NFKC", text).replace("’", "'").split())
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    if _NO_SUBJECT.match(text):
        text = f"i {text[0].lower()}{text[1:]}"
    text = _NUMBER.sub(lambda found: str(sum(_NUMBERS.get(w.lower(), 0) for w in found.groups(""))), text)
    found = _TOKEN.findall(text)
    lowered = (word.lower() if place == 0 or word == "I" else word for place, word in enumerate(found))
    return [_FORMS.get(word, word) for word in lowered]


def _places(listed: str) -> dict[str, frozenset[str]]:
    """Each place with all that contain it, itself included. Names joined by `=` are one place."""
    within: dict[str, frozenset[str]] = {}
    for entry in listed.replace("_", "\0").split(";"):
        region, _, parts = entry.partition(":")
        outer = region.strip().replace("\0", " ").split("=")
        for names in (outer, *(part.replace("\0", " ").split("=") for part in parts.split())):
            for name in names:
                within[name] = within.get(name, frozenset()).union(names, outer, within.get(outer[0], ()))
    return within


PLACES = _places(
    """us=usa=america=united_states=states: california texas florida washington oregon colorado ohio michigan arizona
    illinois massachusetts georgia virginia new_york=nyc=new_york_city philadelphia detroit nashville minneapolis;
    california: los_angeles=la san_francisco=sf san_diego oakland; texas: austin dallas houston; florida: miami orlando;
    washington: seattle; oregon: portland; colorado: denver boulder; arizona: phoenix; illinois: chicago;
    massachusetts: boston; georgia: atlanta; michigan: detroit; canada: toronto vancouver montreal ottawa calgary;
    uk=britain=united_kingdom: england scotland wales belfast; scotland: edinburgh glasgow; wales: cardiff;
    england: london manchester leeds bristol liverpool birmingham oxford; ireland: dublin cork galway;
    germany: berlin munich=münchen hamburg cologne=köln frankfurt leipzig stuttgart; france: paris lyon marseille;
    spain: madrid barcelona valencia seville; portugal: lisbon porto; italy: rome milan naples turin florence;
    netherlands=holland: amsterdam rotterdam utrecht; belgium: brussels antwerp; switzerland: zurich geneva basel;
    austria: vienna; poland: warsaw krakow; czechia: prague; hungary: budapest; greece: athens; turkey: istanbul;
    sweden: stockholm gothenburg; norway: oslo bergen; denmark: copenhagen; finland: helsinki; ukraine: kyiv=kiev;
    russia: moscow; india: mumbai delhi bangalore=bengaluru chennai pune hyderabad; china: beijing shanghai;
    japan: tokyo osaka kyoto; korea=south_korea: seoul; singapore; thailand: bangkok; vietnam: hanoi; uae: dubai;
    australia: sydney melbourne brisbane perth; new_zealand: auckland wellington; mexico: mexico_city; egypt: cairo;
    brazil: são_paulo=sao_paulo rio=rio_de_janeiro; argentina: buenos_aires; kenya: nairobi; nigeria: lagos;
    south_africa: cape_town johannesburg"""
)
LANGUAGES = vocabulary(
    """english french german spanish italian portuguese dutch swedish norwegian danish finnish polish czech russian
    ukrainian greek turkish arabic hebrew hindi chinese japanese korean vietnamese thai indonesian"""
)
