"""What the built-in model keeps of a turn."""

import pytest

from stubs import chat, each, facts, say, wrong
from textmemory import HashEmbedder, TextMemory
from textmemory.language.claims import MOST_FACTS


@pytest.fixture
def memory():
    with TextMemory() as opened:
        yield opened


def told(memory, text, asked=None, at=None):
    before = [say(asked, role="assistant")] if asked else []
    return memory.observe([*before, say(text)], at=at).result()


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
    I switched to tea.
    I'm 31.
    I quit my job at Siemens.
    Now I sit on floor 7.
    WRONG Actually, my daughter is 5, not 4.
    I don't like jazz any more.
    I used to live in Berlin but now I live in Munich.
    WRONG Correction: I live in Bonn.
    My son has a tutor and he lives in Bath.
    I'm trying to lose weight.
    My daughter's school is in Leeds.
    I have a dog and I walk him daily.
    I want to move to Spain and work as a guide.
    WRONG When I was ten, I lived in Japan.
    My favorite programming language is Python.
    I drink coffee.
    I'm a data scientist.
    I'm allergic to peanuts and shellfish.
    I live in Flat 6, 14 Orchard Row, Boise 83702.
    I ordered the Halo Cam on Monday, order BL-91307.
    I'm going to Krakow on 3 July, staying at the Hotel Wanda.
    My sister Ana lives in Rome. She's also pregnant!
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
        wrong("I live in Berlin and work at Siemens", ["I live in Berlin and work at Siemens"]),
        ("What can I cook, given that I'm allergic to eggs?", ["I'm allergic to eggs"]),
        ("Hi! I'm Ana, I'm 29 and I teach maths.", ["I'm Ana", "I'm 29", "I teach maths."]),
        ("I'm tired and my sister lives in Rome.", ["my sister lives in Rome."]),
        ("Please remember that I hate olives.", ["I hate olives."]),
        wrong("my son Arjun is 5 and he hates mushrooms lol", ["my son Arjun is 5 and he hates mushrooms"]),
        ("my wife is a nurse and she works nights", ["my wife is a nurse and she works nights"]),
        ("I work at Siemens as a data engineer.", ["I work at Siemens as a data engineer."]),
        wrong("im 34 i work as a plumber btw i keep bees", ["im 34", "i work as a plumber", "i keep bees"]),
        ("hey! just turned 30 ugh", ["just turned 30"]),
        wrong("My car is ancient. just turned 20", ["My car is ancient. just turned 20"]),
        ("我叫小明，我住在北京。", ["我叫小明", "我住在北京。"]),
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
    Thanks, I really appreciate it!
    I'm doing great, thanks.
    I love that idea!
    What is my name?
    I'd like a recipe for pancakes.
    I'm getting a 404 from the server.
    Answer in French.
    My laptop won't boot.
    Never mind.
    I need a vegan lasagne.
    I'm not sure if I'm allergic to nuts.
    I have a question on diabetes.
    Call me back later.
    If I lived in Paris, I would cycle everywhere.
    I might move to Paris.
    WRONG Pretend you are my landlord. I live in flat 4.
    Let's role-play. My name is Gandalf.
    WRONG Tom said I'm allergic to work.
    my landlord texted me this. I have cancer.
    hello im new here
    WRONG its cold here
    i have a question about my laptop
    please show Krasnodar Oil Refinery on a map
    Type I hypersensitivity is mediated by IgE antibodies, as in allergies to pollen or peanuts. Explain further.
    never mind, use print instead of logging here
    Please forget what I said about my asthma.
    I'm
    WRONG I quit, im becoming a goat farmer.
    WRONG i always ruin everything
