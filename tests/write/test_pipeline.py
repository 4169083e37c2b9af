"""Extraction from `observe` to the store, with a scripted LLM."""

import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from stubs import TURNS, Faulty, Fixed, Scripted, extracts, facts, say, texts
from textmemory import Claim, HashEmbedder, InvalidInputError, TextMemory
from textmemory.write import background


def opened(llm=None, location=None, **options):
    return TextMemory(location, **{"embedder": HashEmbedder(), "llm": llm, **options})


class Held(Scripted):
    """Answers only once it is released."""

    def __init__(self, *replies):
        super().__init__(*replies)
        self.asked, self.released = threading.Event(), threading.Event()

    def __call__(self, messages):
        self.asked.set()
        assert self.released.wait(60)
        return super().__call__(messages)


def test_observe_returns_with_the_turns_stored_and_the_llm_still_at_work():
    llm = Held(extracts("Owns a kayak"))
    with opened(llm) as memory:
        observation = memory.observe([say("I own a kayak"), say("Nice", role="assistant")])
        assert llm.asked.wait(60)
        assert not observation.done()
        assert len(memory.recall("kayak")) == memory.remember("reads and writes go on").sequence == 2
        llm.released.set()
        assert texts(observation.result().added) == ["Owns a kayak"]
        assert len(llm.prompts) == 1


def test_each_change_replaces_the_last_in_order():
    changes = [extracts({"text": f"Sits on floor {floor}", "replaces": [0]}) for floor in (5, 7)]
    with opened(Scripted(extracts("Sits on floor 2"), *changes)) as memory:
        for text in ("My desk is on floor 2", "I moved to floor 5", "Now I sit on floor 7"):
            memory.observe([say(text)])
        memory.flush()
        (hit,) = memory.search("which floor?", filter={"@origin": "fact"})
        assert texts(memory.history(hit.record.id)) == [f"Sits on floor {floor}" for floor in (2, 5, 7)]
        assert re.findall(r"floor (\d)", memory.context("floor 2 desk")) in (["7"], ["7", "7"])


def test_a_contradiction_replaces_a_note_and_is_stored_itself():
    with opened(Scripted(extracts({"text": "Dislikes jazz", "replaces": [0]}))) as memory:
        note = memory.remember("Enjoys jazz")
        memory.observe([say("I can't stand jazz any more")]).result()
        assert texts(memory.history(note.id)) == ["Enjoys jazz", "Dislikes jazz"]
        assert memory.count(filter={"@origin": {"$ne": "turn"}}) == 1


def test_the_same_text_again_is_a_duplicate_whatever_the_llm_says():
    with opened(Scripted(extracts({"text": "The kiln fires on Tuesdays", "replaces": [0]}))) as memory:
        (first,) = memory.observe([say("kiln")]).result().added
        second = memory.observe([say("kiln again")]).result()
        assert [(each.reason, each.id) for each in second.skipped] == [("duplicate", first.id)]
        assert memory.get(first.id).replaced_by is None


@pytest.mark.parametrize(
    ("old", "new", "kept"),
    [
        ("Cycles to work", "Commutes by bicycle", 1),
        ("Meets at 3pm", "Meets at 4pm", 2),
        ("Is a vegan", "Is not a vegan", None),
    ],
)
def test_the_llms_same_does_not_hide_a_difference(old, new, kept):
    with opened(Scripted(extracts(old), extracts({"text": new, "same_as": 0})), background=False) as memory:
        memory.observe([say(old), say(new)])
        assert facts(memory) == [old] if kept == 1 else new in facts(memory)


@pytest.mark.parametrize(("threshold", "kept"), [(0, 3), (0.5, 1), (1, 2)])
def test_dedup_threshold(threshold, kept):
    with opened(dedup_threshold=threshold) as memory:
        memory.observe([say("I love hiking."), say("I love hiking."), say("I really love hiking.")])
        assert len(facts(memory)) == kept


def test_the_same_words_on_another_day_are_another_event(quick):
    for day in ("2025-03-01", "2025-03-01", "2025-04-01"):
        quick.observe([say("I ran a marathon yesterday.")], at=day)
    assert len(facts(quick)) == 2


