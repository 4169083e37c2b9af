"""Whatever is said, edited, merged, copied and forgotten, the links between records hold."""

import json
import tempfile
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

from hypothesis import HealthCheck, given, settings, strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from stubs import FACTS, TURNS, facts, say
from textmemory import HashEmbedder, TextMemory

STATEMENTS = [
    "I live in Berlin.",
    "I moved to Munich.",
    "I moved to Paris.",
    "I no longer live in Munich.",
    "I work at Siemens.",
    "I work at BMW now.",
    "I live in Berlin. I work at Siemens.",
    "I'm allergic to peanuts.",
    "I love hiking.",
    "What time is it?",
]
statements, agents, picks = st.sampled_from(STATEMENTS), st.sampled_from(["chef", "coach"]), st.integers(0, 99)
QUICK = settings(max_examples=40, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))


def day(number):
    return datetime(2025, 1, 1, tzinfo=UTC) + timedelta(number)


class Machine(RuleBasedStateMachine):
    @initialize(options=st.sampled_from([{}, {}, {"dedup_threshold": 0}, {"max_turns": 5, "max_records": 4}]))
    def open(self, options):
        self.folder, self.numbers = tempfile.TemporaryDirectory(), count()
        self.said, self.evicted = {}, set()
        self.options = {**options, "on_evict": lambda records: self.evicted.update(each.id for each in records)}
        self.memory = TextMemory(embedder=HashEmbedder(), **self.options)

    def teardown(self):
        if hasattr(self, "memory"):
            self.memory.close()
            self.folder.cleanup()

    def exported(self):
        self.memory.export(file := Path(self.folder.name, "export.jsonl"))
        return [line["record"] for line in map(json.loads, file.read_text().splitlines()) if "record" in line]

    def some(self, where, pick):
        found = self.memory.list(filter=where)
        return found[pick % len(found) :][:1] if found else []

    def say_to(self, memory, text, when, session, agent):
        """Each turn has a time and an id that no other has."""
        number = next(self.numbers)
        at = self.said[f"turn{number}."] = day(when) + timedelta(seconds=number)
        exchange = [say(text, f"turn{number}."), say("Noted.", role="assistant")]
        memory.observe(exchange, session=session, at=at, metadata={"agent": agent})

    @rule(
        said=st.lists(st.tuples(statements, picks, st.sampled_from(["s1", "s2", None]), agents), min_size=1, max_size=4)
    )
    def observe(self, said):
        for each in said:
            self.say_to(self.memory, *each)

    @rule(pick=picks, text=statements, how=st.sampled_from(["observe", "update", "remember"]))
    def edit_a_turn(self, pick, text, how):
        for turn in self.some({**TURNS, "@role": "user"}, pick):
            if how == "observe":
                self.memory.observe([say(text, turn.id)], session=turn.session, metadata=turn.metadata)
            elif how == "update":
                self.memory.update(turn.id, text=text)
            else:
                self.memory.remember("Owns a kayak.", id=turn.id)

    @rule(pick=picks, text=statements)
    def correct_a_fact(self, pick, text):
        for fact in self.some(FACTS, pick):
            self.memory.update(fact.id, text=text)

    @rule()
    def merge(self):
        self.memory.consolidate()

    @rule(pick=picks)
    def restore(self, pick):
        for fact in self.some(FACTS, pick):
            if len(self.memory.history(fact.id)) > 1:
                assert self.memory.restore(fact.id)

    @rule(text=statements, when=picks, session=st.sampled_from(["s1", None]))
    def copy_another_chat_in(self, text, when, session):
        with TextMemory(embedder=HashEmbedder()) as other:
            self.say_to(other, text, when, session, "chef")
            other.copy_to(self.memory)

    @rule()
    def move(self):
        with self.memory as old:
            self.memory = TextMemory(embedder=HashEmbedder(), **self.options)
            old.copy_to(self.memory)

    @rule(pick=picks, where=st.sampled_from([FACTS, TURNS]), mentions=st.booleans())
    def forget_by_id(self, pick, where, mentions):
        for record in self.some(where, pick):
            assert self.memory.forget(record.id, mentions=mentions)
            assert self.memory.get(record.id) is None

    @rule(
        where=st.sampled_from(
            [{"@session": "s1"}, {"agent": "chef"}, {"@text": {"$contains": "Munich"}}, {"@at": {"$gte": day(50)}}]
        )
    )
    def forget_by_filter(self, where):
        self.memory.forget(filter=where)
        assert self.memory.list(filter=where) == []

    @invariant()
    def the_links_hold(self):
        records = {record["id"]: record for record in self.exported()}
        turns = [record for record in records.values() if record["origin"] == "turn"]
        assert len({(turn.get("session"), turn["position"]) for turn in turns}) == len(turns)
        forgotten = self.said.keys() - {turn["id"] for turn in turns} - self.evicted
        for record in records.values():
            assert set(record["sources"]) <= records.keys() | self.evicted
            assert {record.get("replaced_by", record["id"]), *record["extra"].get("textmemory.updated_by", ())} <= set(
                records
            )
            assert not any(id in json.dumps({**record, "id": ""}) for id in forgotten - records.keys())
            if record["origin"] == "fact" and record["sources"] and (first := records.get(record["sources"][0])):
                assert [record.get(name) for name in ("session", "metadata", "position")] == [
                    first.get(name) for name in ("session", "metadata", "position")
                ]
                assert datetime.fromisoformat(record["at"]) in [self.said.get(id) for id in record["sources"]]
            if record.get("replaced_by"):
                assert sum(not version.replaced_by for version in self.memory.history(record["id"])) == 1


def test_the_links_hold_through_any_run_of_calls():
    run_state_machine_as_test(Machine, settings=settings(QUICK, stateful_step_count=25))


@QUICK
@given(st.lists(statements, min_size=2, max_size=8).flatmap(lambda said: st.permutations(list(enumerate(said)))))
def test_the_current_facts_do_not_depend_on_the_order_of_arrival(arrivals):
    def current(order):
        with TextMemory(embedder=HashEmbedder()) as memory:
            for number, text in order:
                memory.observe([say(text)], at=day(number))
            return sorted(facts(memory))

    assert current(arrivals) == current(sorted(arrivals))
