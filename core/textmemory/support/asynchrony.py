"""Async methods, made from the blocking ones."""

import asyncio
import functools
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")
S = TypeVar("S")


def twin(method: Callable[Concatenate[S, P], R]) -> Callable[Concatenate[S, P], Coroutine[Any, Any, R]]:
    """The same method on a worker thread. A call that is cancelled still runs to its end, so it is never half done."""

    @functools.wraps(method)
    async def run(self: S, /, *args: P.args, **kwargs: P.kwargs) -> R:
        own: Callable[P, R] = getattr(self, method.__name__)  # which a subclass may have overridden
        return await asyncio.to_thread(own, *args, **kwargs)

    run.__name__ = f"a{method.__name__}"
    run.__doc__ = f"`{method.__name__}`, without blocking the event loop."
    return run
