"""The links between records, as `textmemory.lineage` and `write.forget` state their rules."""

import pytest

from stubs import FACTS, TURNS, Scripted, extracts, facts, ids, say, texts
from textmemory import HashEmbedder, TextMemory

ALLERGY, BERLIN, MUNICH = "I'm allergic to peanuts.", "I live in Berlin.", "I moved to Munich."
KEPT, UNKEPT, EVICTED = {}, {"keep_turns": False}, {"max_turns": 1}


@pytest.mark.parametrize("options", [KEPT, UNKEPT, EVICTED], ids=["kept", "unkept", "evicted"])
@pytest.mark.parametrize(("first", "last"), [("s1", "s2"), ("s2", "s1")])
def test_a_fact_said_in_two_sessions_goes_with_the_last(open_memory, options, first, last):
    memory, days = open_memory(**options), {"s1": "2025-01-01", "s2": "2025-02-01"}
    for session, day in days.items():
        memory.observe([say(ALLERGY, session), say("Noted.", role="assistant")], session=session, at=day)
    memory.forget(filter={"@session": first})
    (left,) = memory.list(filter=FACTS)
    assert (left.sources, left.session, str(left.at.date())) == ((last,), last, days[last])
    assert first not in left.model_dump_json()
    memory.forget(filter={"@session": last})
    assert memory.count() == 0


def test_a_fact_is_found_by_the_metadata_of_each_who_said_it(memory):
    for agent in ("chef", "coach"):
        memory.observe([say(ALLERGY, agent)], metadata={"agent": agent})
    assert "peanuts" in memory.context("Suggest a dinner", filter={"agent": "coach"})
    assert memory.context("Suggest a dinner").count("peanuts") == 1
    memory.forget("chef")
    assert [fact.metadata for fact in memory.list(filter=FACTS)] == [{"agent": "coach"}]


def test_forgetting_a_fact_reaches_it_under_any_metadata(memory):
    for agent in "abc":
        memory.observe([say(ALLERGY, agent)], metadata={"agent": agent})
    memory.forget("a")
    memory.forget(memory.list(filter=FACTS)[0].id)
    assert memory.count() == 0


@pytest.mark.parametrize("order", [(0, 1, 2), (0, 2, 1), (2, 0, 1), (1, 2, 0)])
def test_forgetting_the_latest_saying_makes_the_one_before_it_current(memory, order):
    said = [
        say(BERLIN, "jan", at="2025-01-01"),
        say(MUNICH, "jun", at="2025-06-01"),
        say(BERLIN, "dec", at="2025-12-01"),
    ]
    for index in order:
        memory.observe([said[index]])
    assert facts(memory) == [BERLIN]
    memory.forget("dec")
    assert facts(memory) == [MUNICH]


def test_a_note_that_overwrites_a_turn_leaves_no_orphan(memory):
    memory.observe([say(ALLERGY, "m1")])
    memory.remember("Something else.", id="m1")
    assert texts(memory.list()) == ["Something else."]


def test_a_fact_that_stays_does_not_point_to_its_forgotten_turn(memory):
    berlin, _ = memory.observe([say(f"{BERLIN} I have a cat.", "m1")]).result().added
    memory.forget(berlin.id)
    assert [(fact.text, fact.sources) for fact in memory.list()] == [("I have a cat.", ())]


@pytest.mark.parametrize("change", ["forget", "update", "overwrite"])
def test_a_merged_record_goes_when_one_of_its_parts_does(memory, change):
    gone, kept = memory.remember_many(["I really love hiking!", "I love hiking"])
    memory.observe([say("I really love hiking!", "m1")])
    (merge,) = memory.consolidate(threshold=0.5).merges
    if change == "forget":
        memory.forget(gone.id)
        assert memory.count() == 0
    else:
        memory.update(gone.id, text="Owns a kayak") if change == "update" else memory.remember("A kayak", id=gone.id)
        assert memory.get(merge.record.id) is None
        assert ids(memory.list(filter={"@origin": "note"})) == [gone.id, kept.id]


def test_a_merged_fact_has_only_turns_as_sources_and_outlives_one(open_memory):
    memory = open_memory(dedup_threshold=0)
    memory.observe([say("I really love hiking.", "m1"), say("I love hiking.", "m2")])
    assert memory.consolidate(threshold=0.5).merges[0].record.sources == ("m1", "m2")
    memory.forget("m1")
    assert facts(memory) == ["I love hiking."]


@pytest.mark.parametrize("session", ["s", None])
def test_loaded_chats_keep_their_own_positions(memory, session, tmp_path):
    memory.observe([say("Which instrument do you play?", role="assistant"), say("The oboe.")], session=session)
    with TextMemory(embedder=HashEmbedder()) as other:
        other.observe([say("Which fruit do you like?", role="assistant"), say("I like quince.")], session=session)
        other.export(tmp_path / "other.jsonl")
        for _ in range(2):
            memory.load(tmp_path / "other.jsonl")
        other.observe([say("Thanks.")], session=session)
        memory.observe([say("Bye.")], session=session)
        other.copy_to(memory)
    positions = {turn.text: turn.position for turn in memory.list(filter=TURNS)}
    assert len(set(positions.values())) == len(positions) == 6
    assert '(asked "Which instrument do you play?"): "The oboe."' in memory.context("oboe")
    assert '(asked "Which fruit do you like?"): "I like quince."' in memory.context("quince", filter=TURNS)
    (quince,) = memory.list(filter={**FACTS, "@text": {"$contains": "quince"}})
    assert quince.position == positions["I like quince."]


def test_a_model_given_for_one_call_sees_only_that_collection(open_memory):
    open_memory(llm=Scripted(ConnectionError("down"))).collection("ana").observe([say("I have zqmarker")]).result()
    memory, bens = open_memory(), Scripted(extracts())
    memory.collection("ben").observe([say("hello")], llm=bens)
    memory.flush()
    assert ["zqmarker" in prompt for prompt in bens.prompts] == [False]


def test_a_corrected_fact_is_shown_as_one_and_keeps_its_history(memory):
    (fact,) = memory.observe([say(BERLIN)]).result().added
    memory.update(fact.id, text="I live in Bern.")
    assert texts(memory.history(fact.id)) == [BERLIN, "I live in Bern."]
    block = memory.context("Where do I live?")
    assert '(corrected afterwards, not their words): "I live in Bern."' in block and "Berlin" not in block


def test_an_expired_fact_is_not_shown_through_its_turn(memory):
    berlin, _ = memory.observe([say(f"{BERLIN} I have a cat.")]).result().added
    memory.update(berlin.id, expires_at="2001-01-01")
    assert "Berlin" not in memory.context("Did I live in Berlin with a cat?")
    assert "cat" in memory.context("Did I live in Berlin with a cat?")


def test_mentions_are_found_and_can_be_forgotten(memory):
    (fact,) = memory.observe([say("I have HIV.", "m1")], session="s1").result().added
    later = [say("Any advice?", "m2"), say("Since you have HIV, see a doctor first.", "r2", "assistant")]
    memory.observe(later, session="s2")
    assert ids(memory.mentions(fact.id)) == ["m1", "r2"]
    memory.forget(fact.id, mentions=True)
    assert ids(memory.list()) == ["m2"]
