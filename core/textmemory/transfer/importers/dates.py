"""Dates as people and spreadsheets write them. One that could be two days is never guessed."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

from textmemory.errors import InvalidInputError
from textmemory.support import checks

ORDERS = ("dmy", "mdy", "ymd")

_MONTHS = "january february march april may june july august september october november december"
_MONTH = {name[:size]: number for number, name in enumerate(_MONTHS.split(), 1) for size in (3, 4, 9)}
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_CLOCK = re.compile(
    r"(?:,? at |,? |t)(\d\d?)(:\d\d(?::\d\d(?:[.,]\d+)?)?) ?(?:([ap])\.?m\.?)? ?(?:z|utc|gmt)? ?([+-]\d\d(?::?\d\d)?)?$"
)
_NUMERIC = re.compile(r"(\d{1,4})([-/.]) ?(\d\d?)\2 ?(\d{1,4})\.?")
_NUMBER = re.compile(r"\d+([.,]\d+)?")
_LONGEST = 64


class Dates:
    """Reads one file's dates. Together they often settle the order: 13/02/2025 shows that 01/02/2025 is in February."""

    def __init__(self, values: Iterable[object], order: str | None, among: Iterable[str] = ORDERS) -> None:
        self._orders = {order} if order else set(among)
        self._given = order
        for value in () if order else values:
            if isinstance(value, str) and len(value) <= _LONGEST and (days := _by_order(_split(value)[0], None)):
                self._orders.intersection_update(days)

    def read(self, value: object, what: str) -> datetime | None:
        return checks.optional(checks.moment, self.as_written(value, what), what)

    def as_written(self, value: object, what: str) -> datetime | None:
        """With its own offset, or with none."""
        if value is None or (isinstance(value, str) and not value.strip()):
            return None
        if isinstance(value, str | int | float) and len(text := str(value).strip()) <= _LONGEST:
            try:
                checks.moment(read := self._read(text), what)
                return read
            except _AmbiguousError as doubt:
                raise InvalidInputError(
                    f'{what} is {text!r}, {doubt}. Pass date_order="dmy", "mdy" or "ymd", or write dates as 2025-03-14.'
                ) from None
            except (ValueError, OverflowError, OSError):
                pass
        raise InvalidInputError(f"{what} is {checks.brief(value)}, which is not a date. Write it as 2025-03-14 09:30.")

    def _read(self, text: str) -> datetime:
        if _NUMBER.fullmatch(text) and not (text.isdigit() and len(text) == 8):
            return _from_number(float(text.replace(",", ".")))
        with suppress(ValueError):
            return datetime.fromisoformat(text)
        day, clock = _split(text)
        return datetime.fromisoformat(f"{self._day(day)}T{clock}")

    def _day(self, text: str) -> date:
        days = _by_order(text, self._given)
        if not days:
            return _with_month_name(text)
        if len(days) == len(ORDERS) and len(set(days.values())) == 1:
            return days["ymd"]
        possible = sorted({day for order, day in days.items() if order in self._orders})
        if not possible:
            raise _AmbiguousError(f"which is not {self._given}" if self._given else "and the file mixes date orders")
        if len(possible) > 1:
            raise _AmbiguousError(f"which could be {' or '.join(map(str, possible))}")
        return possible[0]


class _AmbiguousError(Exception):
    pass


def _from_number(number: float) -> datetime:
    if 20_000 <= number < 80_000:  # a spreadsheet's count of days, from 1954 to 2119
        return datetime(1899, 12, 30, tzinfo=UTC) + timedelta(seconds=round(number * 86_400))
    for per_second in (1, 1e3, 1e6, 1e9):
        if 1e8 <= number / per_second < 1e10:
            return datetime.fromtimestamp(number / per_second, UTC)
    raise ValueError(number)


def _split(text: str) -> tuple[str, str]:
    """The day as it is written, and the time of day in ISO 8601."""
    text = _WEEKDAY.sub("", " ".join(text.lower().split()).lstrip("'"))
    clock = _CLOCK.search(text)
    if clock is None:
        return text, "00:00"
    hour, rest, half, zone = int(clock[1]), clock[2], clock[3], clock[4]
    if half and hour <= 12:
        hour = hour % 12 + 12 * (half == "p")
    return text[: clock.start()], f"{hour:02}{rest}{zone or ''}"


def _by_order(text: str, given: str | None) -> dict[str, date]:
    """The day that three numbers name in each order that can read them."""
    match = _NUMERIC.fullmatch(text)
    if match is None:
        return {}
    days = {}
    for order in ORDERS:
        # A full year in front reads the same everywhere, and numbers with dots start with the day.
        read_as = "ymd" if len(match[1]) == 4 else order
        if match[2] == "." and len(match[1]) < 4 and order != (given or "dmy"):
            continue
        parts = dict(zip(read_as, match.group(1, 3, 4), strict=True))
        with suppress(ValueError):
            days[order] = date(_year(parts["y"]), int(parts["m"]), int(parts["d"]))
    return days


def _with_month_name(text: str) -> date:
    match re.findall(r"\d+|[^\W\d]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b|\bof\b", "", text)):
        case [year, month, day] if len(year) == 4 and year.isdigit() and month in _MONTH:
            pass
        case [day, month, year] if month in _MONTH:
            pass
        case [month, day, year] if month in _MONTH:
            pass
        case _:
            raise ValueError(text)
    return date(_year(year), _MONTH[month], int(day))


def _year(digits: str) -> int:
    if len(digits) not in (2, 4):
        raise ValueError(digits)
    return int(digits) if len(digits) == 4 else 1969 + (int(digits) - 69) % 100
