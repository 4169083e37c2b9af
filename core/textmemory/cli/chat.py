"""A conversation with a model, which shows what the memory adds to it and takes from it."""

from __future__ import annotations

import sys
import uuid
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

from textmemory.cli.console import CommandError, Console, counted
from textmemory.cli.opening import llm, opened
from textmemory.errors import InvalidInputError, ModelError, StoreError

if TYPE_CHECKING:
    from textmemory import TextMemory

SYSTEM_PROMPT = "You are a helpful assistant with a long-term memory. Use what you remember where it is relevant."

_WINDOW = 20  # how many of the session's last messages the model is sent
_EXTRACTORS = {"llm": "auto", "rules": "rules", "none": None}


def chat(args: Namespace, console: Console) -> None:
    model = llm(args.llm, args.llm_url)
    interactive = sys.stdin.isatty()
    failures = 0
    with opened(args, create=True, llm=model, extractor=_EXTRACTORS[args.extractor], background=False) as memory:
        session = _Session(memory, model, console, args.session or f"chat-{uuid.uuid4().hex[:8]}", args.system)
        if interactive:
            console.note(f"Session {session.name}, with {counted(memory.count(), 'record')}. /quit or Ctrl-D ends it.")
        for text in _messages(prompt="you> " if interactive and sys.stdout.isatty() and not args.json else ""):
            try:
                session.exchange(text)
            except (InvalidInputError, ModelError, StoreError) as error:
                console.error(f"{error} The message was not stored.")
                failures += 1
    if failures and not interactive:
        raise CommandError(f"{counted(failures, 'message')} failed.")


@dataclass(frozen=True)
class _Session:
    memory: TextMemory
    model: Callable[[list[dict[str, str]]], str]
    console: Console
    name: str
    system: str

    def exchange(self, text: str) -> None:
        """Recall, answer and learn. A failed extraction is logged, and tried again in the next chat."""
        console, window, question = self.console, self._window(), {"role": "user", "content": text}
        context = self.memory.context(text, recent=window)
        recalled = [line.removeprefix("- ") for line in context.split("\n") if line.startswith("- ")]
        for line in recalled:
            console.say(line, label="  recalled  ")

        with console.progress("Thinking"):
            system = {"role": "system", "content": f"{self.system}\n\n{context}".strip()}
            reply = self.model([system, *window, question]).strip()
        if not reply:
            raise ModelError("The model's reply was empty. Try again.")
        for index, line in enumerate(reply.expandtabs(4).splitlines()):
            console.say(line, label="     " if index else "bot> ")

        with console.progress("Learning"):
            answer = {"role": "assistant", "content": reply}
            outcome = self.memory.observe([question, answer], session=self.name).result()
        for label, facts in (("  learned   ", outcome.added), ("  replaced  ", outcome.replaced)):
            for fact in facts:
                console.say(fact.text, label=label)
        for skipped in outcome.skipped:
            console.say(skipped.reason, label="  skipped   ")
        learning = {"learned": outcome.added, "replaced": outcome.replaced, "skipped": outcome.skipped}
        console.result({"recalled": recalled, "reply": reply, **learning, "failed": outcome.failed})

    def _window(self) -> list[dict[str, str]]:
        """Read from the store, so that a session can be taken up again, and what is forgotten leaves it."""
        turns = self.memory.list(filter={"@origin": "turn", "@session": self.name}, limit=_WINDOW, newest_first=True)
        return [{"role": turn.role or "user", "content": turn.text} for turn in reversed(turns)]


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