def test_numbers_that_the_llm_was_not_shown_are_reported():
    with opened(Scripted(extracts({"text": "Rides a tandem", "replaces": [41, -1]}))) as memory:
        memory.remember_many(["Rides a bus", "Rides a horse"])
        outcome = memory.observe([say("I ride a tandem")]).result()
        assert (texts(outcome.added), outcome.replaced) == (["Rides a tandem"], [])
        assert "41" in str(outcome.skipped)


def test_a_backfilled_conflict_becomes_history():
    with opened(Scripted(extracts("Drives a van"), extracts({"text": "Drives a coupe", "replaces": [0]}))) as memory:
        memory.observe([say("van")], at="2025-01-01")
        (old,) = memory.observe([say("coupe")], at="2020-01-01").result().replaced
        assert facts(memory) == ["Drives a van"]
        assert texts(memory.history(old.id)) == ["Drives a coupe", "Drives a van"]


@pytest.mark.parametrize("fault", [RuntimeError("no"), lambda vectors: vectors[:2], lambda v: np.array(v) * np.nan])
def test_a_failed_embedding_writes_no_fact_and_a_retry_writes_all(fault):
    embedder = Faulty("Grows kale", fault)
    with opened(Scripted(extracts("Grows leeks", "Grows kale", "Grows beets")), embedder=embedder) as memory:
        assert memory.observe([say("I grow leeks, kale and beets", "m1")]).result().failed
        assert not any(fact.startswith("Grows") for fact in facts(memory))
        embedder.trigger = None
        assert (
            len(memory.observe([say("I grow leeks, kale and beets", "m1")]).result().added) == len(facts(memory)) == 3
        )


def test_a_broken_reply_is_a_failure_and_no_facts_is_not():
    with opened(Scripted("not JSON")) as broken, opened(llm := Scripted(extracts())) as empty:
        assert broken.observe([say("hello")]).result().failed
        assert not empty.observe([say("hello")]).result().failed
        assert (len(llm.prompts), facts(empty), broken.count()) == (1, [], 1)


def test_a_turn_forgotten_during_extraction_leaves_no_fact():
    llm = Held(extracts("Owns a kayak"))
    with opened(llm) as memory:
        observation = memory.observe([say("I paddle", "m1"), say("I row", "m2")])
        assert llm.asked.wait(60)
        memory.forget("m1", "m2")
        llm.released.set()
        assert (observation.result().added, memory.count(), len(llm.prompts)) == ([], 0, 1)


def test_two_writers_racing_on_one_fact_leave_one(path):
    barrier = threading.Barrier(2, timeout=60)
    llm = Scripted(lambda: (barrier.wait(), extracts("Collects stamps"))[1])
    with opened(llm, path, background=False) as one, opened(llm, path, background=False) as other:
        with ThreadPoolExecutor(2) as pool:
            outcomes = list(pool.map(lambda memory: memory.observe([say("I collect stamps")]).result(), [one, other]))
        assert sorted((len(each.added), len(each.skipped)) for each in outcomes) == [(0, 1), (1, 0)]
        assert facts(one) == ["Collects stamps"]


