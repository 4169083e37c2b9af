"""Records and hits as HTML tables, for notebooks. All text is escaped."""

from collections.abc import Iterable, Mapping
from html import escape
from typing import Any, TypeVar

T = TypeVar("T")

_MOST_ROWS = 100
_MOST_CHARS = 300


class RecordList(list[T]):
    """A list of records or of hits, which a notebook shows as one table."""

    def _repr_html_(self) -> str | None:
        if not self or not all(hasattr(item, "_cells") for item in self):
            return None
        shown: list[Any] = self[:_MOST_ROWS]
        more = f"<p>and {len(self) - _MOST_ROWS:,} more</p>" if len(self) > _MOST_ROWS else ""
        return html_table(item._cells() for item in shown) + more


def html_table(rows: Iterable[Mapping[str, object]]) -> str:
    """A table with the columns that any row has a value for."""
    listed = list(rows)
    columns = [name for name in listed[0] if any(row.get(name) for row in listed)]
    head = "".join(_cell("th", name) for name in columns)
    body = "".join(f"<tr>{''.join(_cell('td', row.get(name) or '') for name in columns)}</tr>" for row in listed)
    # The classes keep a notebook from reading dollar signs as mathematics.
    return f'<table class="tex2jax_ignore mathjax_ignore"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'


def _cell(tag: str, value: object) -> str:
    text = str(value)
    style = "text-align: left" + "; white-space: nowrap" * (len(text) <= 16)
    return f'<{tag} style="{style}">{escape(text[:_MOST_CHARS])}{"…" * (len(text) > _MOST_CHARS)}</{tag}>'
