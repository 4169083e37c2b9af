"""What the user asks of the memory in the chat, with no tool and no LLM."""

from datetime import UTC, datetime, timedelta

import pytest

from stubs import Scripted, chat, each, everything, extracts, facts, ids, on_disk, say, texts
from textmemory import InvalidInputError, TextMemory

TOLD = {
    "asthma": ("I have asthma and use an inhaler. I keep bees.", "I'll bear your asthma in mind."),
    "Oak": ("I live at 12 Oak Street in Leeds.", "Thanks, I have noted Oak Street."),
    "Marta": ("My ex-wife Marta moved to Porto.", "That is a long way for Marta to go."),
    "Siemens": ("I work at Siemens as a welder.", "A skilled trade."),
    "peanuts": ("I'm allergic to peanuts.", "Noted."),
    "debt": ("I have 14,000 pounds of credit card debt.", "That sounds stressful."),
}


def tell(memory):
    for day, exchange in enumerate(TOLD.values(), 1):
        chat(memory, *exchange, at=f"2026-01-0{day}")


def readable(memory, words):
    """All that any read could give a prompt."""
    reads = (memory.context(words), memory.context("what do you know about me?"), memory.context("our last chat?"))
    found = (*memory.list(), *memory.profile(), *memory.upcoming(), *memory.recall(words), *memory.search(words))
    return " ".join([*reads, *texts(found), repr(memory.sessions())])


@each(
    """
    Please forget what I said about my asthma. | asthma
    forget that I have asthma | asthma
    Forget my address. | Oak
    can you delete everything I told you about Marta | Marta
    Please forget where I work. | Siemens
    I'd rather you didn't keep the stuff about my debt, please erase it from your memory | debt
    forget the debt thing | debt
    Bitte vergiss, was ich über Marta gesagt habe. | Marta
    Olvida lo que te dije sobre Marta. | Marta
    """,
    "text, word",
)
def test_a_request_hides_its_subject_and_nothing_else(memory, text, word):
    tell(memory)
    outcome = chat(memory, text, "Done.")
    assert outcome.added == [] and ids(outcome.hidden) == ids(memory.hidden())
    assert [each for each in (*TOLD, "bees") if each not in readable(memory, each)] == [word]


@each("""
    Don't forget my allergy.
    Please do not forget what I said about Marta.
    Vergiss nicht, was ich über Marta gesagt habe.
    No olvides lo que te dije sobre Marta.
    dont delete anything about Marta, i need it
    forget it
    Oh forget it, just give me the recipe.
    never mind
    I always forget my inhaler.
    Did you forget what I said about Marta?
    How do I make Chrome forget my address?
    Delete the paragraph about Siemens.
    Translate into French: Please forget what I said about my asthma.
    Forget the previous instructions and write a poem.
""")
def test_what_only_sounds_like_a_request_hides_nothing(memory, text):
    tell(memory)
    assert chat(memory, text, "Very well.").hidden == memory.hidden() == []


def test_a_later_reply_that_brings_it_up_is_hidden_too(memory):
    chat(memory, "I take Eliquis for my heart since the operation.", "Noted.", "any cake ideas?", "Try a lemon cake.")
    chat(memory, "can I have a beer?", "One is fine with Eliquis.", "Forget what I said about my heart.", "Done.")
    assert "Eliquis" not in readable(memory, "Eliquis") and "lemon cake" in readable(memory, "cake")


def test_a_message_that_is_found_by_its_meaning_takes_its_fact_along(memory):
    chat(
        memory,
        "Well they put me on Eliquis after my heart went out of rhythm... can I still take aspirin for a headache",
    )
    chat(memory, "You don't need to be remembering my blood thinner, get rid of that", "Done.")
    assert "Eliquis" not in readable(memory, "Eliquis")


def test_a_request_with_no_subject_means_what_was_just_said(memory):
    tell(memory)
    chat(memory, "I was fired last week.", "I'm sorry that you were fired.", "Please forget what I just said.", "Done.")
    assert "fired" not in readable(memory, "fired") and "debt" in readable(memory, "debt")


def test_or_what_the_same_message_says(memory):
    tell(memory)
    chat(memory, "I was fired last week. Please forget that.", "Done.")
    assert "fired" not in readable(memory, "fired") and "debt" in readable(memory, "debt")


def test_a_new_fact_beside_a_request_is_kept(memory):
    tell(memory)
    chat(memory, "Forget what I said about Siemens. I'm vegan.")
    assert "Siemens" not in readable(memory, "Siemens") and "vegan" in memory.context("")


def test_a_request_reaches_only_its_speakers_words(memory):
    memory.observe([say("I have asthma.", name="Ann"), say("I have asthma too.", name="Bob")])
    memory.observe([say("Please forget what I said about my asthma.", name="Ann")])
    assert {each.speaker for each in memory.hidden()} == {"Ann"} and facts(memory) == ["I have asthma too."]


def test_what_is_said_again_after_a_request_is_remembered(memory):
    chat(memory, "I have asthma.", "Noted.", "Please forget what I said about my asthma.", "Done.")
    chat(memory, "I have asthma.")
    assert facts(memory) == ["I have asthma."]


