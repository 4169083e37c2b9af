"""Which files in a zip or a folder hold the chats."""

import re
import shutil
from contextlib import ExitStack
from dataclasses import replace
from pathlib import PurePosixPath
from tempfile import TemporaryFile
from zipfile import ZipFile, ZipInfo

from textmemory.errors import InvalidInputError
from textmemory.transfer.importers.detect import not_read
from textmemory.transfer.importers.input_file import STREAMED_BYTES, InputFile, check_size, reading

_CHATS = re.compile(r"conversations(?:-\d+)?\.json|_chat\.txt|[^.].*WhatsApp.*\.txt|WhatsApp.*\.txt")
_INNER_ZIPS = re.compile(r"(?i)conversations.*\.zip")  # as OpenAI's privacy portal sends
_MAX_RATIO = 100
_HARMLESS_BYTES = 16 << 20


def parts(source: InputFile, stack: ExitStack) -> list[InputFile]:
    """The source itself or, of a data export, the files with its conversations. They are readable while `stack` is."""
    if source.is_folder:
        found = sorted(path for path in source.path.glob("*.*") if _CHATS.fullmatch(path.name))
        return [replace(source, path=path) for path in found] or [source]
    if source.suffix != ".zip":
        return [source]
    with reading(source.path):
        archives = [outer := stack.enter_context(ZipFile(source.path))]
        inner = [] if _named(outer, _CHATS) else _named(outer, _INNER_ZIPS)
        _check_compression_ratio(source, inner)
        for each in inner:  # copied out, because every step back in a packed file would unpack it again
            with outer.open(each) as packed:
                shutil.copyfileobj(packed, copy := stack.enter_context(TemporaryFile()))  # noqa: SIM115
            archives.append(stack.enter_context(ZipFile(copy)))
    if members := [(archive, each) for archive in archives for each in _named(archive, _CHATS)]:
        check_size(f"{source.name}, unpacked,", sum(each.file_size for _, each in members), STREAMED_BYTES)
        _check_compression_ratio(source, [each for _, each in members])
        return [replace(source, member=member) for member in members]
    if _named(outer, re.compile(r"channels\.json")):
        raise not_read("Slack")
    raise InvalidInputError(
        "The zip has no conversations.json, as ChatGPT's and Claude's have, and no WhatsApp chat. "
        "Unpack it, and import the file that you want."
    )


def _named(archive: ZipFile, name: re.Pattern[str]) -> list[ZipInfo]:
    found = (each for each in archive.infolist() if name.fullmatch(PurePosixPath(each.filename).name))
    return sorted(found, key=lambda each: each.filename)


def _check_compression_ratio(source: InputFile, members: list[ZipInfo]) -> None:
    packed = min(sum(each.compress_size for each in members), source.size)
    if (unpacked := sum(each.file_size for each in members)) > max(_MAX_RATIO * packed, _HARMLESS_BYTES):
        raise InvalidInputError(
            f"The zip unpacks to {unpacked >> 20:,} MiB, which is over the limit of {_MAX_RATIO} times its size. "
            "If you trust it, unpack it, and import the file that you want."
        )
