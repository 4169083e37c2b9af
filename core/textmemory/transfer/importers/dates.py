"""Dates as people and spreadsheets write them. One that could be two days is never guessed."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

from dateutil import parser

from textmemory.errors import InvalidInputError
from textmemory.support import checks
from textmemory.transfer.importers.json_values import described

ORDERS = ("dmy", "mdy", "ymd")

_NUMERIC = re.compile(r"(?<![\d:])(\d{1,4})([-/.]) ?(\d\d?)\2 ?(\d{1,4})(?!\d)\.?")
_NUMBER = re.compile(r"(?!\d{8}$)\d+([.,]\d+)?")
_MISREAD = re.compile(r"(?i)^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?:utc|gmt) ?(?=[+-])")  # GMT+1 as an hour behind
_LONGEST = 64


class _English(parser.parserinfo):
    def convertyear(self, year: int, century_specified: bool = False) -> int:
        """The same in every year, so that a file always reads alike."""
        return year if century_specified or year > 99 else 1969 + (year - 69) % 100


_ENGLISH = _English()


class AmbiguousDateError(InvalidInputError):
    """The date's day and month cannot be told apart."""


class Dates:
    """Reads one file's dates. Together they often settle the order: 13/02/2025 shows that 01/02/2025 is in February."""

    def __init__(self, values: Iterable[object], order: str | None, among: Iterable[str] = ORDERS) -> None:
        self._orders = {order} if order else set(among)
        self._given = order
        for value in () if order else values:
            if isinstance(value, str) and (numbers := _NUMERIC.search(value[:_LONGEST])):
                self._orders.intersection_update(self._by_order(numbers) or ORDERS)

    def read(self, value: object, what: str) -> datetime | None:
        return checks.optional(checks.moment, self.as_written(value, what), what)

    def as_written(self, value: object, what: str) -> datetime | None:
        """With its own offset, or with none."""
        if value is None or not (text := " ".join(str(value).split()).lstrip("'")):
            return None
        try:
            if isinstance(value, str | int | float) and len(text) <= _LONGEST:
                checks.moment(read := self._read(text, what), what)
                return read
        except AmbiguousDateError:
            raise
        except (ValueError, ArithmeticError, OSError):
            pass
        raise InvalidInputError(f"{what} is {described(value)}, which is not a date. Write it as 2025-03-14 09:30.")

    def _read(self, text: str, what: str) -> datetime:
        if _NUMBER.fullmatch(text):
            return _from_number(float(text.replace(",", ".")))
        with suppress(ValueError):
            return datetime.fromisoformat(text)
        if numbers := _NUMERIC.search(text):
            day = self._day(numbers, f"{what} is {text!r}")
            return _parsed(text.replace(numbers[0], f" {day} "), 2000, 1)
        # dateutil would guess the order of bare numbers, and fill in what is missing.
        has_a_month = any(map(_ENGLISH.month, re.findall(r"(?i)[a-z]+", text)))
        if not has_a_month or (read := _parsed(text, 2000, 1)) != _parsed(text, 2004, 2):
            raise ValueError(text)
        return read

    def _day(self, numbers: re.Match[str], subject: str) -> date:
        if not (days := self._by_order(numbers)):
            raise ValueError(numbers[0])
        possible = sorted({day for order, day in days.items() if order in self._orders or len(numbers[1]) == 4})
        if len(possible) == 1:
            return possible[0]
        misfit = f"which is not {self._given}" if self._given else "and the file mixes date orders"
        doubt = f"which could be {' or '.join(map(str, possible))}" if possible else misfit
        raise AmbiguousDateError(
            f'{subject}, {doubt}. Pass date_order="dmy", "mdy" or "ymd", or write dates as 2025-03-14.'
        )

    def _by_order(self, numbers: re.Match[str]) -> dict[str, date]:
        """The day in each order that can read it. A full year in front is the year, and dots follow the day."""
        days, has_year_first = {}, len(numbers[1]) == 4
        for order in ORDERS if has_year_first or numbers[2] != "." else [self._given or "dmy"]:
            parts = dict(zip("ymd" if has_year_first else order, numbers.group(1, 3, 4), strict=True))
            with suppress(ValueError):
                if len(year := parts["y"]) in (2, 4):
                    days[order] = date(_ENGLISH.convertyear(int(year)), int(parts["m"]), int(parts["d"]))
        return days


def _from_number(number: float) -> datetime:
    if 20_000 <= number < 80_000:  # a spreadsheet's count of days, from 1954 to 2119
        return datetime(1899, 12, 30, tzinfo=UTC) + timedelta(seconds=round(number * 86_400))
    for per_second in (1, 1e3, 1e6, 1e9):
        if 1e8 <= number / per_second < 1e10:
            return datetime.fromtimestamp(number / per_second, UTC)
    raise ValueError(number)


def _parsed(text: str, year: int, day: int) -> datetime:
    return parser.parse(_MISREAD.sub("", text), _ENGLISH, default=datetime(year, 1, day), tzinfos=_offset)


def _offset(name: str | None, seconds: int | None) -> int | None:
    if name and seconds is None:  # such as CST, which several zones go by
        raise ValueError(name)
    return seconds
