import numpy as np
import pytest

from stubs import Fixed, Seeded, ids, say, texts
from textmemory import Draft


@pytest.fixture
def holding(open_memory):
    """Opens a memory of notes with fixed vectors, in which the text "query" is (1, 0)."""

    def fill(vectors):
        memory = open_memory(embedder=Fixed({"query": (1, 0), **vectors}))
        memory.remember_many(list(vectors))
        return memory

    return fill


def test_scores_are_cosines_clamped_at_zero(holding):
    memory = holding({"back": (-1, 0), "up": (0, 2), "along": (3, 0), "half": (1, 1)})
    hits = memory.search("query")
    assert texts(hits) == texts(memory.search([5, 0])) == ["along", "half", "up", "back"]
    assert [hit.similarity for hit in hits] == pytest.approx([1, 0.5**0.5, 0, -1], abs=1e-6)
    assert [hit.score for hit in hits] == pytest.approx([1, 0.5**0.5, 0, 0], abs=1e-6)
    assert texts(memory.search("query", min_similarity=0.95)) == texts(memory.search("query", min_similarity=1))
    assert texts(memory.search("query", min_similarity=1)) == ["along"]


def test_no_default_cut_off_hides_a_weak_match(holding):
    memory = holding({"Drives": (0.05, 1), "Keeps bees": (0.35, 0.94)})
    assert texts(memory.search("query")) == ["Keeps bees", "Drives"]
    assert "Keeps bees" in texts(memory.recall("query"))


def test_k_from_zero_to_huge(holding):
    memory = holding({"a": (1, 0), "b": (0, 1)})
    for read in (memory.search, memory.search_diverse, memory.search_hybrid):
        assert [len(read("query", k)) for k in (0, 1, 10**30)] == [0, 1, 2]


def test_it_agrees_with_numpy_through_churn(open_memory):
    rng, memory, vectors = np.random.default_rng(0), open_memory(embedder=None), {}
    for _ in range(12):
        new = {str(n): rng.normal(size=8) for n in rng.integers(150, size=40)}
        memory.remember_many({"id": id, "text": id, "vector": vector} for id, vector in new.items())
        gone = [str(n) for n in rng.integers(150, size=10)]
        memory.forget(*gone)
        vectors = {id: vector for id, vector in (vectors | new).items() if id not in gone}
        query = rng.normal(size=8)
        cosines = {id: vector @ query / np.linalg.norm(vector) for id, vector in vectors.items()}
        assert ids(memory.search(query, 10, exact=True)) == sorted(cosines, key=cosines.get, reverse=True)[:10]


def test_ties_keep_the_order_of_storing(memory):
    made = ids(memory.remember_many(["oak"] * 30))
    memory.update(made[0], category="touched")
    assert ids(memory.search("oak", 3)) == ids(memory.search_hybrid("oak", 3, alpha=0)) == made[:3]


def test_a_long_text_is_found_once_and_by_its_end(memory):
    memory.remember("The river floods in spring. " * 300 + "\n" + "Quartz veins glitter. " * 40, id="long")
    memory.remember_many([{"id": "short", "text": "A river"}, {"id": "other", "text": "Quartz clocks tick"}])
    assert ids(memory.search("Quartz veins glitter", 2)) == ["long", "other"]
    assert ids(memory.search("The river floods in spring", 2)) == ["long", "short"]


def test_only_the_text_is_embedded_and_queries_use_embed_query(open_memory):
    embedder = Seeded()
    embedder.embed_query = lambda text: embedder.vector(text.removesuffix("?"))
    memory = open_memory(embedder=embedder)
    memory.remember("oak", description="tree", metadata={"a": "b"})
    assert memory.search("oak?")[0].similarity == 1


def test_items_are_searched_only_when_asked_for(memory):
    items = {"@origin": "item"}
    memory.put([Draft(id="k", text="{}", origin="item", embedded=["harbour tides", "ferry"])])
    assert memory.search("ferry") == memory.recall("ferry") == []
    assert memory.search("ferry", filter=items)[0].similarity == 1
    memory.put([Draft(id="k", text="bread recipe", origin="item", embedded=[])])
    assert memory.search("harbour tides", filter=items) == []
    assert memory.get("k").text == "bread recipe"


def test_diverse_search_trades_relevance_for_variety(holding):
    memory = holding({"best": (1, 0.2), "copy": (1, 0.21), "other": (1, -0.6), "far": (-1, 0)})
    assert texts(memory.search_diverse("query", 2, fetch_k=3)) == ["best", "other"]
    assert texts(memory.search_diverse("query", 2, relevance=1)) == ["best", "copy"]
    assert texts(memory.search_diverse("query", 2, relevance=0)) == ["best", "far"]
    assert texts(memory.search_diverse("query", 3, fetch_k=1)) == ["best", "other", "copy"]


def test_hybrid_search_weighs_keywords_against_cosine(holding):
    memory = holding({"near": (1, 0), "ERR-4417 failing": (0, 1), "both fail": (1, 1)})

    def search(text, alpha):
        return memory.search_hybrid(text, alpha=alpha, vector=[1, 0])

    assert texts(search("ERR-4417", 0)) == ["ERR-4417 failing"]
    assert texts(search("ERR-4417", 1)) == ["near", "both fail", "ERR-4417 failing"]
    hits = search("failed", 0.5)
    assert (hits[0].record.text, hits[0].score) == ("both fail", pytest.approx(0.5 * 0.5**0.5 + 0.5))
    assert search("the", 0) == []


@pytest.mark.parametrize(
    ("text", "query"), [("我住在慕尼黑", "慕尼黑"), ("Café in Zürich", "zurich"), ("Uses C#", "c#")]
)
def test_keywords_in_any_script(memory, text, query):
    memory.remember_many(["Something else", text])
    assert texts(memory.search_hybrid(query, alpha=0)) == [text]


def test_the_latest_of_very_many_equal_keyword_matches_reaches_the_block(memory):
    for start in range(60, 260, 50):
        memory.observe([say(f"I weigh {weight} kg now.") for weight in range(start, start + 50)])
    assert "259 kg" in memory.context("how much do I weigh?")
