"""The tables."""

from contextlib import suppress

from textmemory.errors import StoreError
from textmemory.stores.base import FORMAT
from textmemory.stores.postgres.database import Connection, Database

# A collection and a key are digests of a name and an id, which can be too long for an index. Users' strings are
# bytea, as text cannot hold NUL. Times are in microseconds.
_TABLES = """
CREATE TABLE store (
    format integer NOT NULL,
    model text,
    generation integer NOT NULL DEFAULT 0, -- of the vectors in use
    staged_model text,                     -- that of an unfinished reembed
    staged_generation integer NOT NULL DEFAULT 0
);
INSERT INTO store (format) VALUES ({format});

CREATE TABLE collections (
    collection uuid PRIMARY KEY,
    name bytea,
    next_sequence bigint NOT NULL DEFAULT 0,
    size bigint NOT NULL DEFAULT 0,
    counted bigint NOT NULL DEFAULT 0, -- the records that BM25 counts,
    length bigint NOT NULL DEFAULT 0   -- and their terms
);

CREATE TABLE records (
    collection uuid, key uuid,
    sequence bigint NOT NULL, position bigint,
    at bigint NOT NULL, created_at bigint NOT NULL, updated_at bigint NOT NULL, expires_at bigint,
    length integer NOT NULL, counted boolean NOT NULL,
    origin bytea NOT NULL, kind bytea NOT NULL, importance bytea NOT NULL,
    category bytea, speaker bytea, role bytea, session bytea, replaced_by bytea,
    terms bigint[] NOT NULL, counts smallint[] NOT NULL,
    tags bigint[] NOT NULL, numbers jsonb,
    body bytea NOT NULL,
    PRIMARY KEY (collection, key)
) {partitioned};
-- Partial, so that a planner which thinks a new collection is empty cannot use it to look up a key.
CREATE INDEX ON records (collection, sequence) WHERE sequence >= 0;
CREATE INDEX ON records (collection, sequence) WHERE importance = 'high';
CREATE INDEX ON records (collection, sequence) WHERE replaced_by IS NOT NULL;
CREATE INDEX ON records (collection, position) WHERE position IS NOT NULL;

CREATE TABLE vectors (
    collection uuid, key uuid, generation integer, passage integer,
    embedding vector NOT NULL,
    PRIMARY KEY (collection, key, generation, passage)
) {partitioned};
ALTER TABLE vectors ALTER embedding SET STORAGE MAIN;

CREATE TABLE marks (
    collection uuid, kind text, key uuid, name bytea NOT NULL, value bytea NOT NULL,
    PRIMARY KEY (collection, kind, key)
) {partitioned};
CREATE INDEX ON marks (collection) WHERE kind = 'pending';

CREATE TABLE speakers (
    collection uuid, key uuid, name bytea NOT NULL, records bigint NOT NULL,
    PRIMARY KEY (collection, key)
);

CREATE TABLE unstaged (collection uuid NOT NULL, key uuid NOT NULL); -- what a reembed has yet to do
CREATE INDEX ON unstaged (collection, key);
"""

_PARTITIONED = ("records", "vectors", "marks")
_PRIVATE = ["body", "category", "speaker", "session", "tags", "numbers", "terms", "embedding", "name", "value"]
_SAMPLED = """
    SELECT relname::text, attname::text, format_type(atttypid, atttypmod)
    FROM pg_attribute JOIN pg_class ON oid = attrelid
    WHERE relnamespace = quote_ident(current_schema)::regnamespace AND relkind IN ('r', 'p') AND NOT relispartition
      AND attname = ANY(%s) AND attstattarget IS DISTINCT FROM 0 AND pg_has_role(relowner, 'USAGE') ORDER BY 1, 2"""
_MAY_WRITE = "has_table_privilege('store', 'UPDATE') AND NOT current_setting('transaction_read_only')::boolean"
_CREATION_LOCK = 0x746578746D656D  # one for the database, since the extension is shared
_OLDEST_PGVECTOR = [0, 8]  # for iterative scans


def prepare(database: Database, *, create: bool) -> None:
    """Make the tables if need be. A store that has them needs no right to change tables."""
    if _format(database) == 0:
        if not create:
            raise StoreError(f"There is no store at {database.address}.")
        with database.transaction() as db:
            db.execute("SELECT pg_advisory_xact_lock(%s)", [_CREATION_LOCK])
            if _format(database) == 0:
                _create(database, db)
    with suppress(StoreError):  # the tables are busy, so it is left for the next opening
        _keep_out_of_statistics(database)


def needs_upgrade(database: Database) -> bool:
    return database.fetch(f"SELECT format < %s AND {_MAY_WRITE} FROM store", [FORMAT]) == [(True,)]


def _keep_out_of_statistics(database: Database) -> None:
    """The planner's statistics hold samples of a column, which would outlive their rows. Only an owner can stop it."""
    if columns := database.fetch(_SAMPLED, [_PRIVATE]):
        with database.transaction() as db:
            db.execute("SET LOCAL lock_timeout = '1s'")
            for table, column, kind in columns:
                db.execute(f"ALTER TABLE {table} ALTER {column} SET STATISTICS 0")
                if column not in ("terms", "embedding"):  # their indexes would be rebuilt, and they hold no text
                    db.execute(f"ALTER TABLE {table} ALTER {column} TYPE {kind}")  # which drops the samples


def _format(database: Database) -> int:
    address = database.address
    query = """SELECT relname::text FROM pg_class JOIN pg_namespace AS n ON n.oid = relnamespace
               WHERE nspname = %s AND relkind IN ('r', 'p')"""
    tables = {name for (name,) in database.fetch(query, [address.schema])}
    if not tables:
        return 0
    if not tables >= {"store", *_PARTITIONED}:
        raise StoreError(f"{address} holds other tables than a textmemory store's. Name another schema in the URL.")
    version: int = database.fetch("SELECT format FROM store")[0][0]
    if version > FORMAT:
        raise StoreError(f"{address} was written by a newer textmemory. Upgrade with: pip install -U textmemory")
    return version


def _create(database: Database, db: Connection) -> None:
    address = database.address
    _add_pgvector(database)
    if not database.fetch("SELECT 1 FROM pg_namespace WHERE nspname = %s", [address.schema]):
        db.execute(f'CREATE SCHEMA "{address.schema}"')
    partitioned = "PARTITION BY HASH (collection)" if address.partitions > 1 else ""
    db.execute(_TABLES.format(format=FORMAT, partitioned=partitioned))
    for table in _PARTITIONED if partitioned else ():
        for part in range(address.partitions):
            bounds = f"MODULUS {address.partitions}, REMAINDER {part}"
            db.execute(f"CREATE TABLE {table}_{part} PARTITION OF {table} FOR VALUES WITH ({bounds})")


def _add_pgvector(database: Database) -> None:
    query = "SELECT installed_version, default_version FROM pg_available_extensions WHERE name = 'vector'"
    [(installed, available)] = database.fetch(query) or [(None, "0.0")]
    if [int(part) for part in (installed or available).split(".")[:2]] < _OLDEST_PGVECTOR:
        raise StoreError(f"{database.address} needs pgvector 0.8 or later. Install or update it on the server.")
    if not installed:
        try:
            database.fetch("CREATE EXTENSION vector SCHEMA public")
        except StoreError as error:
            raise StoreError(f"Have an administrator run CREATE EXTENSION vector in the database. {error}") from None
