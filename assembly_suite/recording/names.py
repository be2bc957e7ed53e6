"""Names of tasks, policies and models as names of files."""

import re

_LONGEST = 150  # bytes, which leaves room for a time and a suffix


def safe_name(name: str) -> str:
    """It cannot lead out of a folder. A long name keeps its end, which tells most."""
    words = re.sub(r"[^\w-]+", "-", name).encode()[-_LONGEST:]
    return words.decode(errors="ignore").strip("-") or "unnamed"
