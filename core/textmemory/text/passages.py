"""Cutting text into sentences, and long text into passages that an embedder reads whole."""

import re
from collections.abc import Iterable, Iterator

# Sizes are UTF-8 bytes, which follow token counts across scripts more closely than characters do.
PASSAGE_BYTES = 600

_GERMAN_ORDINAL = r"""(?<=\d\.)\ (?i:januar|februar|märz|april|mai|ju[nl]i|august|(?:sept|nov|dez)ember|oktober
    |um|bis|und|geburtstag|stock|klasse)\b"""
_SENTENCE_END = re.compile(
    rf"""(?<=[.!?])(?!{_GERMAN_ORDINAL})(?<!\b[A-Z]\.)(?<!\b[DMSJ][rst]\.)(?<!Mrs\.)(?<!Prof\.)(?<!e\.g\.)(?<!i\.e\.)(?<!\bvs\.)
        ["'”’)]?\s++ | [。！？]++ | \n\s*+""",
    re.VERBOSE,
)


def sentences(text: str) -> list[str]:
    return [sentence for piece in _pieces(text) if (sentence := piece.strip())]


def located(text: str, parts: Iterable[str]) -> Iterator[tuple[int, int]]:
    """The start and the end of each of a text's sentences or passages."""
    end = 0
    for part in parts:
        start = text.index(part, end)
        end = start + len(part)
        yield start, end


def last_question(text: str) -> str:
    """The last question near the end of a message, or the empty string."""
    asked = [sentence for sentence in sentences(text[-1000:])[-3:] if sentence[-1] in "?？"]
    return asked[-1][-200:] if asked else ""


def passages(text: str, size: int = PASSAGE_BYTES) -> list[str]:
    """Runs of whole sentences of at most `size` bytes. A text that fits is its own one passage."""
    if len(text) <= size and len(text.encode()) <= size:
        return [text]
    runs: list[list[str]] = []
    room = 0
    for piece in (part for sentence in _pieces(text) for part in _cut(sentence, size)):
        length = len(piece.encode())
        if length > room:
            runs.append([])
            room = size
        runs[-1].append(piece)
        room -= length
    return [passage for run in runs if (passage := "".join(run).strip())] or [text[:1]]


def _pieces(text: str) -> Iterator[str]:
    start = 0
    for end in _SENTENCE_END.finditer(text):
        yield text[start : end.end()]
        start = end.end()
    yield text[start:]


def _cut(sentence: str, size: int) -> Iterator[str]:
    """Cut a sentence that is too long, at a space where there is one."""
    start = 0
    while start < len(sentence):
        piece = sentence[start : start + size].encode()[:size].decode(errors="ignore")
        if start + len(piece) < len(sentence) and (space := piece.rfind(" ")) > len(piece) // 2:
            piece = piece[: space + 1]
        yield piece
        start += len(piece)
