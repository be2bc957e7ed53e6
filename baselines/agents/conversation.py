"""The exchange between a model, reached through Inspect, and one episode."""

from collections import deque
from collections.abc import Iterable

from inspect_ai.event import ModelEvent
from inspect_ai.log import transcript
from inspect_ai.model import (
    ChatMessage,
    ChatMessageTool,
    ChatMessageUser,
    ContentImage,
    Model,
    ModelOutput,
)
from inspect_ai.tool import ToolInfo, ToolParams
from inspect_ai.util import LimitExceededError, time_limit

from assembly_suite.recording.ledger import Ending
from baselines.agents.guides import Answer, Picture, PuzzleGuide
from baselines.agents.play import Play, Request
from baselines.agents.settings import Settings
from baselines.agents.text_actions import explain, read_actions, read_closing

MOST_IDLE_TURNS = 3  # in a row, where no budget of steps would stop them

_TURN_IS_A_STEP = "Each of your turns costs one, even if its calls fail or it has none."
_ONE_SHOT = (
    "You answer once, and see no results. Write your whole plan as a series of actions. They are "
    "carried out in order, and one that fails is skipped."
)
_LAST_ACTION = "Only the last action of a turn is carried out."
_LIMITS: dict[str, Ending] = {
    "time": "timeout",
    "working": "timeout",
    "token": "out_of_tokens",
    "cost": "out_of_tokens",
    "message": "out_of_steps",
    "turn": "out_of_steps",
}


class Conversation:
    def __init__(self, model: Model, play: Play, settings: Settings) -> None:
        self.messages: list[ChatMessage] = []
        self._model, self._play, self._is_one_shot = model, play, settings.is_one_shot
        self._in_text = settings.text_actions or settings.is_one_shot
        self._window = settings.images or play.guide.images
        self._shown: deque[int] = deque()  # the messages that still hold a picture
        self._idle = 0
        self._tools = [
            ToolInfo(
                name=tool["name"],
                description=tool["description"],
                parameters=ToolParams.model_validate(tool["input_schema"]),
            )
            for tool in ([] if self._in_text else play.guide.tools)
        ]

    async def run(self) -> None:
        play = self._play
        self._open()
        play.start()
        try:
            with time_limit(play.minutes and 60 * play.minutes):
                while not play.is_over:
                    await self._turn()
                    play.save()
        except LimitExceededError as limit:
            play.end(_LIMITS.get(limit.type, "interrupted"))
        except Exception as error:
            play.end("failed", error=type(error).__name__)
            raise
        finally:
            play.count(retries=_retries())
            play.save()

    def _open(self) -> None:
        play = self._play
        blocks = [play.task("Each action costs one." if self._is_one_shot else _TURN_IS_A_STEP)]
        if self._in_text:
            blocks += [explain(play.guide.tools), _ONE_SHOT if self._is_one_shot else _LAST_ACTION]
        self._say("\n\n".join(blocks))
        self.messages += map(_as_message, play.guide.references())  # these are never taken away
        self._show_situation(())

    async def _turn(self) -> None:
        output = await self._model.generate(list(self.messages), self._tools)
        self.messages.append(output.message)
        if usage := output.usage:
            cached = (usage.input_tokens_cache_read or 0) + (usage.input_tokens_cache_write or 0)
            read = usage.input_tokens + cached
            # Some providers count reasoning in the total alone.
            self._play.spend(read, max(usage.output_tokens, usage.total_tokens - read))
        if output.stop_reason == "model_length":
            self._play.end("out_of_tokens")
        elif self._is_one_shot:
            self._follow_plan(output.completion)
        else:
            self._act(output)

    def _follow_plan(self, text: str) -> None:
        plan = read_actions(text)
        self._play.step(plan[:1], text)
        for request in plan[1:]:
            self._play.step([request])
        self._play.end("finished")

    def _act(self, output: ModelOutput) -> None:
        text, calls = output.completion, output.message.tool_calls or []
        requests = [Request(call.function, call.arguments, call.parse_error) for call in calls]
        requests = requests or read_actions(text)[-1:]
        self._idle = 0 if requests else self._idle + 1
        if not requests:
            self._pass(text)
            return
        answers = self._play.step(requests, text)
        self.messages += [
            ChatMessageTool(content=answer.text, tool_call_id=call.id, function=call.function)
            for call, answer in zip(calls, answers, strict=False)
        ]
        if not calls:
            self._say(answers[0].text)
        self._show_situation(answers)

    def _pass(self, text: str) -> None:
        """In AssemblyWorld, a message without a call may be the closing one."""
        play = self._play
        closing = None if isinstance(play.guide, PuzzleGuide) else read_closing(text)
        if closing is not None:
            play.finish(closing)
            return
        play.step([], text)
        if self._idle == MOST_IDLE_TURNS and not play.max_steps:
            play.finish(text)
        self._say("That turn had no call. Make one, or call finish.")
        self._show_situation(())

    def _show_situation(self, answers: Iterable[Answer]) -> None:
        guide, lines = self._play.guide, [self._play.outlook()]
        if self._play.is_over:
            return
        pictures = [picture for answer in answers for picture in answer.pictures]
        if isinstance(guide, PuzzleGuide):
            lines.insert(0, guide.situation())
            pictures.append(guide.picture())
        self._say("\n".join(lines))
        # Not every provider takes an image in a tool's result.
        for picture in pictures:
            self._shown.append(len(self.messages))
            self.messages.append(_as_message(picture))
        while len(self._shown) > self._window:
            self.messages[self._shown.popleft()] = ChatMessageUser(content="(An earlier picture.)")

    def _say(self, text: str) -> None:
        if text:
            self.messages.append(ChatMessageUser(content=text))


def _as_message(picture: Picture) -> ChatMessageUser:
    address = f"data:{picture.mime_type};base64,{picture.data}"
    return ChatMessageUser(content=[ContentImage(image=address)])


def _retries() -> int:
    """A provider's client retries within one event, and Inspect with a new one."""
    requests = [event for event in transcript().events if isinstance(event, ModelEvent)]
    within = sum(request.retries or 0 for request in requests)
    return within + sum(request.error is not None for request in requests[:-1])
