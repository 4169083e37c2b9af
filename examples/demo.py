"""One process takes in a few months of untidy chat. A second, which shares only a file with it, is asked about them.

The embedding model is real, and is downloaded on first use. The LLMs are scripted, so no key is needed:
what matters is the prompt that each of them is given.
"""

import asyncio
import subprocess
import sys
import tempfile
import textwrap
from datetime import UTC, datetime, timedelta
from pathlib import Path

from textmemory import TextMemory

NOW = datetime.now(UTC)
QUESTIONS = ("what do you know about me?", "where did we leave off?", "anything coming up?")
REPLY = "(a scripted reply)"
BUDGET = 400


def day(offset: int) -> str:
    when = NOW + timedelta(offset)
    return f"{when:%b} {when.day}".lower()


# By how many days ago it was: the user's messages, each followed by the assistant's.
CHATS = {
    96: [
        "hey, need help with meal planning",
        "Happy to help. What should I call you?",
        "David",
        "Any allergies I should know about?",
        "yes, shellfish",
        "Noted. Where are you based?",
        "i live in Leeds. whats 180c in fahrenheit",
        "356°F.",
    ],
    70: [
        "i work as a backend dev at Quillon, mostly C#. how do i undo a git commit",
        "Use git revert, or git reset if you have not pushed it.",
        'make this shorter: "I have been a beekeeper in Perth for eleven years and I would love to give a talk"',
        '"A Perth beekeeper would love to give a talk."',
    ],
    41: [
        "we moved to Bristol last week, still living out of boxes",
        "Congratulations on the move.",
        f"my daughter Nia has her piano exam on {day(12)}",
        "Good luck to her.",
    ],
    3: [
        f"flying to Lisbon on {day(25)} for a conference",
        "Shall we plan your talk?",
        "yeah lets outline it, its about retry storms",
        "We have the opening and two case studies. The ending is still to do.",
    ],
}


def tell(path: str) -> None:
    print("Process 1 observes:")
    with TextMemory(path) as memory:
        for ago, texts in CHATS.items():
            messages = [{"role": ("user", "assistant")[index % 2], "content": text} for index, text in enumerate(texts)]
            memory.observe(messages, at=NOW - timedelta(ago))
            print(*(f"  {day(-ago):>6}  {text}" for text in texts[::2]), sep="\n")


def ask(path: str) -> None:
    print("Process 2 is asked, each time in a new conversation:")
    with TextMemory(path, max_tokens=BUDGET) as memory:
        for question in QUESTIONS:
            show("LangChain", through_langchain(memory, question))
            show("LlamaIndex", asyncio.run(through_llamaindex(memory, question)))


def through_langchain(memory: TextMemory, message: str) -> str:
    """Run an agent once, storing nothing, and return the prompt that the LLM was given."""
    from langchain.agents import create_agent
    from langchain.agents.middleware import wrap_model_call
    from langchain_core.language_models import FakeListChatModel

    from langchain_textmemory import TextMemoryMiddleware

    prompts = []

    @wrap_model_call
    def spy(request, handler):  # noqa: ANN001, ANN202
        prompts.append("\n".join(each.text for each in [request.system_message, *request.messages] if each))
        return handler(request)

    agent = create_agent(
        FakeListChatModel(responses=[REPLY]), middleware=[TextMemoryMiddleware(memory, read_only=True), spy]
    )
    agent.invoke({"messages": [("user", message)]})
    return prompts[0]


async def through_llamaindex(memory: TextMemory, message: str) -> str:
    """The same, with LlamaIndex."""
    from llama_index.core.agent.workflow import FunctionAgent
    from llama_index.core.llms import ChatMessage, MockFunctionCallingLLM

    from llamaindex_textmemory import TextMemoryAgentMemory

    prompts = []

    def scripted_llm(messages: list[ChatMessage], **_: object) -> ChatMessage:
        prompts.append("\n".join(each.content or "" for each in messages))
        return ChatMessage(role="assistant", content=REPLY)

    agent = FunctionAgent(llm=MockFunctionCallingLLM(response_generator=scripted_llm))
    await agent.run(message, memory=TextMemoryAgentMemory(memory, read_only=True))
    return prompts[0]


def show(framework: str, prompt: str) -> None:
    print(f"\nThrough {framework}, the LLM is given:\n{textwrap.indent(prompt.strip(), '  | ', lambda _: True)}")


def main() -> None:
    print("The embedding model is real (all-MiniLM-L6-v2, run locally). The LLMs are scripted, so no key is needed.")
    with tempfile.TemporaryDirectory() as folder:
        for step in STEPS:
            print(flush=True)
            subprocess.run([sys.executable, __file__, step, Path(folder, "memory.db")], check=True)


STEPS = {"tell": tell, "ask": ask}

if __name__ == "__main__":
    if len(sys.argv) == 3:
        STEPS[sys.argv[1]](sys.argv[2])
    else:
        main()
