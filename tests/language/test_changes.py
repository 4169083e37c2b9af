"""What a later statement does to an earlier one, with no LLM."""

from functools import cache
from pathlib import Path

import pytest

from stubs import each, facts, say, texts
from textmemory import HashEmbedder, TextMemory

LINES = Path(__file__).with_name("pairs.tsv").read_text(encoding="utf-8").splitlines()
PAIRS = [line.split("\t") for line in LINES if not line.startswith("#")]


def told(memory, text, at=None, **fields):
    return memory.observe([say(text, **fields)], at=at).result()


def replaces(memory, old, new):
    told(memory, old, at="2026-01-01")
    return bool(told(memory, new, at="2026-03-01").replaced)


@cache
def replacing(*labels):
    with TextMemory() as memory:
        chosen = [pair for label, *pair in PAIRS if label in labels]
        return [pair for n, pair in enumerate(chosen) if replaces(memory.collection(str(n)), *pair)], len(chosen)


@pytest.mark.xfail(reason="about 14 of 335 are, most of them a town and then its district or its country")
def test_no_true_fact_is_replaced():
    assert replacing("both", "same")[0] == []


@pytest.mark.xfail(reason="about 198 of 251 are, which is just under four in five")
def test_most_changed_facts_are_replaced():
    replaced, count = replacing("changed")
    assert count >= 220 and len(replaced) >= 0.8 * count


def test_few_true_facts_are_replaced():
    replaced, count = replacing("both", "same")
    assert len(replaced) <= count / 20


@pytest.mark.xfail(reason="on these pairs, which are written to be hard, it is about 18.7 in 20")
def test_nineteen_replacements_in_twenty_are_right():
    assert len(replacing("changed")[0]) >= 19 * max(len(replacing("both", "same")[0]), 1)


@each(
    """
    I live in Graz. | I live in Vienna.
    I live in Bern. | I moved to Turku.
    I work at Siemens. | I work at Bosch now.
    My desk is on floor 2. | My desk is on floor 7.
    I'm allergic to peanuts. | I'm not allergic to peanuts after all.
    I'm vegan. | I'm no longer vegan.
    Always answer in French. | Stop answering in French.
    My dentist appointment is on April 10. | My dentist appointment was moved to April 17.
    I'm flying to Rome on March 20. | The Rome trip is cancelled.
    """,
    "old, new",
)
@pytest.mark.parametrize("embedder", [None, HashEmbedder()], ids=["default", "hash"])
def test_a_plain_change_replaces(embedder, old, new):
    with TextMemory(embedder=embedder) as memory:
        assert replaces(memory, old, new)


@each(
    """
    I live in Glasgow. | I haven't moved to London.
    I live in Boston. | My parents moved to Florida.
    my best friend Nadia is vegan | Nadia and I had a big fight
    My phone number is 0161 496 0123. | My new address is 14 Orchard Row.
    my email is ann@example.com | my email is not working
    My manager is Priya. | My manager is on vacation.
    I'm allergic to peanuts. | I'm allergic to shellfish.
    I'm allergic to peanuts. | had a peanut butter sandwich, was great
    I ran a marathon in May. | I ran a marathon in October.
    """,
    "old, new",
)
def test_what_replaces_nothing(memory, old, new):
    assert not replaces(memory, old, new) and old in facts(memory)


@pytest.mark.parametrize(
    "said",
    [
        ["Always answer in bullet points", "stop with the bullet points, normal prose pls"],
        ["Always reply in French.", "ok you can go back to english now"],
        ["Never use emojis.", "emojis are fine now actually"],
        ["my address is 902 Birch Ave", "it's 920 not 902"],
        ["we use arq for jobs", "we dropped arq, too flaky. its dramatiq now"],
        ["live w my bf Tom", "Tom and i broke up"],
        ["staging is at stg1.acme.dev", "staging moved to stg2.acme.dev", "staging url is now stg3.acme.dev"],
        ["I moved to Ghent.", "I moved to Turku."],
        ["My address is 14 Orchard Row, Apt 5B, Boise", "sorry typo, it's apt 5D"],
        ["we format with black and lint with flake8", "ruff replaces black and flake8 as of today"],
        ["Always run poetry lock before committing.", "Switched from poetry to uv"],
        ["Soy vegana.", "Ya no soy vegana."],
    ],
)
def test_an_earlier_statement_is_never_shown_without_its_change(memory, said):
    for day, text in enumerate(said, 1):
        told(memory, text, at=f"2025-03-0{day}")
    for query in ("", said[0], "what do you know about me?"):
        for k in (1, None):
            block = memory.context(query, k=k)
            assert said[0] not in block or max(said[-1].replace(". ", ", ").split(", "), key=len)[:14] in block


def test_the_later_of_two_linked_facts_comes_first_in_the_profile(memory):
    told(memory, "I'm allergic to peanuts and shellfish.", at="2026-01-01")
    told(memory, "I'm not allergic to peanuts after all.", at="2026-02-01")
    assert texts(memory.profile()) == [
        "I'm not allergic to peanuts after all.",
        "I'm allergic to peanuts and shellfish.",
    ]


def test_a_link_does_not_depend_on_what_has_been_erased(memory):
    memory.forget(*(record.id for record in memory.remember_many(["x"] * 2000)))
    told(memory, "my address is 902 Birch Ave", at="2026-01-01")
    told(memory, "it's 920 not 902", at="2026-01-02")
    assert "920" in memory.context("my address on Birch Ave", k=2)


def test_a_change_to_a_project_is_given_whoever_told_it(memory):
    told(memory, "we use poetry", at="2026-01-01", name="Ana")
    told(memory, "we moved to uv", at="2026-02-01", name="Ben")
    assert "we moved to uv" in memory.context("do we use poetry?", k=2)


def test_a_project_is_shared_by_its_speakers_and_a_home_is_not(memory):
    told(memory, "we use poetry", at="2026-01-01", name="Ana")
    told(memory, "I live in Graz.", at="2026-01-01", name="Ana")
    told(memory, "we moved from poetry to uv", at="2026-02-01", name="Ben")
    told(memory, "I moved to Munich.", at="2026-02-01", name="Ben")
    assert "we use poetry" not in facts(memory) and "I live in Graz." in facts(memory)


@pytest.mark.parametrize("text", ["?", "I", "My is", ", not", "我住在北京", "\0", "I moved to A " * 50_000], ids=len)
def test_odd_text_is_replaced_by_nothing(quick, text):
    note = quick.remember(text, at="2026-01-01")
    told(quick, "I moved to Munich.", at="2026-02-01")
    assert quick.get(note.id).replaced_by is None


@pytest.mark.parametrize(
    "text", ["", " ", "?", "I", "My is", ", not", "我住在北京", "\0", "I moved to A " * 50_000], ids=len
)
def test_odd_text_replaces_nothing(quick, text):
    note = quick.remember("I live in Berlin.", at="2026-01-01")
    told(quick, text, at="2026-02-01")
    assert quick.get(note.id).replaced_by is None


def test_no_text_replaces_itself():
    said = sorted({text for _, *pair in PAIRS for text in pair})
    with TextMemory(embedder=HashEmbedder(), dedup_threshold=0) as memory:
        assert [text for n, text in enumerate(said) if replaces(memory.collection(str(n)), text, text)] == []
