"""A conversation with a model, which shows what the memory adds to it and takes from it."""

from __future__ import annotations

import sys
import uuid
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING

from textmemory.cli.arguments import COLLECTION, EMBEDDER, LLM_URL, Argument, command, filled, served
from textmemory.cli.console import CommandError, Console, counted
from textmemory.cli.opening import llm, opened
from textmemory.errors import InvalidInputError, ModelError, StoreError

if TYPE_CHECKING:
    from textmemory import TextMemory

_SYSTEM_PROMPT = "You are a helpful assistant with a long-term memory. Use what you remember where it is relevant."
_WINDOW = 20  # how many of the session's last messages the model is sent
_EXTRACTORS = {"llm": "auto", "rules": "rules", "none": None}


@command("chat", "Talk to a model that recalls and learns.", *COLLECTION, LLM_URL, *EMBEDDER)
@Argument("--llm", metavar="MODEL", type=served, required=True, help="ollama:NAME or openai:NAME")
@Argument("--session", metavar="NAME", type=filled, help="a session to go on with (default: a new one)")
@Argument("--system", metavar="TEXT", default=_SYSTEM_PROMPT, help="the system prompt")
@Argument("--extractor", choices=_EXTRACTORS, default="llm", help="what finds facts (default: llm)")
def chat(args: Namespace, console: Console) -> None:
    model = llm(args)
    args.session = args.session or f"chat-{uuid.uuid4().hex[:8]}"
    interactive = sys.stdin.isatty()
    failures = 0
    with opened(args, create=True, llm=model, extractor=_EXTRACTORS[args.extractor], background=False) as memory:
        if interactive:
            console.note(f"Session {args.session}, with {counted(memory.count(), 'record')}. /quit or Ctrl-D ends it.")
        for text in _messages(prompt="you> " if interactive and sys.stdout.isatty() and not args.json else ""):
            try:
                _exchange(text, memory, model, args, console)
            except (InvalidInputError, ModelError, StoreError) as error:
                console.error(f"{error} The message was not stored.")
                failures += 1
    if failures and not interactive:
        raise CommandError(f"{counted(failures, 'message')} failed.")


def _exchange(text: str, memory: TextMemory, model: Callable[..., str], args: Namespace, console: Console) -> None:
    """Recall, answer and learn. A failed extraction is logged, and tried again in the next chat."""
    # The window is read from the store, so that a session can be taken up again, and what is forgotten leaves it.
    turns = memory.list(filter={"@origin": "turn", "@session": args.session}, limit=_WINDOW, newest_first=True)
    window = [{"role": turn.role or "user", "content": turn.text} for turn in reversed(turns)]
    context = memory.context(text, recent=window)
    recalled = [line.removeprefix("- ") for line in context.split("\n") if line.startswith("- ")]
    console.say(*recalled, label="  recalled  ")

    question = {"role": "user", "content": text}
    with console.progress("Thinking"):
        system = {"role": "system", "content": f"{args.system}\n\n{context}".strip()}
        reply = model([system, *window, question]).strip()
    if not reply:
        raise ModelError("The model's reply was empty. Try again.")
    first, *rest = reply.expandtabs(4).splitlines()
    console.say(first, label="bot> ")
    console.say(*rest, label="     ")

    with console.progress("Learning"):
        outcome = memory.observe([question, {"role": "assistant", "content": reply}], session=args.session).result()
    console.say(*(fact.text for fact in outcome.added), label="  learned   ")
    console.say(*(fact.text for fact in outcome.replaced), label="  replaced  ")
    console.say(*(each.reason for each in outcome.skipped), label="  skipped   ")
    learning = {"learned": outcome.added, "replaced": outcome.replaced, "skipped": outcome.skipped}
    console.result({"recalled": recalled, "reply": reply, **learning, "failed": outcome.failed})


def _messages(*, prompt: str) -> Iterator[str]:
    if prompt:
        with suppress(ImportError):
            import_module("readline")  # gives `input` line editing and a history
    with suppress(EOFError):
        while (text := input(prompt).strip()) not in ("/quit", "/exit"):
            if text:
                yield text
        return
    if prompt:
        sys.stdout.write("\n")
