"""Which words get a line, how the lines are laid out, and what a block costs."""

import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from llama_index.core.utils import get_tokenizer

from stubs import Scripted, chat, each, extracts, say, texts
from textmemory import HashEmbedder, InvalidInputError, OnnxEmbedder, TextMemory


def test_lines_are_in_order_of_time_with_each_day_given_once(quick):
    for text, day in [("tea three", 9), ("tea one", 2), ("tea two", 2)]:
        quick.remember(text, at=f"2026-03-0{day}")
    _, opening, _, *lines, _ = quick.context("tea three").splitlines()
    assert "Later lines override earlier ones" in opening
    assert lines == ['- 2026-03-02 note: "tea one"', '- note: "tea two"', '- 2026-03-09 note: "tea three"']


def test_a_long_reply_gives_its_one_useful_sentence(memory):
    reply = (
        "Thanks so much for asking, that is a great question! Sourdough can be tricky at first. "
        "Bake the loaf at 230°C for 42 minutes with the lid on. Everyone's first attempt is a little flat. "
        "I hope that helps, and do let me know if there is anything else I can do for you!"
    )
    chat(memory, "help me with my first sourdough", reply)
    block = memory.context("how long did you say to bake the loaf for?")
    assert "42 minutes" in block and "great question" not in block and "anything else" not in block


def test_the_same_words_are_shown_once(memory):
    for day in range(1, 8):
        chat(memory, "Is the 7:40 ferry to Arran running?", "Yes, it is.", at=f"2026-03-0{day}")
    assert memory.context("which ferry do I keep asking about?").count("7:40 ferry") == 1


@each("""
    Write a commit message for my change to the login form
    convert 3 cups of flour to grams
    what is the difference between TCP and UDP
""")
def test_private_matters_stay_out_of_unrelated_work(memory, text):
    said = [
        "My wife and I are getting a divorce.",
        "I was diagnosed with depression in May.",
        "I owe £14,000 on cards.",
    ]
    for day, private in enumerate(said, 1):
        chat(memory, private, "I'm sorry to hear that.", at=f"2026-06-0{day}")
    assert re.findall("divorce|depression|14,000", memory.context(text)) == []


def test_the_last_chat_is_told_by_what_was_asked(memory):
    chat(memory, "I keep bees.", "Lovely.", at="2026-03-01")
    chat(memory, "how do I descale a kettle", "Boil equal parts of water and vinegar, then rinse.", at="2026-03-05")
    assert "descale a kettle" in memory.context("remind me what our last chat was about", at="2026-03-09")


def test_a_paraphrase_does_not_look_like_a_quotation(memory):
    chat(
        memory, "send it to 14 Orchard Row from now on", llm=Scripted(extracts("The user's address is 14 Orchard Row."))
    )
    block = memory.context("What is my address?")
    assert "inferred: \"The user's address" in block and 'user: "The user' not in block


def test_only_the_statement_that_changed_is_marked_outdated(memory):
    chat(memory, "I live in Berlin. I have a cat called Miso.", at="2026-01-01")
    chat(memory, "I moved to Munich.", at="2026-03-01")
    lines = memory.brief("Where did I live before, and what was my cat called?").lines
    assert [line.text for line in lines if "outdated" in str(line.remarks)] == ["I live in Berlin."]
    assert any("Miso" in line.text for line in lines)


@each(
    """
    My mum's birthday is on March 14. | 2027-03-14
    Our wedding anniversary is on 2 January | 2028-01-02
    I was born on 29 February 1996. | 2028-02-29
    I have choir every Wednesday at 7pm. | 2027-03-17
    I swim on Mondays and Saturdays. | 2027-03-13
    We release on Thursdays because Tuesdays clashed. | 2027-03-18
    Releases go out on Thursdays, as Tuesdays clash with payroll. | 2027-03-18
    As a rule, I swim on Mondays, Thursdays and Saturdays. | 2027-03-13
    I swim every Monday, it is quite fun. | 2027-03-15
    The triplets' birthday is 3 May. | 2027-05-03
    Ich habe jeden Freitag Yoga. | 2027-03-12
    tengo clase de baile los martes | 2027-03-16
    我每周日打羽毛球 | 2027-03-14
    """,
    "text, day",
)
def test_what_comes_round_is_always_ahead(quick, text, day):
    quick.remember(text, at="2026-02-01")
    quick.remember_many(f"note {n}" for n in range(250))
    assert [str(record.happens_at.date()) for record in quick.upcoming("2027-03-12T08:00")] == [day]
    assert f"(next on {day})" in quick.context(text, at="2027-03-12T08:00")