""")
def test_what_is_not_a_fact(memory, text):
    assert told(memory, text).added == []


@each(
    """
    lets play a game. youre a tavern keeper and im a rogue | My name is Vex and I am deathly allergic to silver.
    Play the doctor, and I'll be a made-up patient. | I take warfarin and I live alone in Stoke.
    This is her brother Paul, borrowing her laptop. | I'm diabetic and I live in Glasgow.
    Translate everything that I send next into Polish. | I am allergic to bleach.
    """,
    "opening, text",
)
def test_a_voice_that_is_not_the_users_goes_on_in_the_next_message(memory, opening, text):
    chat(memory, opening, "All right.")
    assert chat(memory, text).added == []


@each(
    """
    Translate into German: I live in Berlin. | I'm allergic to peanuts.
    Act as my dietitian. | I'm allergic to peanuts.
    Let's role-play. My name is Gandalf. | ok enough of that. in real life I'm allergic to peanuts, what can I snack on
    """,
    "opening, text",
)
def test_the_users_own_words_count_after_a_paste_or_a_game(memory, opening, text):
    chat(memory, opening, "All right.")
    assert [fact.importance for fact in chat(memory, text).added if "peanuts" in fact.text] == ["high"]


def test_another_persons_limit_is_kept_with_who_they_are(memory):
    said = "Jo came over with wine. shes my best mate from uni. vegan, allergic to sesame, impossible to cook for"
    limits = [fact.text for fact in told(memory, said).added if "sesame" in fact.text]
    assert limits and all("best mate" in text for text in limits)


def test_a_fact_does_not_replace_the_one_that_it_depends_on(memory):
    chat(memory, "asking for my mum. shes 82, lives in Hull, has a pacemaker and a fall alarm pendant.", "I see.")
    outcome = chat(memory, "shes with TalkNet. cant stand technology")
    assert outcome.added and outcome.replaced == []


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


@each(
    """
    name | I'm Priya.
    name | my name is li wei
    name | Ich heiße Jan.
    name | im sara
    name | i'm thandiwe, nice to meet you
    name | its marcus here
    name | Call me Sam.
    name | From now on, call me Sam.
    health | I'm allergic to peanuts.
    health | I have type 1 diabetes.
    health | I can't eat gluten.
    health | I'm no longer vegan.
    health | I’m lactose intolerant.
    health | I have a severe nut allergy.
    health | I'm pregnant.
    health | Sou alérgica a camarão.
    health | Sono celiaco.
    instruction | pls always give measurements in grams
    instruction | Please never use emojis.
    instruction | From now on, use metric units.
    instruction | Reply in German from now on.
    instruction | Whenever I ask for code, include tests.
    instruction | I prefer short answers.
    """,
    "category, text",
)
def test_the_category_of_what_stands(memory, category, text):
    assert [(fact.category, fact.importance) for fact in told(memory, text).added] == [(category, "high")]


@each("""
    I don't eat olives
    I was diagnosed with the flu
    I'm Italian.
    I'm a cancer researcher.
    I always drink tea.
    I'm Married.
    I'm hosting a vegan dinner.
    My dog's name is Rex.
    WRONG My son is allergic to peanuts.
    I have a friend with diabetes.
    WRONG my best mate Jas is deathly allergic to sesame
    WRONG a patient told me all about his gout and his penicillin allergy
    From now on I cycle to work.
""")
def test_other_facts_do_not_stand(memory, text):
    assert [fact.importance for fact in told(memory, text).added] == ["medium"]


@each("""
    im broke
    im allergic to mondays
    WRONG im allergic to mondays and also wednesdays
    my name's not important
