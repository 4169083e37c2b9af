"""What a reader found, checked and ready, and the writing of it."""

import hashlib
import json
import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from tempfile import SpooledTemporaryFile
from typing import Any, NamedTuple

from textmemory.embedding.records import Progress
from textmemory.errors import InvalidInputError
from textmemory.language.claims import Skipped
from textmemory.records import Draft
from textmemory.scope import Scope
from textmemory.support import checks
from textmemory.transfer.importers.input_file import check_count
from textmemory.write import notes
from textmemory.write.fields import checked_fields
from textmemory.write.outcome import Failure, Observation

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


class Conversation(NamedTuple):
    session: str
    metadata: dict[str, Any]
    messages: list[dict[str, Any]]


class Conversations:
    """Holds conversations in a private temporary file once they are many, and gives them back oldest first."""

    def __init__(self, on_add: Callable[[int], object]) -> None:
        self._file = SpooledTemporaryFile(8 << 20)  # noqa: SIM115 - see `close`
        self._places: list[tuple[float, int]] = []
        self._on_add = on_add
        self.messages = 0

    def add(self, conversation: Conversation) -> None:
        start = checks.optional(checks.moment, conversation.messages[0]["at"], "The time")
        self._places.append((start.timestamp() if start else math.inf, self._file.tell()))
        self._file.write(json.dumps(conversation, default=str).encode() + b"\n")
        self.messages += len(conversation.messages)
        self._on_add(self.messages)

    def __iter__(self) -> Iterator[Conversation]:
        for _, place in sorted(self._places):
            self._file.seek(place)
            yield Conversation(*json.loads(self._file.readline()))

    def close(self) -> None:
        self._file.close()


@dataclass
class Plan:
    format: str
    conversations: Conversations
    notes: dict[str | None, dict[str, dict[str, Any]]] = field(default_factory=dict)
    """`remember`'s arguments, by the user whose they are, if the file says, and then by id."""
    documents: list[Draft] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    first_damage: str | None = None
    users: set[str] = field(default_factory=set)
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

    @contextmanager
    def skipping_damage(self) -> Iterator[None]:
        try:
            yield
        except InvalidInputError as error:
            check_count(len(self.derived), "records")  # that is no fault of one chat
            self.first_damage = self.first_damage or str(error)
            self.skipped.append(Skipped(f"a damaged chat: {error}", ""))

    def add_note(self, fields: Mapping[str, Any], *, id: str | None = None, user: str | None = None) -> None:
        note = checked_fields({name: value for name, value in fields.items() if value not in (None, {})})
        id = self.derive_id(user, _in_order(note)) if id is None else checks.name(id, "id")
        owned = self.notes.setdefault(user, {})
        if id not in owned:
            owned[id] = note
            check_count(len(owned), "records")
        elif owned[id] == note:
            self.skipped.append(Skipped("repeated in the file", note["text"], id))
        else:
            raise InvalidInputError(f"The id {checks.brief(id)} came earlier, with other content. Give each its own.")


class Target(NamedTuple):
    scope: Scope
    is_root: bool
    observe: Callable[..., Observation]


def write(target: Target, plan: Plan, *, encoding: str | None, progress: Progress | None) -> Imported:
    scope, writer = target.scope, _Writer(plan, progress or (lambda done, total: None))
    batches = [
        (scope.of(name), notes.as_drafts({**note, "id": id} for id, note in owned.items()))
        for name, owned in _by_collection(scope.collection, plan).items()
    ]
    batches += [(scope, plan.documents)] if plan.documents else []
    prepared = [(each, writer.prepare(each, drafts)) for each, drafts in batches]
    with scope.store.atomic() if len(prepared) > 1 else nullcontext():
        for each, ready in prepared:
            if ready.records:
                notes.store(each, ready)
    for conversation in plan.conversations:
        writer.observe(target, conversation)
    return Imported(
        format=plan.format,
        counts=dict(writer.counts),
        collections=tuple(sorted(writer.collections)),
        skipped=tuple(writer.skipped),
        overwritten=writer.overwritten,
        failed=tuple(writer.failed),
        encoding=encoding,
    )


def _in_order(fields: Mapping[str, Any]) -> list[tuple[str, Any]]:
    return [(key, sorted(value.items()) if isinstance(value, dict) else value) for key, value in sorted(fields.items())]


def _by_collection(default: str, plan: Plan) -> dict[str, dict[str, dict[str, Any]]]:
    """A user's notes go to the collection of that name, and to no other."""
    collections: dict[str, dict[str, dict[str, Any]]] = {}
    for user, owned in plan.notes.items():
        if user not in (None, default) and default != "default":
            raise InvalidInputError(
                f"Nothing was imported: the file has memories of the user {checks.brief(user)}, and this is the "
                f"collection {checks.brief(default)}. Name no collection, and each user gets their own."
            )
        collections.setdefault(user or default, {}).update(owned)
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
        total = sum(map(len, (*plan.notes.values(), plan.documents))) + plan.conversations.messages
        self._report: Callable[[int], object] = lambda more: progress(self._done + more, total)

    def prepare(self, scope: Scope, drafts: list[Draft]) -> notes.Prepared:
        """Embed those that were not imported before. No lock is held meanwhile."""
        stored = scope.records.get([draft.id for draft in drafts if draft.id]).keys()
        known = stored & self._derived
        self.skipped += [Skipped("already imported", draft.text, draft.id) for draft in drafts if draft.id in known]
        self.overwritten += len(stored - known)
        new = [draft for draft in drafts if draft.id not in known]
        prepared = notes.prepare(scope, new, lambda done, _: self._report(done))
        self._finish(scope, len(drafts), **Counter(str(draft.origin) for draft in new))
        return prepared

    def observe(self, target: Target, conversation: Conversation) -> None:
        for start in range(0, len(conversation.messages), _TURNS_AT_ONCE):
            messages = conversation.messages[start : start + _TURNS_AT_ONCE]
            outcome = target.observe(messages, session=conversation.session, metadata=conversation.metadata).result()
            self.skipped += [replace(each, text=each.text[:200]) for each in outcome.skipped]
            self.failed += outcome.failed
            self._finish(target.scope, len(messages), turn=len(outcome.turns), fact=len(outcome.added))

    def _finish(self, scope: Scope, handled: int, **written: int) -> None:
        self.counts += Counter(written)
        if any(written.values()):
            self.collections.add(scope.collection)
        self._done += handled
        self._report(0)
