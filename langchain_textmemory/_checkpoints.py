"""Importing what a checkpointer already holds."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from langchain_core.messages import BaseMessage, RemoveMessage, convert_to_messages
from langgraph.channels import DeltaChannel
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.graph.message import REMOVE_ALL_MESSAGES

from langchain_textmemory._binding import Binding, CollectionFrom
from langchain_textmemory._exchange import Exchange, with_ids
from langchain_textmemory._speakers import is_delegated, is_generated
from textmemory import Imported, InvalidInputError, Skipped, TextMemory
from textmemory.adapters import EmbedderLike, KeptTools, Source, in_thread

_AT_ONCE = 500  # messages


@dataclass
class _Thread:
    last: CheckpointTuple
    messages: Sequence[BaseMessage] | None = None
    run: dict[str, Any] = field(default_factory=dict)
    first_seen: dict[str | None, str] = field(default_factory=dict)


def import_threads(
    checkpointer: BaseCheckpointSaver[Any],
    memory: Source,
    *,
    collection_from: CollectionFrom | None = None,
    collection: str | None = None,
    embedder: EmbedderLike | None = None,
    remember_tools: KeptTools = (),
    progress: Callable[[int, int], object] | None = None,
) -> Imported:
    """Store every thread as it now stands, as the middleware would have. Doing it again adds only what is new.

    `collection_from` is a key, or a function, of a mapping with a thread's "thread_id" and its checkpoints' metadata.
    `progress` counts threads. The other options are the middleware's.
    """
    if not isinstance(checkpointer, BaseCheckpointSaver):
        raise InvalidInputError(f"The first argument must be a checkpointer, not {type(checkpointer).__name__}.")
    threads = _threads(checkpointer)
    counts, written, skipped, failed = Counter[str](), set(), list[Skipped](), []
    with closing(Binding(memory, embedder, collection, collection_from)) as binding:
        owners = {name: binding.memory_for(thread.run) for name, thread in threads.items()}  # before any is written
        for done, (name, owner) in enumerate(owners.items(), 1):
            turns = list(_turns(name, threads[name], owner, skipped))
            for start in range(0, len(turns), _AT_ONCE):
                some = turns[start : start + _AT_ONCE]
                outcome = owner.observe(some, session=name, remember_tools=remember_tools).result()
                counts += Counter(turn=len(outcome.turns), fact=len(outcome.added))
                written.update([owner.name] if outcome.turns else [])
                skipped += outcome.skipped
                failed += outcome.failed
            if progress:
                progress(done, len(threads))
    names = tuple(sorted(written))
    return Imported(format="langgraph", counts=dict(counts), collections=names, skipped=(*skipped,), failed=(*failed,))


async def aimport_threads(checkpointer: BaseCheckpointSaver[Any], memory: Source, **options: Any) -> Imported:
    """`import_threads`, without blocking the event loop. An async checkpointer needs this one."""
    return await in_thread(import_threads, checkpointer, memory, **options)


def _threads(checkpointer: BaseCheckpointSaver[Any]) -> dict[str, _Thread]:
    """In the order of their last use. A message gets the time of the first checkpoint that has it."""
    threads: dict[str, _Thread] = {}
    for saved in checkpointer.list(None):
        place, checkpoint = saved.config["configurable"], saved.checkpoint
        if place.get("checkpoint_ns") or is_delegated(saved.metadata):  # a subgraph's or a subagent's
            continue
        thread = threads.setdefault(str(place["thread_id"]), _Thread(saved))
        messages = _saved_messages(saved)
        written = (each for _, name, value in saved.pending_writes or () if name == "messages" for each in _flat(value))
        for id in (getattr(message, "id", None) for message in (written if messages is None else messages)):
            thread.first_seen[id] = min(checkpoint["ts"], thread.first_seen.get(id, checkpoint["ts"]))
        thread.run = {**saved.metadata, **thread.run, "thread_id": place["thread_id"]}
        if checkpoint["id"] >= thread.last.checkpoint["id"]:
            thread.last, thread.messages = saved, messages
    for thread in threads.values():  # not while listing, when a checkpointer may hold its lock
        if thread.messages is None:
            thread.messages = _replayed(checkpointer, thread.last) or None
    return dict(sorted(threads.items(), key=lambda each: each[1].last.checkpoint["id"]))


def _saved_messages(saved: CheckpointTuple) -> list[BaseMessage] | None:
    if not isinstance(held := saved.checkpoint["channel_values"].get("messages"), list):
        return None
    messages = convert_to_messages(held)
    for index, message in enumerate(messages):
        message.id = message.id or str(index)  # a graph with a reducer of its own may give none
    return messages


def _replayed(checkpointer: BaseCheckpointSaver[Any], saved: CheckpointTuple) -> Sequence[BaseMessage]:
    """A `DeltaChannel`, as deep agents have, saves each write, and only now and then the whole list."""
    snapshot = saved.checkpoint["channel_values"].get("messages")
    history = checkpointer.get_delta_channel_history(config=saved.config, channels=["messages"])["messages"]
    channel = DeltaChannel[list[Any]](_merged).from_checkpoint(snapshot or history.get("seed"))
    if not isinstance(channel.get(), list):
        return []
    channel.replay_writes([] if snapshot else history["writes"])
    return _merged(channel.get(), [])


def _merged(messages: list[Any], writes: Sequence[Any]) -> list[BaseMessage]:
    """As `add_messages`, whose random ids would make each import a new one."""
    merged: dict[str | None, BaseMessage] = {}
    for message in convert_to_messages(each for write in (messages, *writes) for each in _flat(write)):
        if not isinstance(message, RemoveMessage):
            with_ids([*islice(reversed(merged.values()), 1), message])
            merged[message.id] = message
        elif message.id == REMOVE_ALL_MESSAGES:
            merged.clear()
        else:
            merged.pop(message.id, None)
    return list(merged.values())


def _flat(write: Any) -> list[Any]:
    return write if isinstance(write, list) else [write]


def _turns(name: str, thread: _Thread, memory: TextMemory, skipped: list[Skipped]) -> Iterator[dict[str, Any]]:
    if thread.messages is None:
        skipped.append(Skipped("the thread has no list of messages", name))
    messages = thread.messages or ()
    # In a thread that was put together by hand, nothing shows which replies a model wrote.
    unmarked = set() if any(map(is_generated, messages)) else {each.id for each in messages if each.type == "ai"}
    for exchange in Exchange.all(messages):
        answered = exchange.answered(unmarked)
        if exchange.forgets or not answered.steps:
            skipped += [Skipped("no model answered it, or it asks to forget", "", m.id) for m in exchange.question]
            continue
        former = [turn["id"] for turn in answered.turns(name, in_thread=False)]  # as version 0.1 stored them
        known = memory.observed(former)
        turns = answered.turns(name, in_thread=True)
        if answered.is_stored(memory, name) and not memory.observed([turns[0]["id"]]):
            continue  # under another id
        times = [thread.first_seen.get(each.id) for each in (*answered.question, *answered.steps)]
        at = next(filter(None, times), thread.last.checkpoint["ts"])  # for a message that came with no id
        yield from (
            {**turn, "at": time or at} for turn, id, time in zip(turns, former, times, strict=True) if id not in known
        )
