"""Storing and changing records exactly as the caller gives them."""

import os
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Any, get_args

import numpy as np

from textmemory.embedding.checked import supplied
from textmemory.embedding.records import Progress, embed_records, texts_of
from textmemory.errors import InvalidInputError, NotFoundError
from textmemory.records import Draft, Importance, Kind, Record
from textmemory.scope import Scope, now
from textmemory.stores.base import Model
from textmemory.support import checks
from textmemory.support.display import RecordList
from textmemory.support.vectors import Vectors
from textmemory.write.evict import bounded_change
from textmemory.write.forget import erase_derived
from textmemory.write.versions import topics_of

_FIELD_CHECKS: dict[str, Any] = {
    "metadata": checks.metadata,
    "description": partial(checks.optional, checks.string),
    "kind": partial(checks.choice, allowed=get_args(Kind)),
    "importance": partial(checks.choice, allowed=get_args(Importance)),
    "category": partial(checks.optional, checks.name),
    "expires_at": partial(checks.optional, checks.moment),
}
_NOTE_KEYS = frozenset({"text", "id", "at", "vector", *_FIELD_CHECKS})
EDITABLE = {"text": checks.text, "at": checks.moment, **_FIELD_CHECKS}
_DRAFT_CHECKS = {
    **_FIELD_CHECKS,
    "at": checks.moment,
    "extra": checks.metadata,
    "embedded": lambda texts, what: [checks.string(text, "An embedded text") for text in checks.many(texts, what)],
}
_DRAFT_FIELDS = [(name, getattr(Draft(text=""), name), check) for name, check in _DRAFT_CHECKS.items()]
_VECTOR_PAGE = 512


def new_id() -> str:
    return os.urandom(16).hex()


def checked_fields(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: EDITABLE[name](value, name) for name, value in fields.items()}


def as_drafts(items: Iterable[str | Mapping[str, Any]]) -> list[Draft]:
    drafts = []
    for index, item in enumerate(checks.many(items, "items")):
        fields = {"text": item} if isinstance(item, str) else item
        if not isinstance(fields, (dict, Mapping)) or "text" not in fields:
            raise InvalidInputError(f"Item {index} must be a string or a dict with 'text', not {checks.brief(item)}.")
        if unknown := fields.keys() - _NOTE_KEYS:
            raise InvalidInputError(
                f"Item {index} has the unknown key {checks.brief(unknown.pop())}. Put your own keys in 'metadata'."
            )
        drafts.append(Draft(**fields))
    return drafts


def put(
    scope: Scope, drafts: Sequence[Draft], erase: Sequence[str] = (), progress: Progress | None = None
) -> list[Record]:
    """Store the drafts and erase the ids, all or nothing."""
    time = now()
    records: list[Record] = RecordList()
    for index, draft in enumerate(drafts):
        try:
            records.append(_record(draft, time))
        except InvalidInputError as error:
            raise InvalidInputError(f"Item {index}: {error}" if len(drafts) > 1 else str(error)) from None
    model, matrices = _vectors(scope, records, [draft.vector for draft in drafts], progress)

    with bounded_change(scope, model) as change:
        change.erase(erase)
        stored = scope.store.get(scope.collection, [draft.id for draft in drafts if draft.id is not None])
        for record, matrix in zip(records, matrices, strict=True):
            old = stored.setdefault(record.id, record)
            if record.origin != "note" and old.origin != record.origin and old.origin in ("turn", "item"):
                raise InvalidInputError(f"The id {checks.brief(old.id)} belongs to a stored {old.origin}. Use another.")
            # No one else has seen this record yet, and copying it would slow a bulk load by a third.
            record.__dict__.update(
                sequence=change.take_sequence() if old is record else old.sequence, created_at=old.created_at
            )
            change.put(record, matrix)
    if erase:
        scope.store.scrub()
    return records


def update(scope: Scope, id: str, changes: Mapping[str, Any], vector: Any) -> Record:
    fields = checked_fields(changes)
    old = existing(scope, id)
    model: Model | None = None
    matrices: list[Vectors] = []
    if "text" in fields:
        fields["embedded"] = None
    if vector is not None or "text" in fields:
        model, matrices = _vectors(scope, [old.model_copy(update=fields)], [vector], None)
    with scope.change(model) as change:
        old = existing(scope, id)
        record = old.model_copy(update={**fields, "updated_at": now()})
        if record.text != old.text and old.origin == "turn":
            erase_derived(scope, change, facts_of=[id], summaries_of=[id])
        elif record.text != old.text and old.origin == "fact" and old.replaced_by is None:
            record = record.model_copy(update={"extra": topics_of(record.text)})
            change.marks.update({("outdated", turn): id for turn in old.sources})
        change.put(record, matrices[0] if matrices else scope.store.entries(scope.collection, [id])[id].vectors)
    return record


def existing(scope: Scope, id: str) -> Record:
    record = scope.store.get(scope.collection, [checks.name(id, "id")]).get(id)
    if record is None:
        raise NotFoundError(f"No record has the id {checks.brief(id)} in the collection {scope.collection!r}.")
    return record


def _record(draft: Draft, time: datetime) -> Record:
    if not isinstance(draft, Draft):
        raise InvalidInputError(f"put takes Draft objects, not {type(draft).__name__}.")
    origin = "note" if draft.origin == "note" else checks.choice(draft.origin, "origin", ("note", "document", "item"))
    fields = {
        "id": new_id() if draft.id is None else checks.name(draft.id, "id"),
        "text": (checks.text if origin == "note" else checks.string)(draft.text, "text"),
        "origin": origin,
        "at": time,
        "created_at": time,
        "updated_at": time,
    }
    for name, default, check in _DRAFT_FIELDS:
        if (value := getattr(draft, name)) is not default:
            fields[name] = check(value, name)
    if "embedded" in fields and origin == "note":
        raise InvalidInputError("A note is embedded by its text. Only a document or an item takes `embedded`.")
    return Record.model_validate(fields)


def _vectors(
    scope: Scope, records: Sequence[Record], given: Sequence[Any], progress: Progress | None
) -> tuple[Model | None, list[Vectors]]:
    """Each record's vectors, given or embedded, and the model that they count as."""
    ready = [index for index, vector in enumerate(given) if vector is not None]
    rest = [index for index, vector in enumerate(given) if vector is None]
    matrices: dict[int, Vectors] = {}
    model = None
    for start in range(0, len(ready), _VECTOR_PAGE):
        page = ready[start : start + _VECTOR_PAGE]
        units = supplied([given[index] for index in page], "A vector")
        if model and model.dimensions != units.shape[1]:
            raise InvalidInputError("A vector has another size than the rest.")
        model = scope.embedder.check_supplied(units.shape[1])
        if any(records[page[row]].origin == "note" for row in np.flatnonzero(~units.any(axis=1))):
            raise InvalidInputError("A vector is all zeros, so no search could find it.")
        matrices.update(zip(page, units[:, None], strict=True))
    if any(texts_of(records[index]) for index in rest):
        if model and model.name is None:
            raise InvalidInputError("Some items have a vector and some have none. Pass embedder= to name their model.")
        model = scope.embedder.check_embedder()
    if progress and ready:
        progress(len(ready), len(records))
    report = progress and (lambda done, _: progress(len(ready) + done, len(records)))
    matrices.update(zip(rest, embed_records(scope.embedder, [records[index] for index in rest], report), strict=True))
    return model, [matrices[index] for index in range(len(records))]
