"""Fit the built-in models on the data in this folder and on public sets, and write their weights into the package.

Each step builds on those before it. Name some steps to run only those.
"""

import argparse
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from llama_index.core.utils import get_tokenizer

import classifiers
import corpus
import histories
import need
import tagger
from textmemory.text.tokens import COMMON_WORDS

STEPS = (*(f"tagger-{variant}" for variant in tagger.EMBEDDERS), "classifiers", "words", "need")


def write_common_words(chats: Sequence[corpus.Chat]) -> None:
    """The chats' words and Chinese characters that are one token for OpenAI's models."""
    counts = Counter(word for chat in chats for m in chat.messages for word in re.findall("[a-z]{3,}", m.text.lower()))
    common = sorted(word for word, count in counts.items() if count > 3 and len(get_tokenizer()(f" {word}")) == 1)
    characters = set(re.findall("[\u4e00-\u9fff]", " ".join(m.text for chat in chats for m in chat.messages)))
    common += sorted(character for character in characters if len(get_tokenizer()(character)) == 1)
    COMMON_WORDS.write_text(" ".join(common) + "\n", "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("public", type=Path, help="the folder that holds typed/fit/, facts/ and recall/")
    parser.add_argument("--steps", nargs="+", choices=STEPS, default=STEPS)
    args = parser.parse_args()
    chats, requests = list(corpus.chats()), list(corpus.requests())
    for variant in tagger.EMBEDDERS:
        if f"tagger-{variant}" in args.steps:
            tagger.fit(variant, [*chats, *corpus.public_chats(args.public)])
    if "classifiers" in args.steps:
        classifiers.fit(chats, requests)
    if "words" in args.steps:
        write_common_words(chats)
    if "need" in args.steps:
        need.fit([*histories.written(chats, requests, args.public), *histories.public_sets(args.public)])


if __name__ == "__main__":
    main()
