from datetime import UTC, datetime, timedelta

import pytest
from fastapi import FastAPI, HTTPException

from stubs import Faulty, Seeded, say
from textmemory import Draft, HashEmbedder, InvalidInputError, TextMemory
from textmemory.web import create_app
from textmemory.web.actions import ACTIONS
from textmemory.web.pages import PAGES
from web.visitor import Visitor

HTML = "<script>alert(1)</script><img src=x onerror=alert(1)>\"'{{7*7}}</textarea>"
EVERY_FIELD = {"text": "Changed.", "confirmed": "on", "count": "1", "q": "cello tea", "message": "cello tea"}


@pytest.fixture
def people(quick):
    quick.collection("alice").remember("Drinks green tea.", id="tea")
    quick.collection("bob").remember("Plays the Stradivarius cello.", id="cello", importance="high")
    return quick


def mounted(memory, collection_from):
    site = FastAPI()
    site.mount("/account/memory", create_app(memory, collection_from=collection_from))
    return Visitor(site)


async def later(request):
    return request.headers.get("x-user")


@pytest.mark.parametrize("collection_from", [lambda r: r.headers.get("x-user"), later, lambda r: later(r)])
def test_a_person_reaches_their_own_memory_and_no_other(people, collection_from):
    visitor = mounted(people, collection_from)
    assert visitor.open("/account/memory").page.status_code == 403 and "not signed in" in visitor.text
    visitor.headers["x-user"] = "alice"
    assert "green tea" in visitor.open("/account/memory").text and "collections" not in visitor.text
    assert all(link.startswith("/account/memory/") and "c=" not in link for link in visitor.links())
    assert visitor.get("/account/memory/static/style.css").status_code == 200
    assert "Drinks coffee." in visitor.follow("green tea").submit("edit", text="Drinks coffee.").text
    theirs = {"c": "bob", "id": "cello", **EVERY_FIELD}
    for page in PAGES:
        assert "Stradivarius" not in visitor.get(f"/account/memory/{page}", params=theirs).text
    for action in ACTIONS:
        visitor.post(f"/account/memory/{action}", params=theirs, data=theirs)
    assert people.collections() == ["bob"]
    assert [(r.text, r.importance) for r in people.collection("bob").list()] == [
        ("Plays the Stradivarius cello.", "high")
    ]


@pytest.mark.parametrize("nobody", [None, ""])
def test_nobody_is_never_the_default_collection(people, nobody):
    visitor = Visitor(create_app(people, collection_from=lambda _: nobody))
    assert {visitor.get(f"/{page}?c=bob").status_code for page in PAGES} == {403}
    assert {visitor.post(f"/{action}?c=bob", data=EVERY_FIELD).status_code for action in ACTIONS} == {403}
    assert people.collections() == ["alice", "bob"]


def test_the_application_may_send_a_stranger_to_its_login(people):
    def refuse(_):
        raise HTTPException(303, headers={"Location": "/login"})

    response = mounted(people, refuse).get("/account/memory/", follow_redirects=False)
    assert (response.status_code, response.headers["location"]) == (303, "/login")


def test_a_handle_shows_only_its_collection(people):
    text = Visitor(create_app(people.collection("alice"))).open("/", c="bob").text
    assert "green tea" in text and "bob" not in text


@pytest.mark.parametrize("action", ACTIONS)
@pytest.mark.parametrize(
    ("read_only", "headers"),
    [
        (True, {}),
        (False, {"Sec-Fetch-Site": "cross-site"}),
        (False, {"Sec-Fetch-Site": "same-site", "Origin": "http://testserver:81"}),
        (False, {"Origin": "http://other.example"}),
        (False, {"Origin": "null"}),
    ],
)
def test_a_refused_write_changes_nothing(people, action, read_only, headers):
    before, visitor = people.collection("bob").list(), Visitor(create_app(people, read_only=read_only))
    assert visitor.post(f"/{action}?c=bob&id=cello", data=EVERY_FIELD, headers=headers).status_code == 403
    visitor.get(f"/{action}", params={"c": "bob", "id": "cello", **EVERY_FIELD})
    assert people.collection("bob").list() == before


