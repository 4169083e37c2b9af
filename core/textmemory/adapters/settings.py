"""The options that mean the same in every adapter, and what they do around a recall or a write."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Literal, TypeAlias

from textmemory import Briefing, Observation
from textmemory.errors import MissingExtraError, ModelMismatchError, UnloadableModelError
from textmemory.options import ContextOptions, KeptTools, tool_texts
from textmemory.support import checks

OnError: TypeAlias = Literal["log", "raise"]
OnRecall: TypeAlias = Callable[[Briefing], object]
Tracer: TypeAlias = Callable[[str, dict[str, Any]], AbstractContextManager[object]]
"""Shows a step in a framework's tracing. It is given the step's name, and figures that are complete when it ends."""


class Settings:
    """Checks an adapter's options at once, since in a run their errors would only be logged, and carries them.

    Args:
        framework: Failures go to the logger `textmemory.<framework>`.
        metadata: Goes on all that is stored.
        read_only: Recall, and store nothing.
        on_error: What `guard` does with a failure.
        remember_tools: As in `TextMemory.observe`.
        on_recall: Is given each `Briefing`.
        context: The options of `TextMemory.context`, where None leaves the memory's own.
    """

    NAMES = ("metadata", "read_only", "on_error", "remember_tools", "on_recall", *ContextOptions.model_fields)

    def __init__(
        self,
        framework: str,
        *,
        metadata: Mapping[str, Any] | None = None,
        read_only: bool = False,
        on_error: OnError = "log",
        remember_tools: KeptTools | None = None,
        on_recall: OnRecall | None = None,
        **context: Any,
    ) -> None:
        ContextOptions().overridden(**context)
        self.context = {name: value for name, value in context.items() if value is not None}
        if unknown := self.context.keys() - ContextOptions.model_fields.keys():
            raise TypeError(f"Settings got an unexpected keyword argument {min(unknown)!r}.")
        self.metadata = checks.metadata(metadata, "metadata")
        self.read_only = read_only
        self.tools = tool_texts(remember_tools)
        self._on_error = checks.choice(on_error, "on_error", ("log", "raise"))
        self._on_recall = checks.optional(checks.function, on_recall, "on_recall")
        self._log = logging.getLogger(f"textmemory.{framework}")

    @contextmanager
    def guard(self, consequence: str) -> Iterator[None]:
        """Log a failure with its consequence and go on after the block, or raise it, as `on_error` says.

        A mistake in the set-up is always raised, as every turn would fail.
        """
        try:
            yield
        except (UnloadableModelError, ModelMismatchError, MissingExtraError):
            raise
        except Exception:  # the user's own embedder, filter or hook may raise anything
            if self._on_error == "raise":
                raise
            self._log.exception(consequence)

    @contextmanager
    def recalling(self, tracer: Tracer, collection: str, consequence: str) -> Iterator[dict[str, Any]]:
        """Gives the options for one call of `context`, and reports that call."""
        briefings: list[Briefing] = []
        with self.guard(consequence), _traced(tracer, "recall", collection) as figures:
            yield {**self.context, "on_recall": briefings.append, "will_observe": not self.read_only}
            for briefing in briefings:
                reasons = dict(Counter(line.reason for line in briefing.lines))
                figures |= {"lines": len(briefing.lines), "left_out": len(briefing.left_out), "reasons": reasons}
        if self._on_recall and briefings:
            with self.guard("on_recall failed."):
                self._on_recall(briefings[0])

    @contextmanager
    def storing(self, tracer: Tracer, collection: str, consequence: str) -> Iterator[Callable[[Observation], None]]:
        """Gives what reports the result of one call of `observe`."""
        with self.guard(consequence), _traced(tracer, "write", collection) as figures:

            def report(observation: Observation) -> None:
                figures["turns"] = len(observation.turns)
                figures["facts"] = len(observation.result().added) if observation.done() else None
                self._log.debug("Stored the turns %s.", [turn.id for turn in observation.turns])

            yield report


@contextmanager
def _traced(tracer: Tracer, step: str, collection: str) -> Iterator[dict[str, Any]]:
    figures: dict[str, Any] = {"collection": collection}
    with tracer(f"textmemory.{step}", figures):
        started = time.perf_counter()
        yield figures
        figures["milliseconds"] = round(1000 * (time.perf_counter() - started), 1)
