"""Markdown: a note for each paragraph, list item, table row or block of code."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from typing import Any

import yaml
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from textmemory.errors import InvalidInputError
from textmemory.support import checks
from textmemory.transfer.importers.dates import AmbiguousDateError, Dates
from textmemory.transfer.importers.input_file import InputFile, blaming, check_size
from textmemory.transfer.importers.json_values import first_of
from textmemory.transfer.importers.plan import Plan

_MOST_BYTES = 16 << 20
_DEEPEST = 100  # the parser drops what is nested further
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n((?:.*\n)*?)(?:---|\.\.\.)[ \t]*(?:\n|\Z)")
_KEY = re.compile(r"""^["']?\w[\w -]*["']?:(?:\s|$)""", re.MULTILINE)
_VALUE = re.compile(r"^( *(?:\w[\w -]*:|-) +)(\S.*)", re.MULTILINE)
_NOT_YAML = (yaml.YAMLError, ValueError, RecursionError)


def read(source: InputFile, plan: Plan) -> None:
    check_size(source.path.name, source.size, _MOST_BYTES)
    text = source.text
    with blaming("Its front matter"):
        shared, text = _front_matter(text)
        at = _date(first_of(shared, ("at", "date", "created", "created_at")), source.date_order, plan)
    parser = MarkdownIt("commonmark", {"maxNesting": _DEEPEST}).enable("table").disable(["inline", "reference"])
    tokens = parser.parse(text)
    if any(token.level >= _DEEPEST - 2 for token in tokens):
        raise InvalidInputError("Its lists or quotations are nested too deeply.")
    headings: dict[int, str] = {}
    blocks = SyntaxTreeNode(tokens).children
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        if block.type == "heading":
            level = int(block.tag[1])
            headings = {**{above: title for above, title in headings.items() if above < level}, level: _words(block)}
            if following is None or (following.type == "heading" and following.tag <= block.tag):
                plan.skip("a heading with nothing under it", headings[level])
            continue
        titles = list(headings.values())
        metadata = {**shared, "heading": titles[-1], "headings": titles} if titles else shared
        for node, note, above in _notes(block, None):
            with blaming(f"Line {(node.map or [0])[0] + 1}"):
                if node.type == "html_block" and note.startswith("<!--") and note.find("-->") == len(note) - 3:
                    plan.skip("a comment", note)
                elif note.strip():
                    plan.add_note({"text": note, "description": above, "metadata": metadata, "at": at})


def _front_matter(text: str) -> tuple[dict[str, Any], str]:
    """Its keys, and the text with blank lines in its place. Prose between two rules is not front matter."""
    found = _FRONT_MATTER.match(text)
    if not found or not _KEY.search(found[1]):
        return {}, text
    try:
        keys = _loaded(found[1])
    except _NOT_YAML as error:
        raise InvalidInputError(f"It is not valid YAML: {' '.join(str(error).split())[:200]}") from None
    if not isinstance(keys, dict):
        return {}, text
    metadata = checks.metadata({str(key): value for key, value in keys.items()}, "metadata")
    return metadata, "\n" * found[0].count("\n") + text[found.end() :]


def _loaded(front_matter: str) -> object:
    with suppress(*_NOT_YAML):
        return yaml.safe_load(front_matter)
    return yaml.safe_load(_VALUE.sub(_quoted_if_needed, front_matter))


def _quoted_if_needed(line: re.Match[str]) -> str:
    """People leave the quotes off values such as `Notes: week 3` and `{{date}}`. An open list may end later."""
    with suppress(*_NOT_YAML):
        yaml.safe_load(line[0])
        return line[0]
    is_open = line[2].count("[") > line[2].count("]")
    return line[0] if is_open else line[1] + json.dumps(line[2].rstrip(), ensure_ascii=False)


def _date(written: object, order: str | None, plan: Plan) -> date | None:
    try:
        return written if isinstance(written, date) else Dates([written], order).read(written, "The date")
    except AmbiguousDateError:
        raise
    except InvalidInputError:
        plan.skip("the front matter's date is not a date, and is kept only as metadata", str(written))
        return None


def _notes(node: SyntaxTreeNode, above: str | None) -> Iterator[tuple[SyntaxTreeNode, str, str | None]]:
    """Each note, with the list item that it stands under."""
    if node.type in ("paragraph", "heading"):
        yield node, _words(node), above
    elif node.type == "table":
        header, *rows = (row for part in node.children for row in part.children)
        for row in rows:
            cells = ((_words(name), _words(cell)) for name, cell in zip(header.children, row.children, strict=False))
            yield row, "; ".join(f"{name}: {cell}" if name else cell for name, cell in cells if cell), above
    elif node.children:
        for index, child in enumerate(node.children):
            is_under = node.type == "list_item" and index and node.children[0].type == "paragraph"
            yield from _notes(child, _words(node.children[0]) if is_under else above)
    elif node.token:
        yield node, node.content.strip("\n"), above


def _words(node: SyntaxTreeNode) -> str:
    return " ".join(line.strip() for line in node.children[0].content.split("\n"))