@pytest.mark.parametrize(
    "headers", [{"Origin": "http://testserver"}, {"Sec-Fetch-Site": "same-origin", "Origin": "https://proxy.example"}]
)
def test_the_pages_own_forms_pass(people, headers):
    assert Visitor(create_app(people)).post("/add?c=bob", data={"text": "Rows."}, headers=headers).is_success
    assert people.collection("bob").count() == 2


def test_a_read_only_page_offers_no_change(people):
    visitor = Visitor(create_app(people, read_only=True))
    assert not any('method="post"' in visitor.open(f"/{page}", c="bob", id="cello").page.text for page in PAGES)


@pytest.mark.parametrize(("is_tried", "kept"), [(True, "coffee"), (False, "tea")])
def test_a_tried_message_does_not_count_as_a_recall(is_tried, kept):
    with TextMemory(embedder=HashEmbedder(), max_records=2, eviction="least_recalled", k=1) as memory:
        memory.remember("Drinks green tea.", id="tea")
        memory.remember("Roasts coffee.", id="coffee")
        visitor = Visitor(create_app(memory))
        block = visitor.open("/try", c="default", message="green tea").text if is_tried else memory.context("green tea")
        assert "Drinks green tea." in block.partition("</memories>")[0]
        memory.remember("Rows.", id="rows")
        assert [record.id for record in memory.list()] == [kept, "rows"]


def test_stored_text_stays_text(quick):
    person = quick.collection(HTML)
    person.observe([say(HTML, name=HTML)], session=HTML)
    person.remember(HTML, id=HTML, category=HTML, description=HTML, metadata={HTML: HTML}, importance="high")
    person.put([Draft(text=HTML, origin="document")])
    visitor = Visitor(create_app(quick))
    assert HTML in visitor.open("/").follow(HTML).follow(HTML).text
    for record in person.list():
        for page in PAGES.keys() - {"download"}:
            response = visitor.open(f"/{page}", c=HTML, id=record.id, q=HTML, message=HTML, done=HTML).page
            assert response.status_code == 200 and "<script" not in response.text and "<img" not in response.text
            assert "default-src 'none'" in response.headers["content-security-policy"]


@pytest.mark.parametrize("bad", ["", " ", "-1", "²", "9" * 15, "9" * 5000, "\0", "%ff", "../..", "a\r\nb"], ids=ascii)
def test_bad_input_gets_a_page_that_explains(people, bad):
    visitor = Visitor(create_app(people))
    for field in (
        "c",
        "id",
        "q",
        "after",
        "before",
        "skip",
        "message",
        "budget",
        "format",
        "count",
        "text",
        "category",
    ):
        people.collection("alice").remember("Drinks green tea.", id="tea")
        fields = {"c": "alice", "id": "tea", "message": "tea", "text": "Tea.", field: bad}
        responses = [visitor.get(f"/{page}", params=fields) for page in PAGES]
        responses += [visitor.post(f"/{action}", params=fields) for action in ACTIONS]
        assert all(each.is_success or (each.is_client_error and 'role="alert"' in each.text) for each in responses)


@pytest.mark.parametrize(
    ("method", "address", "status", "words"),
    [
        ("GET", "/no/such/page", 404, "no page at this address"),
        ("GET", "/record?c=alice&id=cello", 404, "no such memory"),
        ("GET", "/sessions", 400, "names no collection"),
        ("GET", "/sessions?c=alice&before=x", 400, "whole number"),
        ("PUT", "/add?c=alice", 405, "own links and buttons"),
        ("POST", "/edit?c=alice&id=tea", 400, "blank"),
        ("POST", "/erase?c=alice", 400, "not ticked"),
    ],
)
def test_an_error_names_its_cause(people, method, address, status, words):
    response = Visitor(create_app(people)).request(method, address)
    assert response.status_code == status and words in response.text
    assert people.collection("alice").get("tea").text == "Drinks green tea."


