"""One plain form for the many ways to word an English fact."""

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
_TOKEN = re.compile(r"(?<!\w)[-+](?=\d)|\w++(?:[-.@/:'+]\w++|(?<=\d),\d{3})*[+#]*|[^\s\"'“”.!]")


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
