"""Recordings, on a toy environment with the tool door, and on AssemblyGrid."""

import json
import re
import sys

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from assembly_suite import InputError
from assembly_suite.recording import (
    Recorder,
    files,
    read_recording,
    replay,
    replay_steps,
    safe_name,
)
from assembly_suite.registry import REGISTRY, Registration
from assemblygrid import sample_legal
from tests.faults import files_no_larger_than

ID, GRID = "Counter-v1", "AssemblyGrid-Flow-easy-v1"


class Counter(gym.Env):
    observation_space = action_space = gym.spaces.Discrete(1)
    tools = ()

    def __init__(self, stride=1, name="first"):
        self.stride, self.task_id = stride, name

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.total = self.np_random.random() + (options or {}).get("start", 0)
        return 0, {}

    def call(self, name, arguments=None):
        if name == "look":
            return {"content": [{"type": "image", "mimeType": "image/png", "data": "PIXELS"}]}
        if name == "greet":
            return {"message": "Hello.", **arguments}
        if name != "add" or not isinstance(arguments["amount"], int | float):
            return {"error": f"No {name}.", "code": "invalid_argument"}
        self.total += self.stride * arguments["amount"]
        return {"totals": [self.total]}


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(REGISTRY, ID, Registration(ID, "Counter", ""))
    spec = gym.envs.registration.EnvSpec(ID, Counter, disable_env_checker=True)
    monkeypatch.setitem(gym.registry, ID, spec)


@pytest.fixture
def played(tmp_path):
    env, path = gym.make(ID, stride=2), tmp_path / "episode.jsonl"
    recorder = Recorder(env, path, options={"start": np.int64(10)})
    recorder.call("add", {"amount": np.float32(1.5)})
    assert recorder.call("look")["content"][0]["data"] == "PIXELS"
    recorder.call("add", {"amount": float("nan")})
    recorder.call("naïve\u2028\ud800", [object()])
    recorder.call("add", {"amount": 4})
    return env.unwrapped, path


def edit(path, line, **changes):
    documents = [json.loads(text) for text in path.read_bytes().splitlines()]
    documents[line] |= changes
    path.write_text("".join(json.dumps(document) + "\n" for document in documents))
    return read_recording(path)


def test_an_unseeded_episode_replays_with_its_refusals(played):
    env, path = played
    totals = [each.unwrapped.total for each in replay_steps(read_recording(path))]
    assert np.diff(totals) == pytest.approx([3, 0, 0, 0, 8])
    assert totals[-1] == env.total == replay(read_recording(path)).unwrapped.total


def test_the_file_is_strict_json_without_images(played):
    text = played[1].read_text()
    assert "PIXELS" not in text
    header, *calls = (json.loads(line, parse_constant=pytest.fail) for line in text.splitlines())
    assert (header["format"], header["version"]) == ("assembly-recording", 2)
    assert [list(call) for call in calls] == [["name", "arguments", "reply", "time"]] * 5


def test_a_kill_at_any_byte_loses_no_finished_call(played):
    path = played[1]
    content, whole = path.read_bytes(), read_recording(path)
    for end in range(content.index(b"\n"), len(content)):
        path.write_bytes(content[:end])
        assert read_recording(path).calls == whole.calls[: content[: end + 1].count(b"\n") - 1]


def test_a_copy_saved_on_windows_reads_alike(played):
    path = played[1]
    whole = read_recording(path)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    assert read_recording(path) == whole


def test_a_differing_reply_is_named(played):
    with pytest.raises(InputError, match=r"episode.jsonl: call 5 \('add'\).*totals\[0\] was 0.5"):
        replay(edit(played[1], 5, reply={"totals": [0.5]}))


def test_a_refusal_may_change_its_wording_but_not_its_code(played):
    env, path = played
    reworded = edit(path, 3, reply={"error": "Other words.", "code": "invalid_argument"})
    assert replay(reworded).unwrapped.total == env.total
    with pytest.raises(InputError, match=r"reply\.code"):
        replay(edit(path, 3, reply={"error": "No add.", "code": "busy"}))


