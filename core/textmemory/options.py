"""The settings of a `TextMemory`, checked once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from textmemory import checks
from textmemory.filters.parse import FilterSpec, parse

DEFAULT_HEADER = "Relevant memories from past interactions:"


@dataclass(frozen=True, kw_only=True)
class ContextOptions:
    k: int = 8
    max_tokens: int = 1000
    header: str = DEFAULT_HEADER
    filter: FilterSpec | None = None
    min_similarity: float | None = None
    count_tokens: Callable[[str], int] | None = None

    def __post_init__(self) -> None:
        checks.whole(self.k, "k")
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
    context: ContextOptions = field(default_factory=ContextOptions)
    reranker: Callable[[str, list[str]], Sequence[float]] | None = None

    def __post_init__(self) -> None:
        checks.optional(checks.function, self.reranker, "reranker")
