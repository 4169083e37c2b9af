"""Text as hashed runs of words and letters. The shipped weights depend on every detail here."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import pairwise
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

_IDEOGRAPHS = 0x2E80  # from here on, one character is about a word
_WORD = re.compile(r"[\u2e80-\U0003ffff]|[^\W\u2e80-\U0003ffff]+|[^\w\s]")
_IGNORED = re.compile("[\u0300-\u036f'’]")
_DIGIT = re.compile(r"\d")
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_LONGEST_RUN = 5
_VECTOR_WEIGHT = 2.5


class Features(NamedTuple):
    hashes: NDArray[np.uint32]
    values: NDArray[np.float32]


def normalized(text: str) -> str:
    """Without the differences that casual typing makes: case, accents and apostrophes. All digits are one."""
    plain = text.lower() if text.isascii() else unicodedata.normalize("NFKD", text).casefold()
    return " ".join(_DIGIT.sub("0", _IGNORED.sub("", plain)).split())


def tokens(text: str) -> list[str]:
    return _WORD.findall(normalized(text))


def numbers(values: Mapping[str, float]) -> Features:
    return Features(_hashed(values), np.fromiter(values.values(), np.float32, len(values)))


def bag(names: Iterable[str], weight: float = 1, prefix: str = "") -> Features:
    """Named features, which together have the length `weight`."""
    return _scaled(_hashed(dict.fromkeys([prefix + name for name in names])), weight)


def word_runs(words: list[str], weight: float = 1, prefix: str = "") -> Features:
    return bag([*words, *map(" ".join, pairwise(["^", *words, "$"]))], weight, prefix)


def _letter_runs(text: str, weight: float) -> Features:
    """Each run of two to five characters, by a rolling hash. An ideograph counts alone too, but not in long runs."""
    codes = np.frombuffer(f" {normalized(text)} ".encode("utf-32-le", "replace"), "<u4").astype(np.uint64)
    runs, found = codes, [codes[codes >= _IDEOGRAPHS]]
    for length in range(2, min(_LONGEST_RUN, len(codes)) + 1):
        runs = runs[:-1] * _MIXER + codes[length - 1 :]
        found.append(runs if length < 4 else runs[codes[1 : len(runs) + 1] < _IDEOGRAPHS])
    return _scaled((np.concatenate(found) * _MIXER >> np.uint64(32)).astype(np.uint32), weight)


def of_text(text: str) -> Features:
    return joined(word_runs(tokens(text)), _letter_runs(text, 1.5))


def with_vector(features: Features, vector: NDArray[np.float32] | None) -> Features:
    """`vector` is the default embedder's, for English text. The models are fitted both with it and without."""
    return features if vector is None else joined(features, of_vector(vector, "vector"))


def of_vector(vector: NDArray[np.float32], name: str) -> Features:
    return Features(_vector_hashes(len(vector), name), np.append(_VECTOR_WEIGHT * vector, np.float32(1)))


@cache
def _vector_hashes(dimensions: int, name: str) -> NDArray[np.uint32]:
    return _hashed({f"{name} {index}": None for index in range(dimensions + 1)})


def joined(*parts: Features) -> Features:
    return Features(np.concatenate([part.hashes for part in parts]), np.concatenate([part.values for part in parts]))


def _hashed(names: Mapping[str, object]) -> NDArray[np.uint32]:
    return np.array([crc32(name.encode("utf-8", "replace")) for name in names], np.uint32)


def _scaled(hashes: NDArray[np.uint32], weight: float) -> Features:
    return Features(hashes, np.full(len(hashes), weight / max(len(hashes), 1) ** 0.5, np.float32))
