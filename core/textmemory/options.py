"""The settings of a `TextMemory`, checked once."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import tzinfo
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, PlainValidator, SkipValidation

from textmemory.embedding.adapt import EmbedderLike as EmbedderLike
from textmemory.errors import InvalidInputError
from textmemory.filters.parse import FilterSpec as FilterSpec, parse
from textmemory.language.claims import Extractor
from textmemory.language.llm import LLMExtractor
from textmemory.llm.adapt import LLM, LLMLike, as_llm
from textmemory.records import Record
from textmemory.support import checks
from textmemory.support.checks import Number, Whole

Eviction = Literal["importance", "oldest", "least_recalled"]
OnForgetRequest = Literal["hide", "erase", "ignore"]
AskLLM = Literal["always", "likely"]
ToolTexts = Mapping[str, Callable[[str], str | None]]
KeptTools = Iterable[str] | ToolTexts

DEFAULT_HEADER = "Relevant memories from past interactions:"


def _filter(spec: FilterSpec) -> FilterSpec:
    parse(spec)
    return spec


def _categories(names: Iterable[str]) -> frozenset[str]:
    return frozenset(checks.name(name, "A category in standing") for name in checks.many(names, "standing"))


class ContextOptions(BaseModel, frozen=True):
    k: Annotated[Whole, Field(ge=0)] | None = None
    max_tokens: Annotated[Whole, Field(ge=0)] = 1000
    header: Annotated[str, PlainValidator(lambda text: checks.string(text, "header"))] = DEFAULT_HEADER
    filter: Annotated[FilterSpec, PlainValidator(_filter)] | None = None
    min_similarity: Annotated[Number, Field(ge=-1, le=1)] | None = None
    count_tokens: Callable[[str], int] | None = None
    timezone: Annotated[tzinfo, PlainValidator(lambda zone: checks.zone(zone, "timezone"))] | None = None

    def overridden(self, **overrides: Any) -> Self:
        """These options, with those overrides that are not None."""
        given = {name: value for name, value in overrides.items() if value is not None}
        return checks.validated(type(self), vars(self) | given) if given else self


class Options(BaseModel, frozen=True, arbitrary_types_allowed=True):
    """`TextMemory` documents these."""

    context: ContextOptions
    llm: LLM | None
    extracts: bool
    extractor: Extractor | None
    """What finds facts after their turns are stored. Without one, the tagger finds them at once."""
    ask_llm: AskLLM
    standing: Annotated[frozenset[str], PlainValidator(_categories)] | None
    on_forget_request: OnForgetRequest
    background: SkipValidation[bool]
    keep_turns: SkipValidation[bool]
    before_store: Callable[[list[Record]], Iterable[Record]] | None
    dedup_threshold: Annotated[Number, Field(ge=0, le=1)]
    max_records: Annotated[Whole, Field(ge=1)] | None
    max_turns: Annotated[Whole, Field(ge=1)] | None
    eviction: Eviction
    on_evict: Callable[[list[Record]], object] | None
    reranker: Callable[[str, list[str]], Sequence[float]] | None

    @classmethod
    def checked(cls, *, llm: LLMLike | None, extractor: Extractor | str | None, **others: Any) -> Self:
        """From the arguments of `TextMemory`."""
        model, extracts = None if llm is None else as_llm(llm), extractor is not None
        if not (extracts or others["keep_turns"]):
            raise InvalidInputError("With keep_turns=False and extractor=None, observe would store nothing.")
        if isinstance(extractor, str):
            checks.choice(extractor, "A named extractor", ("auto", "rules"))
            extractor = LLMExtractor(model) if model and extractor == "auto" else None
        return checks.validated(cls, {"llm": model, "extracts": extracts, "extractor": extractor, **others})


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
