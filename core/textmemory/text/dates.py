"""The stretches of time that a text names, in English or in digits."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple


class Span(NamedTuple):
    """The days from `first` to `last`, both included."""

    first: date
    last: date


MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()  # noqa: SIM905
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_COUNTS = {
    **dict(zip("one two three four five six seven eight nine ten eleven twelve".split(), range(1, 13), strict=True)),  # noqa: SIM905
    **{"a": 1, "an": 1, "a couple of": 2, "couple of": 2, "a few": 3, "few": 3, "several": 4},
}
_DAYS_IN = {"day": 1, "week": 7, "month": 30, "year": 365}
_NEAR_DAYS = {"day before yesterday": -2, "yesterday": -1, "last night": -1, "today": 0, "tonight": 0, "tomorrow": 1}
_YEARS_BACK = 4  # for a date that names no year
_MOST_SPANS = 24

_PARTS = {
    "MONTH": f"(?P<month>{'|'.join(MONTHS)}|(?:jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)\\b\\.?)",
    "DAY": r"(?P<day>\d\d?)(?:st|nd|rd|th)?",
    "YEAR": r"(?P<year>(?:19|20)\d\d)",
    "COUNT": f"(?P<count>\\d{{1,3}}|{'|'.join(_COUNTS)})",
    "UNIT": f"(?P<unit>{'|'.join(_DAYS_IN)})s?",
}

Fields = dict[str, str]


def spans(text: str, today: date) -> list[Span]:
    """Every reading of every date in the text. Relative dates count from `today`."""
    text = text.lower()
    if not _HINT.search(text):
        return []
    found: list[Span] = []
    for pattern, read in _FORMS:
        for match in pattern.finditer(text):
            if len(found) >= _MOST_SPANS:
                return found
            with suppress(ValueError, OverflowError):  # 31 February, or before the year 1
                found += read({name: value for name, value in match.groupdict().items() if value}, today)
        text = pattern.sub("|", text) if found else text  # so that "3 May 2023" is not also all of May
    return found


def _calendar(fields: Fields, today: date) -> Iterator[Span]:
    """A day, a month, a season or a year."""
    name = fields.get("month", "")
    month = int(name) if name.isdigit() else _SEASONS.get(fields.get("season", ""), 1)
    month = next((index for index, full in enumerate(MONTHS, 1) if full[:3] == name[:3]), month)
    years = [int(fields["year"])] if "year" in fields else range(today.year, today.year - _YEARS_BACK - 1, -1)
    for year in years:
        with suppress(ValueError):
            first = date(year, month, int(fields.get("day", 1)))
            months = 3 if "season" in fields else 1 if name else 12
            yield Span(first, first if "day" in fields else _months_on(first, months) - timedelta(1))


def _either_order(fields: Fields, today: date) -> Iterator[Span]:
    for day, month in dict.fromkeys([(fields["one"], fields["other"]), (fields["other"], fields["one"])]):
        yield from _calendar({"year": fields["year"], "month": month, "day": day}, today)


def _ago(fields: Fields, today: date) -> Iterator[Span]:
    unit = _DAYS_IN[fields["unit"]]
    middle, slack = today - timedelta(_count(fields) * unit), timedelta(unit // 2)
    yield Span(middle - slack, middle + slack)


def _lately(fields: Fields, today: date) -> Iterator[Span]:
    yield Span(today - timedelta(_count(fields) * _DAYS_IN[fields["unit"]]), today)


def _near_day(fields: Fields, today: date) -> Iterator[Span]:
    day = today + timedelta(_NEAR_DAYS.get(fields.get("name", ""), 0))
    yield Span(day, day)


def _weekday(fields: Fields, today: date) -> Iterator[Span]:
    name = fields["name"]
    weekday = 5 if name == "weekend" else WEEKDAYS.index(name)
    day = today - timedelta((today.weekday() - weekday - 1) % 7 + 1)
    if fields["which"] in ("this", "next"):
        day += timedelta(7)
    yield Span(day, day + timedelta(name == "weekend"))


def _period(fields: Fields, today: date) -> Iterator[Span]:
    step = {"last": -1, "this": 0, "next": 1}[fields["which"]]
    if fields["name"] == "week":
        monday = today + timedelta(7 * step - today.weekday())
        yield Span(monday, monday + timedelta(6))
    else:
        months = 1 if fields["name"] == "month" else 12
        first = _months_on(date(today.year, today.month if months == 1 else 1, 1), step * months)
        yield Span(first, _months_on(first, months) - timedelta(1))


def _count(fields: Fields) -> int:
    count = fields.get("count", "1")
    return int(count) if count.isdigit() else _COUNTS[count]


def _months_on(first: date, months: int) -> date:
    year, month = divmod(first.year * 12 + first.month - 1 + months, 12)
    return date(year, month + 1, 1)


def _form(pattern: str) -> re.Pattern[str]:
    return re.compile(
        r"(?<![a-z\d])" + re.sub("|".join(_PARTS), lambda name: _PARTS[name[0]], pattern) + r"(?![a-z\d])"
    )


_HINT = re.compile(r"\d|day|week|month|year|night|morning|noon|evening|tomorrow|" + "|".join([*MONTHS, *_SEASONS]))

# The most specific come first.
_FORMS: list[tuple[re.Pattern[str], Callable[[Fields, date], Iterator[Span]]]] = [
    (_form(r"YEAR[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?)(?:t\d\d)?"), _calendar),
    (_form(r"(?P<one>\d\d?)[-/.](?P<other>\d\d?)[-/.]YEAR"), _either_order),
    (_form(r"DAY (?:of )?MONTH(?:,? ?YEAR)?"), _calendar),
    (_form(r"MONTH (?:the )?DAY(?:,? ?YEAR)?"), _calendar),
    (_form(r"MONTH,? (?:of )?YEAR"), _calendar),
    (_form(f"(?P<season>{'|'.join(_SEASONS)}),? (?:of )?YEAR"), _calendar),
    (_form(r"(?:in|during|since|of|last|this|early|late|mid)[ -]MONTH"), _calendar),
    (_form(f"(?:last|this|in the|during the|over the) (?P<season>{'|'.join(_SEASONS)})"), _calendar),
    (_form(r"(?:in|during|since|of) YEAR"), _calendar),
    (_form(r"COUNT UNIT (?:ago|back)"), _ago),
    (_form(r"(?:past|the last) (?:COUNT )?UNIT(?! of)"), _lately),
    (_form(f"(?:(?P<name>{'|'.join(_NEAR_DAYS)})|this (?:morning|afternoon|evening))"), _near_day),
    (_form(f"(?P<which>last|this|next|past|on) (?P<name>weekend|{'|'.join(WEEKDAYS)})"), _weekday),
    (_form(r"(?P<which>last|this|next) (?P<name>week|month|year)(?! of)"), _period),
]