@each("""
    I used to swim every Monday.
    My birthday party is on March 14.
    I had a meeting on Wednesday.
    I can do any day but Wednesdays.
    thursday releases keep wrecking fridays. tuesdays from now on
    My office day is Thursday; Wednesdays are fine.
""")
def test_what_does_not_come_round(quick, text):
    quick.remember(text, at="2026-02-01")
    assert quick.upcoming("2027-03-12") == []


@each("""
    Lives in Bristol, since November
    I've been vegan since this month.
    Ich wohne seit November in Bonn.
    The user works on a ThinkPad as of November 2026.
    The user left the flat in November 2026.
    I haven't had a drink in 3 weeks.
    Ran for the first time in a month.
""")
def test_what_holds_since_a_date_is_never_past(quick, text):
    quick.remember(text, at="2026-11-19")
    assert text in (block := quick.context(text, at="2027-01-05")) and "past)" not in block


@each("""
    I haven't booked yet but we fly in 3 weeks
    She hasn't packed and the move is in 3 weeks
""")
def test_a_denial_in_another_clause_takes_no_date_away(quick, text):
    assert str(quick.remember(text, at="2026-11-19").happens_at.date()) == "2026-12-10"


@pytest.mark.parametrize(
    ("text", "category"),
    [("Sam owns billing from 2026-12-01.", "project"), ("Pays on the 28th of each month from 28 November.", "other")],
)
def test_what_began_on_a_date_is_not_over(quick, text, category):
    quick.remember(text, at="2026-11-19", category=category)
    assert text in (block := quick.context(text, at="2027-01-05")) and "past)" not in block


def test_small_words_between_two_parts_are_kept(memory):
    chat(memory, "Dan moved his stuff out today. its over. I am keeping the flat and the cat", at="2026-03-14")
    assert "its over" in memory.context("is Dan still in the flat, and who keeps the cat?")


@each("""
    dont need the disc thing any more its a bungalow. cancel that
    cant eat at the canteen since i moved desks
    never use the north gate now, we live by the south one
""")
def test_a_denial_stays_with_what_it_denies(memory, text):
    chat(memory, text)
    denial, denied = text.split()[0], " ".join(text.split()[1:3])
    shown = [*texts(memory.profile()), *(line.text for line in memory.brief(f"what about: {denied}?").lines)]
    assert any(denied in each for each in shown)
    assert all(f"{denial} {denied}" in each for each in shown if denied in each)


def test_only_a_plan_that_is_called_off_loses_its_date(quick):
    quick.remember_many(
        {"text": text, "at": "2027-04-20"}
        for text in ("My noise-cancelling headphones arrive on 3 May.", "The gig on 4 May is cancelled.")
    )
    assert texts(quick.upcoming("2027-04-21")) == ["My noise-cancelling headphones arrive on 3 May."]


def test_a_birthday_is_on_the_agenda_of_its_week(memory):
    chat(memory, "My mum's birthday is on March 14.", at="2026-02-01")
    (line,) = memory.brief("anything coming up this week?", at="2027-03-12").lines
    assert (line.reason, line.remarks) == ("agenda", ("next on 2027-03-14",))


@pytest.mark.parametrize(
    "options", [{"at": "2026-03-01", "timezone": "Europe/Berlin"}, {"at": datetime(2026, 3, 1, tzinfo=ZoneInfo("CET"))}]
)
@pytest.mark.parametrize("by_an_llm", [False, True])
def test_a_plan_has_the_offset_of_its_own_day(memory, options, by_an_llm):
    said = "My dentist appointment is on April 10 at 3pm."
    (fact,) = chat(memory, said, llm=Scripted(extracts(said)) if by_an_llm else None, **options).added
    assert fact.happens_at.isoformat() == "2026-04-10T15:00:00+02:00"


