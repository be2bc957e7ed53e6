"""The exchange between a model, reached through Inspect, and one episode."""

from collections.abc import Sequence

from inspect_ai.event import ModelEvent
from inspect_ai.log import transcript
from inspect_ai.model import (
    ChatMessage,
    ChatMessageTool,
    ChatMessageUser,
    Content,
    ContentImage,
    ContentText,
    Model,
    ModelOutput,
    ModelUsage,
)
from inspect_ai.tool import ToolInfo, ToolParams
from inspect_ai.util import LimitExceededError, time_limit

from assembly_suite.errors import InputError
from assembly_suite.recording.ledger import Ending
from baselines.agents import providers
from baselines.agents.pictures import Picture
from baselines.agents.prompts import Answer
from baselines.agents.session import Request, Session
from baselines.agents.settings import AgentSettings
from baselines.agents.text_actions import explain, read_actions, read_closing

REFERENCE_BYTES = 10_000_000  # with eight pictures more, within the 20 MB of Google's requests

_TURN_IS_A_STEP = "Each of your turns costs one, even if its calls fail or it has none."
_CALL_IS_A_STEP = "Each call costs one, even if it fails, and so does a turn without a call."
_DROPPED = ContentText(text="(An earlier picture.)")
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
    """The messages of one episode. No two in a row are the user's, as chat templates demand."""

    def __init__(self, model: Model, session: Session, settings: AgentSettings) -> None:
        self.messages: list[ChatMessage] = []
        self._model, self._play, self._is_one_shot = model, session, settings.is_one_shot
        self._in_text = settings.text_actions or settings.is_one_shot
        self._window = settings.images or session.prompt.images
        self._shown: list[tuple[int, int]] = []  # the message and block of each picture in view
        self._tools = [
            ToolInfo(
                name=tool["name"],
                description=tool["description"],
                parameters=ToolParams.model_validate(tool["input_schema"]),
            )
            for tool in ([] if self._in_text else session.prompt.tools)
        ]
        providers.allow_optional_arguments(model)

    async def run(self) -> None:
        """Play the episode to its end, and leave its ledger on disk however it ends."""
        session = self._play
        self._open()
        try:
            with time_limit(session.minutes and 60 * session.minutes):
                while not session.is_over:
                    await self._turn()
        except LimitExceededError as limit:
            session.end(_LIMITS.get(limit.type, "interrupted"))
        except InputError:  # ours and not the provider's: the episode cannot be written
            raise
        except Exception as error:
            if not providers.is_context_overflow(error):
                session.end("failed", error=type(providers.provider_error(error)).__name__)
                raise
            session.end("out_of_tokens")
        finally:
            session.count(retries=_retries())
            session.save()

    def _open(self) -> None:
        session, prompt = self._play, self._play.prompt
        step = _TURN_IS_A_STEP if prompt.turn_is_one_step else _CALL_IS_A_STEP
        blocks = [session.task("Each action costs one." if self._is_one_shot else step)]
        if self._in_text:
            blocks += [explain(prompt.tools), _ONE_SHOT if self._is_one_shot else _LAST_ACTION]
        references = session.with_status(prompt.references(REFERENCE_BYTES))
        opening = "\n\n".join(filter(None, [*blocks, references.text]))
        self._say(opening, self._pictures(()), lasting=references.pictures)
        session.start(opening)

    async def _turn(self) -> None:
        output = await self._model.generate(list(self.messages), self._tools)
        self.messages.append(output.message)
        if output.usage:
            self._spend(output.usage)
        if output.stop_reason == "content_filter":
            raise providers.FilteredReplyError(
                f"The provider's content filter stopped the reply. {output.completion}"
            )
        if output.stop_reason == "model_length":
            self._play.end("out_of_tokens")
        elif self._is_one_shot:
            self._follow_plan(output.completion)
        else:
            self._act(output)

    def _spend(self, usage: ModelUsage) -> None:
        cached, written = usage.input_tokens_cache_read or 0, usage.input_tokens_cache_write or 0
        read = usage.input_tokens + cached + written
        # Some providers count reasoning in the total alone.
        self._play.spend(read, max(usage.output_tokens, usage.total_tokens - read), cached, written)

    def _follow_plan(self, text: str) -> None:
        plan = read_actions(text)
        self._play.step(plan[:1], text)
        for request in plan[1:]:
            if not self._play.is_over:
                self._play.step([request])
        self._play.end("finished")

    def _act(self, output: ModelOutput) -> None:
        session, text, calls = self._play, output.completion, output.message.tool_calls or []
        requests = [
            Request(call.function, providers.arguments_as_sent(call), call.parse_error)
            for call in calls
        ]
        requests = requests or read_actions(text)[-1:]
        closing = read_closing(text) if session.prompt.closes_in_text and not requests else None
        if closing is not None:
            session.finish(closing)
            session.note_last_words(text)
            return
        answers = session.step(requests, text)
        self.messages += [
            ChatMessageTool(content=answer.text, tool_call_id=call.id, function=call.function)
            for call, answer in zip(calls, answers, strict=False)
        ]
        if not session.is_over:  # not every provider takes an image in a tool's result
            self._say("" if calls else answers[0].text, self._pictures(answers))

    def _pictures(self, answers: Sequence[Answer]) -> list[Picture]:
        prompt = self._play.prompt
        if prompt.shows_picture:
            return [prompt.picture()]
        return [picture for answer in answers for picture in answer.pictures]

    def _say(self, text: str, pictures: list[Picture], lasting: Sequence[Picture] = ()) -> None:
        """Add the user's one message of this turn. `lasting` pictures are never taken away."""
        if len(self._shown) + len(pictures) > self._window:
            self._drop_pictures()
        blocks: list[Content] = [ContentText(text=text)] if text else []
        blocks += map(_as_image, lasting)
        blocks += [_DROPPED] * (len(pictures) - self._window)
        for picture in pictures[-self._window :]:
            self._shown.append((len(self.messages), len(blocks)))
            blocks.append(_as_image(picture))
        if blocks:
            self.messages.append(ChatMessageUser(content=blocks))

    def _drop_pictures(self) -> None:
        """All go at once. One a turn would rewrite the history, and so miss every prompt cache."""
        for place, block in self._shown:
            blocks = list(self.messages[place].content_list)
            blocks[block] = _DROPPED
            self.messages[place] = ChatMessageUser(content=blocks)
        self._shown = []


def _as_image(picture: Picture) -> ContentImage:
    return ContentImage(image=f"data:{picture.mime_type};base64,{picture.data}")


def _retries() -> int:
    """A provider's client retries within one event, and Inspect with a new one."""
    requests = [event for event in transcript().events if isinstance(event, ModelEvent)]
    within = sum(request.retries or 0 for request in requests)
    return within + sum(request.error is not None for request in requests[:-1])
