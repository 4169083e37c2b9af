from pathlib import Path

import pytest

from textmemory.language.changes import supersedes, topics
from textmemory.language.duplicates import differs, same

LINES = Path(__file__).with_name("pairs.tsv").read_text(encoding="utf-8").splitlines()
PAIRS = [line.split("\t") for line in LINES if not line.startswith("#")]


def labelled(*labels):
    return [(old, new) for label, old, new in PAIRS if label in labels]


def test_no_true_fact_is_replaced():
    assert [pair for pair in labelled("both", "same") if supersedes(*pair)] == []


def test_most_changed_facts_are_replaced():
    changed = labelled("changed")
    assert len(PAIRS) >= 220
    assert sum(supersedes(*pair) for pair in changed) >= 0.8 * len(changed)


def test_two_facts_are_never_taken_for_one():
    assert [pair for pair in labelled("both", "changed") if same(*pair)] == []


def test_rewordings_are_one_fact():
    assert [pair for pair in labelled("same") if not same(*pair) or differs(*pair)] == []


def test_no_text_supersedes_itself():
    assert [text for _, *texts in PAIRS for text in texts if supersedes(text, text)] == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I moved to Munich last month.", {"home"}),
        ("Lives in Berlin", {"home"}),
        ("I don't live in Ghent any more.", {"home"}),
        ("I left Shopify in March.", {"employer", "job"}),
        ("My desk is on floor 2", {"my:desk"}),
        ("The user's name is David", {"my:name"}),
        ("From now on answer in German", {"language"}),
        ("My sister moved to Rome.", {"sister:home"}),
        ("My friend is Tom.", set()),
        ("I'm allergic to peanuts.", set()),
    ],
)
def test_topics(text, expected):
    assert set(topics(text)) == expected


@pytest.mark.parametrize(
    "text", ["", " ", "?", "I", "My is", ", not", "我住在北京", "\0", "I moved to A " * 50_000], ids=len
)
def test_odd_text_changes_nothing(text):
    assert not supersedes(text, "I moved to Munich.")
    assert not supersedes("I live in Berlin.", text)
    assert topics(text) == ()
