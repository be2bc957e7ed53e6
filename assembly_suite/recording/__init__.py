"""Recordings of episodes, and their replay. docs/recordings.md has the format."""

from assembly_suite.recording.files import FORMAT, Entry, Env, Header, Recording, read_recording
from assembly_suite.recording.playing import Recorder, replay, replay_steps, replies, restart
from assembly_suite.recording.values import plain, without_images

__all__ = [
    "FORMAT",
    "Entry",
    "Env",
    "Header",
    "Recorder",
    "Recording",
    "plain",
    "read_recording",
    "replay",
    "replay_steps",
    "replies",
    "restart",
    "without_images",
]
