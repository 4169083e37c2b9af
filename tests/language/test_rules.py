from datetime import UTC, datetime

import pytest

from textmemory.language.claims import MOST_FACTS, Claim, Exchange, Skipped
from textmemory.language.rules import extract
from textmemory.language.secrets import has_secret
from textmemory.records import Record

NOW = datetime(2024, 5, 1, tzinfo=UTC)


def found(text):
    return extract(Exchange(Record(id="turn", text=text, at=NOW, created_at=NOW, updated_at=NOW)))


def claims(text):
    return [item for item in found(text) if isinstance(item, Claim)]


def each(lines):
    return pytest.mark.parametrize("text", [line.strip() for line in lines.strip().splitlines()])


@each("""
    I moved to Munich.
    I no longer eat meat.
    I switched to tea.
    I just turned 31.
    I'm 31.
    I quit my job at Siemens.
    My desk is on floor 2.
    Now I sit on floor 7.
    Actually, my daughter is 5, not 4.
    I don't like jazz any more.
    I can't stand jazz.
    I used to live in Berlin but now I live in Munich.
    Correction: I live in Bonn.
    I like Go.
    My son has a tutor and he lives in Bath.
    Arjun just turned 6
    I'm trying to lose weight.
    My daughter's school is in Leeds.
    My wife and I live in Oslo.
    Last week Tom and I went to Lisbon.
    I live with my wife and my two kids.
    I like salt and vinegar crisps.
    I have a dog and I walk him daily.
    I want to move to Spain and work as a guide.
    When I was ten, I lived in Japan.
    My favourite book is "Dune".
    My favorite programming language is Python.
    I use a password manager.
    My flight is on 3 May at 10:30.
    I drink coffee.
    I'm a data scientist.
    I write novels for a living.
""")
def test_a_lasting_statement_is_kept_whole(text):
    assert [claim.text for claim in claims(text)] == [text]


@pytest.mark.parametrize(
    ("text", "facts"),
    [
        ("My name is David and I work on backends with C#.", ["My name is David", "I work on backends with C#."]),
        ("I live in Berlin and work at Siemens", ["I live in Berlin", "I work at Siemens"]),
        ("I'm vegan, can you suggest a dinner?", ["I'm vegan"]),
        ("Suggest a dinner, I'm vegan.", ["I'm vegan."]),
        ("What can I cook, given that I'm allergic to eggs?", ["I'm allergic to eggs"]),
        ("I have two cats so which vacuum is best?", ["I have two cats"]),
        ("Hi! I'm Ana, I'm 29 and I teach maths.", ["I'm Ana", "I'm 29", "I teach maths."]),
        ("I'm tired and my sister lives in Rome.", ["my sister lives in Rome."]),
        ("Please remember that I hate olives.", ["I hate olives."]),
        ("I'm a nurse. Fix this email:\nI am the king of Spain.", ["I'm a nurse."]),
        ("```\n# I love tabs\n```\nI use Vim.", ["I use Vim."]),
        ("I'm Ana and my PIN is 4821.", ["I'm Ana"]),
        ("my son Arjun is 5 and he hates mushrooms lol", ["my son Arjun is 5", "my son Arjun hates mushrooms"]),
        ("my wife is a nurse and she works nights", ["my wife is a nurse", "my wife works nights"]),
        ("I work at Siemens as a data engineer.", ["I work at Siemens", "I work as a data engineer"]),
        ("im 34 i work as a plumber btw i keep bees", ["im 34", "i work as a plumber", "i keep bees"]),
        ("hey! just turned 30 ugh", ["just turned 30"]),
        ("My car is ancient. just turned 20", ["My car is ancient."]),
        ("Me llamo Ana y vivo en Madrid.", ["Me llamo Ana", "vivo en Madrid."]),
        ("我叫小明，我住在北京。", ["我叫小明", "我住在北京。"]),
    ],
)
def test_statements_are_parted_from_each_other_and_from_the_rest(text, facts):
    assert [claim.text for claim in claims(text)] == facts