@pytest.mark.parametrize(
    "reply", [{"status": "success"}, {"status": "error"}, {"status": "error", "error": "blocked"}]
)
def test_a_message_may_change_its_wording_and_nothing_beside_it_may(tmp_path, reply):
    path = tmp_path / "episode.jsonl"
    Recorder(gym.make(ID), path).call("greet", reply)
    replay(edit(path, 1, reply=reply | {"message": "Other words."}))
    for key in reply:
        with pytest.raises(InputError, match=rf"reply\.{key} was 'other'"):
            replay(edit(path, 1, reply=reply | {"message": "Hello.", key: "other"}))


def test_what_a_model_said_is_kept_with_its_call(tmp_path):
    env, path = gym.make(ID), tmp_path / "episode.jsonl"
    recorder = Recorder(env, path)
    recorder.call("add", {"amount": 1}, text="First\nthis: é\ud800")
    recorder.call("add", {"amount": 1})
    with pytest.raises(InputError, match="text must be a string"):
        recorder.call("add", {"amount": 1}, text=["a block"])
    assert [call.text for call in read_recording(path).calls] == ["First\nthis: é\ud800", None]
    assert replay(read_recording(path)).unwrapped.total == env.unwrapped.total


def test_another_task_is_noticed_even_if_the_replies_agree(played):
    with pytest.raises(InputError, match="another task"):
        replay(read_recording(played[1]), name="second")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"env_id": "this:CartPole-v1"}, "Unknown environment id"),
        ({"env_id": "AssemblyGrid-Flow-easy-v1", "keywords": {}}, "cannot be started"),
        ({"seed": None}, "name no instance"),
        ({"keywords": {"entry_point": "this:s"}}, "cannot be started"),
        ({"task_id": None}, "another task"),
        ({"version": 3}, "Upgrade"),
        ({"format": "other"}, "not a recording"),
        ({"seed": "x"}, "line 1: seed"),
    ],
)
def test_a_bad_header_is_refused_and_imports_nothing(played, changes, message):
    with pytest.raises(InputError, match=message):
        replay(edit(played[1], 0, **changes))
    assert "this" not in sys.modules


def test_the_header_leaves_out_what_the_id_implies(tmp_path):
    Recorder(gym.make(GRID, pick_order="fifo"), tmp_path / "a.jsonl")
    assert read_recording(tmp_path / "a.jsonl").header.keywords == {"pick_order": "fifo"}


@pytest.mark.parametrize("time", [-1, 1e300])
def test_an_impossible_time_is_refused(played, time):
    with pytest.raises(InputError, match="line 2: time"):
        edit(played[1], 1, time=time)


def test_a_module_prefix_is_not_imported(played):
    replay(edit(played[1], 0, env_id=f"this:{ID}"))
    assert "this" not in sys.modules


def test_damaged_missing_and_huge_files_are_refused(played, monkeypatch):
    path = played[1]
    header, *calls = path.read_bytes().splitlines(keepends=True)
    for content, message in [
        (b"", "not a recording"),
        (b"\x89PNG\r\n\x1a\n", "not a recording"),
        (header + calls[0][:9] + b"\n" + calls[1], "line 2 is damaged"),
        (header + b"[" * 100_000 + b"\n", "line 2 is damaged"),
        (header + b'{"name": "add"}\n', "line 2: arguments: is missing"),
    ]:
        path.write_bytes(content)
        with pytest.raises(InputError, match=message):
            read_recording(path)
    with pytest.raises(InputError, match="cannot be read"):
        read_recording(path.with_name("absent"))
    monkeypatch.setattr(files, "MAX_RECORDING_BYTES", 10)
    with pytest.raises(InputError, match="limit of 10 bytes"):
        read_recording(path)


def test_nothing_is_overwritten_or_left_behind(played):
    path = played[1]
    before = path.read_bytes()
    with pytest.raises(InputError, match="exists"):
        Recorder(gym.make(ID), path)
    with pytest.raises(InputError, match="cannot be recorded"):
        Recorder(gym.make(ID, stride=1j), path.with_name("other.jsonl"))
    assert [(file, file.read_bytes()) for file in path.parent.iterdir()] == [(path, before)]


