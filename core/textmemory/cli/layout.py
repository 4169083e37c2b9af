"""Text and tables for a terminal, measured in its cells."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

# What moves the cursor, starts an escape sequence, reorders a line or hides in it. Joiners stay: scripts need them.
_HARMFUL = re.compile(
    "[\x00-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff\U000e0000-\U000e007f]"
)
_GAP = "  "
_NARROWEST_TEXT = 30
_MOST_LINES = 4


class Row(NamedTuple):
    cells: Sequence[str]
    remark: str = ""
    """Shown under the last cell."""


def harmless(text: str) -> str:
    """The text on one line, with its control characters spelled out, as in `\\x1b`."""
    return _HARMFUL.sub(lambda match: ascii(match[0])[1:-1], text)


def width_of(text: str) -> int:
    return len(text) if text.isascii() else sum(map(_cells, text))


def wrap(text: str, width: int | None) -> Iterator[str]:
    """Lines of at most `width` cells, broken at spaces where there are any."""
    start = used = 0
    for index, char in enumerate(text if width else ""):
        used += _cells(char)
        while width and used > width and index > start:
            space = text.rfind(" ", start + 1, index + 1)
            yield text[start : space if space > 0 else index]
            start = space + 1 if space > 0 else index
            used = width_of(text[start : index + 1])
    if start < len(text) or not text:
        yield text[start:]


def table(header: Sequence[str], rows: Sequence[Row], width: int | None) -> Iterator[str]:
    """Aligned columns. Only the last is wrapped or cut, and it moves under the others if they leave it no room."""
    rows = [Row([harmless(cell) for cell in row.cells], harmless(row.remark)) for row in (Row(header), *rows)]
    *widths, last = [max(map(width_of, column)) for column in zip(*(row.cells for row in rows), strict=True)]
    lead = sum(widths) + len(_GAP) * len(widths)
    stacked = width is not None and lead + min(last, _NARROWEST_TEXT) > width
    indent = _GAP if stacked else " " * lead
    room = None if width is None else max(width - len(indent), 2)
    for (*cells, text), remark in rows:
        padded = "".join(cell + " " * (full - width_of(cell)) + _GAP for cell, full in zip(cells, widths, strict=True))
        lines = [*_excerpt(text, room), *(wrap(remark, room) if remark else ())]
        if stacked:
            yield from wrap(padded.rstrip() if width_of(padded.rstrip()) <= (width or 0) else _GAP.join(cells), width)
        else:
            yield (padded + lines.pop(0)).rstrip()
        yield from (indent + line for line in lines)


def _excerpt(text: str, width: int | None) -> list[str]:
    lines = list(islice(wrap(text, width), _MOST_LINES + 1))
    if width and len(lines) > _MOST_LINES:
        lines[_MOST_LINES - 1 :] = [next(wrap(lines[_MOST_LINES - 1], width - 1)) + "…"]
    return lines


def _cells(char: str) -> int:
    if char == "\ufe0f":  # turns the narrow character before it into a wide emoji
        return 1
    if unicodedata.category(char) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(char) in "WF" else 1
