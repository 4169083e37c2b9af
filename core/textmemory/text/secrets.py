"""Finding and masking secrets, by their shape or by the label in front of them."""

import re
from collections.abc import Iterator

from textmemory.records import Record
from textmemory.text.passages import last_question

_SHAPES = re.compile(
    r"""\b(?: [spr]k[-_](?=[\w-]{0,40}[\dA-Z])[\w-]{10} | (?:gh[pousr]|github_pat|hf|npm|gsk)_[A-Za-z\d]{12}
            | glpat-[\w-]{12} | xox[a-z]-[\w-]{8} | A[KS]IA[A-Z\d]{12} | AIza[\w-]{20} | eyJ[\w-]{16}
            | [Bb]earer\ [\w.-]{20} | \d{3}-\d\d-\d{4}\b | [A-Z]{2}\d\d\ ?[A-Z\d]{4}(?:\ ?\d{4}){2} )
        | -----BEGIN\ [A-Z\ ]{0,20}PRIVATE\ KEY | ://[^\s/:@]{1,64}:[^\s/@]{1,128}@""",
    re.VERBOSE,
)
_CARD = re.compile(r"(?<![\d+.])(?:[2-6]\d{12,18}|[2-6]\d{3}(?:[ -]\d{3,6}){2,4})(?!\d)")
_RUN = re.compile(r"(?<![\w/.=-])[A-Za-z\d]{32,}+")

# Any word can be the value of one of these.
_PHRASE = r"""pass(?:word|wd|phrase|code)s? | pwd? | (?:seed|recovery|secret)\ (?:phrase|words) | security\ answer
    | maiden\ name | (?:api|access|secret|private)[ _-]?(?:key|token) | contraseña | mot\ de\ passe | passwort
    | kennwort | senha"""
# These are also everyday words, so their value has to look like a code.
_CODE = r"""pin | cv[vc]2? | otp | ssn | iban | token | secret | key | login | credentials | combination | passport
    | social\ security | national\ insurance | id | licen[cs]e | (?:credit|debit|bank)\ card
    | (?:card|account|routing|tax|insurance|identity)\ (?:number|no) | dni | cpf | aadhaa?r
    | (?:door|gate|alarm|safe|lock|garage|access|security|verification|backup|recovery|2fa|sort|entry)\ code"""
