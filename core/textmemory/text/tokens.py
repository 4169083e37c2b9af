"""Counting tokens with no tokenizer."""

import math
import re
from functools import cache, lru_cache
from pathlib import Path

COMMON_WORDS = Path(__file__).with_name("common_words.txt")
"""Words and Chinese characters that are one token. `training/fit.py` writes the list."""

# As OpenAI's tokenizers cut a text before they look its pieces up.
_PIECE = re.compile(r"'(?:s|t|re|ve|m|ll|d)\b| ?[A-Z]?[a-z]+| ?[A-Z]+|\d{1,3}| ?[!-/:-@\[-`{-~]+\n?|.", re.DOTALL)
# The last code point of each run of scripts, and the tokens in one of its characters.
_SCRIPTS = (
    *((0x36F, 1.3), (0x3FF, 1.15), (0x52F, 0.8), (0x6FF, 1.1)),  # Latin, Greek, Cyrillic, Hebrew and Arabic
    *((0x8FF, 2), (0x97F, 1.5), (0xDFF, 2.2), (0xE7F, 1.3)),  # rare ones, Devanagari, other Indic ones, Thai
    *((0x1DFF, 3), (0x202F, 1), (0x2FFF, 2.5), (0x30FF, 1.1)),  # rare ones, punctuation, symbols, kana
    *((0x4DFF, 3), (0x9FFF, 2.15), (0xD7AF, 1.6)),  # rare Han, common Han, Hangul
    *((0xFFFF, 2), (0x10FFFF, 3.3)),  # the rest, emoji
)
_MARGIN = 1.015


def estimate_tokens(text: str) -> int:
    """A count on the high side of common tokenizers', for when the caller gives no counter."""
    return math.ceil(_MARGIN * sum(map(_tokens_in, _PIECE.findall(text))))


@lru_cache(maxsize=20_000)
def _tokens_in(piece: str) -> float:
    bare = piece.strip()
    if not piece.isascii():
        if piece in common_words():
            return 1
        return next(tokens for last, tokens in _SCRIPTS if ord(piece[0]) <= last) * len(piece)
    if not bare.isalpha():
        return 1 if len(bare) < 3 or bare[-1].isalnum() else len(bare) / 1.5
    if bare.isupper():
        return max(len(bare) / 1.6, 1)
    if len(bare) <= 2 or bare.lower() in common_words():
        return 1 if piece.islower() and piece != bare else 1.3
    vowels = sum(map(bare.lower().count, "aeiouy"))
    if 4 * vowels < len(bare):  # more likely a code than a word
        return 0.7 + len(bare) / 2
    return 0.7 + len(bare) / (3.6 if bare.islower() else 2.8)


@cache
def common_words() -> frozenset[str]:
    return frozenset(COMMON_WORDS.read_text("utf-8").split())
