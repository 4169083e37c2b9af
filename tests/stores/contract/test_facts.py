"""Facts through their life: added, repeated, replaced, restored, merged, evicted and forgotten."""

import pytest

from stubs import FACTS, TURNS, Scripted, extracts, facts, ids, say, texts
from textmemory import InvalidInputError, NotFoundError

BERLIN, MUNICH = "I live in Berlin.", "I moved to Munich."


def fact(memory, word):
    (found,) = memory.list(filter={**FACTS, "@text": {"$contains": word}})
    return found


def test_a_fact_carries_what_its_turn_had(memory):
    outcome = memory.observe([say(BERLIN, "m1", name="Ana")], session="s", at="2024-05-01", metadata={"a": 1}).result()
    (added,) = outcome.added
    assert added == memory.get(added.id)
    assert (added.sources, added.speaker, added.session, added.metadata) == (("m1",), "Ana", "s", {"a": 1})
    assert added.at == memory.get("m1").at


def test_a_turn_and_its_facts_take_one_place(memory):
    memory.observe([say("I live in Berlin. I work at a bakery in Berlin.")])
    assert memory.count(filter=FACTS) == 2
    assert len(memory.recall("Berlin")) == 1
    assert len(memory.recall("Berlin", filter=FACTS)) == 2


def test_a_repeated_fact_is_kept_once_with_both_sources(memory):
    (first,) = memory.observe([say(BERLIN, "m1")]).result().added
    (skipped,) = memory.observe([say("i live in Berlin", "m2")]).result().skipped
    assert (skipped.reason, skipped.id) == ("duplicate", first.id)
    assert fact(memory, "Berlin").sources == ("m1", "m2")


@pytest.mark.parametrize("together", [True, False])
def test_a_change_replaces_and_can_be_restored(memory, together):
    messages = [say(BERLIN, "m1", at="2023-01-01"), say(MUNICH, "m2", at="2024-01-01")]
    for batch in [messages] if together else [[message] for message in messages]:
        outcome = memory.observe(batch).result()
    (old,) = outcome.replaced
    assert facts(memory) == [MUNICH]
    assert texts(memory.history(old.id)) == texts(memory.history(old.replaced_by)) == [BERLIN, MUNICH]
    assert memory.best("Where do I live?").record.text == MUNICH
    assert "Berlin" not in memory.context("Where do I live?")
    assert "Munich" in memory.context("Where do I live?")
    assert f'(outdated, since changed): "{BERLIN}"' in memory.context("Where did I live before?")

    assert ids(memory.restore(old.id)) == [old.id]
    assert facts(memory) == [BERLIN, MUNICH]
    assert "outdated" not in memory.context("Where did I live before?")
    with pytest.raises(InvalidInputError, match="replaced nothing"):
        memory.restore(old.id)
    with pytest.raises(NotFoundError):
        memory.restore("unknown")


def test_what_was_said_later_wins_whenever_it_arrives(memory):
    memory.observe([say(MUNICH)], at="2025-01-01")
    outcome = memory.observe([say(BERLIN)], at="2020-01-01").result()
    assert (outcome.added, texts(outcome.replaced)) == ([], [BERLIN])
    assert facts(memory) == [MUNICH]


def test_one_speaker_never_replaces_another(memory):
    memory.observe([say(BERLIN, name="Ana"), say(MUNICH, name="Ben"), say(BERLIN, name="Cy")])
    assert facts(memory) == [BERLIN, MUNICH, BERLIN]


def test_an_edit_takes_back_the_old_texts_facts(memory):
    memory.observe([say("I have a cat.", "m1")])
    memory.observe([say("I have a dog.", "m1")])
    assert facts(memory) == ["I have a dog."]


def test_forgetting_a_fact_follows_its_links(memory):
    messages = [say(f"{BERLIN} I have a cat.", "m1"), say("Berlin is big.", "r1", "assistant"), say(MUNICH, "m2")]
    memory.observe([*messages, say("What time is it?", "m3")])
    memory.summarize(messages)
    memory.forget(fact(memory, "Munich").id)
    assert texts(memory.list()) == ["What time is it?", "I have a cat."]
    assert memory.forget(filter={"@text": {"$contains": "Berlin"}}) == 0

    assert {skipped.reason for skipped in memory.observe(messages).result().skipped} == {"forgotten"}
    assert memory.summarize(messages).episodes == []
    memory.clear()
    assert len(memory.observe(messages).result().turns) == 3


