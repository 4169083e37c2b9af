"""Do without the request options that a model turns out to refuse."""

import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

T = TypeVar("T")

_SCHEMA_OPTIONS = ("response_format", "format", "output_config")
_SCHEMA_WORDS = re.compile(r"schema|grammar|structured output")
# A long prompt can make a server refuse a token limit that it will take next time.
_TRANSIENT_WORDS = re.compile(r"context|too (?:large|long)")


class Negotiator:
    """Sends a request with as many of its options as one model takes, and remembers those that it refused."""

    def __init__(self) -> None:
        self._refused: frozenset[str] = frozenset()

    def send(self, request: Callable[[dict[str, Any]], T], wanted: Mapping[str, Any]) -> T:
        """Call `request` with the options. Each refusal takes one away, so this ends."""
        options = {name: value for name, value in wanted.items() if name not in self._refused}
        refused = set()
        while True:
            try:
                result = request(dict(options))
            except Exception as error:
                message, status = str(error).lower(), status_of(error)
                is_a_refusal = status in (400, 422, 500, 501) or isinstance(error, TypeError | ValueError)
                named = _named(message, options) if is_a_refusal else None
                suspect = next((name for name in _SCHEMA_OPTIONS if name in options and status in (400, 422)), None)
                if (dropped := named or suspect) is None:
                    raise
                del options[dropped]
                if named and not _TRANSIENT_WORDS.search(message):
                    refused.add(named)
            else:
                self._refused |= refused  # Only a success shows that the options were to blame.
                return result


def status_of(error: BaseException) -> int | None:
    """The HTTP status behind one of our errors or a provider's."""
    status = getattr(error, "status_code", None) or getattr(error, "status", None)
    return status if isinstance(status, int) else None


def _named(message: str, options: Mapping[str, Any]) -> str | None:
    for name in options:
        if re.search(rf"\b{name}\b", message) or (name in _SCHEMA_OPTIONS and _SCHEMA_WORDS.search(message)):
            return name
        if name == "max_tokens" and "max_completion_tokens" in message:  # Frameworks rename it on the way.
            return name
    return None
