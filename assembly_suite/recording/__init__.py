"""Recordings of episodes, and their replay. docs/reference/formats.md has the format."""

from assembly_suite.recording.files import (
    NO_CALL,
    Entry,
    Env,
    Header,
    Recording,
    is_recording,
    plain,
    read_recording,
    safe_name,
    without_images,
)
from assembly_suite.recording.playing import Recorder, replay, replay_steps, replies, restart

__all__ = [
    "NO_CALL",
    "Entry",
    "Env",
    "Header",
    "Recorder",
    "Recording",
    "is_recording",
    "plain",
    "read_recording",
    "replay",
    "replay_steps",
    "replies",
    "restart",
    "safe_name",
    "without_images",
]