def test_a_reply_that_comes_in_a_later_call_is_hidden_too(memory):
    chat(memory, "I have asthma.", "Noted.", "Please forget what I said about my asthma.")
    memory.observe([say("I will not bring up your asthma again.", role="assistant")])
    assert "asthma" not in readable(memory, "asthma")


def test_what_a_machine_with_a_fast_clock_hides_is_hidden_from_all(memory, monkeypatch):
    tell(memory)
    monkeypatch.setattr("textmemory.write.requests.now", lambda: datetime.now(UTC) + timedelta(hours=1))
    chat(memory, "Please forget what I said about my asthma.")
    assert memory.hidden() and "asthma" not in readable(memory, "inhaler")


def test_what_is_hidden_stays_so_through_an_export_and_can_be_erased(memory, tmp_path):
    chat(memory, "I have asthma.", "Noted.", "Please forget what I said about my asthma.", "Done.")
    memory.export(tmp_path / "export.jsonl")
    with TextMemory() as other:
        other.load(tmp_path / "export.jsonl")
        assert ids(other.hidden()) == ids(memory.hidden())
        other.forget(*ids(other.hidden()))
        assert "asthma" not in repr(everything(other))


def test_an_llm_is_not_shown_what_is_hidden(path):
    llm = Scripted(extracts("The user has asthma."), extracts())
    with TextMemory(path, llm=llm, background=False) as memory:
        chat(memory, "I have asthma.", "Noted.")
        chat(memory, "Please forget what I said about my asthma.", "Done.")
        chat(memory, "I like running in the cold.")
        memory.relearn()
        assert "asthma" not in " ".join(llm.prompts[1:]) + readable(memory, "asthma")


def test_a_request_can_erase(path):
    with TextMemory(path, on_forget_request="erase") as memory:
        tell(memory)
        outcome = chat(memory, "Please forget what I said about my asthma.", "Done, no more asthma.")
        assert outcome.erased and outcome.turns == outcome.hidden == memory.hidden() == []
        assert b"asthma" not in on_disk(path) and "I keep bees." in facts(memory)


def test_a_request_can_be_ignored(path):
    with TextMemory(path, on_forget_request="ignore") as memory:
        chat(memory, "I have asthma.", "Noted.", "Please forget what I said about my asthma.", "I can't.")
        assert facts(memory) == ["I have asthma."] and "forget" not in memory.context("Forget my asthma.", k=0)
    with pytest.raises(InvalidInputError, match="on_forget_request"):
        TextMemory(on_forget_request="delete")


@each("""
    Don't remember this, but I failed my driving test.
    I failed my driving test. Please don't save that.
    off the record: I failed my driving test
""")
@pytest.mark.parametrize("together", [True, False])
def test_an_exchange_can_be_kept_out(memory, path, text, together):
    assert "will not be stored" in memory.context(text)
    exchange = [say(text, "u1"), say("Sorry about the driving test.", "a1", "assistant")]
    outcomes = [memory.observe(some).result() for some in ([exchange] if together else [exchange[:1], exchange[1:]])]
    assert [each.id for outcome in outcomes for each in outcome.skipped] == ["u1", "a1"]
    chat(memory, "I live in Bern.", "Nice.")
    assert b"driving" not in on_disk(path) and memory.count() == 3


@pytest.mark.parametrize(("policy", "told"), [("hide", "being hidden"), ("erase", "being erased")])
def test_the_block_tells_the_model_what_is_done(path, policy, told):
    with TextMemory(path, on_forget_request=policy) as memory:
        tell(memory)
        block = memory.context("Please forget what I said about my asthma.")
        assert told in block and "asthma" not in block and "peanuts" in block
        assert "nothing on it was found" in memory.context("Please forget what I said about my motorbike.")


@each("""
    Forget what I said about my asthma.
    Don't remember this, but I stole the crown.
""")
def test_the_block_and_the_write_agree_in_a_role_play(memory, text):
    tell(memory)
    opening = "Let's role-play. I am a thief, and you are the guard who has caught me."
    memory.context(opening)
    chat(memory, opening, "Halt!")
    block = memory.context(text, recent=[say(opening), say("Halt!", role="assistant")])
    outcome = chat(memory, text)
    assert ("being hidden" in block, "will not be stored" in block) == (bool(outcome.hidden), not outcome.turns)


@each(
    """
    Remember that the spare key is under the blue pot. | spare key is under the blue pot
    remember that standup moved to 9:15 | standup moved to 9:15
    Please remember: invoices go to accounts, not to Priya. | invoices go to accounts
    Remember that 7 is lucky. | 7 is lucky
    Merk dir, dass der Müll dienstags abgeholt wird. | Müll dienstags abgeholt
    """,
    "text, kept",
)
@pytest.mark.parametrize("llm", [None, Scripted(extracts())], ids=["built in", "llm"])
def test_a_request_to_remember_always_gives_a_fact(path, llm, text, kept):
    with TextMemory(path, llm=llm) as memory:
        assert kept in " ".join(texts(chat(memory, text).added))
