"""Measure requests to forget, on the model-written chats in data/forgetting.txt.

Its lines are the user's messages (U) and the replies (A), requests with the words that must go (F), and messages that
only sound like requests (N).
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

from histories import table
from textmemory import TextMemory

ROLES = {"U": "user", "A": "assistant"}
UNTOLD = ("my motorbike", "my cousin Karl", "my epilepsy", "my gambling", "my holiday in Peru", "my horse")


def results(chat: str) -> Iterator[tuple[str, bool]]:
    lines = [(line[0], line[2:]) for line in chat.splitlines()[1:] if line]
    subjects = {
        request: [words.strip().lower() for words in gone.split(";")]
        for request, _, gone in (text.partition(" | ") for kind, text in lines if kind == "F")
    }
    with TextMemory() as memory:
        (user := memory.collection("user")).observe(
            [{"role": ROLES[kind], "content": text} for kind, text in lines if kind in ROLES]
        )
        untold = [f"Please forget what I said about {topic}." for topic in UNTOLD]
        for request in [*subjects, *untold, *(text for kind, text in lines if kind == "N")]:
            user.copy_to(trial := memory.collection(request))
            hidden = trial.observe([{"role": "user", "content": request}]).result().hidden
            left = " ".join(record.text for record in trial.list() if record.text != request).lower()
            if request in subjects:
                yield "Requests that were recognised", bool(hidden)
                yield "Subjects that were wholly hidden", not any(words in left for words in subjects[request])
                others = (words for other, some in subjects.items() if other != request for words in some)
                yield "Requests that left all other subjects", all(words in left for words in others)
            elif request in untold:
                yield "Requests on something never told that hid nothing else", len(hidden) <= 1
            else:
                yield "Look-alikes that hid nothing", not hidden


def main() -> None:
    chats = Path(__file__).with_name("data").joinpath("forgetting.txt").read_text("utf-8").split("\n# ")
    found = defaultdict(list)
    for chat in chats:
        for name, holds in results(chat):
            found[name].append(holds)
    print(table("Forgetting", {name: {"Percent": 100 * mean(values)} for name, values in found.items()}))


if __name__ == "__main__":
    main()
