"""Users' objects, the official package, and episode archives."""

from assemblyworld.files.sources import check_object, open_tasks

__all__ = ["check_object", "open_tasks"]
