"""Storing and changing records exactly as the caller gives them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, tzinfo
from typing import Any, NamedTuple
from zlib import crc32
from zoneinfo import ZoneInfo

import numpy as np

from textmemory.embedding.checked import supplied
from textmemory.embedding.records import Progress, embed_records, texts_of
from textmemory.errors import InvalidInputError, NotFoundError
from textmemory.read.agenda import dated
from textmemory.records import Draft, Record, new_id
from textmemory.records.bookkeeping import FORMERLY, RESERVED, bookkeeping, changed, unhidden
from textmemory.records.origins import Can, can, origins_that
from textmemory.records.tags import with_tags
from textmemory.scope import Scope, now
from textmemory.stores.base import Model
from textmemory.stores.collection import Records
from textmemory.support import checks
from textmemory.support.display import RecordList
from textmemory.support.vectors import Vectors
from textmemory.write.commit import writing
from textmemory.write.fields import EDITABLE, checked_fields, said_at, screened

_NOTE_KEYS = frozenset({"id", "vector", *EDITABLE})
_DRAFT_CHECKS = {
    **{name: check for name, check in EDITABLE.items() if name != "text"},
    "extra": checks.metadata,
    "embedded": lambda texts, what: [checks.string(text, "An embedded text") for text in checks.many(texts, what)],
}
_DRAFT_FIELDS = [(name, getattr(Draft(text=""), name), check) for name, check in _DRAFT_CHECKS.items()]
_VECTOR_PAGE = 512


class Prepared(NamedTuple):
    """Drafts that have been checked and embedded."""

    records: list[Record]
    matrices: list[Vectors]
    model: Model | None
    given_ids: list[str]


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


def screen(scope: Scope, draft: Draft) -> Draft:
    """The draft as `before_store` leaves it."""
    note = _record(draft, now(), scope.options.context.timezone)
    if not (kept := screened(scope, [note], [])):
        raise InvalidInputError("Nothing was stored: the application's before_store refused this text.")
    return replace(draft, **{name: new for name in EDITABLE if (new := getattr(kept[0], name)) != getattr(note, name)})


def put(
    scope: Scope, drafts: Sequence[Draft], erase: Sequence[str] = (), progress: Progress | None = None
) -> list[Record]:
    """Store the drafts and erase the ids, all or nothing."""
    return store(scope, prepare(scope, drafts, progress), erase)


def prepare(scope: Scope, drafts: Sequence[Draft], progress: Progress | None) -> Prepared:
    time = now()
    records: list[Record] = RecordList()
    for index, draft in enumerate(drafts):
        try:
            records.append(_record(draft, time, scope.options.context.timezone))
        except InvalidInputError as error:
            raise InvalidInputError(f"Item {index}: {error}" if len(drafts) > 1 else str(error)) from None
    model, matrices = _vectors(scope, records, [draft.vector for draft in drafts], progress)
    return Prepared(records, matrices, model, [draft.id for draft in drafts if draft.id is not None])


def store(scope: Scope, prepared: Prepared, erase: Sequence[str] = ()) -> list[Record]:
    with writing(scope, prepared.model, adds=True) as lineage:
        records = lineage.records
        lineage.erase(records.get(set(erase).difference(prepared.given_ids)).values())
        stored = records.get(prepared.given_ids)
        for record, matrix in zip(prepared.records, prepared.matrices, strict=True):
            old = stored.get(record.id)
            if old and can(record, Can.BE_A_CHUNK) and can(old, Can.GUARD_ITS_ID) and old.origin != record.origin:
                raise InvalidInputError(f"The id {checks.brief(old.id)} belongs to a stored {old.origin}. Use another.")
            if old:
                lineage.release(old)
            # No one else has seen this record yet, and copying it would slow a bulk load by a third.
            record.__dict__.update(
                sequence=old.sequence if old else records.take_sequence(), created_at=(old or record).created_at
            )
            lineage.put(record, matrix, old=old)
            stored[record.id] = record
    if erase:
        scope.store.scrub()
    return prepared.records


def update(scope: Scope, id: str, changes: Mapping[str, Any], vector: Any) -> Record:
    fields = checked_fields(changes)
    if "at" in fields:
        fields |= said_at(checks.local_moment(changes["at"], "at", scope.options.context.timezone))
    old = existing(scope.records, id)
    model: Model | None = None
    matrices: list[Vectors] = []
    if "text" in fields:
        fields["embedded"] = None
    if vector is not None or "text" in fields:
        model, matrices = _vectors(scope, [old.model_copy(update=fields)], [vector], None)
    with writing(scope, model) as lineage:
        old = existing(lineage.records, id)
        if old.hidden_at and "expires_at" in fields:
            raise InvalidInputError(f"{checks.brief(id)} is hidden. Restore it before you change when it expires.")
        reworded = fields.get("text", old.text) != old.text
        if reworded:
            lineage.release(old, becomes=changed(old, text=fields["text"]))
        old, vectors = lineage.records.entries([id])[id]
        record, vectors = changed(old, **fields, updated_at=now()), matrices[0] if matrices else vectors
        if record.origin == "fact":
            pinned = record.importance == "high" if "importance" in fields else bookkeeping(record).pinned
            record = changed(record, edited=True, pinned=pinned)
        if reworded or "at" in fields:
            record = dated(changed(record, happens_at=None, happens_until=None), scope.options.context.timezone)
        if reworded and old.origin == "fact":
            return lineage.correct(old, record, vectors)
        if reworded and old.origin == "turn":
            record = with_tags(
                changed(record, corrected=True, extra={FORMERLY: crc32(old.text.encode())} | old.extra), None
            )
        lineage.put(record, vectors, old=old)
    return record


def restore(scope: Scope, id: str) -> list[Record]:
    with writing(scope) as lineage:
        if (record := existing(lineage.records, id)).hidden_at:
            record = changed(unhidden(record), edited=record.origin == "fact")
            lineage.records.put(record, lineage.records.entries([id])[id].vectors)
            return [record]
        if not (restored := lineage.restore(record)):
            raise InvalidInputError(f"{checks.brief(id)} is current and replaced nothing, so nothing was undone.")
    return restored


def existing(records: Records, id: str) -> Record:
    record = records.one(checks.name(id, "id"))
    if record is None:
        raise NotFoundError(f"No record has the id {checks.brief(id)} in the collection {records.name!r}.")
    return record


def _record(draft: Draft, time: datetime, zone: tzinfo | None) -> Record:
    if not isinstance(draft, Draft):
        raise InvalidInputError(f"put takes Draft objects, not {type(draft).__name__}.")
    origin = "note" if draft.origin == "note" else checks.choice(draft.origin, "origin", origins_that(Can.BE_PUT))
    fields: dict[str, Any] = {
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
    if zone or draft.at is not None:
        fields |= said_at(local := checks.local_moment(draft.at or time, "at", zone))
        zone = local.tzinfo if isinstance(local.tzinfo, ZoneInfo) else zone
    if "embedded" in fields and origin == "note":
        raise InvalidInputError("A note is embedded by its text. Only a document or an item takes `embedded`.")
    if origin == "note" and any(key.startswith(RESERVED) for key in fields.get("extra", ())):
        raise InvalidInputError(f"The keys of a note's extra that start with {RESERVED!r} are reserved. Use others.")
    return dated(Record.model_validate(fields), zone)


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
