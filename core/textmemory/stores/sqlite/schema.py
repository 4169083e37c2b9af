"""The file format."""

import sqlite3

from textmemory.errors import StoreError
from textmemory.stores.base import FORMAT

APPLICATION_ID = 0x544D454D  # "TMEM"

_TABLES = """
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE collections (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    next_sequence INTEGER NOT NULL DEFAULT 0,
    version INTEGER NOT NULL DEFAULT 0,  -- counts changes
    horizon INTEGER NOT NULL DEFAULT 0   -- an index older than this version cannot catch up
);

-- A changed record gets a new row, so rows past the last one seen are all that an index has to add.
CREATE TABLE records (
    row INTEGER PRIMARY KEY AUTOINCREMENT,
    collection INTEGER NOT NULL,
    id TEXT NOT NULL,
    sequence INTEGER NOT NULL,
    origin TEXT NOT NULL,
    importance TEXT NOT NULL,
    session TEXT,
    position INTEGER,
    replaced_by TEXT,
    expires_at INTEGER,                  -- microseconds since 1970
    body INTEGER NOT NULL,               -- the slot with the record's JSON
    vectors INTEGER,                     -- the slot with its little-endian float32 rows
    staged INTEGER                       -- the slot with those from an unfinished reembed
);
CREATE INDEX records_by_row ON records (collection);
CREATE UNIQUE INDEX records_by_id ON records (collection, id);
CREATE INDEX records_in_order ON records (collection, sequence);
CREATE INDEX records_by_origin ON records (collection, origin, sequence);
CREATE INDEX records_by_session ON records (collection, session, sequence) WHERE session IS NOT NULL;
CREATE INDEX records_by_place ON records (collection, origin, position, session) WHERE position IS NOT NULL;
CREATE INDEX records_standing ON records (collection, sequence) WHERE importance = 'high';
CREATE INDEX records_replaced ON records (collection, sequence) WHERE replaced_by IS NOT NULL;

CREATE TABLE removals (
    collection INTEGER, version INTEGER, row INTEGER, PRIMARY KEY (collection, version, row)
) WITHOUT ROWID;

CREATE TABLE marks (
    collection INTEGER, kind TEXT, key TEXT, value TEXT NOT NULL, PRIMARY KEY (kind, collection, key)
) WITHOUT ROWID;

CREATE TABLE slots (slot INTEGER PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE free_slots (size INTEGER, slot INTEGER, PRIMARY KEY (size, slot)) WITHOUT ROWID
"""


def format_of(db: sqlite3.Connection, label: str) -> int:
    """The file's format, 0 if it is empty. Refuses a file that is not ours to change."""
    application, version, tables = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if application != APPLICATION_ID and (application or version or tables):
        raise StoreError(f"{label} is another program's SQLite database, not a textmemory store. Choose another path.")
    if version > FORMAT:
        raise StoreError(f"{label} has format {version}, and this release reads up to {FORMAT}. Upgrade textmemory.")
    return int(version)


def create(db: sqlite3.Connection, label: str) -> None:
    """Make the tables inside the caller's transaction, unless another process just has."""
    if not format_of(db, label):
        for statement in _TABLES.split(";\n"):
            db.execute(statement)
        db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {FORMAT}")
