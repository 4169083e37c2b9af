import pytest
from llama_index.core.schema import TextNode
from llama_index.core.vector_stores.types import FilterOperator, MetadataFilter, MetadataFilters, VectorStoreQuery
from llama_index.core.vector_stores.utils import build_metadata_filter_fn

from llamaindex_textmemory import TextMemoryVectorStore
from textmemory import InvalidInputError

ROWS = {
    "a": {"size": 2, "name": "Red Oak", "tags": ["x", "y"], "done": True, "@id": "b", "$or": 1},
    "b": {"size": 9, "name": "red elm", "tags": ["y"], "done": False, "doc_id": "mine"},
    "c": {"size": 10.5, "name": "", "tags": []},
    "d": {"size": None, "name": None, "tags": None},
    "e": {},
}
CASES = [
    *(("size", operator, 9) for operator in ("==", "!=", ">", ">=", "<", "<=")),
    *(("size", operator, value) for operator in ("in", "nin") for value in ([2, 9], [])),
    *(("tags", operator, value) for operator in ("any", "all") for value in (["x", "y"], ["y"], [])),
    *((key, "is_empty", None) for key in ("size", "name", "tags")),
    *(("done", operator, value) for operator in ("==", "!=") for value in (0, 1, None)),
    ("tags", "==", ["y"]),
    ("tags", "contains", "x"),
    ("name", "contains", "ed"),
    ("name", ">", "a"),
    ("name", "text_match", "Red"),
    ("name", "text_match_insensitive", "RED"),
    ("@id", "==", "b"),
    ("$or", "==", 1),
    ("doc_id", "==", "mine"),
]


def one(key, operator, value):
    return MetadataFilter(key=key, operator=operator, value=value)


def group(condition, *parts):
    return MetadataFilters(filters=list(parts), condition=condition)


@pytest.fixture
def store():
    store = TextMemoryVectorStore()
    store.add([TextNode(id_=id, text=id, metadata=row, embedding=[1, 0]) for id, row in ROWS.items()])
    return store


def found(store, filters):
    listed = [node.node_id for node in store.get_nodes(filters=filters)]
    assert sorted(store.query(VectorStoreQuery([1, 0], 10, filters=filters)).ids) == listed
    return listed


def test_every_operator_has_a_case():
    assert {FilterOperator(operator) for _, operator, _ in CASES} == set(FilterOperator)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_flat_filters_agree_with_llamaindex(store, case):
    for condition in ("and", "or", "not", None):
        for parts in ([], [one(*case)], [one(*case), one("size", ">", 2)]):
            filters = group(condition, *parts)
            assert found(store, filters) == list(filter(build_metadata_filter_fn(ROWS.get, filters), ROWS))


def test_filters_nest(store):
    either = group("or", one("size", "==", 2), one("name", "text_match_insensitive", "ELM"))
    assert found(store, group("and", either, group("not", one("tags", "contains", "x")))) == ["b"]


def test_ordering_across_types_matches_nothing(store):
    assert found(store, group("and", one("name", ">", 3))) == []


@pytest.mark.parametrize("filters", [None, group("and"), group("or"), group("not"), group("and", group("or"))])
def test_an_empty_filter_deletes_nothing(store, filters):
    store.delete_nodes(filters=filters)
    assert found(store, None) == list(ROWS)


@pytest.mark.parametrize("filters", [{"size": 2}, group("and", one("name", "text_match_insensitive", 3))])
def test_a_bad_filter_is_refused(store, filters):
    with pytest.raises(InvalidInputError):
        store.delete_nodes(filters=filters)


def test_a_rare_match_is_found(store):
    store.add([TextNode(text="near", embedding=[0, 1]) for _ in range(2000)])
    assert store.query(VectorStoreQuery([0, 1], 3, filters=group("and", one("size", "==", 9)))).ids == ["b"]