@each("""
    Hello, how are you?
    Thanks, I really appreciate it!
    I'm tired.
    I'm doing great, thanks.
    I have a quick question.
    I think you're right.
    I love that idea!
    What is my name?
    where do i live
    Am I allergic to peanuts?
    I need you to write a cover letter.
    I'd like a recipe for pancakes.
    My code throws a null pointer exception.
    I'm getting a 404 from the server.
    Answer in French.
    My laptop won't boot.
    Never mind.
    I need a vegan lasagne.
    I'm not sure if I'm allergic to nuts.
    I have a question on diabetes.
    Call me back later.
    If I lived in Paris, I would cycle everywhere.
    If I were allergic to nuts, what could I eat?
    I might move to Paris.
    I wish I had a dog.
    Pretend you are my landlord. I live in flat 4.
    Let's role-play. My name is Gandalf.
    Translate into German: I live in Berlin.
    Translate "I am allergic to nuts" into Thai.
    She wrote "Hello. My name is Eve. I live in Rome." on the card.
    Tom said I'm allergic to work.
    Write a story where I am a pirate and I have a parrot.
    my landlord texted me this. I have cancer.
    hello im new here
    its cold here
    i have a question about my laptop
    > I live in Berlin.
    name = "I am Bob"
    My password is hunter2.
    我叫什么名字？
""")
def test_what_is_not_a_fact(text):
    assert claims(text) == []


@pytest.mark.parametrize(
    ("category", "kind", "texts"),
    [
        ("name", "semantic", ["I'm Priya.", "my name is li wei", "Je m'appelle Luc.", "Ich heiße Jan."]),
        ("name", "semantic", ["im sara", "i'm thandiwe, nice to meet you", "its marcus here"]),
        ("instruction", "procedural", ["pls always give measurements in grams"]),
        ("name", "procedural", ["Call me Sam.", "From now on, call me Sam."]),
        ("health", "semantic", ["I'm allergic to peanuts.", "I have type 1 diabetes.", "I can't eat gluten."]),
        ("health", "semantic", ["I'm no longer vegan.", "I’m lactose intolerant.", "I have a severe nut allergy."]),
        ("health", "semantic", ["Sou alérgica a camarão.", "Sono celiaco.", "我对花生过敏。"]),
        ("instruction", "procedural", ["Always answer in French.", "Please never use emojis."]),
        ("instruction", "procedural", ["From now on, use metric units.", "Reply in German from now on."]),
        ("instruction", "procedural", ["Whenever I ask for code, include tests.", "I prefer short answers."]),
    ],
)
def test_what_every_prompt_should_carry(category, kind, texts):
    assert [claims(text) for text in texts] == [[Claim(text, kind, "high", category)] for text in texts]


@each("""
    I'm Italian.
    I'm Married.
    im broke
    im allergic to mondays
    my name's not important
    I'm hosting a vegan dinner.
    My dog's name is Rex.
    My son is allergic to peanuts.
    I have a friend with diabetes.
    I'm a cancer researcher.
    I always drink tea.
    From now on I cycle to work.
""")
def test_other_facts_are_not_of_high_importance(text):
    assert [claim.importance == "high" for claim in claims(text)] == [False]


def test_events_are_episodic():
    told = claims("I ran a marathon in May. I'm flying to Oslo next week. I live in Bern.")
    assert [claim.kind for claim in told] == ["episodic", "episodic", "semantic"]


def test_the_most_important_are_kept_and_the_overflow_is_reported():
    *kept, overflow = found(" ".join(f"I own {n} goats." for n in range(2, 9)) + " I'm allergic to hay.")
    assert len(kept) == MOST_FACTS
    assert kept[0].text == "I'm allergic to hay."
    assert isinstance(overflow, Skipped)
    assert overflow.text.count("goats") == 3


def test_a_secret_is_reported_without_being_repeated():
    assert found("My password is hunter2.") == [Skipped("it holds a secret", "")]


@pytest.mark.parametrize("filling", ["word ", "a", "I, ", "“", "1 ", "\n", "pin ", "I am and "])
def test_a_huge_turn_gives_the_facts_at_its_ends(filling):
    text = f"I live in Bern. {filling * (1_000_000 // len(filling))}.\nI keep bees."
    assert {"I live in Bern.", "I keep bees."} <= {claim.text for claim in claims(text)}


@each(f"""
    my password is swordfish
    The wifi password for the office is: blue-Horse
    I changed my password to tulips
    My PIN is 4821
    my pin 4821
    the login for my bank is helen52 / Tulips#99
    OPENAI_API_KEY=abcdef
    I use {"sk-" + "a1B2" * 6}
    {"ghp_" + "a1B2" * 9}
    My card is 4111 1111 1111 1111
    My SSN is 078-05-1120
    My passport number is X1234567
    The door code is 7731
    postgres://ana:tulips@db/shop
    Mi contraseña es girasol
""")
def test_secrets(text):
    assert has_secret(text)
    assert claims(text) == []


@each("""
    I forgot my password again
    My password is too short
    My phone number is +49 151 2345 6789
    My passport expires in 2031
    The key to my success is sleep
    I collect enamel pins
    I was born on 1990-04-12
    I use sk-learn daily
""")
def test_what_only_resembles_a_secret(text):
    assert not has_secret(text)
