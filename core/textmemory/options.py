"""The settings of a `TextMemory`, checked once."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from typing import Any, Literal, Self, get_args

from textmemory.embedding.adapt import EmbedderLike as EmbedderLike
from textmemory.errors import InvalidInputError
from textmemory.filters.parse import FilterSpec as FilterSpec, parse
from textmemory.language.claims import Extractor
from textmemory.language.llm import LLMExtractor
from textmemory.llm.adapt import LLM
from textmemory.records import Record
from textmemory.support import checks

Eviction = Literal["importance", "oldest", "least_recalled"]
OnForgetRequest = Literal["hide", "erase", "ignore"]
AskLLM = Literal["always", "likely"]
ToolTexts = Mapping[str, Callable[[str], str | None]]
KeptTools = Iterable[str] | ToolTexts

DEFAULT_HEADER = "Relevant memories from past interactions:"


@dataclass(frozen=True, kw_only=True)
class ContextOptions:
    k: int | None = None
    max_tokens: int = 1000
    header: str = DEFAULT_HEADER
    filter: FilterSpec | None = None
    min_similarity: float | None = None
    count_tokens: Callable[[str], int] | None = None
    timezone: str | tzinfo | None = None

    @property
    def zone(self) -> tzinfo | None:
        return checks.optional(checks.zone, self.timezone, "timezone")

    def __post_init__(self) -> None:
        checks.optional(checks.zone, self.timezone, "timezone")
        checks.optional(checks.whole, self.k, "k")
        checks.whole(self.max_tokens, "max_tokens")
        checks.string(self.header, "header")
        parse(self.filter)
        checks.optional(checks.number, self.min_similarity, "min_similarity")
        checks.optional(checks.function, self.count_tokens, "count_tokens")

    def but(self, **overrides: Any) -> Self:
        """These options, with those overrides that are not None."""
        return replace(self, **{name: value for name, value in overrides.items() if value is not None})


@dataclass(frozen=True, kw_only=True)
class Options:
    """`TextMemory` documents these."""

    context: ContextOptions
    llm: LLM | None
    extracts: bool
    extractor: Extractor | None
    """What finds facts after their turns are stored. Without one, the tagger finds them at once."""
    ask_llm: AskLLM
    standing: frozenset[str] | None
    on_forget_request: OnForgetRequest
    background: bool
    keep_turns: bool
    before_store: Callable[[list[Record]], Iterable[Record]] | None
    dedup_threshold: float
    max_records: int | None
    max_turns: int | None
    eviction: Eviction
    on_evict: Callable[[list[Record]], object] | None
    reranker: Callable[[str, list[str]], Sequence[float]] | None

    def __post_init__(self) -> None:
        for name in ("extractor", "before_store", "on_evict", "reranker"):
            checks.optional(checks.function, getattr(self, name), name)
        for name in ("max_records", "max_turns"):
            if getattr(self, name) is not None:
                checks.whole(getattr(self, name), name, 1)
        checks.number(self.dedup_threshold, "dedup_threshold", 0)
        checks.choice(self.ask_llm, "ask_llm", get_args(AskLLM))
        checks.choice(self.on_forget_request, "on_forget_request", get_args(OnForgetRequest))
        checks.choice(self.eviction, "eviction", get_args(Eviction))
        if not (self.extracts or self.keep_turns):
            raise InvalidInputError("With keep_turns=False and extractor=None, observe would store nothing.")


def choose_extractor(extractor: Extractor | Literal["auto", "rules"] | None, llm: LLM | None) -> Extractor | None:
    if not isinstance(extractor, str):
        return extractor
    checks.choice(extractor, "A named extractor", ("auto", "rules"))
    return LLMExtractor(llm) if llm and extractor == "auto" else None


def categories(names: Iterable[str] | None) -> frozenset[str] | None:
    if names is None:
        return None
    return frozenset(checks.name(name, "A category in standing") for name in checks.many(names, "standing"))


def with_llm(extractor: Extractor | None, llm: LLM) -> Extractor:
    """An extractor that uses another LLM, with the same prompt and limits."""
    if not isinstance(extractor, LLMExtractor):
        return LLMExtractor(llm)
    other = copy.copy(extractor)
    other.llm = llm
    return other


def tool_texts(tools: KeptTools | None) -> ToolTexts:
    """By name, what makes the text to store from a tool's result."""
    what = "remember_tools"
    named = tools if isinstance(tools, Mapping) else dict.fromkeys(checks.many(tools or (), what), str)
    return {checks.name(name, f"A name in {what}"): checks.function(named[name], f"{what}[{name!r}]") for name in named}