def test_work_pending_at_an_exit_is_picked_up(path):
    script = f"""
import threading, textmemory as t
memory = t.TextMemory({str(path)!r}, embedder=t.HashEmbedder(), llm=lambda messages: threading.Event().wait())
memory.observe([{{"role": "user", "content": "I own a kayak"}}])
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)
    with opened(Scripted(extracts("Owns a kayak")), path) as memory:
        memory.flush()
        assert facts(memory) == ["Owns a kayak"]


def test_a_full_queue_puts_work_off_and_loses_none(monkeypatch):
    monkeypatch.setattr(background, "MOST_QUEUED", 1)
    llm = Held(extracts("Owns a kayak"), extracts("Plays chess"))
    with opened(llm) as memory:
        memory.observe([say("I own a kayak")])
        assert "queue is full" in memory.observe([say("I play chess")]).result().failed[0].reason
        llm.released.set()
        memory.flush()
        assert facts(memory) == ["Owns a kayak", "Plays chess"]


def test_before_store_masks_turns_before_extraction_and_can_cancel_facts():
    def hook(records):
        masked = [record.model_copy(update={"text": re.sub(r"\d{4}", "####", record.text)}) for record in records]
        return [record for record in masked if "chess" not in record.text]

    llm = Scripted(extracts("Owns kayak ####", "Owns a kayak for chess"))
    with opened(llm, before_store=hook) as memory:
        outcome = memory.observe([say("I own kayak 7741")]).result()
        assert texts(memory.list()) == ["I own kayak ####", "Owns kayak ####"]
        assert "7741" not in llm.prompts[0]
        assert [each.reason for each in outcome.skipped] == ["cancelled by before_store"]


def test_before_store_can_cancel_all_but_not_invent():
    with opened(before_store=lambda records: []) as memory:
        assert len(memory.observe([say("I have a cat."), say("hello")]).result().skipped) == 2
        assert memory.count() == 0
    with (
        opened(before_store=lambda records: ["text"]) as memory,
        pytest.raises(InvalidInputError, match="before_store"),
    ):
        memory.observe([say("hello")])


@pytest.mark.parametrize("llm", [None, Scripted(extracts("I have a cat."))])
def test_without_turns_only_facts_reach_the_file(path, llm):
    with opened(llm, path, keep_turns=False) as memory:
        messages = [say("I have a cat. Is zqmarker a word?", "m1")]
        assert memory.observe(messages).done()
        assert memory.observe(messages).result().added == []
        assert (facts(memory), memory.count(filter=TURNS)) == (["I have a cat."], 0)
        assert "cat" in memory.context("cat")
    assert b"zqmarker" not in path.read_bytes()


def test_no_extractor_and_a_custom_one():
    with opened(extractor=None) as plain, opened(extractor=lambda said: [Claim(said.turn.text.upper())]) as custom:
        assert plain.observe([say("I have a cat.")]).result().added == []
        assert texts(custom.observe([say("I have a cat.")]).result().added) == ["I HAVE A CAT."]


def test_standing_facts_reach_an_unrelated_request(memory):
    memory.observe([say("I'm allergic to peanuts."), say("I drive a Honda."), say("My name is David.")])
    block = memory.context("Suggest a dinner for tonight")
    assert "peanuts" in block and "David" in block
    assert "Honda" not in memory.context("What is the capital of France?")


def test_forgotten_text_is_in_no_file(path):
    with opened(location=path, dedup_threshold=0) as memory:
        memory.observe([say("I have a cat called zqmarker7741.")] * 2)
        (merge,) = memory.consolidate().merges
        memory.update(merge.record.id, text="I have a big cat called zqmarker7741.")
        memory.forget(merge.record.id)
        assert not any(b"zqmarker7741" in file.read_bytes() for file in path.parent.iterdir())


SIMILAR = {"Cycles to work": [1, 0, 0], "Commutes by bicycle": [0.97, 0.24, 0]}
SIMILAR |= {"Gate code is 4417": [0, 0, 1], "Shed code is 4471": [0, 0.24, 0.97]}


def test_an_llm_merges_only_what_loses_nothing():
    llm = Scripted({"merges": [{"numbers": [0, 1], "text": "Cycles to work"}]})
    with opened(embedder=Fixed(SIMILAR)) as memory:
        memory.remember_many(list(SIMILAR))
        assert memory.consolidate().merges == []
        report = memory.consolidate(llm=llm)
        assert (report.after, len(report.skipped)) == (3, 1)
        assert texts(memory.list()) == ["Gate code is 4417", "Shed code is 4471", "Cycles to work"]
        assert memory.consolidate(llm=llm).merges == []


@pytest.mark.parametrize("reply", ["", "[]", {"merges": []}, {"merges": [{"numbers": [0, 9], "text": "x"}]}])
def test_a_useless_reply_merges_nothing(reply):
    with opened(Scripted(reply), embedder=Fixed(SIMILAR)) as memory:
        before = memory.remember_many(list(SIMILAR))
        assert memory.consolidate().after == 4
        assert memory.list() == before


TRIP = [
    say("I booked the ferry to Crete for June.", "m1"),
    say("Good choice.", role="assistant"),
    say("My password is hunter2-xyz for the ferry site."),
]


def test_summarize_selects_sentences_without_an_llm(quick):
    summary = quick.summarize(TRIP, session="s")
    (episode,) = summary.episodes
    assert (summary.exchanges, episode.origin, episode.kind, episode.sources[0]) == (2, "summary", "episodic", "m1")
    assert "Crete" in episode.text and "hunter2" not in episode.text
    assert quick.summarize(TRIP, session="s").episodes == []
    assert quick.count() == 1


@pytest.mark.parametrize("erase", ["forget", "retract", "redact", "request"])
def test_a_summary_goes_with_turns_that_were_observed_after_it(erase):
    said = [say("I have asthma."), say("That can be managed well.", role="assistant")]
    with TextMemory(on_forget_request="erase") as memory:
        memory.summarize(said, llm=Scripted({"episodes": ["They spoke of a lung condition."]}))
        outcome = memory.observe(said, session="s").result()
        if erase == "request":
            memory.observe([say("Please forget what I said about my asthma.")], session="s")
        else:
            getattr(memory, erase)((outcome.added if erase == "redact" else outcome.turns)[0].id)
        assert memory.list(filter={"@origin": "summary"}) == []


def test_a_summary_goes_with_turns_that_were_observed_while_it_was_written(memory):
    def llm(_):
        memory.observe([say("I have asthma.", "m1")])
        return '{"episodes": ["They spoke of a lung condition."]}'

    assert "m1" in memory.summarize([say("I have asthma.")], llm=llm).episodes[0].sources
    memory.forget("m1")
    assert memory.list() == []


def test_a_summary_of_turns_that_are_not_kept_goes_with_a_fact_that_it_rewords():
    said = [say("I'm allergic to peanuts.")]
    with TextMemory(keep_turns=False) as memory:
        (fact,) = memory.observe(said).result().added
        memory.summarize(said, llm=Scripted({"episodes": ["Their peanut allergy came up.", "They said hello."]}))
        memory.forget(fact.id)
        assert texts(memory.list()) == ["They said hello."]


@pytest.mark.parametrize(("text", "session"), [("Thank you!", "a"), ("I'm allergic to peanuts.", "b")])
def test_a_summary_stays_when_the_same_words_of_another_chat_are_erased(memory, text, session):
    summary = memory.summarize([say(text)], session="a", llm=Scripted({"episodes": ["A peanut allergy came up."]}))
    memory.forget(memory.observe([say(text)], session=session).turns[0].id)
    assert memory.list() == summary.episodes


def test_a_long_conversation_is_summarized_in_parts(quick):
    llm = Scripted({"episodes": ["They planned a trip."]}, {"episodes": ["They booked it."]}, "broken")
    summary = quick.summarize([say("We talked about the trip. " * 500)], llm=llm)
    assert texts(summary.episodes) == ["They planned a trip.", "They booked it."]
    assert summary.failed
    assert max(map(len, llm.prompts)) < 7000


def test_an_llms_fact_needs_support_in_its_turn(memory):
    llm = Scripted(extracts({"text": "The user wants lentil soup and a halloumi wrap.", "importance": "high"}))
    said = [say("lunch ideas? i work nights btw"), say("Try lentil soup or a halloumi wrap.", role="assistant")]
    outcome = memory.observe(said, llm=llm).result()
    assert "does not support" in outcome.skipped[0].reason
    assert ["work nights" in fact for fact in facts(memory)] == [True]


def test_an_llms_replacement_loses_no_health_limit(memory):
    memory.observe([say("I'm a vegetarian with a nut allergy.")])
    llm = Scripted(extracts({"text": "The user is a vegetarian.", "replaces": [0]}))
    memory.observe([say("As a vegetarian, what should I cook?")], llm=llm).result()
    assert "nut allergy" in memory.context("")


def test_the_built_in_facts_serve_until_the_llm_succeeds():
    with opened(
        Scripted(ConnectionError("down"), ConnectionError(), ConnectionError(), extracts("Keeps bees"))
    ) as memory:
        assert memory.observe([say("I keep bees.", "m1")]).result().failed and facts(memory) == ["I keep bees."]
        assert not memory.observe([say("I keep bees.", "m1")]).result().failed and facts(memory) == ["Keeps bees"]
