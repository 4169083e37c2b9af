from datetime import UTC, datetime

import pytest

from stubs import TURNS, Faulty, ids, say, texts
from textmemory import InvalidInputError, ModelError


def test_turns_are_stored_before_it_returns(memory):
    chat = [say("hello", name="Ann"), say("hi", role="assistant", at="2022-03-02")]
    memory.observe(chat, session="s", at="2022-03-01T09:00Z", metadata={"app": "x"})
    first, second = memory.list(filter=TURNS)
    assert (first.text, first.role, first.speaker, first.session) == ("hello", "user", "Ann", "s")
    assert (first.at, second.at) == (datetime(2022, 3, 1, 9, tzinfo=UTC), datetime(2022, 3, 2, tzinfo=UTC))
    assert (second.role, second.metadata) == ("assistant", {"app": "x"})


def test_repeating_a_call_adds_nothing(memory):
    chat = [say("hello", "m1"), say("hi", "m2", "assistant")]
    stored = memory.observe(chat, session="s").result().turns
    assert memory.observe(chat, session="s").result().turns == memory.observe(chat, session="t").result().turns == []
    assert memory.list(filter=TURNS) == stored
    assert ids(memory.observe([*chat, say("bye", "m3")], session="s").result().turns) == ["m3"]


def test_equal_messages_with_no_id_are_all_kept(memory):
    memory.observe([say("ok"), say("ok")])
    memory.observe([say("ok")])
    assert memory.count(filter=TURNS) == 3


def test_an_edit_keeps_its_place(memory):
    memory.observe([say("harbour", "m1"), say("hi", "m2")], session="s")
    memory.observe([say("bread", "m1"), say("bye", "m3")], session="s")
    assert [(turn.text, turn.position) for turn in memory.list(filter=TURNS)] == [("bread", 0), ("hi", 1), ("bye", 2)]
    assert memory.search("harbour", min_similarity=0.5) == []


@pytest.mark.parametrize("taken", ["turn", "note"])
def test_an_id_that_is_taken_fails_the_whole_call(memory, taken):
    memory.observe([say("hello", "turn")], session="monday")
    memory.remember("oak", id="note")
    before = memory.list()
    with pytest.raises(InvalidInputError, match=f"belongs to a {taken}"):
        memory.observe([say("fine", "new"), say("other", taken)], session="tuesday")
    assert memory.list() == before


def test_each_session_counts_its_own_positions(open_memory):
    for session in ("a", "b", None, "a", None):
        open_memory().observe([say("hello")], session=session)
    assert [turn.position for turn in open_memory().list(filter=TURNS)] == [0, 0, 0, 1, 1]


def test_only_words_are_kept_and_the_rest_is_reported(memory):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    chat = [
        say("Answer in short sentences", role="system"),
        say([{"type": "text", "text": "Cider"}, image, "and perry"]),
        say(None, role="assistant", tool_calls=[{"name": "look"}]),
        say("result", role="tool"),
        say(" \n"),
    ]
    outcome = memory.observe(chat).result()
    assert texts(memory.list(filter=TURNS)) == ["Cider\nand perry"]
    assert [skip.reason for skip in outcome.skipped] == ["system message", "no text", "tool message", "no text"]


def test_a_failing_embedder_stores_no_turn(open_memory):
    memory = open_memory(embedder=Faulty("kale", OSError("down")))
    with pytest.raises(ModelError, match="down"):
        memory.observe([say("leeks"), say("kale")])
    assert memory.count() == 0
