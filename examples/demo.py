"""One process is told something. A second, which shares only a file with it, is asked about it.

The embedding model is real, and is downloaded on first use. The LLMs are scripted, so no key is needed:
what matters is the prompt that each of them is given.
"""

import asyncio
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

from textmemory import TextMemory

STATEMENT = "My name is David and I work on backend services with C#."
QUESTION = "What is my name?"
REPLY = "(a scripted reply)"


def tell(path: str) -> None:
    print(f"Process 1 is told: {STATEMENT}")
    show("LangChain", through_langchain(path, STATEMENT, session="first", reply="Nice to meet you."))
    with TextMemory(path) as memory:
        print("\nIt learned:", *(fact.text for fact in memory.list(filter={"@origin": "fact"})), sep="\n  - ")


def ask(path: str) -> None:
    print(f"Process 2 is asked, in new conversations: {QUESTION}")
    show("LlamaIndex", asyncio.run(through_llamaindex(path, QUESTION, reply=REPLY)))
    show("LangChain", through_langchain(path, QUESTION, session="second", reply=REPLY))


def through_langchain(path: str, message: str, *, session: str, reply: str) -> str:
    """Take one turn of a conversation, and return the prompt that the LLM was given."""
    from langchain_core.prompt_values import PromptValue
    from langchain_core.prompts import PromptTemplate
    from langchain_core.runnables import RunnableLambda

    from langchain_textmemory import TextMemoryChainMemory

    prompts = []

    def scripted_llm(prompt: PromptValue) -> str:
        prompts.append(prompt.to_string())
        return reply

    chain = PromptTemplate.from_template("{history}\nHuman: {input}\nAI:") | RunnableLambda(scripted_llm)
    with TextMemory(path) as memory:
        history = TextMemoryChainMemory(memory, session=session)
        inputs = {"input": message}
        answer = chain.invoke(inputs | history.load_memory_variables(inputs))
        history.save_context(inputs, {"output": answer})
    return prompts[0]


async def through_llamaindex(path: str, message: str, *, reply: str) -> str:
    """Run an agent once, storing nothing, and return the prompt that the LLM was given."""
    from llama_index.core.agent.workflow import FunctionAgent
    from llama_index.core.llms import ChatMessage, MockFunctionCallingLLM

    from llamaindex_textmemory import TextMemoryAgentMemory

    prompts = []

    def scripted_llm(messages: list[ChatMessage], **_: object) -> ChatMessage:
        prompts.append("\n".join(map(str, messages)))
        return ChatMessage(role="assistant", content=reply)

    agent = FunctionAgent(llm=MockFunctionCallingLLM(response_generator=scripted_llm))
    with TextMemory(path) as memory:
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
