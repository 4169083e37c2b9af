"""Keeps the credentials of a command line out of messages."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

# Looser than a URL's grammar, since it is the mistyped URL that gets quoted in an error.
_LOGIN = re.compile(r":/+(.+)@", re.DOTALL)
_QUOTED_LOGIN = re.compile(r"(?<=\w:/)(/?)\S+@")
_SETTING = re.compile(r"(?:password|key|token|secret)=([^&\s]+)", re.IGNORECASE)


def secrets_in(arguments: Iterable[str]) -> list[str]:
    """The passwords and keys in URLs and connection strings, in each spelling that a message may use. Longest first."""
    found = set()
    for argument in arguments:
        found.update(_SETTING.findall(argument))
        for login in _LOGIN.findall(argument):
            found.add(login.partition(":")[2] or login)
    spellings = {spelling for secret in found for spelling in (secret, unquote(secret), repr(secret)[1:-1])}
    return sorted(spellings, key=len, reverse=True)


def redacted(message: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        message = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", message)
    return _QUOTED_LOGIN.sub(r"\1***@", message)