def play_grid(path, **start):
    env, rng = gym.make(GRID), np.random.default_rng(0)
    recorder = Recorder(env, path, **start)
    (_, info), rewards = recorder.start, []
    for _ in range(30):
        _, reward, _, _, info = recorder.step(sample_legal(info["action_mask"], rng))
        rewards.append(reward)
    return env.unwrapped, rewards


@pytest.mark.parametrize("start", [{}, {"seed": 3}, {"options": {"instance": 5}}], ids=str)
def test_an_episode_of_steps_replays(tmp_path, start):
    env, rewards = play_grid(tmp_path / "grid.jsonl", **start)
    recording = read_recording(tmp_path / "grid.jsonl")
    assert [call.reply["reward"] for call in recording.calls] == rewards
    again = replay(recording).unwrapped
    assert again.metrics() == env.metrics()
    assert np.array_equal(again.state(), env.state())


def test_a_step_that_differs_or_is_malformed_is_named(tmp_path):
    path = tmp_path / "grid.jsonl"
    play_grid(path, seed=3)
    content, tick = path.read_bytes(), read_recording(path).calls[8]
    for changes, message in [
        ({"reply": tick.reply | {"reward": tick.reply["reward"] + 0.001}}, "reply.reward was"),
        ({"reply": tick.reply | {"delivered": 7}}, "reply.delivered was 7"),
        ({"arguments": {"actions": [0]}}, "must have the shape"),
        ({"arguments": {"actions": [999] * len(tick.arguments["actions"])}}, "from 0 to 113"),
        ({"arguments": ["actions"]}, "takes only 'step'"),
        ({"name": "jump"}, "takes only 'step'"),
    ]:
        path.write_bytes(content)
        with pytest.raises(InputError, match=f"grid.jsonl: call 9 .*{message}"):
            replay(edit(path, 9, **changes))


def test_what_would_not_replay_is_not_recorded(tmp_path):
    path = tmp_path / "grid.jsonl"
    for env in (gym.wrappers.ClipReward(gym.make(GRID), 0, 1), gym.make_vec(GRID, 2)):
        with pytest.raises(InputError, match="with no wrapper"):
            Recorder(env, path)
    recorder = Recorder(gym.make(GRID), path)
    with pytest.raises(InputError, match="must have the shape"):
        recorder.step([0])
    with pytest.raises(InputError, match="has no tools"):
        recorder.call("step")
    assert read_recording(path).calls == ()
    with pytest.raises(InputError, match="recorded with call"):
        Recorder(gym.make(ID), tmp_path / "toy.jsonl").step(0)


def test_a_full_disk_leaves_whole_calls_and_no_later_one_skips_the_lost(tmp_path):
    path = tmp_path / "episode.jsonl"
    recorder = Recorder(gym.make(ID), path)
    recorder.call("add", {"amount": 1})
    before = path.read_bytes()
    with files_no_larger_than(len(before) + 9), pytest.raises(InputError, match="be written"):
        recorder.call("add", {"amount": 1})
    with pytest.raises(InputError, match="call 2 was not written"):
        recorder.call("look")
    assert path.read_bytes() == before


def test_what_could_not_be_read_again_is_not_written(played, monkeypatch):
    monkeypatch.setattr(files, "MAX_CALLS", 1)
    with pytest.raises(InputError, match="or 1 calls"):
        read_recording(played[1])
    recorder = Recorder(gym.make(ID), played[1], overwrite=True)
    recorder.call("look")
    with pytest.raises(InputError, match="or 1 calls"):
        recorder.call("look")
    assert len(read_recording(played[1]).calls) == 1


@given(st.text(st.characters(), max_size=200))
def test_a_safe_name_is_one_short_file_name(name):
    assert re.fullmatch(r"[\w-]+", safe_name(name)) and len(safe_name(name).encode()) <= 150
