from stubs import say
from textmemory import Claim
from textmemory.web import create_app
from web.visitor import Visitor, hide


def test_collections_are_searched_and_paged(memory):
    names = ["Ann", "a%b", "a\\b", "anna", "bob", "hanna", "émile"]
    for name in [*names, "gone"]:
        memory.collection(name).remember("Likes tea.", id="tea")
    memory.collection("gone").forget("tea")
    assert memory.collections(limit=2) + memory.collections(after=names[1]) == names
    assert memory.collections(containing="ANN", after="Ann", limit=1) == ["anna"]
    assert [memory.collections(containing=part) for part in ("%", "\\", "é", "gone")] == [
        ["a%b"],
        ["a\\b"],
        ["émile"],
        [],
    ]
    visitor = Visitor(create_app(memory)).open("/", q="nn")
    assert "Ann anna hanna" in visitor.text and "bob" not in visitor.text


def test_the_page_works_beside_an_agent(open_memory, tmp_path):
    def extract(exchange):
        return [Claim(text="Keeps bees.", category="hobby")]

    agent, visitor = open_memory(extractor=extract).collection("ann"), Visitor(create_app(open_memory()))
    agent.remember("Flies to Oslo on 3 March 2099.", id="oslo")
    agent.remember("Owns a kayak.", id="kayak")
    hide(agent, "kayak", tmp_path)
    assert "Oslo" in visitor.open("/").follow("ann").follow("Agenda").text
    agent.observe([say("I keep bees, you know."), say("How lovely.", role="assistant")]).result()
    assert "How lovely." in visitor.follow("Sessions").follow("I keep bees").text
    assert "Nothing is hidden" in visitor.follow("Hidden").submit("restore").text and "kayak" in agent.context("kayak")
    assert "Keeps bees." in visitor.open("/search", c="ann", q="bees").text
    assert "I keep bees, you know." in visitor.follow("Keeps bees.").submit("edit", text="Keeps wasps.").text
    visitor.submit("stand", stands="on")
    assert "Keeps wasps." in agent.context("")
    assert agent.brief("hello").text.splitlines()[-2] in visitor.open("/try", c="ann", message="hello").text
    assert "It was forgotten." in visitor.follow("Keeps wasps.").follow("Forget").submit("forget").text
    assert [record.id for record in agent.list()] == ["oslo", "kayak"]
    assert "Oslo" in visitor.follow("Data").follow("Markdown").page.text
    visitor.open("/data", c="ann").submit("erase", confirmed="on")
    assert agent.collections() == [] and "This store is empty." in visitor.text
