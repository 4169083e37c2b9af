"""What a reader found, checked and ready, and the writing of it."""

import hashlib
import json
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from typing import IO, Any, NamedTuple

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


@dataclass
class Plan:
    format: str
    progress: Progress
    spool: IO[bytes]
    """Where the conversations wait, so that a large export need not fit in RAM."""
    drafts: dict[str | None, dict[str, Draft]] = field(default_factory=lambda: defaultdict(dict))
    """Notes and documents: by the user whose they are, if the file says, and then by id."""
    messages: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    first_damage: str | None = None
    users: set[str] = field(default_factory=set)
    derived: set[str] = field(default_factory=set)
    _repeats: Counter[str] = field(default_factory=Counter)
    _places: list[tuple[float, int]] = field(default_factory=list)
    """When each conversation starts, and where in the spool it is."""

    def skip(self, reason: str, text: str, id: str | None = None) -> None:
        self.skipped.append(Skipped(reason, text, id))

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
            self.skip(f"a damaged chat: {error}", "")

    def add_note(self, fields: Mapping[str, Any], *, id: str | None = None, user: str | None = None) -> None:
        note = checked_fields({name: value for name, value in fields.items() if value not in (None, {})})
        id = self.derive_id(user, _in_order(note)) if id is None else checks.name(id, "id")
        draft, owned = Draft(id=id, **note), self.drafts[user]
        if id not in owned:
            owned[id] = draft
            check_count(len(owned), "records")
        elif owned[id] == draft:
            self.skip("repeated in the file", draft.text, id)
        else:
            raise InvalidInputError(f"The id {checks.brief(id)} came earlier, with other content. Give each its own.")

    def add_conversation(self, session: str, metadata: dict[str, Any], messages: list[dict[str, Any]]) -> None:
        start = checks.optional(checks.moment, messages[0]["at"], "The time")
        self._places.append((start.timestamp() if start else math.inf, self.spool.tell()))
        self.spool.write(json.dumps([session, metadata, messages], default=str).encode() + b"\n")
        self.messages += len(messages)
        self.progress(0, self.messages)

    def conversations(self) -> Iterator[tuple[str, dict[str, Any], list[dict[str, Any]]]]:
        """Oldest first, in parts that are small enough for one transaction."""
        for _, place in sorted(self._places):
            self.spool.seek(place)
            session, metadata, messages = json.loads(self.spool.readline())
            for start in range(0, len(messages), _TURNS_AT_ONCE):
                yield session, metadata, messages[start : start + _TURNS_AT_ONCE]


class Target(NamedTuple):
    scope: Scope
    is_root: bool
    observe: Callable[..., Observation]


def write(target: Target, plan: Plan, encoding: str | None) -> Imported:
    """Store the notes and documents, all or nothing, and then observe the conversations."""
    written, failed, prepared = Counter[tuple[str, str]](), list[Failure](), []
    done, overwritten, total = 0, 0, plan.messages + sum(map(len, plan.drafts.values()))

    def report(more: int = 0, _: int = 0) -> None:
        plan.progress(done + more, total)

    for name, drafts in _by_collection(target.scope.collection, plan).items():
        scope = target.scope.of(name)
        stored = scope.records.get(drafts).keys()
        known = stored & plan.derived
        overwritten += len(stored - known)
        plan.skipped += [Skipped("already imported", draft.text, id) for id, draft in drafts.items() if id in known]
        new = [draft for id, draft in drafts.items() if id not in known]
        prepared.append((scope, notes.prepare(scope, new, report)))  # embedded before any lock is taken
        written.update((name, draft.origin) for draft in new)
        done += len(drafts)
        report()
    with target.scope.store.atomic() if len(prepared) > 1 else nullcontext():
        for scope, ready in prepared:
            if ready.records:
                notes.store(scope, ready)

    for session, metadata, messages in plan.conversations():
        outcome = target.observe(messages, session=session, metadata=metadata).result()
        plan.skipped += [replace(each, text=each.text[:200]) for each in outcome.skipped]
        failed += outcome.failed
        written.update((target.scope.collection, record.origin) for record in (*outcome.turns, *outcome.added))
        done += len(messages)
        report()
    return imported(
        plan.format,
        written,
        skipped=tuple(plan.skipped),
        overwritten=overwritten,
        failed=tuple(failed),
        encoding=encoding,
    )


def imported(format: str, written: Counter[tuple[str, str]], **more: Any) -> Imported:
    """The result for these numbers of records, which are by collection and origin."""
    counts = Counter(origin for _, origin in written.elements())
    collections = sorted({name for name, _ in written})
    return Imported(format=format, counts=dict(counts), collections=tuple(collections), **more)


def _in_order(fields: Mapping[str, Any]) -> list[tuple[str, Any]]:
    return [(key, sorted(value.items()) if isinstance(value, dict) else value) for key, value in sorted(fields.items())]


def _by_collection(default: str, plan: Plan) -> dict[str, dict[str, Draft]]:
    """A user's notes go to the collection of that name, and to no other."""
    collections: dict[str, dict[str, Draft]] = {}
    for user, owned in plan.drafts.items():
        if user not in (None, default) and default != "default":
            raise InvalidInputError(
                f"Nothing was imported: the file has memories of the user {checks.brief(user)}, and this is the "
                f"collection {checks.brief(default)}. Name no collection, and each user gets their own."
            )
        collections.setdefault(user or default, {}).update(owned)
    return collections