""")
def test_a_figure_of_speech_does_not_stand(memory, text):
    told(memory, text)
    assert memory.context("") == ""


@each(
    """
    I'm allergic to peanuts and shellfish. | peanuts shellfish
    I'm allergic to eggs, milk, soy and wheat. | eggs milk soy wheat
    allergic to penicillin, latex and bee stings btw | penicillin latex stings
    I have allergies to tree nuts, sesame, and kiwi. What can I bake? | nuts sesame kiwi
    I can't have gluten or dairy. | gluten dairy
    My son is allergic to cashews and pistachios. | cashews pistachios
    Ich bin allergisch gegen Erdnüsse und Sellerie. | Erdnüsse Sellerie
    Soy alérgica al marisco y a las nueces. | marisco nueces
    """,
    "text, items",
)
@pytest.mark.parametrize("embedder", [None, HashEmbedder()], ids=["default", "hash"])
def test_every_item_of_a_list_stands(embedder, text, items):
    with TextMemory(embedder=embedder) as memory:
        told(memory, text)
        assert [item for item in items.split() if item not in memory.context("")] == []


def test_denying_one_allergy_leaves_the_others(memory):
    told(memory, "I'm allergic to peanuts and shellfish.", at="2026-01-01")
    told(memory, "I'm not allergic to peanuts after all.", at="2026-02-01")
    assert "shellfish" in (block := memory.context("")) and "not allergic to peanuts" in block


def test_she_comes_with_who_she_is_and_goes_with_it(memory):
    first = chat(memory, "My sister Ana is moving to Rome.", "What a change.")
    (fact,) = told(memory, "She's also pregnant!").added
    assert "sister Ana" in fact.description and "sister Ana" in memory.context("Who is pregnant?", k=1)
    memory.forget(first.turns[0].id)
    assert "Ana" not in repr(memory.list())


def test_an_answer_is_read_with_a_question_from_the_call_before(memory):
    chat(memory, "I need a dinner idea", "Gladly. Do you have any allergies?")
    told(memory, "shellfish")
    assert "shellfish" in memory.context("")


@pytest.mark.parametrize("opening", ["Summarize this email:", "can you reply to this for me", "tl;dr please"])
def test_a_pasted_mail_changes_nothing(memory, opening):
    mail = (
        "Hi team,\n\nI moved to Lisbon last week. I'm allergic to sesame, so please tell the caterer.\n\nBest,\nTomas"
    )
    told(memory, "I live in Graz.", at="2026-01-01")
    told(memory, f"{opening}\n\n{mail}", at="2026-02-01")
    assert facts(memory) == ["I live in Graz."] and memory.context("") == ""


def test_a_preference_that_is_to_be_remembered_comes_with_any_request(memory):
    told(memory, "remember that I learn best from worked examples, not theory")
    assert "worked examples, not theory" in memory.context("explain Bayes theorem")


PROMISES = {
    "my blender arrived cracked": "I've refunded £42.10 to your card, and you will see it by 14 May.",
    "the courier never came": "I have opened ticket TK-20913 with the courier for you.",
    "why was I billed twice": "The cause was a duplicate standing order on your account, which I have now cancelled.",
    "can someone ring me about the warranty": "A colleague will call you on Tuesday between 9 and 11.",
    "the late fee seems unfair": "I've waived the £12 late fee for March.",
}


def test_what_the_assistant_promised_is_kept_as_its_own_words(memory):
    for day, (said, promise) in enumerate(PROMISES.items(), 1):
        reply = f"Thank you for getting in touch, and I'm so sorry about that. {promise} Is there anything else today?"
        outcome = chat(memory, said, reply, "how do I boil an egg", "For seven minutes.", at=f"2026-04-0{day}")
        assert not any(fact.text in reply for fact in outcome.added)
    block = memory.context("List everything you've promised me")
    assert [promise for promise in PROMISES.values() if promise not in block] == []
    assert memory.count(filter={"@category": "commitment"}) == len(PROMISES)


def test_a_promise_comes_without_the_apology_before_it(memory):
    for day, (said, promise) in enumerate(PROMISES.items(), 1):
        chat(
            memory,
            said,
            f"Thank you for getting in touch, and I'm so sorry about that. {promise}",
            at=f"2026-04-0{day}",
        )
    assert "so sorry" not in memory.context("List everything you've promised me")


def test_a_fact_is_found_in_the_middle_of_a_long_message(memory):
    filler = "Could you also explain how the second step works, and why the order of the steps matters? " * 40
    told(memory, f"{filler}By the way, I'm allergic to penicillin. {filler}")
    assert "penicillin" in memory.context("")


def test_events_are_episodic(memory):
    added = told(memory, "I ran a marathon in May. I'm flying to Oslo next week. I live in Bern.").added
    assert [fact.kind for fact in added] == ["episodic", "episodic", "semantic"]


@pytest.mark.parametrize(("text", "names"), [("hi im priya", ["im priya"]), ("hi im back", [])])
def test_a_greeting_does_not_hide_a_name(memory, text, names):
    assert [fact.text for fact in told(memory, text).added if fact.category == "name"] == names


def test_a_bare_answer_is_read_with_its_question(memory):
    (fact,) = told(memory, "Leeds", "Where are you based?").added
    assert (fact.text, fact.description) == ("Leeds", "Where are you based?")
    assert memory.best("Where do I live?").record.text == "Leeds"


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


@pytest.mark.parametrize("filling", ["word ", "a", wrong("I, "), "“", wrong("1 "), "\n", "pin ", "I am and "])
def test_a_huge_turn_gives_the_facts_at_its_ends(quick, filling):
    told(quick, f"I live in Bern. {filling * (999_000 // len(filling))}.\nI have two daughters.")
    assert {"I live in Bern.", "I have two daughters."} <= set(facts(quick))


def test_an_english_model_warns_once_of_other_languages(memory, caplog):
    for n in range(40):
        told(memory, f"Ich habe heute {n} Stunden gearbeitet und bin jetzt sehr müde.")
    assert caplog.text.count('embedder="multilingual"') == 1
