import gzip
import json
import re
from pathlib import Path

import pytest

from fake_server import FakeServer, Reply

HASH = ("--embedder", "hash")
TURNS = [{"role": "user", "text": 'My boat is called "Wanderer".', "time": "2026-01-10"}]
CHAT = {
    "turns": TURNS,
    "probes": [{"text": "What is my boat called?", "needs": ['called "wanderer"', ["oars", "sail"]]}],
}


@pytest.fixture
def evaluate(run, tmp_path):
    def evaluate(content, *options):
        (tmp_path / "chats").write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return run("evaluate", "chats", *options)

    return evaluate


def test_the_example_in_the_docs(evaluate, tmp_path):
    page = (Path(__file__).parents[2] / "docs/evaluate.md").read_text("utf-8")
    report = evaluate(re.search("```json\n(.*?)```", page, re.S)[1].encode(), "--json").json
    assert (report["probes"], report["scores"]["textmemory"]["given"]) == (3, 1)
    assert report["scores"]["vector store"]["left_out"] == 0
    assert [file.name for file in tmp_path.iterdir()] == ["chats"]


def test_each_miss_is_listed_and_chats_share_nothing(evaluate):
    other = {
        "id": "bo",
        "turns": [{"role": "user", "text": "Hello."}],
        "probes": [{"text": "Boat?", "needs": ["Wander"]}],
    }
    report = evaluate([CHAT, other], "--json").json
    assert [(miss["chat"], miss["missed"]) for miss in report["misses"]] == [("1", ["oars"]), ("bo", ["Wander"])]
    assert {score["given"] for score in report["scores"].values()} == {0.25}
    assert re.search(r"missed +oars.*textmemory +25\.0%", evaluate([CHAT, other]).out, re.S)


def test_the_budget_binds_both_systems(evaluate):
    turns = [{"role": "user", "text": f"My boat number {n} is moored at pier {n * 7}."} for n in range(60)]
    scores = evaluate({**CHAT, "turns": turns}, *HASH, "--max-tokens", 150, "--json").json["scores"]
    assert all(0 < score["tokens"] <= 150 for score in scores.values()) and scores["vector store"]["tokens"] > 120


@pytest.mark.parametrize("save", [str.encode, lambda text: text.encode("utf-16"), lambda t: gzip.compress(t.encode())])
def test_lines_of_chats_are_read_as_people_save_them(evaluate, save):
    assert evaluate(save(f"{json.dumps(CHAT)}\r\n\r\n" * 2), *HASH, "--json").json["chats"] == 2


def test_the_encoding_can_be_named(evaluate):
    saved = json.dumps({**CHAT, "id": "Σοφία"}, ensure_ascii=False).encode("cp1253")
    assert evaluate(saved, *HASH, "--encoding", "cp1253", "--json").json["misses"][0]["chat"] == "Σοφία"


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "no probes"),
        (b"{broken", "Line 1"),
        (gzip.compress(b"{}", mtime=0)[:-4], "cannot be read"),
        (["hello"], "must be an object"),
        ({"probes": []}, "chat.turns"),
        ({**CHAT, "turns": [{"role": "user", "text": "Hi", "time": "Monday"}]}, "turns[0].time"),
        ({**CHAT, "probes": [{"text": "Boat?", "need": ["oars"]}]}, "probes[0].needs"),
        ({**CHAT, "probes": [{"text": "Boat?", "needs": [" "]}]}, "blank"),
    ],
)
def test_a_bad_file_is_refused_with_the_place(evaluate, content, words):
    assert evaluate(content, *HASH).failed(1, "chats", words)


def test_a_failed_extraction_fails_the_command(evaluate):
    with FakeServer(lambda _: Reply("no such model", 404)) as server:
        ran = evaluate(CHAT, *HASH, "--llm", "ollama:none", "--llm-url", server.url)
    assert ran.code == 1 and "figures lack facts" in ran.err
