"""A table's vectors have one size, so each model gets a table, and the ledger says which is in use."""

import time
from contextlib import suppress

from more_itertools import chunked

from textmemory.errors import StoreError
from textmemory.records import codec
from textmemory.stores.base import Embed, Model
from textmemory.stores.points.access import lock_for
from textmemory.stores.points.fields import bound, condition, to_point
from textmemory.stores.points.ledger import Ledger, State
from textmemory.stores.points.table import AnyTable, Tables, digest
from textmemory.support.vectors import NO_VECTORS

_FREEZE = 60  # seconds, of which half are room for clocks that differ


class Generations:
    def __init__(self, tables: Tables[AnyTable], name: str, ledger: Ledger) -> None:
        self._table, self._label, self._name, self._ledger = tables.table, tables.label, name, ledger

    def claim(self, model: Model) -> State:
        """As `Store.claim_model`."""
        with lock_for("model", self._label, self._name):
            state = self._ledger.state()
            if state.model is None:
                first = State(self._next_name(state, model), model, retired=self._name)
                self._table(first.table).create(model.dimensions)
                state = self._begin(self._ledger.propose("first", first))
            if state.model and model.name and state.model.gives_way_to(model):
                state = self._ledger.set_state(state._replace(model=model))
            return state

    def settled(self) -> State:
        """The state, after finishing any first claim that is under way."""
        with lock_for("model", self._label, self._name):
            first = self._ledger.recorded("first")
            state = self._ledger.state()
            return self._begin(first) if first and state.model is None else state

    def _begin(self, first: State) -> State:
        """Move the records that came before any vector. Several processes may do this at once."""
        source, target = self._table(self._name), self._table(first.table)
        for collection in self._ledger.everywhere("version"):
            for ids in chunked(source.ids(condition(collection)), 256):
                rows = source.fetch(ids)
                if (state := self._ledger.state()).model:
                    return state
                target.put([to_point(collection, codec.decode(row.body), NO_VECTORS) for row in rows])
        if (state := self._ledger.state()).model:
            return state
        self.retire(self._ledger.set_state(first))
        return first

    def reembed(self, model: Model, embed: Embed) -> None:
        state = self.settled()
        self.retire(state)
        staged = self._next_name(state, model)  # the same again after an interruption, so that its work is kept
        self._table(staged).create(model.dimensions)
        abandoned, state = state.staged, self._ledger.set_state(state._replace(staged=staged, frozen_until=0))
        if abandoned and abandoned != staged:
            self._table(abandoned).drop()
        copied: dict[str, str] = {}
        while True:
            self._catch_up(state, staged, embed, copied)
            self._catch_up(state, staged, embed, copied)  # what came meanwhile, so that little is left for the freeze
            if self._switch(state, State(staged, model, retired=state.table), embed, copied):
                return

    def _switch(self, state: State, new: State, embed: Embed, copied: dict[str, str]) -> bool:
        self._check_not_taken_over(state)
        frozen = state._replace(frozen_until=time.time() + _FREEZE)
        try:
            self._ledger.set_state(frozen)
            self._catch_up(state, new.table, embed, copied)
            self._check_not_taken_over(state)
            if time.time() > frozen.frozen_until - _FREEZE / 2:
                return False
            self._ledger.set_state(new)
        finally:
            with suppress(StoreError):
                if self._ledger.state() == frozen:
                    self._ledger.set_state(state)
        self.retire(new)
        return True

    def _catch_up(self, state: State, staged: str, embed: Embed, copied: dict[str, str]) -> None:
        """Bring over each collection whose version is not the one that was `copied`."""
        source, target = self._table(state.table), self._table(staged)
        versions = self._ledger.everywhere("version")
        for collection in sorted(versions.keys() | copied.keys()):
            version = versions.get(collection, "")
            if version and copied.get(collection) == version:
                continue
            ids = source.ids(condition(collection))
            for batch in chunked(ids, 256):
                done = {row.body for row in target.fetch(batch)}
                if records := [codec.decode(row.body) for row in source.fetch(batch) if row.body not in done]:
                    entries = zip(records, embed(records), strict=True)
                    self._check_not_taken_over(state)
                    target.put([to_point(collection, *entry) for entry in entries])
            target.delete(set(target.ids(condition(collection))).difference(ids))
            copied[collection] = version

    def _check_not_taken_over(self, state: State) -> None:
        now = self._ledger.state()
        if (now.table, now.staged) != (state.table, state.staged):
            raise StoreError("Another reembed of this store has taken over from this one.")

    def retire(self, state: State) -> None:
        """Remove the records of the generation before this one."""
        if state.retired == self._name:
            home = self._table(self._name)
            home.delete(home.ids(bound("sequence", "gte", 0)))  # notes have no sequence
        elif state.retired:
            self._table(state.retired).drop()

    def _next_name(self, state: State, model: Model) -> str:
        return f"{self._name}-{digest(state.table, model.name, model.dimensions, model.probe)[:12]}"
