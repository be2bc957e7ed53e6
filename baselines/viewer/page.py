"""Put the template, the style, the script and an episode's data into one file."""

import base64
import hashlib
import json
from pathlib import Path
from string import Template
from typing import Any

from assembly_suite import __version__

_DATA = Path(__file__).parent / "data"


def page_of(story: dict[str, Any]) -> bytes:
    """Nothing of a recording becomes markup: it is all JSON, which the script shows as text."""
    template, style, script = (
        (_DATA / f"page.{kind}").read_text("utf-8") for kind in ("html", "css", "js")
    )
    return (
        Template(template)
        .substitute(
            version=__version__,
            style=style,
            style_hash=_hash(style),
            script=script,
            script_hash=_hash(script),
            story=json.dumps(story, allow_nan=False).replace("<", r"\u003c"),  # as in </script>
        )
        .encode()
    )


def _hash(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
