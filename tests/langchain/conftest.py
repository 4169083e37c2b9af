import pytest
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult


class Recorder(BaseChatModel):
    """A chat model that keeps its prompts. Its last reply repeats.

    A reply is a text, a message, a tool call as (name, arguments), an error, or a function of the prompt.
    """

    replies: list
    prompts: list = []  # noqa: RUF012
    _llm_type = property(lambda self: "recorder")

    def bind_tools(self, tools, **_):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **_):
        self.prompts.append(messages)
        reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        reply = reply(messages) if callable(reply) else reply
        if isinstance(reply, Exception):
            raise reply
        if isinstance(reply, tuple):
            reply = AIMessage("", tool_calls=[{"name": reply[0], "args": reply[1], "id": f"call{len(self.prompts)}"}])
        message = AIMessage(reply) if isinstance(reply, str) else reply.model_copy()
        return ChatResult(generations=[ChatGeneration(message=message)])

    def system(self, call=-1):
        return "".join(message.text for message in self.prompts[call] if message.type == "system")


@pytest.fixture
def scripted():
    return lambda *replies: Recorder(replies=list(replies or ["Noted."]))


@pytest.fixture(params=["invoke", "ainvoke", "stream", "astream"])
def ask(request):
    """Runs an agent on a message in each of the four ways, and gives the thread's messages."""

    async def run(agent, text, config=None, **options):
        given = {"messages": [{"role": "user", "content": text}]} if isinstance(text, str | list) else text
        if request.param == "invoke":
            return agent.invoke(given, config, **options)["messages"]
        if request.param == "ainvoke":
            return (await agent.ainvoke(given, config, **options))["messages"]
        options["stream_mode"] = ["messages", "values"]
        if request.param == "stream":
            parts = list(agent.stream(given, config, **options))
        else:
            parts = [part async for part in agent.astream(given, config, **options)]
        return [part for mode, part in parts if mode == "values" and "messages" in part][-1]["messages"]

    return run