_LABELLED = re.compile(
    rf"""(?<![a-z])(?:{_PHRASE})(?![a-z])(?!\ (?:manager|policy|reset|field|hash))
            (?: [^.!?\n]{{0,40}}? (?:\b(?:is|was|are|es|est|ist|lautet|é|è)\b|[:=]) \W{{0,4}}
                (?!(?:not|too|very|so|an?|the|in|stored|wrong|weak|strong|expired|invalid)\b)\w
              | \ to\ \S++\s?$ | .{{0,50}}? (?:[a-z]\d|\d[a-z]|\d{{4}}) )
        | (?<![a-z])(?:{_CODE})(?![a-z])
            (?: [^.!?\n]{{0,30}}? (?:\b(?:is|was|to|es|est|ist|é|è)\b|[:=\#])\ (?:now\ )? | \ (?:number|code|no\.?) )?
            [\ :="'\#]{{0,4}} [a-z_/-]{{0,20}}+ (?:(?:\d[\ -]?){{3}}|\d\w{{5}})
        | \b(?:login|credentials|creds)\b [^.!?\n]{{0,40}}? (?:\b(?:is|are)\b|:)
            \ ?\S{{1,64}}\ (?:/|and)\ \S*[\d!\#$%&*]
        | (?:密码|密碼|口令|密钥|身份证|卡号).{{0,8}}?[a-z\d]{{4}}""",
    re.VERBOSE | re.IGNORECASE,
)
_REST_OF_VALUE = re.compile(r"(?<=\d)(?:[ -]\d+)*[^\s\"',;\u2e80-\uffef]*|[^\s\"',;\u2e80-\uffef]*")
_START_OF_VALUE = re.compile(r"(?<![^\s:=\"'\u2e80-\uffef])(?:\d++[ -]){0,8}[^\s:=\"'\u2e80-\uffef]*+$")
# Numbers that people quote in order to be helped. They may have a secret's label or shape.
_REFERENCE = re.compile(
    r"""\b(?:order|ticket|customer|client|case|booking|invoice|tracking|reference|ref|confirmation|reservation|claim
            |transaction|shipment|parcel|request|product|item|member(?:ship)?|user|employee|subscription|issue|job)
        [ _-]?(?:id|number|no\.?|\#) (?:\ (?:is|was))? [\ :=\#]{0,3} [\w-]{1,64}+ (?!\ \d)""",
    re.VERBOSE | re.IGNORECASE,
)
_KEY_BLOCK = re.compile(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY.*?(?:-----END [A-Z ]*-----|\Z)", re.DOTALL)
_MANY_WORDS = re.compile(
    r"(?i)((?:pass|seed |recovery |secret )(?:phrase|words)\b[^.\n]{0,40}?(?:\bis\b|\bare\b|:) ?)[^.\n]+"
)
_MAY_HOLD_ONE = re.compile(
    r"(?i)[\d_=@-]|pass|pw|phrase|words|answer|maiden|key|token|contra|wort|senha|log|cred|eyJ|AIza|AKIA|bearer"
)
MASK = "•••"


def masked(text: str) -> str:
    """The text with `MASK` in place of each secret that `has_secret` finds."""
    if not has_secret(text):
        return text
    text = _MANY_WORDS.sub(rf"\1{MASK}", _KEY_BLOCK.sub(MASK, text))
    hidden: list[tuple[int, int]] = []
    for start, end, runs_on in sorted(_spans(plain := _without_references(text))):
        if hidden and start < hidden[-1][1]:  # go on from where the last one ended, so that nothing is read twice
            start, done = hidden.pop()
            end = max(end, done)
        rest = _REST_OF_VALUE.match(plain, end) if runs_on else None
        hidden.append((start, rest.end() if rest else end))
    pieces, done = [], 0
    for start, end in hidden:
        pieces += [text[done:start], MASK]
        done = end if text.startswith("@", end) else start + len(text[start:end].rstrip("."))  # keep a full stop
    return "".join([*pieces, text[done:]])


def _spans(text: str) -> Iterator[tuple[int, int, bool]]:
    """Where each secret starts and ends, and whether it may run on past that end."""
    yield from _spans_by_shape(text)
    for found in _LABELLED.finditer(text):
        if MASK not in found[0] and (value := _START_OF_VALUE.search(found[0].rstrip())):
            yield found.start() + value.start(), found.end(), True


def _spans_by_shape(text: str) -> Iterator[tuple[int, int, bool]]:
    yield from ((*found.span(), False) for found in _CARD.finditer(text) if _passes_luhn(found[0]))
    yield from ((*run.span(), False) for run in _RUN.finditer(text) if not run[0].isalpha() and not run[0].isdigit())
    for found in _SHAPES.finditer(text):
        if found[0].startswith("://"):
            yield found.start() + found[0].index(":", 1) + 1, found.end() - 1, False
        else:
            yield *found.span(), True


def masked_answer(text: str, question: str | None) -> str:
    """An answer may be a secret whose label is in the question."""
    label = f"{question.rstrip('?？')}: " if question else ""
    is_the_secret = label and not has_secret(label + ".") and not has_secret(text) and has_secret(label + text)
    return MASK if is_the_secret else masked(text)


def mask_secrets(records: list[Record]) -> list[Record]:
    """A ready `before_store`, with which passwords, keys, tokens and card numbers are never stored."""
    questions = ["", *(last_question(record.text) for record in records)]
    return [
        record.model_copy(update={"text": masked_answer(record.text, question if len(record.text) < 80 else None)})
        for record, question in zip(records, questions, strict=False)
    ]


def has_secret(text: str) -> bool:
    """Whether the text seems to give a password, a PIN, an API key, a token, or a card, account or ID number."""
    if not _MAY_HOLD_ONE.search(text):  # a quick test that most texts fail
        return False
    text = _without_references(text)
    return any(_spans_by_shape(text)) or bool(_LABELLED.search(text))


def _without_references(text: str) -> str:
    """With blanks of the same length in their place."""
    return _REFERENCE.sub(lambda found: " " * len(found[0]) if re.search(r"\d", found[0]) else found[0], text)


def _passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    total = sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])
    return len(digits) >= 13 and total % 10 == 0
