from pathlib import Path

import pytest

from textmemory.language.duplicates import differs, identical, keeps_details, same


@pytest.mark.parametrize(
    ("a", "b"),
    [("I collect stamps.", " i  collect STAMPS"), ("我住在北京。", "我住在北京"), ("Große Straße!", "GROSSE STRASSE")],
)
def test_identical_ignores_case_spacing_and_end_punctuation(a, b):
    assert identical(a, b)
    assert same(a, b)
    assert not differs(a, b)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("I use C", "I use C++"),
        ("I use C#", "I use C"),
        ("It is -5", "It is 5"),
        ("I take 1.5 mg", "I take 15 mg"),
        ("I earn $50", "I earn €50"),
        ("I like hiking", "I like hiking in Wales"),
        ("I don't really eat meat", "I don't eat meat"),
        ("मुझे दाल पसंद है", "मुझे दिल पसंद है"),
        ("I'm allergic to cats", "I'm seriously allergic to cats"),
    ],
)
def test_other_information_is_not_the_same(a, b):
    assert not same(a, b)
    assert not same(b, a)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Gate code is 4417", "Shed code is 4471"),
        ("The meeting is at 3pm", "The meeting is at 3am"),
        ("I have two cats", "I have three cats"),
        ("Anna reports to Ben", "Ben reports to Anna"),
        ("Anna likes tea", "Maria likes tea"),
        ("I owe Ben money", "Ben owes me money"),
        ("I prefer tea to coffee", "I prefer coffee to tea"),
        ("Anna is Ben's manager", "Ben is Anna's manager"),
        ("My son is 5", "My daughter is 5"),
        ("I have 2 cats and 3 dogs", "I have 3 cats and 2 dogs"),
        ("I'm allergic to peanuts", "I'm not allergic to peanuts"),
        ("I live in Berlin", "I used to live in Berlin"),
        ("Lives in Berlin", "Lives in Munich"),
        ("i live in berlin", "i live in munich"),
        ("Yoga is on monday", "Yoga is on friday"),
        ("我有2只猫", "我有3只猫"),
    ],
)
def test_differs(a, b):
    assert differs(a, b)
    assert differs(b, a)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Cycles to work", "Commutes by bicycle"),
        ("I have two cats", "User owns 2 cats"),
        ("Dislikes jazz", "I don't like jazz"),
        ("I live in Berlin", "Berlin is my home"),
        ("My manager is Alice", "Alice is my manager"),
        ("Likes tea and coffee", "Enjoys coffee and tea"),
        ("On Fridays I play chess", "I play chess on Fridays"),
        ("Loves hiking", "Hiking is a favourite hobby"),
        ("Prefers short answers", "Keep answers brief"),
        ("Is a vegetarian", "Follows a vegetarian diet"),
    ],
)
def test_a_paraphrase_does_not_differ(a, b):
    assert not differs(a, b)
    assert not differs(b, a)


@pytest.mark.parametrize(
    ("merged", "parts", "kept"),
    [
        ("Commutes to work by bicycle", ["Cycles to work", "Commutes by bicycle"], True),
        ("Has 2 cats, Tom and Felix", ["I have two cats", "My cats are Tom and Felix"], True),
        ("Has cats, Tom and Felix", ["I have two cats", "My cats are Tom and Felix"], False),
        ("Gate code is 4417", ["Gate code is 4417", "Shed code is 4471"], False),
        ("Someone reports to Ben", ["Anna reports to Ben"], False),
        ("Eats meat and fish", ["I don't eat meat", "I eat fish"], False),
        ("Does not eat meat", ["I eat meat", "Eats meat daily"], False),
        ("Eats fish but no meat", ["I don't eat meat", "I eat fish"], True),
        ("", ["Cycles to work"], False),
    ],
)
def test_keeps_details(merged, parts, kept):
    assert keeps_details(merged, parts) is kept


LINES = Path(__file__).with_name("pairs.tsv").read_text(encoding="utf-8").splitlines()
PAIRS = [line.split("\t") for line in LINES if not line.startswith("#")]


def test_two_facts_are_never_taken_for_one():
    assert [pair for label, *pair in PAIRS if label != "same" and same(*pair)] == []


def test_rewordings_are_one_fact():
    assert [pair for label, *pair in PAIRS if label == "same" and (not same(*pair) or differs(*pair))] == []
