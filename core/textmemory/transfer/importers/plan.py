"""What a reader found, checked and ready, and the writing of it."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from textmemory.embedding.records import Progress
from textmemory.errors import InvalidInputError
from textmemory.language.claims import Skipped
from textmemory.records import Draft
from textmemory.support import checks
from textmemory.transfer.importers.input_file import check_count
from textmemory.write.notes import checked_fields
from textmemory.write.outcome import Failure

if TYPE_CHECKING:
    from textmemory.memory import TextMemory

_TURNS_AT_ONCE = 500


@dataclass(frozen=True, slots=True, kw_only=True)
class Imported:
    """What `import_file` did."""

    format: str
    counts: Mapping[str, int]
    """How many records were written, by origin: "note", "turn", "fact" or "document"."""
    collections: tuple[str, ...]
    """The collections that were written to."""
    skipped: tuple[Skipped, ...] = ()
    """What the file held that was not stored, and why."""
    overwritten: int = 0
    """How many of the records took the place of one with the same id."""
    failed: tuple[Failure, ...] = ()
    """Turns that were stored, but whose facts could not be extracted. Importing again retries them."""
    encoding: str | None = None
    """What a text file was read as."""

    @property
    def total(self) -> int:
        return sum(self.counts.values())


@dataclass(frozen=True, slots=True)
class Conversation:
    session: str
    metadata: dict[str, Any]
    messages: list[dict[str, Any]]


@dataclass
class Plan:
    notes: dict[str | None, dict[str, dict[str, Any]]] = field(default_factory=dict)
    """`remember`'s arguments, by the user whose they are, if the file says, and then by id."""
    documents: list[Draft] = field(default_factory=list)
    conversations: list[Conversation] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    derived: set[str] = field(default_factory=set)
    _repeats: Counter[str] = field(default_factory=Counter)

    def derive_id(self, *content: object) -> str:
        """An id that is the same at every import. Content that the file repeats gets another each time."""
        digest = hashlib.blake2b(ascii(content).encode(), digest_size=16).hexdigest()
        self._repeats[digest] += 1
        id = digest if self._repeats[digest] == 1 else f"{digest}-{self._repeats[digest]}"
        self.derived.add(id)
        check_count(len(self.derived), "records")
        return id

    def add_note(self, fields: Mapping[str, Any], *, id: str | None = None, user: str | None = None) -> None:
        note = checked_fields({name: value for name, value in fields.items() if value not in (None, {})})
        id = self.derive_id(user, _in_order(note)) if id is None else checks.name(id, "id")
        notes = self.notes.setdefault(user, {})
        if id not in notes:
            notes[id] = note
            check_count(len(notes), "records")
        elif notes[id] == note:
            self.skipped.append(Skipped("repeated in the file", note["text"], id))
        else:
            raise InvalidInputError(f"The id {checks.brief(id)} came earlier, with other content. Give each its own.")


def write(memory: TextMemory, plan: Plan, *, format: str, encoding: str | None, progress: Progress | None) -> Imported:
    writer = _Writer(plan, progress or (lambda done, total: None))
    notes = _by_collection(memory, plan)
    # One collection's notes are one transaction anyway, and that one takes the lock only after embedding.
    with memory._scope.store.atomic() if len(notes) > 1 else nullcontext():
        for name, owned in notes.items():
            writer.remember(memory.collection(name), owned)
    if plan.documents:
        writer.put(memory, plan.documents)
    for conversation in plan.conversations:
        writer.observe(memory, conversation)
    return Imported(
        format=format,
        counts=dict(writer.counts),
        collections=tuple(sorted(writer.collections)),
        skipped=tuple(writer.skipped),
        overwritten=writer.overwritten,
        failed=tuple(writer.failed),
        encoding=encoding,
    )


def _in_order(fields: Mapping[str, Any]) -> list[tuple[str, Any]]:
    return [(key, sorted(value.items()) if isinstance(value, dict) else value) for key, value in sorted(fields.items())]


def _by_collection(memory: TextMemory, plan: Plan) -> dict[str, dict[str, dict[str, Any]]]:
    """A user's notes go to the collection of that name, and to no other."""
    collections: dict[str, dict[str, dict[str, Any]]] = {}
    for user, notes in plan.notes.items():
        if user not in (None, memory.name) and memory.name != "default":
            raise InvalidInputError(
                f"Nothing was imported: the file has memories of the user {checks.brief(user)}, and this is the "
                f"collection {checks.brief(memory.name)}. Name no collection, and each user gets their own."
            )
        collections.setdefault(user or memory.name, {}).update(notes)
    return collections


class _Writer:
    """Writes a plan's parts, and keeps the tally."""

    def __init__(self, plan: Plan, progress: Progress) -> None:
        self.counts: Counter[str] = Counter()
        self.collections: set[str] = set()
        self.skipped = list(plan.skipped)
        self.failed: list[Failure] = []
        self.overwritten = 0
        self._derived = plan.derived
        self._done = 0
        parts = (*plan.notes.values(), plan.documents, *(each.messages for each in plan.conversations))
        total = sum(map(len, parts))
        self._report: Callable[[int], object] = lambda more: progress(self._done + more, total)

    def remember(self, memory: TextMemory, notes: Mapping[str, Mapping[str, Any]]) -> None:
        stored = {record.id for record in memory.get_many(list(notes))}
        known = stored & self._derived
        self.skipped += [Skipped("already imported", note["text"], id) for id, note in notes.items() if id in known]
        self.overwritten += len(stored - known)
        if new := [{**note, "id": id} for id, note in notes.items() if id not in known]:
            memory.remember_many(new, progress=lambda done, _: self._report(done))
        self._finish(memory, len(notes), note=len(new))

    def put(self, memory: TextMemory, documents: list[Draft]) -> None:
        self.overwritten += len(memory.get_many(draft.id for draft in documents if draft.id))
        self._finish(memory, len(documents), document=len(memory.put(documents)))

    def observe(self, memory: TextMemory, conversation: Conversation) -> None:
        for start in range(0, len(conversation.messages), _TURNS_AT_ONCE):
            messages = conversation.messages[start : start + _TURNS_AT_ONCE]
            outcome = memory.observe(messages, session=conversation.session, metadata=conversation.metadata).result()
            self.skipped += outcome.skipped
            self.failed += outcome.failed
            self._finish(memory, len(messages), turn=len(outcome.turns), fact=len(outcome.added))

    def _finish(self, memory: TextMemory, handled: int, **written: int) -> None:
        self.counts += Counter(written)
        if any(written.values()):
            self.collections.add(memory.name)
        self._done += handled
        self._report(0)
