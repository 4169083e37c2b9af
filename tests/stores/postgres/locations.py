"""Empty stores for tests: each is a schema of its own, on the named server or on one started for the test run."""

import os
from contextlib import ExitStack
from uuid import uuid4

import pytest

from stores.postgres import server

_STARTED, _POOLED = pytest.StashKey(), pytest.StashKey()


def need_programs():
    if not server.programs():
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"No Postgres with pgvector was found. Run `.ci/postgres make test`, or name one in {server.VARIABLE}.")


def server_url(config):
    if url := os.environ.get(server.VARIABLE):
        return url
    if _STARTED not in config.stash:
        need_programs()
        stack = ExitStack()
        config.add_cleanup(stack.close)
        config.stash[_STARTED] = stack.enter_context(server.running()).url
    return config.stash[_STARTED]


def pooler_url(config):
    if _POOLED not in config.stash:
        url = server_url(config)
        if not server.pgbouncer():
            (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("No PgBouncer was found.")
        stack = ExitStack()
        config.add_cleanup(stack.close)
        config.stash[_POOLED] = stack.enter_context(server.pooled(url))
    return config.stash[_POOLED]


def pooled_location(request):
    return empty_location(request).replace(server_url(request.config), pooler_url(request.config))


def empty_location(request):
    url, schema = server_url(request.config), f"test_{uuid4().hex}"

    def drop():
        import psycopg

        with psycopg.connect(url, autocommit=True) as db:
            db.execute(f"DROP SCHEMA IF EXISTS {schema} CASCADE")

    request.addfinalizer(drop)
    return f"{url}{'&' if '?' in url else '?'}schema={schema}"
