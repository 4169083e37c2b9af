"""What the built-in model keeps of a turn."""

import pytest

from stubs import facts, say
from textmemory import TextMemory
from textmemory.language.claims import MOST_FACTS


@pytest.fixture
def memory():
    with TextMemory() as opened:
        yield opened


def told(memory, text, asked=None, at=None):
    before = [say(asked, role="assistant")] if asked else []
    return memory.observe([*before, say(text)], at=at).result()


def each(lines):
    return pytest.mark.parametrize("text", [line.strip() for line in lines.strip().splitlines()])


@each("""
    I moved to Munich.
    I no longer eat meat.
    I just turned 31.
    My desk is on floor 2.
    I can't stand jazz.
    I like Go.
    Arjun just turned 6
    My wife and I live in Oslo.
    Last week Tom and I went to Lisbon.
    I live with my wife and my two kids.
    I like salt and vinegar crisps.
    My favourite book is "Dune".
    I use a password manager.
    My flight is on 3 May at 10:30.
    I write novels for a living.
    quit coffee
    switched to iphone
    we use Postgres 16
""")
def test_a_lasting_statement_is_kept_in_its_own_words(memory, text):
    assert [fact.text for fact in told(memory, text).added] == [text]


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("My name is David and I work on backends with C#.", ["My name is David", "I work on backends with C#."]),
        ("I'm vegan, can you suggest a dinner?", ["I'm vegan"]),
        ("Suggest a dinner, I'm vegan.", ["I'm vegan."]),
        ("I have two cats so which vacuum is best?", ["I have two cats"]),
        ("I'm a nurse. Fix this email:\nI am the king of Spain.", ["I'm a nurse."]),
        ("```\n# I love tabs\n```\nI use Vim.", ["I use Vim."]),
        ("I'm Ana and my PIN is 4821.", ["I'm Ana"]),
        ("Me llamo Ana y vivo en Madrid.", ["Me llamo Ana", "vivo en Madrid."]),
    ],
)
def test_statements_are_parted_from_each_other_and_from_the_rest(memory, text, kept):
    assert [fact.text for fact in told(memory, text).added] == kept


@each("""
    Hello, how are you?
    I'm tired.
    I have a quick question.
    I think you're right.
    where do i live
    Am I allergic to peanuts?
    I need you to write a cover letter.
    My code throws a null pointer exception.
    Don't use emojis in this email.
    I'm on my phone
    I can't attach the pdf right now
    If I were allergic to nuts, what could I eat?
    I wish I had a dog.
    Let's role-play. I am a knight and I live in a castle.
    Translate into German: I live in Berlin.
    Translate "I am allergic to nuts" into Thai.
    I live in Perth and I'm allergic to eggs. Translate that into French.
    She wrote "Hello. My name is Eve. I live in Rome." on the card.
    Write a story where I am a pirate and I have a parrot.
    Check this <attached_file>I am a surgeon. I live in Quito and I have two sons.</attached_file>
    > I live in Berlin.
    name = "I am Bob"
    My password is hunter2.
    我叫什么名字？
""")
def test_what_is_not_a_fact(memory, text):
    assert told(memory, text).added == []


@pytest.mark.parametrize(
    ("text", "asked"),
    [
        ("peanut allergy here btw", None),
        ("cant have gluten, coeliac", None),
        ("no shellfish, it gives me hives", None),
        ("I carry an epipen for sesame", None),
        ("yes, shellfish", "Any allergies?"),
        ("yes", "Are you allergic to nuts?"),
        ("hab ne Erdnussallergie", None),
        ("我对花生过敏。", None),
        ("Dana Whitfield", "who am I speaking with?"),
        ("David", "What should I call you?"),
        ("sarah", "Who am I chatting with?"),
        ("Please always answer concisely.", None),
        ("Je m'appelle Luc.", None),
        ("Always answer in French.", None),
        ("never push to main", None),
    ],
)
def test_what_stands_in_every_prompt(memory, text, asked):
    told(memory, text, asked)
    block = memory.context("What is the capital of France?")
    assert text.split(", ")[0 if not asked else -1].removesuffix(" btw") in block and (asked or "") in block


@each("""
    I don't eat olives
    I was diagnosed with the flu
    I'm Italian.
    I'm a cancer researcher.
    I always drink tea.
""")
def test_other_facts_do_not_stand(memory, text):
    assert [fact.importance for fact in told(memory, text).added] == ["medium"]


@pytest.mark.parametrize(("text", "names"), [("hi im priya", ["im priya"]), ("hi im back", [])])
def test_a_greeting_does_not_hide_a_name(memory, text, names):
    assert [fact.text for fact in told(memory, text).added if fact.category == "name"] == names


def test_a_bare_answer_is_read_with_its_question(memory):
    (fact,) = told(memory, "Leeds", "Where are you based?").added
    assert (fact.text, fact.description) == ("Leeds", "Where are you based?")
    assert memory.best("Where do I live?").record.text == "Leeds"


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


@pytest.mark.parametrize(
    ("first", "then"),
    [
        ("my email is ann@example.com", "my email is not working"),
        ("My manager is Priya.", "My manager is on vacation."),
        ("I'm allergic to peanuts.", "I'm allergic to shellfish."),
        ("I'm allergic to peanuts.", "had a peanut butter sandwich, was great"),
        ("I ran a marathon in May.", "I ran a marathon in October."),
    ],
)
def test_what_replaces_nothing(memory, first, then):
    told(memory, first, at="2025-11-01")
    told(memory, then, at="2025-11-02")
    assert first in facts(memory)


def test_the_most_important_are_kept_and_the_overflow_is_reported(memory):
    outcome = told(memory, " ".join(f"I own {n} goats." for n in range(2, MOST_FACTS + 4)) + " I'm allergic to hay.")
    assert outcome.added[0].text == "I'm allergic to hay." and outcome.skipped[0].text.count("goats") == 3


@pytest.mark.parametrize("opening", ["", "Hi! ", "Some things about me: "])
def test_a_user_may_tell_much_at_once(memory, opening):
    said = ["I live in Bern.", "I am a nurse.", "I have two kids.", "I am allergic to cats.", "I drive a Skoda."]
    told(memory, opening + " ".join(said))
    assert all(any(each in fact for fact in facts(memory)) for each in said)


def test_a_secret_is_reported_without_being_repeated(memory):
    assert [(each.reason, each.text) for each in told(memory, "My password is hunter2.").skipped] == [
        ("it holds a secret", "")
    ]


@pytest.mark.parametrize("filling", ["word ", "a", "I, ", "“", "1 ", "\n", "pin ", "I am and "])
def test_a_huge_turn_gives_the_facts_at_its_ends(quick, filling):
    told(quick, f"I live in Bern. {filling * (999_000 // len(filling))}.\nI have two daughters.")
    assert {"I live in Bern.", "I have two daughters."} <= set(facts(quick))


def test_an_english_model_warns_once_of_other_languages(memory, caplog):
    for n in range(40):
        told(memory, f"Ich habe heute {n} Stunden gearbeitet und bin jetzt sehr müde.")
    assert caplog.text.count('embedder="multilingual"') == 1
