import random
import re
from pathlib import Path

import pytest

from textmemory.text.passages import passages, sentences
from textmemory.text.terms import terms


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("running", "She runs"),
        ("ZURICH", "Zürich"),
        ("cafe\u0301", "café"),
        ("ＡＢＣ", "abc"),
        ("strasse", "Straße"),
        ("4417", "ERR-4417"),
        ("david", "David’s"),
        ("猫", "我的猫很可爱"),
        ("서울", "서울에서"),
        ("москва", "Москва!"),
        ("हिन्दी", "मुझे हिन्दी पसंद है"),
    ],
)
def test_a_word_is_found_in_its_other_forms(query, text):
    assert set() < set(terms(query)) <= set(terms(text))


def test_stop_words_and_punctuation_give_no_terms():
    assert terms("What is it that I didn't do?") == terms("…!?") == terms("") == []


def test_identifiers_stay_apart():
    assert len({frozenset(terms(name)) for name in ("C", "C#", "C++")}) == 3
    assert "err-4417" in terms("Got ERR-4417.")


def test_sentences_do_not_end_at_abbreviations():
    expected = ["Dr. Lee met J. Smith at 3.30 today.", "Really?", "好。", "Yes"]
    assert sentences("Dr. Lee met J. Smith at 3.30 today. Really?\n好。Yes") == expected


def test_no_pattern_has_a_possessive_group():
    """Python 3.11.0 to 3.11.4 match them wrongly."""
    root = Path(__file__).parents[2]
    files = [*root.glob("core/**/*.py"), *root.glob("*_textmemory/*.py")]
    possessive = re.compile(r"(?<!\\)\)(?:[*+?]|\{+[\d,]+\}+)\+")
    assert files and [file.name for file in files if possessive.search(file.read_text("utf-8"))] == []


def test_a_short_text_is_its_own_passage():
    assert passages(" One. Two. ") == [" One. Two. "]


def test_passages_fit_and_lose_nothing():
    rng = random.Random(0)
    for _ in range(100):
        text = "".join(rng.choices(["word", " ", ". ", "\n", "記憶", "🍅", "。", "x" * 90], k=rng.randrange(1, 300)))
        cut = passages(text, 64)
        assert all(0 < len(passage.encode()) <= 64 for passage in cut)
        assert "".join("".join(cut).split()) == "".join(text.split())
