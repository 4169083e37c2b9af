"""Ctrl-C can land between a `with` block and its generator, which then holds a transaction while the error lives."""

import functools
import inspect
import traceback
from collections.abc import Callable
from typing import Any, TypeVar

C = TypeVar("C", bound=type)


def interruptible(cls: C) -> C:
    """Make each public method let go of what an interrupted call was holding."""
    for name, method in list(vars(cls).items()):
        if inspect.isfunction(method) and not inspect.iscoroutinefunction(method) and not name.startswith("_"):
            setattr(cls, name, _releasing_frames(method))
    return cls


def _releasing_frames(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            return method(*args, **kwargs)
        except KeyboardInterrupt as error:
            traceback.clear_frames(error.__traceback__)
            raise

    return call
