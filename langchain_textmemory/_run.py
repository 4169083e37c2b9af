"""The run that is under way: whose it is, and which thread and agent it belongs to."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.runnables.config import get_callback_manager_for_config

from langchain_textmemory._speakers import is_delegated
from textmemory import InvalidInputError


class Run(Mapping[str, Any]):
    """What `collection_from` reads: the keys of the run's `context` and of its `config["configurable"]`."""

    def __init__(self, config: RunnableConfig | None = None) -> None:
        self.config, self.context = ensure_config(config), _context()
        self._configurable = configurable = self.config["configurable"]
        thread = configurable.get("thread_id")
        self.session = None if thread is None or not str(thread).strip() else str(thread)
        self.has_checkpoints = self.session is not None and configurable.get("__pregel_checkpointer") is not None
        self.is_delegated = is_delegated({**configurable, **self.config["metadata"]})

    def __getitem__(self, key: str) -> Any:
        given = self.context.get(key) if isinstance(self.context, Mapping) else getattr(self.context, key, None)
        configured = self._configurable.get(key)
        if given is None and configured is None:
            raise KeyError(key)
        if given is not None and configured is not None and str(given) != str(configured):
            raise InvalidInputError(f"The run's context and its config disagree on {key!r}. Give it in one of them.")
        return configured if given is None else given

    def __iter__(self) -> Iterator[str]:
        given = self.context if isinstance(self.context, Mapping) else getattr(self.context, "__dict__", {})
        return (key for key in {**self._configurable, **given} if key in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    @property
    def is_nested(self) -> bool:
        """Whether the agent is part of another graph, which may show it only some of the thread."""
        return "|" in self._configurable.get("checkpoint_ns", "")

    @contextmanager
    def trace(self, step: str, figures: dict[str, Any]) -> Iterator[None]:
        """Show a step to the run's callbacks, as a run of its own."""
        child = get_callback_manager_for_config(self.config).on_chain_start(None, dict(figures), name=step)
        try:
            yield
        except Exception as error:
            child.on_chain_error(error)
            raise
        child.on_chain_end(figures)

    def with_agent(self, metadata: Mapping[str, Any]) -> dict[str, Any]:
        """The metadata, with the name from `create_agent(name=...)` as its "agent" unless it has one."""
        agent = self.config["metadata"].get("lc_agent_name")
        return {**({"agent": agent} if agent else {}), **metadata}


def _context() -> Any:
    # If LangGraph is not loaded, no graph is running. The tools and the retriever work without it.
    get_runtime = getattr(sys.modules.get("langgraph.runtime"), "get_runtime", None)
    try:
        return getattr(get_runtime(), "context", None) if get_runtime else None
    except (RuntimeError, KeyError):  # outside a graph
        return None
