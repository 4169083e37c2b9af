import math
from datetime import UTC, datetime

import pytest

from textmemory import Draft, HashEmbedder, InvalidInputError, ModelError, TextMemory

CHORES = ["The boiler was serviced.", "Bin day moved to Thursday.", "The car needs new tyres.", "Rent is due soon."]


def user(text, **more):
    return {"role": "user", "content": text, **more}


def first(memory, query, **options):
    return memory.best(query, **options).record


def turn_id(record):
    return record.sources[0] if record.origin == "fact" else record.id


def test_an_empty_collection_has_no_hits(quick):
    assert quick.recall("anything") == []
    assert quick.best("anything") is None


def test_three_notes_are_ranked_by_meaning(memory):
    memory.remember_many(["I drive a Honda.", "The traveler is vegetarian.", "Her favourite author is Le Guin."])
    hits = memory.recall("what does she eat?")
    assert hits[0].record.text == "The traveler is vegetarian."
    assert len(hits) == 3
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    assert all(0 < hit.score < 1 for hit in hits)


@pytest.mark.parametrize(
    ("query", "wanted", "rival"),
    [
        ("C#", "The billing service is in C#.", "The firmware is in C."),
        ("C++", "The engine is in C++.", "The firmware is in C."),
        ("ERR-4417", "Saw ERR-4417 on deploy.", "Saw ERR-4471 on deploy."),
        ("ana.lima@example.org", "Write to ana.lima@example.org.", "Write to lima.ana@example.org."),
        ("北京", "我去年搬到了北京。", "我去年搬到了上海。"),
        ("ラーメン", "昨日ラーメンを食べました。", "昨日カレーを食べました。"),
        ("собака", "У меня есть собака.", "У меня есть кошка."),
        ("किताब", "मुझे यह किताब पसंद है।", "मुझे यह चाय पसंद है।"),
        ("What did he buy?", "He bought a kayak.", "He washed a kayak."),
    ],
)
def test_keywords_work_for_identifiers_and_in_every_script(memory, query, wanted, rival):
    memory.remember_many([wanted, rival, *CHORES])
    assert first(memory, query).text == wanted


def test_the_speaker_whom_the_query_names_comes_first(memory):
    memory.observe([user("I adopted a greyhound.", name="Ana Lima"), user("I adopted a poodle, Ana.", name="Ben")])
    assert first(memory, "What dog did Ana adopt?").speaker == "Ana Lima"
    assert first(memory, "What is Ben's dog?").speaker == "Ben"


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ("Where did I eat on 3 March 2025?", "march"),
        ("Where did I eat last week?", "june"),
        ("Dinner in January?", "jan"),
    ],
)
def test_dates_in_the_query_boost_what_was_said_then(memory, query, wanted):
    for id, at in {"jan": "2025-01-20", "march": "2025-03-03", "june": "2025-06-11"}.items():
        memory.remember("Had dinner at a new restaurant.", id=id, at=at)
    hits = memory.recall(query, at=datetime(2025, 6, 18, tzinfo=UTC))
    assert hits[0].record.id == wanted
    assert len(hits) == 3


def test_an_answer_is_found_by_its_question(memory):
    memory.remember_many(CHORES)
    memory.observe([{"role": "assistant", "content": "Which instrument do you play?"}, user("The oboe.", id="answer")])
    assert "answer" in [turn_id(hit.record) for hit in memory.recall("Which instrument do I play?", k=2)]


def test_the_assistant_comes_first_only_when_asked_for(memory):
    memory.observe(
        [
            user("Is there a hiking trail near here?", id="u"),
            {"role": "assistant", "content": "Try the Ridge trail for hiking.", "id": "a"},
        ]
    )
    assert turn_id(first(memory, "hiking trail")) == "u"
    assert turn_id(first(memory, "Which hiking trail did you suggest?")) == "a"


def test_the_end_of_a_long_turn_is_searchable(memory):
    memory.remember_many(CHORES)
    memory.observe([user("The quarterly figures follow. " * 200 + "The spare key is under the flowerpot.", id="long")])
    hit = memory.search("where is the extra door key hidden")[0]
    assert hit.record.id == "long"
    assert hit.similarity > 0.15
    assert turn_id(first(memory, "where is the spare key?")) == "long"


def test_a_hit_explains_its_score(memory):
    memory.remember_many(["Keeps bees on the roof.", *CHORES])
    hit = memory.best("Who keeps bees?")
    assert hit.explanation["keywords"] > 0
    assert hit.score == pytest.approx(1 / (1 + math.exp(-sum(hit.explanation.values()))))


@pytest.mark.parametrize("where", [{"rare": True}, {"@id": "rare"}, lambda record: record.id == "rare"])
def test_a_rare_match_is_found_under_any_filter(quick, where):
    quick.remember_many(f"tea number {n}" for n in range(1500))
    quick.remember("something else", id="rare", metadata={"rare": True})
    assert [hit.record.id for hit in quick.recall("tea", filter=where)] == ["rare"]


def test_k_may_pass_the_size_of_the_collection(quick):
    quick.remember_many(f"tea number {n}" for n in range(400))
    assert len({hit.record.id for hit in quick.recall("tea", k=10**9)}) == 400
    assert quick.recall("tea", k=0) == []


def test_min_similarity_cuts_on_the_cosine(quick):
    quick.remember_many(["green tea", *CHORES])
    assert [hit.record.text for hit in quick.recall("green tea", min_similarity=0.9)] == ["green tea"]


def test_a_reranker_sets_the_order():
    with TextMemory(embedder=HashEmbedder(), reranker=lambda query, texts: [len(text) for text in texts]) as memory:
        memory.remember_many(["tea", "tea and a long list of other things"])
        assert memory.best("tea").record.text.endswith("things")


@pytest.mark.parametrize("reranker", [lambda q, texts: [], lambda q, texts: [math.nan], lambda q, texts: 1 / 0])
def test_a_broken_reranker_is_an_error(reranker):
    with TextMemory(embedder=HashEmbedder(), reranker=reranker) as memory:
        memory.remember("tea")
        with pytest.raises(ModelError, match="reranker"):
            memory.recall("tea")


def test_a_blank_query_is_an_error(quick):
    with pytest.raises(InvalidInputError, match="blank"):
        quick.recall(" ")


def test_a_turn_with_two_replaced_facts_gives_way_to_the_one_asked_about(memory):
    for month, said in enumerate(
        ["I live in Berlin and I work at Siemens.", "I moved to Munich.", "I work at BMW now."], 1
    ):
        memory.observe([{"role": "user", "content": said}], at=f"2025-0{month}-01")
    assert memory.best("Where do I live?").record.text == "I moved to Munich."
    assert memory.best("Where do I work?").record.text == "I work at BMW now."


def test_a_documents_own_extra_has_no_effect_on_its_score(quick):
    def scores(extra):
        drafts = [Draft(text=text, id=text, origin="document", extra=extra) for text in ("green tea", "tea tea pot")]
        quick.put([*drafts, Draft(text="green pot", id="other", origin="document")])
        return [hit.score for hit in quick.search_hybrid("green tea", alpha=0)]

    assert scores({"quote": "of the day"}) == scores({})
