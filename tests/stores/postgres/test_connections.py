import multiprocessing
import os
import signal
import socket
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from stores.postgres import server
from stores.postgres.locations import need_programs, pooled_location, pooler_url
from stubs import ids, say, texts
from textmemory import HashEmbedder, InvalidInputError, StoreError, TextMemory
from textmemory.stores.postgres.store import from_url


def opened(url, **options):
    return TextMemory(url, embedder=HashEmbedder(), **options)


def refusal(url, kind):
    with pytest.raises(kind) as caught:
        opened(url)
    return "".join(traceback.format_exception(caught.value))


@pytest.fixture(scope="module")
def own_server():
    """One that a test may crash."""
    need_programs()
    with server.running() as started:
        yield started


def test_first_starts_at_once_make_one_store(own_server):
    def start(n):
        with opened(own_server.url) as memory:
            return memory.collection(str(n % 2)).remember("oak").sequence

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(start, range(8))) == [0, 0, 1, 1, 2, 2, 3, 3]


def test_a_crash_loses_no_acknowledged_write_and_needs_no_reopening(own_server):
    with opened(f"{own_server.url}?schema=crash") as memory:
        stored = [memory.remember(f"note {n}") for n in range(5)]
        own_server.crash()
        own_server.start()
        assert memory.list() == stored
        own_server.crash()
        with pytest.raises(StoreError, match="cannot be reached"):
            memory.remember("lost")
        own_server.start()
        stored.append(memory.remember("later"))
        assert memory.list() == stored


def test_a_password_is_never_shown(own_server, caplog):
    caplog.set_level("DEBUG")
    said = refusal(own_server.url.replace(server.PASSWORD, "mistyped-" + server.PASSWORD), StoreError)
    assert "authentication failed" in said
    store = from_url(own_server.url, create=True)
    with opened(store) as memory:
        assert server.PASSWORD not in said + caplog.text + repr(store) + repr(memory)


@pytest.mark.parametrize("password", ["hunt@er2", "hunt/er2", "1/hunter2", "hunter2%zz", "hunt/?er2"])
def test_an_unescaped_password_is_refused_and_not_shown(password):
    assert "er2" not in refusal(f"postgresql://me:{password}@127.0.0.1/db", InvalidInputError)


@pytest.mark.parametrize("option", ["schema=A%22", "schema=", "partitions=0", "pool_size=many", "unknown=1"])
def test_a_bad_option_is_refused(url, option):
    assert "URL" in refusal(f"{url}&{option}", InvalidInputError)


@pytest.mark.parametrize("listening", [False, True], ids=["closed", "silent"])
def test_an_unreachable_server_is_an_error(listening):
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        if listening:
            own.listen()
        said = refusal(f"postgresql://me:hunter2@127.0.0.1:{own.getsockname()[1]}/db", StoreError)
    assert "cannot be reached" in said
    assert "hunter2" not in said


def test_a_newer_format_is_refused(memory, url, sql):
    sql("UPDATE store SET format = format + 1")
    assert "newer textmemory" in refusal(url, StoreError)


def test_a_migration_that_several_start_at_once_runs_whole(memory, url, sql):
    memory.observe([say("oak", "u1"), say("elm", "a1", "assistant")])
    sql("UPDATE store SET format = 2")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: opened(url).close(), range(4)))
    assert sql("SELECT format FROM store").fetchone() == (3,)
    assert [turn.reply_to for turn in memory.list()] == [(), ("u1",)]


def test_only_an_empty_schema_becomes_a_store_and_only_if_asked(url, sql):
    with pytest.raises(StoreError, match="no store"):
        from_url(url, create=False)
    sql(f"CREATE SCHEMA {url.rpartition('=')[2]}; CREATE TABLE invoices ()")
    assert "other tables" in refusal(url, StoreError)


