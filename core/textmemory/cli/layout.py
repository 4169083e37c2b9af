"""Text and tables for a terminal. Rich is given only `Text` objects, in which it reads no markup."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len as width_of, set_cell_size
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

# What moves the cursor, starts an escape sequence, reorders a line or hides in it. Joiners stay: scripts need them.
_HARMFUL = re.compile(
    "[\x00-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff\U000e0000-\U000e007f]"
    "|\u200d(?=\u200d)|(?<![^ ])[\u200d\ufe0f]"  # but not those that join nothing, on which Rich's wrapping fails
)
_RICH = Console()  # it lays text out, and prints nothing
_GAP = "  "
_NARROWEST_TEXT = 30
_MOST_LINES = 4
_MOST_CHARS = 4000  # more than those lines hold, so that a long text is not wrapped to its end


class Row(NamedTuple):
    cells: Sequence[str]
    remark: str = ""
    """Shown under the last cell."""


def harmless(text: str) -> str:
    """The text on one line, with its control characters spelled out, as in `\\x1b`."""
    return _HARMFUL.sub(lambda match: ascii(match[0])[1:-1], text)


def wrap(text: str, width: int | None) -> list[str]:
    """Lines of at most `width` cells, broken at spaces where there are any."""
    if width is None:
        return [text]
    return [line.plain.rstrip() for line in Text(text).wrap(_RICH, width, overflow="fold")]


def table(header: Sequence[str], rows: Sequence[Row], width: int | None) -> Iterator[str]:
    """Aligned columns. Only the last is wrapped or cut, and it moves under the others if they leave it no room."""
    rows = [Row([harmless(cell) for cell in row.cells], harmless(row.remark)) for row in (Row(header), *rows)]
    *widths, last = [max(map(width_of, column)) + len(_GAP) for column in zip(*(r.cells for r in rows), strict=True)]
    if width is None:  # Rich would pad every row to the longest text, which may have a million characters
        for (*cells, text), remark in rows:
            yield "".join([*map(set_cell_size, cells, widths), text]).rstrip()
            if remark:
                yield " " * sum(widths) + remark
    elif (room := width - sum(widths)) < min(last - len(_GAP), _NARROWEST_TEXT):
        for row in rows:
            yield from wrap(_GAP.join(row.cells[:-1]), width)
            yield from (_GAP + line for line in _last_cell(row, max(width - len(_GAP), 2)))
    else:
        grid = Table.grid(*(Column(width=each) for each in (*widths, room)))
        for row in rows:
            grid.add_row(*map(Text, row.cells[:-1]), Text("\n".join(_last_cell(row, room))))
        for line in _RICH.render_lines(grid, _RICH.options.update_width(width)):
            yield "".join(segment.text for segment in line).rstrip()


def _last_cell(row: Row, width: int) -> list[str]:
    """The first lines of its text, and then the remark."""
    text = row.cells[-1]
    lines = wrap(text[:_MOST_CHARS], width)
    if len(lines) > _MOST_LINES or len(text) > _MOST_CHARS:
        lines = lines[:_MOST_LINES]
        lines[-1] = wrap(lines[-1], width - 1)[0] + "…"
    return lines + wrap(row.remark, width) if row.remark else lines
