import json
from pathlib import Path

import pytest

from textmemory import InvalidInputError


@pytest.fixture
def samples():
    """Files that LangChain and mem0 themselves wrote; see samples/make.py."""
    return Path(__file__).parent / "samples"


@pytest.fixture
def save(tmp_path):
    """Writes bytes, text or a JSON value to a file, and gives its path."""

    def write(name, content):
        content = content if isinstance(content, str | bytes) else json.dumps(content)
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


@pytest.fixture
def refused(quick):
    """Asserts that an import fails with a message, and writes nothing."""

    def check(path, message, **options):
        with pytest.raises(InvalidInputError, match=message):
            quick.import_file(path, **options)
        assert quick.collections() == []

    return check
