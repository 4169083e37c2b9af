"""A `postgresql://` URL, taken apart so that its secrets stay out of messages."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote

import psycopg
from psycopg.conninfo import conninfo_to_dict

from textmemory.errors import InvalidInputError

_OURS = re.compile(r"(?<=[?&])(schema|partitions|pool_size|read_timeout)=([^&@]*)(?:&|$)")
_DEFAULTS = {
    "connect_timeout": "4",
    "fallback_application_name": "textmemory",
    # These notice, in half a minute, a server that has gone without closing its connections.
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "4",
    "tcp_user_timeout": "30000",
}
_UNREADABLE = (
    "The Postgres URL cannot be read. Write it as postgresql://user:password@host:5432/database, percent-encode any "
    "@, / or % in the password, and check the names of its options."
)


@dataclass(frozen=True, slots=True)
class Address:
    parameters: dict[str, str] = field(repr=False)
    """For libpq."""
    schema: str
    partitions: int = 1
    pool_size: int = 10
    read_timeout: int = 15

    def __str__(self) -> str:
        host, port, database = (self.parameters.get(name, "") for name in ("host", "port", "dbname"))
        return f"postgresql://{host}{port and ':'}{port}/{database}?schema={self.schema}"

    def without_secrets(self, message: str) -> str:
        for name, value in self.parameters.items():
            if value and (name.endswith("password") or "secret" in name):
                message = message.replace(value, "***")
        return message


def parse(url: str) -> Address:
    ours = {name: unquote(value) for name, value in _OURS.findall(url)}
    try:
        given = {name: str(value) for name, value in conninfo_to_dict(_OURS.sub("", url).rstrip("?&")).items()}
    except (psycopg.Error, ValueError):
        raise InvalidInputError(_UNREADABLE) from None  # libpq's message quotes the URL
    # An unescaped password spills into the parts that messages show.
    spilled = "@" in given.get("host", "") + given.get("dbname", "") or given.get("port", "").strip("0123456789,")
    if spilled or "\0" in url:
        raise InvalidInputError(_UNREADABLE)
    schema = ours.pop("schema", "textmemory")
    if not re.fullmatch("[a-z_][a-z0-9_]{0,62}", schema):
        raise InvalidInputError("The URL's schema must be up to 63 lower-case letters, digits and underscores.")
    for name, text in ours.items():
        if not re.fullmatch("[0-9]{1,3}", text) or not 1 <= int(text) <= 256:
            raise InvalidInputError(f"The URL's {name} must be a whole number from 1 to 256.")
    numbers = {name: int(text) for name, text in ours.items()}
    return Address(_DEFAULTS | given | {"client_encoding": "utf8"}, schema, **numbers)
