"""Whatever else is done, on any store, and starting from what either release stored:

1. An erased word is in no record, no block and no byte of the file.
2. A word that nobody asked to erase is still there, apart from what `would_forget` listed.
3. A user's correction survives everything, and `relearn` twice equals `relearn` once.
"""

import os
import re
import shutil
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings, strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from stores.points.locations import chroma_folder, qdrant_client
from stores.postgres.locations import empty_location
from stubs import FACTS, TURNS, everything, ids, on_disk, say
from textmemory import TextMemory

RELEASES = [None, *sorted(Path(__file__).parents[1].glob("releases/0.*"))]
STORES = {"sqlite": None, "postgres": empty_location, "qdrant": qdrant_client, "chroma": chroma_folder}
EXAMPLES = int(os.environ.get("TEXTMEMORY_TEST_EXAMPLES", "8"))
WORD = re.compile(r"Zq[a-j]+x", re.IGNORECASE)

statements = st.sampled_from(
    [
        "I live in {}.",
        "I moved to {}.",
        "I'm allergic to {}.",
        "I work at {}. I love hiking.",
        "My sister is called {}. She's a vet.",
        "I love hiking. What does {} mean?",
        "I really love hiking. Is {} a good trail?",
        "How do you spell {}?",
    ]
)
picks, sessions = st.integers(0, 99), st.sampled_from(["s1", "s2", None])


def words_in(*things):
    return {word.lower() for word in WORD.findall(repr(things))}