def test_threads_share_one_connection_and_leave_no_thread(url):
    before = set(threading.enumerate())
    with opened(f"{url}&pool_size=1", max_records=100) as memory, ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: memory.observe([say(f"I own {n} goats.")], session="s").result(), range(24)))
        assert [turn.position for turn in memory.list(filter={"@origin": "turn"})] == list(range(24))
    assert set(threading.enumerate()) <= before
    with pytest.raises(StoreError, match="closed"):
        memory.count()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_forked_children_have_their_own_connections(memory):
    def work():
        for _ in range(10):
            memory.remember("child")
        memory.close()

    memory.remember("parent")
    children = [multiprocessing.get_context("fork").Process(target=work) for _ in range(3)]
    for child in children:
        child.start()
    for child in children:
        child.join()
    assert [child.exitcode for child in children] == [0, 0, 0]
    assert [record.sequence for record in memory.list()] == list(range(31))


def test_transactions_are_whole_and_snapshots_still(memory, url):
    store = from_url(url, create=True)
    with opened(store) as other:
        with pytest.raises(KeyError), store.atomic():
            other.collection("a").remember("undone")
            assert other.collection("a").count() == 1
            raise KeyError
        assert memory.collections() == []
        memory.remember("oak", id="before")
        with store.snapshot():
            assert other.count() == 1
            memory.remember("elm")
            assert ids(other.list()) == ["before"]
        assert other.count() == 2


def test_behind_a_pooler_stores_stay_apart_and_nothing_is_left_on_a_connection(request):
    one, two = pooled_location(request), pooled_location(request)
    with opened(one) as first, opened(two) as second, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: (first, second)[n % 2].remember(str(n % 2)), range(40)))
        assert (texts(first.list()), texts(second.list())) == (["0"] * 20, ["1"] * 20)
    left = """SELECT current_setting('search_path'), current_setting('lock_timeout'),
              (SELECT count(*) FROM pg_prepared_statements),
              (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid())"""
    with psycopg.connect(pooler_url(request.config), autocommit=True, prepare_threshold=None) as db:
        assert {db.execute(left).fetchone() for _ in range(20)} == {('"$user", public', "0", 0, 0)}


@pytest.mark.parametrize("partitions", [1, 2])
def test_text_is_not_sampled_for_the_planner(url, sql, partitions):
    with opened(f"{url}&partitions={partitions}") as memory:
        memory.collection("ann").observe([say("I have HIV.", name="Ann")] * 20, session="clinic")
    sql("ANALYZE records, marks, speakers, collections")
    sampled = {name for (name,) in sql("SELECT attname FROM pg_stats WHERE schemaname = current_schema")}
    assert "sequence" in sampled and sampled.isdisjoint({"body", "name", "speaker", "session", "terms", "value"})


def test_samples_from_before_are_dropped(memory, url, sql):
    memory.remember_many(["I have HIV."] * 20)
    sql("ALTER TABLE records ALTER body SET STATISTICS 100; ANALYZE records")
    opened(url).close()
    assert not sql("SELECT FROM pg_stats WHERE schemaname = current_schema AND attname = 'body'").rowcount


def test_format_1_opens_for_one_who_may_only_read(memory, url, sql):
    memory.remember("oak")
    sql("UPDATE store SET format = 1; ALTER TABLE records ALTER body SET STATISTICS 100")
    with opened(f"{url}&options=-cdefault_transaction_read_only%3Don") as reader:
        assert texts(reader.search("oak")) == ["oak"]


def test_a_frozen_backend_is_given_up_on(own_server):
    store = from_url(f"{own_server.url}?schema=frozen&read_timeout=1", create=True)
    with opened(store) as memory:
        memory.remember("oak")
        [(backend,)] = store._database.fetch("SELECT pg_backend_pid()")
        os.kill(backend, signal.SIGSTOP)
        try:
            with pytest.raises(StoreError, match=r"read_timeout|pipeline"):  # the latter from an older psycopg
                memory.context("oak")
        finally:
            os.kill(backend, signal.SIGCONT)
        assert memory.count() == 1
