"""How a command declares its arguments, and those that commands share."""

import json
from argparse import ArgumentTypeError, Namespace
from collections import defaultdict
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

from textmemory.cli.console import Console

Run = Callable[[Namespace, Console], None]

SERVERS = ("ollama:", "openai:")
MODELS = "default, multilingual, hash, a model folder, a sentence-transformers name, ollama:NAME or openai:NAME"


class Argument:
    """Takes what argparse's `add_argument` takes. As a decorator under `command`, it belongs to that command."""

    def __init__(self, *flags: str, **options: Any) -> None:
        self.flags, self.options = flags, options

    def __call__(self, run: Run) -> Run:
        _own_arguments[run].insert(0, self)  # decorators apply from the bottom up
        return run


class Command(NamedTuple):
    run: Run
    summary: str
    arguments: list[Argument]


COMMANDS: dict[str, Command] = {}
_own_arguments: defaultdict[Run, list[Argument]] = defaultdict(list)


def command(name: str, summary: str, *shared: Argument) -> Callable[[Run], Run]:
    """Enter a function in `COMMANDS`, with some shared arguments and then its own."""

    def register(run: Run) -> Run:
        COMMANDS[name] = Command(run, summary, [*shared, *_own_arguments[run]])
        return run

    return register


def filled(text: str) -> str:
    if not text.strip():
        raise ArgumentTypeError("must not be blank")
    return text


def whole(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"must be a whole number from 0, not {text!r}")
    return int(text)


def moment(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise ArgumentTypeError(f"must be like 2025-03-14 or 2025-03-14T09:30+01:00, not {text!r}") from None


def json_object(text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except ValueError as error:
        raise ArgumentTypeError(f"is not JSON ({error})") from None
    if not isinstance(value, dict):
        raise ArgumentTypeError("must be a JSON object, in braces")
    return value


def served(text: str) -> str:
    if not text.startswith(SERVERS):
        raise ArgumentTypeError(f"must be ollama:NAME or openai:NAME, not {text!r}")
    return text


STORE = Argument("store", metavar="STORE", type=filled, help="a file, or a URL such as postgresql://...")
collection_option = partial(Argument, "-c", "--collection", metavar="NAME", type=filled)
COLLECTION = (STORE, collection_option(default="default", help="the collection (default: default)"))
WHOLE_STORE = (STORE, collection_option(help="only this collection (default: all)"))
FILTER = Argument("--filter", metavar="JSON", type=json_object, help='such as \'{"@origin": "fact"}\'')
ENCODING = Argument("--encoding", help="the file's encoding, such as cp1252")
EMBEDDER_URL = Argument("--embedder-url", metavar="URL", help="the base URL of the embedder's server")
EMBEDDER = (Argument("--embedder", metavar="MODEL", type=filled, help=f"the store's model: {MODELS}"), EMBEDDER_URL)
LLM_URL = Argument("--llm-url", metavar="URL", help="the base URL of the LLM's server")
LLM = (Argument("--llm", metavar="MODEL", type=served, help="ollama:NAME or openai:NAME"), LLM_URL)
