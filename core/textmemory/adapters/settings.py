"""The options that mean the same in every adapter."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from typing import Any, Literal, TypeAlias

from textmemory.errors import InvalidInputError
from textmemory.options import ContextOptions
from textmemory.support import checks

OnError: TypeAlias = Literal["log", "raise"]


class Settings:
    """Checks an adapter's options at once, since in a run their errors would only be logged, and carries them.

    Args:
        framework: Failures go to the logger `textmemory.<framework>`.
        metadata: Goes on all that is stored.
        read_only: Recall, and store nothing.
        on_error: What `guard` does with a failure.
        context: The options of `TextMemory.context`, where None leaves the memory's own.
    """

    NAMES = ("metadata", "read_only", "on_error", *(field.name for field in fields(ContextOptions)))

    def __init__(
        self,
        framework: str,
        *,
        metadata: Mapping[str, Any] | None = None,
        read_only: bool = False,
        on_error: OnError = "log",
        **context: Any,
    ) -> None:
        if on_error not in ("log", "raise"):
            raise InvalidInputError(f"on_error must be 'log' or 'raise', not {on_error!r}.")
        ContextOptions().but(**context)
        self.context = {name: value for name, value in context.items() if value is not None}
        self.metadata = checks.metadata(metadata, "metadata")
        self.read_only = read_only
        self._on_error = on_error
        self._log = logging.getLogger(f"textmemory.{framework}")

    @contextmanager
    def guard(self, consequence: str) -> Iterator[None]:
        """Log a failure with its consequence and go on after the block, or raise it, as `on_error` says."""
        try:
            yield
        except Exception:  # the user's own embedder, filter or hook may raise anything
            if self._on_error == "raise":
                raise
            self._log.exception(consequence)