def test_forgetting_a_turn_erases_what_came_only_from_it(memory):
    memory.observe([say(BERLIN, "m1"), say("I have a cat.", "m2"), say(f"{MUNICH} I have a cat.", "m3")])
    assert memory.forget("m3") == 2
    assert facts(memory) == [BERLIN, "I have a cat."]
    assert fact(memory, "cat").sources == ("m2",)
    assert "Berlin" in memory.context("Where do I live?")


def test_merging_is_reported_and_can_be_undone(memory):
    memory.remember_many(["I love hiking", "I really love hiking!", "Gate code is 4417", "Gate code is 4471"])
    before = memory.list()
    assert memory.consolidate(threshold=0.5, dry_run=True).after == 3
    assert memory.list() == before

    report = memory.consolidate(threshold=0.5)
    assert (report.clusters_merged, report.before, report.after, memory.count()) == (1, 4, 3, 3)
    assert set(report.merges[0].record.sources) == set(ids(before[:2]))
    assert memory.consolidate(threshold=0.5).merges == []
    memory.restore(report.merges[0].record.id)
    assert ids(memory.list()) == ids(before)


def test_forgetting_a_merged_fact_reaches_its_parts_and_their_turns(open_memory):
    memory = open_memory(dedup_threshold=0)
    memory.observe([say("I have a cat.", "m1"), say("I have a cat.", "m2")])
    (merge,) = memory.consolidate().merges
    assert "outdated" not in memory.context("Did I have a cat?")
    assert memory.forget(merge.record.id) == 5


@pytest.mark.parametrize(
    ("policy", "evicted"), [("importance", "faint"), ("oldest", "old"), ("least_recalled", "faint")]
)
def test_eviction(open_memory, policy, evicted):
    gone = []
    memory = open_memory(max_records=3, eviction=policy, on_evict=gone.extend)
    memory.remember("vital", id="vital", importance="high", at="2000-01-01")
    memory.remember("old", id="old", at="2010-01-01")
    memory.remember("faint", id="faint", importance="low")
    memory.recall("old", k=1)
    memory.remember("new")
    assert ids(gone) == [evicted]
    assert (memory.get(evicted), memory.count()) == (None, 3)


def test_a_fact_outlives_its_turn(open_memory):
    memory = open_memory(max_turns=2)
    memory.observe([say(BERLIN), say("ok"), say("thanks")])
    assert texts(memory.list(filter=TURNS)) == ["ok", "thanks"]
    assert memory.best("Berlin").record.text == BERLIN


def test_pending_extraction_is_picked_up_at_the_next_opening(open_memory):
    outcome = open_memory(llm=Scripted(ConnectionError("down"))).observe([say("I paddle a lot", "m1")]).result()
    assert [failure.ids for failure in outcome.failed] == [("m1",)]
    later = open_memory(llm=Scripted(extracts("Paddles a lot")))
    later.flush()
    assert facts(later) == ["Paddles a lot"]


def test_a_filter_on_a_session_takes_back_only_what_was_said_in_it(memory):
    memory.observe([say(BERLIN)], session="a")
    memory.observe([say(MUNICH)], session="b")
    memory.observe([say("I moved to Paris.")], session="c")
    assert memory.forget(filter={"@session": "a"}) == memory.forget(filter={"@session": "c"}) == 2
    assert facts(memory) == [MUNICH]
    assert "Munich" in memory.context("Munich")


def test_a_filter_on_a_word_leaves_the_turns_other_facts(memory):
    memory.observe([say(f"{BERLIN} I have a cat."), say("Nice city.", role="assistant")])
    memory.forget(filter={"@text": {"$contains": "Berlin"}})
    assert texts(memory.list()) == ["I have a cat."]


def test_an_evicted_message_is_not_observed_again(open_memory):
    memory = open_memory(max_turns=1)
    for message in (say(BERLIN, "m1"), say(MUNICH, "m2"), say(BERLIN, "m1")):
        memory.observe([message])
    assert facts(memory) == [MUNICH]


def test_update_follows_links(memory):
    memory.observe([say("I have a cat.", "m1"), say(BERLIN)])
    memory.update("m1", text="[redacted]")
    memory.update(fact(memory, "Berlin").id, text="I live in Paris.")
    assert facts(memory) == ["I live in Paris."]
    assert "Berlin" not in memory.context("Do I live in Berlin?")
