"""`TextMemory`, the front. It checks arguments, and leaves the work to `read` and `write`."""

from __future__ import annotations

import builtins
import copy
import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta, tzinfo
from typing import TYPE_CHECKING, Any, Literal, Self

from textmemory.embedding.adapt import EmbedderLike, as_embedder
from textmemory.embedding.checked import CheckedEmbedder
from textmemory.embedding.records import Progress
from textmemory.engine import Engine
from textmemory.errors import InvalidInputError
from textmemory.filters.parse import FilterSpec, parse
from textmemory.filters.tree import all_of, current
from textmemory.language.claims import Extractor
from textmemory.language.tagger import load_models
from textmemory.links import Links
from textmemory.llm.adapt import LLM, LLMLike, as_llm
from textmemory.options import AskLLM, ContextOptions, Eviction, KeptTools, OnForgetRequest, Options, with_llm
from textmemory.read import search
from textmemory.read.agenda import Agenda
from textmemory.read.briefing import Briefing
from textmemory.read.mentions import mentions_of
from textmemory.read.profile import profile, standing as standing_records
from textmemory.read.recall import recall, understand
from textmemory.read.select import brief
from textmemory.read.sessions import Session, sessions
from textmemory.read.stats import Stats, stats
from textmemory.records import Draft, Hit, Importance, Kind, Record
from textmemory.scope import Scope, now
from textmemory.stores.location import Location, open_store
from textmemory.stores.marks import CLOSED
from textmemory.support import checks
from textmemory.support.asynchrony import twin
from textmemory.support.display import RecordList
from textmemory.support.interrupts import interruptible
from textmemory.text.cleaning import spoken
from textmemory.transfer import archive, contents, readable
from textmemory.write import notes
from textmemory.write.consolidate import Consolidation, consolidate
from textmemory.write.forget import forget, retract, would_forget
from textmemory.write.learn import answers_to, derive_again, relearn
from textmemory.write.messages import Message, as_turns, read_history
from textmemory.write.observe import extract_pending, observe
from textmemory.write.outcome import Observation, Outcome
from textmemory.write.redact import redact
from textmemory.write.reembed import reembed
from textmemory.write.summarize import Summary, summarize

if TYPE_CHECKING:
    from textmemory.transfer.importers import Imported

FilePath = str | os.PathLike[str]

_UNCHANGED: Any = object()
_IS_SET = {"$exists": True}
_LAST_DAY = datetime(9999, 12, 30, tzinfo=UTC)
_FOR_EVER = 4e6  # seconds: the longest that every platform can wait


