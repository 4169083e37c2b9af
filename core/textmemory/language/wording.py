"""One plain form for the many ways to word an English fact, and the word lists for reading it."""

import re
import unicodedata

from textmemory.text.terms import vocabulary

_UNITS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBERS = {word: n for n, word in enumerate(_UNITS.split())} | {w: 10 * n for n, w in enumerate(_TENS.split(), 2)}
_NUMBER = re.compile(rf"\b(?:({_TENS.replace(' ', '|')})[- ](?=\w))?({'|'.join(_NUMBERS)})\b", re.I)

CHATTER = "lol|lmao|ha(?:ha)+|btw|tbh|fyi|ugh|yay|thx|pls|plz"
"""A pattern for the words that people add to a statement without changing it."""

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
    **{"film": "movie", "films": "movies", "autumn": "fall", "grey": "gray", "kid": "child"},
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
        (r"\b(i|we) would (?:like|prefer)\b", r"\1 want"),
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
    text = _NUMBER.sub(lambda found: str(sum(_NUMBERS.get(w.lower(), 0) for w in found.groups(""))), text)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    if _NO_SUBJECT.match(text):
        text = f"i {text[0].lower()}{text[1:]}"
    found = _TOKEN.findall(text)
    lowered = (word.lower() if place == 0 or word == "I" else word for place, word in enumerate(found))
    return [_FORMS.get(word, word) for word in lowered]


def _places(listed: str) -> dict[str, frozenset[str]]:
    """Each place with all that contain it, itself included. Names joined by `=` are one place."""
    within: dict[str, frozenset[str]] = {}
    for entry in listed.split(";"):
        outer, *parts = (place.replace("_", " ").split("=") for place in entry.replace(":", " ").split())
        for names in (outer, *parts):
            for name in names:
                within[name] = within.get(name, frozenset()).union(names, outer, within.get(outer[0], ()))
    return within


PLACES = _places(
    """us=usa=america=united_states=states: california texas florida washington oregon colorado ohio michigan arizona
    illinois massachusetts georgia virginia pennsylvania tennessee minnesota north_carolina utah nevada maine vermont
    hawaii alaska montana new_jersey new_york=nyc=new_york_city baltimore new_orleans st_louis kansas_city milwaukee;
    new_york=nyc=new_york_city: brooklyn manhattan queens bronx; pennsylvania: philadelphia pittsburgh;
    california: los_angeles=la san_francisco=sf san_diego san_jose oakland sacramento; nevada: las_vegas;
    texas: austin dallas houston san_antonio; florida: miami orlando tampa; washington: seattle; oregon: portland;
    colorado: denver boulder; arizona: phoenix tucson; illinois: chicago; massachusetts: boston cambridge;
    georgia: atlanta; michigan: detroit; ohio: cleveland columbus cincinnati; tennessee: nashville memphis;
    minnesota: minneapolis; north_carolina: charlotte raleigh durham; utah: salt_lake_city;
    canada: toronto vancouver montreal ottawa calgary edmonton halifax winnipeg;
    europe: uk ireland germany france spain portugal italy netherlands belgium switzerland austria poland czechia
    hungary greece sweden norway denmark finland iceland ukraine romania bulgaria croatia serbia estonia latvia;
    uk=britain=united_kingdom: england scotland wales belfast; scotland: edinburgh glasgow aberdeen dundee;
    wales: cardiff swansea; ireland: dublin cork galway limerick; england: london manchester leeds bristol liverpool
    birmingham oxford cambridge brighton nottingham sheffield newcastle york bath durham leicester southampton exeter;
    germany: berlin munich=münchen hamburg cologne=köln frankfurt leipzig stuttgart dresden bonn bremen düsseldorf
    freiburg heidelberg hanover nuremberg; france: paris lyon marseille toulouse bordeaux nice nantes lille strasbourg;
    spain: madrid barcelona valencia seville bilbao malaga granada; portugal: lisbon porto braga faro;
    italy: rome milan naples turin florence bologna venice; belgium: brussels antwerp ghent;
    netherlands=holland: amsterdam rotterdam utrecht hague eindhoven; switzerland: zurich=zürich geneva basel bern;
    austria: vienna graz salzburg; poland: warsaw krakow=kraków gdansk wroclaw; czechia: prague brno; hungary: budapest;
    greece: athens; sweden: stockholm gothenburg malmö; norway: oslo bergen trondheim; denmark: copenhagen aarhus;
    finland: helsinki tampere; iceland: reykjavik; ukraine: kyiv=kiev lviv; romania: bucharest; bulgaria: sofia;
    croatia: zagreb; serbia: belgrade; estonia: tallinn; latvia: riga; turkey: istanbul ankara; russia: moscow;
    india: mumbai delhi=new_delhi bangalore=bengaluru chennai pune hyderabad kolkata; pakistan: karachi lahore;
    china: beijing shanghai shenzhen hong_kong; taiwan: taipei; japan: tokyo osaka kyoto; korea=south_korea: seoul
    busan; singapore; thailand: bangkok; vietnam: hanoi; malaysia: kuala_lumpur; indonesia: jakarta bali;
    philippines: manila; uae: dubai abu_dhabi; israel: tel_aviv; egypt: cairo; kenya: nairobi; nigeria: lagos abuja;
    ghana: accra; south_africa: cape_town johannesburg; australia: sydney melbourne brisbane perth adelaide canberra;
    new_zealand: auckland wellington christchurch; mexico: mexico_city guadalajara; colombia: bogota=bogotá medellin;
    brazil: são_paulo=sao_paulo rio=rio_de_janeiro; argentina: buenos_aires; chile: santiago; peru: lima"""
)
REGIONS = frozenset(outer for place, around in PLACES.items() for outer in around if place not in PLACES[outer])
LANGUAGES = vocabulary(
    """english french german spanish italian portuguese dutch swedish norwegian danish finnish polish czech russian
    ukrainian greek turkish arabic hebrew hindi chinese japanese korean vietnamese thai indonesian"""
)
