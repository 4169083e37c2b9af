"""Putting the memories in a request to the model. The agent's state never has them."""

from typing import Any, Literal, TypeAlias

from langchain.agents.middleware import ModelRequest
from langchain_core.messages import HumanMessage, SystemMessage

InsertMethod: TypeAlias = Literal["system", "user"]


def with_memories(request: ModelRequest[Any], recalled: str | None, method: InsertMethod) -> ModelRequest[Any]:
    if not recalled:
        return request
    messages = list(request.messages)
    last = next((i for i in reversed(range(len(messages))) if isinstance(messages[i], HumanMessage)), None)
    if method == "system" or last is None:
        return _in_system_prompt(request, recalled)
    content = messages[last].content
    joined = f"{recalled}\n\n{content}" if isinstance(content, str) else [_block(f"{recalled}\n\n"), *content]
    messages[last] = messages[last].model_copy(update={"content": joined})
    return request.override(messages=messages)


def _in_system_prompt(request: ModelRequest[Any], recalled: str) -> ModelRequest[Any]:
    """As a block of their own at the end, so that a provider can still cache the prompt before them."""
    system = request.system_message
    if any(maker in str(getattr(request.model, "_llm_type", "")) for maker in ("anthropic", "bedrock")):
        # Their caching middleware marks the system prompt's last block, and they join adjacent system messages.
        return request.override(messages=[SystemMessage(recalled), *request.messages])
    if system is None or not system.content:
        return request.override(system_message=SystemMessage(recalled))
    blocks = [_block(system.content)] if isinstance(system.content, str) else system.content
    return request.override(system_message=system.model_copy(update={"content": [*blocks, _block(f"\n\n{recalled}")]}))


def _block(text: str) -> dict[str, Any]:
    return {"type": "text", "text": text}