class Machine(RuleBasedStateMachine):
    def __init__(self, location, folder):
        super().__init__()
        self.path = None if location else folder / "memory.db"
        self.location, self.backup, self.numbers = location or self.path, folder / "backup.jsonl", count()
        self.kept, self.erased, self.corrections, self.root = set(), set(), {}, None

    @initialize(
        release=st.sampled_from(RELEASES),
        limits=st.sampled_from([{}, {}, {"max_turns": 12}]),
        said=st.lists(statements, min_size=3, max_size=3),
    )
    def open(self, release, limits, said):
        if self.path and release:
            shutil.copy(release / "memory.db", self.path)
        self.root = TextMemory(self.location, on_evict=self.let_go, **limits)
        self.memory = self.root.collection("ana")
        if release and not self.path:
            self.root.load(release / "export.jsonl")
        self.old = set(ids(self.memory.list(filter=TURNS)))
        for text in said:
            self.talk([text], "s1", summary=False)

    def teardown(self):
        if self.root:
            for name in self.root.collections():
                self.root.collection(name).clear()
            self.root.close()
        if self.path:
            self.path.unlink(missing_ok=True)

    def let_go(self, records):
        self.kept -= words_in(records)
        self.old -= set(ids(records))
        self.corrections = {id: texts for id, texts in self.corrections.items() if id not in ids(records)}

    def with_a_word(self, text):
        word = "Zq" + "".join("abcdefghij"[int(digit)] for digit in f"{next(self.numbers):03}") + "x"
        self.kept |= words_in(word)
        return text.format(word)

    def observe(self, *messages, session):
        at = datetime(2026, 12, 30, tzinfo=UTC) + timedelta(minutes=next(self.numbers))
        skipped = self.memory.observe(messages, session=session, at=at).result().skipped
        if "it answers a forgotten message" in [each.reason for each in skipped]:
            self.kept -= words_in(messages[-1]) - words_in(messages[:-1])

    def reply(self, text="Noted, with {}.", to=""):
        return say(self.with_a_word(text) + "".join(f" So, {word}." for word in WORD.findall(to)), role="assistant")

    def some(self, where, pick):
        found = self.memory.list(filter=where)
        return found[pick % len(found) :][:1] if found else []

    def own_words(self, turn):
        """Its word, unless a reply repeats it. Only forgetting a fact takes the replies too."""
        others = [each for each in self.memory.list(filter=TURNS) + self.memory.hidden() if each.id != turn.id]
        return words_in(turn.text) - words_in(others)

    @rule(texts=st.lists(statements, min_size=1, max_size=2), session=sessions, summary=st.booleans())
    def talk(self, texts, session, summary):
        messages = [say(self.with_a_word(text)) for text in texts]
        messages.append(self.reply(to=messages[0]["content"]))
        self.observe(*messages, session=session)
        if summary:
            self.memory.summarize(messages, session=session)

    @rule(session=sessions, question=st.sampled_from(["Are you allergic to {}?", "Do you still live in {}?"]))
    def ask_and_answer(self, session, question):
        self.observe(self.reply(question), session=session)
        self.observe(say("yes"), session=session)

    @rule(pick=picks)
    def regenerate(self, pick):
        for turn in self.some({**TURNS, "@role": "user"}, pick):
            if "[…]" not in turn.text:
                self.observe(say(turn.text, turn.id, name=turn.speaker), self.reply(to=turn.text), session=turn.session)

    @rule(pick=picks, by_update=st.booleans())
    def add_to_a_turn(self, pick, by_update):
        for turn in self.some(TURNS, pick):
            text = f"{turn.text} {self.with_a_word('({})')}"
            if by_update or "[…]" in turn.text:
                self.memory.update(turn.id, text=text)
            else:
                self.observe(say(text, turn.id, turn.role, name=turn.speaker), session=turn.session)

    @rule(pick=picks)
    def roll_back(self, pick):
        for turn in self.some(TURNS, pick):
            corrected = [self.memory.history(id) for id in self.corrections]
            self.erased |= self.own_words(turn) - words_in(corrected)
            self.let_go([turn])
            self.memory.retract(turn.id)

    @rule(pick=picks)
    def correct(self, pick):
        for fact in self.some(FACTS, pick):
            self.corrections[fact.id] = self.memory.update(fact.id, text=self.with_a_word("I keep a {} as a pet.")).text

    @rule(pick=picks, where=st.sampled_from([FACTS, TURNS]), mentions=st.booleans())
    def forget(self, pick, where, mentions):
        for record in self.some(where, pick):
            self.erased |= self.own_words(record) if record.origin == "turn" else words_in(record.text)
            self.let_go(listed := self.memory.would_forget(record.id, mentions=mentions))
            assert self.memory.forget(record.id, mentions=mentions) == len(listed)
            assert self.memory.get_many(ids(listed)) == []

    @rule(pick=picks)
    def redact(self, pick):
        for fact in self.some(FACTS, pick):
            self.erased |= words_in(fact.text)
            wordings = [each for each in self.memory.history(fact.id) if each.created_at == fact.created_at]
            self.let_go(wordings)
            self.old -= set(fact.sources)
            self.memory.redact(fact.id)

    @rule(pick=picks, session=sessions)
    def hide(self, pick, session):
        for fact, word in [(each, word) for each in self.some(FACTS, pick) for word in WORD.findall(each.text)]:
            request = say(f"Please forget what I said about {word}.", name=fact.speaker)
            self.observe(request, self.reply(), session=session)
            assert word.lower() not in words_in(self.memory.list(), self.memory.context(f"Tell me about {word}"))

    @rule(pick=picks)
    def restore(self, pick):
        for record in (each for each in self.memory.hidden()[pick % 4 :][:1] if "Please forget" not in each.text):
            self.memory.restore(record.id)

    @rule()
    def merge(self):
        self.memory.consolidate()

    @rule()
    def relearn(self):
        def state():
            self.memory.relearn()
            return [(each.id, each.text, each.importance) for each in self.memory.list() + self.memory.hidden()]

        hidden = ids(self.memory.hidden())
        assert state() == state() and ids(self.memory.hidden()) == hidden

    @rule()
    def export_and_load(self):
        self.memory.export(self.backup)
        self.memory.clear()
        self.memory.load(self.backup)

    @invariant()
    def the_right_words_are_there(self):
        stored = words_in(everything(self.memory))
        block = self.memory.context(" ".join(["What do you know about me and", *sorted(self.erased)[-3:]]))
        assert self.erased & (stored | words_in(block, on_disk(self.path) if self.path else "")) == set()
        assert self.kept - self.erased - stored == set()
        assert set(ids(self.memory.get_many(self.old))) == self.old
        assert {each.id: each.text for each in self.memory.get_many([*self.corrections])} == self.corrections


@pytest.mark.timeout(0 if "TEXTMEMORY_TEST_EXAMPLES" in os.environ else 300)
@pytest.mark.parametrize("store", STORES)
def test_erased_words_go_and_all_others_stay(request, tmp_path, store):
    location = STORES[store] and STORES[store](request)
    run_state_machine_as_test(
        lambda: Machine(location, tmp_path),
        settings=settings(
            max_examples=EXAMPLES if store == "sqlite" else EXAMPLES // 4,
            stateful_step_count=25,
            deadline=None,
            derandomize=True,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        ),
    )
