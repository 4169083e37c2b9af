"""Things that come round: birthdays, anniversaries and weekly events."""

import re
from datetime import date, datetime, time
from functools import lru_cache

from dateutil.rrule import WEEKLY, YEARLY, rrule

from textmemory.language import ngrams
from textmemory.records import Record
from textmemory.records.bookkeeping import text_of
from textmemory.text.date_words import WEEKDAYS, in_english
from textmemory.text.dates import clock, mentions

_DAY = f"(?:{'|'.join(WEEKDAYS)})"
_WEEKLY = re.compile(rf"\bevery (?:week,? (?:on )?)?{_DAY}(?:[ ,/&]+(?:\w{{1,3}} )?{_DAY})*|\b{_DAY}s\b")
_YEARLY = re.compile(
    r"birthday|\bb-?day|\bborn\b|anniversa|aniversa|geburtstag|hochzeitstag|jahrestag|cumple|compleanno|every year"
    r"|生日|纪念日|誕生日|記念日"
)
_ONCE = re.compile(r"party|dinner|lunch|meal|\btrip\b|feier|fiesta|fete|festa|派对|パーティ")
_ENDED = re.compile(
    r"used to|no longer|any ?more|stopped|\bquit\b|gave up|nicht mehr|ya no|\bne .*\bplus\b|ja nao|不再"
)
# Only the first clause that names a day counts: "on Thursdays, as Tuesdays clash".
_CLAUSE = re.compile(rf"(?=\b(?:because|as|since|but|except|instead|rather|not)\b)|;|\. |,(?! (?:and )?{_DAY})")
_EXCEPTED = re.compile(rf"(?:but|except|not|never)(?: on)? {_DAY}")
_LONGEST = 600  # characters


def recurrence(record: Record) -> rrule | None:
    """The times at which the thing that a fact or a note speaks of starts, on its speaker's clock and with no zone."""
    is_about_an_event = record.kind != "procedural" and len(record.text) <= _LONGEST
    return _rule(text_of(record), record.local_at.date()) if is_about_an_event else None


@lru_cache(maxsize=1024)
def _rule(text: str, said: date) -> rrule | None:
    english, start = in_english(text), datetime.combine(said, clock(text) or time())
    clause = next((clause for clause in _CLAUSE.split(english) if re.search(_DAY, clause)), "")
    weekly = " ".join(_WEEKLY.findall(clause))
    is_plain = re.findall(_DAY, weekly) == re.findall(_DAY, clause) and not _EXCEPTED.search(clause)
    if weekly and is_plain and not _ENDED.search(ngrams.normalized(text)):
        return rrule(WEEKLY, start, byweekday=[number for number, day in enumerate(WEEKDAYS) if day in weekly])
    if not _YEARLY.search(english) or _ONCE.search(english):
        return None
    # A day that is named by its weekday may be that of the celebration.
    dates = [each for each in mentions(text, said) if not each.is_weekday]
    if len(dates) != 1:
        return None
    first, last = min(dates[0].readings, key=lambda span: abs(span.first - said))
    day = -1 if (first.month, first.day) == (2, 29) else first.day  # -1 is the month's last
    return rrule(YEARLY, start, bymonth=first.month, bymonthday=day) if first == last else None
