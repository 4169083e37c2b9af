"""One request: what it asks for, and the ways to answer it."""

from functools import cache
from typing import Any
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from textmemory import Record, TextMemory
from textmemory.errors import InvalidInputError, NotFoundError
from textmemory.records.bookkeeping import state_of
from textmemory.records.origins import Can, can

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; "
    "base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Visit:
    """`person` is the collection that was asked for, if any. With `is_personal`, the visitor can name no other."""

    def __init__(self, request: Request, memory: TextMemory, *, is_personal: bool, read_only: bool) -> None:
        self.memory, self.is_personal, self.read_only = memory, is_personal, read_only
        self.person: TextMemory | None = None
        self.fields = dict(request.query_params)
        self.root = quote(request.scope.get("root_path", "").rstrip("/"))

    def text(self, name: str) -> str:
        return self.fields.get(name, "").replace("\r\n", "\n").strip()

    def number(self, name: str) -> int | None:
        if (text := self.text(name)) and not (text.isdecimal() and len(text) < 16):
            raise InvalidInputError(f"“{name}” must be a whole number of up to 15 digits.")
        return int(text) if text else None

    def record(self) -> Record:
        if (record := self.memory.get(self.fields.get("id", ""))) is None:
            raise NotFoundError
        return record

    def link(self, page: str = "", **fields: object) -> str:
        """Names and ids go in the query, where a slash or a dot means nothing."""
        fields = {"c": self.person.name if self.person and not self.is_personal else None, **fields}
        query = urlencode({name: value for name, value in fields.items() if value is not None})
        return f"{self.root}/{page}{'?' if query else ''}{query}"

    def render(self, template: str, *, status: int = 200, **values: Any) -> Response:
        page = _templates().get_template(f"{template}.html")
        return HTMLResponse(page.render(values, visit=self, link=self.link, status=status), status, HEADERS)

    def redirect(self, page: str = "", **fields: object) -> Response:
        return RedirectResponse(self.link(page, **fields), 303, HEADERS)


def is_editable(record: Record) -> bool:
    """Messages stay as they were said, and documents belong to the program that stored them."""
    return can(record, Can.STAND) and not state_of(record)


@cache
def _templates() -> Environment:
    templates = Environment(loader=PackageLoader("textmemory.web"), autoescape=True, trim_blocks=True)
    templates.tests["editable"] = is_editable
    templates.filters |= {
        "state": state_of,
        "cut": lambda text, size: text.strip() if len(text) <= size else f"{text[:size].strip()}…",
        "day": lambda time: f"{time.day} {time:%b %Y}",
        "counted": lambda count, noun: f"{count:,} {noun}{'s' * (count != 1)}",
    }
    return templates
