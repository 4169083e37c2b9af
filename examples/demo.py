"""One process takes in ten months of rambling chat. A second, which shares only a file with it, is asked about them.

The embedding model is real, and is downloaded on first use. The LLMs are scripted, so no key is needed:
what matters is the prompt that each of them is given.
"""

import asyncio
import re
import subprocess
import sys
import tempfile
import textwrap
from datetime import UTC, datetime, timedelta
from itertools import cycle
from pathlib import Path

from textmemory import TextMemory

NOW = datetime.now(UTC)
CHAT = Path(__file__).with_name("chat.txt")
QUESTIONS = (
    "what do you know about me?",
    "where did we leave off?",
    "anything coming up?",
    "what oven temperature did you tell me for the bread?",
)
REPLY = "(a scripted reply)"
BUDGET = 400


def day(offset: int) -> str:
    when = NOW + timedelta(offset)
    return f"{when:%b} {when.day}".lower()


def tell(path: str) -> None:
    """In chat.txt, `#` starts a session so many days ago, and `{n}` is a date so many days ahead."""
    print("Process 1 observes these messages, and the replies to them:")
    chat = re.sub(r"\{(\d+)\}", lambda ahead: day(int(ahead[1])), CHAT.read_text("utf-8"))
    with TextMemory(path) as memory:
        for ago, *texts in (session.splitlines() for session in re.split("(?m)^# ", chat)[1:]):
            roles = zip(cycle(["user", "assistant"]), (text.replace("\\n", "\n") for text in texts))
            memory.observe([{"role": role, "content": text} for role, text in roles], at=NOW - timedelta(int(ago)))
            print(*(f"  {day(-int(ago)):>6}  {textwrap.shorten(text, 110)}" for text in texts[::2]), sep="\n")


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
