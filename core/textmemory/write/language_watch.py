"""Noticing that a model which only reads English is fed other languages."""

import logging
import re
from collections.abc import Sequence

from textmemory.language.classifiers import is_english
from textmemory.records import Record
from textmemory.scope import Scope

logger = logging.getLogger("textmemory")

_ENGLISH_ONLY = re.compile(r"all-minilm|all-mpnet|multi-qa-|-en\b|\be5-\w+-v2|nomic-embed-text(?!-v2)", re.IGNORECASE)
_LEAST_TURNS, _MOST_TURNS = 5, 500
_SHORTEST = 12  # characters: a shorter message does not show its language


class LanguageWatch:
    """Warns once, going by the first turns that a memory observes after it is opened."""

    def __init__(self) -> None:
        self._english: list[bool] = []
        self._done = False

    def notice(self, scope: Scope, turns: Sequence[Record]) -> None:
        if self._done or not _ENGLISH_ONLY.search(name := scope.embedder.name):
            return
        texts = [turn.text for turn in turns if turn.role == "user" and len(turn.text.encode()) >= _SHORTEST]
        self._english += map(is_english, texts[:_MOST_TURNS])
        if len(self._english) >= _LEAST_TURNS and 2 * sum(self._english) < len(self._english):
            self._done = True
            logger.warning(
                "Most messages are not in English, and the embedder %s only reads English. For better recall, open a "
                'new store with embedder="multilingual", or call reembed("multilingual") on this one.',
                name,
            )
        self._done = self._done or len(self._english) >= _MOST_TURNS
