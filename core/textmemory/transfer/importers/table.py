"""CSV: a note in each row."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, zip_longest
from typing import Any

from textmemory.errors import InvalidInputError
from textmemory.support import checks
from textmemory.transfer.importers import json_values
from textmemory.transfer.importers.dates import Dates
from textmemory.transfer.importers.input_file import HEAD, InputFile, blaming, check_count
from textmemory.transfer.importers.plan import Plan

_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 30  # rows that are not blank
_HEADINGS = {  # for each field, the headings that stand for it, best first
    "text": ("text", "memory", "content", "page_content", "note", "notes", "fact", "body"),
    "at": ("at", "date", "timestamp", "datetime", "created_at", "created"),
    "expires_at": ("expires_at", "expires"),
    **{name: (name,) for name in ("id", "description", "kind", "importance", "category", "metadata")},
}
_FENCE = re.compile(r"(?:```|~~~)\w*")
_TOTAL = re.compile(r"(?i)(?:grand |sub-?)?(?:total[es]?|summ?e?|gesamt|count|合计|合計)(?: rows| notes)?[\W\d]*")
_Row = tuple[int, list[str]]


def matches(source: InputFile) -> bool:
    """Whether the first line is a header with a text column and one more that we know, as in a table saved as .txt."""
    headings = {
        _key(cell.strip('"')) for cell in re.split(f"[{_DELIMITERS}]", source.text[:HEAD].split("\n")[0].strip())
    }
    known = [name for name, spellings in _HEADINGS.items() if headings.intersection(spellings)]
    return "text" in known and len(known) > 1


def read(source: InputFile, plan: Plan) -> None:
    check_count(source.text.count("\n"), "lines")
    wanted = (_key(source.text_column),) if source.text_column else _HEADINGS["text"]
    delimiter, start = _find_header(source.text, wanted)
    rows = list(_rows(source.text, delimiter))
    for line, row in rows[:start]:
        plan.skip(f"line {line} is above the header", " ".join(row).strip())
    (line, header), body = rows[start], rows[start + 1 :]
    with blaming(f"Line {line}"):
        # A row of data with a cell such as "note" must not pass for the header.
        if not source.text_column and any(_width(row) >= max(_width(header), 2) for _, row in rows[:start]):
            raise InvalidInputError("It may be the header, or a row above it may. Name the column with text_column=.")
        columns = _columns(header, wanted)
    dated = [columns[name] for name in ("at", "expires_at") if name in columns]
    dates = Dates((row[index] for _, row in body for index in dated if index < len(row)), source.date_order)
    for number, (line, row) in enumerate(body):
        cells = {name: row[index] for name, index in columns.items() if index < len(row) and row[index]}
        reason = _not_data(row, header, is_near_the_end=number >= len(body) - 3)
        with blaming(f"Line {line}"):
            if not reason and any(row[len(header) :]):
                raise InvalidInputError(
                    f"It has {len(row)} cells, and the header has {len(header)}. "
                    f"Put double quotes around a cell that holds {delimiter!r}."
                )
            if reason or "text" not in cells:
                plan.skip(f"line {line} {reason or 'has no text'}", " ".join(row).strip())
                continue
            others = {
                heading or f"column {index + 1}": cell
                for index, (heading, cell) in enumerate(zip_longest(header, row))
                if cell and index not in columns.values()
            }
            id = cells.pop("id", None)
            plan.add_note(_fields(cells, others, dates), id=id)


def _not_data(row: list[str], header: list[str], *, is_near_the_end: bool) -> str | None:
    first, *rest = filter(None, row)
    if not rest and _FENCE.fullmatch(first):
        return "is a code fence"
    if is_near_the_end and _TOTAL.fullmatch(first) and not any(re.search(r"[^\W\d]{4}", cell) for cell in rest):
        return "is a row of totals"
    return "repeats the header" if row == header else None


def _key(heading: str) -> str:
    return "_".join(heading.casefold().replace("-", " ").lstrip("#").split())


def _width(row: list[str]) -> int:
    return sum(map(bool, row))


def _rows(text: str, delimiter: str) -> Iterator[_Row]:
    """The rows that are not blank, each after the line that it starts on."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InvalidInputError(
            f"Line {line} is not valid CSV: {error}. Close each quoted cell, double any quote inside it, "
            f"and keep it within {csv.field_size_limit():,} characters."
        ) from None


def _find_header(text: str, wanted: tuple[str, ...]) -> tuple[str, int]:
    """The delimiter, and the header's place among the rows."""
    start = text[: 1 << 20]
    found = []
    for delimiter in _DELIMITERS:
        with suppress(InvalidInputError):
            for index, (_, row) in enumerate(islice(_rows(start, delimiter), _HEADER_WITHIN)):
                if any(_key(cell) in wanted for cell in row):
                    # A title such as "Notes" looks like a header of one column, so a wider one below it wins.
                    found.append((_width(row) == 1, index, -len(row), _DELIMITERS.index(delimiter)))
    if not found:
        first = start.lstrip().partition("\n")[0][:200]
        raise InvalidInputError(
            f"No column is headed {' or '.join(map(checks.brief, wanted[:3]))}. The first line is "
            f"{first!r}. Name the notes' column with "
            'text_column=, or pass format="text" if there is no header and each line is a note.'
        )
    _, index, _, choice = min(found)
    return _DELIMITERS[choice], index


def _columns(header: list[str], wanted: tuple[str, ...]) -> dict[str, int]:
    """The column of each of `remember`'s arguments that the table has."""
    keys = [_key(heading) for heading in header]
    if repeated := [key for key, count in Counter(keys).items() if key and count > 1]:
        raise InvalidInputError(f"Two columns are headed {checks.brief(repeated[0])}. Rename one.")
    texts = [key for key in wanted if key in keys]
    if len(texts) > 1 and texts[0] != "text":
        raise InvalidInputError(f"The notes could be under {' or '.join(map(repr, texts))}. Choose with text_column=.")
    columns = {"text": keys.index(texts[0])}
    for name, spellings in _HEADINGS.items():
        if found := [key for key in spellings if key in keys and key != texts[0]]:
            columns.setdefault(name, keys.index(found[0]))
    return columns


def _fields(cells: dict[str, str], others: dict[str, str], dates: Dates) -> dict[str, Any]:
    return {
        **cells,
        **{name: cells[name].lower() for name in ("kind", "importance") if name in cells},
        "at": dates.read(cells.get("at"), "The date"),
        "expires_at": dates.read(cells.get("expires_at"), "The expiry"),
        "metadata": _metadata(cells.get("metadata"), others),
    }


def _metadata(cell: str | None, others: dict[str, str]) -> dict[str, Any]:
    """A `metadata` cell that holds a JSON object gives its keys. Any other is kept as it is."""
    with suppress(InvalidInputError):
        match list(json_values.values(cell or "{}")):
            case [(_, dict(given))] if not given.keys() & others.keys():
                return {**given, **others}
    return {"metadata": cell, **others}
