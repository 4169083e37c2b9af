"""The stretches of time that a text names."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, time, timedelta
from typing import NamedTuple

from textmemory.text.date_words import MONTHS, WEEKDAYS, in_english


class Span(NamedTuple):
    """The days from `first` to `last`, both included."""

    first: date
    last: date


class Mention(NamedTuple):
    """One date in a text."""

    readings: list[Span]
    """What it could mean: for a question, the likeliest first."""
    is_weekday: bool = False
    """It is only the name of a day, which may be one in every week."""


_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_DAYS_IN = {"day": 1, "week": 7, "month": 30, "year": 365}
_NEAR_DAYS = {"yesterday": -1, "today": 0, "tomorrow": 1}
_STEPS = {"last": -1, "this": 0, "next": 1}
_WEEK = timedelta(7)
_YEARS = (0, -1, -2, -3, -4, 1)  # from this one, for a date that names none
_MOST_MENTIONS = 8
_LONGEST = 2000  # characters that are read

_PARTS = {
    "MONTH": f"(?P<month>{'|'.join(MONTHS)})\\.?",
    "WEEKDAY": f"(?P<weekday>weekend|{'|'.join(WEEKDAYS)})",
    "DAY": r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?",
    "UNTIL": r"(?: ?[-–] ?| to (?:the )?)(?P<until>\d\d?)(?:st|nd|rd|th|\.)?",
    "YEAR": r"(?P<year>(?:19|20)\d\d)",
    "COUNT": r"(?P<count>\d{1,3}|an?|several)",
    "UNIT": f"(?P<unit>{'|'.join(_DAYS_IN)})",
    "THEN": r"(?= ?(?:$|[^a-z\d ])| (?:at|and|to|so|for|in|now|not|instead|but|with|i|is|was|then)\b)",
    "SEASON": f"(?P<season>{'|'.join(_SEASONS)})",
}
_HINT = re.compile(
    r"day|week|month|year|tomorrow|\d(?:th|st|nd|rd|[-/.]\d)|(?:19|20)\d\d|" + "|".join([*MONTHS, *_SEASONS])
)
_RANGE = re.compile(r" ?[-–] ?| (?:to|and) (?:the )?")
_CLOCK = re.compile(r"\b(\d\d?)(?:[:.h](\d\d))? ?([ap])\.?m\b|\b(\d\d?)(?:[:h](\d\d)\b| uhr)")

Fields = dict[str, str]


def mentions(text: str, today: date) -> list[Mention]:
    """The dates in a text, in its order. Relative ones count from `today`, and "from A to B" is one."""
    return english_mentions(in_english(text[:_LONGEST]), today)


def english_mentions(text: str, today: date) -> list[Mention]:
    """The same, for what `in_english` has made of a text."""
    if not _HINT.search(text):
        return []
    rest = text
    found: list[tuple[int, int, Mention]] = []  # each with its start and end in the text
    for pattern, read in _FORMS:
        for match in pattern.finditer(rest):
            with suppress(ValueError, OverflowError):  # 31 February, or before the year 1
                fields = {name: value for name, value in match.groupdict().items() if value}
                if len(found) < _MOST_MENTIONS and (readings := list(read(fields, today))):
                    found.append((*match.span(), Mention(readings, fields.keys() == {"weekday"})))
            rest = rest[: match.start()] + "|" * len(match[0]) + rest[match.end() :]  # "3 May" is not also all of May

    # The two ends of a range make one mention, and so do a weekday and the date that follows it.
    joined: list[tuple[int, int, Mention]] = []
    for start, end, mention in sorted(found):
        link = text[joined[-1][1] : start] if joined else "|"
        if _RANGE.fullmatch(link) and ("and" not in link or "between" in text[: joined[-1][0]]):
            start, _, opening = joined.pop()
            mention = Mention(list(_ranges(opening, mention)) or mention.readings, opening.is_weekday)
        elif joined and joined[-1][2].is_weekday and link.strip(", ") in ("", "the", "den"):  # "Friday 3 May"
            joined.pop()
        joined.append((start, end, mention))
    return [mention for *_, mention in joined]


def spans(text: str, today: date) -> list[Span]:
    """Every reading of every date in the text."""
    return [span for mention in mentions(text, today) for span in mention.readings]


def clock(text: str) -> time | None:
    """The time of day that a text names, if it leaves no doubt."""
    found = _CLOCK.search(text[:_LONGEST].lower())
    if not found:
        return None
    hour, minute = int(found[1] or found[4]), int(found[2] or found[5] or 0)
    if half := found[3]:
        hour = hour % 12 + (12 if half == "p" else 0)
    elif hour < 8:  # "3:30" may well be in the afternoon
        return None
    return time(hour, minute) if hour < 24 and minute < 60 else None


def _ranges(opening: Mention, closing: Mention) -> Iterator[Span]:
    for first, _ in opening.readings:
        if ends := [last for _, last in closing.readings if last >= first]:
            yield Span(first, min(ends))


def _calendar(fields: Fields, today: date) -> Iterator[Span]:
    """A day or a run of days, a month, a season or a year."""
    name = fields.get("month", "")
    month = MONTHS.index(name) + 1 if name in MONTHS else int(name or _SEASONS.get(fields.get("season", ""), 1))
    months = 3 if "season" in fields else 1 if name else 12
    steps = (0, 1) if fields.get("which") == "next" else _YEARS
    for year in [int(fields["year"])] if "year" in fields else (today.year + step for step in steps):
        with suppress(ValueError):
            first = date(year, month, int(fields.get("day", 1)))
            if "day" in fields:
                yield Span(first, max(first, first.replace(day=int(fields.get("until", first.day)))))
            else:
                yield _whole_months(first, months)


def _in_digits(fields: Fields, today: date) -> Iterator[Span]:
    orders = [(fields["one"], fields["other"]), (fields["other"], fields["one"])]
    for day, month in dict.fromkeys(orders[:1] if fields.get("sign") == "." else orders):
        yield from _calendar({**fields, "month": month, "day": day}, today)


def _day_of_month(fields: Fields, today: date) -> Iterator[Span]:
    steps = [_STEPS[fields["which"]]] if "which" in fields else [0, -1, 1]
    for month in (_month_start(today, step) for step in steps):
        yield from _calendar({**fields, "year": str(month.year), "month": str(month.month)}, today)


def _counted(fields: Fields, today: date) -> Iterator[Span]:
    """So many days, weeks, months or years ago, or from now."""
    count = -_count(fields) if "ago" in fields else _count(fields)
    if fields["unit"] == "month":
        yield _whole_months(_month_start(today, count), 1)
    else:
        days = _DAYS_IN[fields["unit"]]
        middle = today + timedelta(count * days)
        slack = timedelta(days // 2 if count < 0 else 0)  # "two weeks ago" is only roughly so
        yield Span(middle - slack, middle + slack)


def _stretch(fields: Fields, today: date) -> Iterator[Span]:
    length = timedelta(_count(fields) * _DAYS_IN[fields["unit"]])
    yield Span(today, today + length) if "ahead" in fields else Span(today - length, today)


def _near_day(fields: Fields, today: date) -> Iterator[Span]:
    day = today + timedelta(_NEAR_DAYS[fields["name"]])
    yield Span(day, day)


def _weekday(fields: Fields, today: date) -> Iterator[Span]:
    name, which = fields["weekday"], fields.get("which", "")
    weekday = 5 if name == "weekend" else WEEKDAYS.index(name)
    in_this_week = today + timedelta(weekday - today.weekday())
    last = in_this_week - _WEEK if in_this_week >= today else in_this_week
    coming = in_this_week + _WEEK if in_this_week <= today else in_this_week
    days = {
        "last": [last],
        "past": [last],
        "this": [in_this_week if in_this_week == today or name == "weekend" else coming],
        "next": [in_this_week + _WEEK],
    }.get(which, [last, coming])
    if "week" in fields:
        days = [in_this_week + _STEPS[which] * _WEEK]
    yield from (Span(day, day + timedelta(1 if name == "weekend" else 0)) for day in days)


def _period(fields: Fields, today: date) -> Iterator[Span]:
    step = _STEPS[fields["which"]]
    if fields["name"] == "week":
        monday = today + timedelta(7 * step - today.weekday())
        yield Span(monday, monday + timedelta(6))
    elif fields["name"] == "month":
        yield _whole_months(_month_start(today, step), 1)
    else:
        yield _whole_months(date(today.year + step, 1, 1), 12)


def _count(fields: Fields) -> int:
    count = fields.get("count", "1")
    return int(count) if count.isdigit() else 4 if count == "several" else 1


def _whole_months(first: date, months: int) -> Span:
    return Span(first, _month_start(first, months) - timedelta(1))


def _month_start(day: date, months: int) -> date:
    """The first day of the month that comes so many months after this day's."""
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return date(year, month + 1, 1)


