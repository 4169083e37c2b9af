import pytest

from stubs import facts, say
from textmemory import HashEmbedder, InvalidInputError, TextMemory

SAID = ["I live in Berlin.", "I have a dog called Rex.", "I moved to Munich.", "I play the cello."]


@pytest.fixture
def memory(path):
    """Its turns were stored with no facts."""
    with TextMemory(path, embedder=HashEmbedder(), extractor=None) as plain:
        for day, text in enumerate(SAID, 1):
            plain.collection("ann").observe([say(text, f"m{day}")], at=f"2025-03-0{day}")
        with pytest.raises(InvalidInputError, match="extractor=None"):
            plain.relearn()
    with TextMemory(path, embedder=HashEmbedder()) as opened:
        yield opened


def test_it_finds_the_facts_and_changes_nothing_the_second_time(memory):
    memory.relearn()
    before = (ann := memory.collection("ann")).list()
    assert facts(ann) == SAID[1:]
    assert memory.relearn().added == [] and ann.list() == before


def test_it_is_safe_to_interrupt(memory, monkeypatch):
    def stop(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        memory.relearn(progress=stop)
    memory.relearn()
    assert facts(memory.collection("ann")) == SAID[1:]


def test_it_keeps_edits_and_brings_back_nothing_that_was_forgotten(memory):
    (ann := memory.collection("ann")).relearn()
    dog, home, cello = ann.list(filter={"@origin": "fact"})
    ann.update(dog.id, text="I have a dog called Max.")
    ann.update(home.id, importance="high")
    ann.forget(cello.id)
    ann.relearn()
    assert sorted(facts(ann)) == ["I have a dog called Max.", "I moved to Munich."]
    assert ann.get(home.id).importance == "high"
