"""Telling whether a text holds a secret, by its shape or by the label in front of it."""

import re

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
    re.VERBOSE,
)


def has_secret(text: str) -> bool:
    """Whether the text seems to give a password, a PIN, an API key, a token, or a card, account or ID number."""
    return bool(
        _SHAPES.search(text)
        or _LABELLED.search(text.lower())
        or any(map(_passes_luhn, _CARD.findall(text)))
        or any(not run.isalpha() and not run.isdigit() for run in _RUN.findall(text))
    )


def _passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    total = sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])
    return len(digits) >= 13 and total % 10 == 0
