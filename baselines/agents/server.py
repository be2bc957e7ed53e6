"""One episode as an MCP server."""

from typing import Any

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from assembly_suite import __version__
from assembly_suite.tools import Arguments, Tool, Toolbox
from baselines.agents.guides import Answer, PuzzleGuide
from baselines.agents.play import Play, Request


class ReadTask(Arguments):
    """Give the task, with any reference images. Call this first. It costs no step."""

    read_only = True


class Observe(Arguments):
    """Show the puzzle as it stands, and the shape of each piece. It costs no step."""

    read_only = True


class Desk:
    """Answers a client. MCP does not show where a model's turn ends, so each call is a step."""

    def __init__(self, play: Play) -> None:
        self._play = play
        self._puzzle = play.guide if isinstance(play.guide, PuzzleGuide) else None
        free = {"read_task": ReadTask, **({"observe": Observe} if self._puzzle else {})}
        self.tools = [*Toolbox(**free).describe(), *play.guide.tools]
        self.task = play.task("Each call costs one, even if it fails.")
        if self._puzzle:
            self.task += "\nCall observe for the picture. That is free."

    def answer(self, name: str, arguments: dict[str, Any] | None) -> Answer:
        play = self._play
        play.start()
        if name == "read_task":
            return Answer(self.task, play.guide.references())
        if name == "observe" and self._puzzle:
            play.check_clock()
            return self._with_outlook(Answer("", (self._puzzle.picture(),)))
        return self._with_outlook(play.step([Request(name, arguments or {})])[0])

    def _with_outlook(self, answer: Answer) -> Answer:
        lines = answer.text, self._puzzle.situation() if self._puzzle else "", self._play.outlook()
        return answer._replace(text="\n".join(filter(None, lines)))


def build_server(play: Play) -> Server[Any]:
    desk = Desk(play)
    tools = types.ListToolsResult(tools=[_describe(tool) for tool in desk.tools])

    async def list_tools(context: Any, request: Any) -> types.ListToolsResult:
        return tools

    # This never awaits, so calls that overlap are carried out one after the other.
    async def call_tool(context: Any, request: types.CallToolRequestParams) -> types.CallToolResult:
        return _result(desk.answer(request.name, request.arguments))

    return Server(
        "assembly-suite",
        version=__version__,
        instructions=desk.task,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def serve_on_stdio(play: Play) -> None:
    server = build_server(play)

    async def run() -> None:
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    anyio.run(run)
    if play.path.exists():
        play.check_clock()
        play.end("interrupted")


def _describe(tool: Tool) -> types.Tool:
    return types.Tool(
        name=tool["name"],
        description=tool["description"],
        input_schema=tool["input_schema"],
        annotations=types.ToolAnnotations(read_only_hint=tool["read_only"], open_world_hint=False),
    )


def _result(answer: Answer) -> types.CallToolResult:
    images = (
        types.ImageContent(data=each.data, mime_type=each.mime_type) for each in answer.pictures
    )
    content: list[types.ContentBlock] = [types.TextContent(text=answer.text), *images]
    return types.CallToolResult(content=content, is_error=answer.is_error)