def test_only_an_operator_is_told_why_a_model_failed(caplog):
    with TextMemory(embedder=Faulty("Rows.", OSError("no route to gpu-7"))) as memory:
        for collection_from, is_told in ((None, True), (lambda _: "a", False)):
            response = Visitor(create_app(memory, collection_from=collection_from)).post("/add?c=a&text=Rows.")
            assert (response.status_code, "gpu-7" in response.text) == (503, is_told)
    assert "gpu-7" in caplog.text


def test_a_store_can_be_read_without_its_model(path):
    with TextMemory(path, embedder=Seeded()) as memory:
        memory.remember("Drinks green tea.")
    with TextMemory(path, embedder=HashEmbedder()) as memory:
        visitor = Visitor(create_app(memory))
        assert "green tea" in visitor.open("/", c="default").text
        assert "--embedder" in visitor.open("/try", c="default", message="tea").text


@pytest.mark.parametrize("at", ["0001-01-01T00:00:00", "9999-12-31T23:59:59", "9999-12-31T23:00:00+14:00"])
def test_any_date_can_be_shown(quick, at):
    quick.observe([say("I am allergic to peanuts.")], at=at)
    quick.remember("Flies to Oslo tomorrow.", at=at, expires_at="9999-12-31T23:59:59")
    visitor = Visitor(create_app(quick))
    for record in quick.list():
        fields = {"c": "default", "id": record.id, "q": "Oslo", "message": "Oslo"}
        assert {visitor.get(f"/{page}", params=fields).status_code for page in PAGES} == {200}


def test_the_list_of_collections_keeps_its_search_from_page_to_page(quick):
    for name in ["zoe", *(f"user {n:03}" for n in range(130))]:
        quick.collection(name).remember("Likes tea.")
    visitor = Visitor(create_app(quick)).open("/", q="USER")
    assert [len(visitor.links("user ")), len(visitor.follow("Next page").links("user "))] == [100, 30]
    assert not visitor.links("zoe") and not visitor.links("Next page")


def test_forgetting_stops_if_more_would_go_than_was_shown(memory):
    (fact,) = memory.observe([say("I am allergic to peanuts.", "m")], session="s").result().added
    visitor = Visitor(create_app(memory)).open("/forget", c="default", id=fact.id)
    memory.observe([say("I will keep that in mind.", role="assistant")], session="s")
    assert visitor.submit("forget").page.status_code == 409 and memory.count() == 3


def test_the_pages_of_a_long_profile_show_each_note_once(quick):
    quick.remember_many({"text": f"Note {n}.", "category": f"kind {n % 7}"} for n in range(250))
    visitor = Visitor(create_app(quick)).open("/", c="default")
    pages = [visitor.links("Note ")]
    while visitor.links("Older facts"):
        pages.append(visitor.follow("Older facts").links("Note "))
    assert [len(page) for page in pages] == [100, 100, 50] and len({link for page in pages for link in page}) == 250


@pytest.mark.parametrize("is_named", [True, False])
def test_no_session_is_cut_between_pages(quick, is_named):
    for day in range(50):
        at = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(day)
        quick.observe(
            [say(f"ok {day} {n}", role="assistant") for n in range(7)], session=f"s{day}" * is_named or None, at=at
        )
    visitor = Visitor(create_app(quick)).open("/sessions", c="default")
    counts = [visitor.text.count(" 7 messages"), visitor.follow("Older sessions").text.count(" 7 messages")]
    assert counts == [42, 8] and not visitor.links("Older sessions")


def test_a_long_session_is_read_in_pages(quick):
    quick.observe([say(f"line {n}.", role="assistant") for n in range(350)], session="long")
    visitor = Visitor(create_app(quick)).open("/sessions", c="default")
    assert "at least 300 messages" in visitor.text
    assert "line 149." in visitor.follow("line 50.").text and "line 150." not in visitor.text
    assert "line 150." in visitor.follow("Later messages").text
    assert "line 0." in visitor.follow("Earlier messages").follow("Earlier messages").text


@pytest.mark.parametrize("arguments", [{"memory": "memory.db"}, {"collection_from": "user_id"}])
def test_a_wrong_argument_is_refused_at_once(quick, arguments):
    with pytest.raises(InvalidInputError):
        create_app(**{"memory": quick, **arguments})
