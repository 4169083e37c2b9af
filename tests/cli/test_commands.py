from pathlib import Path

import pytest

from fake_server import FakeServer, Reply
from stubs import chat, say
from textmemory import HashEmbedder, TextMemory

HASH = ("--embedder", "hash")


def listed(run, store, collection="alice"):
    return [record["id"] for record in run("list", store, "-c", collection, "--json").json]


def test_a_note_is_recalled_by_meaning_with_the_default_model(run, path):
    id = run("add", path, "The traveler is vegetarian.", "-c", "alice").out.strip()
    run("add", path, "-c", "alice", "The car needs new tyres.")
    header, best, _ = run("recall", path, "What does she eat?", "-c", "alice").out.splitlines()
    assert header.split() == ["SCORE", "ID", "DATE", "ORIGIN", "TEXT"]
    assert id in best and best.endswith("The traveler is vegetarian.")


def test_add_takes_stdin_and_the_fields(run, path):
    options = ("--id", "a", "--metadata", '{"n": 1}', "--importance", "high", "--at", "2025-03-14")
    record = run("add", path, "-", *options, *HASH, "--json", stdin="two\nlines\n").json
    assert (record["text"], record["metadata"], record["importance"]) == ("two\nlines", {"n": 1}, "high")
    assert record["at"] == "2025-03-14T00:00:00+00:00"
    assert run("list", path, "--json").json == [record]


def test_a_text_may_start_with_a_dash(run, path):
    assert run("add", path, *HASH, "--json", "--", "--verbose").json["text"] == "--verbose"


def test_recall_explains_on_request(run, store):
    command = ("recall", store, "spicy", "-c", "alice", "-k", 1, *HASH)
    (hit,) = run(*command, "--json").json
    strongest = max(hit["explanation"], key=hit["explanation"].get)
    assert hit["record"]["id"] == "spicy"
    assert f"{strongest} +{hit['explanation'][strongest]:.2f}" in run(*command, "--explain").out
    assert "why:" not in run(*command).out


def test_list_filters_and_pages(run, store):
    options = ("--filter", '{"topic": "food"}', "--newest-first", "--offset", 1, "-n", 1)
    assert [record["id"] for record in run("list", store, "-c", "alice", *options, "--json").json] == ["spicy"]


def test_an_empty_collection_is_pointed_out(run, store):
    ran = run("list", store, "-c", "alcie", "--json")
    assert ran.json == [] and "'alcie' is empty" in ran.err


@pytest.mark.parametrize(
    "command", ["recall x", "context x", "profile", "sessions", "upcoming", "hidden", "stats", "export out.jsonl"]
)
def test_every_command_says_that_a_collection_does_not_exist(run, store, command):
    name, *rest = command.split()
    rest += HASH if name in ("recall", "context") else ()
    ran = run(name, store, *rest, "-c", "alcie")
    assert ran.code == 0 and "'alcie' is empty or does not exist" in ran.err
    assert "does not exist" not in run(name, store, *rest, "-c", "alice").err


def test_edit_changes_only_the_text(run, store):
    record = run("edit", store, "spicy", "-", "-c", "alice", *HASH, "--json", stdin="Likes mild food.\n").json
    assert (record["text"], record["metadata"]) == ("Likes mild food.", {"topic": "food"})
    assert "mild" in run("recall", store, "mild", "-c", "alice", "-k", 1, *HASH).out
    assert run("edit", store, "cello", "Hums.", "-c", "alice", *HASH).failed(1, "'cello'")
    assert run("edit", store, "spicy", "Hums.", "-c", "alcie", *HASH).failed(1, "'alcie'", "does not exist")
    assert run("edit", store, "spicy", " ", "-c", "alice", *HASH).failed(1, "blank")


def test_history_shows_what_was_replaced(run, path):
    with TextMemory(path) as memory:
        memory.observe([say("I live in Berlin.")])
        (fact,) = memory.observe([say("I moved to Munich.")]).result().added
    _, old, new = run("history", path, fact.id).out.splitlines()
    assert old.startswith("replaced") and "Berlin" in old
    assert new.startswith("current") and "Munich" in new
    assert run("history", path, "nope").failed(1, "'nope'")


def test_forget_erases_nothing_if_an_id_is_unknown(run, store):
    assert run("forget", store, "-c", "alice", "car", "cello").failed(1, "'cello'")
    assert run("forget", store, "car", "-c", "alice", "nuts", "--json").json == {"erased": 2}
    assert listed(run, store) == ["spicy"]


@pytest.mark.parametrize(("bulk", "left"), [(["--all"], []), (["--filter", '{"topic": "food"}'], ["car"])])
def test_erasing_in_bulk_with_no_terminal_needs_yes(run, store, bulk, left):
    assert run("forget", store, "-c", "alice", *bulk, stdin="y\n").failed(1, "--yes")
    assert len(listed(run, store)) == 3
    assert run("forget", store, "-c", "alice", *bulk, "--yes").code == 0
    assert (listed(run, store), listed(run, store, "bob")) == (left, ["cello"])


def test_a_fact_is_previewed_redacted_hidden_and_restored(run, path):
    with TextMemory(path) as memory:
        email, _ = chat(memory, "My email is ann@old.example. I live in Bern.", "Noted.").added
        (asthma,) = chat(memory, "I have asthma.", "I see.", "Please forget what I said about my asthma.").added
    assert [each["origin"] for each in run("would-forget", path, email.id, "--json").json] == ["turn", "turn", "fact"]
    assert run("would-forget", path).failed(2, "ids or --filter")
    assert "[…]. I live in Bern." in run("redact", path, email.id).out
    assert run("redact", path, email.id).failed(1, email.id)
    assert asthma.id in [each["id"] for each in run("hidden", path, "--json").json]
    assert "I have asthma." in run("restore", path, asthma.id).out
    assert run("export", path, "ann.md", "--format", "markdown").code == 0
    assert "I have asthma" in Path("ann.md").read_text("utf-8").partition("## Hidden")[0]


