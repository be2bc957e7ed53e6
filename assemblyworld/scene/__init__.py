"""The parts' poses, the camera, and the original's tools for changing and seeing them."""

from assemblyworld.scene.calls import call_tool
from assemblyworld.scene.state import Scene

__all__ = ["Scene", "call_tool"]