_WHICH = "(?P<which>last|this|next)"
# The most specific come first.
_READERS: dict[str, Callable[[Fields, date], Iterator[Span]]] = {
    r"YEAR[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?:t\d\d)?": _calendar,
    r"(?P<one>\d\d?)(?P<sign>[-/.])(?P<other>\d\d?)[-/.]YEAR": _in_digits,
    r"DAY(?:UNTIL)? ?(?:of |de |di )?(?!may (?:be|have|need|not)\b)MONTH(?:,? (?:de )?YEAR)?": _calendar,
    r"MONTH (?:the )?DAY(?:UNTIL(?! ?[ap]m|:))?(?:,? YEAR)?": _calendar,
    r"(?:on|am|el|le|il|by|to) (?P<one>\d\d?)(?P<sign>/|\.(?=\d\d?\.))(?P<other>\d\d?)(?![./]\d)": _in_digits,
    r"(?:in )?MONTH,? (?:of |de )?YEAR": _calendar,
    r"SEASON,? (?:of )?YEAR": _calendar,
    f"(?:in|during|since|of|early|late|mid|for|by|from|between|{_WHICH})[ -]MONTH": _calendar,
    r"(?:(?<=\| to )|(?<=\| and )|(?<= to )(?!march|may))MONTH": _calendar,
    f"(?:{_WHICH}|in the|during the|over the) SEASON": _calendar,
    r"(?:in|during|since|of) YEAR": _calendar,
    f"(?:{_WHICH} month )?the DAY(?<=[a-z])(?:UNTIL)?(?:THEN)": _day_of_month,
    r"COUNT UNIT (?P<ago>ago|back)": _counted,
    r"(?:past|the last|last(?= \d)|(?P<ahead>the next|next(?= \d))) (?:COUNT )?UNIT(?! of)": _stretch,
    r"in COUNT UNIT": _counted,
    f"(?P<name>{'|'.join(_NEAR_DAYS)})": _near_day,
    f"WEEKDAY {_WHICH} (?P<week>week)": _weekday,
    f"{_WHICH} (?P<week>week),? (?:on )?WEEKDAY": _weekday,
    r"(?<!every )(?:(?P<which>last|this|next|past) )?WEEKDAY": _weekday,
    f"{_WHICH} (?P<name>week|month|year)(?! of)": _period,
}
_FORMS = [
    (re.compile(rf"(?<![a-z\d])(?:{re.sub('|'.join(_PARTS), lambda name: _PARTS[name[0]], form)})(?![a-z\d])"), read)
    for form, read in _READERS.items()
]
