"""The knowledge graph of the reference MCP memory server: its file, or what its `read_graph` tool returns."""

from collections.abc import Iterator
from typing import Any

from textmemory.errors import InvalidInputError
from textmemory.transfer.importers.input_file import InputFile, blaming
from textmemory.transfer.importers.json_values import described, values
from textmemory.transfer.importers.plan import Plan


def matches(value: dict[str, Any]) -> bool:
    return bool(value.keys() & {"entityType", "relationType"}) or value.keys() == {"entities", "relations"}


def read(source: InputFile, plan: Plan) -> None:
    for line, value in values(source.text):
        with blaming(line):
            for text, metadata in _notes(value):
                plan.add_note({"text": text, "metadata": metadata})


def _notes(value: object) -> Iterator[tuple[str, dict[str, str]]]:
    match value:
        case {"entities": list(entities), "relations": list(relations)}:
            yield from _notes(entities + relations)
        case list(items):
            yield from (note for item in items for note in _notes(item))
        case {"name": str(name), "entityType": str(kind), "observations": list(seen)} if {*map(type, seen)} <= {str}:
            yield from ((f"{name}: {each}", {"entity": name, "entity_type": kind}) for each in seen or [kind])
        case {"from": str(name), "relationType": str(relation), "to": str(other)}:
            yield f"{name} {relation.replace('_', ' ')} {other}", {"entity": name, "relation": relation, "to": other}
        case _:
            raise InvalidInputError(
                f"It must be an entity with its observations, or a relation, not {described(value)}."
            )