@interruptible
class TextMemory:
    """Long-term memory in a file, a database server or, with no location, in RAM.

    Any thread may call any method. A write is durable when it returns and, except on Qdrant and
    Chroma, one transaction.

    Args:
        location: A file path, a postgresql://, qdrant:// or chroma:// URL, a `QdrantClient`, or a `Store`.
        embedder: The model that makes vectors. By default all-MiniLM-L6-v2, which reads English, or "multilingual".
        llm: A model for extraction, `consolidate` and `summarize`. They also work without one.
        extractor: What finds facts: "auto" for the LLM if there is one, "rules" for the built-in model,
            your own function, or None.
        ask_llm: "likely" spares the LLM the turns in which the built-in model sees nothing.
        standing: The categories of extracted facts that may be in every prompt. By default "name", "health" and
            "instruction".
        on_forget_request: What `observe` does when the user asks in the chat to forget something: "hide" it, so that
            `restore` can bring it back, "erase" it, or "ignore" the request.
        background: Whether `observe` returns before an LLM, or your own extractor, has finished.
        keep_turns: With False, `observe` stores only the facts.
        before_store: Is given new turns, then new facts, and returns those to store, edited if need be.
        dedup_threshold: The cosine from which two facts may be duplicates. 0 keeps all; 1 drops only the same text.
        max_records, max_turns: Limits for each collection, on notes, facts and summaries, and on turns.
        eviction: Which records go first: by lowest "importance", the "oldest", or the "least_recalled" lately.
        on_evict: Is given the records that were evicted.
        reranker: Takes a query and the texts of `recall`'s best hits, and gives each a score to reorder them by.
        cache_mb: How much RAM the search indexes of a SQLite store may take.
        create: With False, a location that holds no store is an error.
        k, max_tokens, header, filter, min_similarity, count_tokens: Defaults for `context`, and for no other method.
        timezone: Where the users are, such as "Europe/Berlin", for times that have no offset of their own.
    """

    def __init__(
        self,
        location: Location = None,
        *,
        embedder: EmbedderLike | None = None,
        llm: LLMLike | None = None,
        extractor: Extractor | Literal["auto", "rules"] | None = "auto",
        ask_llm: AskLLM = "always",
        standing: Iterable[str] | None = None,
        on_forget_request: OnForgetRequest = "hide",
        background: bool = True,
        keep_turns: bool = True,
        before_store: Callable[[builtins.list[Record]], Iterable[Record]] | None = None,
        dedup_threshold: float = 0.85,
        max_records: int | None = None,
        max_turns: int | None = None,
        eviction: Eviction = "importance",
        on_evict: Callable[[builtins.list[Record]], object] | None = None,
        reranker: Callable[[str, builtins.list[str]], Sequence[float]] | None = None,
        cache_mb: int = 1024,
        create: bool = True,
        k: int | None = None,
        max_tokens: int | None = None,
        header: str | None = None,
        filter: FilterSpec | None = None,
        min_similarity: float | None = None,
        count_tokens: Callable[[str], int] | None = None,
        timezone: str | tzinfo | None = None,
    ) -> None:
        defaults = ContextOptions().overridden(
            k=k,
            max_tokens=max_tokens,
            header=header,
            filter=filter,
            min_similarity=min_similarity,
            count_tokens=count_tokens,
            timezone=timezone,
        )
        options = Options.checked(
            context=defaults,
            llm=llm,
            extractor=extractor,
            ask_llm=ask_llm,
            standing=standing,
            on_forget_request=on_forget_request,
            background=background,
            keep_turns=keep_turns,
            before_store=before_store,
            dedup_threshold=dedup_threshold,
            max_records=max_records,
            max_turns=max_turns,
            eviction=eviction,
            on_evict=on_evict,
            reranker=reranker,
        )
        chosen = None if embedder is None else as_embedder(embedder)
        store = open_store(location, cache_bytes=checks.whole(cache_mb, "cache_mb") << 20, create=create)
        self._engine = Engine(store, chosen, options)
        self._name = "default"
        self._is_root = True

    def __repr__(self) -> str:
        return f"TextMemory({self._engine.store!r}, collection={self._name!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def __deepcopy__(self, _: object) -> Self:
        return self  # frameworks copy their components, and a copy must still be the same memory

    @property
    def name(self) -> str:
        """The collection that this object reads and writes."""
        return self._name

    @property
    def durable(self) -> bool:
        """Whether what is stored outlives this process."""
        return self._engine.store.durable

    @property
    def _scope(self) -> Scope:
        return self._engine.scope(self._name)

    def _llm(self, llm: LLMLike | None) -> LLM | None:
        return self._engine.options.llm if llm is None else as_llm(llm)

    def collection(self, name: str) -> Self:
        """A handle with the same methods on another collection of this store. Collections do not nest."""
        handle = copy.copy(self)
        handle._name, handle._is_root = checks.name(name, "A collection's name"), False
        return handle

    def collections(self, *, containing: str = "", after: str = "", limit: int | None = None) -> builtins.list[str]:
        """The sorted names of the store's collections that have records. `containing` ignores the case of A to Z."""
        return self._scope.store.collections(
            containing=checks.string(containing, "containing"),
            after=checks.string(after, "after"),
            limit=checks.optional(checks.whole, limit, "limit"),
        )

    # Writing

    def remember(
        self,
        text: str,
        *,
        id: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        description: str | None = None,
        kind: Kind = "semantic",
        importance: Importance = "medium",
        category: str | None = None,
        at: datetime | str | None = None,
        expires_at: datetime | str | None = None,
        vector: Any = None,
        screen: bool = False,
    ) -> Record:
        """Store a note as given. An existing id is replaced. Only `text` is embedded.

        With `screen`, `before_store` may edit it first, or cancel it, which is an error. Use it for a model's words.
        """
        draft = Draft(
            text=text,
            id=id,
            metadata=metadata,
            description=description,
            kind=kind,
            importance=importance,
            category=category,
            at=at,
            expires_at=expires_at,
            vector=vector,
        )
        return notes.put(self._scope, [notes.screen(self._scope, draft) if screen else draft])[0]

    def remember_many(
        self, items: Iterable[str | Mapping[str, Any]], *, progress: Progress | None = None
    ) -> builtins.list[Record]:
        """Store notes, all or nothing. Each is a string, or a dict of `remember`'s arguments."""
        return notes.put(self._scope, notes.as_drafts(items), (), _progress(progress))

    def put(self, drafts: Iterable[Draft], *, erase: Iterable[str] = ()) -> builtins.list[Record]:
        """For adapters: store documents or items and erase some ids, in one transaction that follows no links."""
        return notes.put(self._scope, checks.many(drafts, "drafts"), _ids(erase))

    def observe(
        self,
        messages: Iterable[Message],
        *,
        session: str | None = None,
        at: datetime | str | None = None,
        metadata: Mapping[str, Any] | None = None,
        llm: LLMLike | None = None,
        timezone: str | tzinfo | None = None,
        remember_tools: KeptTools = (),
    ) -> Observation:
        """Store the user and assistant turns of a conversation, then extract their facts.

        A message is LangChain's, LlamaIndex's, or a dict with `role` and `content` that may have `name`, `id` and `at`.
        Repeating an id adds nothing. `llm` extracts in place of the memory's own model. `remember_tools` names the
        tools whose results are kept too, or maps each to a function that makes the text from the result.
        """
        scope = self._scope
        zone = scope.options.context.overridden(timezone=timezone).timezone
        turns = as_turns(messages, session=session, at=at, metadata=metadata, zone=zone, tools=remember_tools)
        extractor = scope.options.extractor if llm is None else with_llm(scope.options.extractor, as_llm(llm))
        self._engine.resume(self._name, extractor)
        self._engine.language_watch.notice(scope, turns[0])
        return observe(scope, self._engine.background, extractor, *turns)

    def summarize(
        self,
        messages: Iterable[Message],
        *,
        llm: LLMLike | None = None,
        session: str | None = None,
        at: datetime | str | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Summary:
        """Store a conversation as episodes, and not its turns. With no LLM, they are selected sentences."""
        turns = as_turns(messages, session=session, at=at, metadata=metadata, zone=self._scope.options.context.timezone)
        return summarize(self._scope, self._llm(llm), *turns)

    def consolidate(
        self, *, threshold: float = 0.7, llm: LLMLike | None = None, dry_run: bool = False
    ) -> Consolidation:
        """Merge facts and notes that say the same, among those with a cosine of at least `threshold`."""
        least = checks.number(threshold, "threshold", 0)
        return consolidate(self._scope, self._llm(llm), threshold=least, dry_run=dry_run)

    def relearn(self, *, progress: Progress | None = None) -> Outcome:
        """Extract again from the stored turns of the whole store or, on a handle, of its collection.

        Facts that you have edited stay as they are. It is safe to interrupt and to repeat.
        """
        scope = self._scope
        if not scope.options.extracts:
            raise InvalidInputError("This memory has extractor=None, so there is nothing to relearn with.")
        return relearn(list(map(scope.of, self.collections())) if self._is_root else [scope], _progress(progress))

    def restore(self, id: str) -> builtins.list[Record]:
        """Bring back a hidden record, or undo a replacement or a merge by either side of it. Returns what is back.

        A fact that replaced another stays current beside it. A merged record gives way to its parts.
        """
        return notes.restore(self._scope, id)

    def update(
        self,
        id: str,
        *,
        text: str = _UNCHANGED,
        metadata: Mapping[str, Any] | None = _UNCHANGED,
        description: str | None = _UNCHANGED,
        kind: Kind = _UNCHANGED,
        importance: Importance = _UNCHANGED,
        category: str | None = _UNCHANGED,
        at: datetime | str = _UNCHANGED,
        expires_at: datetime | str | None = _UNCHANGED,
        vector: Any = None,
    ) -> Record:
        """Change the fields that are named, and no others. `metadata` is replaced whole."""
        given = {
            "text": text,
            "metadata": metadata,
            "description": description,
            "kind": kind,
            "importance": importance,
            "category": category,
            "at": at,
            "expires_at": expires_at,
        }
        fields = {name: value for name, value in given.items() if value is not _UNCHANGED}
        record = notes.update(self._scope, id, fields, vector)
        if record.origin == "turn" and "text" in fields and vector is None:
            return self._derive_again([record])[0]
        return record

    def _derive_again(self, turns: Sequence[Record]) -> builtins.list[Record]:
        """Extract from turns whose text has changed, and from the answers to them. Returns them as they then are."""
        scope, outcome = self._scope, Outcome()
        extractor, ids = scope.options.extractor, [turn.id for turn in turns]
        waiting = derive_again(scope, extractor, [*turns, *answers_to(scope, ids)], outcome)
        if extractor:
            extract_pending(scope, self._engine.background, extractor, waiting, outcome)
        stored = scope.records.get(ids)
        return RecordList(stored.get(turn.id, turn) for turn in turns)

    def forget(self, *ids: str, filter: FilterSpec | None = None, mentions: bool = False) -> int:
        """Erase records, and what is linked to them. Returns how many records went.

        Given both ids and a filter, a record must meet both. Given neither, nothing is erased.
        With `mentions`, the records that `mentions` finds for them go too.
        """
        return forget(self._scope, _ids(ids), parse(filter), mentions=mentions)

    def would_forget(
        self, *ids: str, filter: FilterSpec | None = None, mentions: bool = False
    ) -> builtins.list[Record]:
        """The records that `forget` would erase. Nothing is changed."""
        return RecordList(would_forget(self._scope, _ids(ids), parse(filter), mentions=mentions))

    def redact(self, id: str) -> builtins.list[Record]:
        """Erase one fact, and cut its words out of its turns and their replies. Returns the turns that were cut.

        If the fact is in other words than the user's, the sentences that it most likely came from are cut.
        """
        return self._derive_again(redact(self._scope, id))

    def retract(self, *ids: str) -> int:
        """Erase turns that have left their chat, as after a rollback. Unlike after `forget`, they may come again."""
        return retract(self._scope, _ids(ids))

    def clear(self) -> int:
        """Erase this collection, and return how many records it had."""
        store = self._scope.store
        count = store.clear(self._name)
        store.scrub()
        return count

    def reembed(self, embedder: EmbedderLike, *, progress: Progress | None = None) -> int:
        """Move the whole store to another model. If it is interrupted, the old model stays in use."""
        scope = self._scope
        if not self._is_root:
            raise InvalidInputError("All collections share one model. Call reembed on the TextMemory itself.")
        checked = CheckedEmbedder(scope.store, as_embedder(embedder))
        count = reembed(scope.store, checked, _progress(progress))
        self._engine.embedder = checked
        return count

    # Looking up

    def get(self, id: str) -> Record | None:
        """The record with this id, even if it is replaced or expired."""
        return next(iter(self.get_many([id])), None)

    def get_many(self, ids: Iterable[str]) -> builtins.list[Record]:
        """The records with these ids, in their order. Unknown ids are left out."""
        wanted = _ids(ids)
        found = self._scope.records.get(wanted)
        return RecordList(found[id] for id in wanted if id in found)

    def observed(self, ids: Iterable[str]) -> set[str]:
        """For adapters: those of the message ids that are stored, or were and have been forgotten or evicted."""
        records, wanted = self._scope.records, _ids(ids)
        return {*records.get(wanted), *records.marks(CLOSED, wanted)}

    def history(self, id: str) -> builtins.list[Record]:
        """All the versions of a record, oldest first. Empty for an unknown id."""
        versions = Links(self._scope.records).versions(self.get_many([checks.string(id, "id")]))
        return RecordList(sorted(versions, key=lambda each: (each.at, each.replaced_by is None, each.sequence)))

    def hidden(self) -> builtins.list[Record]:
        """What requests in the chat have hidden, in the order in which it was stored. `restore` brings one back."""
        return RecordList(self._scope.records.select(parse({"@expires_at": _IS_SET, "@hidden_at": _IS_SET})))

    def mentions(self, id: str, *, filter: FilterSpec | None = None) -> builtins.list[Record]:
        """The other turns and memories that seem to speak of the same thing as a record, going by its words."""
        return RecordList(mentions_of(Links(self._scope.records), self.get_many([id]), parse(filter)))

    def list(
        self, *, filter: FilterSpec | None = None, limit: int | None = None, offset: int = 0, newest_first: bool = False
    ) -> builtins.list[Record]:
        """Current records, in the order in which they were first stored."""
        records = self._scope.records.select(
            all_of(current(now()), parse(filter)),
            limit=checks.optional(checks.whole, limit, "limit"),
            offset=checks.whole(offset, "offset"),
            newest_first=newest_first,
        )
        return RecordList(records)

    def count(self, *, filter: FilterSpec | None = None) -> int:
        """How many records `list` would give."""
        return self._scope.records.count(all_of(current(now()), parse(filter)))

    def stats(self) -> Stats:
        """The model, and the counts of every collection or, on a handle, of that one."""
        return stats(self._scope.store, self.collections() if self._is_root else [self._name])

    # Searching

    def search(
        self,
        query: Any,
        k: int = 5,
        *,
        filter: FilterSpec | None = None,
        min_similarity: float | None = None,
        exact: bool = False,
    ) -> builtins.list[Hit]:
        """The records with the highest cosine to a text or a vector. `exact` skips a large collection's shortlist."""
        least = checks.optional(checks.number, min_similarity, "min_similarity")
        return search.search(
            self._scope, _query(query), checks.whole(k, "k"), parse(filter), min_similarity=least, exact=exact
        )

    def search_diverse(
        self, query: Any, k: int = 5, *, filter: FilterSpec | None = None, fetch_k: int = 20, relevance: float = 0.5
    ) -> builtins.list[Hit]:
        """Maximal marginal relevance among the `fetch_k` nearest. `relevance` runs from 0, for variety alone, to 1."""
        return search.diverse(
            self._scope,
            _query(query),
            checks.whole(k, "k"),
            parse(filter),
            fetch_k=checks.whole(fetch_k, "fetch_k"),
            relevance=checks.number(relevance, "relevance", 0),
        )

    def search_hybrid(
        self, query: str, k: int = 5, *, filter: FilterSpec | None = None, alpha: float = 0.5, vector: Any = None
    ) -> builtins.list[Hit]:
        """Cosine, with the weight `alpha`, plus BM25. At 0 nothing is embedded, and `similarity` is 0."""
        alpha = checks.number(alpha, "alpha", 0)
        text = checks.string(query, "The query")
        return search.hybrid(self._scope, text, vector, checks.whole(k, "k"), parse(filter), alpha=alpha)

    def recall(
        self,
        query: str,
        k: int = 5,
        *,
        filter: FilterSpec | None = None,
        min_similarity: float | None = None,
        at: datetime | str | None = None,
    ) -> builtins.list[Hit]:
        """The memories that best answer a query, best first. `at` is when it is asked."""
        least = checks.optional(checks.number, min_similarity, "min_similarity")
        scope, where, k = self._scope, parse(filter), checks.whole(k, "k")
        request = understand(scope, checks.text(query, "The query"), where, _asked(at, scope.options.context))
        return RecordList(recall(scope, request, k, where, min_similarity=least))

    def best(
        self,
        query: str,
        *,
        filter: FilterSpec | None = None,
        min_similarity: float | None = None,
        at: datetime | str | None = None,
    ) -> Hit | None:
        """The first hit of `recall`."""
        return next(iter(self.recall(query, 1, filter=filter, min_similarity=min_similarity, at=at)), None)

    def context(
        self,
        query: str,
        *,
        k: int | None = None,
        max_tokens: int | None = None,
        header: str | None = None,
        filter: FilterSpec | None = None,
        min_similarity: float | None = None,
        count_tokens: Callable[[str], int] | None = None,
        at: datetime | str | None = None,
        seen: Iterable[str] = (),
        recent: Iterable[Message] = (),
        timezone: str | tzinfo | None = None,
        on_recall: Callable[[Briefing], object] | None = None,
        will_observe: bool = True,
    ) -> str:
        """The block for the prompt, which may be empty. It is the text of the `brief` that `on_recall` is given."""
        checks.optional(checks.function, on_recall, "on_recall")
        briefing = self.brief(
            query,
            k=k,
            max_tokens=max_tokens,
            header=header,
            filter=filter,
            min_similarity=min_similarity,
            count_tokens=count_tokens,
            at=at,
            seen=seen,
            recent=recent,
            timezone=timezone,
            will_observe=will_observe,
        )
        if on_recall:
            on_recall(briefing)
        return briefing.text

    def brief(
        self,
        query: str,
        *,
        k: int | None = None,
        max_tokens: int | None = None,
        header: str | None = None,
        filter: FilterSpec | None = None,
        min_similarity: float | None = None,
        count_tokens: Callable[[str], int] | None = None,
        at: datetime | str | None = None,
        seen: Iterable[str] = (),
        recent: Iterable[Message] = (),
        timezone: str | tzinfo | None = None,
        will_observe: bool = True,
        dry_run: bool = False,
    ) -> Briefing:
        """What a model needs to answer a message, and why: what stands, the best matches, and then the profile.

        It fits `max_tokens`, as `count_tokens` counts them. `k` limits the lines besides the standing ones.
        `recent` is the chat so far, oldest first and without the query. It tells what the query means. Neither it nor
        the texts in `seen` are repeated. A request to forget is obeyed by `observe`, so the block says that it is
        obeyed only if you `will_observe` the query. A `dry_run` does not count as a recall when records are evicted.
        """
        options = self._engine.options.context.overridden(
            k=k,
            max_tokens=max_tokens,
            header=header,
            filter=filter,
            min_similarity=min_similarity,
            count_tokens=count_tokens,
            timezone=timezone,
        )
        scope = replace(self._scope, recalled={}) if dry_run else self._scope
        turns, texts = read_history(recent, seen)
        asked = spoken(checks.string(query, "The query"), "user")
        return brief(scope, asked, options, _asked(at, options), recent=turns, seen=texts, will_observe=will_observe)

    def profile(self, *, filter: FilterSpec | None = None, standing: bool = False) -> builtins.list[Record]:
        """The current facts and notes that say who this is, most central first, or only the `standing` memories."""
        scope, where = self._scope, parse(filter)
        return RecordList(standing_records(scope, where, ()) if standing else profile(scope, where, now()))

    def sessions(self, *, filter: FilterSpec | None = None) -> builtins.list[Session]:
        """The conversations, oldest first. Where `observe` was given no session, a long pause starts one."""
        return RecordList(sessions(self._scope, parse(filter)))

    def upcoming(
        self, at: datetime | str | None = None, days: float | None = None, *, filter: FilterSpec | None = None
    ) -> builtins.list[Record]:
        """The facts and notes on what is still ahead at `at`, soonest first. `days` limits how far ahead."""
        start = _asked(at, self._scope.options.context)
        span = None if days is None else timedelta(checks.number(days, "days", 0, 36_500))
        end = start + span if span is not None and span < _LAST_DAY - start else None
        return RecordList(Agenda(self._scope, parse(filter), start.tzinfo).ahead(start, end))

    # Moving in and out

    def export(
        self, path: FilePath, *, format: Literal["jsonl", "markdown"] = "jsonl", progress: Progress | None = None
    ) -> int:
        """Write the whole store or, on a handle, its collection. Returns the number of records.

        `load` reads the default format. "markdown" is for the person to read.
        """
        write = archive.export if checks.choice(format, "format", ("jsonl", "markdown")) == "jsonl" else readable.export
        return write(self._scope, checks.path(path, "path"), whole=self._is_root, progress=_progress(progress))

    def load(self, path: FilePath, *, progress: Progress | None = None) -> int:
        """Read an export, all or nothing: into the collections that it names or, on a handle, into that one."""
        file = checks.path(path, "path")
        return archive.load(self._scope, file, rename=not self._is_root, progress=_progress(progress)).total()

    def copy_to(self, target: TextMemory, *, progress: Progress | None = None) -> int:
        """Do what `export` here and `load` there would, with no file. After an interruption, call it again."""
        if not isinstance(target, TextMemory):
            raise InvalidInputError(f"The target must be a TextMemory, not {type(target).__name__}.")
        return contents.copy(
            self._scope, target._scope, whole=self._is_root, rename=not target._is_root, progress=_progress(progress)
        )

    def import_file(
        self,
        path: FilePath,
        *,
        format: str | None = None,
        text_column: str | None = None,
        encoding: str | None = None,
        date_order: str | None = None,
        progress: Progress | None = None,
    ) -> Imported:
        """Read chats from ChatGPT, Claude, WhatsApp and others, notes, mem0's memories, or a LangChain FAISS folder."""
        from textmemory.transfer.importers import Target, import_file  # most programs never need the readers

        return import_file(
            Target(self._scope, self._is_root, self.observe),
            path,
            format=format,
            text_column=text_column,
            encoding=encoding,
            date_order=date_order,
            progress=progress,
        )

    # Life cycle

    def check(self) -> None:
        """Load the models now, and raise if they cannot be loaded or do not fit the store. Call it at start-up."""
        scope = self._scope
        scope.embedder.check_embedder()
        scope.embedder.scale()
        load_models(scope.embedder.variant)

    def flush(self, *, timeout: float | None = None) -> None:
        """Wait for extraction and index building. Raises the built-in TimeoutError if extraction takes too long."""
        self._engine.scope(self._name)  # raises if the memory is closed
        self._engine.flush(_seconds(timeout))

    def close(self, *, timeout: float | None = 30) -> None:
        """Release everything. Extraction that does not end in `timeout` seconds is left for the next opening.

        On a collection's handle it does nothing, as others may share the store.
        """
        if self._is_root:
            self._engine.close(_seconds(timeout))

    acollections = twin(collections)
    aremember = twin(remember)
    aremember_many = twin(remember_many)
    aput = twin(put)
    aobserve = twin(observe)
    asummarize = twin(summarize)
    aconsolidate = twin(consolidate)
    arelearn = twin(relearn)
    arestore = twin(restore)
    ahistory = twin(history)
    amentions = twin(mentions)
    aupdate = twin(update)
    aforget = twin(forget)
    awould_forget = twin(would_forget)
    aredact = twin(redact)
    ahidden = twin(hidden)
    aretract = twin(retract)
    aclear = twin(clear)
    areembed = twin(reembed)
    aget = twin(get)
    aget_many = twin(get_many)
    aobserved = twin(observed)
    alist = twin(list)
    acount = twin(count)
    asearch = twin(search)
    asearch_diverse = twin(search_diverse)
    asearch_hybrid = twin(search_hybrid)
    arecall = twin(recall)
    abest = twin(best)
    acontext = twin(context)
    abrief = twin(brief)
    aprofile = twin(profile)
    asessions = twin(sessions)
    aupcoming = twin(upcoming)
    astats = twin(stats)
    aexport = twin(export)
    aload = twin(load)
    acopy_to = twin(copy_to)
    aimport_file = twin(import_file)
    acheck = twin(check)
    aflush = twin(flush)
    aclose = twin(close)


def _ids(ids: Iterable[str]) -> list[str]:
    return [checks.string(id, "An id") for id in checks.many(ids, "ids")]


def _query(query: Any) -> Any:
    return checks.text(query, "The query") if isinstance(query, str) else query


def _progress(progress: Progress | None) -> Progress | None:
    return checks.optional(checks.function, progress, "progress")


def _seconds(timeout: float | None) -> float:
    return _FOR_EVER if timeout is None else min(checks.number(timeout, "timeout", 0, math.inf), _FOR_EVER)


def _asked(at: datetime | str | None, options: ContextOptions) -> datetime:
    return checks.local_moment(now() if at is None else at, "at", options.timezone)
