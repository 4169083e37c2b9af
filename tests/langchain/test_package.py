import subprocess
import sys

import pytest

import langchain_textmemory


def run_without(packages, code):
    hide = f"import sys; sys.modules.update(dict.fromkeys({packages!r}))\n"
    return subprocess.run([sys.executable, "-c", hide + code], capture_output=True, text=True)


def test_every_export_loads():
    assert dir(langchain_textmemory) == sorted(langchain_textmemory.__all__)
    assert all(getattr(langchain_textmemory, name).__name__ == name for name in langchain_textmemory.__all__)
    with pytest.raises(AttributeError, match="Nothing"):
        _ = langchain_textmemory.Nothing


def test_the_vector_store_needs_langchain_core_alone():
    done = run_without(
        ["langchain", "langchain_classic", "langchain_community", "langgraph"],
        "from langchain_textmemory import TextMemoryVectorStore\n"
        "from textmemory import HashEmbedder\n"
        "print(TextMemoryVectorStore.from_texts(['oak'], HashEmbedder()).similarity_search('oak')[0].page_content)",
    )
    assert (done.stdout.strip(), done.stderr) == ("oak", "")


@pytest.mark.parametrize(
    ("missing", "name"), [("langchain_core", "TextMemoryVectorStore"), ("langchain_classic", "TextMemoryChainMemory")]
)
def test_a_missing_package_gives_the_install_command(missing, name):
    done = run_without([missing], f"import langchain_textmemory; print('ok'); from langchain_textmemory import {name}")
    assert done.stdout.strip() == "ok"
    assert 'pip install "textmemory[langchain]"' in done.stderr


def test_the_tools_and_the_retriever_need_langchain_core_alone():
    done = run_without(
        ["langchain", "langchain_classic", "langgraph"],
        "from langchain_textmemory import TextMemoryRetriever, memory_tools\n"
        "from textmemory import HashEmbedder, TextMemory\n"
        "memory = TextMemory(embedder=HashEmbedder())\n"
        "memory_tools(memory)[0].invoke('oak')\n"
        "print(TextMemoryRetriever(memory).invoke('oak')[0].page_content)",
    )
    assert (done.stdout.strip(), done.stderr) == ("oak", "")
