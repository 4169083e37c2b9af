"""Forgetting leaves nothing behind, and takes nothing else."""

import pytest

from stubs import FACTS, TURNS, Scripted, chat, everything, extracts, facts, ids, say, texts
from textmemory import InvalidInputError, NotFoundError

HIV, QUESTION = "I have HIV.", "Do you take any medication for your HIV?"
REFUND = "Your refund of £40 will arrive on 14 May."


def reply(text, id=None):
    return say(text, id, "assistant")


def fact(memory, words):
    return next(each for each in memory.list(filter=FACTS) if words in each.text)


@pytest.mark.parametrize("mentions", [False, True])
def test_an_answer_keeps_no_copy_of_an_erased_question(memory, mentions):
    chat(memory, HIV, QUESTION, "yes, Biktarvy")
    assert QUESTION in memory.context("hello") + memory.context("Biktarvy")
    memory.forget(fact(memory, "HIV").id, mentions=mentions)
    assert "HIV" not in repr(everything(memory)) + memory.context("hello") + memory.context("Biktarvy")


@pytest.mark.xfail(reason="the tagger keeps the answer, but does not let it stand")
def test_an_answer_that_names_a_medicine_is_in_every_block(memory):
    chat(memory, HIV, QUESTION, "yes, Biktarvy")
    assert QUESTION in memory.context("hello")


@pytest.mark.parametrize("options", [{"max_turns": 1}, {"keep_turns": False}], ids=["evicted", "unkept"])
@pytest.mark.parametrize("erase", ["forget", "redact"])
def test_nor_of_a_question_that_is_not_stored(open_memory, options, erase):
    memory = open_memory(**options)
    chat(memory, "hello", "Are you allergic to peanuts?", "yes")
    chat(memory, HIV, QUESTION, "yes, Biktarvy")
    getattr(memory, erase)(fact(memory, "HIV").id)
    assert "HIV" not in repr(everything(memory)) and "peanuts" in memory.context("")


@pytest.mark.parametrize(
    "calls",
    [
        [[say(HIV, "u1"), reply("Noted, HIV.", "a1")], [say(HIV, "u1"), reply("Noted that you have HIV.", "a2")]],
        [[say(HIV, "u1"), reply("Noted, HIV.", "a1")], [reply("Noted that you have HIV.", "a2")]],
        [[say(HIV, "u1"), say("are you there?", "u2"), reply("Yes. Noted that you have HIV.", "a1")]],
        [[say(HIV, "u1")], [say("are you there?", "u2")], [reply("Yes. Noted that you have HIV.", "a1")]],
        [[say(HIV, "u1")], [say("hi", "u2"), reply("Hello.")], [say(HIV, "u1"), reply("Noted that you have HIV.")]],
    ],
    ids=["regenerated", "regenerated alone", "two in a row", "two in a row, apart", "two runs at once"],
)
def test_every_reply_goes_with_what_it_answers(memory, calls):
    for messages in calls:
        memory.observe(messages)
    chat(memory, "What is the capital of Peru?", "Lima.")
    memory.forget(fact(memory, "HIV").id)
    assert "HIV" not in repr(everything(memory))
    assert texts(memory.list(filter=TURNS))[-2:] == ["What is the capital of Peru?", "Lima."]


def test_a_new_reply_to_a_redacted_message_is_not_stored_and_a_later_greeting_is(memory):
    memory.observe([say(f"{HIV} I live in Bern.", "u1"), reply("Noted.")], at="2026-01-01T10:00")
    memory.redact(fact(memory, "HIV").id)
    (skipped,) = memory.observe([reply("Noted that you have HIV.")], at="2026-01-01T10:01").result().skipped
    assert skipped.reason == "it answers a forgotten message"
    assert [turn.reply_to for turn in memory.observe([reply("Good morning!")], at="2026-01-02T09:00").turns] == [()]


def test_a_reply_says_what_it_answers(memory):
    turns = memory.observe([say("one", "u1"), say("two", "u2"), reply("three", "a1"), say("four", "u3")]).turns
    assert [turn.reply_to for turn in turns] == [(), ("u1",), ("u1", "u2"), ("a1",)]


@pytest.mark.parametrize("summary_first", [False, True])
def test_a_summary_of_messages_with_no_ids_goes_with_them(memory, summary_first):
    messages = [say("I have HIV and I am looking for a clinic."), reply("There is one near the station.")]
    for step in (memory.observe, memory.summarize)[:: -1 if summary_first else 1]:
        step(messages)
    assert "HIV" in memory.list(filter={"@origin": "summary"})[0].text
    memory.forget(fact(memory, "HIV").id)
    assert "HIV" not in repr(everything(memory))


