"""Async methods, made from the blocking ones."""

import asyncio
import contextvars
import functools
import os
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Concatenate, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")

_MOST_THREADS = 64


async def in_thread(function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
    """Like `asyncio.to_thread`, on threads of our own, so that calls which wait for a lock hold up no application."""
    call = functools.partial(contextvars.copy_context().run, function, *args, **kwargs)
    return await asyncio.get_running_loop().run_in_executor(_threads(os.getpid()), call)


def twin(method: Callable[Concatenate[Any, P], R]) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, R]]:
    """The same method on a worker thread. A call that is cancelled still runs to its end, so it is never half done."""

    @functools.wraps(method)
    async def run(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> R:
        own: Callable[P, R] = getattr(self, method.__name__)  # which a subclass may have overridden
        return await in_thread(own, *args, **kwargs)

    run.__name__ = f"a{method.__name__}"
    run.__doc__ = f"`{method.__name__}`, without blocking the event loop."
    return run


@functools.cache
def _threads(process: int) -> ThreadPoolExecutor:
    """One pool for each process, as a fork copies no threads."""
    return ThreadPoolExecutor(_MOST_THREADS, thread_name_prefix="textmemory-async")