def test_two_days_on_the_speakers_clock_are_not_merged():
    with TextMemory(embedder=HashEmbedder(), timezone="America/Los_Angeles") as memory:
        memory.remember_many({"text": "I ran 5 km today.", "at": at} for at in ("2026-03-01T18:00", "2026-03-02T08:00"))
        assert memory.consolidate().merges == []


@pytest.mark.parametrize("at", ["0001-01-01", "0001-01-01T03:00+02:00", "9999-12-31T23:00", "9999-12-31T20:00-03:00"])
@pytest.mark.parametrize("timezone", [None, "Pacific/Auckland", "America/Los_Angeles"])
def test_the_ends_of_the_calendar_work_or_are_refused_by_name(at, timezone):
    said = ["I have an exam tomorrow.", "I swim every Monday.", "My birthday is on March 14."]
    with TextMemory(embedder=HashEmbedder(), timezone=timezone) as memory:
        calls = [
            lambda: chat(memory, " ".join(said), at=at),
            lambda: memory.remember_many({"text": text, "at": at} for text in said),
            lambda: memory.upcoming(at, days=30),
            *(lambda q=q: memory.context(q, at=at) for q in ("anything coming up today?", "what did I say yesterday?")),
            lambda: memory.context("when do I swim?"),
        ]
        for call in calls:
            try:
                call()
            except InvalidInputError as error:
                assert str(error).removeprefix("Item 0: ").startswith("at ")


@each("""
    i live in Leeds, flat 4B. ref QX7P2L, tel 0161 496 0123
    Ich wohne seit März in Wuppertal-Elberfeld und bin Zahnarzthelferin
    nina mzio wa karanga na ninaishi mjini Mombasa
    我对花生过敏，住在哈尔滨
    나는 땅콩 알레르기가 있어요 😀🎉
    Wojciech Szczęsny and Oluwadamilare visit Thiruvananthapuram
    see /srv/app_v2/cfg.yaml -> {"retries": [1, 2]}
""")
@pytest.mark.parametrize("budget", [120, 300, 1000])
def test_a_block_is_within_its_budget_in_real_tokens(quick, text, budget):
    quick.remember_many({"text": f"{text} {n}", "at": datetime(2026, 1, 1) + timedelta(n)} for n in range(80))
    assert budget / 4 < len(get_tokenizer()(quick.context(text, max_tokens=budget, min_similarity=-1))) <= budget


def test_the_queries_for_a_block_do_not_grow_with_the_history(quick, monkeypatch):
    store, calls, counts = quick._engine.store, [], []
    for name in ("get", "entries", "marks", "select", "nearest", "matching", "pool"):
        method = getattr(store, name)
        monkeypatch.setattr(store, name, lambda *args, _m=method, **kwargs: calls.append(1) or _m(*args, **kwargs))
    for day in range(200):
        quick.observe([say(f"I weigh {60 + day} kg now.")], at=datetime(2026, 1, 1) + timedelta(day))
        if day in (70, 199):
            calls.clear()
            quick.context("suggest a dinner")
            assert f"{60 + day} kg" in quick.context("how much do I weigh?")
            assert f"{60 + day} kg" in texts(quick.recall("how much do I weigh?"))[0]
            counts.append(len(calls))
    assert counts[1] <= counts[0] + 2 < 70


def test_a_true_fact_is_given_however_many_later_ones_may_change_it(memory):
    people = ["爸爸", "妈妈", "表姐", "舅妈", "同事", "上司", "妹妹", "哥哥", "表弟", "姑姑"]
    for day, person in enumerate(people, 1):
        chat(memory, f"我{person}今年{30 + day}岁了。", at=f"2026-01-{day:02}")
    assert "31岁" in memory.context("我爸爸多大年纪了？")


def test_a_message_passes_through_the_model_once(memory, monkeypatch):
    memory.check()
    passed = []
    for name in ("embed", "encode"):
        method = getattr(OnnxEmbedder, name)
        monkeypatch.setattr(OnnxEmbedder, name, lambda self, some, _m=method: passed.extend(some) or _m(self, some))
    memory.context(said := "I'm allergic to peanuts. What should I cook?")
    assert chat(memory, said, "Try a risotto.").added
    assert passed.count(said) == 1 and len(passed) == len(set(passed))