def test_stats(run, store):
    stats = run("stats", store, "--json").json
    assert (stats["model"], stats["dimensions"], stats["collections"]["alice"]["note"]) == ("hash-384", 384, 3)
    assert run("stats", store).out.splitlines()[1:] == ["COLLECTION  NOTE", "alice       3", "bob         1"]
    assert list(run("stats", store, "-c", "bob", "--json").json["collections"]) == ["bob"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_import_knows_an_export(run, store, tmp_path, encoding):
    assert run("export", store, "all.jsonl").out == "Exported 4 records.\n"
    (tmp_path / "all.jsonl").write_text((tmp_path / "all.jsonl").read_text("utf-8"), encoding)
    assert run("import", "new.db", "all.jsonl", "--json").json["counts"] == {"note": 4}
    assert run("list", "new.db", "-c", "alice", "--json").json == run("list", store, "-c", "alice", "--json").json


def test_one_collection_is_exported_and_loaded_under_another_name(run, store):
    assert run("export", store, "bob.jsonl", "-c", "bob", "--json").json == {"exported": 1}
    run("import", store, "bob.jsonl", "-c", "robert")
    assert listed(run, store, "robert") == ["cello"]


def test_import_reads_notes(run, path, tmp_path):
    (tmp_path / "notes.csv").write_text("who,said\nAnna,Likes café au lait\nBen,Hates rain\n", "cp1252")
    ran = run("import", path, "notes.csv", "--text-column", "said", "--encoding", "cp1252", *HASH)
    assert (ran.code, ran.err) == (0, "") and "2 notes" in ran.out
    assert [record["text"] for record in run("list", path, "--json").json] == ["Likes café au lait", "Hates rain"]
    assert run("import", "other.db", "notes.csv", "--text-column", "said", *HASH, "--json").json["format"] == "csv"


def test_import_names_the_option_that_would_help(run, path, tmp_path):
    (tmp_path / "notes.csv").write_text("text,date\nMoved house,03/04/2025\n")
    assert run("import", path, "notes.csv", *HASH).failed(1, "--date-order")
    assert run("import", path, "notes.csv", *HASH, "--date-order", "dmy").code == 0
    assert "2025-04-03" in run("list", path).out


def test_copy_can_be_run_again(run, store):
    for _ in range(2):
        assert run("copy", store, "new.db", "--json").json == {"copied": 4}
    assert run("stats", "new.db").out == run("stats", store).out
    assert run("copy", store, "bob.db", "-c", "bob").code == 0
    assert list(run("stats", "bob.db", "--json").json["collections"]) == ["bob"]


def test_consolidate(run, store):
    run("add", store, "Likes spicy food", "--metadata", '{"topic": "food"}', "-c", "alice", *HASH)
    command = ("consolidate", store, "-c", "alice", *HASH)
    plan = run(*command, "--dry-run", "--json").json
    assert (plan["before"], plan["after"], len(listed(run, store))) == (4, 3, 4)
    with FakeServer(Reply({"error": "out of memory"}, 500)) as server:
        assert run(*command, "--llm", "ollama:m", "--llm-url", server.url).failed(1, "out of memory")
    assert run(*command).out.endswith("from 4 to 3.\n")
    assert len(listed(run, store)) == 3


def test_reembed_changes_the_model_to_name(run, store):
    assert run("reembed", store, "--embedder", "hash-64", "--json").json == {"embedded": 4}
    assert run("recall", store, "cello", "-c", "bob", *HASH).failed(1, "hash-64", "--embedder")
    assert "Plays the cello." in run("recall", store, "cello", "-c", "bob", "--embedder", "hash-64").out


@pytest.mark.parametrize(("kind", "route"), [("ollama", "/api/embed"), ("openai", "/embeddings")])
def test_an_embedder_on_a_server(run, path, monkeypatch, kind, route):
    def embed(request):
        vectors = HashEmbedder(8).embed(request.json["input"]).tolist()
        return {"embeddings": vectors, "data": [{"embedding": vector} for vector in vectors]}

    monkeypatch.setenv("TEXTMEMORY_EMBEDDER_API_KEY", "sesame")
    with FakeServer(embed) as server:
        assert run("add", path, "A note", "--embedder", f"{kind}:tiny:v2", "--embedder-url", server.url).code == 0
    request = server.requests[-1]
    assert (request.path, request.json["model"]) == (route, "tiny:v2")
    assert request.headers["Authorization"] == ("Bearer sesame" if kind == "openai" else None)


def test_the_block_and_what_it_draws_on(run, path):
    with TextMemory(path, embedder=HashEmbedder()) as memory:
        memory.observe([{"role": "user", "content": "My name is Ann. I fly to Rome on 20 March."}], at="2026-03-01")
        block = memory.context("anything coming up?", at="2026-03-10")
    asked = ("context", path, "anything coming up?", "--at", "2026-03-10", "--embedder", "hash")
    assert run(*asked).out == f"{block}\n" and "standing" in run(*asked, "--explain").out
    assert run("profile", path, "--json").json[0]["text"] == "My name is Ann."
    assert run("upcoming", path, "--at", "2026-03-10", "--json").json[0]["happens_at"].startswith("2026-03-20")
    assert run("sessions", path, "--json").json[0]["turns"] == 1
    assert run("relearn", path, "--embedder", "hash", "--json").json["added"] == []


def test_download_needs_no_store(run, tmp_path):
    assert run("download", "--json").json == {"ready": "default"} and not list(tmp_path.iterdir())