def test_an_allergy_outlives_the_eviction_of_its_question(open_memory):
    memory = open_memory(max_turns=1)
    memory.observe([reply("Are you allergic to peanuts?"), say("yes")])
    memory.relearn()
    assert texts(memory.list(filter=TURNS)) == ["yes"] and "peanuts" in memory.context("")


def test_an_allergy_outlives_an_edit_to_its_question(memory):
    memory.observe([reply("Are you allergic to peanuts?", "a1"), say("yes", "u1")])
    memory.observe([reply("Are you allergic to peanuts? :)", "a1")])
    assert "peanuts" in memory.context("")
    memory.observe([reply("Are you allergic to sesame?", "a1")])
    assert "sesame" in memory.context("") and "peanuts" not in repr(everything(memory))


def test_the_facts_of_an_edited_turn_are_derived_again(memory):
    memory.observe([say("I'm allergic to peanuts. I live in Bren.", "u1")])
    allergy = fact(memory, "peanuts")
    memory.update("u1", text="I'm allergic to peanuts. I live in Bern.")
    assert facts(memory) == ["I'm allergic to peanuts.", "I live in Bern."] and memory.get(allergy.id)
    assert "Bren" not in repr(everything(memory))


@pytest.mark.parametrize("mentions", [False, True])
def test_would_forget_lists_what_forget_erases_and_changes_nothing(memory, mentions):
    chat(memory, "My email is ann@old.example.", REFUND, "Send it to ann@old.example", "Done.", "thanks", "Bye.")
    before, id = everything(memory), fact(memory, "ann@old").id
    listed = memory.would_forget(id, mentions=mentions)
    assert REFUND in texts(listed) and everything(memory) == before
    assert memory.forget(id, mentions=mentions) == len(listed)
    had = [line["record"]["id"] for line in before if "record" in line]
    assert set(had) - set(ids(memory.get_many(had))) == set(ids(listed))


def test_would_forget_takes_a_filter_and_names_nothing_by_default(memory):
    chat(memory, "I live in Bern.", "Noted.", session="s1")
    assert len(memory.would_forget(filter={"@session": "s1"})) == 3
    assert memory.would_forget() == memory.would_forget("unknown") == []


def test_redact_cuts_one_fact_and_keeps_the_rest(memory):
    said = [say("My email is ann@old.example. I live in Bern.", "u1"), reply(f"Noted, ann@old.example. {REFUND}", "a1")]
    memory.observe(said)
    cut = memory.redact(fact(memory, "ann@old").id)
    assert texts(cut) == texts(memory.list(filter=TURNS)) == ["[…]. I live in Bern.", f"Noted, […]. {REFUND}"]
    for step in (memory.relearn, lambda: memory.observe(said)):
        step()
        assert facts(memory) == ["I live in Bern."] and "ann@old" not in repr(everything(memory))
    assert not [hit for hit in memory.search_hybrid("ann@old.example", alpha=0) if hit.score]


def test_redact_cuts_every_saying_and_the_wording_before_a_correction(memory):
    for day in ("2026-01-01", "2026-02-01"):
        chat(memory, "I'm allergic to cashews. What can I bake?", "Scones.", at=day)
    corrected = memory.update(fact(memory, "cashews").id, text="I'm allergic to walnuts.")
    memory.redact(corrected.id)
    assert texts(memory.list()) == ["[…]. What can I bake?", "Scones."] * 2
    assert "cashews" not in repr(everything(memory))


def test_redact_cuts_the_sentence_that_a_paraphrase_came_from(open_memory):
    memory = open_memory(llm=Scripted(extracts("The user takes Biktarvy."), extracts()), background=False)
    chat(memory, "Been on Biktarvy since May. Can I have grapefruit?", "Yes, you can.")
    memory.redact(fact(memory, "Biktarvy").id)
    assert texts(memory.list()) == ["[…] Can I have grapefruit?", "Yes, you can."]


def test_redact_refuses_what_is_no_fact(memory):
    memory.observe([say("I live in Bern.", "u1")])
    before = everything(memory)
    with pytest.raises(InvalidInputError, match="is a turn"):
        memory.redact("u1")
    with pytest.raises(NotFoundError):
        memory.redact("unknown")
    assert everything(memory) == before


def test_a_request_hides_until_it_is_restored(memory):
    chat(memory, "I have asthma.", "I have noted your asthma.", "I live in Bern.", "Nice.")
    outcome = chat(memory, "Please forget what I said about my asthma.", "Done, no more asthma.")
    assert ids(outcome.hidden) == ids(memory.hidden()) and outcome.added == []
    memory.relearn()
    assert texts(memory.list()) == ["I live in Bern.", "Nice.", "I live in Bern."]
    assert "asthma" not in memory.context("Do I have asthma?")
    (hidden,) = (each for each in memory.hidden() if each.origin == "fact")
    assert ids(memory.restore(hidden.id)) == [hidden.id] and "asthma" in memory.context("")
