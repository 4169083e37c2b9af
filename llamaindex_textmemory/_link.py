"""A chat's link to its collection: the reading and writing that the agent memory and the block share."""

from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from itertools import dropwhile, pairwise
from typing import Any, TypeAlias
from uuid import uuid4

from llama_index.core.llms import ChatMessage

from llamaindex_textmemory._messages import as_turns, words
from llamaindex_textmemory._rewrites import likeness, rewrites
from llamaindex_textmemory._speakers import is_delegated, is_user, watch_tools
from llamaindex_textmemory._tracing import trace
from textmemory import InvalidInputError, Record
from textmemory.adapters import Connection, EmbedderLike, Settings, Source, spoken, storable

Turn: TypeAlias = Mapping[str, Any]
"""A message for `observe`."""

_OPTIONS = ("collection", "embedder", *Settings.NAMES)
_RECENT = 6  # messages


class Link(Connection):
    """`TextMemoryAgentMemory` documents the options."""

    def __init__(
        self, source: Source, *, collection: str | None = None, embedder: EmbedderLike | None = None, **options: Any
    ) -> None:
        self.settings = Settings("llamaindex", **options)
        super().__init__(source, collection=collection, embedder=embedder)
        watch_tools()

    @property
    def writes(self) -> bool:
        return not (self.settings.read_only or is_delegated())

    async def recall(self, question: str, window: Sequence[ChatMessage], **limits: Any) -> str:
        """The block for the prompt, without the turns that are in the window."""
        with self.settings.recalling(trace, self.memory.name, _failed("recall")) as options:
            turns = [(is_user(message), text) for message in window if (text := words(message))]
            before = list(dropwhile(lambda turn: turn == (True, question), reversed(turns)))[:_RECENT]
            recent = [{"role": "user" if asks else "assistant", "content": text} for asks, text in reversed(before)]
            seen = [question, *(text for _, text in turns)]
            options |= {"will_observe": self.writes, **limits}
            return await self.memory.acontext(storable(question), seen=seen, recent=recent, **options)
        return ""

    def turns(self, messages: Sequence[ChatMessage]) -> list[Turn]:
        """What is kept of some new messages."""
        kept = (turn for turn in as_turns(messages) if turn["role"] != "tool" or turn["name"] in self.settings.tools)
        return [{**turn, "id": uuid4().hex} for turn in kept]

    async def stored(self, window: Sequence[ChatMessage], count: int, session: str | None) -> list[Turn]:
        """The turns of the window's last `count` messages, under the ids that they were stored with."""
        window = [message for message in window if words(message).strip()]
        with self.settings.guard(_failed("follow a change to the chat")):
            ids = _aligned(window, await self._latest(window, session))
            last = sorted(index for index in ids if index >= len(window) - count)
            return [{**turn, "id": ids[index]} for index in last for turn in as_turns([window[index]])]
        return []

    async def rewrite(
        self, old: Sequence[ChatMessage], new: Sequence[ChatMessage], session: str | None
    ) -> list[ChatMessage]:
        """Edit and erase the stored turns as a new window does those of the old one. Returns the edits."""
        old, new = ([message for message in window if words(message).strip()] for window in (old, new))
        if not self.writes or not (changes := rewrites(old, new)):
            return []
        with self.settings.guard(_failed("follow a change to the chat")):
            turns = await self._latest(old, session)
            ids = {index: id for index, id in _aligned(old, turns).items() if index in changes}
            gone = [id for index, id in ids.items() if changes[index] is None]
            for turn, following in reversed(list(pairwise(turns))):  # a tool's result goes with its reply
                if turn.role == "tool" and following.id in gone:
                    gone.append(turn.id)
            await self.memory.aretract(*gone)
            edits = {id: edit for index, id in ids.items() if (edit := changes[index])}
            edited = [{**turn, "id": id} for id, edit in edits.items() for turn in as_turns([edit])]
            await self.store([turn for turn in edited if turn["role"] != "tool"], session)
            return list(edits.values())
        return []

    async def forget(self, turns: Sequence[Turn]) -> None:
        with self.settings.guard(_failed("erase a message")):
            await self.memory.aforget(*(turn["id"] for turn in turns))

    async def store(self, turns: Sequence[Turn], session: str | None) -> None:
        settings = self.settings
        if turns and self.writes:
            with settings.storing(trace, self.memory.name, _failed("store a message")) as report:
                zone = settings.context.get("timezone")
                observation = await self.memory.aobserve(
                    turns, session=session, metadata=settings.metadata, timezone=zone, remember_tools=settings.tools
                )
                report(observation)

    async def _latest(self, window: Sequence[ChatMessage], session: str | None) -> list[Record]:
        where = {"@origin": "turn", "@session": session}
        return (await self.memory.alist(filter=where, limit=4 * len(window), newest_first=True))[::-1]


def _aligned(window: Sequence[ChatMessage], turns: Sequence[Record]) -> dict[int, str]:
    """For each message that is stored, the id of its turn. Both end together, so they are matched from the end."""
    turns = [turn for turn in reversed(turns) if turn.role != "tool"]
    texts = [spoken(words(message), "user" if is_user(message) else "assistant") for message in reversed(window)]
    steps = SequenceMatcher(None, texts, [turn.text for turn in turns], autojunk=False).get_opcodes()
    return {
        len(window) - 1 - index: turn.id
        for _, first, end, start, stop in steps
        if end - first == stop - start
        for index, turn in enumerate(turns[start:stop], first)
        if likeness(texts[index], turn.text) > 0.6  # `before_store` may have edited it
    }


def _failed(action: str) -> str:
    return f"The memory could not {action}. The chat goes on without it."


def split_options(options: Mapping[str, Any], others: Sequence[str]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The link's options, and those named in `others`. Any further one is an error."""
    if unknown := sorted(options.keys() - {*_OPTIONS, *others}):
        raise InvalidInputError(f"There is no option {unknown[0]!r}. Check its spelling, or leave it out.")
    own = {name: value for name, value in options.items() if name in _OPTIONS}
    return own, {name: value for name, value in options.items() if name not in own}
