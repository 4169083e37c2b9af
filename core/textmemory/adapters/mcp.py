"""One collection as an MCP server."""

import asyncio
from concurrent.futures import Future
from threading import Thread
from typing import Any

from mcp import MCPError, types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.server.transport_security import TransportSecuritySettings
from starlette.types import ASGIApp

from textmemory import TextMemory, __version__
from textmemory.adapters.settings import Settings
from textmemory.adapters.tools import Context, Tool, listed, tools_for
from textmemory.support.asynchrony import in_thread

_INSTRUCTIONS = (
    "This is the user's long-term memory. Call context with their message before you answer anything that may depend "
    "on who they are or on earlier conversations."
)
_PROFILE = types.Resource(
    name="profile",
    uri="textmemory://profile",
    description="What is known of the user, most central first.",
    mime_type="text/plain",
)
_MOST_IN_THE_PROFILE = 200


def server_for(memory: TextMemory, *, read_only: bool) -> Server[Any]:
    settings = Settings("mcp", read_only=read_only)
    tools = {tool.name: tool for tool in (*tools_for(settings), Tool(Context, settings))}

    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=list(map(_described, tools.values())))

    async def call_tool(_: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        if call.name not in tools:
            raise MCPError(types.INVALID_PARAMS, f"There is no such tool. The tools are {', '.join(tools)}.")
        reply = await in_thread(tools[call.name].call, memory, {}, **call.arguments or {})
        return types.CallToolResult(content=[types.TextContent(text=reply.text)], is_error=reply.failed)

    async def list_resources(*_: object) -> types.ListResourcesResult:
        return types.ListResourcesResult(resources=[_PROFILE])

    async def list_templates(*_: object) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(resource_templates=[])

    async def read_resource(_: object, request: types.ReadResourceRequestParams) -> types.ReadResourceResult:
        if request.uri != _PROFILE.uri:
            raise MCPError(types.INVALID_PARAMS, f"The only resource is {_PROFILE.uri}.")
        records = await memory.aprofile()
        text = listed(records[:_MOST_IN_THE_PROFILE]) if records else "Nothing is known yet."
        if (more := len(records) - _MOST_IN_THE_PROFILE) > 0:
            text += f"\n{more:,} more can be found with recall."
        contents = types.TextResourceContents(uri=_PROFILE.uri, mime_type=_PROFILE.mime_type, text=text)
        return types.ReadResourceResult(contents=[contents])

    server: Server[Any] = Server(
        "textmemory",
        version=__version__,
        instructions=_INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=list_resources,
        on_list_resource_templates=list_templates,
        on_read_resource=read_resource,
    )
    server.middleware.clear()  # the SDK's own is OpenTelemetry
    return server


def serve_stdio(server: Server[Any]) -> None:
    """While it serves, the SDK sends whatever else is written to stdout to stderr."""

    async def serve() -> None:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    def run() -> None:
        try:
            ended.set_result(asyncio.run(serve()))
        except BaseException as error:
            ended.set_exception(error)

    # The SDK's wait for input cannot be cancelled, so it is left in a thread that Ctrl-C does not wait for.
    ended = Future[None]()
    Thread(target=run, daemon=True).start()
    ended.result()


def http_app(server: Server[Any]) -> ASGIApp:
    """It checks no Host or Origin, which `serving.serve` does."""
    security = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    return server.streamable_http_app(stateless_http=True, json_response=True, transport_security=security)


def _described(tool: Tool) -> types.Tool:
    hints = types.ToolAnnotations(
        read_only_hint=tool.name in ("recall", "context"),
        destructive_hint=tool.name == "forget",
        idempotent_hint=True,
        open_world_hint=False,
    )
    schema = tool.schema.model_json_schema()
    return types.Tool(name=tool.name, description=tool.description, input_schema=schema, annotations=hints)
