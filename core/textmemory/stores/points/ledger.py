"""The store's notes to itself: marks, counters, and which table holds the records."""

import json
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from textmemory.errors import StoreError
from textmemory.filters.tree import EVERYTHING, all_of
from textmemory.stores.base import FORMAT, Model
from textmemory.stores.points.fields import one_of
from textmemory.stores.points.table import Point, Table, digest

_STORE = ""  # no collection has this name


class State(NamedTuple):
    table: str
    """Until there is a model, and so a size of vector, the records are in the ledger's own table."""
    model: Model | None = None
    staged: str | None = None
    """The table that a reembed is filling."""
    retired: str | None = None
    """The table before this one, which a crash may have left behind."""
    frozen_until: float = 0
    """While a reembed switches tables, no write is acknowledged. The time limit is for one that dies."""

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT, **self._asdict(), "model": self.model and self.model.to_json()})

    @staticmethod
    def from_json(text: str) -> "State":
        fields = json.loads(text)
        if (found := fields.pop("format")) > FORMAT:
            raise StoreError(f"This store has the newer format {found}, and {FORMAT} is known. Upgrade textmemory.")
        return State(**{**fields, "model": fields["model"] and Model.from_json(fields["model"])})


class Ledger:
    """A note is a string under a collection, a kind and a key."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def open(self, name: str, label: str, *, create: bool) -> None:
        if self._table.exists():
            is_used = self._table.find(EVERYTHING, 1)  # asked first, as another process may be setting it up
            if text := self.value(_STORE, "state"):
                State.from_json(text)  # which refuses a newer format
                return
            if is_used:
                raise StoreError(f"The collection {name!r} at {label} is not textmemory's. Choose another name.")
        if not create:
            raise StoreError(f"There is no store at {label}.")
        self._table.create(1)
        self.propose("state", State(name))

    def state(self) -> State:
        state = self.recorded("state")
        if state is None:
            raise StoreError("The store has been removed from its engine since it was opened.")
        return state

    def is_older(self) -> bool:
        return bool(json.loads(self.value(_STORE, "state"))["format"] < FORMAT)

    def set_state(self, state: State) -> State:
        self.write(_STORE, {("state", ""): state.to_json()})
        return state

    def recorded(self, kind: str) -> State | None:
        text = self.value(_STORE, kind)
        return State.from_json(text) if text else None

    def propose(self, kind: str, state: State) -> State:
        """Of all who propose a state of one kind, the first wins. Returns the winner's."""
        self._table.add(_point(_STORE, kind, "", state.to_json()))
        return self.recorded(kind) or state

    def value(self, collection: str, kind: str) -> str:
        """The kind's only note, or an empty string."""
        return self.read(collection, kind, [""]).get("", "")

    def read(self, collection: str, kind: str, keys: Iterable[str] | None = None) -> dict[str, str]:
        if keys is None:
            rows = self._table.find(all_of(one_of("tenant", [_tenant(collection)]), one_of("tags", [kind])))
        else:
            rows = self._table.fetch({_id(collection, kind, key) for key in keys})
        return {key: value for _, key, value in sorted(json.loads(row.body) for row in rows)}

    def everywhere(self, kind: str) -> dict[str, str]:
        """The collections that have a note of a kind, each with the value of one."""
        notes = (json.loads(point.body) for point in self._table.find(one_of("tags", [kind])))
        return {collection: value for collection, _, value in notes}

    def write(self, collection: str, notes: Mapping[tuple[str, str], str | None]) -> None:
        """None removes a note."""
        self._table.put([_point(collection, *at, value) for at, value in notes.items() if value is not None])
        self._table.delete([_id(collection, *at) for at, value in notes.items() if value is None])

    def clear(self, collection: str) -> None:
        self._table.delete(self._table.ids(one_of("tenant", [_tenant(collection)])))


def _id(collection: str, kind: str, key: str) -> str:
    return digest("note", collection, kind, key)


def _tenant(collection: str) -> str:
    return digest("notes", collection)


def _point(collection: str, kind: str, key: str, value: str) -> Point:
    body = json.dumps([collection, key, value])
    return Point(_id(collection, kind, key), body, fields={"tenant": _tenant(collection), "tags": [kind]})
